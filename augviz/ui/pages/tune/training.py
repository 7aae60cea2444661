"""The controls that the Probe and Search views share."""

import json
from functools import partial

import streamlit as st

from augviz.policy.policy import to_text
from augviz.tuning import harms
from augviz.tuning.backbones import hub
from augviz.tuning.standings import recommended_in
from augviz.ui.pages.tune import judge, tasks
from augviz.ui.pages.tune.view import undo
from augviz.ui.shared.downloads import offer
from augviz.ui.shared.messages import as_text, reporting
from augviz.ui.shared.runs import Level
from augviz.ui.state.workspace import Workspace


def controls(workspace: Workspace, level: Level) -> dict[str, object]:
    partition, run = tasks.partition_for(workspace, level), tasks.run_in(workspace, level)
    is_running, minutes = bool(run and run.is_running), 0
    counts = {split: len(photos) for split, photos in partition.parts.items()}
    model = workspace.launch.tuning.model if level == "probe" else None
    sizes = (
        f"{counts['val']:,} held-out images, shown to {model.name}"
        if model
        else f"{counts['train']:,} images to train on, {counts['val']:,} to validate"
        + (f", {counts['test']:,} to test" if level == "search" else "")
    )
    classes = len(partition.class_names or partition.collection.class_names)
    words = f"On {partition.collection.title}: {classes} classes, {sizes}."
    instead = (
        " Add a folder of classes on Explore to use yours."
        if workspace.document.collection.is_built_in
        else ""
    )
    other: Level = "probe" if level == "search" else "search"
    waits = bool((busy := tasks.run_in(workspace, other)) and busy.is_running)
    remarks = [words + instead, *partition.notes] + ([f"A {other} is running."] if waits else [])
    if run and not run.is_of(partition.collection):
        remarks.append(f"The files have changed since the last {level} began. Run it again.")
    elif partition.class_names and not is_running and tasks.backbone_in(workspace) == hub.NONE:
        remarks += [] if model else ["A small network judges. Under Judge, choose a stronger one."]
    st.caption(as_text(" ".join(remarks)), width="stretch")
    if level == "search":
        if run and is_running:
            st.session_state.minutes = run.task.minutes
        st.session_state.setdefault("minutes", 20)
        minutes = st.number_input(
            "Minutes",
            1,
            1440,
            key="minutes",
            width=120,
            persist_state="session",
            disabled=is_running,
        )
    in_use = tasks.backbone_in(workspace)
    if level == "search" and run and is_running:
        in_use = run.task.backbone or hub.NONE
    if partition.class_names:
        judge.controls(workspace, in_use, is_running)
    undo(workspace)
    if level == "search":
        search = tasks.shown_search(workspace)
        if not is_running and (found := tasks.standings_of(search)):
            offer(
                workspace,
                "Recommended policy",
                "tuned.json",
                lambda: to_text(search.adopting(recommended_in(found))),
            )
            offer(workspace, "Results", "search.json", lambda: json.dumps(found, indent=2))
    elif probed := tasks.probed_in(workspace):
        offer(
            workspace, "Results", "probe.json", lambda: json.dumps(harms.findings(probed), indent=2)
        )
    if run and is_running:
        st.button("Cancel", icon=":material/stop:", on_click=run.cancel, width=130)
    else:
        start = partial(_start, workspace, level, minutes)
        # No callback, which may be one from before another judge was chosen, and so not ask.
        if st.button(f"Run {level}", icon=":material/play_arrow:", type="primary", width=130):
            if partition.class_names and in_use != hub.NONE and not hub.at_hand(in_use):
                judge.ask_to_download(workspace, start)
            else:
                start()
                st.rerun()
    return {"isRunning": is_running}


def _start(workspace: Workspace, level: Level, minutes: float) -> None:
    with reporting("tune"):
        tasks.start(workspace, level, minutes)
