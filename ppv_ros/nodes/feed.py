"""A subscription that takes its type and its quality of service from whoever publishes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.subscription import SubscriptionEventCallbacks

LOSS_ADVICE = (
    "large images are being lost in transport: start the camera with "
    "FASTRTPS_DEFAULT_PROFILES_FILE set to ppv_ros's config/fastdds_large_images.xml"
)
_FEWEST_LOSSES = 10  # to judge a topic by


def type_name(kind: type) -> str:
    return f"{kind.__module__.partition('.')[0]}/msg/{kind.__name__}"


class _Terms(NamedTuple):
    topic: str
    kind: type
    reliable: bool
    latched: bool = False


class Feed:
    """Listens on the first of `topics` where one of `kinds` is published. Call `follow` often.

    A reliable subscriber hears nothing from a best-effort camera, and a best-effort one loses
    most large images from any camera, so no fixed choice serves. A topic that loses much is given
    up for a later one, such as the camera's compressed topic, if that is published.
    """

    def __init__(
        self,
        node: Node,
        topics: Sequence[str],
        kinds: Sequence[type],
        callback: Callable[[Any], None],
        *,
        depth: int = 1,
        reliability: str = "auto",
        take_latched: bool = False,
    ) -> None:
        self.lost = 0  # messages that were sent and never arrived
        self._heard, self._lossy = 0, False
        self._node, self._topics, self._callback = node, topics, callback
        self._kinds = {type_name(kind): kind for kind in kinds}
        self._depth, self._reliability, self._take_latched = depth, reliability, take_latched
        self._subscribe(self._offer() or _Terms(topics[0], kinds[0], reliability != "best_effort"))

    def follow(self) -> None:
        terms = self._offer()
        if terms and terms != self._terms:
            self.close()
            self._subscribe(terms)
            quality = "reliable" if terms.reliable else "best effort"
            self._node.get_logger().info(f"listening to {self.topic}, {quality}")

    def close(self) -> None:
        self._node.destroy_subscription(self._subscription)

    @property
    def topic(self) -> str:
        return str(self._subscription.topic_name)

    def why_silent(self) -> str:
        publishers = self._node.get_publishers_info_by_topic(self._terms.topic)
        if not publishers:
            return f"nothing publishes it; {self._elsewhere()}"
        if not any(info.topic_type in self._kinds for info in publishers):
            return f"it carries {publishers[0].topic_type}, not {' or '.join(self._kinds)}"
        if not self._terms.reliable:
            return f"its publisher is idle, or {LOSS_ADVICE}"
        if not any(map(_is_reliable, publishers)):
            return "its publisher is best effort, and `reliability` is reliable: set it to auto"
        return "its publisher is idle or paused"

    def _elsewhere(self) -> str:
        others = [
            topic
            for topic, kinds in self._node.get_topic_names_and_types()
            if self._kinds.keys() & kinds
            and self._node.count_publishers(topic)
            and not topic.endswith("/place_image")
        ]
        if others:
            return f"remap {self._topics[0]} to one of {', '.join(others)}"
        return "check that the driver runs, with the same ROS_DOMAIN_ID"

    def _offer(self) -> _Terms | None:
        for topic in self._topics[::-1] if self._lossy else self._topics:
            publishers = self._node.get_publishers_info_by_topic(topic)
            for name, kind in self._kinds.items():
                if fitting := [info for info in publishers if info.topic_type == name]:
                    reliable = {"reliable": True, "best_effort": False}.get(
                        self._reliability, all(map(_is_reliable, fitting))
                    )
                    latched = self._take_latched and all(map(_is_latched, fitting))
                    return _Terms(topic, kind, reliable, latched)
        return None

    def _subscribe(self, terms: _Terms) -> None:
        quality = QoSProfile(depth=self._depth)
        if not terms.reliable:
            quality.reliability = ReliabilityPolicy.BEST_EFFORT
        if terms.latched:
            quality.durability = DurabilityPolicy.TRANSIENT_LOCAL
        events = SubscriptionEventCallbacks(message_lost=self._on_loss, use_default_callbacks=False)
        self._terms = terms
        self._subscription = self._node.create_subscription(
            terms.kind, terms.topic, self._on_message, quality, event_callbacks=events
        )

    def _on_message(self, message: Any) -> None:
        self._heard += 1
        self._callback(message)

    def _on_loss(self, event: Any) -> None:
        self.lost += event.total_count_change
        self._lossy |= not self._terms.reliable and self.lost > _FEWEST_LOSSES + self._heard / 4


def _is_reliable(publisher: Any) -> bool:
    return bool(publisher.qos_profile.reliability == ReliabilityPolicy.RELIABLE)


def _is_latched(publisher: Any) -> bool:
    return bool(publisher.qos_profile.durability == DurabilityPolicy.TRANSIENT_LOCAL)
