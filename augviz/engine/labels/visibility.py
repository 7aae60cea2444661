"""Work out from the draws where each source point ends up, and which points are still in view.

Every resampling keeps a window and then applies a matrix. A *piece* is a convex part of one source
image that takes a single path through all of them. Without mixing, a row has one piece. A mix adds
the pieces of its partners. A patch, as in CutMix, also splits the row's own image into the four
rectangles around the patch, so that every piece stays convex.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from augviz.engine.draws import (
    Draw,
    Draws,
    after_fused_resize,
    reached,
    size_before,
    transform_chain,
)
from augviz.engine.photo_resize import PhotoResize
from augviz.engine.plan import Fit, Part, Plan, PlannedStep, steps_of
from augviz.maths import clipping, xp
from augviz.maths.matrices import IDENTITY, fitting, inverse, product
from augviz.maths.sampling import EVERYWHERE, Transform, into_image
from augviz.maths.xp import Array
from augviz.ops import Kind
from augviz.ops.registry import call
from augviz.ops.windows import edges_of
from augviz.sizes import Size

_NOWHERE = np.zeros((1, 4))


class Visible(NamedTuple):
    """The matrix and the visible region of each piece of each row."""

    forward: Array
    """[B, pieces, 3, 3], from the source to the output."""
    planes: Array
    """[B, pieces, sides, 3], the region of the source that is in view."""
    shows: Array
    """[B, pieces], whether that region is not empty."""
    source: Size


class _Pieces(NamedTuple):
    """The pieces part of the way through a plan, with the half-planes of every window so far."""

    forward: Array
    planes: Array

    def through(self, transform: Transform, acts: Array = None) -> "_Pieces":
        matrix, window, _ = transform
        if acts is not None:
            matrix = xp.where(acts[:, None, None], matrix, IDENTITY)
            window = xp.where(acts[:, None], window, EVERYWHERE)
        planes = product(clipping.planes_of(window)[:, None], self.forward)
        forward = self.forward
        if matrix is not IDENTITY:
            forward = xp.barrier(product(xp.barrier(inverse(matrix))[:, None], forward))
        return _Pieces(forward, xp.concatenate([self.planes, planes], axis=2))


def origins(parts: Sequence[Part]) -> tuple[list[int], list[int]]:
    """Return the index of each piece's source image, and how many rows back each source lies."""
    pieces, backs = [0], [0]
    for mix in (step for step in steps_of(parts) if step.partners):
        others = [at + back * len(backs) for back in range(1, 1 + mix.partners) for at in pieces]
        pieces = pieces * (4 if _has_patch(mix) else 1) + others
        backs = [earlier + back for back in range(1 + mix.partners) for earlier in backs]
    return pieces, backs


def visible(plan: Plan, draws: Draws, first: int, stop: int, photo_resize: PhotoResize) -> Visible:
    """Compute the pieces for `plan.parts[first:stop]`."""

    def size_at(place: int) -> Size:
        if place == len(plan.parts):
            return plan.target
        if isinstance(part := plan.parts[place], Fit):
            return draws.size_before_fused if part is Fit.RESIZE else plan.last_canvas
        return size_before(*after_fused_resize(part[:1], draws)[0])

    start = (draws.zeros[:, None, None] + IDENTITY)[:, None]
    pieces = _Pieces(start, start[:, :, :0]).through(into_image(IDENTITY, size_at(first)))
    for part in plan.parts[first:stop]:
        transforms: Any = []
        if part is Fit.RESIZE:
            transforms = [
                (each, None)
                for each in (*photo_resize.chain[::-1], into_image(IDENTITY, plan.source))
            ]
        elif not isinstance(part, Fit):
            group = after_fused_resize(part, draws)
            pieces = _mixed(pieces, *group[0]) if part[0].partners else pieces
            transforms = _transforms_of(group, True, plan.fit)
        elif plan.last_canvas != plan.target:
            transforms = [(_fit(plan.last_canvas, plan.target, plan.fit), None)]
        for transform, acts in transforms:
            pieces = pieces.through(transform, acts)
    forward, planes = pieces.through(into_image(IDENTITY, size_at(stop)))
    return Visible(forward, *clipping.simplify(xp.barrier(planes)), size_at(first))


