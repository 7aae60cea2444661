"""Read LabelMe, which has a JSON file of shapes for each image and may embed the image in it."""

from base64 import b64decode
from contextlib import suppress
from functools import partial
from io import BytesIO
from typing import IO, Any, NamedTuple

import numpy as np

from augviz.data.annotations import masks
from augviz.data.layouts.named_labels import Point, Shape, Sheet, corners, ellipse, index_of
from augviz.data.layouts.names import read_names
from augviz.data.metadata.conventions import is_crowd, numbers, pairing_key, stated_size
from augviz.data.metadata.index import Index, Thing, spread
from augviz.data.progress import track
from augviz.data.scanning.tree import Tree
from augviz.data.storage.files import MAX_SIDECAR_BYTES, File, UnreadableError, parsing
from augviz.sizes import Size


class _Embedded(NamedTuple):
    note: File

    def open(self) -> IO[bytes]:
        return BytesIO(b64decode(self.note.json(MAX_SIDECAR_BYTES)["imagedata"]))


def read(tree: Tree) -> Index | None:
    notes, log = tree.annotations(".json"), tree.log
    beside = [note for note in notes if tree.has_stem(note.stem)]
    if not any(map(_has_shapes, [*spread(beside, 10), *spread(notes, 10)])):
        return None
    pictures, sheets = {pairing_key(file): file for file in tree.pictures}, []
    for note in track(notes, "Reading annotations", len(notes)):
        if not (tree.has_stem(note.stem) or _has_shapes(note)):
            continue
        with log.skipping(), parsing(note.name, "LabelMe's"):
            document = note.json(MAX_SIDECAR_BYTES)
            sheet = Sheet(pictures.get(pairing_key(note)) or _picture(tree, note, document))
            sheet.size = stated_size(
                document.get("imageheight"), document.get("imagewidth"), "a size"
            )
            sheet.tags = [name for name, is_set in (document.get("flags") or {}).items() if is_set]
            for shape in document["shapes"]:
                with sheet.adding(is_crowd(shape | (shape.get("flags") or {}))):
                    if not _add(sheet, shape, note):
                        log.unused["lines and other shapes without an area"] += 1
            sheets.append(sheet)
            log.take(note)
    index = index_of(sheets, read_names(tree).classes, log)
    index.has_boxes |= not any(sheet.tags for sheet in sheets)
    return index


def _has_shapes(note: File) -> bool:
    head = note.head(2**14).lower()
    return b'"shapes"' in head or b'"imagedata"' in head


def _picture(tree: Tree, note: File, document: dict[str, Any]) -> File:
    with suppress(UnreadableError):
        return tree.find(document.get("imagepath") or note.stem, note.folder)
    if document.get("imagedata"):
        return File(note.name, -1, _Embedded(note))
    try:
        return tree.find(note.stem, note.folder)
    except UnreadableError:
        raise UnreadableError(note.name, "it has no image") from None


def _add(sheet: Sheet, shape: dict[str, Any], note: File) -> bool:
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
        sheet.ignored.append(points if is_area else corners(box))
    elif is_area:
        sheet.add_polygon(name, points, group, is_turned_box)
    elif kind == "mask" and shape.get("mask"):
        bitmap = File(note.name, -1, b64decode(shape["mask"]))
        pixels = partial(_pixels, bitmap, int(box[0]), int(box[1]))
        sheet.shapes.append(Shape(name, Thing(0, pixels=pixels), group))
    elif kind in ("rectangle", "mask"):
        sheet.add_box(name, box, group)
    elif kind == "point":
        sheet.points.append(Point(name, [*points[0], 2], group))
    else:
        return False
    return True


def _pixels(bitmap: File, left: int, top: int, size: Size) -> np.ndarray:
    return masks.placed(masks.values_of(bitmap)[0] > 0, left, top, size)
