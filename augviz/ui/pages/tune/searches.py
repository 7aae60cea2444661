"""Decide which of a dataset's searches a browser tab shows."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from augviz.errors import DataError, PolicyError
from augviz.tuning.models.backbones import hub
from augviz.tuning.options import SIDES
from augviz.tuning.search.leaderboard import recommended_in
from augviz.tuning.search.search import Search
from augviz.tuning.search.storage import Storage
from augviz.tuning.search.stored import StoredSearch, stored_searches, study_name
from augviz.ui.pages.tune import tasks
from augviz.ui.state.workspace import Workspace


@dataclass
class _Shown:
    name: str = ""
    """The name of a stored search. If the dataset has no such search, its latest one is shown."""
    follows_judge: bool = False
    """Whether the user has since changed the judge, and so wants to see that judge's search."""


def pick(workspace: Workspace, name: str) -> None:
    state = workspace.state(_Shown)
    state.name, state.follows_judge = name, False


def follow_judge(workspace: Workspace) -> None:
    workspace.state(_Shown).follows_judge = True


def stored(workspace: Workspace) -> list[StoredSearch]:
    partition = tasks.partition_for(workspace, "search")
    return stored_searches(_storage(tasks.storage_of(workspace)), partition)


def shown(workspace: Workspace, listed: list[StoredSearch] | None = None) -> Search:
    """Return the search to show.

    A running search is shown in every tab, so its progress never appears above other results.
    """
    state, policy = workspace.state(_Shown), workspace.document.policy
    run = tasks.run_in(workspace, "search")
    if run and run.is_running:
        pick(workspace, run.task.name)
    if run and state.name == run.task.name and not state.follows_judge:
        search: Search = run.task  # valid even if the files changed or no training finished
        return replace(search, policy=policy, source=tasks.start_size(workspace))
    listed = stored(workspace) if listed is None else listed
    if state.follows_judge or not listed:
        return tasks.search_in(workspace)
    chosen = next((each for each in listed if each.name == state.name), listed[0])
    partition = tasks.partition_for(workspace, "search")
    return Search.opened(chosen, policy, partition, tasks.storage_of(workspace))


def settings_for(workspace: Workspace, search: StoredSearch) -> dict[str, Any] | None:
    """Return the Judge settings that would continue this search, or None if no settings would."""
    partition, named = tasks.partition_for(workspace, "search"), workspace.launch.tuning.backbone
    backbone = named if search.is_from_folder else search.backbone
    if study_name(partition, search.size, search.epochs, backbone) != search.name:
        return None
    sides = [search.size.height] if search.size.height in SIDES else []
    for side in (None, *sides):
        with suppress(DataError, PolicyError):
            policy = workspace.document.policy
            if (
                Search.of(policy, partition, None, 0, side, search.epochs, backbone).name
                == search.name
            ):
                return {"backbone": backbone or hub.NONE, "side": side, "epochs": search.epochs}
    return None


def leaderboard_of(search: Search) -> dict[str, Any] | None:
    return search.leaderboard(_storage(search.address))


def is_worth_adopting(found: dict[str, Any]) -> bool:
    """Whether to offer the recommended policy. Before the finals, continuing is the better step."""
    return found["is_finished"] and not recommended_in(found)["is_own"]


def _storage(address: str | None) -> Storage:
    storage = Storage(address)
    return _connected(address, repr(storage), storage.file_number)


@lru_cache(maxsize=16)
def _connected(address: str | None, _place: str, _file_number: int) -> Storage:
    """Cache a connection. `_file_number` is in the key, or it would keep reading a deleted file."""
    return Storage(address)
