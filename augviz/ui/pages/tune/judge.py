"""The controls that choose the judge, and the dialog that asks before downloading a backbone."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import streamlit as st

from augviz.errors import DataError
from augviz.tuning.models.backbones import hub
from augviz.tuning.options import SIDES
from augviz.tuning.probe.judge_setup import JudgeSetup
from augviz.ui.pages.tune import searches, tasks
from augviz.ui.pages.tune.view import choose
from augviz.ui.shared.messages import as_text
from augviz.ui.shared.runs import JobKind
from augviz.ui.state.workspace import Workspace

_SMALL = "A small network, with no download"
_AUTOMATIC = "Automatic"
_OFFERED = {"side": (32, 48, 64, 96, 128, 160, 224, 320), "epochs": (1, 2, 5, 10, 20, 50, 100)}
_ALLOWED = {"side": SIDES, "epochs": range(1, 1001)}


def controls(workspace: Workspace, view_name: JobKind) -> None:
    """Draw the Judge popover. While a job runs, it shows that job's settings, locked.

    Another tab may have started the job, so they can differ from this tab's choices.
    """
    choices, run = workspace.document.choices, tasks.running_in(workspace, view_name)
    in_use, side, epochs = tasks.backbone_in(workspace), choices.side, choices.epochs
    model = workspace.launch.tuning.model if view_name == "probe" else None
    partition = tasks.partition_for(workspace, view_name)
    backbone = None if in_use == hub.NONE else in_use
    size = JudgeSetup.of(workspace.document.policy, partition, None, backbone, side).size
    if run:
        task = run.task.setup if view_name == "probe" else run.task
        in_use, size, epochs = task.backbone or hub.NONE, task.size, task.epochs
        side = size.height
    known = list(
        dict.fromkeys((hub.NONE, hub.USUAL, workspace.launch.tuning.backbone or hub.NONE, in_use))
    )

    def choose_backbone(name: str) -> None:
        # A visitor may name a model on the hub, but never a folder on the server.
        if name in known or (hub.is_on_hub(name := name.strip()) and not Path(name).exists()):
            _choose(workspace, "backbone", name)
        else:
            st.toast(f"A name on the hub looks like {hub.USUAL}.", icon=":material/error:")

    name = "small network" if in_use == hub.NONE else Path(in_use).name
    label = model.name if model else f"{name}, {size}"
    with st.popover(as_text(f"Judge: {label}"), icon=":material/tune:", key=f"judge-{view_name}"):
        _menu(
            "Backbone",
            known,
            in_use,
            choose_backbone,
            format_func=lambda name: _SMALL if name == hub.NONE else name,
            disabled=bool(run),
            help="Type the name of a ResNet, ViT or DINOv2 on the Hugging Face hub to use another.",
        )
        _number(workspace, "Image side", "side", side, bool(run))
        _number(workspace, "Epochs", "epochs", epochs, bool(run))
        st.caption(
            "A pretrained backbone judges photos much better than the small network. Twice the "
            "side takes four times as long. Each combination of settings has its own search."
        )
        st.caption("For a model of your own, start the app with --model.")


def _number(workspace: Workspace, label: str, name: str, value: int | None, is_off: bool) -> None:
    """Draw a menu of numbers. A number field could show a typed value that it never sent."""
    allowed = _ALLOWED[name]

    def choose_number(text: str) -> None:
        if text == _AUTOMATIC:
            _choose(workspace, name, None)
        elif re.fullmatch(r"\s*[0-9]{1,6}\s*", text) and int(text) in allowed:
            _choose(workspace, name, int(text))
        else:
            words = f"{label} must be a whole number from {allowed[0]} to {allowed[-1]}."
            st.toast(words, icon=":material/error:")

    options = [_AUTOMATIC, *map(str, sorted({*_OFFERED[name], *filter(None, [value])}))]
    _menu(label, options, str(value or _AUTOMATIC), choose_number, disabled=is_off)


def _menu(
    label: str, options: list[str], value: str, set_value: Callable[[str], None], **more: Any
) -> None:
    """Draw a select box with `value` as its default.

    Streamlit falls back to a widget's default whenever it rebuilds the popover around it.
    """
    key = f"tune-{label}-{value}-{st.session_state.get('judge_edits', 0)}"

    def on_change() -> None:
        # Changing the key also removes a rejected value from the menu.
        st.session_state.judge_edits = st.session_state.get("judge_edits", 0) + 1
        set_value(st.session_state[key] or value)

    index = options.index(value)
    st.selectbox(
        label, options, index, key=key, on_change=on_change, accept_new_options=True, **more
    )


def _choose(workspace: Workspace, name: str, value: object) -> None:
    choose(workspace, name, value)
    searches.follow_judge(workspace)


@st.dialog("Download a pretrained judge?")
def ask_to_download(workspace: Workspace, start: Callable[[], None], needed: str = "") -> None:
    """Ask before downloading a backbone, and call `start` if the user agrees.

    The small network is offered as an alternative, unless the job names a `needed` backbone.
    """
    name, size = needed or tasks.backbone_in(workspace), f"{hub.USUAL_MEGABYTES} MB"
    try:
        size = size if name == hub.USUAL else f"{hub.download_bytes(name) / 10**6:,.0f} MB"
    except DataError as error:
        size = ""
        st.error(as_text(str(error)), icon=":material/error:")
    if size:
        st.markdown(
            f"**{as_text(name)}** sees your photos at the policy's size. It is a download of "
            f"{size} from huggingface.co, once. Your photos stay here."
        )
    if not needed:
        st.caption("The small network needs no download, and sees photos at 32 pixels.")
    with st.container(horizontal=True):
        downloads = size and st.button(f"Download {size} and run", type="primary")
        if (not needed and st.button("Use the small network")) or downloads:
            if not needed:
                _choose(workspace, "backbone", name if downloads else hub.NONE)
            start()
            st.rerun()
