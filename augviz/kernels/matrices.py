"""Batches of 3×3 float64 matrices that send an output point to its source.

Coordinates are continuous: pixel i covers i to i + 1.
"""

from functools import reduce
from typing import TypeAlias

import numpy as np

from augviz.kernels.arrays import Array, Tensor, column, namespace, take
from augviz.lazy import tf
from augviz.sizes import Size, fit_mapping

Entry: TypeAlias = Tensor | float


def affine(
    xx: Entry = 1, xy: Entry = 0, x: Entry = 0, yx: Entry = 0, yy: Entry = 1, y: Entry = 0
) -> Array:
    """The matrix of (X, Y) -> (xx·X + xy·Y + x, yx·X + yy·Y + y)."""
    return from_entries(xx, xy, x, yx, yy, y, 0, 0, 1)


def from_entries(*entries: Entry) -> Array:
    """[B, 3, 3] from nine entries in reading order, each a number or a [B] array."""
    # A sum fuses into one kernel, where a stack compiles one for each entry.
    fixed = [0 if _is_per_row(entry) else entry for entry in entries]
    matrix = np.array(fixed, np.float64).reshape(1, 3, 3)
    for entry, unit in zip(entries, np.eye(9).reshape(9, 3, 3), strict=True):
        if _is_per_row(entry):
            matrix = namespace(entry).reshape(entry, [-1, 1, 1]) * unit + matrix
    return matrix


def _is_per_row(entry: Entry) -> bool:
    return not isinstance(entry, int | float | np.generic)


def product(*matrices: Array) -> Array:
    """Multiply in the order in which the steps act on the image."""
    if namespace(*matrices) is np:
        return reduce(np.matmul, matrices)
    # Written out, since it then fuses; under XLA a matmul is a library call for each 3×3.
    return reduce(lambda a, b: tf.reduce_sum(a[..., None] * b[..., None, :, :], -2), matrices)


def inverse(matrices: Array) -> Array:
    """By cofactors, which are exact for mirrors and whole shifts."""
    xp = namespace(matrices)

    def turned(down: int, across: int) -> Array:
        lines = take(matrices, np.roll(range(3), -down), axis=-2)
        return take(lines, np.roll(range(3), -across), axis=-1)

    cofactors = turned(1, 1) * turned(2, 2) - turned(1, 2) * turned(2, 1)
    determinant = xp.sum((matrices * cofactors)[..., :1, :], axis=-1, keepdims=True)
    return xp.swapaxes(cofactors, -1, -2) / determinant


def fitting(source: Size, target: Size, fit: str) -> Array:
    """The matrix of `resample.fit`."""
    (across, down), (x, y) = fit_mapping(source, target, fit)
    return affine(xx=1 / across, x=-x / across, yy=1 / down, y=-y / down)


def fit_layouts(sources: Array, targets: Array, fit: str) -> tuple[Array, Array]:
    """`sizes.fit_layout` for [B, 2] heights and widths."""
    xp = namespace(sources, targets)
    sources, targets = sources + 0 * targets, targets + 0 * sources

    def largest_inside(frame: Array, shape: Array) -> Array:
        sides = shape * xp.min(frame / shape, axis=1, keepdims=True)
        return xp.maximum(xp.around(sides), 1.0)

    return (
        largest_inside(sources, targets) if fit == "crop" else sources,
        largest_inside(targets, sources) if fit == "pad" else targets,
    )


def fitting_each(sources: Array, targets: Array, fit: str) -> Array:
    """`fitting` for [B, 2] heights and widths."""
    kept, scaled = fit_layouts(sources, targets, fit)
    scale = kept / scaled
    shift = (sources - kept) // 2 - scale * ((targets - scaled) // 2)
    return affine(xx=scale[:, 1], x=shift[:, 1], yy=scale[:, 0], y=shift[:, 0])


def about_centre(size: Size, xx: Entry, xy: Entry, yx: Entry, yy: Entry) -> Array:
    """A linear map that holds the middle of the canvas still."""
    x, y = size.width / 2, size.height / 2
    return affine(xx, xy, x - xx * x - xy * y, yx, yy, y - yx * x - yy * y)


def quad_to_canvas(size: Size, xs: list[Tensor], ys: list[Tensor]) -> Tensor:
    """The homography that sends four points, clockwise from top left, to the canvas's corners."""
    first, second, third, fourth = (
        tf.stack([x, y, tf.ones_like(x)], axis=-1) for x, y in zip(xs, ys, strict=True)
    )

    def side(start: Tensor, end: Tensor) -> Tensor:
        return tf.linalg.cross(start, end)

    def at(line: Tensor, point: Tensor) -> Tensor:
        return tf.reduce_sum(line * point, axis=-1, keepdims=True)

    # X vanishes on the left side and Y on the top one. The diagonal between the other two
    # corners supplies the divisor, and the third corner fixes the three scales.
    lines = side(first, fourth), side(first, second), side(second, fourth)
    across, down, diagonal = (line / at(line, third) for line in lines)
    height, width = map(column, size)
    return tf.stack([across * width, down * height, across + down - diagonal], axis=1)
