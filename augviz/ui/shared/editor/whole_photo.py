"""Whether the steps see whole photos: the setting, and the offer to a policy whose steps do not."""

from functools import partial

import streamlit as st

from augviz.pipeline.from_policy.defaults import working_size
from augviz.policy.policy import changed
from augviz.policy.settings import NATIVE, SETTINGS
from augviz.ui.shared.editor.fields import held
from augviz.ui.shared.messages import reporting
from augviz.ui.state.workspace import Workspace


def toggle(workspace: Workspace) -> bool:
    is_on = workspace.document.policy.source_size is None
    state = held("field-policy-whole_photo", is_on, partial(_switch, workspace))
    st.toggle("Steps see the whole photo", help=SETTINGS["source_size"].help, **state)
    return is_on


def offer(workspace: Workspace) -> None:
    slot = st.empty()  # always there, so that widgets below keep their place and their focus
    policy, shared = workspace.document.policy, workspace.document.collection.shared_size
    if not (size := policy.source_size) or size == shared:
        return

    def accept() -> None:
        with reporting("editor"):
            _switch(workspace, True)

    with slot.container(horizontal=True, vertical_alignment="center"):
        st.caption(
            f"Source size: photos are fitted to {size} before the first step, so no step sees "
            "their other edges or finer detail.",
            width="content",
        )
        st.button("Use the whole photo", icon=":material/fit_screen:", on_click=accept)


def _switch(workspace: Workspace, is_on: bool) -> None:
    """The output keeps its size."""
    policy = workspace.document.policy
    start = working_size(policy, workspace.document.collection)
    keys = {"source_size": list(start)}
    whole = {"source_size": NATIVE, "size": list(policy.output_size(start))}
    workspace.edit(partial(changed, **(whole if is_on else keys)))
