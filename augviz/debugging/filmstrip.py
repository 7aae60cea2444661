"""`Filmstrip`: run one case step by step, with each step's picture, geometry and time."""

import time
from collections.abc import Collection as Set
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from augviz.debugging.case import Case
from augviz.errors import DataError
from augviz.pipeline import Changes, Pipeline, Result
from augviz.pipeline.steps import switched_off

MAX_FILMSTRIP_PIXELS = 2**26
_TIMED_PIXELS, _TIMED_ROUNDS = 12 * 224 * 224, 5
_CORNERS = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])


class Footprint(NamedTuple):
    """Where a frame lies on the source, as corners clockwise from the frame's top left."""

    frame: list[list[float]]
    patch: list[list[float]]
    """The corners of the rectangle that the step covers up, if there is one."""


class Filmstrip:
    """One case, traced through a pipeline. The sample is the last row, after its mix partners."""

    def __init__(self, pipeline: Pipeline, case: Case, layers: Set[str], changes: Changes) -> None:
        self.pipeline, self.case, self.changes = pipeline, case, changes
        self.rows = case.rows(pipeline.partners, {*layers, *pipeline.needs})
        self.result = self.run([self.row_changes])
        self.traces = [self.result.trace(row) for row in range(len(self.rows))]
        self.steps = self.traces[-1]
        self._require_partners()
        self.canvas = pipeline.largest_canvas or self.rows[-1].size
        if len(self.steps) * self.canvas.area > MAX_FILMSTRIP_PIXELS:
            raise DataError(
                f"A filmstrip holds at most {MAX_FILMSTRIP_PIXELS // 10**6} megapixels, and this "
                f"one has {len(self.steps)} frames of {self.canvas}. Make the size smaller."
            )

    @property
    def row_changes(self) -> list[Changes]:
        return [*({} for _ in self.rows[1:]), self.changes]

    def run(self, variants: Sequence[Sequence[Changes]], upto: str | None = None) -> Result:
        """Run all rows once for each variant. A variant lists the changes to make in each row."""
        changes = [own for variant in variants for own in variant]
        seed, step, rows = self.case.seed, self.case.step, self.rows * len(variants)
        return self.pipeline.run(rows, seed, training_step=step, changes=changes, upto=upto)

    def frames(self) -> list[Result]:
        """The results before the first step and after each step."""
        keys = ["", *(step.key for step in self.steps)]
        return [*(self.run([self.row_changes], upto=key) for key in keys[:-1]), self.result]

    def footprints(self) -> list[Footprint]:
        """Where each frame lies on the source. A footprint that is not known is empty."""
        back, size = self.result.first_view(-1) or (np.eye(3), self.rows[-1].size)
        found = [Footprint(_quad(back, 0, 0, *size[::-1]), [])]
        for step in self.steps:
            if step.matrix is not None:
                size, back = step.canvas or size, back @ step.matrix
            elif step.fired:
                break
            patch = _quad(back, *step.patch) if step.patch else []
            found.append(Footprint(_quad(back, 0, 0, *size[::-1]), patch))
        return found + [Footprint([], [])] * (1 + len(self.steps) - len(found))

    def milliseconds(self) -> dict[str, float]:
        """The time that each step adds for one image when it runs alone, by step key."""
        keys = [step.key for step in self.steps if step.fired and step.can_switch]
        if self.steps and self.steps[0].seconds is not None:
            traces = (self.run([self.row_changes]).trace(-1) for _ in range(_TIMED_ROUNDS))
            timed = [{step.key: step.seconds or 0 for step in trace} for trace in traces]
            return {key: 1000 * float(np.median([t.get(key, 0) for t in timed])) for key in keys}
        variants = [
            switched_off((key for key in keys if key != alone), self.changes)
            for alone in [*keys, ""]
        ]
        # Every row is the sample itself, so that no partner adds work of its own.
        (own,) = self.case.rows(0, layers=())
        copies = int(np.clip(_TIMED_PIXELS // max(self.canvas.area, own.size.area), 2, 128))
        rows = [own._replace(image=own.image.copy())] * copies  # A copy is in no cache.
        seconds = np.zeros((_TIMED_ROUNDS, len(variants)))
        for turn, number in np.ndindex(seconds.shape):
            changes, started = [variants[number]] * copies, time.perf_counter()
            self.pipeline.run(rows, self.case.seed, training_step=self.case.step, changes=changes)
            seconds[turn, number] = time.perf_counter() - started
        added = np.median(seconds[:, :-1] - seconds[:, -1:], axis=0).clip(0)
        return dict(zip(keys, (1000 * added / copies).tolist(), strict=True))

    @cached_property
    def entries(self) -> dict[int, int]:
        """For each row that shows in the output, the number of the last step that mixes it in."""
        mixes = [
            (step.place[0], row, partner.row)
            for row, trace in enumerate(self.traces)
            for step in trace
            for partner in step.partners
        ]
        reached = {len(self.rows) - 1: 0}
        for number in sorted({number for number, _, _ in mixes}, reverse=True):
            others = (other for at, row, other in mixes if at == number and row in reached)
            reached = dict.fromkeys(others, number) | reached
        return reached

    def _require_partners(self) -> None:
        """Raise `DataError` if the stand-in for an unknown partner would show in the output."""
        if (needed := len(self.rows) - 1 - min(self.entries)) >= len(self.case.samples):
            rows = "the row" if needed == 1 else f"the {needed} rows"
            raise DataError(
                f"This sample was mixed with {rows} before it in its batch. Give the partner's id, "
                'which apply returns with extras=["replay"].'
            )


def _quad(
    back: np.ndarray, left: float, top: float, width: float, height: float
) -> list[list[float]]:
    points = np.column_stack([_CORNERS * (width, height) + (left, top), np.ones(4)]) @ back.T
    # A corner beyond a perspective's horizon has no place on the source.
    is_in_front = (points[:, 2] * points[0, 2] > 0).all()
    return (points[:, :2] / points[:, 2:]).round(2).tolist() if is_in_front else []
