"""The header's "Recent work" menu, with the policy's history and the other saved work."""

import time
from collections.abc import Callable
from functools import partial
from itertools import pairwise

import streamlit as st

from augviz.errors import DataError, PolicyError
from augviz.policy import Policy
from augviz.policy.presets import PRESETS
from augviz.policy.words import IN_TURN, differences
from augviz.text import counted
from augviz.ui.shared import runs
from augviz.ui.shared.messages import as_text
from augviz.ui.state.saved import Data, HistoryEntry, Saved
from augviz.ui.state.work_folder import OWNER
from augviz.ui.state.workspace import Workspace

_LISTED, _PAGE = 30, 20
_UNITS = {"day": 86400, "hour": 3600, "minute": 60}


def show(workspace: Workspace) -> None:
    if not (autosave := workspace.autosave):
        return
    menu = st.popover("Recent work", icon=":material/history:", key="recent", on_change="rerun")
    if not menu.open:
        return
    recent, current = autosave.folder.recent(), autosave.name_of(workspace.document)
    with menu, st.container(key="recent-menu"):
        history, others = st.tabs(["History of this policy", "Datasets and uploads"])
        with history:
            _history(workspace, recent[current].history if current in recent else [])
        with others:
            with st.container(height=320 if len(recent) > 4 else "content", border=False):
                for name, work in list(recent.items())[:_LISTED]:
                    _work(workspace, name, work, is_open=name == current)
            st.caption("Your changes are saved automatically, on the machine that runs augviz.")
            if st.button("Delete all saved work", icon=":material/delete:", disabled=not recent):
                _ask_to_delete(None)


def _history(workspace: Workspace, entries: list[HistoryEntry]) -> None:
    if not entries[1:]:
        st.caption("Each change to the policy will be listed here, so that you can go back to it.")
        return
    count, shown = (
        st.session_state.setdefault("history_shown", _PAGE),
        workspace.document.policy.to_dict(),
    )
    pairs = list(enumerate(pairwise([None, *entries])))[::-1]
    in_use = next((number for number, (_, own) in pairs if own and own.policy == shown), None)
    with st.container(height=380 if pairs[6:] else "content", border=False, gap="xsmall"):
        for number, (earlier, entry) in pairs[:count]:
            assert entry
            with st.container(horizontal=True, vertical_alignment="center", wrap=False):
                words = _change(earlier.policy, entry.policy) if earlier else "The first policy."
                st.markdown(f"{as_text(words)}  \n:gray[{_ago(entry.time)}]", width="stretch")
                st.button(
                    "In use" if number == in_use else "Go back",
                    key=f"moment-{number}",
                    disabled=number == in_use,
                    on_click=_closing(partial(_take_policy, workspace, entry.policy)),
                )
        if pairs[count:]:
            st.button(
                "Show older", on_click=partial(st.session_state.update, history_shown=count + _PAGE)
            )


def _work(workspace: Workspace, name: str, work: Saved, is_open: bool) -> None:
    can_open = work.content.upload or name == workspace.launch.dataset
    steps = counted(len(work.content.policy.get("steps", ())), "step")
    with st.container(horizontal=True, vertical_alignment="center", wrap=False, key=f"work-{name}"):
        st.markdown(f"{as_text(work.title)}  \n:gray[{steps} · {_ago(work.time)}]", width="stretch")
        if can_open:
            label, action = "In use" if is_open else "Open", partial(workspace.open_saved, name)
        else:
            label, action = "Use its policy", partial(_take_policy, workspace, work.content.policy)
        help = None if can_open else "To use its images too, start augviz on that dataset."
        st.button(label, f"open-{name}", help, _closing(action), disabled=is_open)
        if st.button("Delete", f"delete-{name}", type="tertiary"):
            _ask_to_delete(name, work.title)


def _ask_to_delete(name: str | None, title: str = "") -> None:
    st.session_state.deleting = name, title
    st.rerun()


def confirm_deleting(workspace: Workspace) -> None:
    """Ask the user to confirm a deletion that they have requested.

    Call this before drawing the menu, because it closes the menu to make room for the dialog.
    """
    if asked := st.session_state.pop("deleting", None):
        st.session_state.recent = False
        _question(workspace, *asked)


@st.dialog("Delete saved work?")
def _question(workspace: Workspace, name: str | None, title: str) -> None:
    which = f"of **{as_text(title)}**" if name else "of all your datasets"
    st.markdown(
        f"This deletes the policies, history, uploads and probes {which}. It cannot be undone. "
        "Your own files on disk are not touched."
    )
    if name or workspace.person == OWNER or workspace.launch.tuning.storage:
        st.caption("Search scores are kept, since other work uses them. They contain no images.")
    with st.container(horizontal=True):
        if st.button("Delete for good", type="primary"):
            _closing(partial(_delete, workspace, name))()
            st.rerun()
        if st.button("Keep it"):
            st.rerun()


def _delete(workspace: Workspace, name: str | None) -> None:
    runs.forget(workspace, name)
    workspace.delete_saved(name)


def _take_policy(workspace: Workspace, data: Data) -> None:
    workspace.edit(lambda _: Policy.from_dict(data))


def _closing(action: Callable[[], None]) -> Callable[[], None]:
    """Return a callback that closes the menu, runs `action`, and shows any error as a toast."""

    def callback() -> None:
        if st.session_state.get("recent"):
            st.session_state.recent = False
        try:
            action()
        except (DataError, PolicyError) as error:
            st.toast(as_text(str(error)), icon=":material/error:", duration="long")

    return callback


def _change(before: Data, after: Data) -> str:
    """Describe in one line how a policy changed."""
    try:
        first, *more = differences(Policy.from_dict(before), Policy.from_dict(after), IN_TURN)
    except PolicyError:
        return "A policy that cannot be opened here."
    except ValueError:
        return "A change that leaves the pictures as they were."
    steps = after["steps"]
    if more and (name := next((k for k, own in PRESETS.items() if own["steps"] == steps), "")):
        return f"Started from {name}."
    return first + (f" And {counted(len(more), 'more change')}." if more else "")


def _ago(then: float) -> str:
    seconds = time.time() - then
    spans = (counted(int(seconds // own), unit) for unit, own in _UNITS.items() if seconds >= own)
    return f"{span} ago" if (span := next(spans, "")) else "just now"
