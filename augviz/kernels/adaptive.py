"""Histogram equalisation by tiles with limited contrast, as OpenCV does it, and CIE lightness."""

from collections.abc import Callable

import numpy as np

from augviz.kernels import bits
from augviz.kernels.arrays import Tensor
from augviz.kernels.xla import barrier
from augviz.lazy import tf

_TO_XYZ = np.array(
    [[0.412453, 0.357580, 0.180423], [0.212671, 0.715160, 0.072169], [0.019334, 0.119193, 0.950227]]
)
_TO_XYZ = _TO_XYZ / _TO_XYZ.sum(axis=1, keepdims=True)  # white is 1, 1, 1
_KNEE = 6 / 29


def equalised(plane: Tensor, limit: Tensor, tiles: int) -> Tensor:
    """[B, H, W] levels. `limit` is [B, 1, 1], in multiples of a flat histogram's height."""
    rows, *sides = plane.shape
    bins = tf.bitcast(bits.nearest_whole(tf.clip_by_value(plane, 0.0, 255.0)), tf.int32)
    bins = counted = barrier(bins)
    if any(side % tiles for side in sides):  # OpenCV then pads both, even one that divides
        for axis, side in enumerate(sides, start=1):
            mirrored = np.pad(np.arange(side), (0, tiles - side % tiles), "reflect")
            counted = tf.gather(counted, mirrored, axis=axis)
    height, width = (side // tiles for side in counted.shape[1:])

    def entries(line: np.ndarray, column: np.ndarray, levels: Tensor) -> Tensor:
        down = (np.arange(rows)[:, None, None] * tiles + line[:, None]) * tiles
        return tf.constant(256 * down, tf.int32) + (256 * column).astype(np.int32) + levels

    at = entries(np.arange(tiles).repeat(height), np.arange(tiles).repeat(width), counted)
    at = tf.reshape(at, [-1])
    counts = tf.math.unsorted_segment_sum(tf.ones_like(at), at, rows * tiles**2 * 256)
    tables = _tables(tf.reshape(counts, [rows, -1, 256]), limit, height * width)
    tables = barrier(tf.reshape(tables, [-1]))
    return sum(
        tf.gather(tables, entries(line, column, bins)) * down[:, None] * across
        for line, down in _between_tiles(sides[0], height, tiles)
        for column, across in _between_tiles(sides[1], width, tiles)
    )


def _tables(counts: Tensor, limit: Tensor, area: int) -> Tensor:
    kept = tf.minimum(counts, tf.maximum(tf.cast(limit * (area / 256), tf.int32), 1))
    excess = barrier(area - tf.reduce_sum(kept, axis=-1, keepdims=True))
    levels, rest = tf.range(256), excess % 256
    # What does not share out evenly goes to levels at even steps.
    spread = (levels + 1) * (excess // 256)
    spread += tf.minimum(levels // (256 // tf.maximum(rest, 1)) + 1, rest)
    return tf.round(tf.cast(tf.cumsum(kept, axis=-1) + spread, tf.float32) * (255 / area))


def _between_tiles(side: int, length: int, tiles: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each pixel, the tile before it and the one after, each with its weight."""
    before, after = np.divmod(np.arange(side) / length - 0.5, 1)
    weights = ((0, 1 - after), (1, after))
    return [((before + n).clip(0, tiles - 1), np.float32(weight)) for n, weight in weights]  # type: ignore[misc]


def with_lightness(planes: list[Tensor], change: Callable[[Tensor], Tensor]) -> list[Tensor]:
    """Change L* of sRGB levels, on the scale 0 to 255, and keep a* and b*."""
    linear = [barrier(_linear(plane * (1 / 255))) for plane in planes]
    roots = [barrier(_root(each)) for each in _mixed(_TO_XYZ, linear)]
    lightness = (116 * roots[1] - 16) * 2.55
    lift = barrier((change(lightness) - lightness) * (1 / (116 * 2.55)))
    xyz = [_cube(root + lift) for root in roots]
    return [255 * _encoded(each) for each in _mixed(np.linalg.inv(_TO_XYZ), xyz)]


def _mixed(matrix: np.ndarray, planes: list[Tensor]) -> list[Tensor]:
    return [sum(float(w) * plane for w, plane in zip(line, planes, strict=True)) for line in matrix]


def _power(values: Tensor, exponent: float) -> Tensor:
    # A logarithm and an exponential are vectorised on a CPU, and a power is not.
    return tf.exp(exponent * tf.math.log(tf.maximum(values, 1e-9)))


def _linear(values: Tensor) -> Tensor:
    return tf.where(values > 0.04045, _power((values + 0.055) / 1.055, 2.4), values / 12.92)


def _encoded(values: Tensor) -> Tensor:
    return tf.where(values > 0.0031308, 1.055 * _power(values, 1 / 2.4) - 0.055, 12.92 * values)


def _root(values: Tensor) -> Tensor:
    return tf.where(values > _KNEE**3, _power(values, 1 / 3), values / (3 * _KNEE**2) + 4 / 29)


def _cube(roots: Tensor) -> Tensor:
    return tf.where(roots > _KNEE, roots * roots * roots, (roots - 4 / 29) * (3 * _KNEE**2))
