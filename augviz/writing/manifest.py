"""The record of what has been written: a line on the run, and then one for each image.

After a group's images comes a line with its number, which tells a later run that it is done.
"""

import json
import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from augviz.errors import DataError
from augviz.output import atomic
from augviz.output.own_files import MANIFEST

VERSION = 1
Line = dict[str, Any]


class Manifest:
    """Each shard has a file of its own, so that several machines can write to one folder."""

    def __init__(self, folder: Path, run: Line, shard: tuple[int, int]) -> None:
        """Raises `DataError` unless the folder is empty or holds a part of this very run."""
        self._folder, self._lock = folder, threading.Lock()
        head = json.loads(json.dumps({MANIFEST: VERSION, **run}))
        self._require_own(head)
        part = "-{}-of-{}".format(*shard) * (shard[1] > 1)
        self._path = folder / f"{MANIFEST}{part}.jsonl"
        folder.mkdir(parents=True, exist_ok=True)
        # Lines after the last finished group belong to one that was cut off.
        kept = [line for number, own in _groups_in(self._path) for line in (*own, {"done": number})]
        atomic.write_text(self._path, _as_text([head, *kept]))

    def groups(self) -> dict[int, list[Line]]:
        """The images of those that any shard has finished, by their numbers."""
        return {number: own for path in self._paths() for number, own in _groups_in(path)}

    def add(self, number: int, lines: Sequence[Line]) -> None:
        with self._lock, self._path.open("a", encoding="utf-8") as file:
            file.write(_as_text([*lines, {"done": number}]))

    def _paths(self) -> list[Path]:
        return sorted(self._folder.glob(f"{MANIFEST}*.jsonl"))

    def _require_own(self, head: Line) -> None:
        folder = self._folder
        if not folder.exists():
            return
        has_files = not folder.is_dir() or any(each.name[0] != "." for each in folder.iterdir())
        if has_files and not (folder.is_dir() and self._paths()):
            raise DataError(f"{folder} is not an empty folder. Name a new one with -o.")
        for earlier in (next(_lines_of(path), {}) for path in self._paths()):
            if others := [key for key in head if earlier.get(key) != head[key]]:
                raise DataError(
                    f"{folder} holds the files of a run that differs in its '{others[0]}'. Name a "
                    "new folder with -o."
                )


def record_of(file: Path) -> tuple[Line, Line]:
    """The lines on the run and on one image, from a manifest in a folder above that."""
    for folder in file.absolute().parents:
        name = file.absolute().relative_to(folder).as_posix()
        for path in folder.glob(f"{MANIFEST}*.jsonl"):
            head = next(lines := _lines_of(path), {})
            if own := next((each for each in lines if each.get("file") == name), None):
                return head, own
    raise DataError(f"No manifest of augviz write, in any folder above it, names {file}.")


def _as_text(lines: Sequence[Line]) -> str:
    return "".join(f"{json.dumps(line)}\n" for line in lines)


def _lines_of(path: Path) -> Iterator[Line]:
    """As far as they are whole."""
    with suppress(FileNotFoundError, ValueError), path.open(encoding="utf-8") as file:
        yield from (line for line in map(json.loads, file) if isinstance(line, dict))


def _groups_in(path: Path) -> Iterator[tuple[int, list[Line]]]:
    images: list[Line] = []
    for line in _lines_of(path):
        if "done" in line:
            yield line["done"], images
            images = []
        elif "file" in line:
            images.append(line)
