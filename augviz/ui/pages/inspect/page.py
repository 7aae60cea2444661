"""Inspect: see why one output looks as it does. inspect.js draws the page."""

from functools import partial

import streamlit as st

from augviz.debugging.case_file import MAX_CASE_FILE_BYTES
from augviz.ui.shared.mounting import mount
from augviz.ui.shared.navigation import Page, go_to
from augviz.ui.state.workspace import Workspace


def show(workspace: Workspace) -> None:
    if (selection := workspace.document.selection) and selection.pinned_by == "probe":
        back = partial(_back_to_probe, workspace)
        st.button("Back to the probe", icon=":material/arrow_back:", type="tertiary", on_click=back)
    mount("pages/inspect/inspect", workspace, {"mostCaseBytes": MAX_CASE_FILE_BYTES})


def _back_to_probe(workspace: Workspace) -> None:
    workspace.update(lambda document: document.choosing(tune_view="probe"))
    go_to("tune")


PAGE = Page(
    show,
    "Follow one picture through the policy step by step, to find the step behind an odd result.",
    has_script=True,
)
