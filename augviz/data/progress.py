"""Report the progress of slow work to a callback, such as the terminal or the app's bar."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")
Watcher = Callable[[str, float], None]
"""Takes a message and the fraction done. The last call for a piece of work has the fraction 1."""

_QUIET_SECONDS, _INTERVAL_SECONDS = 0.7, 0.2
_WATCHER: ContextVar[Watcher | None] = ContextVar("watcher", default=None)


@contextmanager
def watching(watcher: Watcher) -> Iterator[None]:
    """Send the progress of all work in this block to `watcher`."""
    token = _WATCHER.set(watcher)
    try:
        yield
    finally:
        _WATCHER.reset(token)


def to_terminal(text: str, share: float) -> None:
    """Show progress on one line of a terminal. If stderr is a file, write only the last message."""
    if sys.stderr.isatty():
        print(f"\r{text}\x1b[K", end=("\n" if share == 1 else ""), file=sys.stderr, flush=True)
    elif share == 1:
        print(text, file=sys.stderr)


def track(items: Iterable[T], doing: str, total: int | None = None) -> Iterator[T]:
    """Yield the items while reporting progress. Work that ends quickly reports nothing."""
    watcher, due, done, has_spoken = _WATCHER.get(), time.monotonic() + _QUIET_SECONDS, 0, False
    for item in items:
        if watcher and time.monotonic() >= due:
            watcher(
                f"{doing}: {done:,}" + (f" of {total:,}" if total else ""), done / (total or 1e99)
            )
            due, has_spoken = time.monotonic() + _INTERVAL_SECONDS, True
        yield item
        done += 1
    if watcher and has_spoken:
        watcher(f"{doing}: {done:,} done", 1)
