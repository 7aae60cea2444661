"""A tab's view of the probe and the search of its dataset."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any
from weakref import WeakKeyDictionary

from augviz.analysis.tuning import splits
from augviz.analysis.tuning.probe import Probe
from augviz.analysis.tuning.search import Search
from augviz.analysis.tuning.splits import Deal
from augviz.analysis.tuning.storage import Storage
from augviz.data.collection import Collection
from augviz.ui import training
from augviz.ui.training import Level, Run
from augviz.ui.workspace import Workspace

_storage_at = cache(Storage)
_DEALT: WeakKeyDictionary[Collection, dict[object, Callable[[Collection], Deal]]] = (
    WeakKeyDictionary()
)


def data_of(workspace: Workspace) -> Collection:
    return splits.labelled(workspace.collection)


def run_in(workspace: Workspace, level: Level) -> Run | None:
    return training.run_of(data_of(workspace), level)


def deal_for(workspace: Workspace, level: Level) -> Deal:
    """Raises DataError if the images do not have the classes for it."""
    collection, model = data_of(workspace), workspace.tuning.model if level == "probe" else None
    known = _DEALT.setdefault(collection, {})
    if model not in known:  # kept without the collection, which would keep its own key alive
        deal = (
            splits.for_trained_model(collection, model.classes)
            if model
            else splits.for_training(collection)
        )
        known[model] = partial(
            Deal, parts=deal.parts, class_names=deal.class_names, notes=deal.notes
        )
    return known[model](collection)


def search_in(workspace: Workspace, minutes: float = 0) -> Search:
    deal, (side, epochs) = deal_for(workspace, "search"), workspace.trainings
    return Search.of(workspace.policy, deal, workspace.tuning.storage, minutes, side, epochs)


def standings_of(search: Search) -> dict[str, Any] | None:
    return search.standings(_storage_at(search.address))


def start(workspace: Workspace, level: Level, minutes: float) -> None:
    deal = deal_for(workspace, level)
    task = (
        search_in(workspace, minutes)
        if level == "search"
        else Probe.of(workspace.policy, deal, workspace.tuning.model, *workspace.trainings)
    )
    training.start(level, task, deal)
