"""The nodes' settings: the core's, and those that only a node has."""

from __future__ import annotations

from typing import Literal

from pydantic import Field

from ppv_ros.config import Config

LIVE = ("threshold", "single_frame", "max_rate", "checkpoint_period")  # may change while running


class NodeSettings(Config):
    map: str = Field(default="", description="The map file.")
    autostart: bool = Field(default=True, description="Configure and activate at start-up.")
    mask: str = Field(default="", description="An image that is black where to ignore the view.")
    max_rate: float = Field(
        default=0.0,
        ge=0,
        le=1000,
        description="Answer at most this many frames a second; 0 for no cap.",
    )
    reliability: Literal["auto", "reliable", "best_effort"] = Field(
        default="auto", description="Of the image subscription; auto matches the camera's."
    )

    @classmethod
    def names(cls) -> list[str]:
        """The settings that are ROS parameters."""
        return list(cls.model_fields)

    def core_config(self) -> Config:
        """With only what differs from the defaults set, so that an extended map gives the rest."""
        return Config(**self.model_dump(include=set(Config.model_fields), exclude_defaults=True))


class LocaliserSettings(NodeSettings):
    global_frame_id: str = Field(
        default="map", min_length=1, description="The frame that `relocalise` needs poses in."
    )
    base_frame_ids: list[str] = Field(
        default=["base_link", "base_footprint"],
        description="The frames that `relocalise` accepts as the robot's base.",
    )

    @classmethod
    def names(cls) -> list[str]:
        for_mapping = set(Config.model_fields) - {"threshold", "single_frame", "threads"}
        return [name for name in cls.model_fields if name not in for_mapping]


class MapperSettings(NodeSettings):
    bag: str = Field(default="", description="Map this bag and exit; if empty, map live topics.")
    topic: str = Field(default="", description="The bag's image topic, if it has several.")
    poses: str = Field(default="", description="The bag's pose topic, or a TUM or KITTI file.")
    extend: str = Field(default="", description="A map to start from.")
    checkpoint_period: float = Field(
        default=60.0, ge=0.1, le=86_400, description="Seconds between saves of a live map."
    )
