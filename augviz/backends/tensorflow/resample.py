"""Resize a part of each image, where that part is known only when the graph runs.

With integer weights, the uint8 results match Pillow or torchvision bit for bit.
"""

from collections.abc import Callable, Sequence
from functools import reduce

import numpy as np
import tensorflow as tf

from augviz.maths import xla, xp
from augviz.maths.sampling import PILLOW_BITS, Filter, Tile
from augviz.maths.xp import Array, Tensor
from augviz.sizes import Size


def resampled(
    images: Tensor,
    tile: Tile,
    filters: Sequence[Filter],
    choice: Array,
    max_size: Size,
    is_whole: bool,
) -> Tensor:
    """Resize [B, H, W, C] into `max_size`. Pixels past `tile.count` have no meaning."""
    region, box, count = (tf.cast(part, tf.float64) for part in tile)
    choice, channels = tf.reshape(tf.cast(choice, tf.int32), [-1, 1]), images.shape[3]
    if not xla.is_compiling():
        # Crop away what no image reads. Cast the rest, since a GPU cannot gather uint8.
        first, stop = tf.reduce_min(region[:, 0], axis=0), tf.reduce_max(region[:, 1], axis=0)
        left, top, right, bottom = tf.unstack(tf.cast(tf.concat([first, stop], 0), tf.int32))
        images, region = images[:, top:bottom, left:right], region - first
        images = tf.cast(images, tf.float32) if images.dtype == tf.uint8 else images

    def filtered(lines: Tensor, axis: int) -> Tensor:
        first, stop, start, end = (part[:, n, axis, None] for part in (region, box) for n in (0, 1))
        span = first, stop - first, start, end, count[:, axis, None]
        return _filtered(lines, span, max_size[1 - axis], filters, choice, is_whole)

    # The horizontal pass comes first, as in Pillow. Each pass filters along axis 1 of an image
    # that is flattened to a matrix, since matrices transpose fastest.
    rows, height, width, _ = xp.shape(images)
    lines = tf.transpose(tf.reshape(images, [rows, height, width * channels]), [0, 2, 1])
    lines = filtered(tf.reshape(lines, [rows, width, channels * height]), 0)
    lines = tf.transpose(tf.reshape(lines, [rows, max_size.width * channels, height]), [0, 2, 1])
    return tf.reshape(filtered(lines, 1), [rows, *max_size, channels])


def _filtered(
    lines: Tensor,
    span: Sequence[Tensor],
    max_size: int,
    filters: Sequence[Filter],
    choice: Tensor,
    is_whole: bool,
) -> Tensor:
    """Resize axis 1 of [B, L, N] to the length `max_size`. Each part of `span` is [B, 1]."""
    (first, length, start, stop, count), (rows, _, depth) = span, xp.shape(lines)

    def chosen(each: Sequence[Tensor]) -> Tensor:
        return reduce(lambda a, b: tf.where(choice == b[0], b[1], a), enumerate(each), each[0])

    def gathered(index: Tensor) -> Tensor:
        place = tf.cast(first + xp.clip(index, 0.0, length - 1), tf.int32)
        return tf.gather(lines, tf.broadcast_to(place, [rows, max_size]), batch_dims=1)

    scale, halves = xp.quotient(stop - start, count), np.arange(max_size) + 0.5
    centres, reach = start + halves * scale, chosen([each.reach(scale) for each in filters])
    # In float32, so that ties fall as they do in tf.image.
    nearest = tf.cast(start, tf.float32) + tf.cast(scale, tf.float32) * np.float32(halves)
    nearest, lowest = tf.cast(tf.floor(nearest), tf.float64), tf.floor(centres - reach + 0.5)
    if all(each.method == "nearest" for each in filters):
        return gathered(nearest)
    nearest = xp.minimum(nearest, length - 1)
    lowest = chosen([nearest if each.method == "nearest" else lowest for each in filters])
    taps = tf.math.ceil(2 * reach)

    def weights(tap: Tensor) -> Tensor:
        index = lowest + tap
        own = chosen([each.weight(abs(index + 0.5 - centres), scale) for each in filters])
        return own * tf.cast((index >= 0) & (index < length) & (tap < taps), tf.float64)

    def over_taps(combine: Callable[..., Tensor], term: Tensor, zero: Tensor) -> Tensor:
        def add(tap: Tensor, total: Tensor) -> tuple[Tensor, Tensor]:
            return tap + 1, _shaped_as(combine(total, term(tap)), total)

        most = tf.reduce_max(taps)
        return tf.while_loop(lambda tap, _: tap < most, add, (0 * most, zero), None, 1)[1]

    whole = over_taps(tf.add, weights, tf.zeros_like(lowest))
    dtype, one = tf.float32, None
    if is_whole and all(each.bits for each in filters):
        dtype, one = tf.int32 if xla.is_compiling() else tf.float64, 0 * scale + 2.0**PILLOW_BITS
        if any(each.bits < PILLOW_BITS for each in filters):
            shares = tf.math.divide_no_nan(over_taps(tf.maximum, weights, 0 * whole), whole)
            coarse = _coarse_one(xp.max(xp.where(centres < stop, shares, 0.0), 1, keepdims=True))
            one = chosen([coarse if each.bits < PILLOW_BITS else one for each in filters])

    def weighted(tap: Tensor) -> Tensor:
        share = tf.math.divide_no_nan(weights(tap), whole)
        if one is not None:
            share = tf.sign(share) * tf.floor(abs(share) * one + 0.5)
        return tf.cast(gathered(lowest + tap), dtype) * tf.cast(share, dtype)[..., None]

    sums = over_taps(tf.add, weighted, tf.zeros([rows, max_size, depth], dtype))
    if one is None:
        return sums
    if dtype == tf.int32:
        places = tf.cast(tf.round(tf.math.log(one) / np.log(2)), dtype)[..., None]
        levels = tf.bitwise.right_shift(sums + tf.cast(one / 2, dtype)[..., None], places)
    else:
        levels = tf.floor(sums / one[..., None] + 0.5)
    return tf.cast(xp.clip(levels, 0, 255), lines.dtype)


def _coarse_one(largest: Tensor) -> Tensor:
    """Return the fixed-point scale: the highest power of two at which all weights fit int16."""
    powers = 2.0 ** np.arange(1, PILLOW_BITS)
    return xp.max(
        xp.where(largest * powers + 0.5 < 2**15, 0 * largest + powers, 1.0), 1, None, True
    )


def _shaped_as(tensor: Tensor, other: Tensor) -> Tensor:
    tensor.set_shape(other.shape)
    return tensor
