"""Smoothing filters."""

import numpy as np
import tensorflow as tf

from augviz.kernels.pixels import Pixels
from augviz.kernels.xla import barrier, slice_at

MAX_SIGMA = 10
_MAX_RADIUS = 3 * MAX_SIGMA
_TAPS_A_PASS = 3


def neighbourhood_sums(pixels: Pixels) -> list[tf.Tensor]:
    """For each channel, the sum over the 3×3 pixels around each one; zeros lie past the edge."""
    height, width = pixels.size
    padded = pixels.moved(lambda word: tf.pad(word, [[0, 0], [1, 1], [1, 1]])).settled()

    def shifted(top: int, left: int) -> list[tf.Tensor]:
        return padded.moved(lambda word: word[:, top : top + height, left : left + width]).planes

    neighbours = [shifted(top, left) for top in range(3) for left in range(3)]
    return [sum(channel) for channel in zip(*neighbours, strict=True)]


def gaussian(pixels: Pixels, sigma: tf.Tensor, most_sigma: int | None = None) -> Pixels:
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


def _blur_down(planes: tf.Tensor, weights: tf.Tensor, reach: tf.Tensor) -> tf.Tensor:
    """Filter [C, B, H, W] down its lines. A loop lets the cost follow sigma without compiling."""
    planes, height = barrier(planes), planes.shape[2]
    mirrored = np.pad(np.arange(height, dtype=np.int32), _MAX_RADIUS, mode="reflect")
    padded = barrier(tf.gather(planes, mirrored, axis=2))

    def add_taps(distance: tf.Tensor, total: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        for _ in range(_TAPS_A_PASS):
            above = slice_at(padded, _MAX_RADIUS - distance, height, axis=2)
            below = slice_at(padded, _MAX_RADIUS + distance, height, axis=2)
            total += (above + below) * slice_at(weights, distance, 1)
            distance += 1
        return distance, total

    start = (1, planes * weights[0])
    return tf.while_loop(lambda distance, _: distance <= reach, add_taps, start)[1]
