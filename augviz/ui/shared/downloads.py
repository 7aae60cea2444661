"""Download buttons. The browser fetches the file through an action, so that errors can be shown."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import streamlit as st
from starlette.responses import Response

from augviz.errors import DataError
from augviz.ui.shared.actions import ActionRequest, action, binary_response
from augviz.ui.state.workspace import Workspace

Content = str | Callable[[], str | bytes]
"""A file's text, or a function that makes the file when the button is clicked."""


@dataclass
class _Offered:
    files: dict[str, Content] = field(default_factory=dict)


class DownloadRequest(ActionRequest):
    name: str


def offer(
    workspace: Workspace,
    label: str,
    name: str,
    content: Content,
    icon: str = "download",
    **options: Any,
) -> None:
    """Show a button that downloads `content` as the file `name`. browser/downloads.js handles the
    click, and reads the file's name from the button's key.
    """
    offered = workspace.state(_Offered)
    offered.files = offered.files | {name: content}
    st.button(label, f"download-{name.encode().hex()}", icon=f":material/{icon}:", **options)


@action()
def download(workspace: Workspace, request: DownloadRequest) -> Response:
    if (content := workspace.state(_Offered).files.get(request.name)) is None:
        raise DataError("That file is no longer available. Reload the page.")
    made = content if isinstance(content, str) else content()
    return binary_response(made.encode() if isinstance(made, str) else made)
