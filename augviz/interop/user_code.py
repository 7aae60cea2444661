"""Run tasks on a user's code, either in this process or in a worker process.

A worker is replaced when it hangs or dies, and when the user saves their file.
"""

import atexit
import tempfile
import threading
import time
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from cachetools import LRUCache

from augviz.data.collection import Collection
from augviz.data.loading.previews import load_samples
from augviz.data.samples import Sample
from augviz.data.sources.opening import samples as built_in_samples
from augviz.errors import DataError
from augviz.interop.address import Address
from augviz.interop.introspection import reading
from augviz.interop.introspection.loaders import Named
from augviz.interop.messages import Outline, Profile, Source
from augviz.interop.sources import collection_of
from augviz.interop.worker import session
from augviz.interop.worker.loading import Found
from augviz.interop.worker.progress import read_progress
from augviz.interop.worker.running import sample_title
from augviz.interop.worker.session import Session
from augviz.runtime.worker import Worker, WorkerEnded

STEP_SECONDS, LOADING_SECONDS = 10, 120
"""The time limits for one step on one sample, and for importing the user's file."""

Task = Callable[[Session], Any]


class Loaded(NamedTuple):
    """One version of the user's code. The version goes up each time that it is reloaded."""

    version: int
    outline: Outline
    profile: Profile


class WorkerStuck(DataError):
    """The worker hung or died. `row` is the sample's index, and `key` names the step."""

    row, key = 0, ""


class Code:
    """A user's loaded pipeline, on which `call` runs tasks."""

    title: str
    loaded: Loaded
    collection: Collection
    """The images that the pipeline runs on. For a dataset, these are the images that it reads."""
    unread = 0
    """See `DatasetScan.unread`."""
    left_out: tuple[str, ...] = ()
    """A message for each sample of a dataset that could not be fetched."""
    error = ""
    """Why the latest save of the file failed to load. The previous version keeps running."""

    def __init__(self, given: Collection | None) -> None:
        self._given = given
        self.sources: dict[str, Source] = {}
        """For a dataset, the `Source` of each photo by its name."""
        self.stuck: LRUCache[Hashable, dict[str, str]] = LRUCache(256)
        """For each run of a sample, the error message of every step that hung on it."""

    def call(
        self, version: int, task: Task, samples: Sequence[Sample] = (), is_slow: bool = False
    ) -> Any:
        """Run a task on the session. `samples` lets an error name the sample that was running."""
        raise NotImplementedError

    def refresh(self) -> None:
        """Load the file again if it has been saved."""

    def close(self) -> None:
        """Stop the worker process, if there is one."""

    def _profiled(self, version: int, outline: Outline, ask: Callable[[Task, bool], Any]) -> Loaded:
        """Scan and profile a newly loaded pipeline. `ask(task, is_slow)` runs a task on it.

        After a reload, a dataset keeps the photos from its first scan.
        """
        if outline.reads_files:
            scan = ask(partial(Session.scan, most=4 if self.sources else None), True)
            self.left_out, self.unread = tuple(scan.failures), scan.unread
            if not self.sources:
                self.collection, self.sources = collection_of(scan, self.title, self._given)
        else:
            self.collection, self.sources = self._given or built_in_samples(), {}
        trial = _trial(self.collection)
        profile, outline = ask(
            partial(Session.learn, sample=trial, source=self.sources.get(trial.name)), False
        )
        return Loaded(version, outline, profile)


class LiveCode(Code):
    """An object in this process, as in a notebook. Its random generators are left unchanged."""

    def __init__(self, found: Named, given: Collection | None) -> None:
        super().__init__(given)
        reading.opened.clear()  # or another dataset's annotations could be taken for this one's
        self.title, self._session = found.name, Session(Found([found]), None)
        outline = self._session.choose(None, Profile())
        self.loaded = self._profiled(0, outline, lambda task, _: self.call(0, task))

    @property
    def portable(self) -> Any:
        """The user's object, in a form that can be pickled."""
        return self._session.portable

    def call(
        self, version: int, task: Task, samples: Sequence[Sample] = (), is_slow: bool = False
    ) -> Any:
        with self._session.generators.borrowed():
            return task(self._session)


