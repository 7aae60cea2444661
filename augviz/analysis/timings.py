"""Time a policy, each of its steps, and each op of its tables.

A step is timed by switching all others off. On a CPU that is the same compiled program, so
nothing more compiles. Rounds are interleaved, so a noisy moment touches every row alike.
"""

import csv
import io
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from augviz.analysis.devices import devices, find_device
from augviz.analysis.sources import largest_canvas, load_sources, working_size
from augviz.data.collection import Collection
from augviz.engine.apply import apply
from augviz.engine.flow import PAIR_KEYS
from augviz.engine.job import Job
from augviz.engine.soundness import objection
from augviz.errors import DataError
from augviz.policy import Policy
from augviz.policy.policy import changed, setting, source_size, steps_of
from augviz.policy.steps import write_steps
from augviz.sizes import Size

MAX_BATCH_PIXELS = 64 * 1024 * 1024
_USUAL_PIXELS = 64 * 224 * 224
_DISTINCT_PHOTOS = 12

NOT_ADDITIVE = (
    "The parts need not add up to the whole: neighbouring geometric steps share one resampling, "
    "and a table runs only the ops that each image draws."
)


@dataclass(frozen=True)
class Timing:
    """Milliseconds a batch."""

    name: str
    kind: str
    """policy, baseline (every step off), step, or inner (one op of a step's table, on all rows)."""
    title: str
    median_ms: float
    low_ms: float
    high_ms: float
    """The first and third quartiles."""
    own_ms: float
    """The median of what it took beyond the baseline in the same round."""


@dataclass(frozen=True)
class Report:
    device: str
    batch_size: int
    size: Size
    rounds: int
    compile_ms: float
    transfer_ms: float
    """A batch to the device and back."""
    rows: list[Timing]

    @property
    def whole(self) -> Timing:
        return self.rows[0]

    @property
    def images_per_second(self) -> float:
        return 1000 * self.batch_size / self.whole.median_ms

    def starves(self, model_rate: float) -> bool:
        return self._delivered < model_rate

    def verdict(self, model_rate: float) -> str:
        """Whether a model that takes `model_rate` images a second would wait."""
        supply = (
            f"Augmentation makes {self.images_per_second:,.0f} images a second, or "
            f"{self._delivered:,.0f} with transfer"
        )
        if self.starves(model_rate):
            idle = 1 - self._delivered / model_rate
            return (
                f"It would starve the model. {supply}, so the model waits {idle:.0%} of the time."
            )
        return (
            f"It would not starve the model. {supply}: {self._delivered / model_rate:.1f}× what "
            "the model takes, before decoding and any sharing of the device."
        )

    @property
    def _delivered(self) -> float:
        return 1000 * self.batch_size / (self.whole.median_ms + self.transfer_ms)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"images_per_second": round(self.images_per_second, 1)}

    def to_csv(self) -> str:
        """Every name is the registry's own, so no cell can be taken for a formula."""
        shared = {key: value for key, value in self.to_dict().items() if key != "rows"}
        shared |= {"size": f"{self.size.height}x{self.size.width}"}
        rows = [asdict(row) | shared for row in self.rows]
        text = io.StringIO()
        writer = csv.DictWriter(text, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
        return text.getvalue()


def at_side(policy: Policy, side: int) -> Policy:
    """The policy for square images of another size. A `source_size` keeps its proportion."""
    source, size = source_size(policy), setting(policy, "size")
    if not (setting(policy, "source_size") and source and size):
        return changed(policy, size=[side, side], source_size=None)
    scaled = [max(1, round(side * own / final)) for own, final in zip(source, size, strict=True)]
    return changed(policy, size=[side, side], source_size=scaled)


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
    seconds = np.zeros((1 + rounds, len(cases) + 1))  # round 0 warms up; the last column transfers
    with tf.device(device):
        images = tf.nest.map_structure(tf.identity, batch)

        def run(turn: int, column: int) -> None:
            if column < len(cases):
                apply(cases[column].policy, images, seed=0, epoch=turn)
            else:
                tf.nest.map_structure(lambda part: tf.identity(part).numpy(), batch)
            tf.test.experimental.sync_devices()

        interrupted(0)
        for done, (turn, column) in enumerate(np.ndindex(seconds.shape), start=1):
            while not seconds[turn, column]:
                started = time.perf_counter()
                run(turn, column)
                elapsed = time.perf_counter() - started
                seconds[turn, column] = 0 if interrupted(done / seconds.size) else elapsed
        compile_seconds = Job(policy, images["images"]).compile_seconds
    ms = 1000 * seconds[1:].T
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
    pause: Callable[[], object] = lambda: None,
) -> list[float]:
    """Images a second of each, in interleaved rounds. `pause` is called before every run."""
    batches = [_batch_of(each, collection, usual_rows(each, collection)) for each in policies]
    batches = tf.nest.map_structure(tf.identity, batches)
    seconds = np.zeros((1 + rounds, len(policies)))  # round 0 warms up
    for turn, column in np.ndindex(seconds.shape):
        pause()
        started = time.perf_counter()
        apply(policies[column], batches[column], seed=0, epoch=turn)
        tf.test.experimental.sync_devices()
        seconds[turn, column] = (time.perf_counter() - started) / len(batches[column]["images"])
    return (1 / np.median(seconds[1:], axis=0)).tolist()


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
