"""`ppv compile`."""

from __future__ import annotations

import time

from ppv_ros.cli.terminal import progress_bar, say


def compile_ahead() -> None:
    """Compile every kernel into numba's cache. Run it on the robot's own kind of CPU."""
    from ppv_ros.warm_up import compile_kernels

    started = time.perf_counter()
    with progress_bar("Compiling"):
        compile_kernels()
    say(f"The kernels are ready, after {time.perf_counter() - started:.1f} s")
