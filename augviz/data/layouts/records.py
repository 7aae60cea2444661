"""Build an index from records with named fields, as in Hugging Face, WebDataset and TFRecords."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from augviz.data.layouts import box_formats, paired
from augviz.data.layouts.class_columns import CLASS_FIELDS, TEXT_FIELDS, are_fractions, holds_ids
from augviz.data.layouts.named_labels import UNNAMED, ImageAnnotation, Shape, index_of
from augviz.data.layouts.names import Names, distinct, read_names
from augviz.data.metadata.conventions import CROWD_FIELDS, as_word, is_crowd, numbers, split_named
from augviz.data.metadata.index import Index, ParsedObject
from augviz.data.progress import track
from augviz.data.scanning.tree import FileTree
from augviz.data.storage.files import File, parsing

SPLIT_FIELDS = ("split", "set", "subset", "partition", "dataset", "usage")
BOX_FIELDS = ("bbox", "bboxes", "box", "boxes", "boundingbox", "boundingboxes")
SCORE_FIELDS = ("score", "scores", "confidence", "conf")
_ABOUT_THE_FILE = ("id", "key", "width", "height", "url", "path", "name", "area", *CROWD_FIELDS)


class Record(NamedTuple):
    """One image with the named fields that were stored with it."""

    picture: File
    split: str
    fields: Mapping[str, Any]
    mask: File | None = None


def index_of_records(
    tree: FileTree,
    records: list[Record],
    names: Mapping[str, list[str]] | None = None,
    box_format: str = "",
) -> Index:
    """Find the fields that hold classes, boxes and splits, and return the dataset's index.

    `names` gives the class names for a field of class ids, keyed by `as_word` of the field.
    """
    log, names = tree.log, names or {}
    titles = {as_word(key): key for record in records[:1000] for key in record.fields}
    records = [r._replace(fields={as_word(k): v for k, v in r.fields.items()}) for r in records]
    fields = dict.fromkeys(key for r in records for key, v in r.fields.items() if v is not None)
    named = [key for key in CLASS_FIELDS if key in fields]
    others = [key for key in fields if key not in named and (key in names or key.endswith("label"))]
    with_boxes = {*BOX_FIELDS} & fields.keys()
    candidates = [key for key in named + others if not with_boxes and _holds_classes(records, key)]
    named = [key for key in named if key in candidates]
    offered = [titles.get(key, key) for key in candidates]
    column = as_word(log.choose("labels_from", offered, len(named) == 1)) if offered else ""
    annotations, used = [], {column, *SPLIT_FIELDS}
    is_one_hot = _is_one_hot([record.fields.get(column) for record in records])
    stored: dict[str, Any] = {}
    for record in track(records, "Reading labels", len(records)):
        with log.skipping(), parsing(record.picture.name, "a known"):
            given = next((record.fields[k] for k in SPLIT_FIELDS if record.fields.get(k)), "")
            annotation = ImageAnnotation(record.picture, split_named(str(given)) or record.split)
            label = record.fields.get(column)
            label = (
                [n for n, is_set in enumerate(label) if is_set] if is_one_hot and label else label
            )
            annotation.tags = _labels(label)
            stored |= {column: label} if annotation.tags else {}
            used |= _add_objects(annotation, record.fields, stored)
            # As in ImageNet, boxes without a class take the class of their image.
            if len(annotation.tags) == 1:
                annotation.shapes = [
                    shape._replace(name=annotation.tags[0]) if shape.name == UNNAMED else shape
                    for shape in annotation.shapes
                ]
            annotations.append(annotation)
    for key in fields.keys() - used:
        if not key.endswith(_ABOUT_THE_FILE):
            count = sum(record.fields.get(key) is not None for record in records)
            what = "captions" if key in TEXT_FIELDS else f"values of '{titles.get(key, key)}'"
            log.unused[what] += count
    box_formats.settle(annotations, log, box_format or box_formats.usual_for(used))
    has_shapes = any(annotation.shapes for annotation in annotations)
    keys = [f"objects{key}" for key in CLASS_FIELDS] + [*CLASS_FIELDS] if has_shapes else [column]
    own = next((names[key] for key in keys if key in names), None)
    listed = Names(own, [], {}, states_ids=True) if own else read_names(tree)
    masks = {record.picture.name: record.mask for record in records if record.mask}
    is_labelled = has_shapes or any(annotation.tags for annotation in annotations)
    classes = distinct(listed.classes) if is_labelled else []
    index = index_of(annotations, classes, log, _are_ids(stored, listed))
    paired.add_masks(tree, index, masks, None if not is_labelled else Names([], [], {}))
    return index


def _holds_classes(records: list[Record], key: str) -> bool:
    is_coordinate = key == "y" and "x" in records[0].fields
    cells = [label for record in records for label in _labels(record.fields.get(key))]
    return not (is_coordinate or are_fractions(cells))


def _is_one_hot(values: list[Any]) -> bool:
    rows = [value for value in values if value is not None]
    are_flags = all(isinstance(row, list) and all(each in (0, 1) for each in row) for row in rows)
    return are_flags and len({len(row) for row in rows}) == 1 and len(rows[0]) > 1


def _are_ids(stored: Mapping[str, Any], listed: Names) -> bool | None:
    """Whether labels are class ids or names, or None if that is not known.

    `stored` holds an example value of each class field. A string is taken as a name.
    """
    for key, value in stored.items():
        if (by_title := holds_ids(key)) is not None:
            return by_title
        if isinstance(value[0] if isinstance(value, list) else value, str):
            return False
    return listed.states_ids or None


def _labels(value: Any) -> list[str]:
    """Return a field's labels as strings. The label -1 marks a withheld class and is dropped."""
    values = value if isinstance(value, list) else [value]
    if any(isinstance(each, dict | list) for each in values):
        return []
    plain = (int(v) if isinstance(v, bool | float) and v % 1 == 0 else v for v in values)
    given = (each for each in plain if not (isinstance(each, float) and math.isnan(each)))
    return [str(each).strip() for each in given if each not in (None, "", -1, "-1")]


