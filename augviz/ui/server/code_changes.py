"""Reload the user's own pipeline whenever its file is saved."""

import streamlit as st

from augviz.ui.shared.messages import as_text
from augviz.ui.state.workspace import Workspace


@st.fragment(run_every=1)
def follow(workspace: Workspace) -> None:
    if not (own := workspace.document.own):
        return
    own.code.refresh()
    if own.code.error:
        st.error(
            as_text(f"{own.code.error} You see the last version that loaded."),
            icon=":material/sync_problem:",
        )
    if own.version != own.code.loaded.version:
        workspace.update(lambda each: each.revised(own=each.own and each.own.current()))
        st.rerun()
