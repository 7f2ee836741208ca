"""Keeping to the cores that the user allows, with the same answers on any number of them."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

import cv2
import numpy as np
from threadpoolctl import ThreadpoolController, threadpool_limits

from ppv_ros.arrays import Floats

Part = TypeVar("Part")
Result = TypeVar("Result")


class _Allowance(threading.local):
    cores = 1


allowance = _Allowance()  # of the frame that this thread is working on
_blas_lock = threading.Lock()


def limit_threads(count: int) -> None:
    """Hold OpenCV to `count` threads, and BLAS to one, in the whole process."""
    cv2.setNumThreads(count)
    threadpool_limits(1)


def in_parallel(function: Callable[[Part], Result], parts: Iterable[Part]) -> list[Result]:
    return list((_pool(allowance.cores).map if allowance.cores > 1 else map)(function, parts))


def product(a: Floats, b: Floats) -> Floats:
    """A matrix product on one thread. On several, BLAS rounds differently and is no quicker."""
    if any(library.num_threads > 1 for library in _blas().lib_controllers):
        with _blas_lock, _blas().limit(limits=1):
            return np.asarray(a @ b)
    return np.asarray(a @ b)


@cache
def _pool(cores: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(cores)


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")
