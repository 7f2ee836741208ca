"""Poses from a TUM or a KITTI file."""

from __future__ import annotations

import re
from collections.abc import Callable
from decimal import Decimal
from pathlib import Path
from typing import TypeVar

import numpy as np

from ppv_ros.errors import InputError
from ppv_ros.frame import NANOSECONDS, Pose
from ppv_ros.sources.poses import PoseTrack, make_pose
from ppv_ros.sources.reader import Poses, Reader
from ppv_ros.sources.stamps import written_stamp
from ppv_ros.sources.tables import read_numbers

_KITTI_COLUMNS = 12
_TUM_NAMES = (
    r"t|time|(time)?stamp[mun]?s?",
    *(rf"(t|p|pos|prsr|.*position|.*translation)?{axis}" for axis in "xyz"),
    *(rf"(q|quat|qrs|.*orientation|.*rotation){axis}" for axis in "xyzw"),
)
_Parsed = TypeVar("_Parsed")


def read_pose_file(path: Path, reader: Reader) -> Poses:
    """TUM rows go by their stamps, and KITTI rows, which have none, by their position."""
    table = read_numbers(path, _named_columns)
    width = len(next(iter(table.values())))
    if width == _KITTI_COLUMNS:
        return _by_position(path, _parse(path, table, _kitti_pose), reader)
    if width != len(_TUM_NAMES):
        raise InputError(
            f"{path} has {width} numbers a row: expected TUM's 8 (stamp x y z qx qy qz qw) "
            "or KITTI's 12"
        )
    rows = _parse(path, table, _tum_pose)
    if not reader.has_stamps and not _are_frame_numbers([stamp for stamp, _ in rows], reader):
        return _by_position(path, [pose for _, pose in rows], reader)
    track = PoseTrack()
    found = sorted((stamp, pose) for stamp, pose in rows if pose is not None)
    for stamp, pose in found:
        track.add(stamp, pose)
    span = (found[0][0], found[-1][0]) if found else None
    return Poses(lambda _, shot: track.at(shot.stamp_ns), span)


def _named_columns(header: list[str]) -> list[int] | None:
    """Where a header puts TUM's columns, so that another order is never misread."""
    if len(header) == 1:  # a comment, which need not have the rows' separator
        header = header[0].replace(",", " ").split()
    words = [word for word in header if not re.fullmatch(r"[\[(].*[\])]", word)]  # units
    names = [re.sub(r"[\[(].*|[^a-z]", "", word.lower()) for word in words]
    found = [
        next((i for i, name in enumerate(names) if re.fullmatch(pattern, name)), -1)
        for pattern in _TUM_NAMES
    ]
    stamp, *pose = found
    if min(pose) < 0 or (stamp < 0 and 0 in pose):
        return None
    return [max(stamp, 0), *pose]


def _parse(
    path: Path, table: dict[int, list[Decimal]], parse: Callable[[list[Decimal]], _Parsed]
) -> list[_Parsed]:
    def parse_line(line: int) -> _Parsed:
        try:
            return parse(table[line])
        except InputError as error:
            raise InputError(f"{path}, line {line}: {error}") from None

    return [parse_line(line) for line in table]


def _tum_pose(values: list[Decimal]) -> tuple[int, Pose | None]:
    stamp = written_stamp(values[0])
    if stamp is None:
        raise InputError(f"{values[0]} is not a stamp in seconds")
    numbers = [float(value) for value in values[1:]]
    lost = np.isnan(numbers).any() or not any(numbers)  # as trackers write it
    return stamp, None if lost else make_pose(numbers[:3], numbers[3:])


def _kitti_pose(values: list[Decimal]) -> Pose | None:
    from scipy.spatial.transform import Rotation

    matrix = np.array(values, float).reshape(3, 4)
    if np.isnan(matrix).any():
        return None
    turn = matrix[:, :3].clip(-2, 2)
    if not np.allclose(turn @ turn.T, np.eye(3), atol=0.05) or np.linalg.det(turn) < 0:
        raise InputError("the 12 numbers are not a rotation and a position, row by row")
    return make_pose(matrix[:, 3].tolist(), Rotation.from_matrix(turn).as_quat().tolist())


def _are_frame_numbers(stamps: list[int], reader: Reader) -> bool:
    whole = all(stamp % NANOSECONDS == 0 for stamp in stamps)
    return whole and max(stamps) < (reader.total or 0) * NANOSECONDS


def _by_position(path: Path, poses: list[Pose | None], reader: Reader) -> Poses:
    if reader.total not in (None, len(poses)):
        raise InputError(
            f"{path} has {len(poses)} poses for {reader.total} frames: "
            "without stamps on both, each frame needs a row"
        )
    return Poses(lambda index, _: poses[index] if index < len(poses) else None)
