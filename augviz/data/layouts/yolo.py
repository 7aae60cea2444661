"""Read YOLO: a text file per image with a box, polygon or pose per line, and names in YAML."""

import re
from functools import partial
from typing import Any

import numpy as np

from augviz.data.annotations.units import SURELY_PIXELS
from augviz.data.layouts import sidecars
from augviz.data.layouts.names import is_name_list, numbered, read_names
from augviz.data.layouts.yaml_splits import stated_splits
from augviz.data.metadata.conventions import cells_of, numbers, split_of
from augviz.data.metadata.index import (
    MAX_CLASSES,
    MAX_JOINTS,
    Index,
    Joints,
    ParsedLabels,
    ParsedObject,
    Photo,
    spread,
)
from augviz.data.progress import track
from augviz.data.scanning.tree import FileTree
from augviz.data.storage.files import File, UnreadableError

_A_ROW = re.compile(rb"(?im)^\W*\d+(?:[.,]0*(?:e\+00)?)?(?:[ \t,;]+-?[\d.,]+(?:e[-+]?\d+)?){4}")
_PLAIN_BOX = re.compile(r"(\d{1,3})" + r" ([01]\.\d+)" * 4, re.ASCII)
"""A fast path for the usual line, which needs no further check. Training reads it every epoch."""


def read(tree: FileTree) -> Index | None:
    log, is_one = tree.log, tree.chosen and tree.chosen.suffix == ".txt"
    if tree.chosen and not is_one:
        read_names(tree)  # report a fault in the file that the user named first
    label_files = [file for file in tree.annotations(".txt") if not is_name_list(file)]
    if not (is_one or _are_labels([n for n in label_files if n.size and tree.has_stem(n.stem)])):
        return None
    pairs, names, index = (
        sidecars.paired(tree, label_files),
        read_names(tree),
        Index([], has_boxes=True),
    )
    index.joints, each = _joints(names.settings)
    splits = stated_splits(tree, names.settings, index)
    # An image without a label file has no objects. But an image in a folder with no labels at all,
    # such as a training run's plot, is left out.
    listed = [(file, label_file) for file, label_file in pairs if file.name in splits]
    labelled = {file.folder for file, label_file in pairs if label_file}
    pairs = listed or [(file, label_file) for file, label_file in pairs if file.folder in labelled]
    corners: set[int] = set()
    for file, label_file in track(pairs, "Reading labels", len(pairs)):
        with log.skipping():
            if is_one and not label_file:
                continue
            parse_labels = partial(_parse_labels, label_file, len(index.joints.names), each)
            objects = parse_labels().objects
            corners.update(len(polygon) for obj in objects for polygon in obj.polygons)
            split = splits.get(file.name) or split_of(file)
            labels = tuple(obj.label for obj in objects)
            index.photos.append(Photo(file.name, file, "", split, labels, parse_labels))
    index.has_outlines, index.is_oriented = bool(corners), corners == {4}
    count = 1 + max((label for photo in index.photos for label in photo.objects), default=-1)
    index.class_names = numbered(names.classes, count)
    if names.classes and count > len(names.classes):
        index.notices.append(f"The labels use class {count - 1}, which has no name.")
    return index


def _are_labels(label_files: list[File]) -> bool:
    """Whether these text files hold YOLO labels. Captions are also stored next to images."""
    return any(
        _A_ROW.search(label_file.head(2000).replace(b"\0", b""))
        for label_file in spread(label_files, 20)
    )


def _joints(settings: dict[str, Any]) -> tuple[Joints, int]:
    """Return the joints, and how many numbers (2 or 3) a label line has for each."""
    try:
        count, each = map(int, settings.get("kpt_shape", (0, 3)))
        order = list(map(int, settings.get("flip_idx", ())))
        if not (
            0 <= count <= MAX_JOINTS and each in (2, 3) and all(order[order[n]] == n for n in order)
        ):
            raise ValueError
    except (TypeError, ValueError, IndexError):
        raise UnreadableError(
            "the YAML file", "'kpt_shape' must be like [17, 3], and 'flip_idx' must swap joints"
        ) from None
    pairs = tuple((one, other) for one, other in enumerate(order) if one < other < count)
    return Joints(tuple(map(str, range(count))), pairs, (), bool(order) and not pairs), each


def _parse_labels(label_file: File | None, joints: int, each: int) -> ParsedLabels:
    objects, lines = [], label_file.text().splitlines() if label_file else []
    for number, line in enumerate(lines, start=1):
        if box := _PLAIN_BOX.fullmatch(line):
            x, y, width, height = map(float, box.groups()[1:])
            objects.append(ParsedObject(int(box[1]), _corners(x, y, width, height)))
            continue
        if label_file and (words := cells_of(line.partition("#")[0])):
            try:
                objects.append(_parse_object(numbers(words, "it"), joints, each))
            except ValueError as error:
                raise UnreadableError(label_file.name, f"in line {number}, {error}") from None
    return ParsedLabels(objects, in_fractions=True)


def _without_scores(values: np.ndarray, usual: int) -> np.ndarray:
    """Drop a detector's confidence and a tracker's id, which starts at 1, from a line's end."""
    if len(values) in (5, usual + 1):
        return values[:-1]
    is_numbered = len(values) > 5 and values[-1] >= 1 and values[-1] % 1 == 0
    if len(values) == usual + 2 and is_numbered and (values[-1] > 1 or _is_box(values[:4])):
        return values[:-2]
    if usual > 4 or len(values) < 9 or 2 in values[6:-1:3]:
        return values
    return values[: -1 if len(values) % 2 else -2 if is_numbered and values[-1] > 1 else None]


def _is_box(values: np.ndarray) -> bool:
    """Whether four numbers are a box inside the image, and not the start of a triangle."""
    return bool((np.abs(values[:2] - 0.5) + values[2:] / 2 <= 0.501).all())


def _parse_object(row: np.ndarray, joints: int, each: int) -> ParsedObject:
    label, values = int(row[0]), row[1:]
    if label != row[0] or not 0 <= label < MAX_CLASSES:
        raise ValueError(
            f"the class {row[0]:g} is not a whole number from 0 to {MAX_CLASSES - 1:,}"
        )
    values = _without_scores(values, 4 + joints * each)
    is_pose = joints and len(values) == 4 + joints * each
    is_box = is_pose or len(values) == 4
    flags = values[6::3]  # the visibility flags, if the line is a pose
    is_like_pose = (
        not is_box and len(values) % 3 == 1 and 2 in flags and np.isin(flags, (0, 1, 2)).all()
    )
    if not is_box and (len(values) < 6 or len(values) % 2 or joints or is_like_pose):
        raise ValueError(
            f"{len(values)} numbers follow the class. A box has 4 and a polygon 2 for each point; "
            "keypoints need their 'kpt_shape' in the YAML file"
        )
    if max(map(abs, (values[:4] if is_box else values).tolist())) > SURELY_PIXELS:
        raise ValueError("the numbers look like pixels. YOLO needs fractions, from 0 to 1")
    if not is_box:
        return ParsedObject(label, polygons=[values.reshape(-1, 2)])
    (x, y, width, height), points = values[:4].tolist(), None
    if min(width, height) < 0:
        raise ValueError("the box's width or height is negative")
    if is_pose:
        points = values[4:].reshape(joints, each)
        points = points if each == 3 else np.column_stack([points, 2 * (points > 0).any(axis=1)])
    return ParsedObject(label, _corners(x, y, width, height), keypoints=points)


def _corners(x: float, y: float, width: float, height: float) -> list[float]:
    return [x - width / 2, y - height / 2, x + width / 2, y + height / 2]
