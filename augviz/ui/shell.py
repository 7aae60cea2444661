"""What every page shares: the header, the navigation, and the wait for TensorFlow."""

import threading
from functools import partial
from pathlib import Path

import streamlit as st

from augviz.ui.launch import Launch

STATIC = Path(__file__).parent / "static"


def show_app(launch: Launch, loaded: threading.Event) -> None:
    st.set_page_config("augviz", str(STATIC / "icon.svg"), layout="wide")
    st.logo(str(STATIC / "logo.svg"), size="large")
    st.html(STATIC / "page.css")
    pages = [
        st.Page(partial(_explore, launch), title="Explore", url_path="explore", default=True),
        st.Page(partial(_timings, launch), title="Timings", url_path="timings"),
    ]
    page = st.navigation(pages, position="top")
    # The slot is there on every run, so that the page below it keeps its place.
    splash = st.empty()
    if not loaded.is_set():
        splash.html(STATIC / "splash.html")
        loaded.wait()
        splash.empty()
    page.run()


def show_failure(error: Exception) -> bool:
    st.error(
        "Something went wrong in augviz itself. Your policy and images are kept, and the "
        "terminal that runs augviz has the details."
    )
    return True


def _explore(launch: Launch) -> None:
    from augviz.ui.session import current_workspace
    from augviz.ui.views import explore

    explore.show(current_workspace(launch))


def _timings(launch: Launch) -> None:
    from augviz.ui.session import current_workspace
    from augviz.ui.views import timings

    timings.show(current_workspace(launch))
