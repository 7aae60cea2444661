"""Offer a file. The browser fetches it through an action, so a refusal can say why."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import streamlit as st
from starlette.responses import Response

from augviz.errors import DataError
from augviz.ui.shared.actions import Ask, action, unzipped
from augviz.ui.state.workspace import Workspace

Content = str | Callable[[], str | bytes]
"""A function makes the file only on a click."""


@dataclass
class _Offered:
    files: dict[str, Content] = field(default_factory=dict)


class DownloadAsk(Ask):
    name: str


def offer(
    workspace: Workspace,
    label: str,
    name: str,
    content: Content,
    icon: str = "download",
    **options: Any,
) -> None:
    """browser/downloads.js takes the click, and reads the name from the button's key."""
    offered = workspace.state(_Offered)
    offered.files = offered.files | {name: content}
    st.button(label, f"download-{name.encode().hex()}", icon=f":material/{icon}:", **options)


@action()
def download(workspace: Workspace, ask: DownloadAsk) -> Response:
    if (content := workspace.state(_Offered).files.get(ask.name)) is None:
        raise DataError("That file is no longer on offer. Reload the page.")
    made = content if isinstance(content, str) else content()
    return unzipped(made.encode() if isinstance(made, str) else made)
