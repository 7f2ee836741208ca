import cv2
import numpy as np
import pytest

from ppv_ros.cli import main
from ppv_ros.demo.record import write_bag
from ppv_ros.demo.route import Route, View

DAY, DUSK = View(size=(320, 240)), View(offset=0.3, dusk=True, size=(320, 240))


def run(*arguments):
    with pytest.raises(SystemExit) as ending:
        main([str(argument) for argument in arguments])
    return ending.value.code or 0


@pytest.fixture(scope="session")
def ppv():
    """Run the command, and give its exit status."""
    return run


@pytest.fixture(scope="session")
def street(tmp_path_factory):
    """`day` and its map, `dusk` with 30 frames aligned to it and 10 elsewhere, and `laps`."""
    folder, route = tmp_path_factory.mktemp("street"), Route()
    mapped, elsewhere = np.arange(30) * 2.0, 130 + np.arange(10) * 2.0
    write_bag(folder / "day", route.frames(mapped, DAY))
    write_bag(folder / "dusk", route.frames([*mapped + 0.3, *elsewhere], DUSK))
    write_bag(folder / "laps", Route(length=120).frames(np.arange(0, 160, 2.03), DAY))
    assert run("map", folder / "day", "--poses", "/odom", "-o", folder / "day.ppv") == 0
    return folder


@pytest.fixture(scope="session")
def photos(tmp_path_factory):
    """Subfolders of views of three spots, in `mapped` and in `asked`."""
    folder, route = tmp_path_factory.mktemp("photos"), Route()
    for name, position in {"hall": 10, "yard": 90, "dock": 170}.items():
        for part, steps in {"mapped": (0, 1), "asked": (0.5,)}.items():
            (folder / part / name).mkdir(parents=True)
            for step in steps:
                image = route.render(position + step, DAY)
                cv2.imwrite(str(folder / part / name / f"{name}_{step}.png"), image)
    return folder
