"""Work out from the draws which part of each photo is read, and at what scale.

That part is filtered into a *tile*, along the photo's own axes. Where the frame's axes are the
same, the tile's pixels are the frame's. A turned or slanted frame is interpolated from a finer one.
"""

import math
from functools import reduce
from typing import NamedTuple

import numpy as np

from augviz.engine import lead
from augviz.engine.lead import ON_THE_EDGE
from augviz.engine.plan import Plan
from augviz.engine.records import TableLayout
from augviz.kernels.arrays import Array, namespace, take
from augviz.kernels.clipping import CORNERS
from augviz.kernels.matrices import affine, product
from augviz.kernels.resample import FOR_CROPS, Filter
from augviz.kernels.warp import Transform
from augviz.ops import Kind
from augviz.ops.registry import call
from augviz.sizes import Size

_FINER = math.sqrt(2)
"""The filter and the interpolation then blur as much as one filter at the frame's scale."""
_FAR = 1e9


class Tiling(NamedTuple):
    """Each has a row for each photo. Pairs are (x, y)."""

    region: Array
    """[B, 2, 2]: the first pixel that may be read, and the stop."""
    box: Array
    """[B, 2, 2]: the corners of what becomes the tile, from the region's first pixel."""
    count: Array
    """[B, 2]: the tile's pixels."""
    filter: Array
    """[B], a place in `filters_of`."""
    to_tile: Array
    to_photo: Array
    """[B, 3, 3], from the frame."""
    spans: Array
    size: Array
    """[B, 2]: the photo's height and width."""


def filters_of(plan: Plan) -> tuple[Filter, ...]:
    steps = [step for step in plan.walk() if step.leads]
    for_crops = (FOR_CROPS for step in steps if step.op.kind is Kind.WINDOW)
    named = (call(step.op.resampling, step.settings) for step in steps if step.op.resampling)
    return tuple(dict.fromkeys([Filter(), *for_crops, *named]))


def largest_tile(frame: Size) -> Size:
    side = math.ceil(_FINER * math.hypot(*frame)) + 8
    return Size(side, side)


def stays_upright(plan: Plan) -> bool:
    """Then no tile is larger than the frame."""
    return all(s.op.upright or s.op.kind is not Kind.MATRIX for s in plan.walk() if s.leads)


def tiling(layout: TableLayout, table: Array) -> Tiling:
    xp, frame, route = namespace(table), layout.plan.source, lead.route(layout, table)
    photo, most = route[-1].window[:, 2:], largest_tile(frame).width
    to_photo, low, high = _seen(route, frame, layout.plan.border == "reflect")
    to_photo, footprint, is_aligned = _at_centre(to_photo, frame)

    margin = xp.where(is_aligned, 0 * footprint, xp.maximum(footprint, 1))
    first = xp.clip(xp.floor(low - margin + ON_THE_EDGE), 0, photo - 1)
    stop = xp.clip(xp.ceil(high + margin - ON_THE_EDGE), first + 1, photo)
    fine = xp.minimum(xp.ceil((stop - first) * _FINER / footprint - ON_THE_EDGE), stop - first)

    # Of the frame's pixels, those that lie wholly on the photo. One that is cut copies the next.
    phase = to_photo[:, :2, 2]
    skipped = xp.ceil((low - phase) / footprint - ON_THE_EDGE)
    whole = xp.floor((high - phase) / footprint + ON_THE_EDGE) - skipped
    count = xp.clip(xp.where(is_aligned, whole, fine), 1, most)
    start = xp.where(is_aligned, phase + skipped * footprint, first)
    step = xp.where(is_aligned, footprint, (stop - first) / count)

    back = affine(
        1 / step[:, 0], 0, -(start / step)[:, 0], 0, 1 / step[:, 1], -(start / step)[:, 1]
    )
    to_tile = product(back, to_photo)
    # Pillow takes float32 corners, which hold these steps exactly. The odd half avoids ties.
    start, end = (
        xp.floor((at - first) * 256 + 0.5001) / 256 for at in (start, start + step * count)
    )
    start = xp.clip(start, 0, stop - first - 1 / 256)
    return Tiling(
        region=xp.stack([first, stop], axis=1),
        box=xp.stack([start, xp.clip(end, start + 1 / 256, stop - first)], axis=1),
        count=count,
        filter=_chosen_filter(layout, table),
        to_tile=xp.where(is_aligned[..., None], xp.around(to_tile), to_tile),
        to_photo=to_photo,
        spans=lead.unfilled(layout, table),
        size=table[:, :2],
    )


