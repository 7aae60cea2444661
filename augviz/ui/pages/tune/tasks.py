"""A tab's view of the probe and the search of its dataset."""

from collections.abc import Callable
from dataclasses import astuple, dataclass
from functools import cache, partial
from typing import Any
from weakref import WeakKeyDictionary

from augviz.data.collection import Collection
from augviz.tuning import splits
from augviz.tuning.probe import Probe
from augviz.tuning.search import Search
from augviz.tuning.splits import Partition
from augviz.tuning.storage import Storage
from augviz.ui.pages.tune import runs
from augviz.ui.pages.tune.runs import Level, Run
from augviz.ui.state.workspace import Workspace

_storage_at = cache(Storage)
_PARTITIONS: WeakKeyDictionary[Collection, dict[object, Callable[[Collection], Partition]]] = (
    WeakKeyDictionary()
)


@dataclass
class Network:
    """The small network's image side and epochs, unless they are the usual ones."""

    side: int | None = None
    epochs: int | None = None


def data_of(workspace: Workspace) -> Collection:
    return splits.labelled(workspace.document.collection)


def run_in(workspace: Workspace, level: Level) -> Run | None:
    return runs.run_of(data_of(workspace), level)


def partition_for(workspace: Workspace, level: Level) -> Partition:
    """Raises DataError if the images do not have the classes for it."""
    collection, model = (
        data_of(workspace),
        workspace.launch.tuning.model if level == "probe" else None,
    )
    known = _PARTITIONS.setdefault(collection, {})
    if model not in known:  # kept without the collection, which would keep its own key alive
        partition = (
            splits.for_trained_model(collection, model.classes)
            if model
            else splits.for_training(collection)
        )
        known[model] = partial(
            Partition,
            parts=partition.parts,
            class_names=partition.class_names,
            notes=partition.notes,
        )
    return known[model](collection)


def search_in(workspace: Workspace, minutes: float = 0) -> Search:
    partition, (side, epochs) = (
        partition_for(workspace, "search"),
        astuple(workspace.state(Network)),
    )
    return Search.of(
        workspace.document.policy, partition, workspace.launch.tuning.storage, minutes, side, epochs
    )


def standings_of(search: Search) -> dict[str, Any] | None:
    return search.standings(_storage_at(search.address))


def start(workspace: Workspace, level: Level, minutes: float) -> None:
    partition = partition_for(workspace, level)
    task = (
        search_in(workspace, minutes)
        if level == "search"
        else Probe.of(
            workspace.document.policy,
            partition,
            workspace.launch.tuning.model,
            *astuple(workspace.state(Network)),
        )
    )
    runs.start(level, task, partition)
