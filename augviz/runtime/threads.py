"""Share work that releases the GIL among the cores. The calling thread always takes part."""

import os
import sys
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from itertools import count
from typing import Any, TypeVar

from augviz.runtime.environment import CORES

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
_this_thread = threading.local()


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(CORES, "augviz")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)  # a fork does not copy threads


def on_all_cores(work: Callable[[], None], most: int) -> None:
    """Call `work` on up to `most` threads. Each call should take tasks until none is left."""
    if min(most, CORES) < 2 or getattr(_this_thread, "is_sharing", False) or _is_loader_worker():
        work()
        return

    def share() -> None:
        _this_thread.is_sharing = True
        try:
            work()
        finally:
            _this_thread.is_sharing = False

    try:
        helpers = [_pool().submit(share) for _ in range(min(most, CORES) - 1)]
    except RuntimeError:  # Python is shutting down, and a feed is still reading ahead
        helpers = []
    try:
        share()
    finally:  # even after Ctrl+C, no thread may go on writing to arrays that are then freed
        started = [helper for helper in helpers if not helper.cancel()]
        _wait_for(started)
    for helper in started:
        helper.result()


def map_on_all_cores(function: Callable[[_Item], _Result], items: Iterable[_Item]) -> list[_Result]:
    listed, numbers = list(items), count()
    results: list[Any] = [None] * len(listed)

    def work() -> None:
        while (number := next(numbers)) < len(listed):
            results[number] = function(listed[number])

    on_all_cores(work, len(listed))
    return results


def _wait_for(helpers: list[Any]) -> None:
    try:
        for helper in helpers:
            helper.exception()
    except KeyboardInterrupt:
        wait(helpers)
        raise


def _is_loader_worker() -> bool:
    """Whether this is a worker of PyTorch's loader, which already keeps every core busy."""
    data = sys.modules.get("torch.utils.data")
    return getattr(data, "get_worker_info", lambda: None)() is not None
