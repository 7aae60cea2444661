"""Integer arithmetic, which gives the same result on every device."""

from augviz.kernels.arrays import Tensor
from augviz.lazy import tf


def left(words: Tensor, places: int) -> Tensor:
    return tf.bitwise.left_shift(words, tf.constant(places, words.dtype)) if places else words


def right(words: Tensor, places: int) -> Tensor:
    return tf.bitwise.right_shift(words, tf.constant(places, words.dtype)) if places else words


def nearest_whole(values: Tensor) -> Tensor:
    """Round float32 values from 0 to 2**23 to uint32, halves to even.

    Adding 2**23 leaves the rounded value in the mantissa. A cast would also check for overflow
    and NaN, at several times the cost.
    """
    return tf.bitcast(values + 2.0**23, tf.uint32) & 0x7FFFFF


def to_float(words: Tensor) -> Tensor:
    """Small uint32 values as float32, by way of int32, which CPUs convert in one instruction."""
    return tf.cast(tf.bitcast(words, tf.int32), tf.float32)


def scramble64(words: Tensor) -> Tensor:
    """One step of SplitMix64 on uint64 values."""
    words += tf.constant(0x9E3779B97F4A7C15, tf.uint64)
    words = (words ^ right(words, 30)) * tf.constant(0xBF58476D1CE4E5B9, tf.uint64)
    words = (words ^ right(words, 27)) * tf.constant(0x94D049BB133111EB, tf.uint64)
    return words ^ right(words, 31)


def scramble32(words: Tensor) -> Tensor:
    """MurmurHash3's finaliser on uint32 values."""
    words = (words ^ right(words, 16)) * tf.constant(0x85EBCA6B, tf.uint32)
    words = (words ^ right(words, 13)) * tf.constant(0xC2B2AE35, tf.uint32)
    return words ^ right(words, 16)
