"""Try a pipeline on one photo, to learn what it takes and what its steps do to values."""

import numpy as np

from augviz.data.samples import Sample
from augviz.interop.guest.pictures import as_levels, new_scale
from augviz.interop.guest.running import Runner, Seen
from augviz.interop.guest.steps import Step
from augviz.interop.messages import Habits, Order, Scale
from augviz.pipeline import Change

_TRIES = 6


def learn(runner: Runner, root: Step, forms: int, sample: Sample) -> Habits:
    # Half of the tries have every step on, so that a rare one is seen too.
    certain = {step.key: Change(on=True) for step in root.walk()}
    orders = [Order(seed, certain if seed % 2 else {}, {}) for seed in range(_TRIES)]

    def failures(form: int) -> int:
        outcomes = (runner.run(sample, order, Habits(form)) for order in orders[:2])
        return sum(
            bool(done.failure) + sum(bool(c.failure) for c in done.calls) for done in outcomes
        )

    form = 0 if forms == 1 or not failures(0) else min(range(forms), key=failures)
    notes = _Notes()
    for order in orders * 2:
        notes.seed = order.seed
        runner.run(sample, order, Habits(form), notes.look)
    scales = {key: scale for key, (_, scale) in notes.scales.items() if scale}
    converters = frozenset(key for key, is_same in notes.looks_the_same.items() if is_same)
    unheld = frozenset(key for (key, *_), outputs in notes.outputs.items() if len(outputs) > 1)
    return Habits(form, scales, converters, unheld, notes.has_views)


class _Notes:
    def __init__(self) -> None:
        self.seed, self.has_views = 0, False
        self.scales: dict[str, tuple[float, Scale | None]] = {}
        self.looks_the_same: dict[str, bool] = {}
        self.outputs: dict[tuple[str, int, object], set[object]] = {}

    def look(self, step: Step, before: Seen, after: Seen) -> Scale | None:
        """The widest output tells the scale, since a fault may have darkened another."""
        key, spread = step.key, float(np.ptp(after.values.astype(np.float32)))
        self.outputs.setdefault((key, self.seed, before.digest), set()).add(after.digest)
        self.has_views |= after.views > 1
        if (before.holder, before.digest) == (after.holder, after.digest):
            self.scales[key] = np.inf, None  # a change of scale would never be left out
            return None
        if spread >= self.scales.get(key, (0, None))[0]:
            self.scales[key] = spread, new_scale(step.name, *before[:2], after.values)
        scale = self.scales[key][1]
        old, new = as_levels(*before[:2]), as_levels(after.values, scale or before.scale)
        is_same = old.shape == new.shape and np.abs(old.astype(np.int16) - new).max() <= 1
        converts = scale is not None or before.holder != after.holder
        self.looks_the_same[key] = self.looks_the_same.get(key, True) and converts and is_same
        return scale
