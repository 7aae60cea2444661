"""Read the VGG Image Annotator (VIA) 1 and 2: a project, or annotations as JSON or CSV."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from augviz.data.layouts.class_columns import class_column
from augviz.data.layouts.named_labels import (
    UNNAMED,
    ImageAnnotation,
    Point,
    combine_files,
    ellipse,
    index_of,
    turned,
)
from augviz.data.layouts.names import read_names
from augviz.data.layouts.table_text import read_table
from augviz.data.metadata.conventions import (
    CROWD_FIELDS,
    as_word,
    is_crowd,
    numbers,
    split_of,
    split_within,
)
from augviz.data.metadata.index import Index, spread
from augviz.data.progress import track
from augviz.data.scanning.tree import FileTree
from augviz.data.storage.files import MAX_ANNOTATION_BYTES, File, parsing
from augviz.errors import shorten

Record = dict[str, Any]
_SIGN = re.compile(rb"(?i)(?:shape|file)[ _-]?attributes|_via_settings|_via_img_metadata")
_MOST_OPENED = 200
_USUAL_TITLES = ("name", "names", "type", "object", "objects")


class _Region(NamedTuple):
    shape: Record
    attributes: dict[str, list[str]]


class _Entry(NamedTuple):
    """One image's labels, before it is known which attribute holds the classes."""

    annotation: ImageAnnotation
    attributes: dict[str, list[str]]
    regions: list[_Region]


def read(tree: FileTree) -> Index | None:
    log, found = tree.log, dict[str, tuple[File, list[_Entry]]]()
    files = tree.annotations(".json", ".csv", ".tsv")
    if not any(map(_is_of_via, spread(files, _MOST_OPENED))):
        return None
    for file in files:
        if _is_of_via(file):
            with log.skipping(), parsing(file.name, "VIA's"):
                entries = _of_json(tree, file) if file.suffix == ".json" else _of_csv(tree, file)
                found[file.name] = (
                    file,
                    sorted(entries, key=lambda each: each.annotation.picture.name),
                )
    if not found:
        return None
    every = [entry for _, entries in found.values() for entry in entries]
    regions = [region for entry in every for region in entry.regions]
    columns = defaultdict[str, list[str]](list)
    for attributes in [each.attributes for each in regions] or [each.attributes for each in every]:
        for title, values in attributes.items():
            columns[title] += [] if as_word(title) in CROWD_FIELDS else values
    title = class_column(log, columns, *_USUAL_TITLES)
    annotations = {
        name: (file, list(_annotations(tree, entries, title, bool(regions))))
        for name, (file, entries) in found.items()
    }
    return index_of(combine_files(log, annotations), read_names(tree).classes, log)


def _is_of_via(file: File) -> bool:
    return bool(_SIGN.search(file.head(2**16).replace(b"\0", b"")))


def _of_json(tree: FileTree, file: File) -> Iterator[_Entry]:
    document = file.json(MAX_ANNOTATION_BYTES)
    if isinstance(document, dict):
        document = document.get("_via_img_metadata", document)
    images = [document] if "filename" in document else _values(document)
    for image in track(images, f"Reading {file.base}", len(images)):
        with tree.log.skipping(), parsing(name := str(image["filename"]), "VIA's"):
            picture = tree.find(name, file.folder, split_within(file.name))
            regions = [
                _Region(region["shape_attributes"], _attributes(region.get("region_attributes")))
                for region in filter(None, _values(image.get("regions") or []))
            ]
            annotation = ImageAnnotation(picture, split_of(picture, file))
            yield _Entry(annotation, _attributes(image.get("file_attributes")), regions)


def _of_csv(tree: FileTree, file: File) -> Iterator[_Entry]:
    """Read one region per row. An image with a faulty row is skipped, as it lacks an object."""
    if not (table := read_table(tree, file)):
        return
    titles = ("fileattributes", "regionshapeattributes", "regionattributes")
    columns, entries, faulty = list(map(table.column, titles)), dict[str, _Entry](), set[str]()
    for where, row, picture, split in table.entries(tree):
        try:
            of_file, shape, of_region = (
                {k.lower(): v for k, v in json.loads((n is not None and row[n]) or "{}").items()}
                for n in columns
            )
        except (ValueError, AttributeError):
            faulty.add(picture.name)
            tree.log.skipped[picture.name] = f"{where}: its attributes are not valid JSON"
            continue
        entry = _Entry(ImageAnnotation(picture, split), _attributes(of_file), [])
        entry = entries.setdefault(picture.name, entry)
        entry.regions.extend([_Region(shape, _attributes(of_region))] if shape else [])
    yield from (entry for name, entry in entries.items() if name not in faulty)


def _values(given: Any) -> list[Any]:
    """Return the items as a list. Version 1 stores regions in a dict, and version 2 in a list."""
    return list(given.values() if isinstance(given, dict) else given)


def _attributes(given: Record | None) -> dict[str, list[str]]:
    """Return each attribute's values. A checkbox stores a dict of ticks, other controls text."""
    found = {}
    for title, value in (given or {}).items():
        values = [key for key in value if value[key]] if isinstance(value, dict) else [value]
        found[title] = [text for each in values if each is not None and (text := str(each).strip())]
    return found


def _annotations(
    tree: FileTree, entries: list[_Entry], title: str, has_regions: bool
) -> Iterator[ImageAnnotation]:
    """Yield the labelled images. VIA also lists images that nobody has annotated yet."""
    log = tree.log
    for annotation, attributes, regions in entries:
        annotation.tags = [] if has_regions else attributes.get(title, [])
        with log.skipping(), parsing(annotation.picture.name, "VIA's"):
            for shape, own in regions:
                name, *others = own.get(title) or [UNNAMED]
                log.unused["further classes of a region"] += len(others)
                with annotation.adding(is_crowd({key: "".join(own[key]) for key in own})):
                    if not _add(annotation, shape, name):
                        log.unused["lines and other shapes without an area"] += 1
            if annotation.shapes or annotation.points or annotation.tags:
                yield annotation


def _add(annotation: ImageAnnotation, shape: Record, name: str) -> bool:
    def values(*keys: str) -> np.ndarray:
        return numbers([shape[key] for key in keys], f"a {shape['name']}")

    match str(shape["name"]).strip().lower():
        case "rect":
            corner = values("x", "y")
            annotation.add_box(name, [*corner, *(corner + values("width", "height"))])
        case "circle":
            annotation.add_polygon(name, ellipse(values("cx", "cy"), list(values("r", "r"))))
        case "ellipse":
            points = ellipse(centre := values("cx", "cy"), list(values("rx", "ry")))
            (radians,) = numbers([shape.get("theta") or 0], "an ellipse")
            annotation.add_polygon(name, turned(points, np.degrees(radians), centre))
        case "point":
            annotation.points.append(Point(name, [*values("cx", "cy"), 2]))
        case "polygon" | "polyline" as kind:
            across, down = (numbers(shape[f"all_points_{axis}"], f"a {kind}") for axis in "xy")
            if across.shape != down.shape:
                raise ValueError(f"a {kind} has {across.size} values of x and {down.size} of y")
            points = np.column_stack([across, down])
            if len(points) < 3 or (kind == "polyline" and (points[0] != points[-1]).any()):
                return False
            annotation.add_polygon(name, points)
        case _:
            raise ValueError(f"VIA has no shape called {shorten(shape['name'])}")
    return True
