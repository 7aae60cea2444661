"""The `Page` that each page declares, and switching from one page to another."""

from collections.abc import Callable
from typing import NamedTuple

import streamlit as st

from augviz.ui.state.workspace import Workspace


class Page(NamedTuple):
    draw: Callable[[Workspace], None]
    purpose: str
    """One sentence that is shown above the page."""
    has_script: bool = False
    """Whether the page mounts a component.

    If not, an invisible one keeps the tab's link current.
    """
    needs_policy: bool = False
    """Whether the page works only on a policy, and not on a user's own pipeline."""
    compares: bool = False
    """Whether the page, and so the Share menu, compares the pinned policy with the current one."""


def go_to(path: str) -> None:
    """Switch pages on the next script run. A Streamlit callback cannot switch pages directly."""
    st.session_state.wanted_page = path


def wanted_page() -> str | None:
    return st.session_state.pop("wanted_page", None)
