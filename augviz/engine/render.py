"""Apply the steps' draws to one layer of a batch, such as its images or its masks."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np

from augviz.backends.images import Images, Shifts
from augviz.engine.draws import Draw, size_before, transform_chain
from augviz.engine.photo_resize import Shown
from augviz.engine.plan import Fit, Part, Plan, PlannedStep
from augviz.maths import xp
from augviz.maths.matrices import IDENTITY
from augviz.maths.sampling import into_image
from augviz.maths.xp import Array
from augviz.ops import Canvas, Kind, Op
from augviz.ops.registry import Values, call
from augviz.sizes import Size

Role = Literal["image", "mask", "valid", "coverage"]
"""The kind of a layer.

"valid" is 1 where a pixel shows the source and 0 where it is fill. "coverage" is the share of each
pixel that shows the source.
"""


def fill_of(plan: Plan, role: Role) -> float:
    return {"image": plan.fill, "mask": plan.mask_fill}.get(role, 0)


@dataclass(frozen=True)
class Rendering:
    """Parts of a plan that a back end may compile as one function. Only the first part may mix."""

    plan: Plan
    parts: tuple[Part, ...]
    role: Role
    largest: Size | None = None
    """An upper bound on the canvas size, for steps that work on the original photos."""

    def __call__(self, images: Images, partners: Sequence[Images], values: Any) -> Images:
        """`values` holds each group's draws, and the `Shown` region if the fill is painted here."""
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
        if step.op.partners and not step.partners:  # a paste needs labels, so `Run` does it
            return images
        run_step = partial(self._step, step, draw, partners)
        if step.source == step.target:
            return images.when(draw.applied, run_step)
        # A batch has one size, so an image that skips a change of size is fitted to it.
        fit = step.source, step.target, self.plan.fit, fill_of(self.plan, self.role)
        return images.select(draw.applied, [lambda own: own.fitted(*fit), run_step])

    def _moved(self, images: Images, steps: Sequence[PlannedStep], draws: Sequence[Draw]) -> Images:
        """Apply a group of geometric steps in one resampling."""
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
        chain = transform_chain([draw for _, draw in acting], canvas.size)
        return images.when(
            moves, partial(_warp, [step.op for step, _ in acting], chain, size, canvas)
        )

    def _step(
        self, step: PlannedStep, draw: Draw, partners: Sequence[Images], images: Images
    ) -> Images:
        canvas = self._canvas(step, draw)
        if step.op.kind is Kind.BEND:
            y, x = (np.arange(side)[None, None] + 0.5 for side in self.largest or step.source)
            chain, shifts = [into_image(IDENTITY, canvas.size)], shifts_of(step, draw, x, y)
            return _warp([step.op], chain, canvas.size, canvas, images, shifts)

        def run_slot(slot: Any, images: Images) -> Images:
            if step.entries:
                return self._run_table_slot(step, draw, slot, canvas, images)
            pairs = zip(step.branches, draw.branches, strict=True)
            branches = [
                partial(self._group, steps=[s], draws=[d], partners=partners) for s, d in pairs
            ]
            return images.select(draw.values["choice"], branches)

        context = {"canvas": canvas, "layer": run_slot, "partners": partners}
        context |= {"partner": partners[0]} if partners else {}
        return self._run_kernel(step.op, step.settings | context | draw.values, images)

    def _run_table_slot(
        self, step: PlannedStep, draw: Draw, slot: Any, canvas: Canvas, images: Images
    ) -> Images:
        """Run the table entry that each row chose for a slot. Geometric entries share one warp."""

        def moved(own: Images) -> Images:
            chain = [into_image(xp.take(draw.matrix, slot, axis=1), canvas.size)]
            geometric = [op for _, op in step.entries if op and op.is_geometric]
            return _warp(geometric, chain, canvas.size, canvas, own)

        def run_entry(op: Op, entry: Draw, own: Images) -> Images:
            values = {key: xp.take(value, slot, axis=1) for key, value in entry.values.items()}
            return self._run_kernel(op, values | {"canvas": canvas}, own)

        branches: list[Callable[[Images], Images] | None] = [None]
        if any(op and op.is_geometric for _, op in step.entries):
            branches.append(moved)
        branch_of_entry = [0]
        for (_, op), entry in zip(step.entries, draw.branches, strict=True):
            has_own_branch = op and not op.is_geometric and (self.role == "image" or op.hides)
            branch_of_entry.append(
                len(branches) if has_own_branch else int(bool(op and op.is_geometric))
            )
            branches += [partial(run_entry, op, entry)] if op and has_own_branch else []
        choice = xp.asarray(xp.take(draw.values["choice"], slot, axis=1), np.int32)
        return images.select(xp.take(np.array(branch_of_entry), choice + 1), branches)

    def _run_kernel(self, op: Op, values: Values, images: Images) -> Images:
        """Run an op's kernel as suits the layer.

        A mask is moved, but is never recoloured.
        """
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
    """Return a bend's displacement field at the columns `x` and lines `y`, each [B, 1, N]."""
    values = step.settings | draw.values
    return call(step.op.kernel, values, x=x, y=y, canvas=Canvas(size_before(step, draw)))


def _warp(
    ops: Sequence[Op], chain: Any, size: Size, canvas: Canvas, images: Images, shifts: Shifts = ()
) -> Images:
    return images.warped(
        chain,
        size,
        canvas.fill,
        nearest=canvas.interpolation == "nearest" or all(op.whole_pixels for op in ops),
        projective=any(op.projective for op in ops),
        border=canvas.border,
        shifts=shifts,
    )


def _blended_mask(own: Array, other: Array, share: Array, fill: Array) -> Array:
    """Take the mask of the image with the larger share, and the other's where that one is fill.

    A fill of 0 is also the background class, so it is kept.
    """
    strong, weak = xp.where(share >= 0.5, own, other), xp.where(share >= 0.5, other, own)
    is_fill = (xp.asarray(strong, np.float32) == fill) & (fill != 0)
    return xp.where(is_fill & (share > 0) & (share < 1), weak, strong)


def _valid_in_both(own: Array, other: Array, share: Array, _: Array) -> Array:
    return xp.where(share >= 1, own, xp.where(share <= 0, other, xp.minimum(own, other)))