def _seen(route: list[Transform], frame: Size, reflects: bool) -> tuple[Array, Array, Array]:
    """The whole way's matrix, and bounds of what the frame and every window show of the photo."""
    xp, so_far, bounds = namespace(route[-1].window), affine(), []
    for matrix, window, _ in reversed(route):
        bounds.append(_bounds(window, so_far))
        so_far = product(so_far, matrix)
    first, last = _bounds(np.array([[0.0, 0, frame.width, frame.height]]), so_far)
    lows, highs = zip(*bounds, strict=True)
    low, high = reduce(xp.maximum, lows), reduce(xp.minimum, highs)
    if reflects:  # what lies past one edge shows what lies before it, but for the edge's pixel
        pixel = xp.maximum(xp.sum(xp.abs(so_far[:, :2, :2] / so_far[:, 2:, 2:]), axis=-1), 1.0)
        first, last = (
            xp.minimum(first, 2 * high - last - pixel),
            xp.maximum(last, 2 * low - first + pixel),
        )
    return so_far, xp.maximum(low, first), xp.minimum(high, last)


def _bounds(window: Array, matrix: Array) -> tuple[Array, Array]:
    """There are none if a corner lies beyond a perspective's horizon."""
    xp, corners = namespace(window, matrix), take(window, CORNERS, axis=1)
    x, y, matrix = corners[..., :1], corners[..., 1:], matrix[:, None]
    moved = matrix[..., 0] * x + matrix[..., 1] * y + matrix[..., 2]
    is_whole = xp.all(moved[..., 2:] > 0, axis=1)
    points = moved[..., :2] / xp.maximum(moved[..., 2:], 1e-30)
    low, high = xp.min(points, axis=1), xp.max(points, axis=1)
    return xp.where(is_whole, low, 0 * low - _FAR), xp.where(is_whole, high, 0 * high + _FAR)


def _at_centre(matrix: Array, frame: Size) -> tuple[Array, Array, Array]:
    """The matrix with a depth of 1 there, a pixel's extent on the photo, and whether axes agree."""
    xp = namespace(matrix)
    centre = xp.sum(matrix * np.array([frame.width / 2, frame.height / 2, 1]), axis=-1)
    matrix, centre = matrix / centre[:, 2:, None], centre / centre[:, 2:]
    slopes = xp.abs(matrix[:, :2, :2] - centre[:, :2, None] * matrix[:, 2:, :2])
    footprint = xp.maximum(xp.hypot(slopes[..., 0], slopes[..., 1]), 1e-9)
    skew = xp.min(slopes, axis=-1) / footprint + xp.abs(matrix[:, 2, :2])
    return matrix, footprint, xp.max(skew, axis=1, keepdims=True) < 1e-10


def _chosen_filter(layout: TableLayout, table: Array) -> Array:
    """A plain fit has the same pixels as under a `source_size`, and a step's own filter wins."""
    xp, filters = namespace(table), filters_of(layout.plan)
    cropped = named = xp.zeros(table.shape[0], np.int32) - 1
    for step, draw in lead.leading(layout, table) if filters[1:] else ():
        if hook := step.op.resampling:
            own = np.int32(filters.index(call(hook, step.settings)))
            named = xp.where(draw.applied, own, named)
        elif step.op.kind is Kind.WINDOW:
            cuts = draw.applied & xp.any(xp.abs(draw.matrix - affine()) > 1e-9, axis=(1, 2))
            cropped = xp.where(cuts, np.int32(filters.index(FOR_CROPS)), cropped)
    return xp.where(named >= 0, named, xp.maximum(cropped, np.int32(0)))
