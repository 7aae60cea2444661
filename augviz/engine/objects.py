"""Move boxes, outlines and keypoints along their rows' trails.

Shapes stay open here, so no number of objects or joints compiles anything.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from augviz.engine.boxes import move_boxes
from augviz.engine.trails import Trails
from augviz.kernels import clipping
from augviz.policy import Policy
from augviz.policy.policy import setting
from augviz.sizes import Size, fit_mapping

_ON_THE_EDGE = 1e-4  # pixels; float32 coordinates of a point on the border may be this far out
_AS_THEY_ARE = np.repeat([[-np.inf], [np.inf], [1], [0]], 2, axis=1)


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
    """The numbers that `follow` needs beside the draws."""

    frames: tf.Tensor
    """[4, 2], each as (x, y): the corners that boxes are clipped to, then a scale and a shift."""
    min_visibility: tf.Tensor
    joint_swaps: tf.Tensor
    """How far a mirror moves each joint in the list. It ends with a 0, for all further ones."""
    origins: tf.Tensor
    """Those whose objects are returned: all but the ones through a mix that is off."""

    @classmethod
    def of(cls, policy: Policy, given: Size | None, source: Size, mixes: Sequence[bool]) -> "Rules":
        """With no `given` size, the objects have been through the first fit already."""
        frames = _AS_THEY_ARE
        if given:
            frames = np.stack(
                [(0, 0), given[::-1], *fit_mapping(given, source, setting(policy, "fit"))]
            )
        pairs = setting(policy, "flip_pairs")
        swaps = np.zeros(2 + max(map(max, pairs), default=-1), np.int32)
        for one, other in pairs:
            swaps[one], swaps[other] = other - one, one - other
        idle = sum(1 << number for number, is_on in enumerate(mixes) if not is_on)
        return cls(
            tf.constant(frames),
            tf.constant(setting(policy, "min_visibility"), tf.float64),
            tf.constant(swaps),
            tf.constant([origin for origin in range(1 << len(mixes)) if not origin & idle]),
        )


SPECS = (
    Objects(
        tf.TensorSpec([None, None, 4], tf.float64),
        tf.TensorSpec([None, None], tf.int64),
        tf.TensorSpec([None, None, None, 2], tf.float64),
        tf.TensorSpec([None, None, None, 3], tf.float64),
    ),
    Rules(
        tf.TensorSpec([4, 2], tf.float64),
        tf.TensorSpec([], tf.float64),
        tf.TensorSpec([None], tf.int32),
        tf.TensorSpec([None], tf.int32),
    ),
)


def follow(objects: Objects, rules: Rules, trails: Trails, origins: Sequence[int]) -> Objects:
    """One list a row: its own objects, then those that mixes brought in."""
    groups = sorted(set(origins))
    rows = tf.shape(objects.classes)[0]
    sources = (tf.range(rows)[:, None] - [group.bit_count() for group in groups]) % rows
    # From here each is [B, origins, N, ...].
    placed = fitted(objects, rules.frames)
    boxes, classes, outlines, keypoints = (tf.gather(part, sources) for part in placed)
    forward = tf.gather(trails.forward, [origins.index(group) for group in groups], axis=1)
    boxes, classes = move_boxes(
        boxes, classes, outlines, forward, trails, origins, rules.min_visibility
    )
    # Otherwise a partner that was not mixed in would leave its outlines behind.
    shows = tf.reduce_any(trails.shows[:, None] & np.equal.outer(groups, origins), axis=2)
    outlines = clipping.project(outlines, forward[:, :, None])
    outlines = tf.where(shows[..., None, None, None], outlines, 0)
    moved = boxes, classes, outlines, _keypoints(keypoints, forward, trails, origins, rules)
    return Objects(*(_joined(tf.gather(part, rules.origins, axis=1)) for part in moved))


def fitted(objects: Objects, frames: tf.Tensor) -> Objects:
    """Boxes clipped to their image, and everything where the first fit puts it."""
    boxes, classes, outlines, keypoints = objects
    low, high, scale, shift = tf.unstack(tf.tile(frames, [1, 2]))
    inside = tf.minimum(tf.maximum(boxes, low), high) * scale + shift
    joints = tf.concat([keypoints[..., :2] * scale[:2] + shift[:2], keypoints[..., 2:]], axis=-1)
    return Objects(
        tf.where((classes >= 0)[..., None], inside, boxes),
        classes,
        outlines * scale[:2] + shift[:2],
        tf.where(keypoints[..., 2:] > 0, joints, keypoints),
    )


def _joined(part: tf.Tensor) -> tf.Tensor:
    rows, origins, count, *inner = tf.unstack(tf.shape(part))
    return tf.reshape(part, [rows, origins * count, *inner])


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
    order = tf.range(joints)
    order += tf.gather(rules.joint_swaps, tf.minimum(order, tf.size(rules.joint_swaps) - 1))
    return tf.where(is_mirrored, tf.gather(moved, order, axis=3), moved)
