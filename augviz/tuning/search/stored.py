"""List the stored searches of a dataset. A study's name records the settings it was run with."""

import re
from datetime import datetime
from typing import NamedTuple

from augviz.sizes import Size
from augviz.text import counted
from augviz.tuning.models.backbones import hub
from augviz.tuning.models.judges import SMALL
from augviz.tuning.search.storage import Storage
from augviz.tuning.search.study import FIXED, NewerStudy, Study
from augviz.tuning.splits.splits import DATA_DIGITS, Partition

EARLIER_SPLIT = (
    "This search used the earlier split, which let near-duplicates fall on both sides, so its "
    "scores may be too high. It cannot be continued, and a new search starts from the beginning."
)
_NAME = re.compile(r"augviz (\w+) (\d+)x(\d+) (\d+)(?: (\S+))?")
_FOLDER = re.compile(r"[0-9a-f]{12}")


class StoredSearch(NamedTuple):
    name: str
    size: Size
    epochs: int
    backbone: str | None
    """The backbone's name on the hub, or the digest of its files if it came from a folder."""
    has_earlier_split: bool
    trainings: int
    last_run: datetime

    @property
    def is_from_folder(self) -> bool:
        return bool(_FOLDER.fullmatch(self.backbone or ""))

    @property
    def judge(self) -> str:
        if self.is_from_folder:
            return f"a backbone from a folder ({self.backbone})"
        return self.backbone or SMALL

    @property
    def when(self) -> str:
        return f"{self.last_run.day} {self.last_run:%b %Y, %H:%M}"

    def __str__(self) -> str:
        return (
            f"{self.judge} at {self.size}, {counted(self.epochs, 'epoch')}, "
            f"{counted(self.trainings, 'training')}, last run on {self.when}"
            + ", with the earlier split"
            * self.has_earlier_split
        )


def study_name(partition: Partition, size: Size, epochs: int, backbone: str | None) -> str:
    """Return the study's name. Stored searches are found by it, so its form must never change."""
    name = f"augviz {partition.identity} {size.height}x{size.width} {epochs}"
    return f"{name} {hub.identity(backbone)}" if backbone else name


def stored_searches(storage: Storage, partition: Partition) -> list[StoredSearch]:
    """Return this dataset's searches that have a finished training, the most recent first."""
    if not (names := Study.names(storage)):
        return []
    identity, found = partition.identity, []
    for name in names:
        parts = _NAME.fullmatch(name)
        if (
            not parts
            or parts[1][:DATA_DIGITS] != identity[:DATA_DIGITS]
            or name + FIXED not in names
        ):
            continue
        try:
            snapshot = Study(storage, name).snapshot()
        except NewerStudy:  # a colleague's upgrade must not hide the other searches
            continue
        if snapshot.last_finished:
            size, backbone = Size(int(parts[2]), int(parts[3])), parts[5]
            if backbone and "/" not in backbone and not _FOLDER.fullmatch(backbone):
                backbone = f"timm/{backbone}"  # `hub.identity` strips this prefix
            how = size, int(parts[4]), backbone, parts[1] != identity
            found.append(StoredSearch(name, *how, len(snapshot.finished), snapshot.last_finished))
    return sorted(found, key=lambda each: each.last_run, reverse=True)
