"""The manifest: a JSON Lines record of what a run has written.

The first line describes the run, and each image has a line. After the images of a group comes a
line with the group's number, which tells a later run that the group is done.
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
    """The manifest of an output folder. Each shard has its own file, so machines can share it."""

    def __init__(self, folder: Path, run: Line, shard: tuple[int, int]) -> None:
        """Raises `DataError` unless the folder is empty or holds a part of the same run."""
        self._folder, self._lock = folder, threading.Lock()
        head = json.loads(json.dumps({MANIFEST: VERSION, **run}))
        self._require_own(head)
        part = "-{}-of-{}".format(*shard) * (shard[1] > 1)
        self._path = folder / f"{MANIFEST}{part}.jsonl"
        folder.mkdir(parents=True, exist_ok=True)
        # Drop the lines after the last finished group, which belong to an interrupted group.
        kept = [line for number, own in _groups_in(self._path) for line in (*own, {"done": number})]
        atomic.write_text(self._path, _as_text([head, *kept]))

    def groups(self) -> dict[int, list[Line]]:
        """Return the image lines of each group that any shard has finished, by group number."""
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
    """Return the manifest's lines for the run and for this image, from a folder above it."""
    for folder in file.absolute().parents:
        name = file.absolute().relative_to(folder).as_posix()
        for path in folder.glob(f"{MANIFEST}*.jsonl"):
            head = next(lines := _lines_of(path), {})
            if own := next((each for each in lines if each.get("file") == name), None):
                return head, own
    raise DataError(f"No manifest of augviz write lists {file}, in any folder above it.")


def _as_text(lines: Sequence[Line]) -> str:
    return "".join(f"{json.dumps(line)}\n" for line in lines)


def _lines_of(path: Path) -> Iterator[Line]:
    """Yield a manifest's lines, stopping at the first one that is incomplete."""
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
