"""A case as a filmstrip, with each step's geometry and time."""

import time
from collections.abc import Collection as Set
from typing import NamedTuple

import numpy as np

from augviz.analysis.coverage import moves, transforms_through
from augviz.analysis.flags import Thresholds
from augviz.analysis.inspection.blame import Blame
from augviz.analysis.inspection.case import Case
from augviz.analysis.inspection.moments import Moment
from augviz.analysis.inspection.replay import Still
from augviz.analysis.inspection.what_if import Changes, changed_draws
from augviz.analysis.sources import largest_canvas
from augviz.errors import DataError
from augviz.kernels.matrices import fitting
from augviz.ops import Kind
from augviz.policy.policy import setting, steps_of
from augviz.policy.steps import sizes_through
from augviz.sizes import Size

MAX_FILM_PIXELS = 2**26
_TIMED_PIXELS, _TIMED_ROUNDS = 12 * 224 * 224, 5
_CORNERS = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])


class Footprint(NamedTuple):
    """Corners on the source, clockwise from the one that comes out at the top left."""

    frame: list[list[float]]
    patch: list[list[float]]
    """Of a rectangle that the step covers, if any."""


class Film:
    def __init__(self, case: Case, layers: Set[str], changes: Changes) -> None:
        self.case, self._size = case, Size(*case.samples[0].image.shape[:2])
        self.replay, self.refusals = case.replay(layers)
        self.drawn = self.replay.draw()
        self.moments, self.table = changed_draws(self.replay, self.drawn, changes)
        self._require_partners()
        if len(self.moments) * largest_canvas(self.case.policy, self._size).area > MAX_FILM_PIXELS:
            raise DataError(
                f"A filmstrip holds at most {MAX_FILM_PIXELS // 10**6} megapixels, and this one "
                f"has {len(self.moments)} frames of {self._size}. Make the size smaller."
            )

    def stills(self) -> list[Still]:
        return self.replay.stills(self.moments, self.table)

    def blame(self, limits: Thresholds) -> Blame:
        return Blame(self.replay, self.moments, self.table, limits)

    def footprints(self) -> list[Footprint]:
        """Where on the source the picture lies: at first, and after each moment."""
        policy, row = self.replay.policy, self.table[-1]
        sizes, back = sizes_through(steps_of(policy), self._size), np.eye(3)
        found = [Footprint(_quad(back, 0, 0, *self._size[::-1]), [])]
        for moment in self.moments:
            before, after = sizes[moment.place[0] - 1 : moment.place[0] + 1]
            part, values = moment.part, moment.params(row)
            if part and moment.acts(row) and moves(part):
                for transform in reversed(transforms_through([part], self.table[-1:])):
                    back = back @ transform.matrix[0]
            elif before != after:
                back = back @ fitting(before, after, setting(policy, "fit"))[0]
            covers = moment.acts(row) and "cover" in values and not (part and moves(part))
            rectangle = (values[key] for key in ("left", "top", "width", "height"))
            patch = _quad(back, *rectangle) if covers else []
            found.append(Footprint(_quad(back, 0, 0, *after[::-1]), patch))
        return found

    def milliseconds(self) -> dict[str, float]:
        """What each moment that acts adds to one image's time, when it runs alone."""
        replay, _ = self.case.replay(layers=())
        acting = [moment for moment in self.moments if moment.op and moment.acts(self.table[-1])]
        # Every row gets the sample's draws, so that its partner does no other work.
        tables = np.tile(self.table[-1], (len(acting) + 1, len(self.table), 1))
        for number, moment in enumerate(acting):
            for other, table in enumerate(tables):
                if moment.part and other != number:
                    moment.part.switch(table, on=False)
        copies = int(np.clip(_TIMED_PIXELS // (self._size.area * len(self.table)), 1, 128))
        seconds = np.zeros((_TIMED_ROUNDS, len(tables)))
        for turn, number in np.ndindex(seconds.shape):
            started = time.perf_counter()
            list(replay.outputs(np.repeat(tables[number : number + 1], copies, axis=0)))
            seconds[turn, number] = time.perf_counter() - started
        own = np.median(seconds[:, :-1] - seconds[:, -1:], axis=0).clip(0)
        each = 1000 * own / (copies * len(self.table))
        return {moment.key: float(ms) for moment, ms in zip(acting, each, strict=True)}

    def _require_partners(self) -> None:
        """A row that is not known has a stand-in, which must not reach the picture."""
        last = len(self.table) - 1
        stories = [*map(self.replay.moments, self.table[:-1]), self.moments]
        reached = {last}
        for number in range(len(steps_of(self.replay.policy)), 0, -1):
            reached |= {
                row - 1
                for row in reached
                if any(_mixes(m, self.table[row]) for m in stories[row] if m.place[0] == number)
            }
        if (needed := last - min(reached)) >= len(self.case.samples):
            rows = "the row" if needed == 1 else f"the {needed} rows"
            raise DataError(
                f"This sample was mixed with {rows} before it in its batch. Give the partner's id, "
                'which apply returns with extras=["replay"].'
            )


def _mixes(moment: Moment, row: np.ndarray) -> bool:
    return moment.step.op.kind is Kind.MIX and moment.acts(row) and moment.params(row)["share"] < 1


def _quad(
    back: np.ndarray, left: float, top: float, width: float, height: float
) -> list[list[float]]:
    points = np.column_stack([_CORNERS * (width, height) + (left, top), np.ones(4)]) @ back.T
    # A corner beyond a perspective's horizon has no place on the source.
    is_in_front = (points[:, 2] * points[0, 2] > 0).all()
    return (points[:, :2] / points[:, 2:]).round(2).tolist() if is_in_front else []
