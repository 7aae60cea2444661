"""Work on the images that takes long enough for a progress bar."""

from collections.abc import Callable

import streamlit as st

from augviz.data.progress import watching
from augviz.errors import DataError
from augviz.ui.shared.messages import as_text


def later(work: Callable[[], None]) -> None:
    """A callback cannot draw a progress bar without moving the page below it."""
    st.session_state.pending_work = work


def do_pending_work() -> None:
    slot = st.container(key="progress").empty()
    if work := st.session_state.get("pending_work"):

        def report(text: str, share: float) -> None:
            slot.progress(share, as_text(text))

        # If a rerun cuts it short, the work is still pending and starts again.
        try:
            with watching(report):
                work()
        except DataError as error:
            tell(str(error), icon=":material/error:")
        except Exception:
            del st.session_state.pending_work
            raise
        del st.session_state.pending_work
        st.rerun()
    if toast := st.session_state.pop("data_toast", None):
        st.toast(**toast)


def tell(text: str, **options: str) -> None:
    """As a toast, since the grid and these controls are a screen apart."""
    st.session_state.data_toast = {"body": as_text(text), "duration": "long"} | options
