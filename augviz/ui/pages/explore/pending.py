"""Run slow work on the images, such as opening an upload, behind a progress bar."""

from collections.abc import Callable

import streamlit as st

from augviz.data.progress import watching
from augviz.errors import DataError
from augviz.ui.shared.messages import as_text


def run_later(work: Callable[[], None]) -> None:
    """Run `work` during the next script run.

    A callback cannot do it, because a progress bar drawn from a callback would push the page down.
    """
    st.session_state.pending_work = work


def do_pending_work() -> None:
    """Run the work that `run_later` has queued, and show the toast that `show_toast` has queued."""
    slot = st.container(key="progress").empty()
    if work := st.session_state.get("pending_work"):

        def report(text: str, share: float) -> None:
            slot.progress(share, as_text(text))

        # If a rerun interrupts the work, it stays queued and starts again.
        try:
            with watching(report):
                work()
        except DataError as error:
            show_toast(str(error), icon=":material/error:")
        except Exception:
            del st.session_state.pending_work
            raise
        del st.session_state.pending_work
        st.rerun()
    if toast := st.session_state.pop("data_toast", None):
        st.toast(**toast)


def show_toast(text: str, **options: str) -> None:
    """Queue a toast, which can be seen from both the grid and the controls far below it."""
    st.session_state.data_toast = {"body": as_text(text), "duration": "long"} | options
