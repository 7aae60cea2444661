"""Choose an epoch for each fetch of a PyTorch sample, so that no two fetches draw alike."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from augviz.training.pytorch.ranks import ProcessRank, Rank
from augviz.training.pytorch.shared_memory import SharedIntegers, SharedLock

_REPEAT_STRIDE = 2**32
"""A repeated fetch uses an epoch so high that no real run reaches it."""


class EpochCounter:
    """Counts this rank's fetches of each sample, and turns them into epochs no other rank uses."""

    def __init__(self, keys: np.ndarray) -> None:
        """`keys` has one key for each index. Indices with the same key are the same sample."""
        distinct, self._slots = np.unique(keys, return_inverse=True)
        self._visits, self._lock = SharedIntegers(len(distinct)), SharedLock()
        self._named = SharedIntegers(1)
        self._named.values[0] = -1
        self._rank = ProcessRank()

    @property
    def named(self) -> int | None:
        """The epoch that was last passed to `start`, or None if there was none."""
        return epoch if (epoch := int(self._named.values[0])) >= 0 else None

    def start(self, epoch: int) -> None:
        with self._lock.held():
            self._named.values[0], self._visits.values[:] = epoch, 0

    def visit(self, indices: Sequence[int]) -> list[int]:
        """Count a fetch of each of these samples, and return the epoch that each fetch uses."""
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
    """For each sample, whether this rank is the one that uses the epoch's own number for it.

    Ranks cannot see each other's fetches, so they all assume the shares that `DistributedSampler`
    deals by default. With that sampler, the draws then do not depend on the number of ranks.
    """
    from torch.utils.data import DistributedSampler

    is_own = np.full(count, rank.world_size == 1)
    if rank.world_size > 1 and rank.number < rank.world_size:
        sampler = DistributedSampler(range(count), rank.world_size, rank.number)
        sampler.set_epoch(epoch)
        without_padding = len(range(rank.number, count, rank.world_size))
        is_own[list(sampler)[:without_padding]] = True
    return is_own
