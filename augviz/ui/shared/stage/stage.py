"""Put the stage on a page. It runs in the browser, from stage.js."""

from functools import partial

import streamlit as st

from augviz.data.summary import summarise
from augviz.policy.editing import with_step
from augviz.text import counted
from augviz.ui.shared.editor.hints import hints_for
from augviz.ui.shared.messages import reporting, show_refusal
from augviz.ui.shared.mounting import mount
from augviz.ui.shared.navigation import go_to
from augviz.ui.shared.stage import actions  # noqa: F401 (its script asks for them)
from augviz.ui.shared.stage.sliders import ADDABLE, scales_of
from augviz.ui.state.document import Document
from augviz.ui.state.selection import Selection
from augviz.ui.state.workspace import Workspace


def show(workspace: Workspace, page: str) -> None:
    """The page's own script and markup add the strip below the grid."""

    def add_step() -> None:
        if (op := str(st.session_state[page].add)) in ADDABLE:
            with reporting("stage"):
                workspace.edit(lambda policy: with_step(policy, op)[0])

    def inspect_tile() -> None:
        tile, own = int(st.session_state[page].inspect["tile"]), workspace.document
        with reporting("stage"):
            selection = Selection.of_tile(own.subject, own.collection, own.view, tile)
            workspace.update(lambda document: document.but(selection=selection))
            go_to("inspect")

    document = workspace.document
    data: dict[str, object] = {
        "view": document.view.model_dump(mode="json"),
        "scales": [[name, scale._asdict()] for name, scale in scales_of(document.subject).items()],
        "dataset": _dataset(document),
        "isOwn": document.shows_own,
        "hints": hints_for(document),
    }
    mount(
        f"pages/{page}/{page}",
        workspace,
        data,
        within="shared/stage/stage",
        add=add_step,
        undo=partial(workspace.update, Document.undone),
        redo=partial(workspace.update, Document.redone),
        inspect=inspect_tile,
    )
    show_refusal("stage")


def _dataset(document: Document) -> dict[str, object]:
    collection = document.collection
    summary, names, notices = summarise(collection), collection.class_names, collection.notices
    return {
        "key": document.dataset_key,
        "classes": sorted({names[label] for label in summary.by_class}),
        "splits": list(summary.splits),
        "kinds": [kind for kind in collection.kinds if kind != "flow"],
        "about": f"{counted(len(notices), 'notice')} ↓" if notices else "About the data ↓",
    }
