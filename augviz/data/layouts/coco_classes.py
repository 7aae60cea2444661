"""Read the class names and keypoint names from COCO's categories."""

import json
import mmap
from collections import Counter, defaultdict
from contextlib import suppress
from pathlib import Path
from typing import Any

from augviz.data.metadata.conventions import flip_pairs
from augviz.data.metadata.index import MAX_JOINTS, Index, Joints
from augviz.data.metadata.reading_log import ReadingLog
from augviz.data.storage.files import File, UnreadableError, parsing
from augviz.text import composed

Record = dict[str, Any]
_KEY, _MOST_BYTES = b'"categories"', 2**22


def categories_of(document: Record) -> list[Record]:
    return sorted(document.get("categories") or [], key=lambda c: _order(c["id"]))


def class_names(log: ReadingLog, documents: list[tuple[File, Record]]) -> list[str]:
    """Return the class names of these files, merged with those of the sibling splits."""
    index = Index([])
    for file, document in documents:
        # A faulty file is reported later, when its images are added.
        with suppress(UnreadableError), parsing(file.name, "COCO's"):
            add_classes(index, categories_of(document))

    def is_alike(path: Path) -> bool:
        (file, document), *others = documents
        listed = _listed_in(path / file.name if path.is_dir() else path)
        return not others and listed == document.get("categories")

    return log.numbering.of("classes", index.class_names, True, is_alike)


def _listed_in(path: Path) -> object:
    """Parse only the categories of a file. Parsing all of COCO's training file takes gigabytes."""
    with (
        suppress(OSError, ValueError, RecursionError),
        path.open("rb") as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content,
    ):
        if (start := content.rfind(_KEY)) >= 0:
            text = content[start + len(_KEY) : start + _MOST_BYTES].decode(errors="replace")
            return json.JSONDecoder().raw_decode(text.lstrip(": \t\r\n"))[0]
    return None


def _order(category_id: object) -> tuple[int, str]:
    return len(str(category_id)), str(category_id)


def add_classes(index: Index, categories: list[Record]) -> dict[str, int]:
    """Add a file's categories to the index, and return the class index of each category id.

    Categories of the same name in different files are one class. Within one file they stay apart,
    like the bird and the machine that are both called crane.
    """
    places, seen, labels = defaultdict(list), Counter[str](), {}
    for number, name in enumerate(index.class_names):
        places[name].append(number)
    for category in categories:
        written = str(category["name"] or category["id"]).strip()
        if seen[written] == len(places[name := composed(written)]):
            places[name].append(len(index.class_names))
            index.class_names.append(name)
        labels[str(category["id"])] = places[name][seen[written]]
        seen[written] += 1
        if joints := tuple(composed(str(j)) for j in category.get("keypoints") or ())[:MAX_JOINTS]:
            if not index.joints.names:
                index.joints = Joints(joints, flip_pairs(joints), _bones(category, len(joints)))
            elif joints != index.joints.names:
                index.joints = Joints(max(joints, index.joints.names, key=len))
                index.notices.append(
                    "Classes have different joints, so no flip pairs are inferred."
                )
    index.category_ids |= {label: own for own, label in labels.items()}
    return labels


def _bones(category: Record, count: int) -> tuple[tuple[int, int], ...]:
    """Return the skeleton with joints counted from 0. COCO counts from 1, and some tools from 0."""
    bones = [(int(one), int(other)) for one, other in category.get("skeleton") or ()]
    first = 0 if any(0 in bone for bone in bones) else 1
    shifted = [(one - first, other - first) for one, other in bones]
    return tuple(bone for bone in shifted if min(bone) >= 0 and max(bone) < count)
