"""Which keyframes are next to which. Places are neighbours where their keyframes are."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from ppv_ros.arrays import Array

HORIZON = 8  # links; keyframes further apart than this are simply elsewhere
END_ZONE = 1  # links
REMEMBERED = 2048  # surroundings


class Graph:
    def __init__(self, links: Array, places: Array) -> None:
        self.views: defaultdict[int, list[int]] = defaultdict(list)  # of each place
        self._linked: list[list[int]] = []
        self._surroundings: dict[int, dict[int, int]] = {}
        for place in places.tolist():
            self.add(place)
        for a, b in links.tolist():
            self.link(a, b)

    def add(self, place: int) -> None:
        self.views[place].append(len(self._linked))
        self._linked.append([])

    def link(self, a: int, b: int) -> None:
        self._linked[a].append(b)
        self._linked[b].append(a)
        self._surroundings.clear()

    def linked(self, keyframes: Iterable[int]) -> set[int]:
        return {other for keyframe in keyframes for other in self._linked[keyframe]}

    def is_near_end(self, keyframe: int) -> bool:
        near = (other for other, links in self.around(keyframe).items() if links <= END_ZONE)
        return any(len(self._linked[other]) < 2 for other in near)

    def ends_route(self, keyframe: int) -> bool:
        """A few loose photos that overlap make no route."""
        return self.is_near_end(keyframe) and len(self.around(keyframe)) > HORIZON

    def around(self, keyframe: int) -> dict[int, int]:
        """The keyframes within the horizon, and how many links away each is."""
        if keyframe not in self._surroundings:
            if len(self._surroundings) >= REMEMBERED:
                self._surroundings.clear()
            steps, frontier = {keyframe: 0}, [keyframe]
            for near in frontier:
                step = steps[near] + 1
                if step > HORIZON:
                    break
                for other in self._linked[near]:
                    if other not in steps:
                        steps[other] = step
                        frontier.append(other)
            self._surroundings[keyframe] = steps
        return self._surroundings[keyframe]
