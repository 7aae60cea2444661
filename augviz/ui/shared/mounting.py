"""Put a page's own script on it. Its folder has NAME.html, NAME.css and NAME.js."""

import secrets
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import streamlit as st

from augviz.data.uploads import MAX_UPLOAD_BYTES, TOO_MUCH
from augviz.ui.shared.navigation import go_to
from augviz.ui.state.workspace import Workspace

UI = Path(__file__).parents[1]
API = "augviz-api"
SCRIPTS = f"scripts-{secrets.token_hex(4)}"
"""A new name at each start, so that no browser runs an older version's scripts from its cache."""


def mount(
    part: str,
    workspace: Workspace,
    data: dict[str, object],
    within: str = "",
    **triggers: Callable[[], object],
) -> None:
    """`part` is a path below ui/, without a suffix. Its markup may go `within` another's slot.

    Any part can trigger `changed`, which only reruns the script, and `inspect`.
    """
    always = {"changed": lambda: None, "inspect": lambda: go_to("inspect")}
    callbacks: dict[str, Any] = {f"on_{k}_change": v for k, v in (always | triggers).items()}
    base = st.get_option("server.baseUrlPath").strip("/")
    api = f"/{base}/{API}/" if base else f"/{API}/"
    shared = {
        "api": api,
        "scripts": api + SCRIPTS,
        "part": part,
        "token": workspace.token,
        "uploads": {"most": MAX_UPLOAD_BYTES, "refusal": TOO_MUCH},
        "revision": workspace.document.revision,
    }
    _component(part, within)(key=Path(part).name, data=shared | data, **callbacks)


@cache
def _component(part: str, within: str) -> Callable[..., object]:
    html = _text(f"{part}.html")
    styles = (_text(f"{each}.css") for each in ("shared/browser/common", within, part) if each)
    return st.components.v2.component(
        f"augviz_{Path(part).name}",
        html=_text(f"{within}.html").replace("<slot></slot>", html) if within else html,
        css="".join(styles),
        js=_text("shared/browser/mount.js"),
        isolate_styles=False,
    )


def _text(name: str) -> str:
    return (UI / name).read_text(encoding="utf-8")
