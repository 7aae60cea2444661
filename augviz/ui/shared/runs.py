"""Tune's long jobs. Each has a process of its own, and is found again by person and dataset."""

import logging
import threading
import time
import weakref
from collections.abc import Callable
from functools import partial
from typing import Any, Literal

from augviz.data.collection import Collection, Place
from augviz.data.options import Options
from augviz.data.progress import watching
from augviz.debugging.recogniser import Recogniser
from augviz.errors import OUR_FAULT, DataError
from augviz.runtime.worker import Worker, WorkerEnded
from augviz.sizes import Size
from augviz.tuning.probe.probe import Probed
from augviz.tuning.probe.probe_file import FinishedProbe
from augviz.tuning.progress import Progress
from augviz.tuning.splits.splits import Partition, Splits
from augviz.ui.shared import saved_probes
from augviz.ui.state.workspace import Workspace

Level = Literal["match", "probe", "search"]

_Key = tuple[str | None, Level, Options]
_RUNS: weakref.WeakKeyDictionary[Collection | Place, dict[_Key, "Run"]] = (
    weakref.WeakKeyDictionary()
)
_LOCK = threading.Lock()


class Run:
    def __init__(
        self, task: Any, partition: Partition, work: str, keep: Callable[[Any], None] | None
    ) -> None:
        """`work` names the saved work that it belongs to, and `keep` gets the final result."""
        self.task, self.started, self.work, self._keep = task, time.time(), work, keep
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

    @property
    def state(self) -> dict[str, Any]:
        """For a page's script."""
        return {
            "id": self.started,
            "isRunning": self.is_running,
            "isCancelled": self.is_cancelled,
            "doing": str(self.progress),
            "share": self.progress.share,
            "error": self.error,
        }

    def is_of(self, collection: Collection) -> bool:
        """False once the files have changed on disk."""
        return self._tree() is collection.tree

    def cancel(self) -> None:
        self.is_cancelled = self.is_running or self.is_cancelled
        self._worker.kill()

    def _converse(self) -> None:
        try:
            self.result = self._worker.call(self.task, self._load, self._tell)
            if self._keep and not self.is_cancelled:
                self._keep(self.result)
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


def run_of(workspace: Workspace, collection: Collection, level: Level) -> Run | None:
    """A person's tabs share their runs."""
    return _RUNS.get(_owner(collection), {}).get((workspace.person, level, collection.options))


def start(workspace: Workspace, level: Level, task: Any, partition: Partition) -> None:
    collection, autosave, keep = partition.collection, workspace.autosave, None
    if autosave and level == "probe" and (path := saved_probes.path_for(workspace, collection)):
        files = saved_probes.digest_of(collection)
        keep = partial(saved_probes.save, autosave.folder, path, files, task)
    with _LOCK:
        for runs in list(_RUNS.values()):
            for (_, busy, _), run in runs.items():
                if not run.is_running:
                    continue
                is_own = run is run_of(workspace, collection, busy)
                advice = "Wait for it, or cancel it." if is_own else "Try again when it has ended."
                whose = "A" if is_own else "Another"
                raise DataError(f"{whose} {busy} is running, and one runs at a time. {advice}")
        run = Run(task, partition, autosave.name_of(workspace.document) if autosave else "", keep)
        _RUNS.setdefault(_owner(collection), {})[workspace.person, level, collection.options] = run
    if autosave:  # so that Recent work lists it, even if nothing has been edited
        autosave.save(workspace.document, workspace.document, is_forced=True)


def forget(workspace: Workspace, work: str | None) -> None:
    """Cancel and drop the person's runs that belong to that saved work, or to any."""
    with _LOCK:
        for runs in list(_RUNS.values()):
            for key, run in list(runs.items()):
                if key[0] == workspace.person and work in (None, run.work):
                    runs.pop(key).cancel()


def last_probe(workspace: Workspace, collection: Collection) -> FinishedProbe | None:
    """What a probe of these very images has found so far, or else the one that was saved."""
    run = run_of(workspace, collection, "probe")
    if run and run.is_of(collection) and (run.result or run.is_running):
        return run.result and FinishedProbe(run.task.policy, run.task.source, run.result, "")
    return saved_probes.find(workspace, collection)


def probed_of(workspace: Workspace, collection: Collection) -> Probed | None:
    return probe.probed if (probe := last_probe(workspace, collection)) else None


def recogniser_for(workspace: Workspace, collection: Collection) -> Recogniser | None:
    """That probe's judge, if it is a classifier that has learnt something."""
    probed = probed_of(workspace, collection)
    if not (probed and probed.judge and probed.clean.has_learnt):
        return None
    return Recogniser(probed.judge_name, probed.judge, collection.photos)
