"""Apply the steps' draws to a layer of a batch: its images, or a map that lies over them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np

from augviz.backends.images import Images, Shifts
from augviz.engine.draws import Draw, route_of, size_before
from augviz.engine.photos import Shown
from augviz.engine.plan import Fit, Part, Plan, PlannedStep
from augviz.maths import xp
from augviz.maths.matrices import IDENTITY
from augviz.maths.sampling import into_image
from augviz.maths.xp import Array
from augviz.ops import Canvas, Kind, Op
from augviz.ops.registry import Values, call
from augviz.sizes import Size

Role = Literal["image", "mask", "valid", "coverage"]
"""A "valid" map is 1 where the source shows, and "coverage" is the share of a pixel that is so."""


def fill_of(plan: Plan, role: Role) -> float:
    return {"image": plan.fill, "mask": plan.mask_fill}.get(role, 0)


@dataclass(frozen=True)
class Rendering:
    """Parts of a plan, of which only the first may mix. A back end may compile them as one."""

    plan: Plan
    parts: tuple[Part, ...]
    role: Role
    largest: Size | None = None
    """No canvas on a whole photo is larger."""

    def __call__(self, images: Images, partners: Sequence[Images], values: Any) -> Images:
        """`values` has the draws of each group, and what `Framing` shows if it is filled here."""
        (groups, shown), plan = values, self.plan
        for part, draws in zip(self.parts, groups, strict=True):
            if isinstance(part, Fit):
                return self._output(images)
            images = self._group(images, part, draws, partners)
            if shown is not None and part[-1] == plan.refills_after:
                images = images.within(*Shown(*shown), plan.fill)
        return images

    def _output(self, images: Images) -> Images:
        plan, fill = self.plan, fill_of(self.plan, self.role)
        images = images.fitted(plan.last_canvas, plan.target, plan.fit, fill)
        if self.role != "image" or not plan.scaling:
            return images
        gain, black = (np.array([each]) for each in plan.scaling)
        # Rounding could put white a hair past the range.
        return images.map_levels(
            lambda level, gain, black, white: xp.minimum(level * gain + black, white),
            *(gain, black, 255 * gain + black),
            into=images.format.unscaled,
        )

    def _canvas(self, step: PlannedStep, draw: Draw) -> Canvas:
        plan, has_border = self.plan, self.role in ("image", "mask")
        size, _, _, _, kept, output, _ = draw.canvas or Canvas(step.source)
        border = plan.border if has_border else "constant"
        return Canvas(
            size, fill_of(plan, self.role), plan.interpolation, plan.fit, kept, output, border
        )

    def _group(
        self,
        images: Images,
        steps: Sequence[PlannedStep],
        draws: Sequence[Draw],
        partners: Sequence[Images],
    ) -> Images:
        step, draw = steps[0], draws[0]
        if step.op.is_geometric:
            return self._moved(images, steps, draws)
        if step.op.partners and not step.partners:  # a paste comes later, with the labels in hand
            return images
        acts = partial(self._step, step, draw, partners)
        if step.source == step.target:
            return images.when(draw.applied, acts)
        # A batch has one size, so an image that skips a change of size is fitted to it.
        fit = step.source, step.target, self.plan.fit, fill_of(self.plan, self.role)
        return images.select(draw.applied, [lambda own: own.fitted(*fit), acts])

    def _moved(self, images: Images, steps: Sequence[PlannedStep], draws: Sequence[Draw]) -> Images:
        """One resampling for the whole group."""
        acting = [pair for pair in zip(steps, draws, strict=True) if xp.may_hold(pair[1].applied)]
        if not acting:
            return images
        canvas = self._canvas(*acting[0])
        size, moves = canvas.size, False
        for _, draw in acting:
            moves = draw.applied | moves
            if draw.onto is not None:
                size = Size(
                    *(xp.where(draw.applied, *n) for n in zip(draw.onto, size, strict=True))
                )
        route = route_of([draw for _, draw in acting], canvas.size)
        return images.when(
            moves, partial(_warp, [step.op for step, _ in acting], route, size, canvas)
        )

    def _step(
        self, step: PlannedStep, draw: Draw, partners: Sequence[Images], images: Images
    ) -> Images:
        canvas = self._canvas(step, draw)
        if step.op.kind is Kind.BEND:
            y, x = (np.arange(side)[None, None] + 0.5 for side in self.largest or step.source)
            route, shifts = [into_image(IDENTITY, canvas.size)], shifts_of(step, draw, x, y)
            return _warp([step.op], route, canvas.size, canvas, images, shifts)

        def layer(slot: Any, images: Images) -> Images:
            if step.entries:
                return self._table_layer(step, draw, slot, canvas, images)
            pairs = zip(step.branches, draw.branches, strict=True)
            branches = [
                partial(self._group, steps=[s], draws=[d], partners=partners) for s, d in pairs
            ]
            return images.select(draw.values["choice"], branches)

        context = {"canvas": canvas, "layer": layer, "partners": partners}
        context |= {"partner": partners[0]} if partners else {}
        return self._painted(step.op, step.settings | context | draw.values, images)

    def _table_layer(
        self, step: PlannedStep, draw: Draw, slot: Any, canvas: Canvas, images: Images
    ) -> Images:
        """Run the table entry that each row chose for a slot. The geometric ones share one warp."""

        def moved(own: Images) -> Images:
            route = [into_image(xp.take(draw.matrix, slot, axis=1), canvas.size)]
            geometric = [op for _, op in step.entries if op and op.is_geometric]
            return _warp(geometric, route, canvas.size, canvas, own)

        def painted(op: Op, entry: Draw, own: Images) -> Images:
            values = {key: xp.take(value, slot, axis=1) for key, value in entry.values.items()}
            return self._painted(op, values | {"canvas": canvas}, own)

        branches: list[Callable[[Images], Images] | None] = [None]
        if any(op and op.is_geometric for _, op in step.entries):
            branches.append(moved)
        routes = [0]
        for (_, op), entry in zip(step.entries, draw.branches, strict=True):
            paints = op and not op.is_geometric and (self.role == "image" or op.hides)
            routes.append(len(branches) if paints else int(bool(op and op.is_geometric)))
            branches += [partial(painted, op, entry)] if op and paints else []
        choice = xp.asarray(xp.take(draw.values["choice"], slot, axis=1), np.int32)
        return images.select(xp.take(np.array(routes), choice + 1), branches)

    def _painted(self, op: Op, values: Values, images: Images) -> Images:
        """An op that only moves pixels moves a map alike. Any other leaves a mask as it is."""
        only_moves = op.resizes or (op.kind is not Kind.PIXELS and not op.blends)
        if self.role == "image" or only_moves or (self.role == "coverage" and op.blends):
            return call(op.kernel, values, images=images)
        if op.kind is Kind.MIX:
            formula = _blended_mask if self.role == "mask" else _valid_in_both
            given = values["share"], values["canvas"].fill
            return images.map_levels(formula, *given, others=[values["partner"]])
        if op.hides and self.role != "mask":
            return images.covered(call(op.hides, values), 0)
        return images


def shifts_of(step: PlannedStep, draw: Draw, x: Array, y: Array) -> Shifts:
    """Of a bend, at the [B, 1, N] columns and lines."""
    values = step.settings | draw.values
    return call(step.op.kernel, values, x=x, y=y, canvas=Canvas(size_before(step, draw)))


def _warp(
    ops: Sequence[Op], route: Any, size: Size, canvas: Canvas, images: Images, shifts: Shifts = ()
) -> Images:
    return images.warped(
        route,
        size,
        canvas.fill,
        nearest=canvas.interpolation == "nearest" or all(op.whole_pixels for op in ops),
        projective=any(op.projective for op in ops),
        border=canvas.border,
        shifts=shifts,
    )


def _blended_mask(own: Array, other: Array, share: Array, fill: Array) -> Array:
    """That of the stronger picture, but for its fill. A fill of 0 is a background, and stays."""
    strong, weak = xp.where(share >= 0.5, own, other), xp.where(share >= 0.5, other, own)
    is_fill = (xp.asarray(strong, np.float32) == fill) & (fill != 0)
    return xp.where(is_fill & (share > 0) & (share < 1), weak, strong)


def _valid_in_both(own: Array, other: Array, share: Array, _: Array) -> Array:
    return xp.where(share >= 1, own, xp.where(share <= 0, other, xp.minimum(own, other)))
