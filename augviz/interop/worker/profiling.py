"""Try a pipeline on one photo, to learn what it takes and what its steps do to values."""

import numpy as np

from augviz.data.samples import Sample
from augviz.interop.introspection.callers import OwnCode
from augviz.interop.introspection.pictures import as_levels, new_scale
from augviz.interop.introspection.steps import Step
from augviz.interop.libraries.generic.functions import Library
from augviz.interop.messages import Order, Profile, Scale
from augviz.interop.worker.running import Runner, Seen
from augviz.pipeline import Change

_TRIES, _TRIES_OF_A_FORM = 6, 16


def form_of(runner: Runner, library: Library, sample: Sample) -> int:
    """The first way of giving it a sample with which it fails least."""
    orders = _orders(library.root, Order(0, {}, {}), _TRIES_OF_A_FORM)

    def failures(form: int) -> int:
        outcomes = (runner.run(sample, order, Profile(form)) for order in orders)
        return sum(
            bool(done.received.failure) + sum(bool(c.failure) for c in done.calls)
            for done in outcomes
        )

    counts = {}
    for form in range(len(library.forms)):
        counts[form] = failures(form) if library.forms[1:] else 0
        if not counts[form]:
            break
    return min(counts, key=counts.__getitem__)


def learn(runner: Runner, root: Step, profile: Profile, sample: Sample, first: Order) -> Profile:
    notes = _Notes()
    for order in _orders(root, first, _TRIES) * 2:
        notes.seed = order.seed
        runner.run(sample, order, profile, notes.look)
    own_code = {step.key for step in root.branches if isinstance(step.transform, OwnCode)}
    return profile._replace(
        scales={key: scale for key, (_, scale) in notes.scales.items() if scale},
        converters=frozenset(key for key, is_same in notes.looks_the_same.items() if is_same),
        own_code=frozenset(own_code),
        idle=frozenset(own_code - notes.looks_the_same.keys()),
        unheld=frozenset(key for (key, *_), outputs in notes.outputs.items() if len(outputs) > 1),
        has_views=notes.has_views,
    )


def _orders(root: Step, first: Order, count: int) -> list[Order]:
    """Half of them have every step on, so that a rare one is seen too."""
    certain = {step.key: Change(on=True) for step in root.walk()}
    return [first._replace(seed=n, changes=certain if n % 2 else {}) for n in range(count)]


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
        if not before.values.any():  # black is black on most scales
            return self.scales.get(key, (0, None))[1]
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
