"""Random numbers as a pure function of (seed, epoch, sample id, step id, parameter).

Stored policies and replays depend on these bits: the golden tests pin them.
"""

from dataclasses import dataclass
from hashlib import sha256

import tensorflow as tf

from augviz.kernels import bits


@dataclass(frozen=True)
class Dice:
    """A uint64 key for each row. Every draw has the key's shape, and is float64.

    Devices differ in the last bit of a sine or a logarithm. In float64 that is lost when the
    result is rounded to the float32 that kernels use.
    """

    key: tf.Tensor

    @classmethod
    def for_samples(cls, seed: tf.Tensor, epoch: tf.Tensor, ids: tf.Tensor) -> "Dice":
        key = tf.constant(0, tf.uint64)
        for part in (seed, epoch, ids):
            key = bits.scramble64(key ^ tf.bitcast(part, tf.uint64))
        return cls(key)

    def fork(self, name: str) -> "Dice":
        """Independent dice for a step or a parameter."""
        salt = int.from_bytes(sha256(name.encode()).digest()[:8], "big")
        return Dice(bits.scramble64(self.key ^ tf.constant(salt, tf.uint64)))

    def times(self, count: int) -> "Dice":
        """`count` independent dice a row, on a new last axis. More never changes the first ones."""
        turns = tf.constant(list(range(count)), tf.uint64)
        return Dice(bits.scramble64(self.key[..., None] ^ turns))

    def uniform(self, name: str) -> tf.Tensor:
        """Uniform between 0 and 1, never at either end."""
        return (tf.cast(self.word(name), tf.float64) + 0.5) * 2.0**-32

    def below(self, name: str, count: tf.Tensor | int) -> tf.Tensor:
        """A whole number from 0 to count - 1."""
        return tf.floor(self.uniform(name) * count)

    def normal(self, name: str) -> tf.Tensor:
        return tf.math.ndtri(self.uniform(name))

    def quantile(self, name: str, table: tf.Tensor) -> tf.Tensor:
        """A draw through an inverse CDF tabulated at even steps, so that a new table morphs it."""
        position = self.uniform(name) * (table.shape[0] - 1)
        knot = tf.cast(position, tf.int32)
        low, high = tf.gather(table, knot), tf.gather(table, knot + 1)
        return low + (high - low) * (position - tf.floor(position))

    def word(self, name: str) -> tf.Tensor:
        """32 random bits."""
        return tf.cast(bits.right(self.fork(name).key, 32), tf.uint32)
