"""Store one person's saved work and uploads on disk. Every file is written atomically."""

import json
import shutil
import threading
import time
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import platformdirs

from augviz.data.sources.uploads import MAX_UPLOAD_BYTES, Batch, Uploads
from augviz.errors import DataError
from augviz.output import atomic
from augviz.ui.state.saved import VERSION, Saved, SavedUpload

OWNER = "own"
QUOTA_BYTES, SERVER_QUOTA_BYTES = 4 * MAX_UPLOAD_BYTES, 40 * MAX_UPLOAD_BYTES
"""The limits on one person's uploads and on everyone's.

The second is needed because a visitor can become a new person by deleting their cookie.
"""
_NAMES = "names.json"
_ABANDONED_SECONDS = 3600
LOCK = threading.RLock()


class WorkFolder:
    def __init__(self, person: str = OWNER, root: Path | None = None) -> None:
        root = root or platformdirs.user_data_path("augviz", appauthor=False) / "work"
        self.person, self.path = person, root / person

    def read(self, name: str) -> Saved | None:
        """Return the saved work of this name, or None if it is missing or damaged.

        Raises `DataError` if a newer augviz wrote it, so that the file is not overwritten.
        """
        file = self._file(name)
        try:
            data = json.loads(file.read_bytes())
            if data["version"] <= VERSION:
                return Saved.model_validate(data)
        except OSError:
            return None
        except (ValueError, LookupError, TypeError):
            with suppress(OSError):
                file.replace(file.with_suffix(f".damaged-{int(time.time())}"))
            return None
        raise DataError("A newer augviz saved the work on this dataset. Please upgrade augviz.")

    def recent(self) -> dict[str, Saved]:
        """Return all readable saved work by name, the latest first."""
        found = {}
        for file in self.path.glob("*.json"):
            with suppress(DataError):
                found[file.stem] = self.read(file.stem)
        readable = ((name, saved) for name, saved in found.items() if saved)
        return dict(sorted(readable, key=lambda item: -item[1].time))

    def write(self, name: str, saved: Saved) -> None:
        # Use json rather than pydantic, since a file name need not be valid Unicode.
        text = json.dumps(saved.model_dump(mode="json"))
        with self.writing():
            atomic.write_text(self._file(name), text)

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Create the folder, closed to other accounts, and turn `OSError` into `DataError`."""
        try:
            self.path.parent.mkdir(0o700, parents=True, exist_ok=True)
            self.path.mkdir(0o700, exist_ok=True)
            yield
        except OSError as error:
            raise DataError(f"The data folder cannot be written to: {error.strerror}.") from None

    def holds(self, uploads: Uploads) -> bool:
        """Whether these uploads are saved here. Those from someone else's link are not."""
        return all(self._batch_file(batch.name).exists() for batch in uploads.batches)

    def require_room(self, uploads: Uploads) -> None:
        self._sweep()
        new = (each for each in uploads.batches if not self._batch_file(each.name).exists())
        size = sum(len(content) for batch in new for _, content in batch.files)
        if size + _bytes_in(self.path, "*.upload") > QUOTA_BYTES:
            raise DataError(
                f"Your saved uploads may take up to {QUOTA_BYTES / 10**9:g} GB, and this one does "
                "not fit beside them. Delete an earlier one under Recent work."
            )
        if size + _bytes_in(self.path.parent, "*/*.upload") > SERVER_QUOTA_BYTES:
            raise DataError("This server has no more room for uploads.")

    def keep(self, uploads: Uploads) -> None:
        for batch in uploads.batches:
            if not (file := self._batch_file(batch.name)).exists():
                with self.writing():
                    atomic.write(file, lambda draft: _pack(batch, draft))  # noqa: B023

    def uploads(self, saved: SavedUpload) -> Uploads:
        try:
            batches = [_unpack(name, self._batch_file(name)) for name in saved.batches]
        except (OSError, ValueError, KeyError, zipfile.BadZipFile):
            raise DataError("The files of your last upload can no longer be read.") from None
        return Uploads.of(batches, saved.key)

    def target(self, name: str) -> Uploads | None:
        """Return the target photos that were uploaded for Match in that saved work."""
        with suppress(OSError, ValueError, KeyError, zipfile.BadZipFile):
            return Uploads().adding(_unpack(name, self._target_file(name)).files)
        return None

    def keep_target(self, name: str, target: Uploads | None) -> None:
        if target:
            self.require_room(target)
        with self.writing():
            if target:
                atomic.write(self._target_file(name), partial(_pack, target.batches[0]))
            else:
                self._target_file(name).unlink(missing_ok=True)

    def delete(self, name: str) -> None:
        with LOCK, self.writing():
            upload = (saved := self.read(name)) and saved.content.upload
            self._file(name).unlink(missing_ok=True)
            self._target_file(name).unlink(missing_ok=True)
            for batch in upload.batches if upload else ():
                self._batch_file(batch).unlink(missing_ok=True)
            for file in self.path.glob(f"{self._file(name).stem}-*.probe"):
                file.unlink()

    def delete_all(self) -> None:
        with LOCK, self.writing():
            shutil.rmtree(self.path)

    def _sweep(self) -> None:
        """Remove the temporary files and unused uploads that a killed server left behind."""
        recent = self.recent()
        uploads = filter(None, (saved.content.upload for saved in recent.values()))
        used = {name for upload in uploads for name in upload.batches}
        used |= {self._target_file(name).stem for name in recent}
        is_all_read = len(recent) == len([*self.path.glob("*.json"), *self.path.glob("*.damaged*")])
        unused = [each for each in self.path.glob("*.upload") if each.stem not in used]
        for path in [*self.path.glob(".augviz-*"), *(unused if is_all_read else ())]:
            with suppress(OSError):
                if path.stat().st_mtime < time.time() - _ABANDONED_SECONDS:
                    shutil.rmtree(path) if path.is_dir() else path.unlink()

    def _file(self, name: str) -> Path:
        return self.path / f"{_checked(name)}.json"

    def _target_file(self, name: str) -> Path:
        return self.path / f"{_checked(name)}-target.upload"

    def _batch_file(self, name: str) -> Path:
        return self.path / f"{_checked(name)}.upload"


def _checked(name: str) -> str:
    if not (name.isascii() and name.isalnum()):
        raise DataError("There is no such saved work.")
    return name


def _bytes_in(folder: Path, pattern: str) -> int:
    return sum(file.stat().st_size for file in folder.glob(pattern))


def _pack(batch: Batch, path: Path) -> None:
    """Write an upload as a zip file. Its members are numbered, since names may be anything."""
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(_NAMES, json.dumps([name for name, _ in batch.files]))
        for number, (_, content) in enumerate(batch.files):
            archive.writestr(str(number), content)


def _unpack(name: str, path: Path) -> Batch:
    with zipfile.ZipFile(path) as archive:
        names = json.loads(archive.read(_NAMES))
        return Batch(name, tuple((own, archive.read(str(n))) for n, own in enumerate(names)))
