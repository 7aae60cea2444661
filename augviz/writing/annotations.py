"""Convert one output image's labels to the `Annotation` that every output layout starts from."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from augviz.data.annotations.outlines import parts_of, trace
from augviz.data.annotations.units import in_pixels
from augviz.data.collection import Collection
from augviz.data.metadata.index import ParsedLabels, ParsedObject, Photo
from augviz.data.samples import Labels
from augviz.sizes import Size

_LEAST_SIDE = 0.5
"""The smallest side of a box that is written, in pixels. Trainers refuse boxes without an area."""


class Annotation(NamedTuple):
    """The size and labels of one image that is to be written."""

    size: Size
    objects: Sequence[ParsedObject] = ()
    """The objects, in pixels. Each has a box."""
    crowds: Sequence[ParsedObject] = ()
    mask: np.ndarray | None = None
    original: Photo | None = None
    """The source photo, if the image is that photo itself and not an augmented copy."""


def of_output(labels: Labels, size: Size, is_oriented: bool) -> Annotation:
    """Return an augmented image's labels, clipped to the image and without dropped objects."""
    if not (instances := labels.objects):
        return Annotation(size, mask=labels.mask)
    boxes = instances.boxes.clip(0, size[::-1] * 2)
    kept = (instances.classes >= 0) & (boxes[:, 2:] - boxes[:, :2] >= _LEAST_SIDE).all(axis=1)
    rings, boxes = instances.true_outlines[kept], boxes[kept]
    every: Sequence[Sequence[np.ndarray]] = [()] * len(boxes)
    if is_oriented:  # a clipped oriented box would not be a rectangle
        every = [[ring] if ring.any() else [] for ring in rings]
    elif rings.shape[1]:
        every = [_within(parts, box) for parts, box in zip(parts_of(rings), boxes, strict=True)]
    rows = zip(
        instances.classes[kept].tolist(),
        boxes.tolist(),
        every,
        instances.keypoints[kept],
        strict=True,
    )
    objects = [ParsedObject(label, box, own, keypoints=joints) for label, box, own, joints in rows]
    return Annotation(size, objects, mask=labels.mask)


def of_photo(collection: Collection, photo: Photo) -> Annotation:
    """Return an original photo's labels, with its crowds and every point of its polygons."""
    header, index = collection.header(photo), collection.index
    labels = collection.labels(photo, paint=True).only(collection.kinds)
    placed = of_output(labels, header.size, index.is_oriented)
    parsed = photo.parse_labels() if photo.parse_labels else ParsedLabels()
    if header.orientation != 1 or parsed.size not in (None, header.size) or not labels.objects:
        return placed
    parsed = in_pixels(parsed, header.size, index.in_fractions)
    objects = [
        _with_polygons(each, header.size)._replace(box=box.tolist(), keypoints=joints)
        for each, box, joints in zip(
            parsed.objects, labels.objects.boxes, labels.objects.keypoints, strict=True
        )
    ]
    crowds = [each for each in parsed.crowds if each.box is not None]
    return placed._replace(objects=objects, crowds=crowds)


def _with_polygons(obj: ParsedObject, size: Size) -> ParsedObject:
    return obj._replace(polygons=trace(obj.pixels(size))) if obj.pixels else obj


def _within(parts: list[list[float]], box: np.ndarray) -> list[np.ndarray]:
    """Clip an outline to its box. Ops move the whole outline, but only the box is visible."""
    cut = (_cut(np.reshape(part, (-1, 2)), box) for part in parts)
    return [each for each in cut if len(each) > 2 and np.ptp(each, axis=0).all()]


def _cut(ring: np.ndarray, box: np.ndarray) -> np.ndarray:
    """Clip a polygon to a box by the Sutherland-Hodgman algorithm, one side at a time."""
    for side, edge in enumerate(box):
        depths = (ring[:, side % 2] - edge) * (1 if side < 2 else -1)
        if (depths > -1e-3).all():
            continue
        following, later = np.roll(ring, -1, axis=0), np.roll(depths, -1)
        crosses = depths * later < 0
        shares = depths / np.where(crosses, depths - later, 1)
        points = np.stack([ring, ring + shares[:, None] * (following - ring)], axis=1)
        ring = points[np.column_stack([depths >= 0, crosses])]
    return ring
