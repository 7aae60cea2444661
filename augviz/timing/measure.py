"""Time a pipeline, each of its steps, and each op that a step chooses from.

A step is timed by switching all the others off. Rounds are interleaved, so that a busy moment on
the machine affects every measurement alike.
"""

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import cycle, islice
from typing import NamedTuple

import numpy as np

from augviz.backends import may_have_gpu
from augviz.data.collection import Collection
from augviz.data.decoding.images import MAX_FILE_BYTES
from augviz.data.loading.previews import load_samples
from augviz.data.metadata.index import Photo
from augviz.data.samples import Fitting, Sample
from augviz.data.storage.files import File, UnreadableError
from augviz.errors import DataError
from augviz.pipeline.protocol import Pipeline, largest_area, most_photos
from augviz.runtime.environment import CORES
from augviz.runtime.lazy import tf
from augviz.timing.devices import CPU, Target, find_target
from augviz.timing.report import IN_PLACE, NOT_ADDITIVE, Report, Timing

MAX_BATCH_PIXELS = 64 * 1024 * 1024
_USUAL_PIXELS = 64 * 224 * 224
_USUAL_READ_PIXELS = 2**24
_DISTINCT_PHOTOS, _FILE_ROUNDS = 12, 5


def measure(
    pipeline: Pipeline,
    collection: Collection,
    *,
    batch_size: int = 64,
    target: Target | None = None,
    rounds: int = 15,
    inner_ops: bool = True,
    with_files: bool = False,
    interrupted: Callable[[float], bool] = lambda progress: False,
) -> Report:
    """Time a pipeline on a batch of the collection's photos.

    `interrupted` is called between runs with the share that is done. It may wait while the machine
    has more urgent work. It then returns true, and the last run is repeated.
    """
    target = target if target and target.backend == pipeline.backend else target_of(pipeline)
    photos, cases = _batch_of(pipeline, collection, batch_size), list(_cases(pipeline, inner_ops))
    batch = _at_size(photos, pipeline.framing)
    if fits := any(one.size != other.size for one, other in zip(photos, batch, strict=True)):
        cases.insert(2, _Case("fit", "fit", "Bringing to size", None))
    with target.in_use():
        # Steps are timed on images that already have the policy's size. Otherwise the time to
        # resize the photos would swamp theirs.
        on_photos = pipeline.timer(photos)
        at_size = pipeline.timer(batch) if pipeline.framing else on_photos
        runs: list[Callable[..., object]] = [
            partial(on_photos if case.kind == "policy" else at_size, case.only) for case in cases
        ]
        if target.device == CPU and not pipeline.times_itself:
            runs[1] = partial(_second_time, runs[1])
        if is_apart := target.device != CPU:
            levels = np.concatenate([sample.image.ravel() for sample in batch])
            runs.append(partial(lambda _: tf.identity(levels).numpy()))
        first_calls, seconds = interleaved(runs, rounds, interrupted)
        ms = 1000 * seconds
    if fits:  # fitting costs the extra time that the whole policy takes on the original photos
        ms[2] = ms[1] + (ms[0] - ms[2]).clip(0)
    return Report(
        device="CPU, one process" if pipeline.times_itself else target.title,
        backend=pipeline.backend,
        batch_size=batch_size,
        size=max((each.size for each in batch), key=lambda size: size.area),
        rounds=rounds,
        views=pipeline.views,
        method=IN_PLACE if pipeline.times_itself else NOT_ADDITIVE,
        compile_ms=round(1000 * max(first_calls[0] - np.median(seconds[0]), 0)),
        transfer_ms=round(float(np.median(ms[-1])), 3) if is_apart else 0,
        rows=[_timing(case, own, ms[1]) for case, own in zip(cases, ms, strict=False)],
        files=_file_timings(collection, batch_size) if with_files else (),
    )


def _second_time(run: Callable[[int], object], epoch: int) -> float:
    """Time the second of two runs.

    Steps find the batch in the CPU's cache, so the baseline must too.
    """
    run(epoch)
    started = time.perf_counter()
    run(epoch)
    return time.perf_counter() - started


def target_of(pipeline: Pipeline) -> Target:
    """Return the target that a pipeline runs on if no device is named."""
    return find_target(backend=pipeline.backend) if pipeline.backend else Target("", CPU)


