"""The arguments and options that commands share."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, get_args, get_origin

import typer

from ppv_ros.config import Config
from ppv_ros.errors import InputError

if TYPE_CHECKING:
    from ppv_ros.frame import Image
    from ppv_ros.sources import SourceSpec

Settings = dict[str, Any]  # those of `Config` that the user gave, already checked
Command = Callable[..., None]

SOURCE_HELP = "A ROS 1 or ROS 2 bag, a folder of images, a video or one image."


def path_argument(name: str, text: str) -> Any:
    """A path that typer leaves unchecked: one that cannot be read is bad input, not bad usage."""
    return typer.Argument(metavar=name, help=text, readable=False)


def path_option(*flags: str, name: str, text: str) -> Any:
    return typer.Option(*flags, metavar=name, help=text, readable=False)


def option(name: str, text: str, usual: object = None, **limits: Any) -> Any:
    """`usual` is the default to show, for an option that is None unless given."""
    return typer.Option(metavar=name, help=_with_default(text, usual), **limits)


def _with_default(text: str | None, default: object) -> str | None:
    return f"{text}  [default: {default}]" if default else text


MapArgument = Annotated[Path, path_argument("MAP", "A map file.")]
SourceArgument = Annotated[Path, path_argument("SOURCE", SOURCE_HELP)]
CsvOption = Annotated[
    Path | None, path_option("--csv", name="OUT", text="Write a row for every frame; - is stdout.")
]
OutputOption = Annotated[
    Path | None, path_option("--output", "-o", name="MAP", text="The map file to write.")
]
InPlaceOption = Annotated[
    bool, typer.Option("--in-place", help="Replace the old map, and keep a copy of it as MAP.bak.")
]


@contextmanager
def as_wrong_usage() -> Iterator[None]:
    """Where the library checks an option's value, a bad one still exits with 2."""
    try:
        yield
    except InputError as error:
        raise typer.BadParameter(str(error)) from None


@dataclass(frozen=True)
class Reading:
    """How to read a source. Each field is an option."""

    topic: Annotated[str | None, option("NAME", "The image topic, if a bag has several.")] = None
    poses: Annotated[
        str | None, option("TOPIC|FILE", "A pose topic, /tf, or a TUM or KITTI file.")
    ] = None
    mask: Annotated[
        Path | None, path_option(name="PNG", text="An image that is black where to ignore frames.")
    ] = None
    start: Annotated[float | None, option("SECONDS", "Begin this long after the first frame.")] = (
        None
    )
    end: Annotated[float | None, option("SECONDS", "Stop this long after the first frame.")] = None
    rate: Annotated[float | None, option("HZ", "Take at most this many frames a second.")] = None

    def spec(self, path: Path, *, by_folder: bool = False) -> SourceSpec:
        from ppv_ros.sources import SourceSpec

        with as_wrong_usage():
            return SourceSpec(
                path, self.topic, self.poses, self.start, self.end, self.rate, self.mask, by_folder
            )

    def read_mask(self) -> Image | None:
        from ppv_ros.sources import read_mask

        return read_mask(self.mask) if self.mask else None


def with_options(*setting_names: str) -> Callable[[Command], Command]:
    """Expand a command's keyword-only `reading` and `settings` into the flags that fill them.

    The settings' flags are made from the named fields of `Config`. BLAS and OpenCV are held to
    the `threads` setting.
    """

    def decorate(command: Command) -> Command:
        own = dict(inspect.signature(command, eval_str=True).parameters)
        reads, sets = own.pop("reading", None), own.pop("settings", None)
        reading = inspect.signature(Reading, eval_str=True).parameters if reads else {}

        @wraps(command)
        def run(**given: Any) -> None:
            from ppv_ros.threads import limit_threads

            if reads:
                given["reading"] = Reading(**{name: given.pop(name) for name in reading})
            settings = _checked({name: given.pop(name) for name in setting_names})
            limit_threads(Config(**settings).threads)
            command(**given, **({"settings": settings} if sets else {}))

        parameters = [*own.values(), *map(_setting_flag, setting_names), *reading.values()]
        keywords = [p.replace(kind=inspect.Parameter.KEYWORD_ONLY) for p in parameters]
        run.__dict__["__signature__"] = inspect.Signature(keywords)
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in keywords}
        return run

    return decorate


def flag_of(setting: str) -> str:
    return "--" + setting.replace("_", "-")


def _setting_flag(name: str) -> inspect.Parameter:
    """An option that is None unless given. `Config` parses and checks the value."""
    field, flag = Config.model_fields[name], flag_of(name)
    kind: Any = str
    metavar: str | None = {"budget": "SIZE", "exclude_recent": "FRAMES"}.get(name, "NUMBER")
    if get_origin(field.annotation) is Literal:
        metavar = "|".join(get_args(field.annotation))
    elif field.annotation is bool:
        kind, metavar = bool, None
        flag += f"/--no-{flag[2:]}" if field.default else ""
    text = _with_default(field.description, "on" if field.default is True else field.default)
    annotation = Annotated[kind | None, typer.Option(flag, metavar=metavar, help=text)]
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )


def _checked(values: Settings) -> Settings:
    given = {name: value for name, value in values.items() if value is not None}
    with as_wrong_usage():
        config = Config(**given)
    return {name: getattr(config, name) for name in given}
