"""Keep a collection up to date while its files are replaced, added and deleted."""

import threading
import time
from contextlib import suppress

from augviz.data.collection import Collection, Place
from augviz.data.scanning.listing import KNOWN, kind_of
from augviz.data.storage.files import Stamp
from augviz.errors import DataError

_WATCHED = KNOWN | {".zip", ".tar", ".pfm"}
_PAUSE_FACTOR = 30
"""Background checks are spaced by this many times the duration of the last check."""


class DatasetWatcher:
    """Watches one collection's files for all its users. A collection not on disk never changes."""

    def __init__(self, collection: Collection) -> None:
        self.latest = collection
        self.error = ""
        """Why the files cannot be opened in their present state, or "" if they can."""
        self._lock, self._due = threading.Lock(), 0.0
        self._stamps = _stamps(collection.place) if collection.place else {}

    def look(self) -> None:
        """Reopen the dataset if any of its files has changed."""
        if not (place := self.latest.place):
            return
        with self._lock:
            started = time.monotonic()
            try:
                self._follow(place)
            except DataError as error:
                self.error = str(error)
            self._due = time.monotonic() + _PAUSE_FACTOR * (time.monotonic() - started)

    def look_soon(self) -> None:
        """Start a check in the background if one is due. Larger datasets are checked less often."""
        if not self._lock.locked() and time.monotonic() >= self._due:
            threading.Thread(target=self.look, daemon=True).start()

    def current(self, collection: Collection) -> Collection:
        """Return the latest version of `collection`, or `collection` if it has other files."""
        latest = self.latest
        if collection.tree is latest.tree or not collection.has_files_of(latest):
            return collection
        if collection.options != latest.options:
            with suppress(DataError):  # the split or label file that it chose may be gone
                return latest.reopened(collection.options)
        return latest

    def _follow(self, place: Place) -> None:
        # Take the stamps before reading, so that a change in between shows at the next check.
        before, self._stamps = self._stamps, _stamps(place)
        if before == self._stamps:
            return
        old, had_failed = self.latest, bool(self.error)
        new = Collection(old.title, place.tree(), old.options, place)
        changed = {name for (name, _), _ in before.items() ^ self._stamps.items()}
        if had_failed or not _are_unused(changed, old, new):
            new.earlier_fingerprints = old.earlier_fingerprints | {old.fingerprint}
            self.latest = new
        self.error = ""


def _stamps(place: Place) -> dict[tuple[str, object], Stamp]:
    files = (file for file in place.files() if kind_of(file.name) in _WATCHED)
    return {(file.name, file.place): file.stamp for file in files}


def _are_unused(names: set[str], old: Collection, new: Collection) -> bool:
    """Whether the changed files are all ones that the dataset does not use.

    For example, saving a policy among the photos must not discard a probe's results.
    """
    was, now = (names & {file.name for file in each.tree.files} for each in (old, new))
    are_left_out = was <= old.log.left_out.keys() and now <= new.log.left_out.keys()
    return are_left_out and was | now == names and old.log.choices == new.log.choices
