"""Resample with taps that are known only when the graph runs, so that no size compiles anything.

uint8 pixels are Pillow's to the bit, or by a coarse filter torchvision's: all sum whole numbers.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from augviz.kernels.arrays import Tensor
from augviz.kernels.resample import PILLOW_BITS, Filter
from augviz.lazy import tf


class Axis(NamedTuple):
    """Each is a float64 scalar."""

    first: Tensor
    length: Tensor
    """Of the pixels that may be read."""
    start: Tensor
    stop: Tensor
    """Of what is resampled, counted from `first`."""
    count: Tensor
    """The pixels that it becomes."""


def resampled(
    image: Tensor,
    axes: Sequence[Axis],
    sides: Sequence[Tensor],
    filters: Sequence[Filter] = (Filter(),),
    choice: Tensor = 0,
) -> Tensor:
    """From [H, W, C] to `sides`. `axes` come in the same order. Past an axis's count is waste."""
    height, width, channels = tf.unstack(tf.shape(image))
    # Across first, as in Pillow. A filter runs down a matrix, which also transposes fastest.
    lines = tf.reshape(tf.transpose(tf.reshape(image, [height, -1])), [width, -1])
    lines = _filtered(lines, axes[1], sides[1], filters, choice)
    lines = tf.transpose(tf.reshape(lines, [-1, height]))
    return tf.reshape(_filtered(lines, axes[0], sides[0], filters, choice), [*sides, channels])


def _filtered(
    lines: Tensor, axis: Axis, count: Tensor, filters: Sequence[Filter], choice: Tensor
) -> Tensor:
    def chosen(each: Sequence[Tensor]) -> Tensor:
        return tf.gather(tf.stack(each), choice) if each[1:] else each[0]

    # A plain division by a constant is rewritten as a product, and ties then round the other way.
    scale = tf.math.divide_no_nan(axis.stop - axis.start, axis.count)
    reaches, profiles = zip(*(each.at(scale) for each in filters), strict=True)
    centres = axis.start + (tf.cast(tf.range(count), tf.float64) + 0.5) * scale
    lowest, taps = tf.floor(centres - chosen(reaches) + 0.5), tf.math.ceil(2 * chosen(reaches))

    def weights(index: Tensor) -> Tensor:
        own = chosen([profile(tf.abs(index + 0.5 - centres)) for profile in profiles])
        return own * tf.cast((index >= 0) & (index < axis.length), tf.float64)

    def over_taps(combine: Callable[..., Tensor], term: Tensor, zero: Tensor) -> Tensor:
        def add(tap: Tensor, total: Tensor) -> tuple[Tensor, Tensor]:
            return tap + 1, combine(total, term(lowest + tap))

        return tf.while_loop(lambda tap, _: tap < taps, add, (0 * taps, zero), None, 1)[1]

    whole = over_taps(tf.add, weights, tf.zeros_like(centres))
    is_levels, places = lines.dtype == tf.uint8, tf.constant(PILLOW_BITS)
    if is_levels and any(each.is_coarse for each in filters):
        shares = tf.math.divide_no_nan(over_taps(tf.maximum, weights, 0 * whole), whole)
        largest = tf.reduce_max(shares * tf.cast(centres < axis.stop, tf.float64))
        places = chosen([_coarse_places(largest) if own.is_coarse else places for own in filters])
    dtype, one = tf.int32 if is_levels else tf.float32, tf.bitwise.left_shift(1, places)

    def weighted(index: Tensor) -> Tensor:
        share = tf.math.divide_no_nan(weights(index), whole)
        share = share * tf.cast(one, tf.float64) + tf.sign(share) / 2 if is_levels else share
        place = tf.cast(axis.first + tf.clip_by_value(index, 0, axis.length - 1), tf.int32)
        return tf.cast(tf.gather(lines, place), dtype) * tf.cast(share, dtype)[:, None]

    sums = over_taps(tf.add, weighted, tf.zeros([count, tf.shape(lines)[1]], dtype))
    if is_levels:
        sums = tf.clip_by_value(tf.bitwise.right_shift(sums + one // 2, places), 0, 255)
    return tf.cast(sums, lines.dtype)


def _coarse_places(largest: Tensor) -> Tensor:
    """The most binary places with which the largest weight still fits an int16."""
    fits = largest * 2.0 ** np.arange(1, PILLOW_BITS) + 0.5 < 2**15
    return tf.reduce_sum(tf.cast(fits, tf.int32))
