"""Read LabelMe, which has a JSON file of shapes for each image and may embed the image in it."""

from base64 import b64decode
from contextlib import suppress
from functools import partial
from io import BytesIO
from typing import IO, Any, NamedTuple

import numpy as np

from augviz.data.annotations import masks
from augviz.data.annotations.boxes import corners
from augviz.data.layouts.named_labels import ImageAnnotation, Point, Shape, ellipse, index_of
from augviz.data.layouts.names import read_names
from augviz.data.metadata.conventions import is_crowd, numbers, pairing_key, stated_size
from augviz.data.metadata.index import Index, ParsedObject, spread
from augviz.data.progress import track
from augviz.data.scanning.tree import FileTree
from augviz.data.storage.files import MAX_SIDECAR_BYTES, File, UnreadableError, parsing
from augviz.sizes import Size


class _Embedded(NamedTuple):
    label_file: File

    def open(self) -> IO[bytes]:
        return BytesIO(b64decode(self.label_file.json(MAX_SIDECAR_BYTES)["imagedata"]))


def read(tree: FileTree) -> Index | None:
    label_files, log = tree.annotations(".json"), tree.log
    beside = [label_file for label_file in label_files if tree.has_stem(label_file.stem)]
    if not any(map(_has_shapes, [*spread(beside, 10), *spread(label_files, 10)])):
        return None
    pictures, annotations = {pairing_key(file): file for file in tree.pictures}, []
    for label_file in track(label_files, "Reading annotations", len(label_files)):
        if not (tree.has_stem(label_file.stem) or _has_shapes(label_file)):
            continue
        with log.skipping(), parsing(label_file.name, "LabelMe's"):
            document = label_file.json(MAX_SIDECAR_BYTES)
            annotation = ImageAnnotation(
                pictures.get(pairing_key(label_file)) or _picture(tree, label_file, document)
            )
            annotation.size = stated_size(
                document.get("imageheight"), document.get("imagewidth"), "a size"
            )
            annotation.tags = [
                name for name, is_set in (document.get("flags") or {}).items() if is_set
            ]
            for shape in document["shapes"]:
                with annotation.adding(is_crowd(shape | (shape.get("flags") or {}))):
                    if not _add(annotation, shape, label_file):
                        log.unused["lines and other shapes without an area"] += 1
            annotations.append(annotation)
            log.take(label_file)
    index = index_of(annotations, read_names(tree).classes, log)
    index.has_boxes |= not any(annotation.tags for annotation in annotations)
    return index


def _has_shapes(label_file: File) -> bool:
    head = label_file.head(2**14).lower()
    return b'"shapes"' in head or b'"imagedata"' in head


def _picture(tree: FileTree, label_file: File, document: dict[str, Any]) -> File:
    with suppress(UnreadableError):
        return tree.find(document.get("imagepath") or label_file.stem, label_file.folder)
    if document.get("imagedata"):
        return File(label_file.name, -1, _Embedded(label_file))
    try:
        return tree.find(label_file.stem, label_file.folder)
    except UnreadableError:
        raise UnreadableError(label_file.name, "it has no image") from None


def _add(annotation: ImageAnnotation, shape: dict[str, Any], label_file: File) -> bool:
    points = numbers(shape["points"], "'points'").reshape(-1, 2)
    name, group = str(shape["label"]), shape.get("group_id")
    kind = str(shape.get("shape_type") or "polygon").lower()
    group = None if group is None else str(group)
    box = [*points.min(axis=0), *points.max(axis=0)]
    if kind == "circle":
        points = ellipse(points[0], np.hypot(*(points[1] - points[0])))
    is_turned_box = kind in ("oriented_rectangle", "rotation") and len(points) == 4
    is_area = is_turned_box or (kind in ("polygon", "circle") and len(points) > 2)
    if name == "__ignore__" and (is_area or kind in ("rectangle", "mask")):
        annotation.ignored.append(points if is_area else corners(box))
    elif is_area:
        annotation.add_polygon(name, points, group, is_turned_box)
    elif kind == "mask" and shape.get("mask"):
        bitmap = File(label_file.name, -1, b64decode(shape["mask"]))
        pixels = partial(_pixels, bitmap, int(box[0]), int(box[1]))
        annotation.shapes.append(Shape(name, ParsedObject(0, pixels=pixels), group))
    elif kind in ("rectangle", "mask"):
        annotation.add_box(name, box, group)
    elif kind == "point":
        annotation.points.append(Point(name, [*points[0], 2], group))
    else:
        return False
    return True


def _pixels(bitmap: File, left: int, top: int, size: Size) -> np.ndarray:
    return masks.placed(masks.values_of(bitmap)[0] > 0, left, top, size)
