"""Convert label coordinates to pixels.

Some formats, such as YOLO, store fractions of the image's size. Some files hold fractions although
their format calls for pixels, and this module detects them.
"""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from augviz.data.metadata.index import ParsedLabels, ParsedObject, Photo, spread
from augviz.data.storage.files import UnreadableError
from augviz.sizes import Size

LARGEST_FRACTION = 1.5
"""Coordinates up to this are fractions, since no real object lies so close to the corner."""
SURELY_PIXELS = 3
_SMALLEST_SIDE, _SAMPLE_SIZE = 8, 20


def are_in_fractions(photos: Sequence[Photo]) -> bool:
    """Whether a dataset holds fractions throughout, although its format calls for pixels."""
    found = False
    for photo in spread([photo for photo in photos if photo.objects], _SAMPLE_SIZE):
        with suppress(UnreadableError):
            parsed = photo.parse_labels() if photo.parse_labels else ParsedLabels()
            values = np.concatenate(_by_kind(parsed))
            if parsed.in_fractions or np.abs(values).max(initial=0) > LARGEST_FRACTION:
                return False
            found |= bool((values % 1).any())
    return found


def in_pixels(parsed: ParsedLabels, size: Size, others_are_fractions: bool) -> ParsedLabels:
    """Return the labels with all coordinates in pixels.

    Boxes, polygons and keypoints are judged separately, because some converters scale only one of
    them. A box such as 0, 0, 1, 1 may be the whole image or one pixel, so `others_are_fractions`,
    which describes the rest of the dataset, decides.
    """
    if not (parsed.objects or parsed.crowds or parsed.ignored):
        return parsed._replace(in_fractions=False)

    def scale_of(values: np.ndarray) -> np.ndarray:
        largest = np.abs(values).max(initial=0)
        if parsed.in_fractions:
            are_fractions = largest <= SURELY_PIXELS
        else:
            has_decimals = values.size > 2 and bool((values % 1).any())
            is_small = largest <= LARGEST_FRACTION and min(size) > _SMALLEST_SIDE
            are_fractions = is_small and (others_are_fractions or has_decimals)
        return np.array(size[::-1]) if are_fractions else np.ones(2)

    of_boxes, of_polygons, of_joints = map(scale_of, _by_kind(parsed))

    across, down = of_boxes.tolist()

    def scaled(obj: ParsedObject) -> ParsedObject:
        box, joints = obj.box, obj.keypoints
        return obj._replace(
            box=None
            if box is None
            else [box[0] * across, box[1] * down, box[2] * across, box[3] * down],
            polygons=[polygon * of_polygons for polygon in obj.polygons],
            keypoints=None if joints is None else joints * np.append(of_joints, 1),
        )

    return parsed._replace(
        objects=list(map(scaled, parsed.objects)),
        crowds=list(map(scaled, parsed.crowds)),
        ignored=[polygon * of_polygons for polygon in parsed.ignored],
        in_fractions=False,
    )


def _by_kind(parsed: ParsedLabels) -> list[np.ndarray]:
    """Return three flat arrays: the coordinates of the boxes, polygons and visible keypoints."""
    objects = [*parsed.objects, *parsed.crowds]
    boxes = [obj.box for obj in objects if obj.box is not None]
    polygons = [polygon for obj in objects for polygon in obj.polygons] + list(parsed.ignored)
    joints = [own[own[:, 2] > 0, :2] for obj in objects if (own := obj.keypoints) is not None]
    return [
        np.ravel(boxes),
        *(np.concatenate([[], *map(np.ravel, own)]) for own in (polygons, joints)),
    ]
