"""Where the images come from: what is in use, how it is read, and uploads."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import streamlit as st

from augviz.data.collection import Collection
from augviz.data.labels import FRAMES, TURNED
from augviz.data.layouts import LAYOUTS
from augviz.data.opening import sample_pair
from augviz.data.progress import watching
from augviz.data.summary import summarise
from augviz.data.uploads import Uploads
from augviz.errors import DataError
from augviz.pipeline.from_policy.defaults import opening_policy
from augviz.ui.pages.explore import summary
from augviz.ui.shared.editor.fields import held
from augviz.ui.shared.messages import as_text
from augviz.ui.state.workspace import Workspace

_FRAME_NAMES = {"upright": "The upright photo", "stored": "The stored pixels"}


def show(workspace: Workspace) -> None:
    _do_pending_work()
    collection = workspace.document.collection
    with st.container(key="images"):
        st.header("Images", anchor=False)
    summary.show(workspace)
    if TURNED in collection.doubts:
        st.segmented_control(
            "Labels were drawn on",
            FRAMES,
            format_func=_FRAME_NAMES.__getitem__,
            required=True,
            **_option(workspace, "label_frame"),
        )
    if summarise(collection).has_deep_images:
        _value_range(workspace)
    _uploader(workspace, "Add photos, annotations or a zip", "photos")
    _uploader(workspace, "Add a folder", "folder")
    st.selectbox(
        "Read as",
        LAYOUTS,
        index=None,
        format_func=lambda name: LAYOUTS[name].title,
        placeholder=f"{LAYOUTS[collection.layout].title} (recognised)",
        **_option(workspace, "layout"),
    )
    with st.container(horizontal=True):
        st.button(
            "Check every file",
            on_click=_later,
            args=(partial(_check, workspace),),
            icon=":material/fact_check:",
            help="Decode all images and masks now, to list the damaged ones and count every class.",
        )
        if collection.is_built_in:
            st.button(
                "Try a flow pair", on_click=_take_pair, args=(workspace,), icon=":material/air:"
            )
        if workspace.document.uploads or collection.tree is not workspace.launch.collection.tree:
            st.button(
                as_text(f"Back to {workspace.launch.collection.title}"),
                on_click=partial(_forget_uploads, workspace),
                icon=":material/delete:",
                help="Forget the uploaded images.",
            )


def _use(workspace: Workspace, collection: Collection) -> None:
    workspace.update(lambda document: document.using(collection))


def _forget_uploads(workspace: Workspace) -> None:
    workspace.update(lambda own: own.using(workspace.launch.collection).but(uploads=None))


def _take_pair(workspace: Workspace) -> None:
    workspace.update(lambda own: own.using(sample_pair()).edited(opening_policy(sample_pair())))
    _tell("Started from flying_chairs. Undo brings the last policy back.")


def _later(work: Callable[[], None]) -> None:
    """A callback cannot draw a progress bar without moving the page below it."""
    st.session_state.pending_work = work


def _do_pending_work() -> None:
    slot = st.container(key="progress").empty()
    if work := st.session_state.get("pending_work"):

        def report(text: str, share: float) -> None:
            slot.progress(share, as_text(text))

        # If a rerun cuts it short, the work is still pending and starts again.
        try:
            with watching(report):
                work()
        except DataError as error:
            _tell(str(error), icon=":material/error:", duration="infinite")
        except Exception:
            del st.session_state.pending_work
            raise
        del st.session_state.pending_work
        st.rerun()
    if toast := st.session_state.pop("data_toast", None):
        st.toast(**toast)


def _tell(text: str, **options: str) -> None:
    """As a toast, since the grid and these controls are a screen apart."""
    st.session_state.data_toast = {"body": as_text(text), "duration": "long"} | options


def _check(workspace: Workspace) -> None:
    collection = workspace.document.collection
    collection.check(collection.photos, decode=True)
    _use(workspace, collection)
    _tell(f"{len(collection.photos):,} images can be read; {len(collection.skipped):,} skipped.")


def _option(workspace: Workspace, name: str) -> dict[str, Any]:
    value = getattr(workspace.document.collection.options, name)
    return held(f"data-{name}", value, lambda new: _later(partial(_reopen, workspace, name, new)))


def _reopen(workspace: Workspace, name: str, value: Any) -> None:
    old = workspace.document.collection
    _use(workspace, old.reopened(replace(old.options, **{name: value})))


def _value_range(workspace: Workspace) -> None:
    """Both ends make a range. With either left empty, each image keeps its own."""
    state, given = st.session_state, workspace.document.collection.options.value_range
    keys = [f"data-{end}-{workspace.document.dataset_key}" for end in ("black", "white")]

    def take() -> None:
        ends = tuple(state[key] for key in keys)
        if (wanted := None if None in ends else ends) != given:
            _later(partial(_reopen, workspace, "value_range", wanted))

    with st.container(horizontal=True):
        for key, label, end in zip(
            keys, ("Black at", "White at"), given or (None,) * 2, strict=True
        ):
            help = "For 16-bit and float images. Give both, or each image keeps its own range."
            st.number_input(
                label,
                value=end,
                step=1.0,
                format="%g",
                placeholder="Auto",
                help=help,
                key=key,
                on_change=take,
            )


def _uploader(workspace: Workspace, label: str, kind: str) -> None:
    # A new key empties the widget, which would otherwise list every file.
    key = f"upload-{kind}-{st.session_state.setdefault('uploads_taken', 0)}"

    def add(files: list[tuple[str, bytes]]) -> None:
        # Kept even if they cannot be opened yet: annotations may come before their images.
        earlier, options = workspace.document.uploads, workspace.document.collection.options
        uploads = (earlier or Uploads()).adding(files)
        workspace.update(lambda document: document.but(uploads=uploads))
        _use(workspace, uploads.opened(replace(options, layout=None) if earlier else None))
        if earlier:
            title = workspace.launch.collection.title
            _tell(f"Added to your earlier uploads. Back to {title} clears them.")

    def take() -> None:
        if files := [(file.name, file.getvalue()) for file in st.session_state[key]]:
            st.session_state.uploads_taken += 1
            _later(partial(add, files))

    st.file_uploader(
        label,
        accept_multiple_files="directory" if kind == "folder" else True,
        key=key,
        on_change=take,
    )
