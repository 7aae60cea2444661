"""Inspect: why one output looks as it does. It runs in the browser."""

from augviz.ui.shared.mounting import mount
from augviz.ui.shared.navigation import Page
from augviz.ui.state.workspace import Workspace


def show(workspace: Workspace) -> None:
    mount("pages/inspect/inspect", workspace, {})


PAGE = Page(
    show,
    "Follow one picture through the policy step by step, to find the step behind an odd result.",
    has_script=True,
)
