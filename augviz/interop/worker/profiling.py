"""Run a pipeline on one photo, to learn which image type it takes and what its steps do."""

import numpy as np

from augviz.data.samples import Sample
from augviz.interop.introspection.callers import OwnCode
from augviz.interop.introspection.pictures import as_levels, new_scale
from augviz.interop.introspection.steps import Step
from augviz.interop.libraries.generic.functions import Adapter
from augviz.interop.messages import Profile, Request, Scale
from augviz.interop.worker.running import Runner, Snapshot
from augviz.pipeline import Change

_TRIES, _TRIES_OF_A_FORM = 6, 16


def form_of(runner: Runner, adapter: Adapter, sample: Sample) -> int:
    """Return the index of the first image form with which the pipeline fails least often."""
    requests = _requests(adapter.root, Request(0, {}, {}), _TRIES_OF_A_FORM)

    def failures(form: int) -> int:
        outcomes = (runner.run(sample, request, Profile(form)) for request in requests)
        return sum(
            bool(done.received.failure) + sum(bool(c.failure) for c in done.calls)
            for done in outcomes
        )

    counts = {}
    for form in range(len(adapter.forms)):
        counts[form] = failures(form) if adapter.forms[1:] else 0
        if not counts[form]:
            break
    return min(counts, key=counts.__getitem__)


def learn(runner: Runner, root: Step, profile: Profile, sample: Sample, first: Request) -> Profile:
    """Complete the profile. Each seed runs twice, to find the steps that ignore the seed."""
    observations = _Observations()
    for request in _requests(root, first, _TRIES) * 2:
        observations.seed = request.seed
        runner.run(sample, request, profile, observations.look)
    own_code = {step.key for step in root.branches if isinstance(step.transform, OwnCode)}
    return profile._replace(
        scales={key: scale for key, (_, scale) in observations.scales.items() if scale},
        converters=frozenset(
            key for key, is_same in observations.looks_the_same.items() if is_same
        ),
        own_code=frozenset(own_code),
        idle=frozenset(own_code - observations.looks_the_same.keys()),
        unseeded=frozenset(
            key for (key, *_), outputs in observations.outputs.items() if len(outputs) > 1
        ),
        has_views=observations.has_views,
    )


def _requests(root: Step, first: Request, count: int) -> list[Request]:
    """Make trial requests. Half of them force every step on, so that rare steps are seen too."""
    certain = {step.key: Change(on=True) for step in root.walk()}
    return [first._replace(seed=n, changes=certain if n % 2 else {}) for n in range(count)]


class _Observations:
    def __init__(self) -> None:
        self.seed, self.has_views = 0, False
        self.scales: dict[str, tuple[float, Scale | None]] = {}
        self.looks_the_same: dict[str, bool] = {}
        self.outputs: dict[tuple[str, int, object], set[object]] = {}

    def look(self, step: Step, before: Snapshot, after: Snapshot) -> Scale | None:
        """Record one step's effect, and return the scale of its output if that is a new one.

        The output with the widest range decides the scale, since a bug may have darkened the
        others.
        """
        key, spread = step.key, float(np.ptp(after.values.astype(np.float32)))
        self.outputs.setdefault((key, self.seed, before.digest), set()).add(after.digest)
        self.has_views |= after.views > 1
        if not before.values.any():  # a black image tells nothing about the scale
            return self.scales.get(key, (0, None))[1]
        if (before.image_type, before.digest) == (after.image_type, after.digest):
            # A step that rescales would never leave an image unchanged.
            self.scales[key] = np.inf, None
            return None
        if spread >= self.scales.get(key, (0, None))[0]:
            self.scales[key] = spread, new_scale(step.name, *before[:2], after.values)
        scale = self.scales[key][1]
        old, new = as_levels(*before[:2]), as_levels(after.values, scale or before.scale)
        is_same = old.shape == new.shape and np.abs(old.astype(np.int16) - new).max() <= 1
        converts = scale is not None or before.image_type != after.image_type
        self.looks_the_same[key] = self.looks_the_same.get(key, True) and converts and is_same
        return scale
