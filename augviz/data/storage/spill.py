"""Store groups of byte strings in a temporary file, from which each string can be read alone."""

import os
import shutil
import tempfile
import threading
from collections.abc import Hashable, Sequence
from contextlib import suppress
from typing import IO
from weakref import finalize

import numpy as np

_SPARED_SHARE = 0.2
"""The fraction of the disk that must stay free."""


class Spill:
    _file: IO[bytes] | None

    def __init__(self) -> None:
        self._begin()

    def get(self, group: Hashable, number: int) -> bytes | None:
        if self._owner != os.getpid():  # a forked worker must not move the file's position
            self._begin()
        if (edges := self._edges.get(group)) is None or not self._file:
            return None
        with self._lock:
            self._file.seek(edges[number])
            return self._file.read(edges[number + 1] - edges[number])

    def has_room_for(self, size: int) -> bool:
        with suppress(OSError):
            disk = shutil.disk_usage(tempfile.gettempdir())
            return disk.free - size > disk.total * _SPARED_SHARE
        return False

    def put(self, group: Hashable, contents: Sequence[bytes]) -> None:
        with self._lock, suppress(OSError):
            if not self._file:
                self._file = tempfile.TemporaryFile()  # noqa: SIM115 (it lives as long as this)
                finalize(self, self._file.close)
            edges = np.cumsum([self._file.seek(0, os.SEEK_END), *map(len, contents)])
            self._file.writelines(contents)
            self._file.flush()
            self._edges[group] = edges

    def _begin(self) -> None:
        self._owner, self._lock = os.getpid(), threading.Lock()
        self._edges: dict[Hashable, np.ndarray] = {}
        self._file = None
