"""Read Pascal VOC: an XML file of boxes per image, and palette masks of classes and objects."""

from functools import partial
from typing import NamedTuple
from xml.etree.ElementTree import Element

import numpy as np

from augviz.data.annotations.masks import IGNORED, MaskCode
from augviz.data.annotations.outlines import trace
from augviz.data.layouts.names import read_names
from augviz.data.layouts.paired import code_for
from augviz.data.metadata.conventions import is_crowd, numbers, pairing_key, split_of, stated_size
from augviz.data.metadata.index import Index, Marks, Photo, Thing
from augviz.data.progress import track
from augviz.data.scanning.tree import Tree
from augviz.data.storage.files import MAX_SIDECAR_BYTES, File, UnreadableError
from augviz.sizes import Size
from augviz.text import composed

_CLASSES = [
    *("background", "aeroplane", "bicycle", "bird", "boat", "bottle", "bus", "car", "cat", "chair"),
    *("cow", "diningtable", "dog", "horse", "motorbike", "person", "pottedplant", "sheep", "sofa"),
    *("train", "tvmonitor"),
]
_UNUSED = {"part": "parts of objects", "polygon": "polygons", "robndbox": "turned boxes"}
_CORNERS = ("xmin", "ymin", "xmax", "ymax")


class _Sheet(NamedTuple):
    """The contents of one XML file."""

    names: list[str]
    boxes: list[np.ndarray]
    size: Size | None = None
    crowds: frozenset[int] = frozenset()
    """The indices of the boxes that are crowds."""


def read(tree: Tree) -> Index | None:
    classes = tree.masks.of if "segmentationclass" in tree.masks.name.lower() else {}
    if not tree.beside(".xml") and not classes:
        return None
    sets = (tree.masks, *tree.spare_masks)
    objects = next((each.of for each in sets if "segmentationobject" in each.name.lower()), {})
    sheets = _sheets(tree)
    if not tree.chosen:
        labelled = (file for file in tree.pictures if file.name in classes)
        sheets = {file.name: (file, _Sheet([], [])) for file in labelled} | sheets
    if not sheets:
        return None

    names = read_names(tree)
    used = sorted({name for _, sheet in sheets.values() for name in sheet.names})
    if names.classes:
        used = names.classes + [name for name in used if name not in names.classes]
    shared = tree.log.numbering.of("classes", used, is_stated=bool(names.classes))
    used = shared if any(sheet.names for _, sheet in sheets.values()) else []
    standard = _CLASSES if classes and used and set(used) <= set(_CLASSES) else []
    listed = names.classes or standard or (["background"] if classes and used else [])
    # A list of names keeps its order, because the masks' values follow that order.
    class_names = listed + [name for name in used if name not in listed]
    class_names = class_names if classes else shared
    labels = {name: number for number, name in enumerate(class_names)}
    has_outlines = bool(objects and (classes or used))
    index = Index([], class_names, bool(used) or has_outlines or not classes, has_outlines)
    code = code_for(tree, index, list(classes.values()), names) if classes else MaskCode()
    tree.log.take(*objects.values() if has_outlines else ())
    for name, (file, sheet) in sheets.items():
        own = tuple(labels[each] for each in sheet.names)
        marks = partial(_marks, sheet, own, classes.get(name), objects.get(name), code)
        own = tuple(label for number, label in enumerate(own) if number not in sheet.crowds)
        photo = Photo(name, file, "", split_of(file), own, marks, has_crowds=bool(sheet.crowds))
        index.photos.append(photo)
    if classes and len(used) > 1 and not (names.classes or standard):
        index.mask_names = []
        index.notices.append(
            "Nothing says which class each mask value is, so those go by their numbers. List the "
            "classes in the masks' order in class_names.txt."
        )
    if classes and (bare := len(sheets.keys() - classes.keys())):
        index.notices.append(f"Images without a mask get one that is all {IGNORED}: {bare:,}.")
    return index


