"""numba's cache of compiled kernels: where there can be none, and after an upgrade."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import ppv_ros
from ppv_ros.words.triplets import TAG_BITS

SCRIPT = f"""
import numpy as np
import ppv_ros.warm_up
from ppv_ros.recognition.voting import keyframe_votes
votes = keyframe_votes(np.array([2 << {TAG_BITS}], np.uint32), np.ones(1, np.float32), 3)
print(votes.argmax(), len(keyframe_votes.stats.cache_hits))
"""


@pytest.fixture
def package(tmp_path):
    ignored = shutil.ignore_patterns("__pycache__", "models")
    return shutil.copytree(Path(ppv_ros.__file__).parent, tmp_path / "ppv_ros", ignore=ignored)


def run_kernel(package, home):
    """The keyframe that a vote went to, and whether the kernel came from the cache."""
    homes = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(home))
    # Libraries that were installed under the real home must still be found.
    search_path = os.pathsep.join([str(package.parent), *sys.path])
    environment = {**os.environ, **homes, "PYTHONPATH": search_path}
    command = [sys.executable, "-B", "-c", SCRIPT]
    keyframe, hits = subprocess.check_output(command, cwd=package.parent, env=environment).split()
    return int(keyframe), int(hits) > 0


def test_kernels_run_with_nowhere_to_cache_them(package):
    # Files stand where the folders would be made, since permissions do not stop root.
    for marker in package.rglob("__init__.py"):
        marker.with_name("__pycache__").touch()
    assert run_kernel(package, package / "__pycache__" / "home") == (2, False)


def test_a_kernel_is_compiled_again_when_a_constant_in_another_file_changes(package, tmp_path):
    assert run_kernel(package, tmp_path / "home") == (2, False)
    assert run_kernel(package, tmp_path / "home") == (2, True)
    source = package / "words" / "triplets.py"
    source.write_bytes(source.read_bytes() + b"TAG_BITS += 1\n")
    assert run_kernel(package, tmp_path / "home") == (1, False)
