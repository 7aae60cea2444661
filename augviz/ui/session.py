"""The workspace as a script run finds it, and messages about what a user just did."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

from augviz.analysis.preview import opening_policy
from augviz.errors import DataError, PolicyError
from augviz.ui.joints import pair_joints
from augviz.ui.launch import Launch
from augviz.ui.workspace import Workspace


def current_workspace(launch: Launch) -> Workspace:
    if "workspace" not in st.session_state:
        policy, context = launch.policy or opening_policy(launch.collection), get_script_run_ctx()
        session = context.session_id if context else ""
        st.session_state.workspace = Workspace(policy, launch.collection, session)
        st.session_state.workspace.tuning = launch.tuning
    workspace: Workspace = st.session_state.workspace
    pair_joints(workspace)
    return workspace


@contextmanager
def reporting(place: str) -> Iterator[None]:
    """In a callback, keep a refusal for `show_refusal` to put where the user is looking."""
    try:
        yield
    except (DataError, PolicyError) as error:
        st.session_state[f"refusal/{place}"] = str(error)


def show_refusal(place: str) -> None:
    slot = st.empty()  # always there, so that widgets below keep their place and their focus
    if message := st.session_state.pop(f"refusal/{place}", None):
        slot.error(as_text(message), icon=":material/error:")


def show_notice(workspace: Workspace) -> None:
    slot = st.empty()
    if workspace.notice:
        with slot.container(horizontal=True, vertical_alignment="center", key="notice"):
            st.warning(as_text(workspace.notice), icon=":material/link_off:")
            st.button("Dismiss", on_click=setattr, args=(workspace, "notice", ""))


def as_text(text: str) -> str:
    """Escape text, which may quote a user's names, so that Markdown shows it as it is."""
    # The word joiner keeps addresses and :shortcodes: from being recognised after unescaping.
    joined = re.sub(r"([:@]|(?<=www)\.)(?=\S)", "\\1\u2060", " ".join(text.split()))
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", joined)
