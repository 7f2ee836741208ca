"""Running `ppv` in this process, which is quick, or in one of its own."""

import csv
import io
import os
import resource
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import NamedTuple

import pytest

import ppv_ros
from ppv_ros.cli import main

COMMAND = [sys.executable, "-m", "ppv_ros"]
_PATHS = [str(Path(ppv_ros.__file__).parents[1]), os.environ.get("PYTHONPATH", "")]
ENVIRONMENT = {**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, _PATHS))}


class Result(NamedTuple):
    status: int
    out: str
    err: str

    def done(self):
        assert self.status == 0, self.err
        return self

    def refused(self, cause):
        assert (self.status, len(self.err.splitlines())) == (1, 1), self.err
        assert cause in self.err


def ppv(*arguments):
    out, err = io.StringIO(), io.StringIO()
    with redirect_stdout(out), redirect_stderr(err), pytest.raises(SystemExit) as stop:
        main([str(argument) for argument in arguments])
    return Result(stop.value.code or 0, out.getvalue(), err.getvalue())


def ppv_process(*arguments, limits=None):
    def restrict():
        for kind, size in (limits or {}).items():
            resource.setrlimit(kind, (size, size))

    command = [*COMMAND, *map(str, arguments)]
    done = subprocess.run(
        command, capture_output=True, text=True, env=ENVIRONMENT, preexec_fn=restrict, check=False
    )
    return Result(done.returncode, done.stdout, done.stderr)


def rows(text):
    return list(csv.DictReader(io.StringIO(text)))


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
