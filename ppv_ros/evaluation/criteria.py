"""The user's choice of ground truth, and of how near is right."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from ppv_ros.errors import InputError

if TYPE_CHECKING:
    from ppv_ros.evaluation.replay import Replay
    from ppv_ros.evaluation.truth import Truth
    from ppv_ros.mapping.map import Map

    Judge = Callable[[Replay], Truth | None]

KINDS = ("poses", "index", "folders")
TOLERANCE, FAR_FRAMES = 3, 10
RADIUS, ANGLE = 5.0, 45.0
_APPLIES_TO = {
    "tolerance": ("index", "pairs"),
    "radius": ("poses",),
    "angle": ("poses",),
    "wrong_beyond": ("index", "poses"),
    "same_visit": ("pairs",),
}


@dataclass(frozen=True)
class Criteria:
    """`truth` is one of `KINDS`, a CSV of pairs, or None. A limit that is None has its default."""

    truth: str | None = None
    tolerance: int | None = None
    radius: float | None = None
    angle: float | None = None
    wrong_beyond: float | None = None
    same_visit: int | None = None

    def __post_init__(self) -> None:
        for name, kinds in _APPLIES_TO.items():
            value, flag = getattr(self, name), "--" + name.replace("_", "-")
            if value is not None and self.kind not in kinds:
                raise InputError(f"{flag} needs a --truth by {' or '.join(kinds)}")
            if value is not None and not 0 <= value < math.inf:
                raise InputError(f"{flag} {value} is not a size")
        if self._far < self._near:
            raise InputError(
                f"--wrong-beyond {self._far:g} is under {self._near:g}, which is right"
            )

    @property
    def kind(self) -> str | None:
        return self.truth if self.truth is None or self.truth in KINDS else "pairs"

    @property
    def file(self) -> Path | None:
        return Path(str(self.truth)) if self.kind == "pairs" else None

    def prepare(self, map_: Map | None, pose_frame: str = "") -> Judge:
        """Refuse what can be refused before a replay. The result makes the truth for one.

        `pose_frame` is the frame of the source's poses, if it is known.
        """
        if self.file:
            return self._pairs(self.file, map_)
        if self.kind in ("index", "folders") and map_ is None:
            raise InputError(f"--truth {self.kind} needs a map: judge loops by poses or pairs")
        if self.kind == "poses" and map_ is not None:
            from ppv_ros.evaluation.pose_truth import check_comparable

            check_comparable([pose_frame], [map_.keyframe(k).pose for k in range(len(map_))])
        makers = {"poses": self._poses, "index": self._index, "folders": self._folders}
        return makers[self.kind] if self.kind else lambda _: None

    @property
    def _near(self) -> float:
        if self.kind == "poses":
            return RADIUS if self.radius is None else self.radius
        return TOLERANCE if self.tolerance is None else self.tolerance

    @property
    def _far(self) -> float:
        usual = 2 * self._near if self.kind == "poses" else max(FAR_FRAMES, self._near)
        return usual if self.wrong_beyond is None else self.wrong_beyond

    def _pairs(self, path: Path, map_: Map | None) -> Judge:
        from ppv_ros.evaluation.pairs import read_pairs
        from ppv_ros.evaluation.truth import PairTruth

        if not path.exists():
            raise InputError(f"--truth {path} is no file, nor one of {', '.join(KINDS)}")
        if self.same_visit and map_ is not None:
            raise InputError("--same-visit is for loop closure, with no map")
        recordings = 1 if map_ is None else len(map_.recordings)
        pairs = read_pairs(path, recordings=recordings, closes_loops=map_ is None)
        truth = PairTruth(pairs, int(self._near), self.same_visit or 0)

        def checked(replay: Replay) -> Truth:
            if pairs and not any(truth.findable(answer.shot) for answer in replay.answers):
                raise InputError(f"{path} lists none of the frames played; they count from 0")
            return truth

        return checked

    def _poses(self, replay: Replay) -> Truth:
        from ppv_ros.evaluation.pose_truth import LoopPoseTruth, PoseTruth, Reach

        right = Reach(self._near, ANGLE if self.angle is None else self.angle)
        shots = [answer.shot for answer in replay.answers]
        if replay.closes_loops:
            return LoopPoseTruth(shots, right, self._far, replay.config.exclude_recent)
        return PoseTruth(shots, replay.keyframes, right, self._far)

    def _index(self, replay: Replay) -> Truth:
        from ppv_ros.evaluation.truth import IndexTruth

        kept = [keyframe.frame for keyframe in replay.keyframes]
        read = max(recording.frames for recording in replay.map.recordings)
        # Numbers past the count of frames read show that only part of a source was mapped.
        # Otherwise a late first keyframe only means that the frames before it added nothing.
        first = 0 if max(kept) < read else min(kept)
        return IndexTruth(range(first, max(read, max(kept) + 1)), int(self._near), self._far)

    @staticmethod
    def _folders(replay: Replay) -> Truth:
        from ppv_ros.evaluation.truth import FolderTruth

        return FolderTruth((answer.shot for answer in replay.answers), replay.keyframes)
