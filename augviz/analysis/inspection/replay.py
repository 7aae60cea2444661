"""Run one sample again, with its draws in hand to be changed.

Every variant is a few more rows for the program that `apply` runs, so it has the same pixels and
compiles nothing.
"""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from augviz.analysis.inspection.moments import Moment, moments_of
from augviz.engine.job import NOTHING, Job, names
from augviz.engine.program import Output
from augviz.engine.spatial import Spatial
from augviz.policy import Policy
from augviz.policy.policy import changed, steps_of
from augviz.policy.steps import sizes_through, write_steps
from augviz.sizes import Size

_RUN_PIXELS = 2**23


class Rows(NamedTuple):
    """A sample, last, after the rows of its batch that a mix brings in."""

    images: np.ndarray
    """At the size that the steps start from."""
    epochs: Sequence[int]
    ids: Sequence[int]
    spatial: Spatial = NOTHING
    step: int = 0


class Still(NamedTuple):
    """The rows at one point on their way."""

    images: np.ndarray
    spatial: Spatial
    row: int
    """The sample's, in `spatial`."""
    forwards: tuple[tf.Tensor, ...]


class Replay:
    def __init__(
        self, policy: Policy, rows: Rows, seed: int, value_range: tuple[float, float] = (0, 255)
    ) -> None:
        self.policy, self.rows = policy, rows
        self._seed, self._value_range = seed, value_range
        self._images = tf.constant(rows.images)
        self._sizes = sizes_through(steps_of(policy), Size(*rows.images.shape[1:3]))
        self.job = self._job_for(policy)

    def draw(self, policy: Policy | None = None) -> np.ndarray:
        """The rows' table of draws, or the one that they get with other numbers in the policy."""
        job = self._job_for(policy) if policy else self.job
        return job.run(self._images, *self._names(1), self.rows.spatial, step=self.rows.step).table

    def moments(self, row: np.ndarray) -> list[Moment]:
        return moments_of(steps_of(self.policy), self.job.parts, row)

    def outputs(self, tables: np.ndarray, job: Job | None = None) -> Iterator[Output]:
        """The rows under each of [variants, rows, columns] tables, a few variants at a time."""
        count = len(self.rows.ids)
        most = max(1, _RUN_PIXELS // (count * max(size.area for size in self._sizes)))
        for first in range(0, len(tables), most):
            some = tables[first : first + most]
            origins = np.tile(np.arange(count), len(some))
            images, spatial = tf.gather(self._images, origins), self.rows.spatial.gathered(origins)
            table = some.reshape(len(origins), -1)
            yield (job or self.job).run(images, *self._names(len(some)), spatial, table)

    def beginnings(self, moments: Sequence[Moment], table: np.ndarray) -> np.ndarray:
        """The table with all moments off, then with the first on, and so on up to all."""
        tables = np.repeat(table[None], len(moments) + 1, axis=0)
        steps, parts = steps_of(self.policy), {part.node.id: part for part in self.job.parts}
        for number, moment in enumerate(moments):
            earlier, step = tables[: number + 1], steps[moment.place[0] - 1]
            if moment.part:
                moment.part.switch(earlier[:, -1], on=False)
            if step.id in parts and (not number or moments[number - 1].place[0] < moment.place[0]):
                parts[step.id].switch(earlier, on=False)
        return tables

    def stills(self, moments: Sequence[Moment], table: np.ndarray) -> list[Still]:
        """Before the first moment, and after each."""
        tables, count = self.beginnings(moments, table), len(self.rows.ids)
        reached = [0, *(moment.place[0] for moment in moments)]
        stills = []
        for end, numbers in groupby(range(len(tables)), lambda n: self._next_resize(reached[n])):
            job, own = self.job, tables[list(numbers)]
            if end < len(self._sizes) - 1:
                # Switched off, a change of size would still resample, so these go without it.
                # A shorter policy's columns are the first ones of the table.
                steps = write_steps(steps_of(self.policy)[:end])
                job = self._job_for(changed(self.policy, steps=steps))
                own = own[..., : job.columns]
            for output in self.outputs(own, job):
                images = np.asarray(output.images)
                stills += [
                    Still(images[stop - count : stop], output.spatial, stop - 1, output.forwards)
                    for stop in range(count, len(images) + 1, count)
                ]
        return stills

    def _next_resize(self, done: int) -> int:
        """How many steps there are before the size changes again."""
        later = range(done, len(self._sizes) - 1)
        return next((n for n in later if self._sizes[n] != self._sizes[n + 1]), later.stop)

    def _job_for(self, policy: Policy) -> Job:
        spec = tf.TensorSpec([None, *self._images.shape[1:]], self._images.dtype)
        return Job(policy, spec, self.rows.spatial, value_range=self._value_range, is_fitted=True)

    def _names(self, copies: int) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        return names(self._seed, list(self.rows.epochs) * copies, list(self.rows.ids) * copies)
