"""The front ends, by the names that `Config.features` takes."""

from ppv_ros.features.fast import FAST
from ppv_ros.features.features import FrontEnd
from ppv_ros.features.sift import SIFT

FRONT_ENDS: dict[str, FrontEnd] = {"fast": FAST, "sift": SIFT}
