"""The first screen: sliders, grid and cost strip. It runs in the browser, from static/stage.js."""

import streamlit as st

from augviz.analysis.summary import summarise
from augviz.policy.editing import with_step
from augviz.ui.components.hints import hints_for
from augviz.ui.components.mounting import mount
from augviz.ui.session import reporting, show_refusal
from augviz.ui.shell import go_to
from augviz.ui.sliders import ADDABLE
from augviz.ui.subject import tile_subject
from augviz.ui.workspace import Workspace


def _dataset(workspace: Workspace) -> dict[str, object]:
    collection = workspace.collection
    summary, names = summarise(collection), collection.class_names
    notices = len(collection.notices)
    return {
        "key": workspace.dataset_key,
        "classes": sorted({names[label] for label in summary.by_class}),
        "splits": summary.splits,
        "kinds": [kind for kind in collection.kinds if kind != "flow"],
        "about": f"{notices} notice{'s' * (notices > 1)} ↓" if notices else "About the data ↓",
    }


def show(workspace: Workspace, compares: bool = False) -> None:
    key = "compare" if compares else "stage"

    def add_step() -> None:
        if (op := str(st.session_state[key].add)) in ADDABLE:
            with reporting("stage"):
                workspace.edit(lambda policy: with_step(policy, op)[0])

    def inspect_tile() -> None:
        with reporting("stage"):
            workspace.subject = tile_subject(workspace, int(st.session_state[key].inspect["tile"]))
            go_to("inspect")

    data: dict[str, object] = {
        "look": workspace.look.model_dump(mode="json"),
        "dataset": _dataset(workspace),
        "compares": compares,
        "hints": hints_for(workspace),
    }
    mount(
        "stage",
        workspace,
        data,
        key=key,
        add=add_step,
        undo=workspace.undo,
        redo=workspace.redo,
        inspect=inspect_tile,
    )
    show_refusal("stage")
