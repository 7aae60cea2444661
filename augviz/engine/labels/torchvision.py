"""Read torchvision's `BoundingBoxes`, which carry their own format."""

from typing import Any

import numpy as np

from augviz.errors import DataError


def as_corners(boxes: Any) -> Any:
    """Convert `BoundingBoxes` to left, top, right and bottom. Return anything else unchanged."""
    if isinstance(boxes, list | tuple) and any(map(_format_of, boxes)):
        return [as_corners(each) for each in boxes]
    if not (format := _format_of(boxes)):
        return boxes
    values = np.asarray(boxes)
    first, second = values[..., :2], values[..., 2:]
    if format == "XYXY":
        return values
    if format == "XYWH":
        return np.concatenate([first, first + second], axis=-1)
    if format == "CXCYWH":
        return np.concatenate([first - second / 2, first + second / 2], axis=-1)
    raise DataError(
        f"Boxes in the format {format} are rotated, and 'boxes' are upright. Give the four corners "
        "of each as its 'outlines', and the upright box around them as its box."
    )


def _format_of(value: Any) -> str:
    """Return the format of `BoundingBoxes`, or "". It is duck-typed, as PyTorch may be absent."""
    return getattr(getattr(value, "format", None), "name", "") * hasattr(value, "canvas_size")
