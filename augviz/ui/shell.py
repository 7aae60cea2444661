"""What every page shares: the header, the navigation, and the wait for TensorFlow."""

import threading
from functools import partial
from importlib import import_module
from pathlib import Path

import streamlit as st

from augviz.ui.launch import Launch

STATIC = Path(__file__).parent / "static"
_VIEWS = {
    "explore": "explore",
    "tune": "tune",
    "compare": "compare",
    "present": "present",
    "inspect": "inspection",
    "audit": "audit",
    "timings": "timings",
    "export": "export",
}


def show_app(launch: Launch, loaded: threading.Event) -> None:
    st.set_page_config("augviz", str(STATIC / "icon.svg"), layout="wide")
    st.logo(str(STATIC / "logo.svg"), size="large")
    st.html(STATIC / "page.css")
    pages = {
        path: st.Page(
            partial(_show_view, view, launch), title=path.title(), url_path=path, default=not number
        )
        for number, (path, view) in enumerate(_VIEWS.items())
    }
    page = st.navigation(list(pages.values()), position="top")
    if wanted := st.session_state.pop("wanted_page", None):
        st.switch_page(pages[wanted])
    # The slot is there on every run, so that the page below it keeps its place.
    splash = st.empty()
    if not loaded.is_set():
        splash.html(STATIC / "splash.html")
        loaded.wait()
        splash.empty()
    page.run()


def go_to(path: str) -> None:
    """For a callback, which cannot switch pages itself."""
    st.session_state.wanted_page = path


def show_failure(error: Exception) -> bool:
    st.error(
        "Something went wrong in augviz itself. Your policy and images are kept, and the "
        "terminal that runs augviz has the details."
    )
    return True


def _show_view(view: str, launch: Launch) -> None:
    """Views are imported only now, since they load TensorFlow."""
    from augviz.ui.components import share
    from augviz.ui.session import current_workspace, show_notice

    workspace = current_workspace(launch)
    share.show(workspace, compares=view == "compare")
    show_notice(workspace)
    import_module(f"augviz.ui.views.{view}").show(workspace)
