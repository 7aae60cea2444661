"""Keep a ring of many points around each object, from one leg of a plan to the next.

A box's four corners would not tell where its sides have been bent to, or what is pasted over them.
"""

import numpy as np

from augviz.engine.labels.objects import Items
from augviz.kernels.arrays import Array, namespace, numbers_below, shape_of, take
from augviz.kernels.clipping import CORNERS, signed_area

_LEAST_POINTS = 128


def ring_length(points: Array) -> Array:
    """A multiple of an outline's points, so that the ring has them all."""
    points = _at_least_one(points)
    return points * -(-_LEAST_POINTS // points)


def _at_least_one(count: Array) -> Array:
    return max(count, 1) if isinstance(count, int) else namespace(count).maximum(count, np.int32(1))


def rings_around(items: Items) -> Array:
    xp, outlines = namespace(items.boxes), items.outlines
    points, corners = shape_of(outlines)[1], take(items.boxes, CORNERS, axis=1)
    length, both = ring_length(points), xp.concatenate([outlines, corners], axis=1)

    def around(first: Array, count: Array) -> Array:
        each = length // count
        at = xp.minimum(numbers_below(length), xp.asarray(each * count - 1, np.int32))
        here, after = (take(both, first + (at // each + n) % count, axis=1) for n in (0, 1))
        # Weighted alike from both ends, an edge that is walked back meets the very same points.
        parts = (xp.asarray(part, np.float64)[:, None] for part in (each - at % each, at % each))
        return (here * next(parts) + after * next(parts)) / xp.asarray(each, np.float64)

    is_outlined = (abs(signed_area(outlines)) > 1e-9)[:, None, None]
    return xp.where(is_outlined, around(0, _at_least_one(points)), around(points, 4))


def trimmed(items: Items) -> Items:
    """With each ring held within its box. That of a dropped object is zeros."""
    xp, boxes = namespace(items.boxes), items.boxes[:, None]
    rings = xp.minimum(xp.maximum(items.rings, boxes[..., :2]), boxes[..., 2:])
    return items._replace(rings=xp.where((items.classes >= 0)[:, None, None], rings, 0.0))


def bounds_of(rings: Array, counts: Array) -> Array:
    """The box around the points that count."""
    xp, counts = namespace(rings), counts[..., None]
    low = xp.min(xp.where(counts, rings, np.float64(1e9)), axis=1)
    return xp.concatenate([low, xp.max(xp.where(counts, rings, np.float64(-1e9)), axis=1)], axis=-1)
