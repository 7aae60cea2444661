"""How a page declares itself, and leads to another."""

from collections.abc import Callable
from typing import NamedTuple

import streamlit as st

from augviz.ui.shared.following import follow_files
from augviz.ui.state.workspace import Workspace


class Page(NamedTuple):
    draw: Callable[[Workspace], None]
    purpose: str
    """One sentence, which stands above the page."""
    has_script: bool = False
    """Whether it mounts one. The shell mounts one for a page that does not, to keep its link."""
    needs_policy: bool = False
    """It has nothing to say of a user's own pipeline."""
    compares: bool = False
    """Its pictures set the pinned policy against the current one, and so does the Share menu."""

    def show(self, workspace: Workspace) -> None:
        follow_files(workspace)
        self.draw(workspace)


def go_to(path: str) -> None:
    """For a callback, which cannot switch pages itself."""
    st.session_state.wanted_page = path


def wanted_page() -> str | None:
    return st.session_state.pop("wanted_page", None)