def _sheets(tree: Tree) -> dict[str, tuple[File, _Sheet]]:
    sheets, pictures = {}, {pairing_key(file): file for file in tree.pictures}
    files = tree.annotations(".xml")
    for file in track(files, "Reading annotations", len(files)):
        with tree.log.skipping():
            if (root := file.xml(MAX_SIDECAR_BYTES)).tag == "annotation":
                # Prefer the XML file's own name. The name inside it goes stale when files are
                # renamed.
                stated = file.stem if tree.has_stem(file.stem) else root.findtext("filename")
                picture = pictures.get(pairing_key(file)) or tree.find(
                    stated or file.stem, file.folder
                )
                sheets[picture.name] = picture, _sheet(file, root)
                tree.log.take(file)
                for tag, what in _UNUSED.items():
                    tree.log.unused[what] += len(root.findall(f"object/{tag}"))
    return sheets


def _sheet(file: File, root: Element) -> _Sheet:
    names, boxes = [], []
    try:
        for number, thing in enumerate(root.findall("object"), start=1):
            fields = {key: thing.findtext(f"bndbox/{key}") for key in _CORNERS}
            for key, text in (fields | {"name": thing.findtext("name")}).items():
                if not (text or "").strip():
                    raise ValueError(f"object {number} has no <{key}>")
            names.append(composed(thing.findtext("name", "").strip()))
            boxes.append(numbers(list(fields.values()), f"the box of object {number}"))
        height, width = (root.findtext(f"size/{key}", "").strip() for key in ("height", "width"))
        size = stated_size(height, width, "<size>")
    except ValueError as error:
        raise UnreadableError(file.name, str(error)) from None
    crowds = (n for n, thing in enumerate(root.findall("object")) if _is_crowd(thing))
    return _Sheet(names, boxes, size, frozenset(crowds))


def _is_crowd(thing: Element) -> bool:
    """Whether an object is a crowd. Converters mark that with a tag, and CVAT with an attribute."""
    attributes = thing.iterfind("attributes/attribute")
    flags = {each.findtext("name", ""): each.findtext("value") for each in attributes}
    return is_crowd(flags | {each.tag: each.text for each in thing})


def _marks(
    sheet: _Sheet,
    labels: tuple[int, ...],
    classes: File | None,
    objects: File | None,
    code: MaskCode,
) -> Marks:
    things = [Thing(label, list(box)) for label, box in zip(labels, sheet.boxes, strict=True)]
    mask = code.read(classes) if classes else None
    if objects is None:
        return _with_crowds_apart(Marks(things, sheet.size, mask=mask), sheet)
    instances = MaskCode().read(objects)
    if mask is not None and mask.shape != instances.shape:
        raise UnreadableError(objects.name, "it is not of the class mask's size")
    for number in sorted(set(np.unique(instances).tolist()) - {0, IGNORED}):
        pixels = instances == number
        if not labels and mask is not None:
            label = int(np.bincount(mask[pixels].clip(min=0)).argmax())
            things.append(Thing(label, polygons=trace(pixels)))
        elif number <= len(labels) and (sheet.size or instances.shape) == instances.shape:
            things[number - 1] = _outlined(things[number - 1], trace(pixels))
    return _with_crowds_apart(Marks(things, sheet.size or Size(*instances.shape), mask=mask), sheet)


def _with_crowds_apart(marks: Marks, sheet: _Sheet) -> Marks:
    things = [thing for number, thing in enumerate(marks.things) if number not in sheet.crowds]
    return marks._replace(things=things, crowds=[marks.things[n] for n in sorted(sheet.crowds)])


def _outlined(thing: Thing, polygons: list[np.ndarray]) -> Thing:
    """Attach polygons to an object if they match its box.

    Object masks should be numbered in the order of the boxes, but not every tool does so.
    """
    points, (low, high) = np.concatenate(polygons), np.reshape(thing.box or (), (2, 2))
    error = np.abs([points.min(axis=0) - low, points.max(axis=0) - high])
    return thing._replace(polygons=polygons) if (error <= (high - low) / 4 + 5).all() else thing
