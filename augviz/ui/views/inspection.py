"""Inspect: why one output looks as it does. It runs in the browser, from static/inspect/."""

from augviz.ui.components.mounting import mount
from augviz.ui.workspace import Workspace


def show(workspace: Workspace) -> None:
    mount("inspect/inspect", workspace, {})
