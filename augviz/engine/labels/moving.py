"""Move boxes, outlines and keypoints with their images, and clip them to what stays in view."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from augviz.engine.labels.objects import FlatObjects, ObjectList
from augviz.engine.labels.visibility import Visible, origins
from augviz.engine.plan import Part, Plan
from augviz.maths import clipping, matrices, xp
from augviz.maths.xp import Array

_ON_THE_EDGE = 1e-4  # pixels; float32 coordinates of a point on the border may be this far out
_FAR = 1e12


class _InView(NamedTuple):
    """The Q pairs of an object and a piece (see `visibility`) that the object may appear in."""

    owners: Array
    """[Q]: the index of the object."""
    planes: Array
    """[Q, sides, 3]: the half-planes that bound the piece."""
    counts: Array
    """[Q]: whether the pair is real. It is false only under XLA, which cannot shorten a list."""


def move_objects(
    objects: ObjectList, plan: Plan, parts: Sequence[Part], visible: Visible
) -> ObjectList:
    """Move objects through some parts of a plan.

    Afterwards each row lists its own objects, and then those that mixes brought in from its
    partners.
    """
    count = xp.shape(objects.items.rows)[0]
    of_pieces, backs = origins(parts)
    belongs = np.equal.outer(range(len(backs)), of_pieces)
    objects = (
        ObjectList.joined([objects.from_partner(back) for back in backs]) if backs[1:] else objects
    )
    items, pieces = objects.items, belongs.shape[1]
    origin = xp.arange(count * len(backs)) // xp.maximum(count, np.int32(1))
    first_piece = xp.take(belongs.argmax(axis=1).astype(np.int32), origin)
    forward = xp.take(xp.reshape(visible.forward, [-1, 3, 3]), items.rows * pieces + first_piece)

    shows = xp.take(visible.shows, items.rows) & xp.take(belongs, origin)
    pairs = xp.places_of(shows)
    owners, planes = pairs // pieces, xp.reshape(visible.planes, [-1, *visible.planes.shape[2:]])
    planes = xp.take(planes, xp.take(items.rows, owners) * pieces + pairs % pieces)
    in_view = _InView(owners, planes, xp.take(xp.reshape(shows, [-1]), pairs))

    boxes, left = _boxes(items, forward, in_view)
    shares = items.shares * left
    is_dropped = (items.classes >= 0) & ~(shares >= max(plan.policy.min_visibility - 1e-6, 1e-6))
    # Otherwise a partner that was not mixed in would leave its outlines behind.
    is_outlined = xp.any(shows, axis=1) & xp.any(abs(items.outlines) > 0, axis=(1, 2))
    return objects.but(
        boxes=xp.where(
            is_dropped[:, None], 0.0, xp.where((items.classes < 0)[:, None], items.boxes, boxes)
        ),
        classes=xp.where(is_dropped, np.int64(-1), items.classes),
        outlines=xp.where(
            is_outlined[:, None, None], clipping.project(items.outlines, forward), 0.0
        ),
        keypoints=_keypoints(items.keypoints, forward, in_view, _swaps(plan.policy.flip_pairs)),
        contours=clipping.project(items.contours, forward),
        shares=shares,
    )


def _boxes(items: FlatObjects, forward: Array, in_view: _InView) -> tuple[Array, Array]:
    """Return the box around the visible part of each object, and that part's share of its area."""
    count = xp.shape(items.boxes)[0]
    corners = xp.take(items.boxes, clipping.CORNERS, axis=1)
    contours = _borders(corners, items.outlines if items.contours.shape[1] == 0 else items.contours)
    owners, planes, counts = in_view
    parts = clipping.clip(xp.take(contours, owners), planes, xp.take(forward, owners))
    low = xp.reduced_at(
        "min", owners, xp.where(counts[:, None], parts.bounds[:, :2], _FAR), count, _FAR
    )
    high = xp.where(counts[:, None], parts.bounds[:, 2:], -_FAR)
    high = xp.reduced_at("max", owners, high, count, -_FAR)
    left = xp.reduced_at("sum", owners, xp.where(counts, parts.area, 0.0), count, 0)
    # A box without area is dropped. It is most likely padding, which padded_batch labels 0.
    has_area = abs(whole := clipping.signed_area(contours)) > 1e-9
    share = xp.where(has_area, left / xp.where(has_area, whole, 1.0), 0.0)

    # An uncut, upright box is only moved, so it keeps the margins that it was drawn with.
    moved = clipping.project(corners, forward)
    is_upright = xp.all(xp.min(abs(moved[:, 1:3] - moved[:, :2]), axis=2) < 1e-7, axis=1)
    as_drawn = xp.concatenate([xp.min(moved, axis=1), xp.max(moved, axis=1)], axis=1)
    # Rounding removes the tiny offsets that clipping added, and abs turns -0.0 into 0.0.
    cut = abs(xp.floor(xp.concatenate([low, high], axis=1) * 2.0**20 + 0.5) * 2.0**-20)
    return xp.where((is_upright & (share > 1 - 1e-6))[:, None], as_drawn, cut), share


def _borders(corners: Array, outlines: Array) -> Array:
    """Return each object's outline, or the corners of its box if the outline has no area."""
    if outlines.shape[1] == 0:
        return corners
    points = xp.shape(outlines)[1]
    place = xp.arange(max(points, 4) if isinstance(points, int) else xp.maximum(points, 4))
    place, both = xp.asarray(place, np.int32), xp.concatenate([corners, outlines], axis=1)
    traced = xp.take(both, 4 + xp.minimum(place, xp.asarray(points - 1, np.int32)), axis=1)
    is_traced = abs(clipping.signed_area(traced)) > 1e-9
    return xp.where(is_traced[:, None, None], traced, xp.take(both, xp.minimum(place, 3), axis=1))


def _keypoints(keypoints: Array, forward: Array, in_view: _InView, swaps: np.ndarray) -> Array:
    if keypoints.shape[1] == 0:
        return keypoints
    count, joints, _ = xp.shape(keypoints)
    points, visibility = keypoints[..., :2], keypoints[..., 2:]
    at, planes = xp.take(points, in_view.owners)[:, :, None], in_view.planes[:, None]
    depths = at[..., 0] * planes[..., 0] + at[..., 1] * planes[..., 1] + planes[..., 2]
    in_piece = xp.all(depths > -_ON_THE_EDGE, axis=-1) & in_view.counts[:, None]
    shows = xp.reduced_at("sum", in_view.owners, xp.asarray(in_piece, np.int32), count, 0) > 0
    # A joint that was never labelled has no place to move.
    points = xp.where(visibility > 0, clipping.project(points, forward), points)
    visibility = xp.where(shows[..., None] | (visibility <= 0), visibility, 0.0)
    moved, order = xp.concatenate([points, visibility], axis=-1), xp.arange(joints)
    order = order + xp.take(swaps, xp.minimum(order, np.int32(len(swaps) - 1)))
    return xp.where(matrices.mirrors(forward)[:, None, None], xp.take(moved, order, axis=1), moved)


def _swaps(pairs: Sequence[tuple[int, int]]) -> np.ndarray:
    """Return how far a mirror moves each joint in the list. A final 0 serves all further joints."""
    swaps = np.zeros(2 + max(map(max, pairs), default=-1), np.int32)
    for one, other in pairs:
        swaps[one], swaps[other] = other - one, one - other
    return swaps
