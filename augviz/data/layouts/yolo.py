"""YOLO: a text file an image with a box, polygon or pose a line, and a YAML file of names."""

import re
from collections import defaultdict
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from augviz.data.files import File, UnreadableError
from augviz.data.index import MAX_CLASSES, Index, Joints, Marks, Photo, Thing, spread
from augviz.data.layouts.conventions import numbers, pairing_key, photos_by_key, split_of
from augviz.data.layouts.names import is_name_list, numbered, read_names
from augviz.data.progress import track
from augviz.data.tree import Tree

_NOT_A_SHARE = 3
_A_ROW = re.compile(r"\s*\d+(?:\.0*)?(?:[\s,;]+-?[\d.,]+(?:e-?\d+)?){4}", re.IGNORECASE)


def read(tree: Tree) -> Index | None:
    if tree.chosen and tree.chosen.suffix != ".txt":
        read_names(tree)  # a fault in the file that was named comes before any other
    notes = [file for file in tree.annotations(".txt") if not is_name_list(file)]
    pairs = _paired(tree.pictures, notes) if notes else []
    if tree.chosen and tree.chosen.suffix == ".txt":
        pairs = [(file, note) for file, note in pairs if note]
    elif not _are_labels([note for _, note in pairs if note and note.size]):
        return None
    names = read_names(tree)
    index = Index([], has_boxes=True)
    index.joints, each = _joints(names.settings)
    splits = _splits(tree, names.settings, index)
    used = {note.name for _, note in pairs if note}
    label_folders = {note.folder for _, note in pairs if note and "label" in note.folder.lower()}
    orphans = [
        note.name for note in notes if note.folder in label_folders and note.name not in used
    ]
    tree.skipped |= dict.fromkeys(orphans, "it has no image")
    # An image without a file has no objects, unless it lies apart, as a training run's plots do.
    listed = [(file, note) for file, note in pairs if file.folder in splits or file.base in splits]
    labelled = {file.folder for file, note in pairs if note}
    pairs = listed or [(file, note) for file, note in pairs if file.folder in labelled]
    for file, note in track(pairs, "Reading labels", len(pairs)):
        with tree.skipping():
            marks = partial(_marks, note, len(index.joints.names), each)
            things = marks().things
            index.has_outlines |= any(thing.polygons for thing in things)
            split = splits.get(file.folder) or splits.get(file.base) or split_of(file)
            labels = tuple(thing.label for thing in things)
            index.photos.append(Photo(file.name, file, "", split, labels, marks))
    count = 1 + max((label for photo in index.photos for label in photo.objects), default=-1)
    index.class_names = numbered(names.classes, count)
    if names.classes and count > len(names.classes):
        index.notices.append(f"The labels use class {count - 1}, which has no name.")
    return index


def _paired(pictures: list[File], notes: list[File]) -> list[tuple[File, File | None]]:
    """By folder and name, or else by a name that only one label file of that split has."""
    by_key, photos = {pairing_key(note): note for note in notes}, photos_by_key(pictures)
    by_stem = defaultdict(list)
    for key, note in by_key.items():
        if key not in photos:
            by_stem[key[1]].append(note)
    pairs = []
    for key, file in sorted(photos.items(), key=lambda item: item[1].name):
        spare = [n for n in by_stem.get(key[1], ()) if split_of(file) in ("", split_of(n))]
        pairs.append((file, by_key.get(key) or (spare[0] if len(spare) == 1 else None)))
    return pairs


def _are_labels(notes: list[File]) -> bool:
    """Captions also lie beside images as text files."""
    for note in spread(notes, 20):
        with suppress(UnreadableError):
            if _A_ROW.search(note.read(10**6)[:2000].replace(b"\0", b"").decode("ascii", "ignore")):
                return True
    return False


