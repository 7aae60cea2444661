"""Put one of the parts in static/ on the page. Each is NAME.html, NAME.css and NAME.js."""

from collections.abc import Callable
from functools import cache
from typing import Any

import streamlit as st
from streamlit.components.v2.types import ComponentRenderer

from augviz.ui.routes import SCRIPTS, api_path
from augviz.ui.shell import STATIC, go_to
from augviz.ui.workspace import Workspace


@cache
def _component(name: str) -> ComponentRenderer:
    html, common, own, js = (
        (STATIC / file).read_text(encoding="utf-8")
        for file in (f"{name}.html", "common.css", f"{name}.css", "mount.js")
    )
    return st.components.v2.component(
        f"augviz_{name.rpartition('/')[2]}",
        html=html,
        css=common + own,
        js=js,
        isolate_styles=False,
    )


def mount(
    name: str,
    workspace: Workspace,
    data: dict[str, object],
    key: str = "",
    **triggers: Callable[[], object],
) -> None:
    """Any part can trigger `changed`, which only reruns the script, and `inspect`."""
    always = {"changed": lambda: None, "inspect": lambda: go_to("inspect")}
    callbacks: dict[str, Any] = {f"on_{k}_change": v for k, v in (always | triggers).items()}
    shared = {
        "api": api_path(),
        "script": f"{SCRIPTS}/{name}.js",
        "token": workspace.token,
        "revision": workspace.revision,
    }
    _component(name)(key=key or name.rpartition("/")[2], data=shared | data, **callbacks)
