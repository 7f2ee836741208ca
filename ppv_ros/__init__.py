"""Visual place recognition by Pairwise Probabilistic Voting."""

from importlib import import_module
from pkgutil import extend_path
from typing import TYPE_CHECKING, Any

# colcon puts the generated `msg` and `srv` in a second folder of this name.
__path__ = extend_path(__path__, __name__)
__version__ = "0.1.0"

if TYPE_CHECKING:
    from ppv_ros.config import Config
    from ppv_ros.errors import InputError
    from ppv_ros.frame import Frame, Pose
    from ppv_ros.mapping.builder import MapBuilder
    from ppv_ros.mapping.map import Map
    from ppv_ros.recognition.localiser import Localiser
    from ppv_ros.recognition.loop_closer import LoopCloser
    from ppv_ros.recognition.match import Match, State

__all__ = [
    "Config",
    "Frame",
    "InputError",
    "Localiser",
    "LoopCloser",
    "Map",
    "MapBuilder",
    "Match",
    "Pose",
    "State",
]

_HOMES = {
    "Config": "config",
    "Frame": "frame",
    "InputError": "errors",
    "Localiser": "recognition.localiser",
    "LoopCloser": "recognition.loop_closer",
    "Map": "mapping.map",
    "MapBuilder": "mapping.builder",
    "Match": "recognition.match",
    "Pose": "frame",
    "State": "recognition.match",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that `ppv --help` does not wait for numba and OpenCV."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
