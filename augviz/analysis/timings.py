"""Time a policy, each of its steps, and each op of its tables.

A step is timed by switching all others off. On a CPU that takes the same programs, so
nothing more compiles. Rounds are interleaved, so a noisy moment touches every row alike.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from augviz.analysis.devices import devices, find_device
from augviz.analysis.sources import largest_canvas, load_sources, working_size
from augviz.analysis.timing_report import Report, Timing
from augviz.data.collection import Collection
from augviz.engine.apply import Prepared, apply
from augviz.engine.labels.flow import PAIR_KEYS
from augviz.engine.labels.soundness import objection
from augviz.engine.runner import Runner
from augviz.engine.schedules import runs_on_gpu
from augviz.errors import DataError
from augviz.policy import Policy
from augviz.policy.policy import changed, steps_of
from augviz.policy.steps import write_steps
from augviz.sizes import Size

MAX_BATCH_PIXELS = 64 * 1024 * 1024
_USUAL_PIXELS = 64 * 224 * 224
_DISTINCT_PHOTOS = 12


def measure(
    policy: Policy,
    collection: Collection,
    *,
    batch_size: int = 64,
    device: str | None = None,
    rounds: int = 15,
    inner_ops: bool = True,
    interrupted: Callable[[float], bool] = lambda progress: False,
) -> Report:
    """Time `apply` on a batch of the collection's photos.

    `interrupted` is called between runs with the share done. It may wait while the machine has
    more urgent work, and then returns true, so that the run before it is done again.
    """
    device = find_device(device)
    batch = _batch_of(policy, collection, batch_size)
    cases = list(_cases(policy, inner_ops))
    with tf.device(device):
        images = tf.nest.map_structure(tf.identity, batch)

        def transfer(epoch: int) -> None:
            tf.nest.map_structure(lambda part: tf.identity(part).numpy(), batch)

        runs = [partial(_apply, case.policy, images) for case in cases]
        first_calls, seconds = _interleaved([*runs, transfer], rounds, interrupted)
        programs, ms = Runner(policy, batch["images"]).programs, 1000 * seconds
    # What its programs took, whenever that was. For a GPU it is fused on its first call.
    compile_seconds = sum(each.seconds for each in programs) or first_calls[0]
    return Report(
        device=devices()[device],
        batch_size=batch_size,
        size=Size(*batch["images"].shape[1:3]),
        rounds=rounds,
        compile_ms=round(1000 * compile_seconds),
        transfer_ms=round(float(np.median(ms[-1])), 3),
        rows=[_timing(case, own, ms[1]) for case, own in zip(cases, ms, strict=False)],
    )


def rates(
    policies: Sequence[Policy],
    collection: Collection,
    rounds: int = 7,
    interrupted: Callable[[float], bool] = lambda progress: False,
) -> list[float]:
    """Images a second of each, in interleaved rounds. `interrupted` is as for `measure`."""
    batches = [_batch_of(each, collection, usual_rows(each, collection)) for each in policies]
    batches = tf.nest.map_structure(tf.identity, batches)
    runs = [partial(_apply, *given) for given in zip(policies, batches, strict=True)]
    seconds = np.median(_interleaved(runs, rounds, interrupted)[1], axis=1)
    return [len(batch["images"]) / float(own) for batch, own in zip(batches, seconds, strict=True)]


def _apply(policy: Policy, batch: dict[str, tf.Tensor], epoch: int = 0) -> None:
    """On a CPU it stays with the grid's programs, where so long a run would be fused midway."""
    apply(policy, Prepared(batch, fuse="now" if runs_on_gpu() else "never"), seed=0, epoch=epoch)


def _interleaved(
    runs: Sequence[Callable[..., object]], rounds: int, interrupted: Callable[[float], bool]
) -> tuple[np.ndarray, np.ndarray]:
    """The seconds of a round that warms up, and then [runs, rounds]. Each run takes an `epoch`."""
    seconds = np.zeros((1 + rounds, len(runs)))
    interrupted(0)
    for done, (turn, column) in enumerate(np.ndindex(seconds.shape), start=1):
        while not seconds[turn, column]:
            started = time.perf_counter()
            runs[column](epoch=turn)
            tf.test.experimental.sync_devices()
            elapsed = time.perf_counter() - started
            seconds[turn, column] = 0 if interrupted(done / seconds.size) else elapsed
    return seconds[0], seconds[1:].T


def usual_rows(policy: Policy, collection: Collection) -> int:
    """A batch that is timed quickly at the policy's size."""
    area = largest_canvas(policy, working_size(policy, collection)).area
    return min(64, max(2, _USUAL_PIXELS // area))


class _Case(NamedTuple):
    name: str
    kind: str
    title: str
    policy: Policy


def _cases(policy: Policy, inner_ops: bool) -> Iterator[_Case]:
    steps = steps_of(policy)

    def only(place: int | None, **settings: Any) -> Policy:
        documents = write_steps(steps)
        for number, (step, document) in enumerate(zip(steps, documents, strict=True)):
            # Later steps depend on a change of size, so that stays, and counts as baseline.
            if number != place and not step.resizes:
                document["enabled"] = False
            document |= settings if number == place else {}
        return changed(policy, steps=documents)

    yield _Case("policy", "policy", "Whole policy", policy)
    yield _Case("baseline", "baseline", "Baseline, no steps", only(None))
    for place, step in enumerate(steps):
        if step.enabled:
            yield _Case(step.op.name, "step", step.op.title, only(place))
            for name in step.offered if inner_ops and step.op.offers else ():
                alone = only(place, ops=[name], num_layers=1, p=1)
                yield _Case(f"{step.op.name}/{name}", "inner", name.replace("_", " "), alone)


def _timing(case: _Case, ms: np.ndarray, baseline: np.ndarray) -> Timing:
    figures = [*np.percentile(ms, [50, 25, 75]), max(np.median(ms - baseline), 0)]
    return Timing(case.name, case.kind, case.title, *(round(float(f), 3) for f in figures))


def _batch_of(policy: Policy, collection: Collection, batch_size: int) -> dict[str, np.ndarray]:
    size = working_size(policy, collection)
    if batch_size > (most := MAX_BATCH_PIXELS // largest_canvas(policy, size).area):
        raise DataError(f"At this image size, timings take a batch of at most {most}.")
    has_flow = collection.index.has_flow and not objection(policy, "pair")
    loaded = None
    while loaded is None:
        chosen = collection.shuffled(0)[:_DISTINCT_PHOTOS]
        loaded = load_sources(policy, collection, chosen, layers=["flow"] * has_flow, quick=True)
    motions = zip(*(each.motion for each in loaded.labels if each.motion), strict=True)
    columns = {"images": loaded.images} | dict(zip(PAIR_KEYS, map(np.stack, motions), strict=False))
    return {key: rows[np.arange(batch_size) % len(rows)] for key, rows in columns.items()}
