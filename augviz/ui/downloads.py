"""Offer a file, and keep it until the browser has had time to fetch it.

Streamlit drops a file that was made on a click at its second sweep, and sweeps whenever any
visitor's script or session ends. Two of those can come before the browser's request.
"""

import mimetypes
import time
from collections.abc import Callable
from typing import Any

import streamlit as st
from streamlit.runtime import media_file_manager

_GRACE_SECONDS = 30


def offer(
    label: str,
    name: str,
    content: str | Callable[[], str | bytes],
    icon: str = "download",
    **options: Any,
) -> None:
    """A button that reruns nothing. A function makes the file only on a click."""
    kind, _ = mimetypes.guess_type(name)
    st.download_button(
        label, content, name, kind, on_click="ignore", icon=f":material/{icon}:", **options
    )


class _Patient(media_file_manager.MediaFileMetadata):
    _marked_at: float | None = None

    def mark_for_delete(self) -> None:
        self._marked_at = self._marked_at or time.monotonic()

    @property
    def is_marked_for_delete(self) -> bool:
        return self._marked_at is not None and time.monotonic() - self._marked_at > _GRACE_SECONDS


def outlast_sweeps() -> None:
    media_file_manager.MediaFileMetadata = _Patient  # type: ignore[misc]
