"""Watch the dataset's files, and refresh the page when they change on disk."""

import streamlit as st

from augviz.ui.shared.activity import TIMING_LOCK
from augviz.ui.shared.messages import as_text
from augviz.ui.state.workspace import Workspace


def follow_files(workspace: Workspace) -> None:
    if workspace.launch.collection.place:
        workspace.follow_files()
        with st.container(key="following"):
            _poll(workspace)


@st.fragment(run_every=2)
def _poll(workspace: Workspace) -> None:
    watch, shown = workspace.launch.watch, workspace.document.collection
    if not shown.has_files_of(watch.latest):
        return
    if not TIMING_LOCK.locked():  # scanning would disturb a measurement
        watch.look_soon()
    if watch.error:
        st.error(
            as_text(f"The files have changed, and no longer open. {watch.error}"),
            icon=":material/sync_problem:",
        )
    if shown.tree is not watch.latest.tree:
        st.rerun()
