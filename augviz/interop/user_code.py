"""A user's code, ready to be asked: in this process, or in a worker that is replaced when it
hangs, dies or the file is saved.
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
from augviz.interop.worker.running import naming
from augviz.interop.worker.session import Session
from augviz.runtime.worker import Worker, WorkerEnded

STEP_SECONDS, LOADING_SECONDS = 10, 120
"""How long one step may take over one sample, and the file over being imported."""

Task = Callable[[Session], Any]


class Loaded(NamedTuple):
    version: int
    outline: Outline
    profile: Profile


class Stuck(DataError):
    """The worker has hung or died, at this row of its samples and in the step of this key."""

    row, key = 0, ""


class Code:
    title: str
    loaded: Loaded
    collection: Collection
    """The images that it runs on. A dataset has its own."""
    unread = 0
    """As its survey has it."""
    left_out: tuple[str, ...] = ()
    """Why some of a dataset's samples could not be fetched."""
    error = ""
    """Why the file as it was last saved is not the one that runs."""

    def __init__(self, given: Collection | None) -> None:
        self._given = given
        self.sources: dict[str, Source] = {}
        """For a dataset, by the names of its photos."""
        self.stuck: LRUCache[Hashable, dict[str, str]] = LRUCache(256)
        """For a sample as it was run, what was said of each step that hung on it."""

    def call(
        self, version: int, task: Task, samples: Sequence[Sample] = (), is_slow: bool = False
    ) -> Any:
        """`samples` are those that the task goes through, for naming one."""
        raise NotImplementedError

    def refresh(self) -> None:
        """Load the file again if it has been saved."""

    def close(self) -> None:
        """Let go of any process."""

    def _learnt(self, version: int, outline: Outline, ask: Callable[[Task, bool], Any]) -> Loaded:
        """`ask` runs a task, which is slow or not. A dataset keeps the photos that it first had."""
        if outline.reads_files:
            survey = ask(partial(Session.survey, most=4 if self.sources else None), True)
            self.left_out, self.unread = tuple(survey.failures), survey.unread
            if not self.sources:
                self.collection, self.sources = collection_of(survey, self.title, self._given)
        else:
            self.collection, self.sources = self._given or built_in_samples(), {}
        trial = _trial(self.collection)
        profile, outline = ask(
            partial(Session.learn, sample=trial, source=self.sources.get(trial.name)), False
        )
        return Loaded(version, outline, profile)


class LiveCode(Code):
    """An object of this process, as in a notebook. Its generators are left as they were found."""

    def __init__(self, found: Named, given: Collection | None) -> None:
        super().__init__(given)
        reading.opened.clear()  # or another dataset's annotations could be taken for this one's
        self.title, self._session = found.name, Session(Found([found]), None)
        outline = self._session.choose(None, Profile())
        self.loaded = self._learnt(0, outline, lambda task, _: self.call(0, task))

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
    """Every tab shares it, so it takes one call at a time."""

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
        """Turn to another of the pipelines that the file has made."""
        with self._lock:
            version = self.loaded.version
            outline = self.call(
                version, partial(Session.choose, name=name, profile=Profile()), (), True
            )
            assert self._worker
            self._name, self.sources = name, {}
            self.loaded = self._learnt(version + 1, outline, partial(self._ask, self._worker))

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
        """The earlier worker stays until the new one is ready."""
        worker, outline = self._started(Profile())
        if not self._address.name:
            self.title = f"{self._address.label}:{outline.name}"
        try:
            loaded = self._learnt(version, outline, partial(self._ask, worker))
        except DataError as error:
            worker.close()
            if outline.reads_files or not isinstance(error, Stuck):
                raise
            loaded = Loaded(
                version, outline, Profile()
            )  # the first run meets it again, and says so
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
            where = f" on {naming(samples[row])}" if row < len(samples) else ""
            known = self.loaded.outline.by_key if samples else {}
            step = f"{known[key].name} (step {key})" if key in known else self.title
            error = Stuck(f"{step} {what}{where}.")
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
    """One with objects, if any has them."""
    loaded = None
    while not loaded:
        first = sorted(collection.shuffled(0)[:50], key=lambda photo: not photo.objects)[:1]
        loaded = load_samples(collection, first, None, collection.kinds)
    return loaded.samples[0]
