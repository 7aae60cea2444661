"""Where the images come from: what is in use, uploads, and the files that were skipped."""

import streamlit as st

from augviz.data.uploads import add_uploads
from augviz.ui.session import as_text, reporting
from augviz.ui.workspace import Workspace

_LISTED = 50


def show(workspace: Workspace) -> None:
    collection = workspace.collection
    st.header("Images", anchor=False)
    count, classes = len(collection.photos), collection.class_names
    summary = f"{count:,} image{'s' * (count != 1)} from {collection.title}"
    if classes:
        named = ", ".join(classes[:8]) + ", …" * (len(classes) > 8)
        summary += f", in {len(classes):,} class{'es' * (len(classes) != 1)}: {named}"
    st.text(f"{summary}.")
    if skipped := list(collection.skipped.items()):
        with st.expander(f"{len(skipped):,} skipped", len(skipped) < 5, icon=":material/warning:"):
            lines = [f"{name}: {reason}" for name, reason in skipped[:_LISTED]]
            st.text("\n".join(lines) + "\n…" * (len(skipped) > _LISTED))
    _uploader(workspace, "Add photos", "photos")
    _uploader(workspace, "Add a folder. Its sub-folders are classes", "folder")
    if workspace.uploads:
        st.button(
            as_text(f"Back to {workspace.launched.title}"),
            on_click=workspace.use_uploads,
            args=(None,),
            icon=":material/delete:",
            help="Forget the uploaded images.",
        )


def _uploader(workspace: Workspace, label: str, kind: str) -> None:
    # A new key empties the widget, which would otherwise list every file.
    key = f"upload-{kind}-{st.session_state.setdefault('uploads_taken', 0)}"

    def take() -> None:
        if files := [(file.name, file.getvalue()) for file in st.session_state[key]]:
            st.session_state.uploads_taken += 1
            with reporting("stage"):
                workspace.use_uploads(add_uploads(workspace.uploads, files))

    st.file_uploader(
        label,
        accept_multiple_files="directory" if kind == "folder" else True,
        key=key,
        on_change=take,
    )
