"""Filters on [B, H, W] planes that read each pixel's neighbours."""

from typing import Literal

import numpy as np
import tensorflow as tf

from augviz.maths import xp
from augviz.maths.xp import Array, Tensor


def blurred(plane: Tensor, weights: Array) -> Tensor:
    reach, each = weights.shape[1] - 1, xp.barrier(tf.cast(weights, tf.float32))[..., None, None]
    for axis in (1, 2):
        padded, side = _padded(plane, reach, "reflect", axis), plane.shape[axis]
        moved = [padded[(*[slice(None)] * axis, slice(n, n + side))] for n in range(2 * reach + 1)]
        pairs = ((moved[reach - n] + moved[reach + n]) * each[:, n] for n in range(1, reach + 1))
        plane = sum(pairs, moved[reach] * each[:, 0])
    return plane


def summed(plane: Tensor, offsets: Array, weights: Array, reach: int) -> Tensor:
    (rows, height, width), weights = xp.shape(plane), xp.barrier(tf.cast(weights, tf.float32))
    padded = _padded(_padded(plane, reach, "reflect", 1), reach, "reflect", 2)
    if isinstance(offsets, np.ndarray) and len(offsets) == 1:
        starts = (offsets[0] + reach).astype(int)
        taps = (padded[:, y : y + height, x : x + width] for x, y in starts)
        return sum(tap * weights[:, number, None, None] for number, tap in enumerate(taps))
    stride, starts = width + 2 * reach, tf.cast(offsets, tf.int32) + reach
    starts = tf.range(rows)[:, None] * (height + 2 * reach) * stride + (
        starts[..., 1] * stride + starts[..., 0]
    )
    flat = tf.reshape(padded, [-1])
    places = np.arange(height, dtype=np.int32)[:, None] * stride + np.arange(width, dtype=np.int32)

    def add(tap: Tensor, total: Tensor) -> list[Tensor]:
        start, weight = (tf.gather(each, tap, axis=1)[:, None, None] for each in (starts, weights))
        return [tap + 1, total + tf.gather(flat, start + places) * weight]

    return xp.iterated(add, weights.shape[1], tf.constant(0), tf.zeros_like(plane))[1]


def median(plane: Tensor, radius: int, is_whole: bool) -> Tensor:
    """Take the median of levels over a square. It is found bit by bit, which needs no sorting."""
    (height, width), side = plane.shape[1:], 2 * radius + 1
    keys = _padded(_padded(plane, radius, "edge", 1), radius, "edge", 2)
    # Non-negative floats have the same order as their bit patterns.
    keys = xp.barrier(keys if is_whole else tf.bitcast(abs(tf.nn.relu(keys)), tf.int32))
    depth = 8 if is_whole else 31

    def add_bit(bit: Tensor, found: Tensor) -> list[Tensor]:
        above = sum(
            tf.cast(keys[:, top : top + height, left : left + width] >= found + bit, keys.dtype)
            for top, left in np.ndindex(side, side)
        )
        return [bit // 2, tf.where(above > side * side // 2, found + bit, found)]

    start = tf.constant(2 ** (depth - 1), keys.dtype), tf.zeros_like(plane, keys.dtype)
    return tf.bitcast(xp.iterated(add_bit, depth, *start)[1], tf.float32)


def _padded(plane: Tensor, margin: int, mode: Literal["edge", "reflect"], axis: int) -> Tensor:
    places = np.pad(np.arange(plane.shape[axis], dtype=np.int32), margin, mode)
    return xp.barrier(tf.gather(xp.barrier(plane), places, axis=axis))
