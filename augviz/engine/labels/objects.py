"""Move boxes, outlines and keypoints by what is visible of their rows.

Shapes stay open here, so no number of objects or joints compiles anything.
"""

from __future__ import annotations

import operator
from typing import NamedTuple

import numpy as np

from augviz.engine.labels.boxes import move_boxes
from augviz.engine.labels.visibility import Visible, origins
from augviz.engine.plan import Plan
from augviz.engine.programs import Definition
from augviz.kernels import clipping
from augviz.kernels.arrays import Array, Tensor, namespace, take
from augviz.lazy import tf
from augviz.policy import Policy

_ON_THE_EDGE = 1e-4  # pixels; float32 coordinates of a point on the border may be this far out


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


class Trail(NamedTuple):
    """What one leg of a plan tells the next of each object. With one leg, L is 0."""

    rings: Array
    """[B, N, L, 2], many points around what is left of it."""
    shares: Array
    """[B, N], how much that is."""


class Rules(NamedTuple):
    """The numbers that `follow` needs beside the draws."""

    min_visibility: Array
    joint_swaps: Array
    """How far a mirror moves each joint in the list. It ends with a 0, for all further ones."""
    origins: Array
    """Of each piece."""
    rows_back: Array
    """Of each origin."""
    returned: Array
    """The origins whose objects are returned: all but the ones through a mix that is off."""

    @classmethod
    def of(cls, policy: Policy, leg: Plan) -> Rules:
        pairs = policy.flip_pairs
        swaps = np.zeros(2 + max(map(max, pairs), default=-1), np.int32)
        for one, other in pairs:
            swaps[one], swaps[other] = other - one, one - other
        partners = {step.id: step.partners for step in policy.steps}
        most, (pieces, backs) = [partners[mix.path[0]] for mix in leg.mixes], origins(leg)
        returned = [n for n, own in enumerate(backs) if all(map(operator.le, own, most))]
        whole = (np.array(each, np.int32) for each in (pieces, [*map(sum, backs)], returned))
        return cls(np.array(policy.min_visibility, np.float64), swaps, *whole)


def define_follow(points: int) -> Definition:
    """`follow` for rings of up to a power of two of points, since their clipping compiles."""

    def run(*given: Tensor) -> list[Tensor]:
        parts = Objects(*given[:4]), Trail(*given[4:6]), Rules(*given[6:11]), Visible(*given[11:])
        return tf.nest.flatten(follow(*parts))

    def spec(*shape: int | None, dtype: tf.DType = tf.float64) -> tf.TensorSpec:
        return tf.TensorSpec(shape, dtype)

    lead, whole = (None, None), spec(None, dtype=tf.int32)
    specs = [
        *(spec(*lead, 4), spec(*lead, dtype=tf.int64), spec(*lead, None, 2), spec(*lead, None, 3)),
        *(spec(*lead, None, 2), spec(*lead), spec(), whole, whole, whole, whole),
        *(spec(*lead, 3, 3), spec(*lead, clipping.SIDES, 3), spec(*lead, dtype=tf.bool)),
    ]
    example = [[1 if side is None else side for side in each.shape] for each in specs]
    example[4][2] = points
    return Definition(run, specs, example=example)


def follow(objects: Objects, trail: Trail, rules: Rules, visible: Visible) -> tuple[Objects, Trail]:
    """One list a row: its own objects, then those that mixes brought in."""
    belongs = tf.equal(tf.range(tf.size(rules.rows_back))[:, None], rules.origins)  # of each piece
    rows = tf.shape(objects.classes)[0]
    sources = (tf.range(rows)[:, None] - rules.rows_back) % rows
    # From here each is [B, origins, N, ...].
    boxes, classes, outlines, keypoints, rings, shares = (
        tf.gather(part, sources) for part in (*objects, *trail)
    )
    forward = tf.gather(visible.forward, tf.argmax(tf.cast(belongs, tf.int32), axis=1), axis=1)
    unused = tf.shape(outlines)[3] * tf.sign(tf.shape(rings)[3])
    borders = tf.concat([outlines, rings], axis=3)[:, :, :, unused:]
    boxes, left = move_boxes(boxes, classes >= 0, borders, forward, visible, belongs)
    shares *= left
    is_dropped = (classes >= 0) & ~(shares >= tf.maximum(rules.min_visibility - 1e-6, 1e-6))
    boxes = tf.where(is_dropped[..., None], tf.zeros_like(boxes), boxes)
    classes = tf.where(is_dropped, -tf.ones_like(classes), classes)
    # Otherwise a partner that was not mixed in would leave its outlines behind.
    shows = tf.reduce_any(visible.shows[:, None] & belongs, axis=2)
    outlines, rings = (clipping.project(each, forward[:, :, None]) for each in (outlines, rings))
    outlines = tf.where(shows[..., None, None, None], outlines, 0)
    keypoints = _keypoints(keypoints, forward, visible, belongs, rules)
    moved = [
        _joined(tf.gather(part, rules.returned, axis=1))
        for part in (boxes, classes, outlines, keypoints, rings, shares)
    ]
    return Objects(*moved[:4]), Trail(*moved[4:])


def fitted(objects: Objects, frames: Array) -> Objects:
    """Boxes clipped to their image, and everything where the first fit puts it.

    `frames` is [4, 2], each as (x, y): the image's two corners, then a scale and a shift.
    """
    (boxes, classes, outlines, keypoints), xp = objects, namespace(objects.boxes)
    low, high, scale, shift = (xp.concatenate([frames[n]] * 2, axis=0) for n in range(4))
    inside = xp.minimum(xp.maximum(boxes, low), high) * scale + shift
    joints = xp.concatenate([keypoints[..., :2] * scale[:2] + shift[:2], keypoints[..., 2:]], -1)
    return Objects(
        xp.where((classes >= 0)[..., None], inside, boxes),
        classes,
        outlines * scale[:2] + shift[:2],
        xp.where(keypoints[..., 2:] > 0, joints, keypoints),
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
    first, second, third = tf.unstack(forward, axis=-2)
    volume = tf.reduce_sum(tf.linalg.cross(first, second) * third, axis=-1)
    is_mirrored = volume[..., None, None, None] < 0
    order = tf.range(joints)
    order += tf.gather(rules.joint_swaps, tf.minimum(order, tf.size(rules.joint_swaps) - 1))
    return tf.where(is_mirrored, tf.gather(moved, order, axis=3), moved)
