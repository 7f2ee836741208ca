"""Compiling the kernels ahead of their first use."""

from __future__ import annotations

from typing import get_args

from ppv_ros.config import Config, MethodName
from ppv_ros.mapping.builder import MapBuilder
from ppv_ros.recognition.localiser import Localiser
from ppv_ros.recognition.loop_closer import LoopCloser
from ppv_ros.words.practice import practice_image


def compile_kernels() -> None:
    """Run every kernel once, which leaves it in numba's cache. The front ends share them."""
    for method in get_args(MethodName):
        builder = MapBuilder(Config(method=method))
        builder.add(practice_image())
        Localiser(builder.build()).warm_up()
    LoopCloser().warm_up()
