"""Read COCO's JSON: boxes, polygons, run-length masks, keypoints and panoptic segments."""

import re
from collections import defaultdict
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from pycocotools import mask as run_lengths

from augviz.data.annotations.boxes import corners
from augviz.data.layouts import box_formats, panoptic
from augviz.data.layouts.coco_classes import add_classes, categories_of, class_names
from augviz.data.layouts.competing_files import Source, choose_label_sources
from augviz.data.layouts.named_labels import turned
from augviz.data.metadata.conventions import is_crowd, numbers, split_of, split_within, stated_size
from augviz.data.metadata.index import MAX_JOINTS, Index, ParsedLabels, ParsedObject, Photo, spread
from augviz.data.progress import track
from augviz.data.scanning.tree import FileTree
from augviz.data.storage.files import MAX_ANNOTATION_BYTES, File, UnreadableError, parsing
from augviz.errors import shorten
from augviz.sizes import Size

Record = dict[str, Any]
_SHAPES = ("bbox", "segmentation", "keypoints", "segments_info")
_MOST_FILES, _SAMPLE_SIZE, _MANY = 50, 500, 10
# COCO has a large file for each task and split, so the task is chosen by name before parsing.
_TASK = re.compile(r"(instances|captions|person_keypoints|stuff|panoptic)(?=_[^/]*$)")


def read(tree: FileTree) -> Index | None:
    files, log = tree.annotations(".json"), tree.log
    if len(files) > _MOST_FILES:  # so many files suggest one for each image
        files = [file for file in files if not tree.has_stem(file.stem)][:_MOST_FILES]
    documents, sources = {}, []
    for file in _of_one_task(tree, files):
        with log.skipping(), parsing(file.name, "COCO's"):
            document = file.json(MAX_ANNOTATION_BYTES, _compact)
            if isinstance(document, dict) and {"images", "annotations"} <= set(document):
                first = document["annotations"][:100]
                if first and not any(key in record for record in first for key in _SHAPES):
                    raise ValueError(
                        "its annotations hold no 'bbox', 'segmentation' or 'keypoints'"
                    )
                documents[file.name] = file, document, (pictures := _pictures(tree, file, document))
                is_scored = bool(first) and all(r.get("score", 1) != 1 for r in first)
                sources.append(Source(file.name, [file], [p.name for p, _ in pictures], is_scored))
    taken = choose_label_sources(log, sources)
    index = Index([], class_names(log, [documents[n][:2] for n in taken]), has_boxes=True)
    for name in taken:
        file, document, pictures = documents[name]
        with log.skipping():
            with parsing(name, "COCO's"):
                boxes, limits = _some_boxes(document)
            box_format = box_formats.of_coco(log, name, boxes, limits)
            with parsing(name, "COCO's"):
                _add(index, tree, file, document, pictures, box_format)
    return index if documents else None


def _of_one_task(tree: FileTree, files: list[File]) -> list[File]:
    tasks = {file.name: found[1] for file in files if (found := _TASK.search(file.name))}
    offered = sorted(
        set(tasks.values()) - {"captions"}, key=lambda task: (task != "instances", task)
    )
    if len(set(tasks.values())) < 2:
        return files
    taken = tree.log.choose("labels_from", offered, is_sure=True)
    others = [file for file in files if tasks.get(file.name, taken) != taken]
    tree.log.leave_out(others, f"the labels come from the {taken} files", are_labels=True)
    return [file for file in files if file not in others]


def _compact(record: Record) -> Record:
    """Store polygons as arrays, which take a sixth of the memory. Faults are reported on use."""
    if isinstance(polygons := record.get("segmentation"), list):
        with suppress(TypeError, ValueError, OverflowError):
            record["segmentation"] = [np.array(polygon, np.float32) for polygon in polygons]
    return record


