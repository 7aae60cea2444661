"""The controls above the Match view: the target's photos, downloads, and the check with a model."""

import json
from dataclasses import replace
from functools import partial

import streamlit as st

from augviz.data.collection import Collection
from augviz.text import counted
from augviz.tuning.match.model_check import ModelCheck, partition_for
from augviz.tuning.models.backbones import hub
from augviz.ui.pages.tune import judge, tasks
from augviz.ui.pages.tune.match.actions import model_check_in
from augviz.ui.pages.tune.match.target import (
    is_uploaded,
    match_in,
    replace_target,
    target_in,
    verdicts_for,
)
from augviz.ui.pages.tune.view import View, undo
from augviz.ui.shared import runs
from augviz.ui.shared.downloads import offer
from augviz.ui.shared.messages import as_text, reporting
from augviz.ui.shared.uploaders import Files, uploader
from augviz.ui.state.workspace import Workspace


def controls(workspace: Workspace) -> dict[str, object]:
    if not (target := target_in(workspace)):
        _uploaders(workspace)
        return {"target": None}
    dataset, remarks = workspace.document.collection, st.container(width="stretch")
    with st.popover("Other target photos", icon=":material/add_photo_alternate:"):
        _uploaders(workspace)
        if is_uploaded(workspace):
            st.button("Delete the uploaded target", on_click=_take, args=(workspace, []))
    undo(workspace)
    with remarks:
        with st.spinner(f"Measuring {as_text(dataset.title)} and the target"):
            match = match_in(workspace)
        compared = (
            f"{counted(len(match.target.names), 'photo')} from {target.title} against "
            f"{len(match.training.names):,} from {dataset.title}, at {match.sizes.measured} pixels."
        )
        skipped = f"{counted(len(target.skipped), 'file')} of the target could not be read."
        st.caption(as_text(" ".join([compared, *[skipped] * bool(target.skipped), *match.notes])))

    def findings() -> dict[str, object]:
        found = match.findings(workspace.document.for_training, verdicts_for(workspace))
        return found | (((run := model_check_in(workspace)) and run.result) or {})

    offer(workspace, "Results", "match.json", lambda: json.dumps(findings(), indent=2))
    return {"target": target.serial} | _check_or_cancel(workspace, target)


def _uploaders(workspace: Workspace) -> None:
    for label, kind in (("Target photos, or a zip", "photos"), ("A folder of them", "folder")):
        uploader(label, kind, partial(_take, workspace))


def _take(workspace: Workspace, files: Files) -> None:
    with reporting("tune"):
        replace_target(workspace, files)


def _check_or_cancel(workspace: Workspace, target: Collection) -> dict[str, object]:
    chosen, dataset = tasks.backbone_in(workspace), workspace.document.collection
    backbone = hub.USUAL if chosen == hub.NONE else chosen

    def start() -> None:
        with reporting("tune"):
            # It is a copy, because other threads add to its cached values while it is pickled.
            match, policy = replace(match_in(workspace)), workspace.document.policy
            partition = partition_for(dataset, target, match)
            check = ModelCheck(
                match, policy, verdicts_for(workspace), backbone, partition.class_names
            )
            runs.start(workspace, "match", check, partition)

    if (run := runs.run_of(workspace, dataset, "match")) and run.is_running:
        st.button("Cancel", icon=":material/stop:", on_click=run.cancel, width=130)
        return {"isRunning": True}
    help = "A pretrained network tells what no op explains. With labels, it measures accuracy too."
    if st.button("Check with a model", icon=":material/play_arrow:", help=help):
        if hub.local_folder(backbone):
            start()
            st.rerun()
        judge.ask_to_download(workspace, start, backbone)
    return {"isRunning": False, "last": run and run.started}


VIEW = View("Match · seconds", "Photos from a new camera", controls)
