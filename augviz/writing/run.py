"""Write a plan's files on all cores, resuming wherever an earlier run stopped."""

import os
import threading
from collections.abc import Callable
from functools import cache
from operator import methodcaller
from pathlib import Path
from typing import NamedTuple

from augviz.data.scanning.listing import ANNOTATIONS, kind_of
from augviz.data.scanning.sibling_splits import dataset_around
from augviz.data.sources.opening import OnDisk
from augviz.errors import DataError
from augviz.output import atomic
from augviz.runtime.threads import map_on_all_cores
from augviz.writing.layouts.base import Written
from augviz.writing.manifest import Manifest
from augviz.writing.plan import Plan
from augviz.writing.rendering import Renderer


class Outcome(NamedTuple):
    written: int
    """The number of images that this run wrote."""
    earlier: int
    """The number of images that were already there."""
    is_whole: bool
    """Whether all groups of all shards are now finished."""


def write(
    plan: Plan,
    folder: Path,
    shard: tuple[int, int] = (1, 1),
    on_progress: Callable[[int, int], object] = lambda done, total: None,
) -> Outcome:
    """Write the plan's files into `folder`. A `shard` of (2, 4) writes the second of four parts."""
    _require_apart(plan, folder)
    manifest, renderer = Manifest(folder, plan.describe(), shard), Renderer(plan)
    there = {
        number: len(lines)
        for number, lines in manifest.groups().items()
        if all(_is_whole(folder / name, size) for e in lines for name, size in e["bytes"].items())
    }
    own = range(shard[0] - 1, len(plan.groups), shard[1])
    numbers = [number for number in own if number not in there]
    total = sum(e.copies + e.keeps_original for number in numbers for e in plan.groups[number])
    written: list[str] = []
    has_failed = threading.Event()

    @cache
    def make(parent: Path) -> None:
        parent.mkdir(parents=True, exist_ok=True)

    def write_group(number: int) -> None:
        if has_failed.is_set():
            return
        lines = []
        try:
            for line, files in renderer.rendered(plan.groups[number]):
                for name, content in files:
                    make((path := folder / name).parent)
                    path.write_bytes(content)
                lines.append(line)
                written.append(line["file"])
                on_progress(len(written), total)
                if has_failed.is_set():
                    break
        except BaseException:  # such as Ctrl+C, which only one thread sees
            has_failed.set()
            raise
        if not has_failed.is_set():
            manifest.add(number, lines)

    map_on_all_cores(write_group, numbers)
    groups = manifest.groups()
    lines = sorted((line for each in groups.values() for line in each), key=lambda e: e["file"])
    every = (Written(line["file"], line["split"], line.get("labels")) for line in lines)
    for name, content in plan.layout.shared_files(every):
        make((folder / name).parent)
        if not (name in plan.layout.editable_files and (folder / name).exists()):
            atomic.write(folder / name, methodcaller("write_bytes", content))
    return Outcome(len(written), sum(there.values()), len(groups) == len(plan.groups))


def _is_whole(path: Path, size: int) -> bool:
    """Whether a file exists and is not wrongly empty. Another size may be the user's own edit."""
    return path.exists() and bool(path.stat().st_size or not size)


def _require_apart(plan: Plan, folder: Path) -> None:
    if not isinstance(place := plan.collection.place, OnDisk):
        return
    target = Path(os.path.realpath(folder))
    for given in filter(None, (place.path, place.elsewhere)):
        is_beside = kind_of(given.name) in ANNOTATIONS and not given.is_dir()
        for root in filter(None, (given.parent if is_beside else given, dataset_around(given))):
            if target.is_relative_to(os.path.realpath(root)):
                raise DataError(
                    f"{folder} lies within the dataset, which would then hold its own copies. "
                    f"Name a folder outside {root} with -o."
                )