def _transforms_of(
    group: Sequence[tuple[PlannedStep, Draw]], rows: Array, fit: str
) -> Iterator[tuple[Transform, Array]]:
    """Yield each transform that a row might go through in a group, with the rows that do."""
    (step, draw), acts = group[0], False
    for _, each in group:
        acts = each.applied | acts
    acts, size = acts & rows, size_before(step, draw)
    if step.source != step.target:
        yield _fit(step.source, step.target, fit), ~acts & rows
    if not xp.may_hold(acts):
        return
    if step.op.is_geometric or step.op.placement:
        yield from ((each, acts) for each in transform_chain([own for _, own in group], size)[::-1])
    elif step.entries and not step.op.blends:
        for slot in range(draw.matrix.shape[1]):
            yield (
                into_image(draw.matrix[:, slot], size),
                acts & (draw.values["choice"][:, slot] >= 0),
            )
    for number, pair in enumerate(zip(step.branches, draw.branches, strict=False)):
        yield from _transforms_of([pair], acts & (draw.values["choice"] == number), fit)


def _fit(source: Size, target: Size, fit: str) -> Transform:
    return into_image(fitting(source, target, fit), source)


def _has_patch(step: PlannedStep) -> bool:
    return any(each.partners and each.op.covers for each in step.family)


def _mixed(pieces: _Pieces, step: PlannedStep, draw: Draw) -> _Pieces:
    matrices, (own, *windows), hole = _arranged(step, draw)
    parts = [(0, own)]
    if _has_patch(step):
        (left, top, right, bottom), (x0, y0, x1, y1) = xp.unstack(hole), xp.unstack(own)
        around = [
            (xp.where(right > left, right, x0), y0, x1, y1),
            (x0, y0, xp.where(right > left, left, x0), y1),
            (left, y0, right, top),
            (left, bottom, right, y1),
        ]
        parts = [(0, xp.columns(edges)) for edges in around]
    new = [
        _Pieces(*(xp.rows_before(part, back) for part in pieces)).through(
            Transform(matrices[back], window, None)
        )
        for back, window in [*parts, *enumerate(windows, start=1)]
    ]
    return _Pieces(*(xp.concatenate(columns, axis=1) for columns in zip(*new, strict=True)))


def _arranged(step: PlannedStep, draw: Draw) -> tuple[list[Array], list[Array], Array]:
    """Return a mix's matrix and window for a row and each partner, and the row's cut-out."""
    hole = _NOWHERE
    matrices, windows = [IDENTITY] * (1 + step.partners), [EVERYWHERE, *[hole] * step.partners]
    for each, own in reached(step, draw):
        if each.op.kind is not Kind.MIX or not each.partners:
            continue
        op, acts, patch = each.op, own.applied[:, None], _NOWHERE
        if op.tiles:
            tiles = [tile[:2] for tile in call(op.tiles, own.values)]
        elif op.blends:
            share = own.values["share"][:, None]
            tiles = [
                (IDENTITY, xp.where(on, EVERYWHERE, _NOWHERE)) for on in (share > 0, share < 1)
            ]
        else:
            tiles = [(IDENTITY, EVERYWHERE), (IDENTITY, patch := call(edges_of, own.values))]
        hole = xp.where(acts, patch, hole)
        for back, (matrix, window) in enumerate(tiles):
            if matrix is not IDENTITY or matrices[back] is not IDENTITY:
                matrices[back] = xp.where(acts[..., None], matrix, matrices[back])
            windows[back] = xp.where(acts, window, windows[back])
    return matrices, windows, hole
