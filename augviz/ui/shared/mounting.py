"""Put a JavaScript component on a page. A component is NAME.js, NAME.html and NAME.css."""

from collections.abc import Callable
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any

import streamlit as st

from augviz.data.sources.uploads import MAX_UPLOAD_BYTES, TOO_MUCH
from augviz.ui.shared.navigation import go_to
from augviz.ui.state.workspace import Workspace

UI = Path(__file__).parents[1]
API = "augviz-api"
_SOURCES = b"".join(path.read_bytes() for path in sorted(UI.rglob("*.js")))
SCRIPTS = f"scripts-{sha256(_SOURCES).hexdigest()[:8]}"
"""The scripts' URL prefix. It holds a hash of them, so browsers never use outdated copies."""


def mount(
    component: str,
    workspace: Workspace,
    data: dict[str, object],
    within: tuple[str, ...] = (),
    **triggers: Callable[[], object],
) -> None:
    """Show the component at `component`, a path below ui/ without a suffix, and pass it `data`.

    `within` names other components. Their CSS is included, and this component's HTML goes into the
    <slot> of the first one. `triggers` are Python callbacks that the JavaScript can call by name.
    Two always exist: `changed` reruns the page, and `inspect` goes to the Inspect page.
    """
    always = {"changed": lambda: None, "inspect": lambda: go_to("inspect")}
    callbacks: dict[str, Any] = {f"on_{k}_change": v for k, v in (always | triggers).items()}
    base = st.get_option("server.baseUrlPath").strip("/")
    api = f"/{base}/{API}/" if base else f"/{API}/"
    shared = {
        "api": api,
        "scripts": api + SCRIPTS,
        "component": component,
        "token": workspace.token,
        "uploads": {"most": MAX_UPLOAD_BYTES, "refusal": TOO_MUCH},
        "revision": workspace.document.revision,
    }
    _component(component, within)(key=Path(component).name, data=shared | data, **callbacks)


@cache
def _component(component: str, within: tuple[str, ...]) -> Callable[..., object]:
    html, around = _text(f"{component}.html"), within and _text(f"{within[0]}.html")
    styles = (_text(f"{each}.css") for each in ("shared/browser/common", *within, component))
    return st.components.v2.component(
        f"augviz_{Path(component).name}",
        html=around.replace("<slot></slot>", html) if around else html,
        css="".join(styles),
        js=_text("shared/browser/mount.js"),
        isolate_styles=False,
    )


def _text(name: str) -> str:
    """Read a file below ui/, or return "". A nested component may have no HTML or CSS."""
    return (UI / name).read_text(encoding="utf-8") if (UI / name).exists() else ""
