"""Put the viewer on a page. The JavaScript file of the same name draws it."""

from dataclasses import replace

import streamlit as st

from augviz.data.summary import summarise
from augviz.text import counted
from augviz.ui.shared.editor import actions as editor_actions  # noqa: F401 (for its script)
from augviz.ui.shared.editor import own_pipeline, translation
from augviz.ui.shared.editor.outline import alone
from augviz.ui.shared.messages import reporting, show_refusal
from augviz.ui.shared.mounting import mount
from augviz.ui.shared.navigation import go_to
from augviz.ui.shared.viewer import actions  # noqa: F401 (importing registers the actions)
from augviz.ui.state.document import Document
from augviz.ui.state.selection import Selection
from augviz.ui.state.workspace import Workspace

_STYLES = ("shared/viewer/viewer", "shared/editor/sliders", "shared/editor/editor")


def show(workspace: Workspace, page: str) -> None:
    """Show the viewer. The HTML of `page`, if it has any, goes above the list of steps."""

    def inspect_tile() -> None:
        asked, own = st.session_state[page].inspect, workspace.document
        with reporting("viewer"):
            subject = alone(own.subject, str(asked["alone"]))
            selection = Selection.of_tile(subject, own.collection, own.view, int(asked["tile"]))
            if subject != own.subject:
                selection = replace(selection, pinned_by="single step")
            workspace.update(lambda document: document.but(selection=selection))
            go_to("inspect")

    with st.container(key="above-viewer"):  # always present, so that the grid does not move
        own_pipeline.show(workspace)
        translation.show(workspace)
        show_refusal("viewer")
    document = workspace.document
    data: dict[str, object] = {
        "view": document.view.model_dump(mode="json"),
        "dataset": _dataset(document),
    }
    mount(f"pages/{page}/{page}", workspace, data, within=_STYLES, inspect=inspect_tile)


def _dataset(document: Document) -> dict[str, object]:
    collection = document.collection
    summary, names, notices = summarise(collection), collection.class_names, collection.notices
    return {
        "key": document.dataset_key,
        "classes": sorted({names[label] for label in summary.by_class}),
        "splits": list(summary.splits),
        "kinds": [kind for kind in collection.kinds if kind != "flow"],
        "about": f"{counted(len(notices), 'data notice')} ↓" if notices else "About the data ↓",
    }
