"""Move boxes, outlines and keypoints by what is visible of their rows.

Shapes stay open here, so no number of objects or joints compiles anything.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from augviz.engine.labels.boxes import move_boxes
from augviz.engine.labels.visibility import Visible
from augviz.engine.programs import Definition
from augviz.kernels import clipping
from augviz.kernels.arrays import Array, Tensor, namespace, take
from augviz.lazy import tf
from augviz.policy import Policy
from augviz.sizes import Size, fit_mapping

_ON_THE_EDGE = 1e-4  # pixels; float32 coordinates of a point on the border may be this far out
_AS_THEY_ARE = np.repeat([[-np.inf], [np.inf], [1], [0]], 2, axis=1)


class Objects(NamedTuple):
    """A kind that was not given has K or P of 0, or all its classes -1."""

    boxes: Array
    """[B, N, 4], float64 as all coordinates are."""
    classes: Array
    """[B, N], int64."""
    outlines: Array
    """[B, N, P, 2]."""
    keypoints: Array
    """[B, N, K, 3]."""


class Rules(NamedTuple):
    """The numbers that `follow` needs beside the draws."""

    frames: Array
    """[4, 2], each as (x, y): the corners that boxes are clipped to, then a scale and a shift."""
    min_visibility: Array
    joint_swaps: Array
    """How far a mirror moves each joint in the list. It ends with a 0, for all further ones."""
    origins: Array
    """Of each piece, as `visibility.origins` gives them."""
    returned: Array
    """The origins whose objects are returned: all but the ones through a mix that is off."""

    @classmethod
    def of(
        cls,
        policy: Policy,
        given: Size | None,
        source: Size,
        mixes: Sequence[bool],
        origins: Sequence[int],
    ) -> Rules:
        """With no `given` size, the objects have been through the first fit already."""
        frames = _AS_THEY_ARE
        if given:
            frames = np.stack([(0, 0), given[::-1], *fit_mapping(given, source, policy.fit)])
        pairs = policy.flip_pairs
        swaps = np.zeros(2 + max(map(max, pairs), default=-1), np.int32)
        for one, other in pairs:
            swaps[one], swaps[other] = other - one, one - other
        idle = sum(1 << number for number, is_on in enumerate(mixes) if not is_on)
        returned = [origin for origin in range(1 << len(mixes)) if not origin & idle]
        return cls(
            frames,
            np.array(policy.min_visibility, np.float64),
            swaps,
            np.array(origins, np.int32),
            np.array(returned, np.int32),
        )


def define_follow(points: int) -> Definition:
    """`follow` for outlines of up to a power of two of points, since their clipping compiles."""

    def run(*given: Tensor) -> Objects:
        return follow(Objects(*given[:4]), Rules(*given[4:9]), Visible(*given[9:]))

    def spec(*shape: int | None, dtype: tf.DType = tf.float64) -> tf.TensorSpec:
        return tf.TensorSpec(shape, dtype)

    lead, whole = (None, None), spec(None, dtype=tf.int32)
    specs = [
        *(spec(*lead, 4), spec(*lead, dtype=tf.int64), spec(*lead, None, 2), spec(*lead, None, 3)),
        *(spec(4, 2), spec(), whole, whole, whole),
        *(spec(*lead, 3, 3), spec(*lead, clipping.SIDES, 3), spec(*lead, dtype=tf.bool)),
    ]
    example = [[side or 1 for side in each.shape] for each in specs]
    example[2][2] = points
    return Definition(run, specs, example=example)


def follow(objects: Objects, rules: Rules, visible: Visible) -> Objects:
    """One list a row: its own objects, then those that mixes brought in."""
    groups = tf.range(tf.reduce_max(rules.origins) + 1)
    belongs = tf.equal(groups[:, None], rules.origins)  # [origins, pieces]
    rows = tf.shape(objects.classes)[0]
    rows_back = tf.cast(tf.raw_ops.PopulationCount(x=groups), tf.int32)
    sources = (tf.range(rows)[:, None] - rows_back) % rows
    # From here each is [B, origins, N, ...].
    placed = fitted(objects, rules.frames)
    boxes, classes, outlines, keypoints = (tf.gather(part, sources) for part in placed)
    forward = tf.gather(visible.forward, tf.argmax(belongs, axis=1), axis=1)
    boxes, classes = move_boxes(
        boxes, classes, outlines, forward, visible, belongs, rules.min_visibility
    )
    # Otherwise a partner that was not mixed in would leave its outlines behind.
    shows = tf.reduce_any(visible.shows[:, None] & belongs, axis=2)
    outlines = clipping.project(outlines, forward[:, :, None])
    outlines = tf.where(shows[..., None, None, None], outlines, 0)
    moved = boxes, classes, outlines, _keypoints(keypoints, forward, visible, belongs, rules)
    return Objects(*(_joined(tf.gather(part, rules.returned, axis=1)) for part in moved))


def fitted(objects: Objects, frames: Tensor) -> Objects:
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


def within_photos(objects: Objects, sizes: Array) -> Objects:
    """Boxes clipped to photos whose heights and widths are [B, 2]."""
    xp = namespace(objects.boxes)
    corner = take(sizes, np.array([1, 0, 1, 0]), axis=1)[:, None]
    return objects._replace(boxes=xp.minimum(xp.maximum(objects.boxes, 0), corner))


def _joined(part: Tensor) -> Tensor:
    rows, origins, count, *inner = tf.unstack(tf.shape(part))
    return tf.reshape(part, [rows, origins * count, *inner])


def _keypoints(
    keypoints: Tensor, forward: Tensor, visible: Visible, belongs: Tensor, rules: Rules
) -> Tensor:
    points, visibility = keypoints[..., :2], keypoints[..., 2:]
    rows, _, count, joints, _ = tf.unstack(tf.shape(keypoints))
    in_pieces = tf.gather(points, rules.origins, axis=1)
    flat = tf.reshape(in_pieces, [rows, tf.size(rules.origins), count * joints, 2])
    depths = tf.matmul(flat, visible.planes[..., :2], transpose_b=True)
    depths += visible.planes[:, :, None, :, 2]
    in_piece = (tf.reduce_min(depths, axis=-1) > -_ON_THE_EDGE) & visible.shows[..., None]
    in_origin = tf.reduce_any(in_piece[:, None] & belongs[..., None], axis=2)
    in_view = tf.reshape(in_origin, tf.shape(visibility))
    # A joint that was never labelled has no place to move.
    points = tf.where(visibility > 0, clipping.project(points, forward[:, :, None]), points)
    moved = tf.concat([points, tf.where(in_view | (visibility <= 0), visibility, 0)], axis=-1)
    is_mirrored = tf.linalg.det(forward)[..., None, None, None] < 0
    order = tf.range(joints)
    order += tf.gather(rules.joint_swaps, tf.minimum(order, tf.size(rules.joint_swaps) - 1))
    return tf.where(is_mirrored, tf.gather(moved, order, axis=3), moved)
