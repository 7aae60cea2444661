"""How a view of the Tune page declares itself, and the controls that several views have."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import streamlit as st

from augviz.ui.state.document import Document
from augviz.ui.state.workspace import Workspace


class View(NamedTuple):
    label: str
    """On the switch between the views."""
    title: str
    controls: Callable[[Workspace], dict[str, object]]
    """Draws the row of controls, and gives the data for the view's script.

    With no data, the script shows nothing. A DataError or a PolicyError is shown as a notice.
    """


def choose(workspace: Workspace, name: str, value: object) -> None:
    """Choices are saved with the work, so they outlast a reload and a restart."""
    workspace.update(lambda document: document.choosing(**{name: value}))


def undo(workspace: Workspace) -> None:
    st.button(
        "Undo",
        icon=":material/undo:",
        on_click=partial(workspace.update, Document.undone),
        disabled=not workspace.document.past,
        help="Bring back the last policy.",
    )
