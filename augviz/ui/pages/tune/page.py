"""Tune: evidence for a policy, at three levels of cost."""

import json
from dataclasses import replace
from functools import partial
from io import BytesIO

import streamlit as st

from augviz.errors import DataError, PolicyError
from augviz.policy.editing import with_step
from augviz.policy.policy import to_text
from augviz.tuning import harms
from augviz.tuning.backbones import hub
from augviz.tuning.standings import recommended_in
from augviz.tuning.sweep import Sweep, axes
from augviz.ui.pages.tune import judge, tasks
from augviz.ui.shared.downloads import offer
from augviz.ui.shared.messages import as_text, reporting, show_refusal
from augviz.ui.shared.mounting import mount
from augviz.ui.shared.navigation import Page
from augviz.ui.shared.runs import Level
from augviz.ui.state.document import Document
from augviz.ui.state.workspace import Workspace

_LEVELS = {"sweep": "Sweep · instant", "probe": "Probe · minutes", "search": "Search · a budget"}
_TITLES = {
    "sweep": "Two settings, side by side",
    "probe": "Which ops hurt your classes",
    "search": "Which policy trains best",
}


def show(workspace: Workspace) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom", key="tune-head"):
        title = st.container()
        level = st.segmented_control(
            "Level",
            list(_LEVELS),
            default="sweep",
            format_func=_LEVELS.__getitem__,
            required=True,
            key="level",
            bind="query-params",
            persist_state="session",
            label_visibility="collapsed",
        )
        title.title(_TITLES[level], anchor=False)
    data: dict[str, object] = {}
    with st.container(horizontal=True, vertical_alignment="bottom", key="tune-controls"):
        try:
            data = _sweep(workspace) if level == "sweep" else _training(workspace, level)  # type: ignore[arg-type]
        except (DataError, PolicyError) as error:
            advice = " The sweep needs no labels." if isinstance(error, DataError) else ""
            st.info(as_text(f"{error}{advice}"), icon=":material/info:")
    show_refusal("tune")
    mount("pages/tune/tune", workspace, {"level": level if data else None, **data})


def _sweep(workspace: Workspace) -> dict[str, object]:
    titles = {axis.name: axis.title for axis in axes(workspace.document.policy)}
    if len(titles) < 2:
        st.markdown("A sweep needs a policy with two numbers to vary.", width="content")
        add = partial(workspace.edit, lambda own: with_step(own, "rand_augment")[0])
        st.button("Add RandAugment", on_click=add, type="primary")
        return {}
    pick = partial(st.selectbox, format_func=titles.__getitem__, width=260, persist_state="session")
    down = pick("Down", list(titles), key="sweep-down") or ""
    across = pick("Across", [name for name in titles if name != down], key="sweep-across") or ""
    count = st.selectbox("Images a cell", (1, 2, 4), key="sweep-count", width=110)
    pages = -(-len(workspace.document.collection.photos) // (2 * count))
    page = st.session_state.setdefault("sweep_page", 0) % pages
    turn = partial(st.session_state.update, sweep_page=page + 1)
    st.button("Other images", icon=":material/shuffle:", on_click=turn)
    _undo(workspace)

    def sheet() -> bytes:
        view = replace(workspace.document.view.for_grid(quick=False), count=count, page=page)
        swept, file = Sweep.of(workspace.document.policy, down, across), BytesIO()
        swept.sheet(
            swept.pictures(workspace.document.policy, workspace.document.collection, view)
        ).save(file, "PNG")
        return file.getvalue()

    offer(workspace, "PNG", "sweep.png", sheet)
    return {"ask": {"down": down, "across": across, "count": count, "page": page}}


def _training(workspace: Workspace, level: Level) -> dict[str, object]:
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
    _undo(workspace)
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


def _undo(workspace: Workspace) -> None:
    st.button(
        "Undo",
        icon=":material/undo:",
        on_click=partial(workspace.update, Document.undone),
        disabled=not workspace.document.past,
        help="Bring back the last policy.",
    )


PAGE = Page(
    show,
    "Gather evidence on which ops help your model, and which ones hurt it.",
    has_script=True,
    needs_policy=True,
)
