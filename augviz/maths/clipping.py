"""Clip polygons to convex regions exactly, using only arrays of fixed shape.

A region is a set of half-planes (a, b, c), called `planes` in the code. It holds the points with
a·x + b·y + c ≥ 0 for all of them. The clipped polygon is never built. Its border consists of the
parts of the polygon's edges that lie in the region, and the parts of the region's sides that lie in
the polygon. Its area and its bounds are computed from those parts.
"""

from typing import NamedTuple

import numpy as np

from augviz.maths import xp
from augviz.maths.xp import Array

MOST_SIDES = 16
"""A region keeps only this many of its longest sides. Even after ten rotations the rest are tiny.
"""
CORNERS = np.array([[0, 1], [2, 1], [2, 3], [0, 3]])
"""Indices into (left, top, right, bottom) that give the four corners of a box, clockwise."""
_WORTH_SORTING = 256
"""From this many coordinates on, it pays to set aside the polygons that need no clipping."""
_FAR, _OUT_OF_SIGHT = 1e12, 1e7
# In pixels. Each plane moves out by its own multiple of this, so no two lines coincide.
_EPSILON = 1e-9
_NORMALS = np.array([[1.0, 0, 0], [0, 1, 0], [-1, 0, 0], [0, -1, 0]])
_OFFSETS = np.array([[0.0, 0, -1], [0, 0, -1], [0, 0, 1], [0, 0, 1]])


class Clipped(NamedTuple):
    bounds: Array
    """[O, 4]: left, top, right and bottom after the matrix. They are reversed if nothing is left.
    """
    area: Array
    """[O]: the area before the matrix, with the same sign as `signed_area` gives."""


def planes_of(windows: Array) -> Array:
    """Convert [..., 4] rectangles (left, top, right, bottom) to [..., 4, 3] half-planes."""
    return windows[..., None] * _OFFSETS + _NORMALS


def simplify(planes: Array) -> tuple[Array, Array]:
    """Drop redundant half-planes from [B, R, H, 3], and return whether each region has any area."""
    planes = planes / xp.maximum(xp.hypot(planes[..., :1], planes[..., 1:2]), 1e-30)
    planes = xp.barrier(planes + np.outer(np.arange(planes.shape[-2]) + 1, [0, 0, _EPSILON]))
    is_known, count = not xp.is_tensor(planes), MOST_SIDES
    if is_known:  # most planes come from steps that did nothing, and the cost is quadratic
        planes = planes[:, :, (planes[..., 2] < _OUT_OF_SIGHT).any(axis=(0, 1))]
    start, end = _extents(planes)
    lengths = xp.barrier(xp.maximum(end - start, 0.0))
    area = xp.sum(planes[..., 2] * lengths, axis=-1) / 2
    if is_known:
        count = min(count, max(1, np.count_nonzero(lengths, axis=-1).max()))
    longest = xp.largest_first(xp.asarray(lengths, np.float32), min(count, planes.shape[-2]))
    return xp.take_in_rows(planes, longest), area > 1e-3


def signed_area(polygons: Array) -> Array:
    after = xp.concatenate([polygons[..., 1:, :], polygons[..., :1, :]], axis=-2)
    return xp.sum(polygons[..., 0] * after[..., 1] - polygons[..., 1] * after[..., 0], axis=-1) / 2


def clip(polygons: Array, planes: Array, matrices: Array) -> Clipped:
    """Clip [O, P, 2] polygons to simplified [O, H, 3] regions, and apply [O, 3, 3] matrices."""
    if xp.is_tensor(polygons) or polygons.size < _WORTH_SORTING:
        return _clipped(polygons, planes, matrices)
    # Most objects are wholly in view or wholly out of it, and the others cost many times more.
    points = np.concatenate(
        [polygons.swapaxes(1, 2), np.ones_like(polygons[:, None, :, 0])], axis=1
    )
    depths = planes @ points
    is_whole, is_gone = depths.min(axis=(1, 2)) >= 0, (depths.max(axis=2) < 0).any(axis=1)
    moved = matrices @ points
    moved = moved[:, :2] / np.maximum(moved[:, 2:], 1e-9)
    bounds = np.concatenate([moved.min(axis=2), moved.max(axis=2)], axis=1)
    bounds[is_gone], area = (_FAR, _FAR, -_FAR, -_FAR), signed_area(polygons) * ~is_gone
    is_cut = ~(is_whole | is_gone)
    bounds[is_cut], area[is_cut] = _clipped(polygons[is_cut], planes[is_cut], matrices[is_cut])
    return Clipped(bounds, area)


