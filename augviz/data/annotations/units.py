"""Convert label coordinates to pixels.

Some formats, such as YOLO, store fractions of the image's size. Some files hold fractions although
their format calls for pixels, and this module detects them.
"""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from augviz.data.metadata.index import Marks, Photo, Thing, spread
from augviz.data.storage.files import UnreadableError
from augviz.sizes import Size

LARGEST_FRACTION = 1.5
"""Coordinates up to this are fractions, since no real object lies so close to the corner."""
SURELY_PIXELS = 3
_SMALLEST_SIDE, _LOOKED_AT = 8, 20


def are_in_fractions(photos: Sequence[Photo]) -> bool:
    """Whether a dataset holds fractions throughout, although its format calls for pixels."""
    found = False
    for photo in spread([photo for photo in photos if photo.objects], _LOOKED_AT):
        with suppress(UnreadableError):
            marks = photo.marks() if photo.marks else Marks()
            values = np.concatenate(_by_kind(marks))
            if marks.in_shares or np.abs(values).max(initial=0) > LARGEST_FRACTION:
                return False
            found |= bool((values % 1).any())
    return found


def in_pixels(marks: Marks, size: Size, others_are_fractions: bool) -> Marks:
    """Return the labels with all coordinates in pixels.

    Boxes, polygons and keypoints are judged separately, because some converters scale only one of
    them. A box such as 0, 0, 1, 1 may be the whole image or one pixel, so `others_are_fractions`,
    which describes the rest of the dataset, decides.
    """
    if not (marks.things or marks.crowds or marks.ignored):
        return marks._replace(in_shares=False)

    def scale_of(values: np.ndarray) -> np.ndarray:
        largest = np.abs(values).max(initial=0)
        if marks.in_shares:
            are_fractions = largest <= SURELY_PIXELS
        else:
            has_decimals = values.size > 2 and bool((values % 1).any())
            is_small = largest <= LARGEST_FRACTION and min(size) > _SMALLEST_SIDE
            are_fractions = is_small and (others_are_fractions or has_decimals)
        return np.array(size[::-1]) if are_fractions else np.ones(2)

    of_boxes, of_polygons, of_joints = map(scale_of, _by_kind(marks))

    across, down = of_boxes.tolist()

    def scaled(thing: Thing) -> Thing:
        box, joints = thing.box, thing.keypoints
        return thing._replace(
            box=None
            if box is None
            else [box[0] * across, box[1] * down, box[2] * across, box[3] * down],
            polygons=[polygon * of_polygons for polygon in thing.polygons],
            keypoints=None if joints is None else joints * np.append(of_joints, 1),
        )

    return marks._replace(
        things=list(map(scaled, marks.things)),
        crowds=list(map(scaled, marks.crowds)),
        ignored=[polygon * of_polygons for polygon in marks.ignored],
        in_shares=False,
    )


def _by_kind(marks: Marks) -> list[np.ndarray]:
    """Return three flat arrays: the coordinates of the boxes, polygons and visible keypoints."""
    things = [*marks.things, *marks.crowds]
    boxes = [thing.box for thing in things if thing.box is not None]
    polygons = [polygon for thing in things for polygon in thing.polygons] + list(marks.ignored)
    joints = [own[own[:, 2] > 0, :2] for thing in things if (own := thing.keypoints) is not None]
    return [
        np.ravel(boxes),
        *(np.concatenate([[], *map(np.ravel, own)]) for own in (polygons, joints)),
    ]
