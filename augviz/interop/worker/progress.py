"""Record in a file which step the worker is running, so that a hang or a crash can be located."""

from io import BytesIO
from itertools import count
from pathlib import Path
from typing import NamedTuple

_WIDTH = 80


class Progress(NamedTuple):
    number: int = 0
    """Counts the updates, so that a watcher can tell progress from a hang."""
    row: int = 0
    key: str = ""


class ProgressFile:
    def __init__(self, path: Path | None) -> None:
        """`path` is None for code that runs in the user's own process, which nobody watches."""
        self._file = path.open("r+b", buffering=0) if path else BytesIO()
        self._numbers, self.row = count(1), 0

    def note(self, key: str) -> None:
        self._file.seek(0)
        self._file.write(f"{next(self._numbers)} {self.row} {key}".encode().ljust(_WIDTH)[:_WIDTH])


def read_progress(path: Path) -> Progress:
    parts = path.read_bytes().decode(errors="replace").split(" ", 2)
    is_whole = len(parts) == 3 and (parts[0] + parts[1]).isdecimal()
    return Progress(int(parts[0]), int(parts[1]), parts[2].strip()) if is_whole else Progress()
