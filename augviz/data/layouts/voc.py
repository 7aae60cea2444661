"""Pascal VOC: an XML file of boxes an image, and palette masks of classes and of objects."""

from functools import partial
from typing import NamedTuple
from xml.etree.ElementTree import Element, ParseError

import numpy as np
from defusedxml import DefusedXmlException, ElementTree

from augviz.data.files import MAX_SIDECAR_BYTES, File, UnreadableError
from augviz.data.index import Index, Marks, Photo, Thing
from augviz.data.layouts.conventions import (
    numbers,
    pairing_key,
    photos_by_key,
    split_named,
    split_of,
    stated_size,
)
from augviz.data.layouts.names import read_names
from augviz.data.masks import IGNORED, MaskCode, work_out_code
from augviz.data.outlines import trace
from augviz.data.progress import track
from augviz.data.tree import Tree
from augviz.sizes import Size

_CLASSES = [
    *("background", "aeroplane", "bicycle", "bird", "boat", "bottle", "bus", "car", "cat", "chair"),
    *("cow", "diningtable", "dog", "horse", "motorbike", "person", "pottedplant", "sheep", "sofa"),
    *("train", "tvmonitor"),
]
_CORNERS = ("xmin", "ymin", "xmax", "ymax")


class _Sheet(NamedTuple):
    """What one XML file says."""

    names: list[str]
    boxes: list[np.ndarray]
    size: Size | None = None


def read(tree: Tree) -> Index | None:
    if not tree.beside(".xml") and not any("segmentationclass" in f.lower() for f in tree.folders):
        return None
    everything = tree.pictures + tree.other_pictures
    classes, objects = (
        {pairing_key(file): file for file in everything if role in file.folder.lower().split("/")}
        for role in ("segmentationclass", "segmentationobject")
    )
    pictures = photos_by_key(tree.pictures)
    pictures = {
        key: f for key, f in pictures.items() if f not in (classes.get(key), objects.get(key))
    }
    sheets = _sheets(tree, pictures)
    if not tree.chosen:
        labelled = (pictures[key] for key in classes if key in pictures)
        sheets = {file.name: (file, _Sheet([], [])) for file in labelled} | sheets
    if not sheets:
        return None

    names = read_names(tree)
    used = sorted({name for _, sheet in sheets.values() for name in sheet.names})
    standard = _CLASSES if classes and used and set(used) <= set(_CLASSES) else []
    listed = names.classes or standard or (["background"] if classes and used else [])
    class_names = listed + [name for name in used if name not in listed]
    labels = {name: number for number, name in enumerate(class_names)}
    (code, notice), splits = work_out_code(list(classes.values()), names.colours), _splits(tree)
    photos = []
    for file, sheet in sheets.values():
        key, own = pairing_key(file), tuple(labels[name] for name in sheet.names)
        marks = partial(_marks, sheet, own, classes.get(key), objects.get(key), code)
        photos.append(
            Photo(file.name, file, "", splits.get(file.stem) or split_of(file), own, marks)
        )
    has_outlines = bool(objects and (classes or used))
    index = Index(
        photos, class_names, bool(used) or has_outlines or not classes, has_outlines, bool(classes)
    )
    if notice:
        index.notices.append(notice)
    if classes and len(used) > 1 and not (names.classes or standard):
        index.notices.append(
            "Nothing says which class each mask value is, so masks and boxes may number them "
            "differently. List them in the masks' order in class_names.txt."
        )
    if classes and (bare := sum(pairing_key(file) not in classes for file, _ in sheets.values())):
        index.notices.append(f"Images without a mask get one that is all {IGNORED}: {bare:,}.")
    return index


def _sheets(tree: Tree, pictures: dict[tuple[str, str], File]) -> dict[str, tuple[File, _Sheet]]:
    sheets = {}
    files = tree.annotations(".xml")
    for file in track(files, "Reading annotations", len(files)):
        with tree.skipping():
            if (root := _parsed(file)).tag == "annotation":
                # The file's own name is surer than the one inside, which goes stale on renaming.
                stated = file.stem if tree.has_stem(file.stem) else root.findtext("filename")
                picture = pictures.get(pairing_key(file)) or tree.find(
                    stated or file.stem, file.folder
                )
                sheets[picture.name] = picture, _sheet(file, root)
    return sheets


def _parsed(file: File) -> Element:
    try:
        root: Element = ElementTree.fromstring(file.read(MAX_SIDECAR_BYTES).lstrip())
    except DefusedXmlException:
        raise UnreadableError(file.name, "it defines XML entities, which are not read") from None
    except (ParseError, LookupError, ValueError) as error:
        if isinstance(error, UnreadableError):
            raise
        raise UnreadableError(file.name, f"it is not valid XML: {error}") from None
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2].lower()
    return root


def _sheet(file: File, root: Element) -> _Sheet:
    names, boxes = [], []
    try:
        for number, thing in enumerate(root.findall("object"), start=1):
            fields = {key: thing.findtext(f"bndbox/{key}") for key in _CORNERS}
            for key, text in (fields | {"name": thing.findtext("name")}).items():
                if not (text or "").strip():
                    raise ValueError(f"object {number} has no <{key}>")
            names.append(thing.findtext("name", "").strip())
            boxes.append(numbers(list(fields.values()), f"the box of object {number}"))
        height, width = (root.findtext(f"size/{key}", "").strip() for key in ("height", "width"))
        size = stated_size(height, width, "<size>")
    except ValueError as error:
        raise UnreadableError(file.name, str(error)) from None
    return _Sheet(names, boxes, size)


def _splits(tree: Tree) -> dict[str, str]:
    splits: dict[str, str] = {}
    for file in tree.beside(".txt"):
        if "imagesets" in file.folder.lower() and (split := split_named(file.stem)):
            with tree.skipping():
                splits = dict.fromkeys(map(str.strip, file.text().splitlines()), split) | splits
    return splits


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
        return Marks(things, sheet.size, mask=mask)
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
    return Marks(things, sheet.size or Size(*instances.shape), mask=mask)


def _outlined(thing: Thing, polygons: list[np.ndarray]) -> Thing:
    """Objects are numbered in the order of their boxes, but not by every tool."""
    points, (low, high) = np.concatenate(polygons), np.reshape(thing.box or (), (2, 2))
    error = np.abs([points.min(axis=0) - low, points.max(axis=0) - high])
    return thing._replace(polygons=polygons) if (error <= (high - low) / 4 + 5).all() else thing
