"""Infer what a box's four numbers mean when the file format does not say."""

from collections.abc import Collection
from contextlib import suppress

import numpy as np

from augviz.data.annotations.boxes import IN_PIXELS
from augviz.data.annotations.units import LARGEST_FRACTION
from augviz.data.decoding.images import read_header
from augviz.data.layouts.named_labels import ImageAnnotation
from augviz.data.metadata.index import spread
from augviz.data.metadata.reading_log import ReadingLog
from augviz.data.storage.files import UnreadableError
from augviz.errors import DataError

_TO_CORNERS = {name: each.to_corners for name, each in IN_PIXELS.items()}
_SAMPLE_SIZE, _SLACK = 50, 0.02
_ENOUGH_BOXES, _MANY_MISFITS = 20, 0.2


def usual_for(fields: Collection[str]) -> str:
    """Guess the box format from field names: COCO's "bbox" is xywh, torchvision's "boxes" xyxy.

    The result starts with "?", which marks it as a guess for `settle`.
    """
    return "?xyxy" if {"box", "boxes"} & set(fields) else "?xywh"


def settle(annotations: list[ImageAnnotation], log: ReadingLog, known: str) -> None:
    """Choose the box format, and convert all boxes to corners in place.

    `known` is the name of a format. If it starts with "?", it is a guess that only breaks ties
    between the formats under which the boxes fit their images.
    """
    boxed = [annotation for annotation in annotations if annotation.shapes]
    if not boxed:
        return
    in_fractions = all(np.abs(_boxes(annotation)).max() <= LARGEST_FRACTION for annotation in boxed)
    candidates = sorted(_TO_CORNERS, key=lambda name: name != known.lstrip("?"))
    is_sure = not known.startswith("?")
    if not is_sure:
        if in_fractions and known == "?xywh":
            candidates = ["cxcywh", "xyxy", "xywh", "yxyx"]
        fitting = _fitting(candidates, boxed, in_fractions)
        is_sure = not set(fitting[1:]) - {"yxyx"}
        candidates = fitting + (candidates if is_sure else [])
    matrix = _TO_CORNERS[log.choose("box_format", candidates, is_sure)]
    for annotation in boxed:
        boxes = zip(annotation.shapes, (_boxes(annotation) @ matrix).tolist(), strict=True)
        annotation.shapes = [s._replace(obj=s.obj._replace(box=box)) for s, box in boxes]
        annotation.in_fractions = in_fractions


def as_corners(box: np.ndarray, box_format: str) -> list[float]:
    return (box @ _TO_CORNERS[box_format]).tolist()


def of_coco(log: ReadingLog, name: str, boxes: np.ndarray, limits: np.ndarray) -> str:
    """Return the box format of a COCO file.

    The format is xywh, unless the boxes only fit their images in another one, as happens after a
    faulty conversion. `limits` holds the width and height of each box's image.
    """
    if not len(boxes):
        return "xywh"
    in_fractions = np.abs(boxes).max() <= LARGEST_FRACTION
    shares = _shares_that_fit(boxes, np.ones_like(limits) if in_fractions else limits)
    others = [other for other in ("xyxy", "cxcywh") if shares[other] >= 1 - _SLACK]
    misfits = 1 - shares["xywh"]
    if in_fractions:
        is_other = misfits > _SLACK
    else:
        is_other = misfits > _MANY_MISFITS and len(boxes) >= _ENOUGH_BOXES
    if is_other and others[1:] and not log.options.box_format:
        raise DataError(
            f"The boxes of {name} do not fit their images as COCO's xywh. They fit as xyxy and as "
            "cxcywh. Choose with box_format= or --box-format."
        )
    return log.choose("box_format", [*(others if is_other else ()), "xywh"], is_sure=True)


def _boxes(annotation: ImageAnnotation) -> np.ndarray:
    return np.array([shape.obj.box for shape in annotation.shapes], np.float64)


def _fitting(
    candidates: list[str], annotations: list[ImageAnnotation], in_fractions: bool
) -> list[str]:
    """Return the formats under which the most boxes have an area and lie inside their images."""
    boxes, limits = [np.zeros((1, 4))], [np.ones((1, 2))]
    for annotation in spread(annotations, _SAMPLE_SIZE):
        with suppress(UnreadableError):
            size = (
                (1, 1)
                if in_fractions
                else (annotation.size or read_header(annotation.picture).size)
            )
            boxes.append(_boxes(annotation))
            limits.append(np.tile(size[::-1], (len(annotation.shapes), 1)))
    shares = _shares_that_fit(np.concatenate(boxes), np.concatenate(limits))
    return [name for name in candidates if shares[name] >= max(shares.values()) - _SLACK]


def _shares_that_fit(given: np.ndarray, limit: np.ndarray) -> dict[str, float]:
    def share(name: str) -> float:
        low, high = np.split(given @ _TO_CORNERS[name], 2, axis=1)
        fits = (low < high) & (low >= -_SLACK * limit) & (high <= (1 + _SLACK) * limit)
        return float(fits.all(axis=1).mean())

    return {name: share(name) for name in _TO_CORNERS}
