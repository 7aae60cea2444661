"""Convert sRGB levels to CIELAB and back, with the lightness L* on the scale 0 to 255."""

from collections.abc import Sequence

import numpy as np

from augviz.maths import xp
from augviz.maths.xp import Array

_TO_XYZ = np.array(
    [[0.412453, 0.357580, 0.180423], [0.212671, 0.715160, 0.072169], [0.019334, 0.119193, 0.950227]]
)
_TO_XYZ = _TO_XYZ / _TO_XYZ.sum(axis=1, keepdims=True)  # white is 1, 1, 1
_KNEE = 6 / 29


def to_lab(planes: Sequence[Array]) -> list[Array]:
    """Return the lightness, and two planes that are proportional to a* and b*."""
    linear = [xp.barrier(_linear(plane * (1 / 255))) for plane in planes]
    x, y, z = (xp.barrier(_root(each)) for each in mixed(_TO_XYZ, linear))
    return [(116 * y - 16) * 2.55, x - y, z - y]


def from_lab(planes: Sequence[Array]) -> list[Array]:
    y = planes[0] * (1 / (116 * 2.55)) + 16 / 116
    xyz = [_cube(root) for root in (y + planes[1], y, y + planes[2])]
    return [255 * _encoded(each) for each in mixed(np.linalg.inv(_TO_XYZ), xyz)]


def mixed(matrix: np.ndarray, planes: Sequence[Array]) -> list[Array]:
    """Multiply each pixel's channels by a matrix."""
    return [sum(float(w) * plane for w, plane in zip(line, planes, strict=True)) for line in matrix]


def power(values: Array, exponent: Array) -> Array:
    # A logarithm and an exponential are vectorised on a CPU, and a power is not.
    return xp.exp(exponent * xp.log(values))


def _linear(values: Array) -> Array:
    curved = power(xp.maximum(values, 0.0) * (1 / 1.055) + 0.055 / 1.055, 2.4)
    return xp.where(values > 0.04045, curved, values * (1 / 12.92))


def _encoded(values: Array) -> Array:
    curved = 1.055 * power(xp.maximum(values, 1e-9), 1 / 2.4) - 0.055
    return xp.where(values > 0.0031308, curved, 12.92 * values)


def _root(values: Array) -> Array:
    curved = power(xp.maximum(values, 1e-9), 1 / 3)
    return xp.where(values > _KNEE**3, curved, values * (1 / (3 * _KNEE**2)) + 4 / 29)


def _cube(roots: Array) -> Array:
    return xp.where(roots > _KNEE, roots * roots * roots, (roots - 4 / 29) * (3 * _KNEE**2))
