"""Probes and searches, each in a process of its own, and found again by their dataset."""

import logging
import threading
import time
import weakref
from typing import Any, Literal

from augviz.data.collection import Collection, Place
from augviz.data.options import Options
from augviz.data.progress import watching
from augviz.debugging.recogniser import Recogniser
from augviz.errors import OUR_FAULT, DataError
from augviz.sizes import Size
from augviz.tuning.probe import Probed
from augviz.tuning.progress import Progress
from augviz.tuning.splits import Partition, Splits
from augviz.worker import Worker, WorkerEnded

Level = Literal["probe", "search"]

_RUNS: weakref.WeakKeyDictionary[Collection | Place, dict[tuple[Level, Options], "Run"]] = (
    weakref.WeakKeyDictionary()
)
_LOCK = threading.Lock()


class Run:
    def __init__(self, task: Any, partition: Partition) -> None:
        self.task, self.started = task, time.time()
        self.progress, self.error = Progress("Starting"), ""
        self.result: Any = None
        self.is_cancelled = False
        self._partition: Partition | None = partition
        self._worker = Worker("low")  # so that the sliders come first
        self._tree = weakref.ref(partition.collection.tree)
        weakref.finalize(_owner(partition.collection), self._worker.kill)
        self._thread = threading.Thread(target=self._converse, daemon=True)
        self._thread.start()

    @property
    def is_running(self) -> bool:
        return self._thread.is_alive() and not self.is_cancelled

    def is_of(self, collection: Collection) -> bool:
        """False once the files have changed on disk."""
        return self._tree() is collection.tree

    def cancel(self) -> None:
        self.is_cancelled = self.is_running or self.is_cancelled
        self._worker.kill()

    def _converse(self) -> None:
        try:
            self.result = self._worker.call(self.task, self._load, self._tell)
        except WorkerEnded:
            stopped = "The training process was stopped, perhaps for lack of memory."
            self.error = "" if self.is_cancelled else stopped
        except DataError as error:
            self.error = str(error)
        except Exception:
            logging.getLogger(__name__).exception("A training failed")
            self.error = OUR_FAULT
        self._partition = None
        self._worker.close()

    def _load(self, size: Size) -> Splits:
        """Here, since the images may be uploads that exist nowhere else."""
        # Once it has its images, a run must not keep a departed visitor's uploads alive.
        partition, self._partition = self._partition, None
        assert partition
        with watching(lambda text, _: self._tell(Progress(text))):
            return partition.load(size)

    def _tell(self, progress: Progress) -> None:
        self.progress, self.result = progress, progress.found or self.result


def _owner(collection: Collection) -> Collection | Place:
    """A run outlasts a change of its files on disk, and ends with an upload."""
    return collection.place or collection


def run_of(collection: Collection, level: Level) -> Run | None:
    """Whoever has the dataset open shares its runs. Uploads are open in one tab only."""
    return _RUNS.get(_owner(collection), {}).get((level, collection.options))


def start(level: Level, task: Any, partition: Partition) -> None:
    collection = partition.collection
    with _LOCK:
        for runs in list(_RUNS.values()):
            for (busy, _), run in runs.items():
                if not run.is_running:
                    continue
                is_own = run is run_of(collection, busy)
                advice = "Wait for it, or cancel it." if is_own else "Try again when it has ended."
                where = "" if is_own else " of other images"
                raise DataError(f"A {busy}{where} is running, and one runs at a time. {advice}")
        _RUNS.setdefault(_owner(collection), {})[level, collection.options] = Run(task, partition)


def probed_of(collection: Collection) -> Probed | None:
    """What the last probe of these very images has found so far."""
    run = run_of(collection, "probe")
    return run.result if run and run.is_of(collection) else None


def recogniser_for(collection: Collection) -> Recogniser | None:
    """That probe's judge, if it is a classifier that has learnt something."""
    if not (
        (probed := probed_of(collection)) and (judge := probed.judge) and probed.clean.has_learnt
    ):
        return None
    return Recogniser(probed.judge_name, judge, collection.photos)
