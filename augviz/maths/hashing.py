"""Integer hashes, which give the same random bits on every device."""

import numpy as np

from augviz.maths import xp
from augviz.maths.xp import Array


def scramble64(words: Array) -> Array:
    """Apply one step of SplitMix64 to uint64 values."""
    words = words + np.uint64(0x9E3779B97F4A7C15)
    words = (words ^ xp.right_shift(words, 30)) * np.uint64(0xBF58476D1CE4E5B9)
    words = (words ^ xp.right_shift(words, 27)) * np.uint64(0x94D049BB133111EB)
    return words ^ xp.right_shift(words, 31)


def scramble32(words: Array) -> Array:
    """Apply MurmurHash3's finaliser to uint32 values."""
    words = (words ^ xp.right_shift(words, 16)) * np.uint32(0x85EBCA6B)
    words = (words ^ xp.right_shift(words, 13)) * np.uint32(0xC2B2AE35)
    return words ^ xp.right_shift(words, 16)


def as_share(words: Array) -> Array:
    """Convert uint32 values to float32 values that lie strictly between 0 and 1."""
    # A CPU converts signed numbers in one instruction, and unsigned ones in several.
    top_bits = xp.asarray(xp.right_shift(words, 9), np.int32)
    return (xp.asarray(top_bits, np.float32) + 0.5) * 2.0**-23
