"""Smoothing filters."""

import numpy as np

from augviz.kernels import bits
from augviz.kernels.arrays import Tensor
from augviz.kernels.pixels import Packed, Pixels
from augviz.kernels.xla import barrier, slice_at
from augviz.lazy import tf

MAX_SIGMA = 10
_MAX_RADIUS = 3 * MAX_SIGMA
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
    planes = tf.stack(pixels.planes)
    for _ in range(2):
        planes = tf.transpose(_blur_down(planes, weights, reach), [0, 1, 3, 2])
    return pixels.with_planes(tf.unstack(barrier(planes)))


def _blur_down(planes: Tensor, weights: Tensor, reach: Tensor) -> Tensor:
    """Filter [C, B, H, W] down its lines. A loop lets the cost follow sigma without compiling."""
    planes, height = barrier(planes), planes.shape[2]
    mirrored = np.pad(np.arange(height, dtype=np.int32), _MAX_RADIUS, mode="reflect")
    padded = barrier(tf.gather(planes, mirrored, axis=2))

    def add_taps(distance: Tensor, total: Tensor) -> tuple[Tensor, Tensor]:
        for _ in range(_TAPS_A_PASS):
            above = slice_at(padded, _MAX_RADIUS - distance, height, axis=2)
            below = slice_at(padded, _MAX_RADIUS + distance, height, axis=2)
            total += (above + below) * slice_at(weights, distance, 1)
            distance += 1
        return distance, total

    start = (1, planes * weights[0])
    return tf.while_loop(lambda distance, _: distance <= reach, add_taps, start)[1]
