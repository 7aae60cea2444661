"""The `View` record that declares a view of the Tune page, and controls that the views share."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import streamlit as st

from augviz.ui.state.document import Document
from augviz.ui.state.workspace import Workspace


class View(NamedTuple):
    label: str
    """The text on the switch between the views."""
    title: str
    controls: Callable[[Workspace], dict[str, object]]
    """A function that draws the row of controls and returns the data for the view's script.

    With no data, the script shows nothing. A DataError or a PolicyError is shown as a notice.
    """


def choose(workspace: Workspace, name: str, value: object) -> None:
    """Record a choice in the saved work, so that it survives a reload and a restart."""
    workspace.update(lambda document: document.choosing(**{name: value}))


def undo(workspace: Workspace) -> None:
    st.button(
        "Undo",
        icon=":material/undo:",
        on_click=partial(workspace.update, Document.undone),
        disabled=not workspace.document.past,
        help="Bring back the last policy.",
    )
