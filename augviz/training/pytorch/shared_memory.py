"""State that a `DataLoader`'s workers share, whether they persist or are made for each pass."""

import multiprocessing
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing.context import get_spawning_popen
from typing import Any

import numpy as np

_PATIENCE_SECONDS = 5


class SharedIntegers:
    """Integers in shared memory, initially 0. A pickled or deep copy has memory of its own."""

    def __init__(self, count: int) -> None:
        import torch

        self._tensor = torch.zeros(count, dtype=torch.int64).share_memory_()

    @property
    def values(self) -> np.ndarray:
        return self._tensor.numpy()

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._tensor = state["_tensor"].share_memory_()


class SharedLock:
    """A lock between processes that does not keep its owner from being pickled."""

    def __init__(self, inherited: Any = None) -> None:
        # A spawn lock works in forked workers too, and does not fix the program's start method.
        self._lock = inherited or multiprocessing.get_context("spawn").Lock()

    @contextmanager
    def held(self) -> Iterator[None]:
        """Hold the lock. The wait times out, in case a worker was killed while it held the lock."""
        self._lock.acquire(timeout=_PATIENCE_SECONDS)
        try:
            yield
        finally:
            with suppress(ValueError):  # Another worker timed out and released it already.
                self._lock.release()

    def __reduce__(self) -> tuple[Any, ...]:
        return SharedLock, (self._lock if get_spawning_popen() else None,)
