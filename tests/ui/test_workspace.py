"""A tab's one document, the state that pages register, and its downloads."""

from dataclasses import FrozenInstanceError, dataclass

import pytest
from helpers import policy, step

import augviz
from augviz.data.sources.opening import samples
from augviz.ui.shared.downloads import DownloadRequest, download, offer
from augviz.ui.state.launch import Launch
from augviz.ui.state.workspace import Workspace, find_workspace

LAUNCH, NEGATIVE = Launch(policy(), samples()), policy(step("invert"))


@dataclass
class Counter:
    count: int = 0


def test_the_document_changes_only_through_an_update_that_succeeds():
    workspace = Workspace(LAUNCH)
    with pytest.raises(FrozenInstanceError):
        workspace.document.policy = NEGATIVE
    with pytest.raises(AttributeError):
        workspace.document = LAUNCH.document
    with pytest.raises(augviz.DataError):
        workspace.update(lambda own: own.keeping("a").edited(NEGATIVE).keeping("a"))
    assert workspace.document == LAUNCH.document


def test_a_reloaded_tab_has_the_work_and_a_duplicated_one_shares_none():
    earlier, later = Workspace(LAUNCH), Workspace(LAUNCH)
    earlier.edit(lambda _: NEGATIVE)
    earlier.state(Counter).count = 3
    later.continue_from(earlier)
    assert (later.document.policy, later.state(Counter).count) == (NEGATIVE, 3)
    later.update(lambda own: own.undone())
    later.state(Counter).count = 4
    assert (earlier.document.policy, earlier.state(Counter).count) == (NEGATIVE, 3)


def test_a_download_is_made_on_the_click_for_its_own_tab_and_is_then_freed():
    own, other, made = Workspace(LAUNCH), Workspace(LAUNCH), []
    offer(own, "Notes", "notes.txt", lambda: made.append(1) or "é")
    assert not made and download(own, DownloadRequest(name="notes.txt")).body == "é".encode()
    own.close()
    for workspace in (own, other):
        with pytest.raises(augviz.DataError, match="no longer available"):
            download(workspace, DownloadRequest(name="notes.txt"))
    assert find_workspace(own.token) is None
