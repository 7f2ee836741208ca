"""Files: their names as text, and writing one so that nothing ever leaves half of it."""

from __future__ import annotations

import os
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ppv_ros.errors import InputError


def printable(name: str) -> str:
    """A file's name as valid text, whatever bytes it is made of."""
    return re.sub("[\ud800-\udfff]", "\ufffd", name)


@contextmanager
def replacing(path: Path, *, as_private_as: Path | None = None) -> Iterator[Path]:
    """Yield a path to write to. It takes the place of `path` once it is whole and on the disk.

    It keeps the old file's permissions, less those that the file `as_private_as` denies.
    """
    target = path.resolve()  # through a link, not over it
    draft = target.with_name(f".{target.name[:100]}.{secrets.token_hex(4)}.part")
    try:
        draft.touch(exist_ok=False)
        mode = (target if target.exists() else draft).stat().st_mode
        if as_private_as:
            mode &= as_private_as.stat().st_mode | 0o700
        draft.chmod(mode | 0o200)  # a private file's draft is private too
        yield draft
        _flush(draft)
        draft.chmod(mode)
        draft.replace(target)
        _flush(target.parent)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}") from error
    finally:
        if os.path.exists(draft):  # noqa: PTH110 (Path.exists raises under an unreadable folder)
            draft.unlink()


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
