"""Every setting. The flags, the ROS parameters and the reference page are made from this."""

from __future__ import annotations

from typing import Any, Literal

from pydantic import BaseModel, ByteSize, ConfigDict, Field, ValidationError

from ppv_ros.errors import InputError
from ppv_ros.limits import MAX_KEYFRAMES

Grouping = Literal["route", "folders", "images"]
FrontEndName = Literal["fast", "sift"]
MethodName = Literal["ppv", "bow-ransac", "vlad", "smk", "asmk"]

DEFAULT_THRESHOLD = 0.9


class Config(BaseModel):
    """Settings for mapping and recognition. A bad value raises `InputError`."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    places: Grouping = Field(
        default="route",
        description="Group a route into places, or make one of each subfolder or each image.",
    )
    features: FrontEndName = Field(
        default="fast",
        description="The front end: fast upright features, or oriented SIFT for any roll.",
    )
    method: MethodName = Field(default="ppv", description="How the map is searched.")
    budget: ByteSize | None = Field(
        default=None, description="A hard limit on the map file, in bytes or like 50MB."
    )
    burst_share: float | None = Field(
        default=None,
        ge=0.1,
        le=1,
        description="Merge bursts until this share of descriptors is left; 1 merges none. "
        "Unset, the burst classifier decides.",
    )
    thumbnails: bool = Field(
        default=True, description="Keep a small picture of each keyframe in the map."
    )
    max_keyframes: int = Field(
        default=100_000,
        ge=1,
        le=MAX_KEYFRAMES,
        description="A live map stops growing at this many keyframes.",
    )
    threshold: float = Field(
        default=DEFAULT_THRESHOLD,
        ge=0.5,
        le=1,
        description="The confidence that `recognised` needs. With no sure view just before, "
        "a frame may have only a hundredth as much doubt.",
    )
    single_frame: bool = Field(
        default=False, description="Answer each frame alone, with no sequence filter."
    )
    exclude_recent: int | None = Field(
        default=None,
        ge=0,
        le=1_000_000_000,
        description="Close no loop with this many latest frames. "
        "Unset, with none that the view has not yet moved on from.",
    )
    threads: int = Field(default=1, ge=1, le=256, description="Cores that one frame may use.")

    def __init__(self, **settings: Any) -> None:
        try:
            super().__init__(**settings)
        except ValidationError as error:
            fault = error.errors()[0]
            raise InputError(f"{fault['loc'][0]}={fault['input']!r}: {fault['msg']}") from None

    def replace(self, **settings: Any) -> Config:
        return Config(
            **{**{name: getattr(self, name) for name in self.model_fields_set}, **settings}
        )