def _clipped(polygons: Array, planes: Array, matrices: Array) -> Clipped:
    x, y = polygons[..., :1], polygons[..., 1:]
    next_x, next_y = (xp.concatenate([v[:, 1:], v[:, :1]], axis=1) for v in (x, y))
    a, b, c = (planes[:, None, :, n] for n in range(3))
    depth = xp.barrier(a * x + b * y + c)  # [O, P, H]
    next_depth = xp.concatenate([depth[:, 1:], depth[:, :1]], axis=1)
    enters, leaves = (depth < 0) & (next_depth >= 0), (depth >= 0) & (next_depth < 0)
    crossing = xp.barrier(depth / xp.where(enters | leaves, depth - next_depth, 1))
    touches = (depth >= 0) | (next_depth >= 0)
    entries = xp.where(touches, xp.where(enters, crossing, 0.0), 2.0)
    first = xp.barrier(xp.max(entries, -1, keepdims=True))
    last = xp.barrier(xp.min(xp.where(leaves, crossing, 1.0), -1, keepdims=True))
    twice_area = xp.sum((x * next_y - y * next_x) * xp.maximum(last - first, 0.0), (1, 2))

    start, end = (xp.barrier(extent[:, None]) for extent in _extents(planes))
    along = b * (x + crossing * (next_x - x)) - a * (y + crossing * (next_y - y))
    turn = xp.asarray(enters, np.float64) - xp.asarray(leaves, np.float64)
    turn = xp.where(start < end, turn, 0)
    twice_area += xp.sum(c * turn * (xp.minimum(xp.maximum(along, start), end)), (1, 2))
    holds_corner = xp.sum(xp.where(along > start, turn, 0), axis=1) != 0

    is_border = ((first <= last) & ~_bridges(x, y, next_x, next_y))[..., 0]

    def ends(own: Array, after: Array, corners: Array) -> Array:
        on_edges = [(own + share * (after - own))[..., 0] for share in (first, last)]
        return xp.concatenate([*on_edges, corners[:, 0]], axis=1)

    xs, ys = ends(x, next_x, b * start - a * c), ends(y, next_y, -a * start - b * c)
    points = xp.barrier(project(xp.stack([xs, ys], axis=-1), matrices))
    counts = xp.concatenate([is_border, is_border, holds_corner], axis=1)[..., None]
    low = xp.min(xp.where(counts, points, _FAR), axis=1)
    high = xp.max(xp.where(counts, points, -_FAR), axis=1)
    return Clipped(xp.concatenate([low, high], axis=1), twice_area / 2)


def project(points: Array, matrices: Array) -> Array:
    """Send points [..., P, 2] through matrices [..., 3, 3]."""
    x, y, rows = points[..., :1], points[..., 1:], matrices[..., None, :, :]
    moved = rows[..., 0] * x + rows[..., 1] * y + rows[..., 2]
    # A point beyond a perspective's horizon lands far outside the frame.
    return moved[..., :2] / xp.maximum(moved[..., 2:], 1e-9)


def _extents(planes: Array) -> tuple[Array, Array]:
    """Return each side's start and end, along (b, -a) from its point nearest to the origin."""
    a, b, c = (planes[..., :, None, n] for n in range(3))
    other_a, other_b, other_c = (planes[..., None, :, n] for n in range(3))
    rate = other_a * b - other_b * a
    depth = other_c - c * (other_a * a + other_b * b) + np.eye(planes.shape[-2])
    is_parallel = abs(rate) < 1e-13
    meeting = -depth / xp.where(~is_parallel, rate, 1.0)
    start = xp.where(is_parallel, _FAR * -xp.sign(depth), xp.where(rate > 0, meeting, -_FAR))
    end = xp.where(~is_parallel & (rate < 0), meeting, _FAR)
    return xp.max(start, axis=-1), xp.min(end, axis=-1)


def _bridges(x: Array, y: Array, next_x: Array, next_y: Array) -> Array:
    """Flag edges that the polygon also runs backwards. They only link an object's parts."""
    here, there = xp.barrier(x + np.pi * y), xp.barrier(next_x + np.pi * next_y)
    is_reverse = (here == xp.swapaxes(there, 1, 2)) & (there == xp.swapaxes(here, 1, 2))
    return xp.any(is_reverse, -1, keepdims=True)
