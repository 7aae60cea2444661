"""LabelMe: a JSON file of shapes beside each image."""

from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from augviz.data.files import MAX_SIDECAR_BYTES, File, UnreadableError
from augviz.data.index import Index, Marks, Photo, Thing, spread
from augviz.data.layouts.conventions import numbers, pairing_key, split_of, stated_size
from augviz.data.progress import track
from augviz.data.tree import Tree

_CIRCLE = np.exp(2j * np.pi * np.arange(32) / 32).view(float).reshape(-1, 2)


def read(tree: Tree) -> Index | None:
    notes = [file for file in tree.annotations(".json") if tree.has_stem(file.stem)]
    if not any(map(_has_shapes, spread(notes, 10))):
        return None
    pictures = {pairing_key(file): file for file in tree.pictures}
    index, sheets = Index([], has_boxes=True), []
    for note in track(notes, "Reading annotations", len(notes)):
        with tree.skipping():
            picture = pictures.get(pairing_key(note)) or tree.find(note.stem, note.folder)
            sheets.append((picture, *_sheet(note)))
    index.class_names = sorted({name for _, names, _ in sheets for name in names})
    numbering = {name: number for number, name in enumerate(index.class_names)}
    for picture, names, marks in sheets:
        labels = tuple(numbering[name] for name in names)
        things = [thing._replace(label=n) for thing, n in zip(marks.things, labels, strict=True)]
        index.has_outlines |= any(thing.polygons for thing in things)
        read_marks = partial(Marks, things, marks.size)
        index.photos.append(Photo(picture.name, picture, "", split_of(picture), labels, read_marks))
    return index


def _has_shapes(note: File) -> bool:
    with suppress(UnreadableError):
        return isinstance(document := note.json(MAX_SIDECAR_BYTES), dict) and "shapes" in document
    return False


def _sheet(note: File) -> tuple[list[str], Marks]:
    """Shapes of one label and group are the parts of one object. Points and lines are none."""
    document = note.json(MAX_SIDECAR_BYTES)
    things: dict[tuple[str, Any], Thing] = {}
    try:
        for number, shape in enumerate(document["shapes"]):
            points = numbers(shape["points"], "'points'").reshape(-1, 2)
            kind, group = shape.get("shape_type") or "polygon", shape.get("group_id")
            key = str(shape["label"]), f"alone {number}" if group is None else str(group)
            if kind == "circle":
                points = points[0] + _CIRCLE * np.hypot(*(points[1] - points[0]))
            if kind in ("rectangle", "mask"):
                things[key[0], number] = Thing(0, [*points.min(axis=0), *points.max(axis=0)])
            elif kind in ("polygon", "circle") and len(points) > 2:
                things[key] = Thing(0, polygons=[*things.get(key, Thing(0)).polygons, points])
        size = stated_size(document.get("imageheight"), document.get("imagewidth"), "a size")
    except (KeyError, TypeError, ValueError, IndexError, AttributeError) as error:
        raise UnreadableError(note.name, f"it is not of LabelMe's form ({error})") from None
    kept = {key: thing for key, thing in things.items() if key[0] != "__ignore__"}
    return [name for name, _ in kept], Marks(list(kept.values()), size)
