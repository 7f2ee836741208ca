"""pip installs the package outside the checkout, with nothing else to install."""

import csv
import os
import re
import shutil
import subprocess
import sys
import xml.etree.ElementTree as ET
import zipfile
from pathlib import Path

import pytest

from ppv_ros.demo.record import write_bag
from ppv_ros.demo.route import Route, View

ROOT = Path(__file__).parents[1]
_HIDDEN = ("PYTHONPATH", "LD_LIBRARY_PATH", "_ROS_WHEELS_BOOTSTRAP_COMPLETE", "GIT_DIR")


def run(*command, cwd):
    environment = {name: value for name, value in os.environ.items() if name not in _HIDDEN}
    result = subprocess.run(
        command, cwd=cwd, env=environment, capture_output=True, text=True, check=False
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The checkout as it is now, committed in another place."""
    copy = tmp_path_factory.mktemp("repository")
    shutil.copytree(
        ROOT / "ppv_ros", copy / "ppv_ros", ignore=shutil.ignore_patterns("__pycache__")
    )
    for file in filter(Path.is_file, ROOT.glob("[!.]*")):
        shutil.copy(file, copy)
    run("git", "init", cwd=copy)
    run("git", "add", ".", cwd=copy)
    run("git", "-c", "user.name=test", "-c", "user.email=", "commit", "-m", "Copy", cwd=copy)
    return copy


def installed_files(environment):
    (package,) = environment.glob("lib/python*/site-packages/ppv_ros")
    return files_under(package)


def files_under(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {
        path.relative_to(folder): path.read_bytes()
        for path in files
        if "__pycache__" not in path.parts
    }


def test_a_wheel_and_a_git_url_install_all_that_is_needed(repository, tmp_path):
    environment, source = tmp_path / "venv", files_under(repository / "ppv_ros")
    pip, ppv = environment / "bin" / "pip", environment / "bin" / "ppv"
    run(sys.executable, "-m", "venv", environment, cwd=tmp_path)
    run(pip, "install", "--no-compile", f"git+{repository.as_uri()}", cwd=tmp_path)
    assert installed_files(environment) == source

    run(pip, "wheel", "--no-deps", repository, cwd=tmp_path)
    (wheel,) = tmp_path.glob("ppv_ros-*-py3-none-any.whl")
    assert any(name.endswith("/LICENSE") for name in zipfile.ZipFile(wheel).namelist())
    run(pip, "uninstall", "--yes", "ppv_ros", cwd=tmp_path)
    run(pip, "install", "--no-compile", wheel, cwd=tmp_path)
    assert installed_files(environment) == source  # so one run speaks for both

    route = Route(length=120)
    write_bag(tmp_path / "first", route.frames(range(30), View(size=(320, 240))))
    write_bag(tmp_path / "second", route.frames(range(10, 20), View(0.3, size=(320, 240))))
    run(ppv, "map", "first", "-o", "route.ppv", cwd=tmp_path)
    table = run(ppv, "locate", "route.ppv", "second", "--csv", "-", cwd=tmp_path)
    *_, last = csv.DictReader(table.splitlines())
    assert last["state"] == "recognised"
    assert abs(int(last["match_frame"]) - 19) <= 3


def test_rosdep_and_the_documented_pip_command_bring_every_dependency():
    def names(requirements):
        return {re.match(r"\w*", text.lower())[0] for text in requirements}

    project, page = ((ROOT / name).read_text() for name in ("pyproject.toml", "docs/install.md"))
    listed = re.search(r"(?ms)^dependencies = \[(.*?)^\]", project)
    command = re.search(r"(?s)pip install --user(.*?)```", page)
    keys = (key.text for key in ET.parse(ROOT / "package.xml").iter("exec_depend"))
    brought = names(key.removeprefix("python3-") for key in keys)
    brought |= names(command[1].replace('"', " ").replace("'", " ").split())
    assert names(re.findall(r'"(.+?)"', listed[1])) <= brought
