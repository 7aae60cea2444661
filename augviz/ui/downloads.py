"""Keep a download until the browser has had time to fetch it.

Streamlit drops a file that was made on a click at its second sweep, and sweeps whenever any
visitor's script or session ends. Two of those can come before the browser's request.
"""

import time

from streamlit.runtime import media_file_manager

_GRACE_SECONDS = 30


class _Patient(media_file_manager.MediaFileMetadata):
    _marked_at: float | None = None

    def mark_for_delete(self) -> None:
        self._marked_at = self._marked_at or time.monotonic()

    @property
    def is_marked_for_delete(self) -> bool:
        return self._marked_at is not None and time.monotonic() - self._marked_at > _GRACE_SECONDS


def outlast_sweeps() -> None:
    media_file_manager.MediaFileMetadata = _Patient  # type: ignore[misc]
