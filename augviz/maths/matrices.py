"""Batches of 3×3 float64 matrices that send an output point to its source.

Coordinates are continuous: pixel i covers i to i + 1.
"""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from augviz.maths import xp
from augviz.maths.xp import Array
from augviz.sizes import Size, fit_mapping

IDENTITY = np.eye(3)[None]
_NEXT, _LAST = np.array([1, 2, 0]), np.array([2, 0, 1])
_MINORS = [
    (3 * down[None] + across[:, None]).ravel()
    for down, across in ((_NEXT, _NEXT), (_LAST, _LAST), (_NEXT, _LAST), (_LAST, _NEXT))
]
"""For each entry of the adjugate, the flat indices of the four entries that it is computed from."""


def affine(
    xx: Array = 1, xy: Array = 0, x: Array = 0, yx: Array = 0, yy: Array = 1, y: Array = 0
) -> Array:
    """Make the matrix of (X, Y) -> (xx·X + xy·Y + x, yx·X + yy·Y + y) from numbers or arrays."""
    return _square(xp.columns((xx, xy, x, yx, yy, y, 0, 0, 1)))


def _square(entries: Array) -> Array:
    return xp.reshape(entries, [-1, *entries.shape[1:-1], 3, 3])


def product(*matrices: Array) -> Array:
    """Multiply matrices that are given in the order in which their steps act on the image."""
    return reduce(xp.matmul, matrices)


def inverse(matrices: Array) -> Array:
    """Invert matrices by cofactors, which is exact for flips and whole-pixel shifts."""
    flat = xp.reshape(matrices, [-1, *matrices.shape[1:-2], 9])
    a, b, c, d = (xp.take(flat, places, axis=-1) for places in _MINORS)
    adjugate = a * b - c * d
    determinant = xp.sum(flat[..., :3] * adjugate[..., ::3], axis=-1, keepdims=True)
    return _square(adjugate / determinant)


def mirrors(matrices: Array) -> Array:
    """Return whether each matrix swaps left and right."""
    return xp.sum(_cross(matrices[:, 0], matrices[:, 1]) * matrices[:, 2], axis=-1) < 0


def fitting(source: Size, target: Size, fit: str) -> Array:
    """Return the matrix that crops, pads or stretches an image from one size to another."""
    (across, down), (x, y) = fit_mapping(source, target, fit)
    return affine(xx=1 / across, x=-x / across, yy=1 / down, y=-y / down)


def fit_sizes(source: Size, target: Size, fit: str) -> tuple[Size, Size]:
    """Compute `sizes.fit_layout` for sides that may be [B] arrays."""

    def largest_inside(outer: Size, shape: Size) -> Size:
        scale = xp.minimum(*map(xp.quotient, outer, shape))
        return Size(*(xp.maximum(xp.rint(side * scale), 1.0) for side in shape))

    return (
        largest_inside(source, target) if fit == "crop" else source,
        largest_inside(target, source) if fit == "pad" else target,
    )


def fitting_each(source: Size, target: Size, fit: str) -> Array:
    """Compute `fitting` for sides that may be [B] arrays."""
    (down, y), (across, x) = (
        (kept / scaled, (own - kept) // 2 - kept / scaled * ((new - scaled) // 2))
        for own, new, kept, scaled in zip(
            source, target, *fit_sizes(source, target, fit), strict=True
        )
    )
    return affine(xx=across, x=x, yy=down, y=y)


def about_centre(size: Size, xx: Array, xy: Array, yx: Array, yy: Array) -> Array:
    """Return the matrix of a linear map that keeps the centre of an image of `size` in place."""
    x, y = size.width / 2, size.height / 2
    return affine(xx, xy, x - xx * x - xy * y, yx, yy, y - yx * x - yy * y)


def quad_to_canvas(size: Size, xs: Sequence[Array], ys: Sequence[Array]) -> Array:
    """Return the homography that sends four points, clockwise from top left, to the image's
    corners.
    """
    first, second, third, fourth = (xp.columns((x, y, 1)) for x, y in zip(xs, ys, strict=True))
    # X vanishes on the left side and Y on the top one. The diagonal between the other two
    # corners supplies the divisor, and the third corner fixes the three scales.
    lines = _cross(first, fourth), _cross(first, second), _cross(second, fourth)
    across, down, diagonal = (line / xp.sum(line * third, -1, keepdims=True) for line in lines)
    height, width = map(xp.column, size)
    return xp.stack([across * width, down * height, across + down - diagonal], axis=1)


def _cross(one: Array, other: Array) -> Array:
    a, b, c, d = (xp.take(line, at, axis=-1) for line in (one, other) for at in (_NEXT, _LAST))
    return a * d - b * c
