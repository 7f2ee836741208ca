"""The executables: a node's process from start to exit."""

from __future__ import annotations

import ctypes
import os
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ppv_ros.errors import InputError

if TYPE_CHECKING:
    from ppv_ros.nodes.managed_node import ManagedNode

_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
# glibc hands each freed image back to the system, and faulting the next one in costs more than
# copying it. These are mallopt's M_TRIM_THRESHOLD and M_MMAP_THRESHOLD.
_ALLOCATOR_OPTIONS = {-1: 32 << 20, -3: 32 << 20}


def localiser() -> int:
    _prepare_process()
    from ppv_ros.nodes.localiser import LocaliserNode

    return _run(LocaliserNode)


def mapper() -> int:
    _prepare_process()
    from ppv_ros.nodes.mapper import MapperNode

    return _run(MapperNode)


@contextmanager
def ros_started(arguments: Sequence[str]) -> Iterator[None]:
    """Signals stay with Python: rclpy's handler would end ROS before a map could be saved."""
    import rclpy
    from rclpy.signals import SignalHandlerOptions

    if not _can_write_logs():
        arguments = [*arguments, "--ros-args", "--disable-external-lib-logs"]
    try:
        rclpy.init(args=list(arguments), signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:  # a bad remapping or parameter file
        raise InputError(f"cannot start ROS: {error}") from error
    try:
        yield
    finally:
        rclpy.shutdown()


def _prepare_process() -> None:
    """Before NumPy is imported, when BLAS would start a thread for each core."""
    for name in _THREAD_VARIABLES:
        os.environ.setdefault(name, "1")
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        for option, value in _ALLOCATOR_OPTIONS.items():
            mallopt(option, value)
    _on_signals(signal.SIG_DFL)  # nothing needs saving yet, and compiling cannot be interrupted
    _import_numba_alone()


def _import_numba_alone() -> None:
    """numba loads these wherever they are installed, and no kernel needs them."""
    hidden = {"scipy", "coverage"} - sys.modules.keys()
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    import_module("numba.np.arraymath")  # which would otherwise load SciPy with the first kernel
    for name in hidden:
        del sys.modules[name]


def _run(make_node: Callable[[], ManagedNode[Any]]) -> int:
    try:
        with ros_started(sys.argv):
            node = make_node()
            try:
                return _live(node)
            finally:
                node.chores.shutdown()
                node.destroy_node()
    except InputError as error:
        print(error, file=sys.stderr)
        return 1


def _live(node: ManagedNode[Any]) -> int:
    from rclpy.executors import SingleThreadedExecutor
    from rclpy.lifecycle import TransitionCallbackReturn

    success = TransitionCallbackReturn.SUCCESS
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    if node.settings.autostart and node.trigger_configure() != success:
        return 1
    signals: list[int] = []
    _on_signals(lambda number, _frame: signals.append(number))  # a second one spoils no save
    if node.settings.autostart and node.trigger_activate() != success:
        return 1
    while not signals and node.exit_status is None:
        try:
            executor.spin_once()  # the node's timers end each wait
        except Exception as error:  # noqa: BLE001 (such as a message that cannot be deserialised)
            node.log_failure(error)
    return 1 if node.on_shutdown(None) != success else node.exit_status or 0


def _on_signals(handler: Any) -> None:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup
            signal.signal(number, handler)


def _can_write_logs() -> bool:
    """ROS refuses to start if it cannot, as for a service's user with no home directory."""
    from rclpy.logging import get_logging_directory

    try:
        folder = Path(get_logging_directory())
        folder.mkdir(parents=True, exist_ok=True)
    except (OSError, RuntimeError):
        return False
    return os.access(folder, os.W_OK)
