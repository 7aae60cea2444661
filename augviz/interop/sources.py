"""Make a `Collection` from the files that a user's dataset read, or from images in memory."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from imagecodecs import png_encode

from augviz.data.annotations.masks import IGNORED
from augviz.data.collection import Collection
from augviz.data.decoding.images import read_header
from augviz.data.layouts.names import numbered
from augviz.data.metadata.index import Index, Joints, ParsedLabels, ParsedObject, Photo
from augviz.data.samples import Labels, Sample
from augviz.data.scanning.listing import printable
from augviz.data.scanning.tree import FileTree
from augviz.data.sources.opening import open_path
from augviz.data.storage.files import File, suffix_of
from augviz.errors import DataError
from augviz.interop.introspection.outputs import as_classes, returned
from augviz.interop.introspection.pictures import NoPicture, as_rgb, values_of
from augviz.interop.messages import DatasetScan, ScannedSample, Source
from augviz.sizes import Size
from augviz.text import counted

_MOST_ANNOTATION_BYTES, _MOST_TRIED = 500 * 10**6, 6
_MOST_MASK_CLASSES = 255


def collection_of(
    scan: DatasetScan, title: str, given: Collection | None
) -> tuple[Collection, dict[str, Source]]:
    """Return a scanned dataset's photos, and the `Source` of each by its name.

    Boxes and keypoints come from `given` if it holds the same photos, and otherwise from the
    annotation files that the dataset opened.
    """
    labelled = _labelled(scan, given) if scan.has_boxes or scan.joints else None
    by_path = _by_path(labelled) if labelled else {}
    colours = _colours_in([each.mask for each in scan.samples if each.mask is not None])
    photos, sources, classes = [], {}, scan.mask_classes
    for name, each in zip(_names(scan.samples), scan.samples, strict=True):
        things, mask = [], None
        if labelled and each.path and (photo := by_path.get(os.path.realpath(each.path))):
            things = _things(labelled, photo, scan.joints)
        if each.mask is not None and scan.mask_classes:
            mask = as_classes(each.mask if colours is None else np.searchsorted(colours, each.mask))
            classes = max(classes, int(np.where(mask == IGNORED, 0, mask).max()) + 1)
        file = File.at(Path(each.path), name) if each.path else _as_file(name, each.picture)
        if mask is not None and not _has_shape_of(mask, read_header(file).size):
            mask = None
        parse_labels = partial(ParsedLabels, things, mask=mask)
        photos.append(Photo(name, file, objects=(0,) * len(things), parse_labels=parse_labels))
        sources[name] = each.source

    joints = Joints(tuple(numbered([], scan.joints)))
    if labelled and len(labelled.index.joints.names) == scan.joints:
        joints = labelled.index.joints
    index = Index(sorted(photos), ["object"] * bool(scan.has_boxes or scan.joints), joints=joints)
    index.has_boxes, index.has_masks = scan.has_boxes, bool(scan.mask_classes)
    index.mask_names = numbered([], min(classes, _MOST_MASK_CLASSES)) if index.has_masks else None
    if len(photos) < scan.total:
        index.notices.append(f"These are {len(photos):,} of its {counted(scan.total, 'sample')}.")
    if labelled:
        index.notices.append(f"The labels on the sources are read from {labelled.title}.")
    index.notices += scan.failures[:3]
    return Collection(title, FileTree([], stated=index)), sources


def collection_in_memory(given: Iterable[Any], title: str) -> Collection:
    """Collect samples, or images with or without labels in any form that a dataset may return."""
    photos, index, top = [], Index([]), -1
    for number, each in enumerate(given):
        name, picture, (objects, mask, _) = _unpacked(each, number)
        things = []
        if objects:
            index.class_names, index.has_boxes = (
                ["object"],
                index.has_boxes or bool(objects.boxes.any()),
            )
            index.joints = Joints(
                tuple(numbered(list(index.joints.names), objects.keypoints.shape[1]))
            )
            pairs = zip(objects.boxes, objects.keypoints, strict=True)
            things = [
                ParsedObject(0, box.tolist() if box.any() else None, keypoints=own)
                for box, own in pairs
            ]
        if mask is not None:
            index.has_masks, top = True, max(top, int(np.where(mask == IGNORED, 0, mask).max()))
        parse_labels = partial(ParsedLabels, things, mask=mask)
        photos.append(
            Photo(
                name, _as_file(name, picture), objects=(0,) * len(things), parse_labels=parse_labels
            )
        )
    if not photos:
        raise DataError("There are no images in 'data'.")
    index.photos = photos
    index.mask_names = numbered([], min(top + 1, _MOST_MASK_CLASSES)) if index.has_masks else None
    return Collection(title, FileTree([], stated=index))


def _unpacked(given: Any, number: int) -> tuple[str, np.ndarray, Labels]:
    if isinstance(given, Sample):
        return given.name, given.image, given.labels
    try:
        image, labels, *_ = returned(given)
    except NoPicture as error:
        raise DataError(f"Item {number} of 'data' is no image, but {error}.") from None
    return f"image {number}", as_rgb(values_of(image)), labels


def _as_file(name: str, picture: np.ndarray) -> File:
    content = bytes(png_encode(picture, level=1))
    return File(f"{name}.png", len(content), content)


def _names(samples: list[ScannedSample]) -> list[str]:
    """Name each photo by its path below the common folder, adding the index if a name repeats."""
    folders = [str(Path(each.name).parent) for each in samples if each.name]
    top = Path(os.path.commonpath(folders)) if folders else Path()
    names = [
        printable(Path(each.name).relative_to(top).as_posix()) if each.name else "sample"
        for each in samples
    ]
    uses = Counter([*names, "sample"])
    pairs = zip(names, samples, strict=True)
    return [name if uses[name] == 1 else f"{name} #{each.source.number}" for name, each in pairs]


def _colours_in(masks: list[np.ndarray]) -> np.ndarray | None:
    """Return the sorted colours of the masks, or None if they hold class numbers."""
    if not masks or max(each.max() for each in masks) < 2**16:
        return None
    return np.unique(np.concatenate([np.unique(each) for each in masks]))


def _has_shape_of(mask: np.ndarray, size: Size) -> bool:
    return abs(mask.shape[0] * size.width - mask.shape[1] * size.height) <= max(size)


def _labelled(scan: DatasetScan, given: Collection | None) -> Collection | None:
    """Open the annotations that the user's code read, if they cover most of the photos."""
    if not (paths := [os.path.realpath(each.path) for each in scan.samples if each.path]):
        return None

    def attempts() -> Iterator[Collection]:
        yield from [given] if given else []
        folder = Path(os.path.commonpath([Path(each).parent for each in paths]))
        for path, images in list(_places(scan.annotations, paths, folder))[:_MOST_TRIED]:
            with suppress(DataError):
                yield open_path(path, images)

    for each in attempts():
        has_objects = {"boxes", "keypoints"} & set(each.kinds)
        if has_objects and len(_by_path(each).keys() & paths) > len(set(paths)) / 2:
            return each
    return None


