"""The controls that the Probe and Search views share."""

from functools import partial

import streamlit as st

from augviz.tuning.models.backbones import hub
from augviz.tuning.splits.splits import Partition
from augviz.ui.pages.tune import judge, searches, tasks
from augviz.ui.shared.messages import as_text, reporting
from augviz.ui.shared.runs import JobKind
from augviz.ui.state.workspace import Workspace


def about_the_data(workspace: Workspace, view_name: JobKind) -> Partition:
    """Show which images are used. Raises DataError if they lack suitable classes."""
    with st.container(width="stretch"):
        with st.spinner("Looking for near-duplicates, to keep them in one split"):
            partition = tasks.partition_for(workspace, view_name)
        st.caption(as_text(" ".join(_remarks(workspace, view_name, partition))))
    return partition


def _remarks(workspace: Workspace, view_name: JobKind, partition: Partition) -> list[str]:
    counts = {split: len(photos) for split, photos in partition.parts.items()}
    model = workspace.launch.tuning.model if view_name == "probe" else None
    sizes = (
        f"{counts['val']:,} held-out images, shown to {model.name}"
        if model
        else f"{counts['train']:,} images to train on, {counts['val']:,} to validate"
        + (f", {counts['test']:,} to test" if view_name == "search" else "")
    )
    classes = len(partition.class_names or partition.collection.class_names)
    remarks = [f"On {partition.collection.title}: {classes} classes, {sizes}.", *partition.notes]
    if workspace.document.collection.is_built_in:
        remarks.append("Add a folder of classes on Explore to use yours.")
    other: JobKind = "probe" if view_name == "search" else "search"
    if tasks.running_in(workspace, other):
        remarks.append(f"A {other} is running.")
    if (run := tasks.run_in(workspace, view_name)) and not run.is_of(partition.collection):
        remarks.append(f"The files have changed since the last {view_name} began. Run it again.")
    return remarks


def run_or_cancel(
    workspace: Workspace, view_name: JobKind, label: str, is_primary: bool, minutes: float = 0
) -> dict[str, object]:
    """Draw the Run or Cancel button, and return the state for the view's script.

    `is_primary` is false when the conclusion shows a main button of its own.
    """

    def start() -> None:
        with reporting("tune"):
            tasks.start(workspace, view_name, minutes)
            if view_name == "search":
                searches.pick(workspace, tasks.search_in(workspace).name)

    if run := tasks.running_in(workspace, view_name):
        st.button("Cancel", icon=":material/stop:", on_click=run.cancel, width=130)
        return {"isRunning": True}
    button = partial(st.button, icon=":material/play_arrow:", key=f"run-{view_name}")
    # An on_click callback could date from before the judge was changed, and skip the dialog.
    if button(label, type="primary" if is_primary else "secondary"):
        backbone = tasks.backbone_in(workspace)
        has_classes = bool(tasks.partition_for(workspace, view_name).class_names)
        if has_classes and backbone != hub.NONE and not hub.local_folder(backbone):
            judge.ask_to_download(workspace, start)
        else:
            start()
            st.rerun()
    last = tasks.run_in(workspace, view_name)  # it may have failed before any rerun saw it running
    return {"isRunning": False, "last": last and last.started}