def _joints(settings: dict[str, Any]) -> tuple[Joints, int]:
    """The joints, and how many numbers each has."""
    try:
        count, each = map(int, settings.get("kpt_shape", (0, 3)))
        order = list(map(int, settings.get("flip_idx", ())))
        if not (0 <= count <= 1000 and each in (2, 3) and all(order[order[n]] == n for n in order)):
            raise ValueError
    except (TypeError, ValueError, IndexError):
        raise UnreadableError(
            "the YAML file", "'kpt_shape' must be such as [17, 3], and 'flip_idx' swap joints"
        ) from None
    pairs = tuple((one, other) for one, other in enumerate(order) if one < other < count)
    return Joints(tuple(map(str, range(count))), pairs, (), bool(order) and not pairs), each


def _splits(tree: Tree, settings: dict[str, Any], index: Index) -> dict[str, str]:
    """The split of each folder, or of each image that a list names."""
    splits: dict[str, str] = {}
    root = str(settings.get("path", "")).replace("\\", "/").rstrip("/").rpartition("/")[2]
    folders = {folder for folder in tree.folders if folder.startswith(f"{root}/")} or tree.folders
    for split in ("test", "val", "train"):
        given = settings.get(split) or []
        for path in given if isinstance(given, list) else [given]:
            if not isinstance(path, str) or path in ("null", "~"):
                continue
            tail = "/" + re.sub(r"^(\.*/)+", "", path.replace("\\", "/")).rstrip("/")
            found = [f for f in folders if f"{tail}/" in f"/{f}/" or tail.endswith(f"/{f}")]
            for file in tree.beside(".txt") if tail.endswith(".txt") else ():
                if tail.endswith(f"/{file.base}"):
                    lines = file.text().replace("\\", "/").splitlines()
                    found += [line.strip().rpartition("/")[2] for line in lines]
            splits |= dict.fromkeys(found, split)
            if not found and folders != {""}:
                index.notices.append(f"The YAML file's {split} images, {path}, are not here.")
    return splits


def _marks(note: File | None, joints: int, each: int) -> Marks:
    things = []
    for number, line in enumerate(note.text().splitlines() if note else (), start=1):
        if note and (words := line.partition("#")[0].split()):
            try:
                things.append(_thing(numbers(words, "it"), joints, each))
            except ValueError as error:
                raise UnreadableError(note.name, f"in line {number}, {error}") from None
    return Marks(things, in_shares=True)


def _thing(row: np.ndarray, joints: int, each: int) -> Thing:
    label, values = int(row[0]), row[1:]
    if label != row[0] or not 0 <= label < MAX_CLASSES:
        raise ValueError(
            f"the class {row[0]:g} is not a whole number from 0 to {MAX_CLASSES - 1:,}"
        )
    is_pose = joints and len(values) == 4 + joints * each
    is_box = is_pose or len(values) in (4, 5)  # a fifth number is a detector's confidence
    flags = values[6::3]  # where a pose has its joints' visibilities
    is_like_pose = len(values) % 3 == 1 and 2 in flags and np.isin(flags, (0, 1, 2)).all()
    if not is_box and (len(values) < 6 or len(values) % 2 or joints or is_like_pose):
        raise ValueError(
            f"{len(values)} numbers follow the class. A box has 4 and a polygon 2 for each point; "
            "keypoints need their 'kpt_shape' in the YAML file"
        )
    if np.abs(values[:4] if is_box else values).max() > _NOT_A_SHARE:
        raise ValueError("the numbers look like pixels. YOLO gives shares of the side, from 0 to 1")
    if not is_box:
        return Thing(label, polygons=[values.reshape(-1, 2)])
    (x, y, width, height), points = values[:4].tolist(), None
    if min(width, height) < 0:
        raise ValueError("the box's width or height is negative")
    if is_pose:
        points = values[4:].reshape(joints, each)
        points = points if each == 3 else np.column_stack([points, 2 * (points > 0).any(axis=1)])
    box = [x - width / 2, y - height / 2, x + width / 2, y + height / 2]
    return Thing(label, box, keypoints=points)
