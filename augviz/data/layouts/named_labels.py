"""Build an index from labels that give classes and keypoints by name, as annotation tools do.

A reader fills one `ImageAnnotation` for each image. `index_of` then numbers the classes and
keypoints.
"""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np

from augviz.data.layouts.competing_files import Source, choose_label_sources
from augviz.data.layouts.names import class_list
from augviz.data.metadata.conventions import flip_pairs, split_of
from augviz.data.metadata.index import MAX_JOINTS, Index, Joints, ParsedLabels, ParsedObject, Photo
from augviz.data.metadata.reading_log import ReadingLog
from augviz.data.progress import track
from augviz.data.storage.files import File
from augviz.sizes import Size
from augviz.text import composed

UNNAMED = "object"


class Shape(NamedTuple):
    """An object whose class is still a name. Shapes and points of one `group` belong together."""

    name: str
    obj: ParsedObject
    group: Hashable = None
    is_turned_box: bool = False
    is_crowd: bool = False


class Point(NamedTuple):
    """A named keypoint that is not yet attached to an object."""

    name: str
    place: Sequence[float]
    """The x, y and visibility."""
    group: Hashable = None
    """The group of the object that the point belongs to."""


@dataclass(slots=True)
class ImageAnnotation:
    """One image's labels, with classes and keypoints still given by name."""

    picture: File
    split: str = ""
    size: Size | None = None
    in_fractions: bool = False
    shapes: list[Shape] = field(default_factory=list)
    points: list[Point] = field(default_factory=list)
    tags: list[str] = field(default_factory=list)
    """The classes of the whole image."""
    ignored: list[np.ndarray] = field(default_factory=list)
    is_scored: bool = False

    @contextmanager
    def adding(self, is_crowd: bool) -> Iterator[None]:
        """If `is_crowd`, mark the shapes added in this block as crowds and drop its points."""
        start, points = len(self.shapes), len(self.points)
        yield
        if is_crowd:
            self.shapes[start:] = [shape._replace(is_crowd=True) for shape in self.shapes[start:]]
            del self.points[points:]

    def add_box(self, name: str, box: Sequence[float], group: Hashable = None) -> None:
        self.shapes.append(Shape(name, ParsedObject(0, list(box)), group))

    def add_polygon(
        self, name: str, points: np.ndarray, group: Hashable = None, is_turned_box: bool = False
    ) -> None:
        """Add a polygon. Polygons with the same name and group become parts of one object."""
        for number, shape in enumerate(self.shapes if group is not None else ()):
            is_same = (composed(shape.name), shape.group) == (composed(name), group)
            if is_same and shape.obj.pixels is None:
                obj = shape.obj._replace(polygons=[*shape.obj.polygons, points])
                self.shapes[number] = shape._replace(obj=obj, is_turned_box=False)
                return
        self.shapes.append(Shape(name, ParsedObject(0, polygons=[points]), group, is_turned_box))


def ellipse(centre: Sequence[float] | np.ndarray, radii: Sequence[float] | float) -> np.ndarray:
    circle = np.exp(2j * np.pi * np.arange(32) / 32).view(float).reshape(-1, 2)
    return circle * radii + centre


def turned(points: np.ndarray, degrees: float, about: np.ndarray) -> np.ndarray:
    """Rotate points about a centre, clockwise on the screen."""
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return (points - about) @ np.array([[cos, sin], [-sin, cos]]) + about


def combine_files(
    log: ReadingLog, files: dict[str, tuple[File, list[ImageAnnotation]]]
) -> list[ImageAnnotation]:
    """Combine the annotations of several files, except files that label the same images again."""
    sources = [
        Source(name, [file], [s.picture.name for s in own], any(s.is_scored for s in own))
        for name, (file, own) in files.items()
    ]
    return [
        annotation for name in choose_label_sources(log, sources) for annotation in files[name][1]
    ]


