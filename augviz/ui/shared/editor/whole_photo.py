"""How steps see whole photos: the setting, and offers to policies that keep an older way."""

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
    if (size := policy.source_size) and size != shared:
        words = (
            f"Source size: photos are fitted to {size} before the first step, so no step sees "
            "their other edges or finer detail."
        )
        label, icon, change = "Use the whole photo", "fit_screen", partial(_switch, workspace, True)
    elif policy.geometry_first and policy.lead:
        words = "Geometry first: flips, turns and crops run before the other steps."
        label, icon = "Run the steps in the order written", "format_list_numbered"
        change = partial(workspace.edit, partial(changed, geometry_first=None))
    else:
        return

    def accept() -> None:
        with reporting("editor"):
            change()

    with slot.container(horizontal=True, vertical_alignment="center"):
        st.caption(words, width="content")
        st.button(label, icon=f":material/{icon}:", on_click=accept)


def _switch(workspace: Workspace, is_on: bool) -> None:
    """The output keeps its size."""
    policy = workspace.document.policy
    start = working_size(policy, workspace.document.collection)
    keys = {"source_size": list(start)}
    whole = {"source_size": NATIVE, "size": list(policy.output_size(start))}
    workspace.edit(partial(changed, **(whole if is_on else keys)))
