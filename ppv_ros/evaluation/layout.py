"""Where to draw things that may have poses."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ppv_ros.frame import Pose


def floor_plan(poses: Sequence[Pose | None]) -> NDArray[np.float64] | None:
    """The positions seen from above, NaN where one is missing. None if they give no plan."""
    known = [pose for pose in poses if pose]
    if 2 * len(known) <= len(poses) or len({pose.frame_id for pose in known}) > 1:
        return None
    positions = np.array([pose.position if pose else (math.nan,) * 3 for pose in poses])
    extent = np.nanmax(positions, axis=0) - np.nanmin(positions, axis=0)
    if not extent.any():
        return None
    # ROS has z up; KITTI and other camera frames have y down, and travel in x and z.
    return positions[:, [0, 2] if extent[2] > extent[1] else [0, 1]]


def winding_rows(count: int) -> NDArray[np.float64]:
    """Points in order, in rows that run right and then left, so that neighbours stay together."""
    across = math.ceil(math.sqrt(3 * count))
    row, column = np.divmod(np.arange(count), across)
    return np.column_stack([np.where(row % 2, across - 1 - column, column), -1.6 * row])
