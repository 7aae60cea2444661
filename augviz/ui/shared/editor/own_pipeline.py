"""The bar above the grid for a user's own pipeline, which shows its code and translates it."""

from dataclasses import replace
from functools import partial

import streamlit as st

from augviz.errors import DataError
from augviz.interop.measuring.verifying import verified
from augviz.interop.messages import Edits
from augviz.interop.own_pipeline import OwnPipeline
from augviz.ui.shared.editor import translation
from augviz.ui.shared.messages import as_text, reporting, show_refusal
from augviz.ui.shared.widgets import bound_to
from augviz.ui.state.workspace import Workspace


def show(workspace: Workspace) -> None:
    if not (own := workspace.document.own):
        return
    titles = {True: as_text(own.code.title), False: "An augviz policy"}
    with st.container(horizontal=True, vertical_alignment="center", key="own-pipeline"):
        st.segmented_control(
            "What is shown",
            titles,
            format_func=titles.__getitem__,
            required=True,
            label_visibility="collapsed",
            **bound_to("shows-own", workspace.document.shows_own, partial(switch, workspace)),
        )
        if isinstance(shown := workspace.document.subject, OwnPipeline):
            _buttons(workspace, shown)
    show_refusal("own")


def switch(workspace: Workspace, shows_own: bool) -> None:
    workspace.update(lambda document: document.revised(shows_own=shows_own))


def _buttons(workspace: Workspace, own: OwnPipeline) -> None:
    def discard() -> None:
        workspace.update(lambda document: document.edited(replace(own, edits=Edits())))

    def translate() -> None:
        with reporting("own"), st.spinner("Running both, to measure how they differ…"):
            translation.offer(workspace, verified(own), is_of_own=True)

    code = st.popover("Code", icon=":material/code:", key="own-code", on_change="rerun")
    if code.open:
        with code:
            _code(own)
    is_unedited = own.edits == Edits()
    st.button("Discard edits", icon=":material/undo:", on_click=discard, disabled=is_unedited)
    st.button("Translate to a policy", icon=":material/translate:", on_click=translate)


def _code(own: OwnPipeline) -> None:
    try:
        st.code(own.as_code(), "python")
    except DataError as error:
        st.error(as_text(str(error)), icon=":material/error:")
    st.caption(
        "This includes your edits. augviz never changes your file, and reloads it when you save it."
    )
