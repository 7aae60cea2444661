"""Read Pascal VOC: an XML file of boxes per image, and palette masks of classes and objects."""

from functools import partial
from typing import NamedTuple
from xml.etree.ElementTree import Element

import numpy as np

from augviz.data.annotations.masks import IGNORED, MaskEncoding
from augviz.data.annotations.outlines import trace
from augviz.data.layouts.names import read_names
from augviz.data.layouts.paired import encoding_for
from augviz.data.metadata.conventions import is_crowd, numbers, pairing_key, split_of, stated_size
from augviz.data.metadata.index import Index, ParsedLabels, ParsedObject, Photo
from augviz.data.progress import track
from augviz.data.scanning.tree import FileTree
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


class _XmlAnnotation(NamedTuple):
    """The contents of one XML file."""

    names: list[str]
    boxes: list[np.ndarray]
    size: Size | None = None
    crowds: frozenset[int] = frozenset()
    """The indices of the boxes that are crowds."""


def read(tree: FileTree) -> Index | None:
    classes = tree.masks.of if "segmentationclass" in tree.masks.name.lower() else {}
    if not tree.files_of_kind(".xml") and not classes:
        return None
    sets = (tree.masks, *tree.other_masks)
    instance_masks = next(
        (each.of for each in sets if "segmentationobject" in each.name.lower()), {}
    )
    annotations = _annotations(tree)
    if not tree.chosen:
        labelled = (file for file in tree.pictures if file.name in classes)
        annotations = {file.name: (file, _XmlAnnotation([], [])) for file in labelled} | annotations
    if not annotations:
        return None

    names = read_names(tree)
    used = sorted({name for _, annotation in annotations.values() for name in annotation.names})
    if names.classes:
        used = names.classes + [name for name in used if name not in names.classes]
    shared = tree.log.numbering.of("classes", used, is_stated=bool(names.classes))
    used = shared if any(annotation.names for _, annotation in annotations.values()) else []
    standard = _CLASSES if classes and used and set(used) <= set(_CLASSES) else []
    listed = names.classes or standard or (["background"] if classes and used else [])
    # A list of names keeps its order, because the masks' values follow that order.
    class_names = listed + [name for name in used if name not in listed]
    class_names = class_names if classes else shared
    labels = {name: number for number, name in enumerate(class_names)}
    has_outlines = bool(instance_masks and (classes or used))
    index = Index([], class_names, bool(used) or has_outlines or not classes, has_outlines)
    code = encoding_for(tree, index, list(classes.values()), names) if classes else MaskEncoding()
    tree.log.take(*instance_masks.values() if has_outlines else ())
    for name, (file, annotation) in annotations.items():
        own = tuple(labels[each] for each in annotation.names)
        parse_labels = partial(
            _parse_labels, annotation, own, classes.get(name), instance_masks.get(name), code
        )
        own = tuple(label for number, label in enumerate(own) if number not in annotation.crowds)
        photo = Photo(
            name, file, "", split_of(file), own, parse_labels, has_crowds=bool(annotation.crowds)
        )
        index.photos.append(photo)
    if classes and len(used) > 1 and not (names.classes or standard):
        index.mask_names = []
        index.notices.append(
            "Nothing says which class each mask value is, so those go by their numbers. List the "
            "classes in the masks' order in class_names.txt."
        )
    if classes and (bare := len(annotations.keys() - classes.keys())):
        index.notices.append(f"Images without a mask get one that is all {IGNORED}: {bare:,}.")
    return index


def _annotations(tree: FileTree) -> dict[str, tuple[File, _XmlAnnotation]]:
    annotations, pictures = {}, {pairing_key(file): file for file in tree.pictures}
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
                annotations[picture.name] = picture, _annotation(file, root)
                tree.log.take(file)
                for tag, what in _UNUSED.items():
                    tree.log.unused[what] += len(root.findall(f"object/{tag}"))
    return annotations


def _annotation(file: File, root: Element) -> _XmlAnnotation:
    names, boxes = [], []
    try:
        for number, element in enumerate(root.findall("object"), start=1):
            fields = {key: element.findtext(f"bndbox/{key}") for key in _CORNERS}
            for key, text in (fields | {"name": element.findtext("name")}).items():
                if not (text or "").strip():
                    raise ValueError(f"object {number} has no <{key}>")
            names.append(composed(element.findtext("name", "").strip()))
            boxes.append(numbers(list(fields.values()), f"the box of object {number}"))
        height, width = (root.findtext(f"size/{key}", "").strip() for key in ("height", "width"))
        size = stated_size(height, width, "<size>")
    except ValueError as error:
        raise UnreadableError(file.name, str(error)) from None
    crowds = (n for n, element in enumerate(root.findall("object")) if _is_crowd(element))
    return _XmlAnnotation(names, boxes, size, frozenset(crowds))


def _is_crowd(element: Element) -> bool:
    """Whether an object is a crowd. Converters mark that with a tag, and CVAT with an attribute."""
    attributes = element.iterfind("attributes/attribute")
    flags = {each.findtext("name", ""): each.findtext("value") for each in attributes}
    return is_crowd(flags | {each.tag: each.text for each in element})


def _parse_labels(
    annotation: _XmlAnnotation,
    labels: tuple[int, ...],
    classes: File | None,
    instance_mask: File | None,
    code: MaskEncoding,
) -> ParsedLabels:
    objects = [
        ParsedObject(label, list(box)) for label, box in zip(labels, annotation.boxes, strict=True)
    ]
    mask = code.read(classes) if classes else None
    if instance_mask is None:
        return _with_crowds_apart(ParsedLabels(objects, annotation.size, mask=mask), annotation)
    instances = MaskEncoding().read(instance_mask)
    if mask is not None and mask.shape != instances.shape:
        raise UnreadableError(instance_mask.name, "it is not of the class mask's size")
    for number in sorted(set(np.unique(instances).tolist()) - {0, IGNORED}):
        pixels = instances == number
        if not labels and mask is not None:
            label = int(np.bincount(mask[pixels].clip(min=0)).argmax())
            objects.append(ParsedObject(label, polygons=trace(pixels)))
        elif number <= len(labels) and (annotation.size or instances.shape) == instances.shape:
            objects[number - 1] = _outlined(objects[number - 1], trace(pixels))
    return _with_crowds_apart(
        ParsedLabels(objects, annotation.size or Size(*instances.shape), mask=mask), annotation
    )


def _with_crowds_apart(parsed: ParsedLabels, annotation: _XmlAnnotation) -> ParsedLabels:
    objects = [obj for number, obj in enumerate(parsed.objects) if number not in annotation.crowds]
    return parsed._replace(
        objects=objects, crowds=[parsed.objects[n] for n in sorted(annotation.crowds)]
    )


def _outlined(obj: ParsedObject, polygons: list[np.ndarray]) -> ParsedObject:
    """Attach polygons to an object if they match its box.

    Object masks should be numbered in the order of the boxes, but not every tool does so.
    """
    points, (low, high) = np.concatenate(polygons), np.reshape(obj.box or (), (2, 2))
    error = np.abs([points.min(axis=0) - low, points.max(axis=0) - high])
    return obj._replace(polygons=polygons) if (error <= (high - low) / 4 + 5).all() else obj
