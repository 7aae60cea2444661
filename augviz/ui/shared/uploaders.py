"""An upload widget for files or a folder, which empties itself after each upload."""

from collections.abc import Callable
from io import BytesIO

import streamlit as st

from augviz.data.sources.uploads import TOO_MUCH
from augviz.ui.shared.streamlit_internals import forget_uploaded_files

Files = list[tuple[str, bytes]]


def uploader(label: str, kind: str, take: Callable[[Files], None]) -> None:
    """Show an uploader of `kind` "photos" or "folder". `take` gets each file's name and content."""
    # A new key empties the widget, which would otherwise list every file.
    key = f"upload-{kind}-{st.session_state.setdefault('uploads_taken', 0)}"

    def on_change() -> None:
        # Until the widget is emptied, it lists files that were already taken as deleted ones.
        sent = [file for file in st.session_state[key] if isinstance(file, BytesIO)]
        if files := [(file.name, file.getvalue()) for file in sent]:
            st.session_state.uploads_taken += 1
            forget_uploaded_files()
            take(files)

    st.file_uploader(
        label,
        accept_multiple_files="directory" if kind == "folder" else True,
        key=key,
        help=TOO_MUCH,
        on_change=on_change,
    )
