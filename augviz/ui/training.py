"""Probes and searches, each in a process of its own, and found again by their dataset."""

import logging
import pickle
import subprocess
import sys
import threading
import time
import weakref
from contextlib import suppress
from typing import Any, Literal

from augviz.analysis.tuning import worker
from augviz.analysis.tuning.progress import Progress
from augviz.analysis.tuning.splits import Deal
from augviz.data.collection import Collection
from augviz.data.progress import watching
from augviz.errors import OUR_FAULT, DataError

Level = Literal["probe", "search"]

_RUNS: weakref.WeakKeyDictionary[Collection, dict[Level, "Run"]] = weakref.WeakKeyDictionary()
_LOCK = threading.Lock()


class Run:
    def __init__(self, task: Any, deal: Deal) -> None:
        self.task, self.started = task, time.time()
        self.progress, self.error, self.result = Progress("Starting TensorFlow"), "", None
        self.is_cancelled = False
        self._deal: Deal | None = deal
        self._process = subprocess.Popen(
            # -P keeps the working folder, which may hold any module, out of the path.
            [sys.executable, "-P", "-m", worker.__name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        weakref.finalize(deal.collection, self._process.kill)
        self._thread = threading.Thread(target=self._converse, daemon=True)
        self._thread.start()

    @property
    def is_running(self) -> bool:
        return self._thread.is_alive() and not self.is_cancelled

    def cancel(self) -> None:
        self.is_cancelled = self.is_running or self.is_cancelled
        self._process.kill()

    def _converse(self) -> None:
        try:
            worker.send(self._process.stdin, self.task)
            while self._take(*pickle.load(self._process.stdout)):  # type: ignore[arg-type]
                pass
        except (EOFError, OSError, pickle.UnpicklingError):
            stopped = "The training process was stopped, perhaps for lack of memory."
            self.error = "" if self.is_cancelled else stopped
        except DataError as error:
            self.error = str(error)
        except Exception:
            logging.getLogger(__name__).exception("A training failed")
            self.error = OUR_FAULT
        self._deal = None
        self._process.kill()
        with suppress(OSError, ValueError):
            self._process.communicate()

    def _take(self, kind: str, content: Any) -> bool:
        """Whether more is to come."""
        if kind != "load":
            setattr(self, kind, content)
            return kind == "progress"
        # Once it has its images, a run must not keep a departed visitor's uploads alive.
        deal, self._deal = self._deal, None
        assert deal
        with watching(lambda text, _: setattr(self, "progress", Progress(text))):
            worker.send(self._process.stdin, deal.load(content))
        return True


def run_of(collection: Collection, level: Level) -> Run | None:
    """Whoever has the dataset open shares its runs. Uploads are open in one tab only."""
    return _RUNS.get(collection, {}).get(level)


def start(level: Level, task: Any, deal: Deal) -> None:
    with _LOCK:
        for collection, runs in list(_RUNS.items()):
            for busy in (name for name, run in runs.items() if run.is_running):
                is_own = collection is deal.collection
                advice = "Wait for it, or cancel it." if is_own else "Try again when it has ended."
                where = "" if is_own else " of other images"
                raise DataError(f"A {busy}{where} is running, and one runs at a time. {advice}")
        _RUNS.setdefault(deal.collection, {})[level] = Run(task, deal)