def index_of(
    annotations: list[ImageAnnotation],
    listed: list[str],
    log: ReadingLog,
    are_ids: bool | None = False,
) -> Index:
    """Number the classes and keypoints of these annotations, and return the dataset's index.

    The `listed` classes come first, in their order. `class_list` explains `are_ids`.
    """
    by_picture: dict[str, ImageAnnotation] = {}
    for annotation in annotations:
        is_repeat = by_picture.setdefault(annotation.picture.name, annotation) is not annotation
        log.unused["duplicate annotations of an image"] += is_repeat
    annotations = list(by_picture.values())
    for annotation in annotations:
        annotation.points = [
            point._replace(name=composed(point.name)) for point in annotation.points
        ]
    met = dict.fromkeys(point.name for annotation in annotations for point in annotation.points)
    joints = tuple(log.numbering.of("joints", met, is_stated=True))[:MAX_JOINTS]
    if joints:
        are_counted = any(_repeats_a_joint(annotation) for annotation in annotations)
        for annotation in annotations:
            _join_points(annotation, joints, are_counted)
    shapes = [shape for annotation in annotations for shape in annotation.shapes]
    outlined = [shape for shape in shapes if shape.obj.polygons or shape.obj.pixels]
    has_class = all(
        own.tags and all(s.name == own.tags[0] for s in own.shapes) for own in annotations
    )
    keeps_tags = has_class or not shapes
    used = {shape.name for shape in shapes}
    used |= {tag for annotation in annotations for tag in annotation.tags if keeps_tags}
    names, number_of = class_list(used, listed, log.numbering, are_ids)
    index = Index([], names, has_boxes=bool(shapes), has_outlines=bool(outlined))
    index.is_oriented = bool(outlined) and all(shape.is_turned_box for shape in outlined)
    index.joints = Joints(joints, flip_pairs(joints))
    for annotation in track(annotations, "Indexing labels", len(annotations)):
        # An image with several classes gets none, since any one would penalise the others.
        picture, own = annotation.picture, {number_of[tag] for tag in annotation.tags if keeps_tags}
        log.unused["classes of whole images, beside objects"] += len(annotation.tags) * (
            not keeps_tags
        )
        log.unused["classes of images that have several"] += len(own) * (len(own) > 1)
        objects, crowds = list[ParsedObject](), list[ParsedObject]()
        for shape in annotation.shapes:
            obj = shape.obj._replace(label=number_of[shape.name])
            (crowds if shape.is_crowd else objects).append(obj)
        parse_labels = partial(
            ParsedLabels,
            objects,
            annotation.size,
            annotation.in_fractions,
            None,
            annotation.ignored,
            crowds,
        )
        index.photos.append(
            Photo(
                picture.name,
                picture,
                names[own.pop()] if len(own) == 1 else "",
                composed(annotation.split) or split_of(picture),
                tuple(obj.label for obj in objects),
                parse_labels if shapes else None,
                has_crowds=bool(crowds),
            )
        )
    return index


def _repeats_a_joint(annotation: ImageAnnotation) -> bool:
    loose = Counter(point.name for point in annotation.points if point.group is None)
    return max(loose.values(), default=0) > 1


def _join_points(annotation: ImageAnnotation, joints: tuple[str, ...], are_counted: bool) -> None:
    """Attach each point to an object as one of its keypoints.

    A point goes to the object of its group, or else to the smallest object around it that lacks
    that joint. The remaining points form one new object. If they `are_counted`, like heads in a
    crowd, each becomes an object of its own.
    """
    places = {name: number for number, name in enumerate(joints)}
    given = [np.zeros((len(joints), 3)) for _ in annotation.shapes]
    bounds = sorted(_bounds(annotation), key=lambda each: np.prod(each[2] - each[1]))
    groups = {
        shape.group: n for n, shape in enumerate(annotation.shapes) if shape.group is not None
    }
    for name, place, group in annotation.points:
        if (joint := places.get(name)) is None:
            continue
        around = (n for n, low, high in bounds if ((low <= place[:2]) & (place[:2] <= high)).all())
        owners = [groups[group]] if group in groups and group is not None else []
        owners = owners or ([*around, groups.get(None, -1)] if group is None else [])
        owner = next((n for n in owners if n >= 0 and not given[n][joint, 2]), None)
        if owner is None:
            owner, is_alone = len(given), are_counted and group is None
            annotation.shapes.append(Shape(name if is_alone else UNNAMED, ParsedObject(0), group))
            given.append(np.zeros((len(joints), 3)))
            groups |= {} if is_alone else {group: owner}
        given[owner][joint] = place
    annotation.shapes = [
        shape._replace(obj=shape.obj._replace(keypoints=own))
        for shape, own in zip(annotation.shapes, given, strict=True)
    ]


def _bounds(annotation: ImageAnnotation) -> list[tuple[int, np.ndarray, np.ndarray]]:
    found = []
    for number, shape in enumerate(annotation.shapes):
        box, polygons = shape.obj.box, shape.obj.polygons
        parts = [np.reshape(box, (2, 2))] if box else list(polygons)
        if parts and not shape.is_crowd:
            points = np.concatenate(parts)
            found.append((number, points.min(axis=0), points.max(axis=0)))
    return found
