"""Equalise [B, H, W] levels: over the whole image as Pillow does, or by tiles as OpenCV does."""

import numpy as np
import tensorflow as tf

from augviz.maths import xp
from augviz.maths.xp import Tensor


def equalized(plane: Tensor) -> Tensor:
    rows = xp.shape(plane)[0]
    bins = xp.barrier(_bins(plane) + 256 * tf.range(rows)[:, None, None])
    counts = tf.reshape(_counted(bins, rows * 256), [-1, 256])
    darker = tf.cumsum(counts, axis=-1, exclusive=True)
    step = tf.reduce_max(tf.where(counts > 0, darker, 0), axis=-1, keepdims=True) // 255
    lookup_tables = tf.where(step > 0, (darker + step // 2) // tf.maximum(step, 1), tf.range(256))
    return tf.gather(xp.barrier(tf.reshape(tf.cast(lookup_tables, tf.float32), [-1])), bins)


def equalized_in_tiles(plane: Tensor, limit: Tensor, tiles: int) -> Tensor:
    """Apply CLAHE to a plane. `limit` is [B, 1, 1]."""
    rows, *sides = xp.shape(plane)
    bins = counted = xp.barrier(_bins(plane))
    if any(side % tiles for side in sides):  # if either side is uneven, OpenCV pads both
        for axis, side in enumerate(sides, start=1):
            mirrored = np.pad(np.arange(side), (0, tiles - side % tiles), "reflect")
            counted = tf.gather(counted, mirrored, axis=axis)
    height, width = (side // tiles for side in counted.shape[1:])

    def entries(line: np.ndarray, column: np.ndarray, levels: Tensor) -> Tensor:
        down = (tf.range(rows)[:, None, None] * tiles + line[:, None].astype(np.int32)) * tiles
        return 256 * down + (256 * column).astype(np.int32) + levels

    at = entries(np.arange(tiles).repeat(height), np.arange(tiles).repeat(width), counted)
    counts = tf.reshape(_counted(at, rows * tiles**2 * 256), [-1, tiles**2, 256])
    lookup_tables = xp.barrier(tf.reshape(_limited_tables(counts, limit, height * width), [-1]))
    return sum(
        tf.gather(lookup_tables, entries(line, column, bins)) * down[:, None] * across
        for line, down in _between_tiles(sides[0], height, tiles)
        for column, across in _between_tiles(sides[1], width, tiles)
    )


def _bins(plane: Tensor) -> Tensor:
    return tf.cast(tf.round(xp.clip(plane, 0.0, 255.0)), tf.int32)


def _counted(bins: Tensor, count: Tensor) -> Tensor:
    flat = tf.reshape(bins, [-1])
    return tf.math.unsorted_segment_sum(tf.ones_like(flat), flat, count)


def _limited_tables(counts: Tensor, limit: Tensor, area: int) -> Tensor:
    kept = tf.minimum(counts, tf.maximum(tf.cast(limit * (area / 256), tf.int32), 1))
    excess = xp.barrier(area - tf.reduce_sum(kept, axis=-1, keepdims=True))
    levels, rest = tf.range(256), excess % 256
    # The clipped excess is shared among all levels, and its remainder among evenly spaced ones.
    spread = (levels + 1) * (excess // 256)
    spread += tf.minimum(levels // (256 // tf.maximum(rest, 1)) + 1, rest)
    return tf.round(tf.cast(tf.cumsum(kept, axis=-1) + spread, tf.float32) * (255 / area))


def _between_tiles(side: int, length: int, tiles: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """Return the tile before each pixel and the tile after it, each with its weight."""
    before, after = np.divmod(np.arange(side) / length - 0.5, 1)
    weights = ((0, 1 - after), (1, after))
    return [((before + n).clip(0, tiles - 1), weight.astype(np.float32)) for n, weight in weights]
