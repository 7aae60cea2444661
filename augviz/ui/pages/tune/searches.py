"""Which of a dataset's searches a tab shows."""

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
    """Of a stored search. If the dataset has none of that name, the latest one is shown."""
    follows_judge: bool = False
    """The user has changed the judge since, and so wants to see that judge's search."""


def pick(workspace: Workspace, name: str) -> None:
    state = workspace.state(_Shown)
    state.name, state.follows_judge = name, False


def follow_judge(workspace: Workspace) -> None:
    workspace.state(_Shown).follows_judge = True


def stored(workspace: Workspace) -> list[StoredSearch]:
    partition = tasks.partition_for(workspace, "search")
    return stored_searches(_storage(tasks.storage_of(workspace)), partition)


def shown(workspace: Workspace, listed: list[StoredSearch] | None = None) -> Search:
    """A running search is shown in every tab, so that no progress stands above other results."""
    state, policy = workspace.state(_Shown), workspace.document.policy
    run = tasks.run_in(workspace, "search")
    if run and run.is_running:
        pick(workspace, run.task.name)
    if run and state.name == run.task.name and not state.follows_judge:
        search: Search = run.task  # also if the files have changed since, or nothing was finished
        return replace(search, policy=policy, source=tasks.start_size(workspace))
    listed = stored(workspace) if listed is None else listed
    if state.follows_judge or not listed:
        return tasks.search_in(workspace)
    chosen = next((each for each in listed if each.name == state.name), listed[0])
    partition = tasks.partition_for(workspace, "search")
    return Search.opened(chosen, policy, partition, tasks.storage_of(workspace))


def settings_for(workspace: Workspace, search: StoredSearch) -> dict[str, Any] | None:
    """The choices under Judge with which it would be continued, if there are any."""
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


def standings_of(search: Search) -> dict[str, Any] | None:
    return search.standings(_storage(search.address))


def is_worth_adopting(found: dict[str, Any]) -> bool:
    """Before the finals, going on with the search is the better next step."""
    return found["is_finished"] and not recommended_in(found)["is_own"]


def _storage(address: str | None) -> Storage:
    storage = Storage(address)
    return _connected(address, repr(storage), storage.file_number)


@lru_cache(maxsize=16)
def _connected(address: str | None, _place: str, _file_number: int) -> Storage:
    """A connection would go on reading a file that has been deleted."""
    return Storage(address)
