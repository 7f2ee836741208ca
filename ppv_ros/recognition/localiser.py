"""Where is this frame in a saved map?"""

from __future__ import annotations

from ppv_ros.config import Config
from ppv_ros.errors import InputError
from ppv_ros.features.fixtures import usable_grid
from ppv_ros.features.picture import Picture
from ppv_ros.frame import Frame, Image
from ppv_ros.mapping.map import Map
from ppv_ros.recognition.answers import answer
from ppv_ros.recognition.clock import Clock, nanoseconds
from ppv_ros.recognition.match import Match, Reason, State
from ppv_ros.recognition.methods import method_for
from ppv_ros.recognition.verdict import Verdict
from ppv_ros.stopwatch import Stopwatch
from ppv_ros.threads import allowance
from ppv_ros.words.practice import practice_image


class Localiser:
    """Follows one camera. Several localisers may share a map.

    `mask` is a grey image of any size, 0 where the camera's image is to be ignored.
    """

    def __init__(
        self, place_map: Map, config: Config | None = None, *, mask: Image | None = None
    ) -> None:
        self.map, self.config = place_map, config or Config()
        self._usable = usable_grid(mask) & place_map.atlas.usable
        self.reset()

    def reset(self) -> None:
        """Forget every earlier frame."""
        self._method, self._clock = method_for(self.map.atlas), Clock()

    def warm_up(self) -> None:
        """Load the kernels now, so that the first real frame is as quick as the rest."""
        self.reset()
        for _ in range(2):
            self.locate(practice_image())
        self.reset()

    def locate(self, image: Image, stamp: float | None = None) -> Match:
        """`image` is grey or BGR, and `stamp` in seconds. Raises `InputError` for other arrays."""
        return self._locate(image, None if stamp is None else nanoseconds(stamp))

    def locate_frame(self, frame: Frame) -> Match:
        """Like `locate`, but a malformed frame is answered, as `bad_image`."""
        try:
            return self._locate(frame.image, frame.stamp_ns)
        except InputError:
            return Match(State.UNKNOWN, Reason.BAD_IMAGE)

    def _locate(self, image: Image | None, stamp_ns: int | None) -> Match:
        atlas, stopwatch, verdict = self.map.atlas, Stopwatch(), Verdict()
        allowance.cores = self.config.threads
        picture = Picture(image, atlas.model.front_end.pixels)
        if self._clock.jumps(stamp_ns) or self.config.single_frame or picture.is_blank:
            self._method.forget()
        if not picture.is_blank:
            describe = atlas.model.front_end.detect(picture.grey, self._usable)
            verdict = self._method.recognise(describe, len(atlas), stopwatch)
        return answer(verdict, picture, atlas, self.config.threshold, stopwatch)
