"""Inspect: why one output looks as it does. It runs in the browser."""

from augviz.debugging.bundle import MAX_BUNDLE_BYTES
from augviz.ui.shared.mounting import mount
from augviz.ui.shared.navigation import Page
from augviz.ui.state.workspace import Workspace


def show(workspace: Workspace) -> None:
    mount("pages/inspect/inspect", workspace, {"mostCaseBytes": MAX_BUNDLE_BYTES})


PAGE = Page(
    show,
    "Follow one picture through the policy step by step, to find the step behind an odd result.",
    has_script=True,
)
