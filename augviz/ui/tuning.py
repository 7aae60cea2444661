"""A tab's view of the probe and the search of its dataset."""

from functools import cache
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

storage_at = cache(Storage)
_DEALT: WeakKeyDictionary[Collection, dict[bool, tuple[object, ...]]] = WeakKeyDictionary()


def data_of(workspace: Workspace) -> Collection:
    return splits.labelled(workspace.collection)


def run_in(workspace: Workspace, level: Level) -> Run | None:
    return training.run_of(data_of(workspace), level)


def deal_for(workspace: Workspace, level: Level) -> Deal:
    """Raises DataError if the images do not have the classes for it."""
    collection, trains = data_of(workspace), level == "search" or not workspace.tuning.model
    known = _DEALT.setdefault(collection, {})
    if trains not in known:  # kept without the collection, which would keep its own key alive
        known[trains] = (splits.for_training if trains else splits.for_trained_model)(collection)[
            1:
        ]
    return Deal(collection, *known[trains])  # type: ignore[arg-type]


def search_in(workspace: Workspace, minutes: float = 0) -> Search:
    deal, (side, epochs) = deal_for(workspace, "search"), workspace.trainings
    return Search.of(workspace.policy, deal, workspace.tuning.storage, minutes, side, epochs)


def start(workspace: Workspace, level: Level, minutes: float) -> None:
    deal = deal_for(workspace, level)
    task = (
        search_in(workspace, minutes)
        if level == "search"
        else Probe.of(workspace.policy, deal, workspace.tuning.model, *workspace.trainings)
    )
    training.start(level, task, deal)
