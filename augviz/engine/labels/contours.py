"""Keep a contour of many points around each object, for plans that bend or paste.

The four corners of a box would not show where its sides were bent to, or what was pasted over them.
"""

import numpy as np

from augviz.engine.labels.objects import FlatObjects
from augviz.maths import xp
from augviz.maths.clipping import CORNERS, signed_area
from augviz.maths.xp import Array

_LEAST_POINTS = 128


def contour_length(points: Array) -> Array:
    """Return the length of a contour. It is a multiple of the outline's, so no vertex is lost."""
    points = _at_least_one(points)
    return points * -(-_LEAST_POINTS // points)


def _at_least_one(count: Array) -> Array:
    return max(count, 1) if isinstance(count, int) else xp.maximum(count, 1)


def contours_around(items: FlatObjects) -> Array:
    """Return a contour along each object's outline, or along its box if it has no outline."""
    outlines = items.outlines
    points, corners = xp.shape(outlines)[1], xp.take(items.boxes, CORNERS, axis=1)
    length, both = contour_length(points), xp.concatenate([outlines, corners], axis=1)

    def around(first: Array, count: Array) -> Array:
        each = length // count
        at = xp.minimum(xp.arange(length), xp.asarray(each * count - 1, np.int32))
        here, after = (xp.take(both, first + (at // each + n) % count, axis=1) for n in (0, 1))
        # With symmetric weights, an edge that is traced backwards gets exactly the same points.
        parts = (xp.asarray(part, np.float64)[:, None] for part in (each - at % each, at % each))
        return (here * next(parts) + after * next(parts)) / xp.asarray(each, np.float64)

    is_outlined = (abs(signed_area(outlines)) > 1e-9)[:, None, None]
    return xp.where(is_outlined, around(0, _at_least_one(points)), around(points, 4))


def trimmed(items: FlatObjects) -> FlatObjects:
    """Clamp each contour to its object's box. The contour of a dropped object becomes zeros."""
    boxes = items.boxes[:, None]
    contours = xp.minimum(xp.maximum(items.contours, boxes[..., :2]), boxes[..., 2:])
    return items._replace(contours=xp.where((items.classes >= 0)[:, None, None], contours, 0.0))


def bounds_of(contours: Array, counts: Array) -> Array:
    """Return the box around those points of each contour for which `counts` is true."""
    counts = counts[..., None]
    low = xp.min(xp.where(counts, contours, np.float64(1e9)), axis=1)
    return xp.concatenate(
        [low, xp.max(xp.where(counts, contours, np.float64(-1e9)), axis=1)], axis=-1
    )
