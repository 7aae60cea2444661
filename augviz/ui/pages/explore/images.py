"""Where the images come from: what is in use, and uploads."""

from functools import partial

import streamlit as st

from augviz.data.collection import Collection
from augviz.data.opening import sample_pair
from augviz.data.uploads import TOO_MUCH, Uploads
from augviz.errors import DataError
from augviz.pipeline.from_policy.defaults import opening_policy
from augviz.ui.pages.explore import reading, summary
from augviz.ui.pages.explore.pending import do_pending_work, later, tell
from augviz.ui.shared.messages import as_text
from augviz.ui.shared.streamlit_internals import forget_uploaded_files
from augviz.ui.state.document import Document
from augviz.ui.state.workspace import Workspace

_REPLACES, _ADDS = "Replaces these images", "Adds to them"


def show(workspace: Workspace) -> None:
    do_pending_work()
    document = workspace.document
    collection = document.collection
    with st.container(key="images"):
        st.header("Images", anchor=False)
    summary.show(workspace)
    with st.container():  # so that the uploaders keep their place as choices come and go
        reading.show(workspace)
        if document.uploads and document.uploads.has_images:
            st.segmented_control(
                "The next upload",
                (_REPLACES, _ADDS),
                default=_REPLACES,
                required=True,
                key="upload-mode",
            )
    _uploader(workspace, "Upload photos, annotations or an archive", "photos")
    _uploader(workspace, "Upload a folder", "folder")
    with st.container(horizontal=True):
        st.button(
            "Check every file",
            on_click=later,
            args=(partial(_check, workspace),),
            icon=":material/fact_check:",
            help="Decode all images and masks now, to list the damaged ones and count every class.",
        )
        if collection.is_built_in:
            st.button(
                "Try a flow pair", on_click=_take_pair, args=(workspace,), icon=":material/air:"
            )
        if document.uploads or not collection.has_files_of(workspace.launch.collection):
            st.button(
                as_text(f"Back to {workspace.launch.collection.title}"),
                on_click=partial(_forget_uploads, workspace),
                icon=":material/delete:",
                help="Forget the uploaded images.",
            )


def _forget_uploads(workspace: Workspace) -> None:
    workspace.update(lambda own: own.using(workspace.launch.collection).but(uploads=None))


def _take_pair(workspace: Workspace) -> None:
    workspace.update(lambda own: own.using(sample_pair()).edited(opening_policy(sample_pair())))
    tell("Started from flying_chairs. Undo brings the last policy back.")


def _check(workspace: Workspace) -> None:
    workspace.require_current_files()
    collection = workspace.document.collection
    collection.check(collection.photos, decode=True)
    workspace.update(lambda document: document.using(collection))
    tell(f"{len(collection.photos):,} images can be read; {len(collection.skipped):,} skipped.")


def _uploader(workspace: Workspace, label: str, kind: str) -> None:
    # A new key empties the widget, which would otherwise list every file.
    key = f"upload-{kind}-{st.session_state.setdefault('uploads_taken', 0)}"

    def take() -> None:
        if files := [(file.name, file.getvalue()) for file in st.session_state[key]]:
            st.session_state.uploads_taken += 1
            forget_uploaded_files()
            later(partial(_upload, workspace, files, st.session_state.get("upload-mode") == _ADDS))

    st.file_uploader(
        label,
        accept_multiple_files="directory" if kind == "folder" else True,
        key=key,
        help=TOO_MUCH,
        on_change=take,
    )


def _upload(workspace: Workspace, files: list[tuple[str, bytes]], adds: bool) -> None:
    """Labels without images always join the images, whichever come first."""
    earlier, uploads = workspace.document.uploads, Uploads().adding(files)
    had_images = bool(earlier and earlier.has_images)
    joins = earlier and (adds or not had_images or not uploads.can_stand_alone)
    uploads = earlier.adding(files) if earlier and joins else uploads
    try:
        collection = uploads.opened()
    except DataError:
        if not had_images and not uploads.has_images:
            workspace.update(lambda document: document.but(uploads=uploads))
        raise
    workspace.update(partial(_with_upload, uploads, collection))
    if had_images:
        tell("Added to your earlier upload." if joins else "Replaced your earlier upload.")


def _with_upload(uploads: Uploads, collection: Collection, document: Document) -> Document:
    return document.using(collection).but(uploads=uploads)
