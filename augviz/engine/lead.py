"""Find the way back from the frame to each row's photo, through the steps that read it.

Arrays may be NumPy's, or tensors with a known number of rows.
"""

from collections.abc import Iterator

import numpy as np

from augviz.engine.plan import PlannedStep
from augviz.engine.records import Draw, TableLayout, reached
from augviz.engine.warps import transforms_of
from augviz.kernels.arrays import Array, namespace
from augviz.kernels.clipping import planes_of
from augviz.kernels.matrices import affine, fitting_each, product
from augviz.kernels.warp import EVERYWHERE, Transform
from augviz.ops.windows import edges_of
from augviz.sizes import MAX_SIDE, Size

ON_THE_EDGE = 1e-6
"""In pixels. A point that is so near a boundary belongs to the later pixel, on any device."""


def leading(layout: TableLayout, table: Array) -> Iterator[tuple[PlannedStep, Draw]]:
    """Each step that leads, `applied` on just the rows whose resampling it is a part of."""
    is_framed = layout.is_framed(table)
    for step in layout.plan.lead_alone.steps:
        yield from (
            own for own in reached(step, layout.read(step, table), is_framed) if own[0].leads
        )


def route(layout: TableLayout, table: Array) -> list[Transform]:
    """The way back from the frame to the photo. What the steps leave is fitted to the frame."""
    xp, draws = namespace(table), []
    for _, draw in leading(layout, table):
        acts = draw.applied[:, None, None]
        window = None if draw.window is None else xp.where(acts, draw.window, EVERYWHERE)
        draws.append(draw._replace(matrix=xp.where(acts, draw.matrix, affine()), window=window))
    fit = Draw(None, {}, matrix=_fit(layout, table).matrix)
    *cuts, last = transforms_of([*draws, fit], layout.plan.source)
    return [*cuts, _into(last.matrix, table[:, :2])]


def spans_of(layout: TableLayout, table: Array) -> Array:
    """int32 [B, H, 2]: on each line of the frame, where the photo starts and stops showing."""
    return _spans(route(layout, table), layout.plan.source)


def unfilled(layout: TableLayout, table: Array) -> Array:
    """The same with the photo's border, which reaches up to the margins of the fit."""
    spans, xp = spans_of(layout, table), namespace(table)
    if layout.plan.border == "constant":
        return spans
    both = xp.stack([spans, _spans([_fit(layout, table)], layout.plan.source)])
    is_empty = both[..., 0] >= both[..., 1]
    first = xp.min(xp.where(is_empty, np.int32(MAX_SIDE), both[..., 0]), axis=0)
    return xp.stack([first, xp.max(xp.where(is_empty, np.int32(0), both[..., 1]), axis=0)], axis=-1)


def _fit(layout: TableLayout, table: Array) -> Transform:
    """From the frame to the canvas that the steps leave."""
    plan, xp, canvas = layout.plan, namespace(table), table[:, :2]
    for _, draw in leading(layout, table):
        canvas = xp.where(draw.applied[:, None], draw.canvas, canvas)
    return _into(fitting_each(canvas, 0 * canvas + plan.source, plan.fit), canvas)


def _into(matrix: Array, sizes: Array) -> Transform:
    edges = edges_of(0 * sizes[:, 0], 0 * sizes[:, 0], sizes[:, 1], sizes[:, 0])
    return Transform(matrix, edges, edges)


def _spans(way: list[Transform], frame: Size) -> Array:
    xp, so_far, parts = namespace(way[-1].window), affine(), []
    for matrix, window, _ in way:
        so_far = product(matrix, so_far)
        parts.append(product(planes_of(window - ON_THE_EDGE), so_far))
    planes = xp.concatenate(parts, axis=1)[:, None]
    across, down, depth = (planes[..., part] for part in range(3))
    depth = depth + down * (np.arange(frame.height)[:, None] + 0.5)
    reach = xp.clip(depth / xp.maximum(xp.abs(across), 1e-30), -frame.width, frame.width)
    first = xp.max(xp.where(across >= 0, -reach, 0 * reach), axis=-1)
    stop = xp.min(xp.where(across >= 0, 0 * reach + frame.width, reach), axis=-1)
    return xp.asarray(xp.ceil(xp.stack([first, stop], axis=-1) - 0.5), np.int32)
