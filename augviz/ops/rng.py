"""Random numbers as a pure function of (seed, epoch, sample id, step id, parameter).

Stored policies and replays depend on these bits: the golden tests pin them.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from hashlib import sha256

import numpy as np

from augviz.kernels import bits
from augviz.kernels.arrays import Array, Tensor
from augviz.lazy import tf


def sample_keys(seed: Tensor, epoch: Tensor, ids: Tensor) -> Tensor:
    key = tf.constant(0, tf.uint64)
    for part in (seed, epoch, ids):
        key = bits.scramble64(key ^ tf.bitcast(part, tf.uint64))
    return key


def salts_of(paths: Iterable[str]) -> np.ndarray:
    """A uint64 for each draw's path, such as "rotate-1/degrees/value"."""
    hashes = b"".join(sha256(path.encode()).digest()[:8] for path in paths)
    return np.frombuffer(hashes, ">u8").astype(np.uint64)


@dataclass(frozen=True)
class Rng:
    """A uint64 key for each row, which a draw scrambles with the hash of its own path.

    Draws are float64. Devices differ in the last bit of a sine or a logarithm, and that bit is
    lost when the result is rounded to the float32 that kernels use.
    """

    key: Tensor
    path: tuple[str, ...] = ()
    counts: tuple[int, ...] = ()
    salts: Callable[[list[str]], Array] = salts_of
    """A step's program takes its salts as an argument, so that it serves any step id."""

    @property
    def shape(self) -> tuple[int, ...]:
        return self.key.shape[0], *self.counts

    def fork(self, name: str) -> "Rng":
        """An independent generator for a step or a parameter."""
        return replace(self, path=(*self.path, name))

    def times(self, count: int) -> "Rng":
        """`count` generators a row, on a new last axis. More never changes the first ones."""
        return replace(self, counts=(*self.counts, count))

    def uniform(self, name: str) -> Tensor:
        """Uniform between 0 and 1, never at either end."""
        return (tf.cast(self.word(name), tf.float64) + 0.5) * 2.0**-32

    def below(self, name: str, count: Tensor | int) -> Tensor:
        """A whole number from 0 to count - 1."""
        return tf.floor(self.uniform(name) * count)

    def normal(self, name: str) -> Tensor:
        """Standard normal, by Box and Muller: an inverse CDF takes far longer to compile."""
        radius = tf.sqrt(-2 * tf.math.log(self.uniform(f"{name} radius")))
        return radius * tf.cos(self.uniform(f"{name} angle") * (2 * math.pi))

    def quantile(self, name: str, table: Tensor) -> Tensor:
        """A draw through an inverse CDF tabulated at even steps, so that a new table morphs it."""
        position = self.uniform(name) * (table.shape[0] - 1)
        knot = tf.cast(position, tf.int32)
        low, high = tf.gather(table, knot), tf.gather(table, knot + 1)
        return low + (high - low) * (position - tf.floor(position))

    def word(self, name: str) -> Tensor:
        """32 random bits."""
        paths = ["/".join([*self.path, name, *map(str, at)]) for at in np.ndindex(self.counts)]
        salts = tf.reshape(self.salts(paths), self.counts)
        key = tf.reshape(self.key, [-1] + [1] * len(self.counts)) if self.counts else self.key
        return tf.cast(bits.right(bits.scramble64(key ^ salts), 32), tf.uint32)