def _places(
    files: list[str], photos: list[str], folder: Path
) -> Iterator[tuple[Path, Path | None]]:
    """Yield the annotation paths to try, the likeliest first, each with its image folder."""
    stems = {Path(each).stem for each in photos}
    if sidecars := [each for each in files if Path(each).stem in stems]:
        own = Path(sidecars[0]).resolve().parent
        yield Path(os.path.commonpath([folder, own])), None
        yield own, folder
    whole = [Path(each) for each in files if Path(each).stem not in stems]
    whole = [each for each in whole if suffix_of(each.name) != ".txt" and each.is_file()]

    def nearness(file: Path) -> tuple[int, bool]:
        """Prefer the file nearest to the photos, since other splits may use the same names."""
        return len(os.path.commonpath([file, folder])), folder.name in file.name

    for file in sorted(whole, key=nearness, reverse=True):
        if file.stat().st_size <= _MOST_ANNOTATION_BYTES:
            yield file, folder


def _by_path(collection: Collection) -> dict[str, Photo]:
    on_disk = ((getattr(photo.source, "place", None), photo) for photo in collection.index.photos)
    return {os.path.realpath(place): photo for place, photo in on_disk if isinstance(place, str)}


def _things(collection: Collection, photo: Photo, joints: int) -> list[ParsedObject]:
    """Return a photo's objects, including crowd boxes, which the user's code may keep."""
    with suppress(DataError):
        objects = collection.labels(photo, paint=False).objects
        assert objects
        things = [
            ParsedObject(0, box.tolist(), keypoints=points if len(points) == joints else None)
            for box, points in zip(objects.boxes, objects.keypoints, strict=True)
        ]
        crowds = photo.parse_labels().crowds if photo.parse_labels else ()
        return things + [ParsedObject(0, each.box) for each in crowds if each.box is not None]
    return []
