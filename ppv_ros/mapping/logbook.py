"""What a stream of frames says about the recording that they make."""

from __future__ import annotations

import math
from dataclasses import replace

from ppv_ros.frame import Frame
from ppv_ros.mapping.atlas import Recording


class Logbook:
    def __init__(self, name: str) -> None:
        self.recording = Recording(name)
        self._posed = False

    def note(self, frame: Frame) -> Frame:
        """Count the frame, and drop its pose if it cannot be compared with the earlier ones."""
        recording, pose = self.recording, frame.pose
        if pose is not None and not all(map(math.isfinite, (*pose.position, *pose.orientation))):
            pose = None
        if pose is not None and not self._posed:
            self._posed = True
            recording = recording._replace(
                pose_frame=pose.frame_id, pose_child_frame=pose.child_frame_id
            )
        if pose is not None and pose[2:] != (recording.pose_frame, recording.pose_child_frame):
            pose = None
        self.recording = recording._replace(
            camera=recording.camera or frame.camera, frames=recording.frames + 1
        )
        return frame if pose is frame.pose else replace(frame, pose=None)
