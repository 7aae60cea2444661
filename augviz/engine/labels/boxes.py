"""Find each box anew from what is left in view of its object.

The clipping is compiled for blocks of real objects, so padding costs nothing.
"""

from functools import cache
from typing import Any

from augviz.engine.labels.visibility import Visible
from augviz.kernels import clipping
from augviz.kernels.arrays import Tensor
from augviz.kernels.xla import places_of
from augviz.lazy import tf

_BLOCK_POINTS = 2048


def move_boxes(
    boxes: Tensor,
    is_real: Tensor,
    outlines: Tensor,
    forward: Tensor,
    visible: Visible,
    belongs: Tensor,
) -> tuple[Tensor, Tensor]:
    """Boxes [B, origins, N, 4] after the policy, and the share of each that is left in view.

    `belongs` tells which pieces come from each origin.
    """
    real = _indices(is_real)  # each a row, an origin and a place
    row, group = real[:, 0], real[:, 1]
    corners = tf.gather(tf.gather_nd(boxes, real), clipping.CORNERS, axis=1)
    matrices = tf.gather_nd(forward, real[:, :2])
    rings = _rings(corners, _rows_at(outlines, is_real))

    shows = tf.gather(visible.shows, row) & tf.gather(belongs, group)
    pairs, count = _indices(shows), tf.shape(real)[0]
    owner = pairs[:, 0]
    planes = tf.gather_nd(visible.planes, tf.stack([tf.gather(row, owner), pairs[:, 1]], axis=1))
    parts = _clip_in_blocks(tf.gather(rings, owner), planes, tf.gather(matrices, owner))
    owner = tf.where(tf.gather_nd(shows, pairs), owner, -1)  # which the sums leave out
    low = tf.math.unsorted_segment_min(parts.bounds[:, :2], owner, count)
    high = tf.math.unsorted_segment_max(parts.bounds[:, 2:], owner, count)
    whole, left = (
        clipping.signed_area(rings),
        tf.math.unsorted_segment_sum(parts.area, owner, count),
    )
    # A box without area is dropped. It is most likely padding, which padded_batch labels 0.
    share = tf.where(tf.abs(whole) > 1e-9, left / whole, 0)

    # A box that is whole and still upright is simply moved, and stays as its author drew it.
    moved = clipping.project(corners, matrices)
    is_upright = tf.reduce_all(tf.reduce_min(tf.abs(moved[:, 1:3] - moved[:, :2]), 2) < 1e-7, 1)
    as_drawn = tf.concat([tf.reduce_min(moved, axis=1), tf.reduce_max(moved, axis=1)], axis=1)
    cut = tf.round(tf.concat([low, high], axis=1) * 2.0**20) * 2.0**-20  # drops the planes' hairs
    cut = tf.abs(cut)  # and the sign of a zero
    result = tf.where((is_upright & (share > 1 - 1e-6))[:, None], as_drawn, cut)
    moved = tf.where(is_real[..., None], tf.tensor_scatter_nd_update(boxes, real, result), boxes)
    return moved, tf.scatter_nd(real, share, tf.shape(is_real))


def _indices(flags: Tensor) -> Tensor:
    places, sides = places_of(flags), tf.unstack(tf.maximum(tf.shape(flags), 1))
    indices: list[Tensor] = []
    for side in reversed(sides):
        indices.insert(0, places % side)
        places //= side
    return tf.stack(indices, axis=1)


def _rows_at(outlines: Tensor, flags: Tensor) -> Tensor:
    flat = tf.reshape(outlines, [tf.size(flags), tf.shape(outlines)[3], 2])
    return tf.gather(flat, places_of(flags))


def _rings(corners: Tensor, outlines: Tensor) -> Tensor:
    """Each object's outline, or its box's corners if that has no area. P is a power of two."""
    points = tf.shape(outlines)[1]
    lengths = 2 ** tf.range(2, 24)
    place = tf.range(tf.reduce_min(tf.where(lengths >= points, lengths, lengths[-1])))
    both = tf.concat([corners, outlines], axis=1)
    traced = tf.gather(both, 4 + tf.minimum(place, points - 1), axis=1)
    is_traced = tf.abs(clipping.signed_area(traced)) > 1e-9
    return tf.where(is_traced[:, None, None], traced, tf.gather(both, tf.minimum(place, 3), axis=1))


def _clip_in_blocks(rings: Tensor, planes: Tensor, matrices: Tensor) -> clipping.Clipped:
    count = tf.shape(rings)[0]
    block = tf.maximum(_BLOCK_POINTS // tf.shape(rings)[1], 1)
    blocks = count // block + 1

    def in_blocks(part: Tensor) -> Tensor:
        padded = tf.pad(part, [[0, blocks * block - count], [0, 0], [0, 0]])
        return tf.reshape(padded, [blocks, block, tf.shape(part)[1], part.shape[2]])

    bounds, area = tf.map_fn(
        lambda parts: _compiled_clip()(*parts),
        [in_blocks(part) for part in (rings, planes, matrices)],
        fn_output_signature=clipping.Clipped(tf.float64, tf.float64),
        parallel_iterations=4,
    )
    return clipping.Clipped(tf.reshape(bounds, [-1, 4])[:count], tf.reshape(area, [-1])[:count])


@cache
def _compiled_clip() -> Any:
    shapes = [None, None, 2], [None, clipping.SIDES, 3], [None, 3, 3]
    specs = [tf.TensorSpec(shape, tf.float64) for shape in shapes]
    return tf.function(clipping.clip, specs, jit_compile=True, autograph=False)
