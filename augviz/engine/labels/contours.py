"""Keep a ring of many points around each object, where a plan bends or pastes.

A box's four corners would not tell where its sides have been bent to, or what is pasted over them.
"""

import numpy as np

from augviz.engine.labels.objects import Items
from augviz.maths import xp
from augviz.maths.clipping import CORNERS, signed_area
from augviz.maths.xp import Array

_LEAST_POINTS = 128


def ring_length(points: Array) -> Array:
    """A multiple of an outline's points, so that the ring has them all."""
    points = _at_least_one(points)
    return points * -(-_LEAST_POINTS // points)


def _at_least_one(count: Array) -> Array:
    return max(count, 1) if isinstance(count, int) else xp.maximum(count, 1)


def rings_around(items: Items) -> Array:
    outlines = items.outlines
    points, corners = xp.shape(outlines)[1], xp.take(items.boxes, CORNERS, axis=1)
    length, both = ring_length(points), xp.concatenate([outlines, corners], axis=1)

    def around(first: Array, count: Array) -> Array:
        each = length // count
        at = xp.minimum(xp.arange(length), xp.asarray(each * count - 1, np.int32))
        here, after = (xp.take(both, first + (at // each + n) % count, axis=1) for n in (0, 1))
        # Weighted alike from both ends, an edge that is walked back meets the very same points.
        parts = (xp.asarray(part, np.float64)[:, None] for part in (each - at % each, at % each))
        return (here * next(parts) + after * next(parts)) / xp.asarray(each, np.float64)

    is_outlined = (abs(signed_area(outlines)) > 1e-9)[:, None, None]
    return xp.where(is_outlined, around(0, _at_least_one(points)), around(points, 4))


def trimmed(items: Items) -> Items:
    """With each ring held within its box. That of a dropped object is zeros."""
    boxes = items.boxes[:, None]
    rings = xp.minimum(xp.maximum(items.rings, boxes[..., :2]), boxes[..., 2:])
    return items._replace(rings=xp.where((items.classes >= 0)[:, None, None], rings, 0.0))


def bounds_of(rings: Array, counts: Array) -> Array:
    """The box around the points that count."""
    counts = counts[..., None]
    low = xp.min(xp.where(counts, rings, np.float64(1e9)), axis=1)
    return xp.concatenate([low, xp.max(xp.where(counts, rings, np.float64(-1e9)), axis=1)], axis=-1)
