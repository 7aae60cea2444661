"""COCO's JSON: boxes, polygons, run-length masks and keypoints."""

import re
from collections import defaultdict
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from augviz.data.files import MAX_ANNOTATION_BYTES, File, UnreadableError
from augviz.data.index import Index, Joints, Marks, Photo, Thing
from augviz.data.layouts.conventions import flip_pairs, numbers, split_of, split_within, stated_size
from augviz.data.progress import track
from augviz.data.tree import Tree
from augviz.errors import shorten
from augviz.sizes import Size

Record = dict[str, Any]
_SHAPES = ("bbox", "segmentation", "keypoints")
_MOST_JOINTS, _MOST_FILES = 1000, 50
# COCO itself labels each split several times over.
_OTHER_TASK = re.compile(r"(captions|person_keypoints|stuff|panoptic)_(?=[^/]*$)")


def read(tree: Tree) -> Index | None:
    files = tree.annotations(".json")
    if len(files) > _MOST_FILES:  # such a number of them are one for each image
        files = [file for file in files if not tree.has_stem(file.stem)][:_MOST_FILES]
    index, taken = Index([], has_boxes=True), list[str]()
    for file in sorted(files, key=lambda file: "instances" not in file.base):
        if _OTHER_TASK.sub("instances_", file.name) in taken:
            index.notices.append(f"{file.name} is left out. Name it as DATA to use it.")
            continue
        with tree.skipping():
            document = file.json(MAX_ANNOTATION_BYTES, _compact)
            if isinstance(document, dict) and {"images", "annotations"} <= set(document):
                try:
                    _add(index, tree, file, document)
                except (KeyError, TypeError, ValueError, AttributeError) as error:
                    raise UnreadableError(file.name, _fault(error)) from None
                taken.append(file.name)
    return index if taken else None


def _compact(record: Record) -> Record:
    """As arrays, polygons take a sixth of the memory. A fault in one shows when it is used."""
    if isinstance(polygons := record.get("segmentation"), list):
        with suppress(TypeError, ValueError, OverflowError):
            record["segmentation"] = [np.array(polygon, np.float32) for polygon in polygons]
    return record


def _fault(error: Exception) -> str:
    if isinstance(error, KeyError):
        return f"an entry lacks {error}"
    return str(error) if isinstance(error, ValueError) else "an entry is not of COCO's form"


def _add(index: Index, tree: Tree, file: File, document: Record) -> None:
    categories = sorted(document.get("categories") or [], key=lambda c: _order(c["id"]))
    labels = _add_classes(index, categories)
    by_image = defaultdict(list)
    for record in document["annotations"]:
        by_image[str(record["image_id"])].append(record)
        index.has_outlines |= bool(record.get("segmentation"))
        if (count := len(record.get("keypoints") or ()) // 3) > len(index.joints.names):
            names = index.joints.names + tuple(map(str, range(len(index.joints.names), count)))
            index.joints = index.joints._replace(names=names[:_MOST_JOINTS])
    if by_image and not any(key in r for r in document["annotations"][:100] for key in _SHAPES):
        raise ValueError("its annotations hold no 'bbox', 'segmentation' or 'keypoints'")
    known, split = {photo.name for photo in index.photos}, split_within(file.name)
    repeats = 0
    for image in track(document["images"], f"Reading {file.base}", len(document["images"])):
        address = image.get("coco_url") and image["coco_url"].rpartition("/")[2]  # LVIS has no name
        reference = image.get("file_name", address) or image["file_name"]
        records = by_image.pop(str(image["id"]), [])
        with tree.skipping():
            picture = tree.find(str(reference), file.folder, split)
            classes = tuple(labels[c] for r in records if (c := str(r["category_id"])) in labels)
            size = stated_size(image.get("height"), image.get("width"), "an image's size")
            marks = partial(_marks, picture.name, size, records, labels)
            repeats += picture.name in known
            if picture.name not in known:
                known.add(picture.name)
                photo = Photo(picture.name, picture, "", split_of(picture, file), classes, marks)
                index.photos.append(photo)
    if repeats:
        index.notices.append(f"{file.name} labels {repeats:,} images again. The first labels stay.")
    if by_image:
        index.notices.append(
            f"{file.name} labels {len(by_image):,} image ids that it does not list."
        )


def _order(category_id: object) -> tuple[int, str]:
    return len(str(category_id)), str(category_id)


def _add_classes(index: Index, categories: list[Record]) -> dict[str, int]:
    """The class index of each category id. Files that name a class alike share it."""
    earlier = {name: number for number, name in enumerate(index.class_names)}
    labels = {}
    for category in categories:
        name = str(category["name"] or category["id"]).strip()
        if name not in earlier:
            index.class_names.append(name)
        labels[str(category["id"])] = earlier.get(name, len(index.class_names) - 1)
        if joints := tuple(map(str, category.get("keypoints") or ()))[:_MOST_JOINTS]:
            if not index.joints.names:
                index.joints = Joints(joints, flip_pairs(joints), _bones(category, len(joints)))
            elif joints != index.joints.names:
                index.joints = Joints(max(joints, index.joints.names, key=len))
                index.notices.append(
                    "Classes have different joints, so no flip pairs are inferred."
                )
    return labels


def _bones(category: Record, count: int) -> tuple[tuple[int, int], ...]:
    """COCO counts joints from 1, and some tools from 0."""
    bones = [(int(one), int(other)) for one, other in category.get("skeleton") or ()]
    first = 0 if any(0 in bone for bone in bones) else 1
    shifted = [(one - first, other - first) for one, other in bones]
    return tuple(bone for bone in shifted if min(bone) >= 0 and max(bone) < count)


def _marks(name: str, size: Size | None, records: list[Record], labels: dict[str, int]) -> Marks:
    things = []
    for record in records:
        try:
            things.append(_thing(record, labels))
        except (KeyError, TypeError, ValueError) as error:
            where = f"annotation {shorten(record.get('id', len(things)))}"
            raise UnreadableError(name, f"in its {where}, {_fault(error)}") from None
    return Marks(things, size)


def _thing(record: Record, labels: dict[str, int]) -> Thing:
    if (category := str(record["category_id"])) not in labels:
        raise ValueError(f"the category {shorten(record['category_id'])} is not in 'categories'")
    thing = Thing(labels[category])
    if record.get("bbox"):
        box = numbers(record["bbox"], "'bbox'")
        if box.shape != (4,) or box[2:].min() < 0:
            raise ValueError("'bbox' is not x, y, width and height")
        thing = thing._replace(box=[*box[:2], *(box[:2] + box[2:])])
    if isinstance(shape := record.get("segmentation"), dict):
        thing = thing._replace(runs=shape)
    elif shape:
        polygons = [shape] if np.ndim(shape[0]) == 0 else shape  # some tools leave out a bracket
        thing = thing._replace(polygons=[p for p in map(_points, polygons) if len(p) > 2])
    if record.get("keypoints"):
        thing = thing._replace(keypoints=_points(record["keypoints"], "'keypoints'", 3))
    if not (thing.box or thing.polygons or thing.runs) and thing.keypoints is None:
        raise ValueError("there is no 'bbox', 'segmentation' or 'keypoints'")
    return thing


def _points(values: Any, what: str = "'segmentation'", each: int = 2) -> np.ndarray:
    if (flat := numbers(values, what)).size % each:
        raise ValueError(f"{what} does not hold {each} numbers for each point")
    return flat.reshape(-1, each)
