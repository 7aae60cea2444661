"""Move boxes, outlines and keypoints along their rows' trails.

Shapes stay open here, so no number of objects or joints compiles anything. Only the clipping is
compiled, for blocks of real objects: padding costs nothing.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from augviz.engine.trails import Trails
from augviz.errors import DataError
from augviz.kernels import clipping
from augviz.sizes import Size, fit_mapping

_BLOCK_POINTS = 2048
_CORNERS = [[0, 1], [2, 1], [2, 3], [0, 3]]
_ON_THE_EDGE = 1e-4  # pixels; float32 coordinates of a point on the border may be this far out


class Objects(NamedTuple):
    """A kind that was not given has K or P of 0, or all its classes -1."""

    boxes: tf.Tensor
    """[B, N, 4], float64 as all coordinates are."""
    classes: tf.Tensor
    """[B, N], int64."""
    outlines: tf.Tensor
    """[B, N, P, 2]."""
    keypoints: tf.Tensor
    """[B, N, K, 3]."""


class Rules(NamedTuple):
    min_visibility: tf.Tensor
    mirrored_joints: tf.Tensor
    """[K], the joint that each becomes in a mirror."""


SPECS = (
    Objects(
        tf.TensorSpec([None, None, 4], tf.float64),
        tf.TensorSpec([None, None], tf.int64),
        tf.TensorSpec([None, None, None, 2], tf.float64),
        tf.TensorSpec([None, None, None, 3], tf.float64),
    ),
    Rules(tf.TensorSpec([], tf.float64), tf.TensorSpec([None], tf.int32)),
)


def rules_for(objects: Objects, min_visibility: float, pairs: Sequence[tuple[int, int]]) -> Rules:
    joints, needed = objects.keypoints.shape[2], 1 + max(map(max, pairs), default=-1)
    if joints and needed > joints:
        raise DataError(
            f"The policy's 'flip_pairs' names keypoint {needed - 1}, and these have only {joints}, "
            "counted from 0."
        )
    steps = np.zeros(needed + 1, np.int32)
    for one, other in pairs:
        steps[one], steps[other] = other - one, one - other
    order = tf.range(tf.shape(objects.keypoints)[2])
    order += tf.gather(steps, tf.minimum(order, needed))
    return Rules(tf.constant(min_visibility, tf.float64), order)


def fitted(objects: Objects, given: Size, source: Size, fit: str) -> Objects:
    """Boxes clipped to their image, and everything where the first fit puts it."""
    boxes, classes, outlines, keypoints = objects
    is_real = (classes >= 0)[..., None]
    inside = tf.clip_by_value(boxes, 0, np.tile(given[::-1], 2).astype(float))
    # One that misses its image altogether stays outside, to be dropped.
    misses = tf.reduce_any((inside[..., 2:] <= inside[..., :2]), -1, True)
    if given == source:
        return objects._replace(boxes=tf.where(is_real & ~misses, inside, boxes))
    scale, shift = fit_mapping(given, source, fit)
    moved = tf.where(misses, boxes, inside) * np.tile(scale, 2) + np.tile(shift, 2)
    joints = keypoints * np.append(scale, 1) + np.append(shift, 0)
    return Objects(
        tf.where(is_real, moved, boxes),
        classes,
        outlines * scale + shift,
        tf.where(keypoints[..., 2:] > 0, joints, keypoints),
    )


def joined(followed: Objects, mixes: Sequence[bool], like: Objects) -> Objects:
    """One list a row: its own objects, then those brought in by the `mixes` that are on."""
    idle = sum(1 << number for number, is_on in enumerate(mixes) if not is_on)
    groups = [group for group in range(1 << len(mixes)) if not group & idle]

    def join(part: tf.Tensor, given: tf.Tensor) -> tf.Tensor:
        rows, count, *inner = given.shape
        together = tf.concat([part[:, group] for group in groups], axis=1)
        together.set_shape([rows, count and count * len(groups), *inner])
        return together

    return Objects(*map(join, followed, like))


def follow(objects: Objects, rules: Rules, trails: Trails, origins: Sequence[int]) -> Objects:
    """The objects of each origin, on a new second axis: [B, origins, N, ...]."""
    groups = sorted(set(origins))
    rows = tf.shape(objects.classes)[0]
    sources = (tf.range(rows)[:, None] - [group.bit_count() for group in groups]) % rows
    boxes, classes, outlines, keypoints = (tf.gather(part, sources) for part in objects)
    forward = tf.gather(trails.forward, [origins.index(group) for group in groups], axis=1)
    boxes, classes = _boxes(boxes, classes, outlines, forward, trails, origins, rules)
    # Otherwise a partner that was not mixed in would leave its outlines behind.
    shows = tf.reduce_any(trails.shows[:, None] & np.equal.outer(groups, origins), axis=2)
    outlines = clipping.project(outlines, forward[:, :, None])
    outlines = tf.where(shows[..., None, None, None], outlines, 0)
    return Objects(boxes, classes, outlines, _keypoints(keypoints, forward, trails, origins, rules))


def _boxes(
    boxes: tf.Tensor,
    classes: tf.Tensor,
    outlines: tf.Tensor,
    forward: tf.Tensor,
    trails: Trails,
    origins: Sequence[int],
    rules: Rules,
) -> tuple[tf.Tensor, tf.Tensor]:
    real = tf.where(classes >= 0)  # each a row, an origin and a place
    row, group = real[:, 0], real[:, 1]
    corners = tf.gather(tf.gather_nd(boxes, real), _CORNERS, axis=1)
    matrices = tf.gather_nd(forward, real[:, :2])
    rings = _rings(corners, tf.boolean_mask(outlines, classes >= 0))

    pairs = tf.where(tf.gather(trails.shows, row) & tf.equal(group[:, None], origins))
    owner, count = pairs[:, 0], tf.shape(real)[0]
    planes = tf.gather_nd(trails.planes, tf.stack([tf.gather(row, owner), pairs[:, 1]], axis=1))
    parts = _clip_in_blocks(tf.gather(rings, owner), planes, tf.gather(matrices, owner))
    low = tf.math.unsorted_segment_min(parts.bounds[:, :2], owner, count)
    high = tf.math.unsorted_segment_max(parts.bounds[:, 2:], owner, count)
    whole, left = (
        clipping.signed_area(rings),
        tf.math.unsorted_segment_sum(parts.area, owner, count),
    )
    share = tf.where(tf.abs(whole) > 1e-9, left / whole, 1)  # a line or a point has no area
    is_kept = (share >= tf.maximum(rules.min_visibility - 1e-6, 1e-6)) & (low[:, 0] <= high[:, 0])

    # A box that is whole and still upright is simply moved, and stays as its author drew it.
    moved = clipping.project(corners, matrices)
    is_upright = tf.reduce_all(tf.reduce_min(tf.abs(moved[:, 1:3] - moved[:, :2]), 2) < 1e-7, 1)
    as_drawn = tf.concat([tf.reduce_min(moved, axis=1), tf.reduce_max(moved, axis=1)], axis=1)
    cut = tf.round(tf.concat([low, high], axis=1) * 2.0**20) * 2.0**-20  # drops the planes' hairs
    result = tf.where((is_upright & (share > 1 - 1e-6))[:, None], as_drawn, cut)
    return (
        tf.tensor_scatter_nd_update(boxes, real, tf.where(is_kept[:, None], result, 0)),
        tf.tensor_scatter_nd_update(
            classes, real, tf.where(is_kept, tf.gather_nd(classes, real), -1)
        ),
    )


def _rings(corners: tf.Tensor, outlines: tf.Tensor) -> tf.Tensor:
    """Each object's outline, or its box's corners if that has no area. P is a power of two."""
    points = tf.shape(outlines)[1]
    lengths = 2 ** tf.range(2, 24)
    place = tf.range(tf.reduce_min(tf.where(lengths >= points, lengths, lengths[-1])))
    both = tf.concat([corners, outlines], axis=1)
    traced = tf.gather(both, 4 + tf.minimum(place, points - 1), axis=1)
    is_traced = tf.abs(clipping.signed_area(traced)) > 1e-9
    return tf.where(is_traced[:, None, None], traced, tf.gather(both, tf.minimum(place, 3), axis=1))


def _clip_in_blocks(rings: tf.Tensor, planes: tf.Tensor, matrices: tf.Tensor) -> clipping.Clipped:
    count = tf.shape(rings)[0]
    block = tf.maximum(_BLOCK_POINTS // tf.shape(rings)[1], 1)
    blocks = count // block + 1

    def in_blocks(part: tf.Tensor) -> tf.Tensor:
        padded = tf.pad(part, [[0, blocks * block - count], [0, 0], [0, 0]])
        return tf.reshape(padded, [blocks, block, tf.shape(part)[1], part.shape[2]])

    bounds, area = tf.map_fn(
        lambda parts: _clip(*parts),
        [in_blocks(part) for part in (rings, planes, matrices)],
        fn_output_signature=clipping.Clipped(tf.float64, tf.float64),
        parallel_iterations=4,
    )
    return clipping.Clipped(tf.reshape(bounds, [-1, 4])[:count], tf.reshape(area, [-1])[:count])


_clip = tf.function(
    clipping.clip,
    jit_compile=True,
    autograph=False,
    input_signature=[
        tf.TensorSpec([None, None, 2], tf.float64),
        tf.TensorSpec([None, clipping.SIDES, 3], tf.float64),
        tf.TensorSpec([None, 3, 3], tf.float64),
    ],
)


def _keypoints(
    keypoints: tf.Tensor, forward: tf.Tensor, trails: Trails, origins: Sequence[int], rules: Rules
) -> tf.Tensor:
    points, visibility = keypoints[..., :2], keypoints[..., 2:]
    rows, _, count, joints, _ = tf.unstack(tf.shape(keypoints))
    flat = tf.reshape(tf.gather(points, origins, axis=1), [rows, len(origins), count * joints, 2])
    depths = tf.matmul(flat, trails.planes[..., :2], transpose_b=True)
    depths += trails.planes[:, :, None, :, 2]
    in_piece = (tf.reduce_min(depths, axis=-1) > -_ON_THE_EDGE) & trails.shows[..., None]
    belongs = np.equal.outer(sorted(set(origins)), origins)[..., None]
    in_view = tf.reshape(tf.reduce_any(in_piece[:, None] & belongs, axis=2), tf.shape(visibility))
    # A joint that was never labelled has no place to move.
    points = tf.where(visibility > 0, clipping.project(points, forward[:, :, None]), points)
    moved = tf.concat([points, tf.where(in_view | (visibility <= 0), visibility, 0)], axis=-1)
    is_mirrored = tf.linalg.det(forward)[..., None, None, None] < 0
    return tf.where(is_mirrored, tf.gather(moved, rules.mirrored_joints, axis=3), moved)
