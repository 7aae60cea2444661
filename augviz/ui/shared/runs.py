"""Run the Tune page's long jobs (match, probe and search), each in its own process.

A job is looked up by person and dataset, so it survives a reload of the page.
"""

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
from augviz.debugging.class_confidence import ClassConfidence
from augviz.errors import OUR_FAULT, DataError
from augviz.runtime.worker import Worker, WorkerEnded
from augviz.sizes import Size
from augviz.tuning.probe.probe import ProbeResult
from augviz.tuning.probe.probe_file import FinishedProbe
from augviz.tuning.progress import Progress
from augviz.tuning.splits.splits import Partition, Splits
from augviz.ui.shared import saved_probes
from augviz.ui.state.workspace import Workspace

JobKind = Literal["match", "probe", "search"]

_Key = tuple[str | None, JobKind, Options]
_RUNS: weakref.WeakKeyDictionary[Collection | Place, dict[_Key, "Run"]] = (
    weakref.WeakKeyDictionary()
)
_LOCK = threading.Lock()


class Run:
    """One job in a worker process, with its progress and its result so far."""

    def __init__(
        self, task: Any, partition: Partition, work: str, keep: Callable[[Any], None] | None
    ) -> None:
        """Start the job.

        `work` names the saved work that it belongs to, and `keep` is called with the final result.
        """
        self.task, self.started, self.work, self._keep = task, time.time(), work, keep
        self.progress, self.error = Progress("Starting"), ""
        self.result: Any = None
        self.is_cancelled = False
        self._partition: Partition | None = partition
        self._worker = Worker("low")  # low priority keeps the sliders responsive
        self._tree = weakref.ref(partition.collection.tree)
        weakref.finalize(_owner(partition.collection), self._worker.kill)
        self._thread = threading.Thread(target=self._run_task, daemon=True)
        self._thread.start()

    @property
    def is_running(self) -> bool:
        return self._thread.is_alive() and not self.is_cancelled

    @property
    def state(self) -> dict[str, Any]:
        """The job's progress, as JSON data for the page's JavaScript."""
        return {
            "id": self.started,
            "isRunning": self.is_running,
            "isCancelled": self.is_cancelled,
            "doing": str(self.progress),
            "share": self.progress.share,
            "error": self.error,
        }

    def is_of(self, collection: Collection) -> bool:
        """Whether the job ran on these files. This is False once they have changed on disk."""
        return self._tree() is collection.tree

    def cancel(self) -> None:
        self.is_cancelled = self.is_running or self.is_cancelled
        self._worker.kill()

    def _run_task(self) -> None:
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
        """Load the images in the server's process, since uploads may exist only in its memory."""
        # Drop the reference, so that the job does not keep a closed tab's uploads in memory.
        partition, self._partition = self._partition, None
        assert partition
        with watching(lambda text, _: self._tell(Progress(text))):
            return partition.load(size)

    def _tell(self, progress: Progress) -> None:
        self.progress, self.result = progress, progress.found or self.result


def _owner(collection: Collection) -> Collection | Place:
    """Return the object whose lifetime limits a job's.

    For files on disk this is their location, so the job survives changes to them. For an upload it
    is the collection itself.
    """
    return collection.place or collection


def run_of(workspace: Workspace, collection: Collection, job_kind: JobKind) -> Run | None:
    """Return the person's latest job of this kind on this dataset, from any of their tabs."""
    return _RUNS.get(_owner(collection), {}).get((workspace.person, job_kind, collection.options))


def start(workspace: Workspace, job_kind: JobKind, task: Any, partition: Partition) -> None:
    """Start a job. Raises `DataError` if one is running, since the server runs one at a time."""
    collection, autosave, keep = partition.collection, workspace.autosave, None
    if autosave and job_kind == "probe" and (path := saved_probes.path_for(workspace, collection)):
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
        _RUNS.setdefault(_owner(collection), {})[workspace.person, job_kind, collection.options] = (
            run
        )
    if autosave:  # so that Recent work lists it, even if nothing has been edited
        autosave.save(workspace.document, workspace.document, is_forced=True)


def forget(workspace: Workspace, work: str | None) -> None:
    """Cancel and drop the person's jobs for that saved work, or all their jobs if it is None."""
    with _LOCK:
        for runs in list(_RUNS.values()):
            for key, run in list(runs.items()):
                if key[0] == workspace.person and work in (None, run.work):
                    runs.pop(key).cancel()


def last_probe(workspace: Workspace, collection: Collection) -> FinishedProbe | None:
    """Return the results so far of a probe on these images, or else those of the saved probe."""
    run = run_of(workspace, collection, "probe")
    if run and run.is_of(collection) and (run.result or run.is_running):
        return run.result and FinishedProbe(run.task.policy, run.task.source, run.result, "")
    return saved_probes.find(workspace, collection)


def probed_of(workspace: Workspace, collection: Collection) -> ProbeResult | None:
    return probe.probed if (probe := last_probe(workspace, collection)) else None


def class_confidence_for(workspace: Workspace, collection: Collection) -> ClassConfidence | None:
    """Return the last probe's model, if it is a classifier that has learnt something."""
    probed = probed_of(workspace, collection)
    if not (probed and probed.judge and probed.clean.has_learnt):
        return None
    return ClassConfidence(probed.judge_name, probed.judge, collection.photos)
