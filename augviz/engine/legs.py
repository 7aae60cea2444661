"""Take pixels and labels through a plan leg by leg, bending and pasting where two legs meet."""

import math
from collections.abc import Sequence

from augviz.engine.fused import Fused
from augviz.engine.labels import trails
from augviz.engine.labels.bending import bent
from augviz.engine.labels.objects import Objects, Rules
from augviz.engine.labels.pasting import Load, pasted
from augviz.engine.plan import PlannedStep
from augviz.engine.records import reached
from augviz.engine.stepwise import Stepwise
from augviz.kernels.arrays import Array
from augviz.ops import Kind
from augviz.policy import Policy
from augviz.policy.steps import acting


class Legs:
    def __init__(self, policy: Policy, legs: Sequence[Fused | Stepwise]) -> None:
        self._legs, self._mask_fill = legs, policy.mask_fill
        self._rules = [Rules.of(policy, each.leg) for each in legs]
        pasting = {s.id for s in policy.steps if any(e.op.kind is Kind.PASTE for e in acting([s]))}
        self._pastes = [
            step
            for each in legs[:-1]
            for step in each.leg.steps[-1].walk()
            if step.op.kind is Kind.PASTE and step.path[0] in pasting
        ]

    @property
    def growth(self) -> int:
        """The factor by which a row's list of objects grows."""
        return math.prod(len(rules.returned) for rules in self._rules) * 2 ** len(self._pastes)

    def carry(
        self, images: Array, maps: dict[str, Array], objects: Objects | None, table: Array
    ) -> tuple[Load, dict[PlannedStep, Array]]:
        """Also gives, for each paste, the share of each row that is still its own."""
        has_stops, shares = len(self._legs) > 1, {}
        load = Load(images, maps, objects and (objects, trails.trail_of(objects, has_stops)))
        for steps, rules in zip(self._legs, self._rules, strict=True):
            load = self._through(steps, rules, load, table)
            if steps is self._legs[-1]:
                break
            last = steps.leg.steps[-1]
            for step, draw in reached(last, steps.layout.read(last, table)):
                if step.op.kind is Kind.BEND and load.objects:
                    lattice = steps.lattice(step, table)
                    load = load._replace(
                        objects=bent(*load.objects, lattice, draw.applied, step.source)
                    )
                elif step in self._pastes:
                    load, shares[step] = pasted(load, step, draw, self._mask_fill)
        return load, shares

    def _through(self, steps: Fused | Stepwise, rules: Rules, load: Load, table: Array) -> Load:
        (images, maps, objects), leg, is_first = load, steps.leg, steps is self._legs[0]
        if objects:
            own, trail = steps.objects(*objects, rules, steps.visible(table, of_photos=is_first))
            objects = own, trail if steps is self._legs[-1] else trails.trimmed(trail, own)
        if is_first or leg.groups or leg.is_scaled or leg.source != leg.target:
            images, maps = steps.images(images, table), steps.maps(maps, table) if maps else {}
        return Load(images, maps, objects)
