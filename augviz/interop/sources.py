"""The files that a user's dataset read, as a collection for the grid and the other jobs."""

import os
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
from imagecodecs import png_encode

from augviz.data.collection import Collection
from augviz.data.files import File, suffix_of
from augviz.data.images import read_header
from augviz.data.index import Index, Joints, Marks, Photo, Thing
from augviz.data.layouts.names import numbered
from augviz.data.listing import printable
from augviz.data.opening import open_path
from augviz.data.tree import Tree
from augviz.errors import DataError
from augviz.interop.guest.outputs import as_classes
from augviz.interop.messages import Source, Survey, Surveyed
from augviz.sizes import Size
from augviz.text import counted

_MOST_ANNOTATION_BYTES, _MOST_TRIED = 500 * 10**6, 6
_MOST_MASK_CLASSES = 255


def collection_of(
    survey: Survey, title: str, given: Collection | None
) -> tuple[Collection, dict[str, Source]]:
    """With each photo's source, by its name. `given` may hold their boxes and joints."""
    labelled = _labelled(survey, given) if survey.has_boxes or survey.joints else None
    by_path = _by_path(labelled) if labelled else {}
    colours = _colours_in([each.mask for each in survey.samples if each.mask is not None])
    photos, sources, classes = [], {}, survey.mask_classes
    for name, each in zip(_names(survey.samples), survey.samples, strict=True):
        things, mask = [], None
        if labelled and each.path and (photo := by_path.get(os.path.realpath(each.path))):
            things = _things(labelled, photo, survey.joints)
        if each.mask is not None and survey.mask_classes:
            mask = as_classes(each.mask if colours is None else np.searchsorted(colours, each.mask))
            classes = max(classes, int(np.where(mask == 255, 0, mask).max()) + 1)
        file = File(name, Path(each.path).stat().st_size, each.path) if each.path else None
        if not file:
            content = bytes(png_encode(each.picture, level=1))
            file = File(f"{name}.png", len(content), content)
        if mask is not None and not _has_shape_of(mask, read_header(file).size):
            mask = None
        marks = partial(Marks, things, mask=mask)
        photos.append(Photo(name, file, objects=(0,) * len(things), marks=marks))
        sources[name] = each.source

    joints = Joints(tuple(numbered([], survey.joints)))
    if labelled and len(labelled.index.joints.names) == survey.joints:
        joints = labelled.index.joints
    index = Index(
        sorted(photos), ["object"] * bool(survey.has_boxes or survey.joints), joints=joints
    )
    index.has_boxes, index.has_masks = survey.has_boxes, bool(survey.mask_classes)
    index.mask_names = numbered([], min(classes, _MOST_MASK_CLASSES)) if index.has_masks else None
    if len(photos) < survey.total:
        index.notices.append(f"These are {len(photos):,} of its {counted(survey.total, 'sample')}.")
    if labelled:
        index.notices.append(f"The labels on the sources are read from {labelled.title}.")
    index.notices += survey.failures[:3]
    return Collection(title, Tree([], stated=index)), sources


def _names(samples: list[Surveyed]) -> list[str]:
    """From the folder that all files are in. One that serves several samples gets numbers."""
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
    """In order, if the masks are painted in colours."""
    if not masks or max(each.max() for each in masks) < 2**16:
        return None
    return np.unique(np.concatenate([np.unique(each) for each in masks]))


def _has_shape_of(mask: np.ndarray, size: Size) -> bool:
    return abs(mask.shape[0] * size.width - mask.shape[1] * size.height) <= max(size)


def _labelled(survey: Survey, given: Collection | None) -> Collection | None:
    """The annotations that their code opened, as augviz reads them."""
    if not (paths := [os.path.realpath(each.path) for each in survey.samples if each.path]):
        return None

    def attempts() -> Iterator[Collection]:
        yield from [given] if given else []
        folder = Path(os.path.commonpath([Path(each).parent for each in paths]))
        for path, images in list(_places(survey.annotations, paths, folder))[:_MOST_TRIED]:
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
    """What to open, with the folder of its images."""
    stems = {Path(each).stem for each in photos}
    if sidecars := [each for each in files if Path(each).stem in stems]:
        yield Path(os.path.commonpath([folder, Path(sidecars[0]).resolve().parent])), None
    whole = [Path(each) for each in files if Path(each).stem not in stems]
    whole = [each for each in whole if suffix_of(each.name) != ".txt" and each.is_file()]
    # The name of a split's folder is usually in its file's name too.
    for file in sorted(whole[::-1], key=lambda each: folder.name not in each.name):
        if file.stat().st_size <= _MOST_ANNOTATION_BYTES:
            yield file, folder


def _by_path(collection: Collection) -> dict[str, Photo]:
    on_disk = ((getattr(photo.source, "place", None), photo) for photo in collection.index.photos)
    return {os.path.realpath(place): photo for place, photo in on_disk if isinstance(place, str)}


def _things(collection: Collection, photo: Photo, joints: int) -> list[Thing]:
    """With its crowds, which their code may keep."""
    with suppress(DataError):
        objects = collection.labels(photo, paint=False).objects
        assert objects
        things = [
            Thing(0, box.tolist(), keypoints=points if len(points) == joints else None)
            for box, points in zip(objects.boxes, objects.keypoints, strict=True)
        ]
        crowds = photo.marks().crowds if photo.marks else ()
        return things + [Thing(0, each.box) for each in crowds if each.box is not None]
    return []
