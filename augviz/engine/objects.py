"""Move boxes, outlines and keypoints along their rows' trails.

Shapes stay open here, so no number of objects or joints compiles anything.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from augviz.engine.boxes import move_boxes
from augviz.engine.trails import Trails
from augviz.errors import DataError
from augviz.kernels import clipping
from augviz.sizes import Size, fit_mapping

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
    if given == source:
        return objects._replace(boxes=tf.where(is_real, inside, boxes))
    scale, shift = fit_mapping(given, source, fit)
    moved = inside * np.tile(scale, 2) + np.tile(shift, 2)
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
    boxes, classes = move_boxes(
        boxes, classes, outlines, forward, trails, origins, rules.min_visibility
    )
    # Otherwise a partner that was not mixed in would leave its outlines behind.
    shows = tf.reduce_any(trails.shows[:, None] & np.equal.outer(groups, origins), axis=2)
    outlines = clipping.project(outlines, forward[:, :, None])
    outlines = tf.where(shows[..., None, None, None], outlines, 0)
    return Objects(boxes, classes, outlines, _keypoints(keypoints, forward, trails, origins, rules))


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
