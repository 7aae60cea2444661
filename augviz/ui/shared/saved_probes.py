"""Save a finished probe with its dataset's saved work. It is reused until the files change."""

from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from weakref import WeakKeyDictionary

from augviz.data.collection import Collection, stamp_of_photo
from augviz.errors import DataError
from augviz.output import atomic
from augviz.tuning.probe import probe_file
from augviz.tuning.probe.probe import Probe, ProbeResult
from augviz.tuning.probe.probe_file import FinishedProbe
from augviz.ui.state.work_folder import WorkFolder
from augviz.ui.state.workspace import Workspace

_READ: WeakKeyDictionary[Collection, dict[Path, FinishedProbe | None]] = WeakKeyDictionary()


def path_for(workspace: Workspace, collection: Collection) -> Path | None:
    if not (autosave := workspace.autosave):
        return None
    reading = sha256(repr((collection.title, collection.options.given)).encode()).hexdigest()[:8]
    return autosave.folder.path / f"{autosave.name_of(workspace.document)}-{reading}.probe"


def save(folder: WorkFolder, path: Path, files: str, probe: Probe, probed: ProbeResult) -> None:
    finished = FinishedProbe(probe.policy, probe.source, probed, files)
    with suppress(DataError), folder.writing():  # The page already reports that saving fails.
        atomic.write(path, lambda draft: probe_file.write(draft, finished))


def find(workspace: Workspace, collection: Collection) -> FinishedProbe | None:
    if not ((path := path_for(workspace, collection)) and path.exists()):
        return None
    known = _READ.setdefault(collection, {})
    if path not in known:
        known[path] = None
        with suppress(OSError, ValueError):
            finished = probe_file.read(path)
            known[path] = finished if finished.files == digest_of(collection) else None
    return known[path]


def digest_of(collection: Collection) -> str:
    """Return a hash that changes when the dataset's images or labels change."""
    dates = [stamp_of_photo(photo)[1:2] for photo in collection.index.photos if collection.place]
    facts = collection.fingerprint, collection.label_fingerprint, dates
    return sha256(repr(facts).encode()).hexdigest()[:16]
