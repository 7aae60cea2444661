"""Take pixels and labels through a plan leg by leg, bending and pasting where two legs meet."""

from collections.abc import Sequence

from augviz.engine.fused import Fused
from augviz.engine.labels import trails
from augviz.engine.labels.bending import bent
from augviz.engine.labels.following import Rules, follow
from augviz.engine.labels.objects import ObjectList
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

    def carry(
        self, images: Array, maps: dict[str, Array], objects: ObjectList | None, table: Array
    ) -> tuple[Load, dict[PlannedStep, Array]]:
        """Also gives, for each paste, the share of each row that is still its own."""
        has_stops, shares = len(self._legs) > 1, {}
        if objects and has_stops:
            objects = objects.but(rings=trails.rings_around(objects.items))
        load = Load(images, maps, objects)
        for steps, rules in zip(self._legs, self._rules, strict=True):
            load = self._through(steps, rules, load, table)
            if steps is self._legs[-1]:
                break
            last = steps.leg.steps[-1]
            for step, draw in reached(last, steps.layout.read(last, table)):
                if step.op.kind is Kind.BEND and load.objects:
                    lattice = steps.lattice(step, table)
                    items = bent(load.objects.items, lattice, draw.applied, step.source)
                    load = load._replace(objects=load.objects._replace(items=items))
                elif step in self._pastes:
                    load, shares[step] = pasted(load, step, draw, self._mask_fill)
        return load, shares

    def _through(self, steps: Fused | Stepwise, rules: Rules, load: Load, table: Array) -> Load:
        (images, maps, objects), leg, is_first = load, steps.leg, steps is self._legs[0]
        if objects:
            objects = follow(objects, rules, steps.visible(table, of_photos=is_first), steps.clip)
            if steps is not self._legs[-1]:
                objects = objects._replace(items=trails.trimmed(objects.items))
        if is_first or leg.groups or leg.is_scaled or leg.source != leg.target:
            images, maps = steps.images(images, table), steps.maps(maps, table) if maps else {}
        return Load(images, maps, objects)
