"""Per-image histograms and summaries of a plane, and look-ups by level."""

import tensorflow as tf

from augviz.kernels import bits
from augviz.kernels.xla import barrier


def histogram(plane: tf.Tensor) -> tf.Tensor:
    """int32 [B, 256] counts of each level."""
    rows, bins = plane.shape[0], tf.reshape(_bins(plane), [-1])
    counts = tf.math.unsorted_segment_sum(tf.ones_like(bins), bins, rows * 256)
    return tf.reshape(counts, [rows, 256])


def look_up(table: tf.Tensor, plane: tf.Tensor) -> tf.Tensor:
    """Replace each level by its entry in that row's [B, 256] table."""
    return barrier(tf.gather(barrier(tf.reshape(table, [-1])), _bins(plane)))


def mean(plane: tf.Tensor) -> tf.Tensor:
    """[B, 1, 1] means. Lines are summed first, since one long float32 sum drifts."""
    lines = barrier(tf.reduce_mean(plane, axis=2, keepdims=True))
    return barrier(tf.reduce_mean(lines, axis=1, keepdims=True))


def extremes(plane: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """[B, 1, 1] lowest and highest levels."""
    lowest = tf.reduce_min(plane, axis=[1, 2], keepdims=True)
    return barrier(lowest), barrier(tf.reduce_max(plane, axis=[1, 2], keepdims=True))


def _bins(plane: tf.Tensor) -> tf.Tensor:
    level = tf.bitcast(bits.nearest_whole(tf.clip_by_value(plane, 0.0, 255.0)), tf.int32)
    return barrier(level + 256 * tf.range(plane.shape[0])[:, None, None])
