"""One map from many recordings, surveyed on this machine's cores or on a Dask cluster."""

from __future__ import annotations

import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor, CancelledError, Executor, ProcessPoolExecutor
from contextlib import contextmanager
from functools import partial
from multiprocessing.connection import Connection
from typing import NamedTuple

from threadpoolctl import threadpool_limits

from ppv_ros.config import Config
from ppv_ros.errors import InputError
from ppv_ros.frame import Image
from ppv_ros.mapping.builder import MapBuilder
from ppv_ros.mapping.map import Map
from ppv_ros.mapping.survey import Survey, survey
from ppv_ros.sources.source import Progress, SourceSpec
from ppv_ros.threads import limit_threads
from ppv_ros.words.model import Model

_CONNECT_SECONDS = 10


class _Kit(NamedTuple):
    """What every recording is surveyed with."""

    config: Config
    mask: Image | None
    model: Model


class Mapped(NamedTuple):
    map: Map
    notes: list[str]  # each starts with its recording's name


def build_map(
    sources: Sequence[SourceSpec],
    config: Config,
    *,
    mask: Image | None = None,
    extend: Map | None = None,
    scheduler: str | None = None,
    on_progress: Progress = lambda _done, _total: None,
) -> Mapped:
    """Map the sources in the order given. The map is the same wherever the work is done.

    Progress counts frames for one local source, and otherwise recordings. Raises `InputError`.
    """
    builder = MapBuilder(config, mask=mask, extend=extend)
    kit = _Kit(builder.config, mask, builder.model)
    notes = []
    with threadpool_limits(1):  # BLAS rounds its sums otherwise when it shares them out
        for result, remarks in _surveys(sources, kit, scheduler, on_progress):
            builder.add_survey(result)
            notes += remarks
        return Mapped(builder.build(), notes)


def _surveys(
    sources: Sequence[SourceSpec], kit: _Kit, scheduler: str | None, on_progress: Progress
) -> Iterator[tuple[Survey, list[str]]]:
    cores = len(os.sched_getaffinity(0))
    if scheduler is None and len(sources) == 1:
        yield _survey_source(kit, cores, sources[0], on_progress)
        return
    if scheduler is None:
        for source in sources:
            source.open()  # a mistake in the last one should not wait for all the others
        processes = min(cores, len(sources))
        place, threads = _local_processes(processes), cores // processes
    else:
        place, threads = _cluster(scheduler), 1
    on_progress(0, len(sources))
    with place as executor:
        job = partial(_survey_remotely, kit, threads)
        for done, result in enumerate(executor.map(job, [s.absolute() for s in sources]), 1):
            yield result
            on_progress(done, len(sources))


def _survey_remotely(kit: _Kit, threads: int, spec: SourceSpec) -> tuple[Survey, list[str]]:
    limit_threads(1)  # for good: a Dask worker may have several of these under way
    return _survey_source(kit, threads, spec, None)


def _survey_source(
    kit: _Kit, threads: int, spec: SourceSpec, on_progress: Progress | None
) -> tuple[Survey, list[str]]:
    source = spec.open()
    config, mask, model = kit
    frames = source.frames(on_progress)
    result = survey(
        frames, config, name=source.name, mask=mask, extend_model=model, workers=threads
    )
    notes = [*source.notes, *_left_out(result, config)]
    return result, [f"{source.name}: {note}" for note in notes]


def _left_out(result: Survey, config: Config) -> Iterator[str]:
    """A route keeps only some of its frames, but any other grouping is meant to keep them all."""
    frames, kept = result.recording.frames, len(result.sightings)
    if not kept:
        yield f"no frame was of use: of the first, {result.problem}"
    elif kept < frames and config.places != "route":
        yield f"left out {frames - kept} of {frames} images: of the first, {result.problem}"


@contextmanager
def _local_processes(count: int) -> Iterator[Executor]:
    context = multiprocessing.get_context("spawn")  # a fork would copy other threads' locks
    lifeline, our_end = context.Pipe(duplex=False)
    pool = ProcessPoolExecutor(count, context, initializer=_end_with_parent, initargs=(lifeline,))
    with lifeline, pool, our_end:
        try:
            yield pool
        except BrokenExecutor:
            raise InputError("a mapping process was killed, perhaps for want of memory") from None


def _end_with_parent(lifeline: Connection) -> None:
    """Stop at once when the parent has finished, failed or been killed."""

    def watch() -> None:
        lifeline.poll(None)
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def _cluster(address: str) -> Iterator[Executor]:
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise InputError("--scheduler needs Dask: pip install 'ppv_ros[dask]'") from None
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        try:
            yield client.get_executor(pure=False)
        except CancelledError:
            raise InputError(f"the Dask scheduler at {address} dropped the work") from None
        except KilledWorker:
            raise InputError("one recording kept killing workers: do they lack memory?") from None