def _pictures(tree: FileTree, file: File, document: Record) -> list[tuple[File, Record]]:
    found, split = [], split_within(file.name)
    for image in track(document["images"], f"Reading {file.base}", len(document["images"])):
        # LVIS has no file_name
        address = image.get("coco_url") and image["coco_url"].rpartition("/")[2]
        reference = image.get("file_name", address) or image["file_name"]
        with tree.log.skipping():
            found.append((tree.find(str(reference), file.folder, split), image))
    return found


def _add(
    index: Index,
    tree: FileTree,
    file: File,
    document: Record,
    pictures: list[tuple[File, Record]],
    box_format: str,
) -> None:
    categories = categories_of(document)
    labels, log = add_classes(index, categories), tree.log
    stuff = {str(category["id"]) for category in categories if not category.get("isthing", 1)}
    by_image = defaultdict(list)
    for record in document["annotations"]:
        by_image[str(record["image_id"])].append(record)
        index.has_outlines |= bool(record.get("segmentation") or _rotation(record))
        if (count := len(record.get("keypoints") or ()) // 3) > len(index.joints.names):
            names = index.joints.names + tuple(map(str, range(len(index.joints.names), count)))
            index.joints = index.joints._replace(names=names[:MAX_JOINTS])
    unlisted = by_image.keys() - {str(image["id"]) for image in document["images"]}
    log.unused[f"image ids that {file.name} labels and does not list"] += len(unlisted)
    known = {photo.name for photo in index.photos}
    _mark_crowds(index, file, document["annotations"])
    for picture, image in pictures:
        if picture.name in known:
            log.unused["duplicate annotations of an image"] += 1
            continue
        records = by_image.get(str(image["id"]), [])
        size = stated_size(image.get("height"), image.get("width"), "an image's size")
        parse_labels = partial(_parse_labels, picture.name, size, records, labels, box_format)
        with log.skipping():
            if records and "segments_info" in records[0]:
                folder = file.name.rpartition(".")[0]
                ids = tree.find_any(records[0]["file_name"], folder, split_within(file.name))
                parse_labels = partial(
                    panoptic.parse_segments, ids, records[0]["segments_info"], labels, stuff
                )
                records = [
                    r for r in records[0]["segments_info"] if str(r["category_id"]) not in stuff
                ]
                index.has_masks = index.has_outlines = True
                log.take(ids)
                log.masks.append(ids.name)
            objects = [record for record in records if not record.get("iscrowd")]
            classes = tuple(labels[c] for r in objects if (c := str(r["category_id"])) in labels)
            photo = Photo(picture.name, picture, "", split_of(picture, file), classes, parse_labels)
            index.photos.append(photo._replace(has_crowds=len(objects) < len(records)))
            known.add(picture.name)


def _some_boxes(document: Record) -> tuple[np.ndarray, np.ndarray]:
    """Return a sample of the boxes as written, and the width and height of each one's image."""
    images, boxes, limits = {str(image["id"]): image for image in document["images"]}, [], []
    for record in spread(document["annotations"], _SAMPLE_SIZE):
        with suppress(KeyError, ValueError):  # a bad record is reported when it is used
            image, box = images[str(record["image_id"])], numbers(record["bbox"], "'bbox'")
            size = stated_size(image.get("height"), image.get("width"), "its size")
            if box.shape == (4,) and box.any():
                boxes.append(box)
                limits.append(size[::-1] if size else (1e9, 1e9))
    return np.array(boxes), np.array(limits)


def _mark_crowds(index: Index, file: File, annotations: list[Record]) -> None:
    """Leave `iscrowd` set only on real crowds. Some tools set it on every run-length mask."""
    records = [each for record in annotations for each in record.get("segments_info", [record])]
    for record in records:
        if record.get("iscrowd") or "is_crowd" in record:
            record["iscrowd"] = is_crowd(record)
    masks = [r for r in records if r.get("iscrowd") and isinstance(r.get("segmentation"), dict)]
    if not _MANY <= len(masks) == len(records):
        masks = [record for record in masks if _is_a_mask_of_cvat(record)]
    for record in masks:
        record["iscrowd"] = False
    if masks:
        index.notices.append(
            f"The tool that wrote {file.name} sets iscrowd on every mask, so these are read as "
            f"single objects: {len(masks):,}."
        )


def _is_a_mask_of_cvat(record: Record) -> bool:
    attributes = record.get("attributes")
    return isinstance(attributes, dict) and "occluded" in attributes and not is_crowd(attributes)


def _parse_labels(
    name: str, size: Size | None, records: list[Record], labels: dict[str, int], box_format: str
) -> ParsedLabels:
    objects, crowds = list[ParsedObject](), list[ParsedObject]()
    for record in records:
        try:
            with parsing(name, "COCO's"):
                obj = _parse_object(name, record, labels, box_format)
                (crowds if record.get("iscrowd") else objects).append(obj)
        except UnreadableError as error:
            where = f"annotation {shorten(record.get('id', len(objects) + len(crowds)))}"
            raise UnreadableError(name, f"in its {where}, {error.reason}") from None
    return ParsedLabels(objects, size, crowds=crowds)


def _parse_object(
    name: str, record: Record, labels: dict[str, int], box_format: str
) -> ParsedObject:
    if (category := str(record["category_id"])) not in labels:
        raise ValueError(f"the category {shorten(record['category_id'])} is not in 'categories'")
    obj = ParsedObject(labels[category])
    if record.get("bbox"):
        if (given := numbers(record["bbox"], "'bbox'")).shape != (4,):
            raise ValueError("'bbox' is not x, y, width and height")
        box = box_formats.as_corners(given, box_format)
        obj = obj._replace(box=box)
        if angle := _rotation(record):
            points = turned(corners(box), angle, corners(box).mean(axis=0))
            obj = ParsedObject(obj.label, polygons=[points])
    if isinstance(shape := record.get("segmentation"), dict):
        obj = obj._replace(pixels=partial(_decoded, name, shape))
    elif shape:
        # Some tools write a single polygon without the outer list.
        polygons = [shape] if np.ndim(shape[0]) == 0 else shape
        obj = obj._replace(polygons=[p for p in map(_points, polygons) if len(p) > 2])
    if record.get("keypoints"):
        obj = obj._replace(keypoints=_points(record["keypoints"], "'keypoints'", 3))
    if not (obj.box or obj.polygons or obj.pixels) and obj.keypoints is None:
        raise ValueError("there is no 'bbox', 'segmentation' or 'keypoints'")
    return obj


def _rotation(record: Record) -> float:
    """Return a box's angle in degrees. CVAT writes an upright box with a "rotation" attribute."""
    attributes = record.get("attributes")
    angle = attributes.get("rotation") if isinstance(attributes, dict) else 0
    return angle % 360 if isinstance(angle, int | float) and abs(angle) < 1e6 else 0


def _points(values: Any, what: str = "'segmentation'", each: int = 2) -> np.ndarray:
    if (flat := numbers(values, what)).size % each:
        raise ValueError(f"{what} does not hold {each} numbers for each point")
    return flat.reshape(-1, each)


def _decoded(name: str, runs: Record, size: Size) -> np.ndarray:
    with suppress(KeyError, TypeError, ValueError, OverflowError):
        code: Any = {"size": list(size), "counts": runs["counts"]}
        is_packed = isinstance(code["counts"], str)
        if list(runs["size"]) == list(size) and (is_packed or sum(code["counts"]) == size.area):
            code = code if is_packed else run_lengths.frPyObjects(code, *size)
            pixels = run_lengths.decode(code)
            if np.count_nonzero(pixels) == run_lengths.area(code):  # else the runs are incomplete
                return pixels
    raise UnreadableError(name, f"an object's run lengths do not make a {size} mask")
