"""Read COCO's panoptic labels: a PNG file for each image, whose colours encode segment ids."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from augviz.data.annotations import masks
from augviz.data.decoding.images import opened
from augviz.data.metadata.index import ParsedLabels, ParsedObject
from augviz.data.storage.files import File, UnreadableError, parsing
from augviz.sizes import Size


def parse_segments(
    file: File, segments: Sequence[dict[str, Any]], labels: Mapping[str, int], stuff: set[str]
) -> ParsedLabels:
    """Read one image's segments as a class mask, objects and crowds.

    Every segment except a crowd goes into the mask. It is also an object, unless its category is in
    `stuff`.
    """
    with opened(file) as image:
        ids = np.asarray(image.convert("RGB"), np.int32) @ np.array([1, 2**8, 2**16], np.int32)
    is_byte = max(labels.values(), default=0) < masks.IGNORED
    mask = np.full(ids.shape, masks.IGNORED, np.uint8) if is_byte else np.full_like(ids, -1)
    objects, crowds = list[ParsedObject](), list[ParsedObject]()
    with parsing(file.name, "COCO's"):
        for segment in segments:
            id, category = int(segment["id"]), str(segment["category_id"])
            if category not in labels:
                raise UnreadableError(file.name, f"the category {category} is not in 'categories'")
            obj = ParsedObject(labels[category], pixels=partial(_pixels, ids, id))
            if segment.get("iscrowd") and category not in stuff:
                crowds.append(obj)
                continue
            mask[ids == id] = labels[category]
            if category not in stuff:
                objects.append(obj)
    return ParsedLabels(objects, Size(*ids.shape), mask=mask, crowds=crowds)


def _pixels(ids: np.ndarray, id: int, _: Size) -> np.ndarray:
    return ids == id