class FileCode(Code):
    """A pipeline from a file, run in a worker. All browser tabs share it, one call at a time."""

    def __init__(self, address: Address, given: Collection | None) -> None:
        super().__init__(given)
        self.title, self._address = address.title, address
        self._folder, self._lock = tempfile.TemporaryDirectory(), threading.RLock()
        self._progress = Path(self._folder.name, "progress")
        self._worker: Worker | None = None
        self._name: str | None = None
        atexit.register(self.close)
        self.loaded = self._load(version=0)
        self._stamps = self._read_stamps()

    def choose(self, name: str) -> None:
        """Switch to another of the pipelines that the file has made."""
        with self._lock:
            version = self.loaded.version
            outline = self.call(
                version, partial(Session.choose, name=name, profile=Profile()), (), True
            )
            assert self._worker
            self._name, self.sources = name, {}
            self.loaded = self._profiled(version + 1, outline, partial(self._ask, self._worker))

    def refresh(self) -> None:
        if self._read_stamps() == self._stamps:
            return
        with self._lock:
            if (stamps := self._read_stamps()) != self._stamps:
                self._stamps = stamps
                try:
                    self.loaded, self.error = self._load(self.loaded.version + 1), ""
                except DataError as error:
                    self.error = str(error)

    def call(
        self, version: int, task: Task, samples: Sequence[Sample] = (), is_slow: bool = False
    ) -> Any:
        with self._lock:
            self.refresh()
            if version != self.loaded.version:
                raise DataError(f"{self.title} has been saved since this began. Run it again.")
            if self._worker is None or self._worker.has_ended:
                self._worker = self._started(self.loaded.profile)[0]
            return self._ask(self._worker, task, is_slow, samples)

    def close(self) -> None:
        worker, self._worker = self._worker, None
        if worker:
            worker.close()

    def _load(self, version: int) -> Loaded:
        """Load the file in a new worker. The old worker is kept until the new one is ready."""
        worker, outline = self._started(Profile())
        if not self._address.name:
            self.title = f"{self._address.label}:{outline.name}"
        try:
            loaded = self._profiled(version, outline, partial(self._ask, worker))
        except DataError as error:
            worker.close()
            if outline.reads_files or not isinstance(error, WorkerStuck):
                raise
            # The first run will hang in the same step, and report it then.
            loaded = Loaded(version, outline, Profile())
        self.close()
        self._worker = worker
        return loaded

    def _started(self, profile: Profile) -> tuple[Worker, Outline]:
        worker = Worker("normal")
        loading = partial(session.load, self._address, self._name, profile, self._progress)
        try:
            return worker, self._watched(worker, loading, LOADING_SECONDS)
        except DataError:
            worker.close()
            raise

    def _ask(
        self, worker: Worker, task: Task, is_slow: bool, samples: Sequence[Sample] = ()
    ) -> Any:
        most = LOADING_SECONDS if is_slow else STEP_SECONDS
        return self._watched(worker, partial(session.in_worker, task), most, samples)

    def _watched(
        self, worker: Worker, task: Callable[[], Any], most: float, samples: Sequence[Sample] = ()
    ) -> Any:
        """Run a task, and kill the worker if it makes no progress for `most` seconds."""
        is_done, is_late = threading.Event(), threading.Event()
        self._progress.write_bytes(b"")

        def watch() -> None:
            last, since = None, time.monotonic()
            while not is_done.wait(most / 50):
                if (now := read_progress(self._progress)) != last:
                    last, since = now, time.monotonic()
                elif time.monotonic() - since > most:
                    is_late.set()
                    worker.kill()

        threading.Thread(target=watch, daemon=True).start()
        try:
            return worker.call(task)
        except WorkerEnded:
            worker.close()
            _, row, key = read_progress(self._progress)
            what = f"took more than {most:g} seconds" if is_late.is_set() else "ended its process"
            where = f" on {sample_title(samples[row])}" if row < len(samples) else ""
            known = self.loaded.outline.by_key if samples else {}
            step = f"{known[key].name} (step {key})" if key in known else self.title
            error = WorkerStuck(f"{step} {what}{where}.")
            error.row, error.key = row, key
            raise error from None
        finally:
            is_done.set()

    def _read_stamps(self) -> list[int | None]:
        def stamp(file: str) -> int | None:
            with suppress(OSError):
                return Path(file).stat().st_mtime_ns
            return None

        return list(map(stamp, self.loaded.outline.files))


def _trial(collection: Collection) -> Sample:
    """Pick the sample to profile with, preferring one that has objects."""
    loaded = None
    while not loaded:
        first = sorted(collection.shuffled(0)[:50], key=lambda photo: not photo.objects)[:1]
        loaded = load_samples(collection, first, None, collection.kinds)
    return loaded.samples[0]
