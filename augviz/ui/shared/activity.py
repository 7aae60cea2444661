"""Keep timing measurements from running alongside grid drawing or alongside each other."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

_QUIET_SECONDS = 0.7


class Activity:
    """Tracks whether a grid is being drawn in any tab, or was drawn a moment ago."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._drawing = 0
        self._last_drawn = 0.0

    @contextmanager
    def drawing(self) -> Iterator[None]:
        with self._lock:
            self._drawing += 1
        try:
            yield
        finally:
            with self._lock:
                self._drawing -= 1
                self._last_drawn = time.monotonic()

    @property
    def is_busy(self) -> bool:
        return self._drawing > 0 or time.monotonic() - self._last_drawn < _QUIET_SECONDS


ACTIVITY = Activity()
TIMING_LOCK = threading.Lock()
"""Held while timing, since two measurements at once would each read the other's cost."""


class Busy(Exception):
    """Raised when a measurement gives up because other work needs the machine."""


def raise_if_busy(*_: object) -> bool:
    """Raise `Busy` if a grid is being drawn. Pass this as a measurement's `interrupted`."""
    if ACTIVITY.is_busy:
        raise Busy
    return False


@contextmanager
def exclusive_timing() -> Iterator[None]:
    """Hold the timing lock, or raise `Busy` if another measurement holds it."""
    if not TIMING_LOCK.acquire(timeout=0.5):
        raise Busy
    try:
        yield
    finally:
        TIMING_LOCK.release()
