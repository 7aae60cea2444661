"""Work out from the draws where each source point ends up, and which points are still in view.

Every resampling keeps a window and then applies a matrix. A *piece* is one way through them all.
A mix adds to the rows that a picture is made from, and a pasted patch also splits what is left of
the image's own row into the four rectangles around it, so that every piece is convex.

The table of draws may be a NumPy array, or a tensor with a known number of rows.
"""

from collections.abc import Iterator
from functools import reduce
from typing import NamedTuple

import numpy as np

from augviz.engine import lead
from augviz.engine.plan import Plan, PlannedStep
from augviz.engine.records import Draw, TableLayout, reached
from augviz.engine.render import Group
from augviz.engine.warps import transforms_of
from augviz.kernels import clipping
from augviz.kernels.arrays import Array, namespace, rows_before
from augviz.kernels.matrices import affine, fitting, inverse, product
from augviz.kernels.warp import EVERYWHERE, Transform, into_image
from augviz.kernels.xla import barrier
from augviz.ops import Kind
from augviz.ops.registry import call
from augviz.ops.windows import edges_of
from augviz.sizes import Size

_NOWHERE = np.zeros((1, 4))


class Visible(NamedTuple):
    """For each row and piece."""

    forward: Array
    """[B, pieces, 3, 3], from the source to the output."""
    planes: Array
    """[B, pieces, sides, 3], the region of the source that is in view."""
    shows: Array
    """[B, pieces], whether that region is not empty."""


class _Chain(NamedTuple):
    """Transforms in the order in which they act: [B, pieces, T, 3, 3] and [B, pieces, T, 4]."""

    matrices: Array
    windows: Array

    def then(self, more: "_Chain") -> "_Chain":
        xp, (rows, pieces) = namespace(*self, *more), self.windows.shape[:2]
        wide = (xp.broadcast_to(part, [rows, pieces, *part.shape[2:]]) for part in more)
        return _Chain(*(xp.concatenate(pair, axis=2) for pair in zip(self, wide, strict=True)))


def origins(plan: Plan) -> tuple[list[int], list[tuple[int, ...]]]:
    """Each piece's origin, and for each origin how many rows back it lies at each mix."""
    pieces, steps = [0], list[tuple[int, ...]]([()])
    for mix in plan.mixes:
        others = [at + back * len(steps) for back in range(1, 1 + mix.partners) for at in pieces]
        pieces = pieces * (4 if _pastes(mix) else 1) + others
        steps = [(*earlier, back) for back in range(1 + mix.partners) for earlier in steps]
    return pieces, steps


def visible(layout: TableLayout, plan: Plan, table: Array, of_photos: bool) -> Visible:
    """Through the layout's plan or a leg of it, from the photo or from what the steps get."""
    always = namespace(table).ones(table.shape[0], bool)
    chain = _fitted(plan.source, plan.source, "stretch", always)
    if plan.lead and of_photos:
        first = (_gated(transform, always) for transform in reversed(lead.route(layout, table)))
        chain = reduce(_Chain.then, first).then(chain)
    for group in layout.groups(table, plan):
        if group[0][0].partners:
            chain = _mixed(chain, *group[0])
        for more in _chains(group, always, plan.fit):
            chain = chain.then(more)
    if plan.last_canvas != plan.target:
        chain = chain.then(_fitted(plan.last_canvas, plan.target, plan.fit, always))
    return _joined(chain.then(_fitted(plan.target, plan.target, "stretch", always)))


def _chains(group: Group, rows: Array, fit: str) -> Iterator[_Chain]:
    """All that a row might go through, each idle on the rows that did not."""
    (step, draw), xp = group[0], namespace(rows)
    acts = rows & xp.any(xp.stack([draw.applied for _, draw in group]), axis=0)
    if step.op.is_geometric or step.op.placement:
        for transform in reversed(transforms_of([draw for _, draw in group], step.source)):
            yield _gated(transform, acts)
    elif step.menu and not step.op.blends:
        slots = acts[:, None] & (draw.values["choice"] >= 0)
        yield _gated(into_image(draw.matrix, step.source), slots)
    for number, pair in enumerate(zip(step.branches, draw.branches, strict=False)):
        yield from _chains([pair], acts & (draw.values["choice"] == number), fit)
    if step.source != step.target:
        yield _fitted(step.source, step.target, fit, rows & ~acts)


