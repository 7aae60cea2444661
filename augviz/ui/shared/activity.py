"""Lets timing stand aside while anyone's grid is being drawn."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

_QUIET_SECONDS = 0.7


class Activity:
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
STOPWATCH = threading.Lock()
"""Held while timing, since two measurements at once would each read the other's cost."""


class Busy(Exception):
    """Something that a user is waiting on wants the machine."""


def give_way(*_: object) -> bool:
    if ACTIVITY.is_busy:
        raise Busy
    return False


@contextmanager
def undisturbed() -> Iterator[None]:
    """Hold the stopwatch, or raise `Busy` if another measurement does."""
    if not STOPWATCH.acquire(timeout=0.5):
        raise Busy
    try:
        yield
    finally:
        STOPWATCH.release()
