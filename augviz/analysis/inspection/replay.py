"""Run one sample again, with its draws in hand to be changed.

Every variant is a few more rows for the programs that `apply` runs, so it has the same pixels and
compiles nothing.
"""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from augviz.analysis.inspection.moments import Moment, moments_of
from augviz.engine.labels.spatial import NOTHING, Spatial
from augviz.engine.runner import AS_DRAWN, Output, Runner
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
    forwards: tuple[np.ndarray, ...]


class Replay:
    def __init__(
        self, policy: Policy, rows: Rows, seed: int, value_range: tuple[float, float] = (0, 255)
    ) -> None:
        self.policy, self.rows = policy, rows
        self._seed, self._value_range = seed, value_range
        self._sizes = sizes_through(steps_of(policy), Size(*rows.images.shape[1:3]))
        self.runner = self._runner_for(policy)

    def draw(self, policy: Policy | None = None, table: np.ndarray = AS_DRAWN) -> np.ndarray:
        """The rows' table of draws, or the one that they get with other numbers in the policy.

        Given a changed `table`, it makes the matrices and windows follow.
        """
        runner = self._runner_for(policy) if policy else self.runner
        return runner.draw(*self._names(1), self.rows.step, table)

    def moments(self, row: np.ndarray) -> list[Moment]:
        return moments_of(steps_of(self.policy), self.runner.parts, row)

    def outputs(self, tables: np.ndarray, runner: Runner | None = None) -> Iterator[Output]:
        """The rows under each of [variants, rows, columns] tables, a few variants at a time."""
        count = len(self.rows.ids)
        most = max(1, _RUN_PIXELS // (count * max(size.area for size in self._sizes)))
        for first in range(0, len(tables), most):
            some = tables[first : first + most]
            origins = np.tile(np.arange(count), len(some))
            images, spatial = self.rows.images[origins], self.rows.spatial.gathered(origins)
            table = some.reshape(len(origins), -1)
            yield (runner or self.runner).run(images, *self._names(len(some)), spatial, table=table)

    def beginnings(self, moments: Sequence[Moment], table: np.ndarray) -> np.ndarray:
        """The table with all moments off, then with the first on, and so on up to all."""
        tables = np.repeat(table[None], len(moments) + 1, axis=0)
        steps, parts = (
            steps_of(self.policy),
            {part.step.path[0]: part for part in self.runner.parts},
        )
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
            runner, own = self.runner, tables[list(numbers)]
            if end < len(self._sizes) - 1:
                # Switched off, a change of size would still resample, so these go without it.
                # A shorter policy's columns are the first ones of the table.
                steps = write_steps(steps_of(self.policy)[:end])
                runner = self._runner_for(changed(self.policy, steps=steps))
                own = own[..., : runner.layout.width]
            for output in self.outputs(own, runner):
                images = output.images
                stills += [
                    Still(images[stop - count : stop], output.spatial, stop - 1, output.forwards)
                    for stop in range(count, len(images) + 1, count)
                ]
        return stills

    def _next_resize(self, done: int) -> int:
        """How many steps there are before the size changes again."""
        later = range(done, len(self._sizes) - 1)
        return next((n for n in later if self._sizes[n] != self._sizes[n + 1]), later.stop)

    def _runner_for(self, policy: Policy) -> Runner:
        images, spatial = self.rows.images, self.rows.spatial
        return Runner(policy, images, spatial, value_range=self._value_range, is_fitted=True)

    def _names(self, copies: int) -> tuple[int, list[int], list[int]]:
        return self._seed, list(self.rows.epochs) * copies, list(self.rows.ids) * copies
