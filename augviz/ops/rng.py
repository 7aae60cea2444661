"""Random numbers that are a pure function of the seed, epoch, sample id, step id and parameter.

Stored policies and replays depend on the exact bits, so the tests of released draws pin them.
"""

import math
from hashlib import sha256
from typing import NamedTuple

import numpy as np

from augviz.maths import xp
from augviz.maths.hashing import scramble64
from augviz.maths.xp import Array

_Name = tuple[str, tuple[int, ...]]
"""A draw's path, such as "rotate-1/degrees/value", and the shape of that draw for one row."""


def sample_keys(seed: Array, epoch: Array, ids: Array) -> Array:
    """Hash int64 seeds, epochs and sample ids into one uint64 key for each row.

    The seed and the epoch can each be a single number, or one number for each row.
    """
    key: Array = np.uint64(0)
    for part in (seed, epoch, ids):
        key = scramble64(xp.asarray(xp.reshape(part, [-1]), np.uint64) ^ key)
    return key


def _salts_of(path: str, counts: tuple[int, ...]) -> np.ndarray:
    paths = ("/".join([path, *map(str, at)]) for at in np.ndindex(counts))
    hashes = b"".join(sha256(each.encode()).digest()[:8] for each in paths)
    return np.frombuffer(hashes, ">u8").astype(np.uint64)


class Salts:
    """A cache of the hashed names of the draws that a policy has made so far.

    With it, the next batch computes all its random numbers in one array operation, which is far
    quicker than computing them one by one.
    """

    def __init__(self) -> None:
        self.known: tuple[dict[_Name, int], np.ndarray] = {}, np.zeros(0, np.uint64)

    def add(self, name: _Name) -> np.ndarray:
        (starts, salts), new = self.known, _salts_of(*name)
        if name not in starts:
            self.known = starts | {name: len(salts)}, np.concatenate([salts, new])
        return new


class _Numbers:
    """The uniform random numbers of one batch, which all forks of an `Rng` share."""

    def __init__(self, keys: Array, salts: Salts) -> None:
        self.keys, self._salts = keys, salts
        self._starts, known = (salts if xp.is_known(keys) else Salts()).known
        self._known = self._uniforms(known) if self._starts else None

    def uniform(self, name: _Name) -> Array:
        counts, start = name[1], self._starts.get(name)
        if start is None or self._known is None:
            own = self._uniforms(self._salts.add(name))
        elif counts:
            own = self._known[:, start : start + math.prod(counts)]
        else:
            return self._known[:, start]
        return xp.reshape(own, [-1, *counts])

    def _uniforms(self, salts: np.ndarray) -> Array:
        words = xp.right_shift(scramble64(self.keys[:, None] ^ salts), 32)
        return (xp.asarray(words, np.float64) + 0.5) * 2.0**-32


class Rng(NamedTuple):
    """A random generator that gives one draw for each row, from the row's key and the draw's name.

    Draws are float64. Devices differ in the last bit of a sine or a logarithm, and that difference
    disappears when the result is rounded to the float32 that kernels use.
    """

    numbers: _Numbers
    path: str = ""
    counts: tuple[int, ...] = ()

    @classmethod
    def of(cls, keys: Array, salts: Salts | None = None) -> "Rng":
        return cls(_Numbers(keys, salts or Salts()))

    def fork(self, name: str) -> "Rng":
        """Return an independent generator for a step or a parameter."""
        return Rng(self.numbers, f"{self.path}{name}/", self.counts)

    def times(self, count: int) -> "Rng":
        """Return a generator that makes `count` draws for each row, on a new last axis.

        Raising `count` never changes the earlier draws.
        """
        return Rng(self.numbers, self.path, (*self.counts, count))

    def constant(self, value: float) -> Array:
        """Return an array in the shape of a draw, filled with `value`."""
        return xp.full(self.numbers.keys, self.counts, value)

    def uniform(self, name: str) -> Array:
        """Draw uniformly between 0 and 1, excluding both ends."""
        return self.numbers.uniform((self.path + name, self.counts))

    def below(self, name: str, count: Array | int) -> Array:
        """Draw a whole number from 0 to count - 1."""
        return xp.floor(self.uniform(name) * count)

    def normal(self, name: str) -> Array:
        """Draw from the standard normal distribution, by the Box-Muller method."""
        radius = xp.sqrt(-2 * xp.log(self.uniform(f"{name} radius")))
        return radius * xp.cos(self.uniform(f"{name} angle") * (2 * math.pi))

    def quantile(self, name: str, table: np.ndarray) -> Array:
        """Draw from a distribution that is given by its evenly spaced quantiles.

        The draw then changes smoothly when the distribution does.
        """
        position = self.uniform(name) * (len(table) - 1)
        knot = xp.asarray(position, np.int32)
        low, high = xp.take(table, knot), xp.take(table, knot + 1)
        return low + (high - low) * (position - xp.floor(position))

    def word(self, name: str) -> Array:
        """Draw 32 random bits."""
        return xp.asarray(self.uniform(name) * 2.0**32, np.uint32)
