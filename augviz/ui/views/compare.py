"""Compare: a pinned policy beside the one that is being edited."""

from itertools import count

import streamlit as st

from augviz.ui.components import editor, stage
from augviz.ui.session import as_text, reporting, show_refusal
from augviz.ui.workspace import MAX_NAME, Workspace


def show(workspace: Workspace) -> None:
    _kept_policies(workspace)
    show_refusal("kept")
    stage.show(workspace, compares=True)
    editor.show(workspace)


def _kept_policies(workspace: Workspace) -> None:
    state, names = st.session_state, list(workspace.kept)
    usual = next(f"Policy {n}" for n in count(1) if f"Policy {n}" not in names)

    def keep() -> None:
        with reporting("kept"):
            workspace.keep(state.kept_name.strip() or usual)
            state.kept_name = ""

    def edit_pinned() -> None:
        workspace.edit(lambda own: workspace.pinned or own)
        st.toast("B is now a copy of A. Undo brings the last B back.")

    state.pinned = workspace.look.pinned if workspace.pinned else None
    with st.container(horizontal=True, vertical_alignment="center", key="kept"):
        st.selectbox(
            "Policy A",
            names,
            key="pinned",
            on_change=lambda: workspace.pin(state.pinned or ""),
            format_func=lambda name: f"A: {name}",
            placeholder="A: not pinned yet",
            label_visibility="collapsed",
            disabled=not names,
            width=190,
        )
        if workspace.pinned:
            st.button("Copy to B", on_click=edit_pinned, icon=":material/content_copy:")
            st.button("Remove", on_click=workspace.forget_pinned, icon=":material/delete:")
        if workspace.removed:
            st.button(
                f"Bring back {as_text(workspace.removed[0])}",
                on_click=workspace.bring_back,
                type="tertiary",
            )
        st.text_input(
            "A name for this policy",
            key="kept_name",
            placeholder=f"Name it, or {usual}",
            max_chars=MAX_NAME,
            label_visibility="collapsed",
            width=170,
        )
        st.button("Pin this policy as A", on_click=keep, type="primary", icon=":material/keep:")
