import fcntl
import os
import resource
import signal
import struct
import subprocess
import sys
import zlib

import pytest
from cli.running import COMMAND, ENVIRONMENT, contents, ppv, ppv_process, rows

from ppv_ros import Map


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("map first -o notes.txt", "not a"),
        ("map first -o first/first.mcap", "not a"),
        ("map first -o images", "folder"),
        ("map second --extend first.ppv -o first.ppv", "--in-place"),
        ("map second --extend first.ppv -o link.ppv", "is an input"),
        ("map notes.txt -o first.ppv", "not a bag"),
        ("edit first.ppv --remove 0 -o first.ppv", "--in-place"),
        ("edit first.ppv --merge second.ppv -o second.ppv", "is an input"),
        ("edit first.ppv --export link.ppv", "is an input"),
        ("edit first.ppv --remove 0 -o a.ppv --export second.ppv", "not text"),
        ("edit second.ppv --remove 0 --in-place", "second.ppv.bak"),
        ("locate first.ppv first --csv first.ppv", "is an input"),
        ("locate first.ppv first --csv second.ppv", "not text"),
        ("locate first.ppv first --csv first/metadata.yaml", "is an input"),
        ("locate first.ppv images --poses poses.txt --csv poses.txt", "is an input"),
        ("locate first.ppv first --start 99 --csv notes.txt", "pick no frame"),
        ("loops first --csv a.ppv -o a.ppv", "two outputs"),
        ("loops first --csv a.csv -o notes.txt", "not a"),
    ],
)
def test_a_refusal_leaves_every_file_as_it_was(here, line, cause):
    for name in ("notes.txt", "second.ppv.bak"):
        (here / name).write_text("the only copy")
    (here / "poses.txt").write_text("1700000000 0 0 0 0 0 0 1")
    (here / "link.ppv").symlink_to("first.ppv")
    before = contents(here)
    ppv(*line.split()).refused(cause)
    assert contents(here) == before


def test_a_pipe_is_written_to_and_not_replaced(here):
    os.mkfifo("pipe")
    with open(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)) as pipe:  # noqa: PTH123
        ppv("locate", "first.ppv", "first", "--csv", "pipe").done()
        assert len(rows(pipe.read())) == 40


def test_the_copy_of_a_private_map_is_private(here):
    ppv("edit", "first.ppv", "--label", "0=yard", "--in-place").done()
    (here / "first.ppv").chmod(0o600)
    ppv("edit", "first.ppv", "--label", "0=hall", "--in-place").done()
    assert {path.stat().st_mode & 0o777 for path in here.glob("first.ppv*")} == {0o600}


@pytest.mark.parametrize(
    "line",
    [
        "map first -o second.ppv",
        "edit first.ppv --label 0=hall --in-place",
        "locate first.ppv first --csv old.csv",
        "show first.ppv",
    ],
)
def test_a_full_disk_changes_nothing(here, line):
    ppv("locate", "first.ppv", "first", "--csv", "old.csv").done()
    before = contents(here)
    ppv_process(*line.split(), limits={resource.RLIMIT_FSIZE: 1000}).refused("cannot write")
    assert contents(here) == before


# Runs one edit again and again, killing it one step later each time, and then in mid-write.
_KILLS = """
import os, resource, shutil, signal, sys
from itertools import count
import ppv_ros.cli.edit, ppv_ros.mapping.edit

def edit(name, prepare):
    shutil.copy("first.ppv", name)
    if not os.fork():
        prepare()
        try:
            ppv_ros.cli.main(["edit", name, "--label", "0=hall", "--in-place"])
        finally:
            os._exit(0)
    return os.WIFSIGNALED(os.wait()[1])

def kill_at(step):
    steps = count()
    def hook(event, arguments):
        if event.startswith(("open", "os.")) and "killed" in str(arguments):
            if next(steps) == step:
                os.kill(os.getpid(), signal.SIGKILL)
    sys.addaudithook(hook)

def kill_while_writing():
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_FSIZE, (os.path.getsize("first.ppv"),) * 2)

for step in count():
    if not edit(f"killed_{step}.ppv", lambda: kill_at(step)):
        break
assert edit("killed_writing.ppv", kill_while_writing)
"""


def test_a_kill_at_any_moment_leaves_the_old_map_or_the_new(here):
    script = _KILLS.replace("0=hall", "0=" + "hall" * 60)  # so that the new map is the larger
    subprocess.run([sys.executable, "-c", script], env=ENVIRONMENT, check=True)
    labels = [Map.load(path).places[0].label for path in here.glob("killed_*.ppv")]
    assert len(labels) > 10
    assert set(labels) == {"", "hall" * 60}
    for backup in here.glob("killed_*.bak"):
        assert backup.read_bytes() == (here / "first.ppv").read_bytes()


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_leaves_no_half_file(here, stop):
    os.mkfifo("images/9999999999.0.png")
    before = contents(here)
    command = [*COMMAND, "locate", "first.ppv", "images", "--csv", "a.csv"]
    with (
        subprocess.Popen(command, env=ENVIRONMENT, stderr=subprocess.PIPE) as run,
        (here / "images/9999999999.0.png").open("wb"),  # returns once the last frame is reached
    ):
        run.send_signal(stop)
        assert b"Traceback" not in run.stderr.read()
    assert run.returncode != 0
    assert contents(here) == before


def test_two_writers_leave_one_whole_map(here):
    runs = [
        subprocess.Popen(
            [*COMMAND, "map", name, "--poses", "/odom", "-o", "a.ppv"], env=ENVIRONMENT
        )
        for name in ("first", "second")
    ]
    assert [run.wait() for run in runs] == [0, 0]
    whole = [(here / name).read_bytes() for name in ("first.ppv", "second.ppv")]
    assert (here / "a.ppv").read_bytes() in whole


def test_a_change_in_place_cannot_undo_one_that_is_under_way(here):
    with (here / "first.ppv").open("rb") as changing:
        fcntl.flock(changing, fcntl.LOCK_EX)
        ppv("edit", "first.ppv", "--label", "0=hall", "--in-place").refused("another command")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("locate first.ppv 10000.png", "over the limit"),
        ("locate first.ppv 60000.png", "over the limit"),
        ("map images --poses huge.txt -o a.ppv", "over the limit"),
        ("info huge.ppv", "huge.ppv"),
    ],
)
def test_input_past_the_limits_is_refused_under_a_memory_cap(here, line, cause):
    png = bytearray(min((here / "images").iterdir()).read_bytes())
    for side in (10_000, 60_000):
        png[16:24] = struct.pack(">II", side, side)
        png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
        (here / f"{side}.png").write_bytes(png)
    for name in ("huge.txt", "huge.ppv"):
        (here / name).write_bytes((here / "first.ppv").read_bytes())
        os.truncate(name, 30 * 10**9)  # sparse
    ppv_process(*line.split(), limits={resource.RLIMIT_DATA: 10**9}).refused(cause)
    for name in ("huge.txt", "huge.ppv"):
        (here / name).unlink()
