"""Compare: a pinned policy beside the one that is being edited."""

from dataclasses import dataclass
from itertools import count

import streamlit as st

from augviz.policy import Policy
from augviz.ui.shared.editor import editor
from augviz.ui.shared.messages import as_text, reporting, show_refusal
from augviz.ui.shared.navigation import Page
from augviz.ui.shared.stage import stage
from augviz.ui.state.document import MAX_NAME, Document
from augviz.ui.state.workspace import Workspace


@dataclass
class _Removed:
    """The last kept policy to be removed, which can be brought back."""

    name: str = ""
    policy: Policy | None = None


def show(workspace: Workspace) -> None:
    _kept_policies(workspace)
    show_refusal("kept")
    stage.show(workspace, "compare")
    editor.show(workspace)


def _kept_policies(workspace: Workspace) -> None:
    state, names = st.session_state, list(workspace.document.kept)
    removed = workspace.state(_Removed)
    usual = next(f"Policy {n}" for n in count(1) if f"Policy {n}" not in names)

    def keep() -> None:
        with reporting("kept"):
            workspace.update(lambda own: own.keeping(state.kept_name.strip() or usual))
            state.kept_name = ""

    def edit_pinned() -> None:
        workspace.update(lambda own: own.edited(own.pinned or own.policy))
        st.toast("B is now a copy of A. Undo brings the last B back.")

    def remove() -> None:
        removed.name, removed.policy = workspace.document.view.pinned, workspace.document.pinned
        workspace.update(Document.without_pinned)

    def bring_back() -> None:
        name, policy, removed.policy = removed.name, removed.policy, None
        if policy:
            workspace.update(lambda own: own.also_keeping({name: policy}).pinning(name))

    state.pinned = workspace.document.view.pinned if workspace.document.pinned else None
    with st.container(horizontal=True, vertical_alignment="center", key="kept"):
        st.selectbox(
            "Policy A",
            names,
            key="pinned",
            on_change=lambda: workspace.update(lambda own: own.pinning(state.pinned or "")),
            format_func=lambda name: f"A: {name}",
            placeholder="A: not pinned yet",
            label_visibility="collapsed",
            disabled=not names,
            width=190,
        )
        if workspace.document.pinned:
            st.button("Copy to B", on_click=edit_pinned, icon=":material/content_copy:")
            st.button("Remove", on_click=remove, icon=":material/delete:")
        if removed.policy:
            st.button(
                f"Bring back {as_text(removed.name)}",
                on_click=bring_back,
                type="tertiary",
            )
        if workspace.document.shows_own:
            st.caption("B is your pipeline. To pin another policy, turn to the policy below.")
            return
        st.text_input(
            "A name for this policy",
            key="kept_name",
            placeholder=f"Name it, or {usual}",
            max_chars=MAX_NAME,
            label_visibility="collapsed",
            width=170,
        )
        st.button("Pin this policy as A", on_click=keep, type="primary", icon=":material/keep:")


PAGE = Page(show, has_script=True, compares=True)