def _add_objects(
    annotation: ImageAnnotation, fields: Mapping[str, Any], stored: dict[str, Any]
) -> set[str]:
    """Add a record's objects to its annotation, and return the names of the fields used.

    Any field may hold the objects, as a list of dicts or as a dict of lists. Their classes are
    saved in `stored` as they were written.
    """
    for key, value in [("", fields), *fields.items()]:
        if isinstance(value, list) and value and isinstance(value[0], dict):
            value = {field: [each.get(field) for each in value] for field in _keys(value)}
        columns = {as_word(k): v for k, v in value.items()} if isinstance(value, Mapping) else {}
        if box_key := next((k for k in BOX_FIELDS if columns.get(k) is not None), None):
            class_key = next((k for k in CLASS_FIELDS if columns.get(k) is not None), "")
            _add_boxes(annotation, columns[box_key], columns.get(class_key), columns)
            stored |= {class_key: columns[class_key]} if _labels(columns.get(class_key)) else {}
            return {box_key, key} if key else {box_key, class_key, "segmentation"}
    return set()


def _keys(objects: list[dict[str, Any]]) -> list[str]:
    """Return the keys of all objects, since a flag like iscrowd may be written only where set."""
    return list(dict.fromkeys(key for each in objects for key in each))


def _add_boxes(
    annotation: ImageAnnotation, given: Any, labels: Any, others: Mapping[str, Any]
) -> None:
    boxes = numbers(given, "a box")
    if boxes.size % 4 or (boxes.ndim == 2 and boxes.shape[1] != 4):
        raise ValueError("a box is not four numbers")
    boxes, names = boxes.reshape(-1, 4), _labels(labels)
    if not isinstance(labels, list):
        names = (names or [UNNAMED]) * len(boxes)
    if len(names) != len(boxes):
        raise ValueError(f"it has {len(boxes)} boxes and {len(names)} classes for them")
    shapes = others.get("segmentation")
    if not isinstance(shapes, list) or len(shapes) != len(boxes):
        shapes = [None] * len(boxes)
    key = next((key for key in CROWD_FIELDS if others.get(key) not in (None, [])), "")
    flags = others[key] if isinstance(others.get(key), list) else [others.get(key)] * len(boxes)
    if len(flags) != len(boxes):
        raise ValueError(f"it has {len(boxes)} boxes and {len(flags)} crowd flags for them")
    for name, box, shape, flag in zip(names, boxes.tolist(), shapes, flags, strict=True):
        obj = ParsedObject(0, box, _polygons(shape), shape if callable(shape) else None)
        annotation.shapes.append(Shape(name, obj, is_crowd=is_crowd({key: flag})))


def _polygons(given: Any) -> Sequence[Any]:
    if not isinstance(given, list) or not given:
        return []
    parts = given if isinstance(given[0], list) and len(given[0]) > 2 else [given]
    points = (numbers(part, "'segmentation'").reshape(-1, 2) for part in parts)
    return [each for each in points if len(each) > 2]
