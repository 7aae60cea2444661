"""Get ready for the first grid, and then for the next edit while nobody is waiting."""

import gc
import threading
import time
from collections.abc import Sequence
from contextlib import closing, suppress

from augviz.data.collection import Collection
from augviz.data.samples import Sample
from augviz.engine import cache, programs
from augviz.engine.plan import plan_for
from augviz.engine.programs import Program
from augviz.errors import DataError, PolicyError
from augviz.lazy import tf
from augviz.pipeline import Pipeline
from augviz.pipeline.from_policy import PolicyPipeline
from augviz.pipeline.from_policy.upcoming import upcoming_programs
from augviz.policy import Policy
from augviz.ui.shared import memory
from augviz.ui.shared.activity import ACTIVITY, STOPWATCH
from augviz.worker import Worker, WorkerEnded

PATIENCE = 0.2
"""Seconds that a request waits for compiling. The browser then asks again, for the latest state."""
_MOST_AHEAD = programs.MOST_LOADED * 3 // 4
"""Further ones stay on disk, where they cannot push out those in use."""
_GLANCE_SECONDS = 0.1
_MOST_A_PROCESS = 100
"""Programs. Each leaves some memory behind."""
_STARTING = threading.Lock()


def start_tensorflow() -> None:
    with _STARTING:
        gc.disable()  # the import makes a million lasting objects, which are pointless to scan
        try:
            tf.constant(0)
        finally:
            gc.freeze()
            gc.enable()


def awaited(
    jobs: Sequence[tuple[Pipeline, Sequence[Sample]]], patience: float, coverage: bool = False
) -> str:
    """Get pipelines ready for their samples. After so many seconds, say what they wait for."""
    if _STARTING.locked():
        time.sleep(patience)
        return "Starting TensorFlow…"
    missing = (name for own, samples in jobs for name in own.prepare(samples, patience, coverage))
    names = list(dict.fromkeys(missing))
    if len(names) > 2:
        names[1:] = [f"{len(names) - 1} more"]
    return f"Compiling {' and '.join(names)}…" if names else ""


class _Compiler:
    """It compiles programs into the cache, in a worker that starts on demand."""

    def __init__(self) -> None:
        self._worker: Worker | None = None
        self._count = 0

    def compile(self, program: Program) -> None:
        with suppress(OSError, DataError, WorkerEnded):  # the app then compiles it itself
            self._worker = self._worker or Worker("idle")
            self._worker.call(program.prebuild)
        self._count += 1
        if self._count % _MOST_A_PROCESS == 0:
            self.close()

    def close(self) -> None:
        worker, self._worker = self._worker, None
        if worker:
            worker.close()


class Preparer:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._thread: threading.Thread | None = None
        self._latest: object = None
        self._wanted: tuple[Policy, Collection] | None = None

    def follow(self, pipeline: PolicyPipeline, collection: Collection) -> None:
        """Turn to what may come after this grid, unless only its numbers are new."""
        policy = pipeline.policy
        structure = (
            plan_for(policy, pipeline.fitting and pipeline.fitting.size, channels=3),
            collection.kinds,
        )
        with self._lock:
            if structure == self._latest:
                return
            self._latest, self._wanted = structure, (policy, collection)
            if self._thread is None:
                self._thread = threading.Thread(target=self._work, daemon=True)
                self._thread.start()

    def _work(self) -> None:
        with closing(_Compiler()) as compiler:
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