def _file_timings(collection: Collection, batch_size: int) -> list[Timing]:
    """Time reading and decoding. It repeats a few photos, so they come from the system's cache."""
    count = max(CORES, min(4 * CORES, _USUAL_READ_PIXELS // int(np.median(collection.areas))))
    photos = list(islice(cycle(collection.shuffled(0)), count))

    def read(photo: Photo) -> None:
        if isinstance(photo.source, File):
            with suppress(UnreadableError):
                photo.source.read(MAX_FILE_BYTES)

    def decode(photo: Photo) -> None:
        with suppress(UnreadableError):
            collection.sample(photo)

    with ThreadPoolExecutor(CORES) as pool:
        runs = [lambda _, own=own: list(pool.map(own, photos)) for own in (read, decode)]
        seconds = interleaved(runs, _FILE_ROUNDS, lambda _: False)[1]
    reading, both = 1000 * seconds * batch_size / count
    parts = {"read": ("Reading files", reading), "decode": ("Decoding", (both - reading).clip(0))}
    return [_timing(_Case(k, "file", title, None), ms, 0 * ms) for k, (title, ms) in parts.items()]


def rates(
    pipelines: Sequence[Pipeline],
    collection: Collection,
    rounds: int = 7,
    interrupted: Callable[[float], bool] = lambda progress: False,
) -> list[float]:
    """Return each pipeline's images per second. `interrupted` works as in `measure`."""
    batches = [_batch_of(each, collection, usual_rows(each, collection)) for each in pipelines]
    runs = [
        partial(each.timer(batch), None) for each, batch in zip(pipelines, batches, strict=True)
    ]
    seconds = np.median(interleaved(runs, rounds, interrupted)[1], axis=1)
    return [len(batch) / float(own) for batch, own in zip(batches, seconds, strict=True)]


def interleaved(
    runs: Sequence[Callable[..., object]], rounds: int, interrupted: Callable[[float], bool]
) -> tuple[np.ndarray, np.ndarray]:
    """Time the runs in turn, round after round.

    Each run is called with the round's number.

    Return the seconds of the warm-up round, and those of the other rounds as [runs, rounds].
    """
    seconds = np.zeros((1 + rounds, len(runs)))
    interrupted(0)
    for done, (turn, column) in enumerate(np.ndindex(seconds.shape), start=1):
        while not seconds[turn, column]:
            started = time.perf_counter()
            reported = runs[column](turn)
            if "tensorflow" in sys.modules and may_have_gpu():
                tf.test.experimental.sync_devices()
            elapsed = reported if isinstance(reported, float) else time.perf_counter() - started
            seconds[turn, column] = 0 if interrupted(done / seconds.size) else elapsed
    return seconds[0], seconds[1:].T


def usual_rows(pipeline: Pipeline, collection: Collection) -> int:
    """Return a batch size that is quick to time."""
    read = _USUAL_READ_PIXELS // int(np.median(collection.areas))
    return max(2, min(64, read, _USUAL_PIXELS // _output_area(pipeline, collection)))


def _output_area(pipeline: Pipeline, collection: Collection) -> int:
    return pipeline.views * largest_area(pipeline, collection)


class _Case(NamedTuple):
    name: str
    kind: str
    title: str
    only: tuple[str, ...] | None


def _cases(pipeline: Pipeline, inner_ops: bool) -> Iterator[_Case]:
    yield _Case(
        "policy", "policy", f"Whole {'pipeline' if pipeline.times_itself else 'policy'}", None
    )
    yield _Case("baseline", "baseline", "Baseline, no steps", ())
    for step in pipeline.steps:
        yield _Case(step.name, "step", step.title, (step.key,))
        for inner in list(step.walk())[1:] if inner_ops and pipeline.times_itself else ():
            if not inner.branches:
                yield _Case(f"{step.name}/{inner.name}", "inner", inner.title, (inner.key,))
        for entry in step.entries:
            if inner_ops and entry.can_run_alone:
                yield _Case(f"{step.name}/{entry.name}", "inner", entry.title, (entry.key,))


def _timing(case: _Case, ms: np.ndarray, baseline: np.ndarray) -> Timing:
    figures = [*np.percentile(ms, [50, 25, 75]), max(np.median(ms - baseline), 0)]
    return Timing(case.name, case.kind, case.title, *(round(float(f), 3) for f in figures))


def _batch_of(pipeline: Pipeline, collection: Collection, batch_size: int) -> list[Sample]:
    """Load a batch to time.

    Pairs keep their second frame and flow, which are most of their cost.
    """
    if batch_size > (most := MAX_BATCH_PIXELS // _output_area(pipeline, collection)):
        raise DataError(f"At this image size, timings take a batch of at most {most}.")
    loaded = None
    while loaded is None:
        distinct = min(batch_size, _DISTINCT_PHOTOS, most_photos(collection, None))
        chosen = collection.shuffled(0)[:distinct]
        loaded = load_samples(collection, chosen, None, {"flow", *pipeline.needs})
    return [loaded.samples[row % len(loaded.samples)] for row in range(batch_size)]


def _at_size(photos: list[Sample], framing: Fitting | None) -> list[Sample]:
    distinct = {each.id: each for each in photos}
    by_id = {id: each.fitted(framing) if framing else each for id, each in distinct.items()}
    return [by_id[each.id] for each in photos]
