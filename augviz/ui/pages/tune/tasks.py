"""A tab's view of the probe and the search of its dataset."""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any
from urllib.parse import quote
from weakref import WeakKeyDictionary

from augviz.data.collection import Collection
from augviz.tuning import splits
from augviz.tuning.backbones import hub
from augviz.tuning.casting import Casting, backbone_for
from augviz.tuning.probe import Probe, Probed
from augviz.tuning.search import Search
from augviz.tuning.splits import Partition
from augviz.tuning.storage import Storage
from augviz.ui.shared import runs
from augviz.ui.shared.runs import Level, Run
from augviz.ui.state.work_folder import OWNER
from augviz.ui.state.workspace import Workspace

_PARTITIONS: WeakKeyDictionary[Collection, dict[object, Callable[[Collection], Partition]]] = (
    WeakKeyDictionary()
)


def data_of(workspace: Workspace) -> Collection:
    return splits.labelled(workspace.document.collection)


def run_in(workspace: Workspace, level: Level) -> Run | None:
    return runs.run_of(workspace, data_of(workspace), level)


def probed_in(workspace: Workspace) -> Probed | None:
    return runs.probed_of(workspace, data_of(workspace))


def partition_for(workspace: Workspace, level: Level) -> Partition:
    """Raises DataError if the images do not have the classes for it."""
    collection, model = (
        data_of(workspace),
        workspace.launch.tuning.model if level == "probe" else None,
    )
    known = _PARTITIONS.setdefault(collection, {})
    if model not in known:  # kept without the collection, which would keep its own key alive
        partition = splits.for_judge(collection, model)
        known[model] = partial(
            Partition,
            parts=partition.parts,
            class_names=partition.class_names,
            notes=partition.notes,
        )
    return known[model](collection)


def backbone_in(workspace: Workspace) -> str:
    """It may still have to be downloaded."""
    chosen = workspace.document.choices.backbone or workspace.launch.tuning.backbone
    return chosen or hub.NONE


def search_in(workspace: Workspace, minutes: float = 0) -> Search:
    policy, partition = workspace.document.policy, partition_for(workspace, "search")
    network, storage = workspace.document.choices, _storage_of(workspace)
    backbone = backbone_for(backbone_in(workspace))
    return Search.of(policy, partition, storage, minutes, network.side, network.epochs, backbone)


def _storage_of(workspace: Workspace) -> str | None:
    """The owner shares studies with `augviz tune`. A visitor's lie with their other work."""
    named, autosave = workspace.launch.tuning.storage, workspace.autosave
    if named or not autosave or workspace.person == OWNER:
        return named
    return f"sqlite:///{quote(str(autosave.folder.path / 'studies.sqlite3'))}"


def shown_search(workspace: Workspace) -> Search:
    """One that is running, or that began before the files changed, has a study of its own."""
    run = run_in(workspace, "search")
    if not run or (run.is_of(data_of(workspace)) and not run.is_running):
        return search_in(workspace)
    search: Search = run.task
    return search


def standings_of(search: Search) -> dict[str, Any] | None:
    return search.standings(_storage_at(search.address, Storage(search.address).file_number))


@lru_cache(maxsize=16)
def _storage_at(address: str | None, _file_number: int) -> Storage:
    """A connection would go on reading a file that has been deleted."""
    return Storage(address)


def start(workspace: Workspace, level: Level, minutes: float) -> None:
    workspace.require_current_files()
    partition, policy = partition_for(workspace, level), workspace.document.policy
    task: Search | Probe
    if level == "search":
        task = search_in(workspace, minutes)
    else:
        network, model = workspace.document.choices, workspace.launch.tuning.model
        backbone = backbone_for(backbone_in(workspace)) if partition.class_names else None
        casting = Casting.of(policy, partition, model, backbone, network.side, network.epochs)
        task = Probe.of(policy, partition, casting)
    runs.start(workspace, level, task, partition)
