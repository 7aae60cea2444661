"""Get ready for the next edit while nobody is waiting."""

import threading
import time
from contextlib import closing, suppress

from augviz.analysis.upcoming import upcoming_programs
from augviz.data.collection import Collection
from augviz.engine import cache, programs
from augviz.engine.programs import Program
from augviz.errors import DataError, PolicyError
from augviz.policy import Policy
from augviz.ui import memory
from augviz.ui.activity import ACTIVITY, STOPWATCH
from augviz.ui.compiler import Compiler

_MOST_AHEAD = programs.MOST_LOADED * 3 // 4
"""Further ones stay on disk, where they cannot push out those in use."""
_GLANCE_SECONDS = 0.1


class Preparer:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._thread: threading.Thread | None = None
        self._latest: object = None
        self._wanted: tuple[Policy, Collection] | None = None

    def follow(self, policy: Policy, collection: Collection, structure: object) -> None:
        """Turn to what may come after this grid, unless its `structure` is that of the last."""
        with self._lock:
            if structure == self._latest:
                return
            self._latest, self._wanted = structure, (policy, collection)
            if self._thread is None:
                self._thread = threading.Thread(target=self._work, daemon=True)
                self._thread.start()

    def _work(self) -> None:
        with closing(Compiler()) as compiler:
            while (upcoming := self._take_upcoming()) is not None:
                ahead = set(upcoming[:_MOST_AHEAD])
                # Last come those that are compiled already, and would only load sooner.
                for program in sorted(upcoming, key=lambda p: (not p.is_prebuilt, p.is_compiled)):
                    if self._wanted:
                        break
                    if program.is_kept and not program.is_prebuilt and cache.is_writable():
                        compiler.compile(program)
                    if program in ahead and not program.is_loaded:
                        _wait_for_quiet()
                        programs.prepare([program])
                _wait_for_quiet()
                memory.give_back()

    def _take_upcoming(self) -> list[Program] | None:
        """None ends the thread."""
        _wait_for_quiet()
        with self._lock:
            wanted, self._wanted = self._wanted, None
            if wanted is None:
                self._thread = None
                return None
        with suppress(DataError, PolicyError):  # the grid meets it too, and says so
            return upcoming_programs(*wanted)
        return []


def _wait_for_quiet() -> None:
    while ACTIVITY.is_busy or STOPWATCH.locked():
        time.sleep(_GLANCE_SECONDS)


PREPARER = Preparer()
