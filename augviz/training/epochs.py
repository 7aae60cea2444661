"""The epoch that each fetch of a sample draws for, so that no two fetches get the same draws."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from augviz.training.ranks import OwnRank, Rank
from augviz.training.shared_memory import SharedIntegers, SharedLock

_REPEAT_STRIDE = 2**32
"""Repeats draw for epochs so late that no run reaches them."""


class Epochs:
    """Counts the visits to each sample. A rank sees only its own, so no two ranks count alike."""

    def __init__(self, keys: np.ndarray) -> None:
        """Indices that have the same key stand for one sample."""
        distinct, self._slots = np.unique(keys, return_inverse=True)
        self._visits, self._lock = SharedIntegers(len(distinct)), SharedLock()
        self._named = SharedIntegers(1)
        self._named.values[0] = -1
        self._rank = OwnRank()

    @property
    def named(self) -> int | None:
        """The epoch that was last started, if any was."""
        return epoch if (epoch := int(self._named.values[0])) >= 0 else None

    def start(self, epoch: int) -> None:
        with self._lock.held():
            self._named.values[0], self._visits.values[:] = epoch, 0

    def visit(self, indices: Sequence[int]) -> list[int]:
        """Count a visit to each of these samples, and return the epoch that it draws for."""
        rank, visits, earlier = self._rank(), self._visits.values, list[int]()
        with self._lock.held():
            named = self.named
            for slot in self._slots[list(indices)]:
                earlier.append(int(visits[slot]))
                visits[slot] += 1
        turns = [count * rank.world_size + rank.number for count in earlier]
        if named is None:
            return turns
        is_own = _share_of(rank, named, len(self._slots))
        return [
            named if is_own[index] and not count else named + (turn + 1) * _REPEAT_STRIDE
            for index, count, turn in zip(indices, earlier, turns, strict=True)
        ]


@lru_cache(maxsize=2)
def _share_of(rank: Rank, epoch: int, count: int) -> np.ndarray:
    """Whether this rank is the one that gives each sample the draws of the epoch itself.

    Ranks cannot see each other's visits, so they agree on the shares that `DistributedSampler`
    deals by default. Under that sampler, the draws then do not depend on the number of ranks.
    """
    from torch.utils.data import DistributedSampler

    is_own = np.full(count, rank.world_size == 1)
    if 1 < rank.world_size > rank.number:
        sampler = DistributedSampler(range(count), rank.world_size, rank.number)
        sampler.set_epoch(epoch)
        without_padding = len(range(rank.number, count, rank.world_size))
        is_own[list(sampler)[:without_padding]] = True
    return is_own
