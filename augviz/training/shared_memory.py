"""State that a `DataLoader`'s workers share, whether they persist or are made for each pass."""

import multiprocessing
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing.context import get_spawning_popen
from typing import Any

import numpy as np

_PATIENCE_SECONDS = 5


class SharedIntegers:
    """They start at zero. A copy made by `pickle` or `deepcopy` is shared with its own workers."""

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
        # This kind reaches forked workers too, and leaves the program's start method open.
        self._lock = inherited or multiprocessing.get_context("spawn").Lock()

    @contextmanager
    def held(self) -> Iterator[None]:
        """A worker that was killed while it held the lock does not stop the others."""
        self._lock.acquire(timeout=_PATIENCE_SECONDS)
        try:
            yield
        finally:
            with suppress(ValueError):  # another has lost patience, and released it already
                self._lock.release()

    def __reduce__(self) -> tuple[Any, ...]:
        return SharedLock, (self._lock if get_spawning_popen() else None,)
