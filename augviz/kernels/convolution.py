"""Smoothing filters."""

from functools import partial
from typing import Literal

import numpy as np

from augviz.kernels import bits
from augviz.kernels.arrays import Tensor
from augviz.kernels.pixels import Packed, Pixels
from augviz.kernels.xla import barrier, slice_at
from augviz.lazy import tf

MAX_SIGMA = 10
_MAX_RADIUS = 3 * MAX_SIGMA
MAX_REACH = 20
_TAPS_A_PASS = 3


def neighbourhood_sums(pixels: Pixels) -> list[Tensor]:
    """For each channel, the sum over the 3×3 pixels around each one. At the edge it is unsound."""
    (height, width), rows = pixels.size, pixels.rows
    # Margins around the flat image are one plain copy, and those around each line are not.
    margin = tf.zeros([rows, width + 1], pixels.words[0].dtype)
    flat = pixels.moved(lambda w: tf.concat([margin, tf.reshape(w, [rows, -1]), margin], axis=1))
    flat = flat.settled()

    def shifted(by: int) -> Pixels:
        return flat.moved(
            lambda w: tf.reshape(w[:, by : by + height * width], [rows, height, width])
        )

    neighbours = [shifted(top * width + left) for top in range(3) for left in range(3)]
    if not isinstance(pixels, Packed):
        return [sum(channel) for channel in zip(*(each.planes for each in neighbours), strict=True)]
    words = [each.words[0] for each in neighbours]
    red_blue = sum(word & 0xFF00FF for word in words)
    sums = red_blue & 0xFFFF, bits.right(sum(words) - red_blue, 8), bits.right(red_blue, 16)
    return [bits.to_float(channel) for channel in sums[: pixels.channels]]


def gaussian(pixels: Pixels, sigma: Tensor, most_sigma: int | None = None) -> Pixels:
    """Blur by a [B, 1, 1] sigma, out to three sigmas, mirrored about the edge pixels."""
    distance = tf.range(_MAX_RADIUS + 1, dtype=tf.float32)[:, None, None, None]
    radius = tf.math.ceil(3 * sigma)
    bell = tf.exp(-0.5 * tf.square(distance / tf.maximum(sigma, 1e-3)))
    weights = tf.where(distance <= radius, bell, 0.0)
    weights = barrier(weights / (2 * tf.reduce_sum(weights, axis=0) - 1))
    reach = 3 * most_sigma if most_sigma else tf.cast(tf.reduce_max(radius), tf.int32)
    planes = tf.stack(_padded(pixels, _MAX_RADIUS, "reflect").planes)
    for axis in (2, 3):
        planes = _blurred(barrier(planes), weights, reach, axis)
    return pixels.with_planes(tf.unstack(barrier(planes)))


def _blurred(padded: Tensor, weights: Tensor, reach: Tensor, axis: int) -> Tensor:
    """Along one axis of [C, B, H, W]. A loop lets the cost follow sigma without compiling."""

    def moved(by: Tensor) -> Tensor:
        return slice_at(padded, _MAX_RADIUS + by, padded.shape[axis] - 2 * _MAX_RADIUS, axis)

    def add_taps(distance: Tensor, total: Tensor) -> tuple[Tensor, Tensor]:
        for _ in range(_TAPS_A_PASS):
            total += (moved(-distance) + moved(distance)) * slice_at(weights, distance, 1)
            distance += 1
        return distance, total

    start = (1, moved(0) * weights[0])
    return tf.while_loop(lambda distance, _: distance <= reach, add_taps, start)[1]


def streak(pixels: Pixels, reach: Tensor, radians: Tensor, most: int | None = None) -> Pixels:
    """The mean of the pixels on a line, out to `reach` each way. Both are [B, 1, 1]."""
    steps = tf.range(-MAX_REACH, MAX_REACH + 1, dtype=tf.float32)[:, None, None, None]
    held = tf.minimum(tf.maximum(steps, -reach), reach)
    ways = (tf.cos(radians), -tf.sin(radians))
    across, down = (tf.cast(tf.round(held * way), tf.int32) for way in ways)
    padded = _padded(pixels, MAX_REACH, "reflect")
    shifts = down * padded.size.width + across
    # A pixel that two steps round to counts once.
    is_new = tf.concat([shifts[:1] * 0 == 0, shifts[1:] != shifts[:-1]], axis=0)
    is_new = (is_new | (steps == -reach)) & (steps >= -reach)
    weights = tf.cast(is_new, tf.float32)
    shifts, weights = barrier(shifts), barrier(weights / tf.reduce_sum(weights, axis=0))
    (height, width), stride = pixels.size, padded.size.width
    first = MAX_REACH * stride + MAX_REACH
    flat = padded.moved(lambda word: tf.reshape(word, [pixels.rows, -1]))
    length = (height - 1) * stride + width

    def moved(word: Tensor, shift: Tensor) -> Tensor:
        if pixels.rows == 1:
            return barrier(slice_at(word, first + tf.reshape(shift, []), length, axis=1))[:, None]
        return tf.gather(word, first + shift + tf.range(length), batch_dims=1)

    def add_tap(tap: Tensor, totals: list[Tensor]) -> object:
        shift, weight = (slice_at(each, tap, 1)[0] for each in (shifts, weights))
        pairs = zip(totals, flat.moved(lambda word: moved(word, shift)).planes, strict=True)
        return tap + 1, [total + plane * weight for total, plane in pairs]

    furthest = most or tf.cast(tf.reduce_max(reach), tf.int32)
    start = MAX_REACH - furthest, [tf.zeros([pixels.rows, 1, length])] * len(pixels.planes)
    _, totals = tf.while_loop(lambda tap, _: tap <= MAX_REACH + furthest, add_tap, start)
    lines = (tf.pad(total, [[0, 0], [0, 0], [0, stride - width]]) for total in totals)
    return pixels.with_planes(tf.reshape(each, [-1, height, stride])[..., :width] for each in lines)


def median(pixels: Pixels, radius: int) -> Pixels:
    """Of the square around each pixel. It is found bit by bit, which needs no sorting."""
    padded, (height, width), side = _padded(pixels, radius, "edge"), pixels.size, 2 * radius + 1
    if isinstance(padded, Packed):
        keys, depth = tf.cast(tf.stack(padded.levels), tf.uint8), 8
    else:  # floats that are not negative sort as their bits do
        keys, depth = tf.bitcast(tf.abs(tf.nn.relu(tf.stack(padded.planes))), tf.uint32), 31
    keys = barrier(keys)

    def add_bit(turn: Tensor, found: Tensor) -> object:
        bit = tf.cast(tf.bitwise.left_shift(1, depth - 1 - turn), keys.dtype)
        tried = found | barrier(bit)
        above = sum(
            tf.cast(keys[..., top : top + height, left : left + width] >= tried, keys.dtype)
            for top, left in np.ndindex(side, side)
        )
        return turn + 1, tf.where(above > side * side // 2, tried, found)

    start = 0, tf.zeros([*keys.shape[:2], height, width], keys.dtype)
    _, found = tf.while_loop(lambda turn, _: turn < depth, add_bit, start)
    levels = tf.cast(found, tf.float32) if depth == 8 else tf.bitcast(found, tf.float32)
    return pixels.with_planes(tf.unstack(levels))


def _padded(pixels: Pixels, margin: int, mode: Literal["edge", "reflect"]) -> Pixels:
    for axis, side in enumerate(pixels.size, start=1):
        places = np.pad(np.arange(side, dtype=np.int32), margin, mode)
        pixels = pixels.moved(partial(tf.gather, indices=places, axis=axis)).settled()
    return pixels
