"""The place graph and the current place, for RViz."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from geometry_msgs.msg import Vector3
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from ppv_ros.frame import Pose
from ppv_ros.mapping.map import Map
from ppv_ros.nodes.messages import STATE_COLOURS, point
from ppv_ros.recognition.match import Match

_GRAPH_COLOUR = (110, 160, 230)
_TEXT_COLOUR = (255, 255, 255)


class PlaceMarkers:
    """Draws places at their poses, or in a ring if the map has none."""

    def __init__(self, map_: Map, default_frame: str) -> None:
        self._places = map_.places
        poses = {id_: place.pose for id_, place in self._places.items() if place.pose}
        self._poses = {
            id_: pose._replace(frame_id=pose.frame_id or default_frame)
            for id_, pose in (poses or _ring(list(self._places))).items()
        }

    def graph(self) -> MarkerArray:
        frames = defaultdict(list)
        for id_, pose in self._poses.items():
            frames[pose.frame_id].append(id_)
        markers = [Marker(action=Marker.DELETEALL, ns="old")]
        for number, (frame, ids) in enumerate(frames.items()):
            known = set(ids)
            links = [
                end
                for id_ in ids
                for other in self._places[id_].neighbours
                if other > id_ and other in known
                for end in (id_, other)
            ]
            markers.append(self._dots("places", ids, 0.3, _GRAPH_COLOUR, id=number))
            if links:
                lines = _marker("links", frame, Marker.LINE_LIST, 0.06, _GRAPH_COLOUR, id=number)
                lines.points = [point(self._poses[id_].position) for id_ in links]
                markers.append(lines)
        markers += [self._label(id_) for id_ in self._poses if self._places[id_].label]
        return MarkerArray(markers=markers)

    def current(self, match: Match) -> MarkerArray:
        named = [match.place_id, *(rival.place_id for rival in match.rivals)]
        ids = [id_ for id_ in named if id_ is not None and id_ in self._poses]
        if not ids:
            return MarkerArray(markers=[Marker(action=Marker.DELETE, ns="current")])
        return MarkerArray(markers=[self._dots("current", ids, 0.8, STATE_COLOURS[match.state])])

    def _dots(
        self, name: str, ids: list[int], size: float, colour: Sequence[int], **fields: Any
    ) -> Marker:
        poses = [self._poses[id_] for id_ in ids]
        frame = poses[0].frame_id
        points = [point(pose.position) for pose in poses if pose.frame_id == frame]
        return _marker(name, frame, Marker.SPHERE_LIST, size, colour, points=points, **fields)

    def _label(self, id_: int) -> Marker:
        pose = self._poses[id_]
        marker = _marker("labels", pose.frame_id, Marker.TEXT_VIEW_FACING, 0.5, _TEXT_COLOUR)
        marker.id, marker.text = int(id_), self._places[id_].label
        marker.pose.position = point(pose.position)
        marker.pose.position.z += 0.8
        return marker


def _ring(ids: list[int]) -> dict[int, Pose]:
    """A metre apart, in the order of their IDs."""
    radius = len(ids) / math.tau
    return {
        id_: Pose((radius * math.cos(n / radius), radius * math.sin(n / radius), 0), (0, 0, 0, 1))
        for n, id_ in enumerate(ids)
    }


def _marker(
    name: str, frame: str, shape: int, size: float, colour: Sequence[int], **fields: Any
) -> Marker:
    red, green, blue = (part / 255 for part in colour)
    return Marker(
        header=Header(frame_id=frame),
        ns=name,
        type=shape,
        scale=Vector3(x=size, y=size, z=size),
        color=ColorRGBA(r=red, g=green, b=blue, a=1.0),
        **fields,
    )