def _fitted(source: Size, target: Size, fit: str, acts: Array) -> _Chain:
    return _gated(into_image(fitting(source, target, fit), source), acts)


def _gated(transform: Transform, acts: Array) -> _Chain:
    """`acts` is [B], or [B, slots] for a transform in each slot of a table."""
    xp, rows = namespace(acts), acts.shape[0]
    matrices = xp.where(acts[..., None, None], transform.matrix, affine())
    windows = xp.where(acts[..., None], transform.window, EVERYWHERE)
    return _Chain(xp.reshape(matrices, [rows, 1, -1, 3, 3]), xp.reshape(windows, [rows, 1, -1, 4]))


def _pastes(step: PlannedStep) -> bool:
    return any(each.op.kind is Kind.MIX and each.op.covers for each in step.walk())


def _mixed(chain: _Chain, step: PlannedStep, draw: Draw) -> _Chain:
    xp, (matrices, (own, *windows), hole) = namespace(*chain), _arranged(step, draw)
    left, top, right, bottom = (hole[:, side] for side in range(4))
    x0, y0, x1, y1 = (own[:, side] for side in range(4))
    around = [
        (xp.where(right > left, right, x0), y0, x1, y1),
        (x0, y0, xp.where(right > left, left, x0), y1),
        (left, y0, right, top),
        (left, bottom, right, y1),
    ]
    parts = [(0, xp.stack(edges, axis=1)) for edges in around[: 4 if _pastes(step) else 1]]
    pieces = [
        _Chain(*(rows_before(part, back) for part in chain)).then(
            _Chain(matrices[back][:, None, None], window[:, None, None])
        )
        for back, window in [*parts, *enumerate(windows, start=1)]
    ]
    return _Chain(*(xp.concatenate(columns, axis=1) for columns in zip(*pieces, strict=True)))


def _arranged(step: PlannedStep, draw: Draw) -> tuple[list[Array], list[Array], Array]:
    """A matrix and a window for the row and each one before it, and the hole in its own."""
    xp, hole = namespace(draw.applied), _NOWHERE
    matrices, windows = [affine()] * (1 + step.partners), [EVERYWHERE, *[hole] * step.partners]
    for op, own in ((each.op, own) for each, own in reached(step, draw)):
        if op.kind is not Kind.MIX:
            continue
        acts, patch = own.applied[:, None], _NOWHERE
        if op.tiles:
            tiles = [tile[:2] for tile in call(op.tiles, own.values)]
        elif op.blends:
            share = own.values["share"][:, None]
            tiles = [
                (affine(), xp.where(on, EVERYWHERE, _NOWHERE)) for on in (share > 0, share < 1)
            ]
        else:
            tiles = [(affine(), EVERYWHERE), (affine(), patch := call(edges_of, own.values))]
        hole = xp.where(acts, patch, hole)
        for back, (matrix, window) in enumerate(tiles):
            matrices[back] = xp.where(acts[..., None], matrix, matrices[back])
            windows[back] = xp.where(acts, window, windows[back])
    return matrices, windows, hole


def _joined(chain: _Chain) -> Visible:
    """Multiply the matrices up, and carry each window back to the source."""
    xp, (rows, pieces, count) = namespace(*chain), chain.windows.shape[:3]

    def delayed(matrices: Array, by: int) -> Array:
        start = np.broadcast_to(np.eye(3), [rows, pieces, by, 3, 3])
        return xp.concatenate([start, matrices[:, :, :-by]], axis=2)

    forward = barrier(inverse(barrier(chain.matrices)))
    for doubling in range((count - 1).bit_length()):
        forward = barrier(product(forward, delayed(forward, 1 << doubling)))
    planes = product(clipping.planes_of(barrier(chain.windows)), delayed(forward, 1))
    planes, shows = clipping.simplify(barrier(xp.reshape(planes, [rows, pieces, -1, 3])))
    return Visible(forward[:, :, -1], planes, shows)
