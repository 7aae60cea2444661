"""Exactly what a convex region leaves of a polygon, in tensors of fixed shape.

A region is a set of planes (a, b, c), and holds the points with a·x + b·y + c ≥ 0 for all of them.
No clipped polygon is ever built. Its border is the parts of the polygon's edges that lie in the
region, and the parts of the region's sides that lie in the polygon; area and bounds follow.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from augviz.kernels.arrays import Array, Tensor, namespace
from augviz.kernels.xla import barrier
from augviz.lazy import tf

SIDES = 16
"""A region is cut down to its longest sides. Ten rotations in a row leave the rest tiny."""
CORNERS = np.array([[0, 1], [2, 1], [2, 3], [0, 3]])
"""Of a box, clockwise, as places among its edges."""
_BLOCK_POINTS = 2048
_FAR, _OUT_OF_SIGHT = 1e12, 1e7
# In pixels. Each plane moves out by its own multiple of this, so no two lines coincide.
_HAIR = 1e-9
_NORMALS = np.array([[1.0, 0, 0], [0, 1, 0], [-1, 0, 0], [0, -1, 0]])
_OFFSETS = np.array([[0.0, 0, -1], [0, 0, -1], [0, 0, 1], [0, 0, 1]])


class Clipped(NamedTuple):
    bounds: Tensor
    """[O, 4] after the matrix: left, top, right, bottom. Reversed where nothing is left."""
    area: Tensor
    """[O] before the matrix, signed as `signed_area` is."""


def planes_of(windows: Array) -> Array:
    """[..., 4, 3] from left, top, right and bottom."""
    return windows[..., None] * _OFFSETS + _NORMALS


def simplify(planes: Array) -> tuple[Array, Array]:
    """From [B, R, H, 3] planes, the `SIDES` that bound each region, and whether it has any area."""
    xp = namespace(planes)
    planes = planes / xp.maximum(xp.hypot(planes[..., :1], planes[..., 1:2]), 1e-30)
    planes = barrier(planes + np.outer(np.arange(planes.shape[-2]) + 1, [0, 0, _HAIR]))
    if xp is np:  # most are those of idle steps, and the work grows with their square
        planes = planes[:, :, (planes[..., 2] < _OUT_OF_SIGHT).any(axis=(0, 1))]
    start, end = _extents(planes)
    lengths = barrier(xp.maximum(end - start, 0))
    area = xp.sum(planes[..., 2] * lengths, axis=-1) / 2
    kept = _longest(planes, lengths, min(SIDES, planes.shape[-2]))
    idle = np.broadcast_to([0.0, 0, 1], [*kept.shape[:-2], SIDES - kept.shape[-2], 3])
    return xp.concatenate([kept, idle], axis=-2), area > 1e-3


def _longest(planes: Array, lengths: Array, count: int) -> Array:
    if isinstance(planes, np.ndarray):
        order = np.argsort(-lengths.astype(np.float32), kind="stable")
        return np.take_along_axis(planes, order[..., :count, None], axis=-2)
    order = tf.math.top_k(tf.cast(lengths, tf.float32), count).indices
    return tf.gather(planes, order, batch_dims=2)


def signed_area(rings: Array) -> Array:
    xp = namespace(rings)
    after = xp.concatenate([rings[..., 1:, :], rings[..., :1, :]], axis=-2)
    return xp.sum(rings[..., 0] * after[..., 1] - rings[..., 1] * after[..., 0], axis=-1) / 2


def clip(rings: Tensor, planes: Tensor, matrices: Tensor) -> Clipped:
    """Cut polygons [O, P, 2] by simplified regions [O, H, 3], then send them through [O, 3, 3]."""
    x, y = rings[..., :1], rings[..., 1:]
    next_x, next_y = (tf.concat([v[:, 1:], v[:, :1]], axis=1) for v in (x, y))
    a, b, c = (planes[:, None, :, n] for n in range(3))
    depth = barrier(a * x + b * y + c)  # [O, P, H]
    next_depth = tf.concat([depth[:, 1:], depth[:, :1]], axis=1)
    enters, leaves = (depth < 0) & (next_depth >= 0), (depth >= 0) & (next_depth < 0)
    crossing = barrier(depth / tf.where(enters | leaves, depth - next_depth, 1))
    touches = (depth >= 0) | (next_depth >= 0)
    first = barrier(tf.reduce_max(tf.where(touches, tf.where(enters, crossing, 0), 2), -1, True))
    last = barrier(tf.reduce_min(tf.where(leaves, crossing, 1), -1, True))
    twice_area = tf.reduce_sum((x * next_y - y * next_x) * tf.maximum(last - first, 0), [1, 2])

    start, end = (barrier(extent[:, None]) for extent in _extents(planes))
    along = b * (x + crossing * (next_x - x)) - a * (y + crossing * (next_y - y))
    turn = tf.cast(enters, tf.float64) - tf.cast(leaves, tf.float64)
    turn = tf.where(start < end, turn, 0)
    twice_area += tf.reduce_sum(c * turn * (tf.minimum(tf.maximum(along, start), end)), [1, 2])
    holds_corner = tf.not_equal(tf.reduce_sum(tf.where(along > start, turn, 0), axis=1), 0)

    is_border = ((first <= last) & ~_bridges(x, y, next_x, next_y))[..., 0]

    def ends(own: Tensor, after: Tensor, corners: Tensor) -> Tensor:
        on_edges = [(own + share * (after - own))[..., 0] for share in (first, last)]
        return tf.concat([*on_edges, corners[:, 0]], axis=1)

    xs, ys = ends(x, next_x, b * start - a * c), ends(y, next_y, -a * start - b * c)
    points = barrier(project(tf.stack([xs, ys], axis=-1), matrices))
    counts = tf.concat([is_border, is_border, holds_corner], axis=1)[..., None]
    low = tf.reduce_min(tf.where(counts, points, _FAR), axis=1)
    high = tf.reduce_max(tf.where(counts, points, -_FAR), axis=1)
    return Clipped(tf.concat([low, high], axis=1), twice_area / 2)


def clip_in_blocks(rings: Tensor, planes: Tensor, matrices: Tensor) -> Clipped:
    """`clip` for any number of polygons. Only their points, up to a power of two, compile."""
    count, points, lengths = tf.shape(rings)[0], tf.shape(rings)[1], 2 ** tf.range(2, 24)
    length = tf.reduce_min(tf.where(lengths >= points, lengths, lengths[-1]))
    rings = tf.gather(rings, tf.minimum(tf.range(length), points - 1), axis=1)
    block = tf.maximum(_BLOCK_POINTS // length, 1)
    blocks = count // block + 1

    def in_blocks(part: Tensor) -> Tensor:
        padded = tf.pad(part, [[0, blocks * block - count], [0, 0], [0, 0]])
        return tf.reshape(padded, [blocks, block, tf.shape(part)[1], part.shape[2]])

    bounds, area = tf.map_fn(
        lambda parts: _compiled_clip()(*parts),
        [in_blocks(part) for part in (rings, planes, matrices)],
        fn_output_signature=Clipped(tf.float64, tf.float64),
        parallel_iterations=4,
    )
    return Clipped(tf.reshape(bounds, [-1, 4])[:count], tf.reshape(area, [-1])[:count])


@cache
def _compiled_clip() -> Any:
    shapes = [None, None, 2], [None, SIDES, 3], [None, 3, 3]
    specs = [tf.TensorSpec(shape, tf.float64) for shape in shapes]
    return tf.function(clip, specs, jit_compile=True, autograph=False)


def project(points: Array, matrices: Array) -> Array:
    """Send points [..., P, 2] through matrices [..., 3, 3]."""
    x, y, rows = points[..., :1], points[..., 1:], matrices[..., None, :, :]
    moved = rows[..., 0] * x + rows[..., 1] * y + rows[..., 2]
    # A point beyond a perspective's horizon lands far outside the frame.
    return moved[..., :2] / namespace(moved).maximum(moved[..., 2:], 1e-9)


def _extents(planes: Array) -> tuple[Array, Array]:
    """Where each side starts and ends, along (b, -a) from its point nearest to the origin."""
    xp = namespace(planes)
    a, b, c = (planes[..., :, None, n] for n in range(3))
    other_a, other_b, other_c = (planes[..., None, :, n] for n in range(3))
    rate = other_a * b - other_b * a
    depth = other_c - c * (other_a * a + other_b * b) + np.eye(planes.shape[-2])
    is_parallel = abs(rate) < 1e-13
    meeting = -depth / xp.where(~is_parallel, rate, 1.0)
    start = xp.where(is_parallel, _FAR * -xp.sign(depth), xp.where(rate > 0, meeting, -_FAR))
    end = xp.where(~is_parallel & (rate < 0), meeting, _FAR)
    return xp.max(start, axis=-1), xp.min(end, axis=-1)


def _bridges(x: Tensor, y: Tensor, next_x: Tensor, next_y: Tensor) -> Tensor:
    """Edges that are also walked backwards. They join an object's parts, and are none of it."""
    here, there = x + np.pi * y, next_x + np.pi * next_y
    here, there = barrier(here), barrier(there)
    is_reverse = tf.equal(here, tf.transpose(there, [0, 2, 1]))
    is_reverse &= tf.equal(there, tf.transpose(here, [0, 2, 1]))
    return tf.reduce_any(is_reverse, -1, True)
