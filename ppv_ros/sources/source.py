"""Any source as a stream of frames: picked, decoded, given poses, and accounted for."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from ppv_ros.errors import InputError
from ppv_ros.files import printable
from ppv_ros.frame import NANOSECONDS, Frame, Pose
from ppv_ros.sources.folders import ImageFiles
from ppv_ros.sources.kinds import kind_of
from ppv_ros.sources.pose_files import read_pose_file
from ppv_ros.sources.poses import TOLERANCE_NS
from ppv_ros.sources.reader import Poses, Reader, Shot
from ppv_ros.sources.video import Video

_JITTER = 0.001  # seconds; a frame this close to a boundary counts as on it

Progress = Callable[[int, int | None], None]  # how much is done, and of how much


@dataclass(frozen=True)
class SourceSpec:
    """What to read. It holds nothing open, so it can be sent to another process."""

    path: Path
    topic: str | None = None
    poses: str | None = None  # a topic of the bag, or a TUM or KITTI file
    start: float | None = None  # seconds after the first frame
    end: float | None = None  # the same; a frame at `end` is left out
    rate: float | None = None  # at most this many frames a second
    ignore: Path | None = None  # an image in the folder that is no frame: the mask
    by_folder: bool = False  # with no subfolders, label images by their folder and not their files

    def __post_init__(self) -> None:
        if self.start is not None and not 0 <= self.start < math.inf:
            raise InputError(f"--start {self.start:g} is not a time after the first frame")
        if self.end is not None and not self.end > (self.start or 0):
            raise InputError(f"--end {self.end:g} is not after the start")
        if self.rate is not None and not 0 < self.rate <= NANOSECONDS:
            raise InputError(f"--rate {self.rate:g} is not a number of frames a second")

    def absolute(self) -> SourceSpec:
        """The same source, for a process with another working folder."""
        poses = self.poses
        if poses and Path(poses).is_file():
            poses = str(Path(poses).absolute())
        ignore = self.ignore and self.ignore.absolute()
        return replace(self, path=self.path.absolute(), poses=poses, ignore=ignore)

    def open(self) -> Source:
        """Raises `InputError`, before any frame is decoded, if it cannot be read as asked."""
        try:
            return Source(self)
        except OSError as error:
            raise InputError(f"cannot read {error.filename}: {error.strerror}") from None


def open_source(
    path: str | Path,
    *,
    topic: str | None = None,
    poses: str | Path | None = None,
    start: float | None = None,
    end: float | None = None,
    rate: float | None = None,
) -> Source:
    """Open a bag, a folder of images, a video or one image. See `SourceSpec`."""
    return SourceSpec(Path(path), topic, str(poses) if poses else None, start, end, rate).open()


@dataclass
class _Tally:
    picked: int = 0
    posed: int = 0
    malformed: int = 0
    first_problem: str = ""
    sizes: set[tuple[int, ...]] = field(default_factory=set)

    def count(self, frame: Frame) -> None:
        self.picked += 1
        self.posed += frame.pose is not None
        if frame.image is None:
            self.malformed += 1
            self.first_problem = self.first_problem or f"frame {frame.index}: {frame.problem}"
        else:
            self.sizes.add(frame.image.shape[::-1])


class Source:
    """Frames in order, decoded one at a time. It can be read more than once.

    A malformed frame comes with no image. Reading ends in an `InputError` if no frame at all was
    usable.
    """

    def __init__(self, spec: SourceSpec) -> None:
        self.spec = spec
        self.name = printable(spec.path.resolve().name)
        self._reader = _open_reader(spec)
        self.total = self._reader.total  # frames in the whole source, picked or not
        self.files = list(self._reader.files)  # all that it reads, for no output to overwrite
        self._poses = self._open_poses(spec.poses) if spec.poses else None
        self.pose_frame = self._first_pose(self._poses).frame_id if self._poses else ""
        self._tally = _Tally()

    @property
    def notes(self) -> list[str]:
        """What the user should know of the reading so far."""
        tally, notes = self._tally, list(self._reader.notes)
        if tally.malformed:
            notes.append(
                f"skipped {tally.malformed} of {tally.picked} frames, first {tally.first_problem}"
            )
        if self._poses and tally.posed < tally.picked:
            notes.append(f"{tally.picked - tally.posed} of {tally.picked} frames have no pose")
        return notes

    @property
    def sizes(self) -> set[tuple[int, ...]]:
        """Each width and height that has been read so far."""
        return self._tally.sizes

    def __iter__(self) -> Iterator[Frame]:
        return self.frames()

    def frames(self, on_progress: Progress | None = None) -> Iterator[Frame]:
        self._tally = _Tally()
        for index, shot in self._picked():
            try:
                image, problem = shot.load(), ""
            except InputError as error:
                image, problem = None, str(error)
            pose = self._poses.find(index, shot) if self._poses else None
            frame = Frame(index, shot.stamp_ns, image, pose, shot.camera, shot.label, problem)
            self._tally.count(frame)
            yield frame
            if on_progress:
                on_progress(index + 1, self.total)
        if self._tally.malformed == self._tally.picked:
            raise self._refusal(f"no usable frame; {self._tally.first_problem}")

    def _picked(self) -> Iterator[tuple[int, Shot]]:
        """At least one, or else an `InputError`."""
        start, end, rate = self.spec.start or 0, self.spec.end or math.inf, self.spec.rate
        elapsed_ns, previous, taken_slot = 0, None, -1
        for index, shot in enumerate(self._reader.shots()):
            # Summed step by step, so that time runs on through a reset of the clock.
            elapsed_ns += 0 if previous is None else max(shot.clock_ns - previous, 0)
            previous = shot.clock_ns
            seconds = elapsed_ns / NANOSECONDS + _JITTER
            if seconds >= end:
                break
            slot = math.floor((seconds - start) * rate) if rate else index
            if seconds >= start and slot > taken_slot:
                taken_slot = slot
                yield index, shot
        if previous is None:
            raise self._refusal("; ".join(["no frame is intact", *self._reader.notes[:1]]))
        if taken_slot < 0:
            length = elapsed_ns / NANOSECONDS
            raise self._refusal(f"--start and --end pick no frame: they run from 0 to {length:g} s")

    def _first_pose(self, poses: Poses) -> Pose:
        """It decodes no frame, so that poses on another clock are refused before any long work."""
        stamps = []
        for index, shot in self._picked():
            if pose := poses.find(index, shot):
                return pose
            stamps.append(shot.stamp_ns)
        if poses.span_ns is None:
            raise self._refusal(f"{self.spec.poses} has no pose for any of the frames")
        raise self._refusal(
            f"no frame is within {TOLERANCE_NS / NANOSECONDS:g} s of a pose: "
            f"the frames are stamped {_span(stamps[0], stamps[-1])}, "
            f"and {self.spec.poses} {_span(*poses.span_ns)}"
        )

    def _refusal(self, cause: str) -> InputError:
        return InputError(f"{self.spec.path}: {cause}")

    def _open_poses(self, wanted: str) -> Poses:
        file = Path(wanted)
        if file.is_file() or kind_of(self.spec.path) != "bag":
            self.files.append(file)
            return read_pose_file(file, self._reader)
        from ppv_ros.sources.bag_images import BagImages
        from ppv_ros.sources.bag_poses import read_bag_poses

        assert isinstance(self._reader, BagImages)
        if file.suffix and ":" not in wanted:  # no topic has a dot
            raise InputError(f"cannot read {file}: No such file")
        camera = next((shot.camera for shot in self._reader.shots()), "")
        return read_bag_poses(self._reader.bag, wanted, camera)


def _open_reader(spec: SourceSpec) -> Reader:
    kind = kind_of(spec.path)
    if kind == "images":
        return ImageFiles(spec.path, spec.ignore, by_folder=spec.by_folder)
    if kind == "video":
        return Video(spec.path)
    # Late, so that neither a node nor a folder waits for the bag libraries.
    from ppv_ros.sources.bag_images import BagImages
    from ppv_ros.sources.bags import Bag

    return BagImages(Bag(spec.path), spec.topic)


def _span(first_ns: int, last_ns: int) -> str:
    return f"{first_ns / NANOSECONDS:.3f} to {last_ns / NANOSECONDS:.3f}"
