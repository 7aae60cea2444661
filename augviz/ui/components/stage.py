"""The first screen: sliders, grid and cost strip. It runs in the browser, from static/stage.js."""

from functools import cache

import streamlit as st
from streamlit.components.v2.types import ComponentRenderer

from augviz.analysis.summary import summarise
from augviz.policy.editing import with_step
from augviz.ui.routes import SCRIPTS, api_path
from augviz.ui.session import reporting, show_refusal
from augviz.ui.shell import STATIC
from augviz.ui.sliders import ADDABLE
from augviz.ui.workspace import Workspace


@cache
def _component() -> ComponentRenderer:
    html, css, js = (
        (STATIC / name).read_text(encoding="utf-8")
        for name in ("stage.html", "stage.css", "mount.js")
    )
    return st.components.v2.component(
        "augviz_stage", html=html, css=css, js=js, isolate_styles=False
    )


def _dataset(workspace: Workspace) -> dict[str, object]:
    collection = workspace.collection
    summary, names = summarise(collection), collection.class_names
    notices = len(collection.notices)
    return {
        "key": workspace.dataset_key,
        "classes": sorted({names[label] for label in summary.by_class}),
        "splits": summary.splits,
        "kinds": collection.kinds,
        "about": f"{notices} notice{'s' * (notices > 1)} ↓" if notices else "About the data ↓",
    }


def show(workspace: Workspace) -> None:
    def add_step() -> None:
        if (op := str(st.session_state.stage.add)) in ADDABLE:
            with reporting("stage"):
                workspace.edit(lambda policy: with_step(policy, op)[0])

    _component()(
        key="stage",
        data={
            "api": api_path(),
            "scripts": SCRIPTS,
            "token": workspace.token,
            "revision": workspace.revision,
            "look": workspace.look.model_dump(mode="json"),
            "dataset": _dataset(workspace),
        },
        on_add_change=add_step,
        on_undo_change=workspace.undo,
        on_redo_change=workspace.redo,
        on_changed_change=lambda: None,  # the rerun alone brings the editor up to date
    )
    show_refusal("stage")
