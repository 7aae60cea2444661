"""Per-image histograms and summaries of a plane, and look-ups by level."""

from collections.abc import Callable
from functools import reduce

import tensorflow as tf

from augviz.kernels import bits
from augviz.kernels.xla import barrier

Combine = Callable[[tf.Tensor, tf.Tensor], tf.Tensor]
_BANDS, _FEW = 8, 2048


def histogram(plane: tf.Tensor) -> tf.Tensor:
    """int32 [B, 256] counts of each level."""
    rows, bins = plane.shape[0], tf.reshape(_bins(plane), [-1])
    counts = tf.math.unsorted_segment_sum(tf.ones_like(bins), bins, rows * 256)
    return tf.reshape(counts, [rows, 256])


def look_up(table: tf.Tensor, plane: tf.Tensor) -> tf.Tensor:
    """Replace each level by its entry in that row's [B, 256] table."""
    return barrier(tf.gather(barrier(tf.reshape(table, [-1])), _bins(plane)))


def mean(plane: tf.Tensor) -> tf.Tensor:
    """[B, 1, 1] means."""
    total = _reduced(plane, tf.add, tf.reduce_sum)
    return barrier(total * (1 / (plane.shape[1] * plane.shape[2])))


def extremes(plane: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """[B, 1, 1] lowest and highest levels."""
    lowest = _reduced(plane, lambda a, b: tf.where(a < b, a, b), tf.reduce_min)
    highest = _reduced(plane, lambda a, b: tf.where(a > b, a, b), tf.reduce_max)
    return barrier(lowest), barrier(highest)


def _reduced(plane: tf.Tensor, combine: Combine, finish: Callable[..., tf.Tensor]) -> tf.Tensor:
    """Bands of lines are first laid over each other.

    That fuses with the unpacking and is vectorised, and it keeps a float32 sum from drifting. XLA
    hands a large reduction to a library, on another thread.
    """
    spare = []
    while plane.shape[1] >= _BANDS and plane.shape[1] * plane.shape[2] > _FEW:
        height = plane.shape[1] // _BANDS
        spare += [plane[:, height * _BANDS :]] * bool(plane.shape[1] % _BANDS)
        bands = (plane[:, n * height : (n + 1) * height] for n in range(_BANDS))
        plane = barrier(reduce(combine, bands))
    return finish(tf.concat([plane, *spare], axis=1), axis=[1, 2], keepdims=True)


def _bins(plane: tf.Tensor) -> tf.Tensor:
    level = tf.bitcast(bits.nearest_whole(tf.clip_by_value(plane, 0.0, 255.0)), tf.int32)
    return barrier(level + 256 * tf.range(plane.shape[0])[:, None, None])
