"""The controls that choose the judge, and the question before a download."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import streamlit as st

from augviz.errors import DataError
from augviz.tuning.backbones import hub
from augviz.tuning.options import SIDES
from augviz.ui.pages.tune import tasks
from augviz.ui.shared.messages import as_text
from augviz.ui.shared.widgets import held
from augviz.ui.state.workspace import Workspace

_SMALL = "A small network, with no download"


def controls(workspace: Workspace, in_use: str, is_running: bool) -> None:
    known = hub.NONE, hub.USUAL, workspace.launch.tuning.backbone or hub.NONE, in_use

    def choose(name: str) -> None:
        # A visitor may name a model on the hub, and never a folder on the server.
        if name in known or (hub.is_on_hub(name := name.strip()) and not Path(name).exists()):
            _choose(workspace, "backbone", name)
        else:
            st.toast(f"A name on the hub looks like {hub.USUAL}.", icon=":material/error:")

    def bound(name: str) -> dict[str, Any]:
        value = getattr(workspace.document.choices, name)
        return held(f"tune-{name}", value, partial(_choose, workspace, name))

    field = partial(st.number_input, value=None, placeholder="Automatic", disabled=is_running)
    with st.popover("Judge", icon=":material/tune:"):
        st.selectbox(
            "Backbone",
            list(dict.fromkeys(known)),
            format_func=lambda name: _SMALL if name == hub.NONE else name,
            accept_new_options=True,
            disabled=is_running,
            help="Type the name of a ResNet, ViT or DINOv2 on the Hugging Face hub to use another.",
            **held("tune-backbone", in_use, choose),
        )
        field("Image side", SIDES[0], SIDES[-1], **bound("side"))
        field("Epochs", 1, 1000, **bound("epochs"))
        st.caption("Twice the side takes four times as long. Each choice has a search of its own.")
        st.caption("For a model of your own, start the app with --model.")


def _choose(workspace: Workspace, name: str, value: object) -> None:
    workspace.update(lambda document: document.choosing(**{name: value}))


@st.dialog("Download a pretrained judge?")
def ask_to_download(workspace: Workspace, start: Callable[[], None]) -> None:
    name, size = tasks.backbone_in(workspace), f"{hub.USUAL_MEGABYTES} MB"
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
    st.caption("The small network needs no download, and sees photos at 32 pixels.")
    with st.container(horizontal=True):
        downloads = size and st.button(f"Download {size} and run", type="primary")
        if st.button("Use the small network") or downloads:
            _choose(workspace, "backbone", name if downloads else hub.NONE)
            start()
            st.rerun()
