"""A cache of decoded photos, in memory that a data loader's worker processes share.

The cache fills up once and never evicts. Every epoch reads each photo once, so keeping other photos
would not give more hits.
"""

import multiprocessing
from multiprocessing.context import get_spawning_popen
from multiprocessing.heap import Arena
from typing import Any

import numpy as np

_FIELDS = 5
"""Each photo's entry holds its offset, height, width and channels, and its file's stamp."""
_LOCK_TIMEOUT_SECONDS = 1


class PhotoCache:
    def __init__(self, photos: int, most_bytes: int, shared: Any = None) -> None:
        self._given, self._start = (photos, most_bytes), 8 * (1 + photos * _FIELDS)
        # An arena uses memory only as it is written, and is freed with the last process using it.
        arena, lock = self._shared = shared or (
            Arena(self._start + most_bytes),
            multiprocessing.get_context("spawn").Lock(),
        )
        self._lock, self._bytes = lock, np.frombuffer(arena.buffer, np.uint8)
        numbers = self._bytes[: self._start].view(np.int64)
        self._used, self._entries = numbers[:1], numbers[1:].reshape(photos, _FIELDS)

    def get(self, number: int, stamp: int) -> np.ndarray | None:
        """Return a read-only view of a photo, or None if it is absent or its file has changed."""
        start, height, width, channels, known = self._entries[number].tolist()
        if not (start and height and width and channels and known == stamp):
            return None
        pixels = self._bytes[start : start + height * width * channels]
        pixels.flags.writeable = False
        return pixels.reshape(height, width, channels)

    def would_take(self, number: int, size: int) -> bool:
        return not self._entries[number, 0] and self._used[0] + size <= self._given[1]

    def put(self, number: int, stamp: int, pixels: np.ndarray) -> None:
        """Store an 8-bit photo if there is room. The lock has a timeout, in case a worker died."""
        if pixels.dtype != np.uint8 or not self.would_take(number, pixels.size):
            return
        if not self._lock.acquire(timeout=_LOCK_TIMEOUT_SECONDS):
            return
        try:
            if self.would_take(number, pixels.size):
                start = self._start + int(self._used[0])
                self._used[0] += pixels.size
                self._bytes[start : start + pixels.size] = pixels.ravel()
                self._entries[number, 1:] = *pixels.shape, stamp
                self._entries[number, 0] = start
        finally:
            self._lock.release()

    def __reduce__(self) -> tuple[Any, ...]:
        """Share the memory with a worker that is being started. Any other copy starts empty."""
        return PhotoCache, (*self._given, self._shared if get_spawning_popen() else None)
