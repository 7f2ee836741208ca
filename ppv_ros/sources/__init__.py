"""Bags, image folders and video, as one stream of grey frames with poses."""

from ppv_ros.sources.images import read_mask
from ppv_ros.sources.source import Source, SourceSpec, open_source

__all__ = ["Source", "SourceSpec", "open_source", "read_mask"]
