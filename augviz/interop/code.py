"""A user's file, loaded in a worker that is replaced when it hangs, dies or the file is saved."""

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

from augviz.data.samples import Sample
from augviz.errors import DataError, shorten
from augviz.interop.guest import tasks
from augviz.interop.guest.progress import read_progress
from augviz.interop.messages import Habits, Outline
from augviz.worker import Worker, WorkerEnded

STEP_SECONDS, LOADING_SECONDS = 10, 120
"""How long one step may take over one sample, and the file over being imported."""


class Loaded(NamedTuple):
    version: int
    outline: Outline
    habits: Habits


class Stuck(DataError):
    """The worker has hung or died, at this row of its samples and in the step of this key."""

    row, key = 0, ""


class Code:
    """Every tab shares it, so it takes one call at a time."""

    def __init__(self, address: str, trial: Sample) -> None:
        """`address` is FILE.py:NAME or package.module:NAME. It is tried on a photo."""
        place, _, self._name = address.rpartition(":")
        if not place or not all(p.isidentifier() or p.isdigit() for p in self._name.split(".")):
            raise DataError(
                f"--pipeline takes FILE.py:NAME or package.module:NAME; got {shorten(address)}."
            )
        is_file = place.lower().endswith(".py")
        self.title = f"{Path(place).name}:{self._name}"
        self._place, self._trial = str(Path(place).absolute()) if is_file else place, trial
        self._folder, self._lock = tempfile.TemporaryDirectory(), threading.RLock()
        self._progress = Path(self._folder.name, "progress")
        self.stuck: LRUCache[Hashable, dict[str, str]] = LRUCache(256)
        """For a sample as it was run, what was said of each step that hung on it."""
        self._worker: Worker | None = None
        self.error = ""
        """Why the file as it was last saved is not the one that runs."""
        atexit.register(self.close)
        self.loaded = self._load(version=0)
        self._stamps = self._read_stamps()

    def refresh(self) -> None:
        """Load the file again if it has been saved."""
        if self._read_stamps() == self._stamps:
            return
        with self._lock:
            if (stamps := self._read_stamps()) != self._stamps:
                self._stamps = stamps
                try:
                    self.loaded, self.error = self._load(self.loaded.version + 1), ""
                except DataError as error:
                    self.error = str(error)

    def call(self, version: int, task: Callable[[], Any], samples: Sequence[Sample] = ()) -> Any:
        """`samples` are those that the task goes through, for naming one."""
        with self._lock:
            self.refresh()
            if version != self.loaded.version:
                raise DataError(f"{self.title} has been saved since this began. Run it again.")
            if self._worker is None:
                self._worker = self._started(self.loaded.habits)[0]
            try:
                return self._watched(self._worker, task, STEP_SECONDS, samples)
            except Stuck:
                self._worker = None
                raise

    def close(self) -> None:
        worker, self._worker = self._worker, None
        if worker:
            worker.close()

    def _load(self, version: int) -> Loaded:
        """The earlier worker stays until the new one is ready."""
        (worker, outline), habits = self._started(Habits()), Habits()
        self.close()
        with suppress(Stuck):  # the first run meets it again, and says so
            trying = partial(tasks.learn_habits, self._trial)
            habits, self._worker = self._watched(worker, trying, STEP_SECONDS), worker
        return Loaded(version, outline, habits)

    def _started(self, habits: Habits) -> tuple[Worker, Outline]:
        worker = Worker("normal")
        loading = partial(tasks.load, self._place, self._name, habits, self._progress)
        try:
            return worker, self._watched(worker, loading, LOADING_SECONDS)
        except DataError:
            worker.close()
            raise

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
            if most == LOADING_SECONDS:
                advice = 'Put any training under `if __name__ == "__main__":`.'
                raise Stuck(f"Importing {self.title} {what}. {advice}") from None
            where = f" on {tasks.naming(samples[row])}" if row < len(samples) else ""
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
