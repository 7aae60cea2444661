"""The Images section below the grid, which describes the dataset and accepts uploads."""

from contextlib import suppress
from functools import partial

import streamlit as st

from augviz.data.collection import Collection
from augviz.data.sources.opening import sample_pair
from augviz.data.sources.uploads import Uploads
from augviz.errors import DataError, and_more
from augviz.pipeline.from_policy.defaults import opening_policy
from augviz.ui.pages.explore import reading, summary
from augviz.ui.pages.explore.pending import do_pending_work, run_later, show_toast
from augviz.ui.shared.messages import as_text
from augviz.ui.shared.uploaders import Files, uploader
from augviz.ui.state.document import Document
from augviz.ui.state.workspace import Workspace


def show(workspace: Workspace) -> None:
    do_pending_work()
    with st.container(key="images"):
        st.header("Images", anchor=False)
    about, choices, sending = st.columns(3, gap="large")
    with about:
        summary.show(workspace)
    with choices:
        reading.show(workspace)
        _buttons(workspace)
    with sending:
        take = partial(_upload_later, workspace)
        uploader("Upload photos, annotations or an archive", "photos", take)
        uploader("Upload a folder", "folder", take)
    if files := st.session_state.get("undecided_upload"):
        _ask_where(workspace, files)


def _buttons(workspace: Workspace) -> None:
    document, launched = workspace.document, workspace.launch.collection
    with st.container(horizontal=True):
        st.button(
            "Check every file",
            on_click=run_later,
            args=(partial(_check, workspace),),
            icon=":material/fact_check:",
            help="Decode all images and masks now, to list the damaged ones and count every class.",
        )
        if document.collection.is_built_in:
            st.button(
                "Try a flow pair",
                on_click=_use_sample_pair,
                args=(workspace,),
                icon=":material/air:",
            )
        if document.uploads or not document.collection.has_files_of(launched):
            st.button(
                as_text(f"Back to {launched.title}"),
                on_click=partial(_leave_uploads, workspace),
                icon=":material/undo:",
                help="An upload stays under Recent work until you delete it there.",
            )


def _leave_uploads(workspace: Workspace) -> None:
    """Return to the dataset that the app was started with, and to its saved policy if it has one.

    The current policy stays saved with the upload.
    """
    autosave, dataset = workspace.autosave, workspace.launch.dataset
    if autosave and autosave.name_of(workspace.document) != dataset:
        with suppress(DataError):
            workspace.open_saved(dataset)
    workspace.update(lambda own: own.using(workspace.launch.collection).but(uploads=None))


def _use_sample_pair(workspace: Workspace) -> None:
    workspace.update(lambda own: own.using(sample_pair()).edited(opening_policy(sample_pair())))
    show_toast("Switched to the flying_chairs preset. Undo brings your last policy back.")


def _check(workspace: Workspace) -> None:
    workspace.require_current_files()
    collection = workspace.document.collection
    collection.check(collection.photos, decode=True)
    workspace.update(lambda document: document.using(collection))
    show_toast(
        f"{len(collection.photos):,} images can be read; {len(collection.skipped):,} skipped."
    )


def _upload_later(workspace: Workspace, files: Files) -> None:
    run_later(partial(_upload, workspace, files, None))


def _drop_undecided() -> None:
    st.session_state.pop("undecided_upload", None)


@st.dialog("You have uploaded images already", on_dismiss=_drop_undecided)
def _ask_where(workspace: Workspace, files: Files) -> None:
    st.markdown("If you start a new set, the earlier one stays under Recent work.")
    with st.container(horizontal=True):
        for label, adds in (("Add to them", True), ("Start a new set", False)):
            if st.button(label, type="primary" if adds else "secondary"):
                _drop_undecided()
                run_later(partial(_upload, workspace, files, adds))
                st.rerun()


def _upload(workspace: Workspace, files: Files, adds: bool | None) -> None:
    """Open uploaded files, either added to the earlier upload or as a new dataset.

    If `adds` is None and both are possible, the user is asked. Labels and images that are uploaded
    separately are always combined, whichever come first.
    """
    earlier, alone = workspace.document.uploads, Uploads().adding(files)
    had_images = bool(earlier and earlier.has_images)
    if not alone.files:
        raise DataError(_nothing_taken(files, alone.skipped))
    if had_images and alone.can_stand_alone and adds is None:
        st.session_state.undecided_upload = files
        return
    joins = earlier and (adds or not had_images or not alone.can_stand_alone)
    uploads = earlier.adding(files) if earlier and joins else alone
    try:
        collection = uploads.opened()
    except DataError:
        if not had_images and not uploads.has_images:
            workspace.update(lambda document: document.but(uploads=uploads))
        raise
    unused = collection.log.left_out | collection.skipped
    if had_images and alone.files.keys() <= unused.keys():
        raise DataError(_nothing_taken(files, {name: unused[name] for name in alone.files}))
    if workspace.autosave:
        workspace.autosave.folder.require_room(uploads)
        # If saving fails, the uploads still work from memory, and the page shows the error.
        with suppress(DataError):
            workspace.autosave.folder.keep(uploads)
    workspace.update(partial(_with_upload, uploads, collection))
    if had_images and joins:
        show_toast("Added to your earlier upload.")


def _nothing_taken(files: Files, reasons: dict[str, str]) -> str:
    name, reason = next(iter(reasons.items()), (files[0][0], "it holds no image or labels"))
    return f"Nothing was taken from {and_more(name, max(1, len(reasons)))}: {reason}."


def _with_upload(uploads: Uploads, collection: Collection, document: Document) -> Document:
    return document.using(collection).but(uploads=uploads)
