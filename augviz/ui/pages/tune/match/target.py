"""A tab's target photos, and their match with its dataset."""

import threading
from dataclasses import dataclass, field
from functools import partial

from augviz.data.collection import Collection
from augviz.data.sources.opening import open_path
from augviz.data.sources.uploads import Uploads
from augviz.errors import DataError
from augviz.pipeline.from_policy.defaults import for_dataset
from augviz.tuning.match.match import Match
from augviz.tuning.match.photos import Sizes, opened_like, require_enough
from augviz.tuning.match.proposal import Verdicts, verdicts_in
from augviz.tuning.probe import findings
from augviz.ui.shared.runs import probed_of
from augviz.ui.state.workspace import Workspace


@dataclass
class _Held:
    work: str | None = None
    """The name of the saved work that the upload belongs to."""
    upload: Uploads | None = None
    opened: tuple[int, Collection] | None = None
    """With the serial of the dataset, whose bands and range it was opened with."""
    matched: tuple[object, Match] | None = None
    lock: threading.RLock = field(default_factory=threading.RLock)


def target_in(workspace: Workspace) -> Collection | None:
    """The photos that were uploaded, or else those that the app was started with."""
    held, dataset = workspace.state(_Held), workspace.document.collection
    with held.lock:
        if held.work != (work := _work_of(workspace)):
            saved = workspace.autosave.folder.target(work) if workspace.autosave else None
            held.work, held.upload, held.opened = work, saved, None
        if not held.opened or held.opened[0] != dataset.serial:
            if held.upload:
                held.opened = dataset.serial, opened_like(dataset, held.upload.opened)
            elif path := workspace.launch.tuning.target:
                held.opened = dataset.serial, opened_like(dataset, partial(open_path, path, None))
        return held.opened and held.opened[1]


def is_uploaded(workspace: Workspace) -> bool:
    return workspace.state(_Held).upload is not None


def replace_target(workspace: Workspace, files: list[tuple[str, bytes]]) -> None:
    """With no files, the upload is deleted. Raises DataError, and then keeps the earlier one."""
    held = workspace.state(_Held)
    with held.lock:  # a run that starts meanwhile must wait, or it would show the earlier target
        upload = Uploads().adding(files) if files else None
        if upload:
            opened = opened_like(workspace.document.collection, upload.opened)
            require_enough(opened, len(opened.photos))
        if autosave := workspace.autosave:
            autosave.folder.keep_target(_work_of(workspace), upload)
            autosave.save(workspace.document, workspace.document, is_forced=True)
        held.work, held.upload, held.opened, held.matched = _work_of(workspace), upload, None, None


def match_in(workspace: Workspace) -> Match:
    """It takes seconds at first, and again when the photos or the policy's size change."""
    held, document = workspace.state(_Held), workspace.document
    policy, dataset = document.policy, document.collection
    with held.lock:
        if not (target := target_in(workspace)):
            raise DataError("There are no target photos yet.")
        sizes, fit = Sizes.of(policy, dataset, target), for_dataset(policy, dataset).fit
        key = dataset.serial, target.serial, sizes.frame, fit
        if not held.matched or held.matched[0] != key:
            held.matched = key, Match.of(policy, dataset, target)
        return held.matched[1]


def verdicts_for(workspace: Workspace) -> Verdicts:
    """Of the last probe of this dataset, if there is one."""
    probed = probed_of(workspace, workspace.document.collection)
    return verdicts_in(findings.findings(probed)) if probed else {}


def _work_of(workspace: Workspace) -> str:
    return workspace.autosave.name_of(workspace.document) if workspace.autosave else ""
