"""Give the parts of a tuple, such as (image, mask), the names that they would have in a dict."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from PIL import Image

from augviz.errors import DataError, shorten

TARGET, MAP = "target", "label map"


def names_of(parts: Sequence[Any]) -> list[str]:
    names = ["images"]
    has_boxes = any(hasattr(part, "format") and hasattr(part, "canvas_size") for part in parts)
    for place, part in enumerate(parts[1:], start=1):
        name = _name_of(part, has_boxes)
        if name in names and name != "labels":
            raise DataError(
                f"Its tuple has two parts that could be its '{name}'. Return a dict, whose keys "
                "say what each part is."
            )
        names.append(name if name and name not in names else f"part {place}")
    return names


def is_records(value: Any) -> bool:
    return isinstance(value, list | tuple) and all(isinstance(each, Mapping) for each in value)


def _name_of(part: Any, has_boxes: bool) -> str:
    """The key that this part of a tuple would have in a dict, or "" if it just passes through."""
    if part is None or isinstance(part, str | bytes):
        return ""
    if isinstance(part, Mapping) or (is_records(part) and not (has_boxes and not part)):
        return TARGET
    if hasattr(part, "canvas_size"):  # torchvision's BoundingBoxes and KeyPoints
        return "boxes" if hasattr(part, "format") else "keypoints"
    if isinstance(part, list | tuple) and not all(map(_is_single, part)):
        raise DataError(
            f"Its tuple holds {shorten(part)}, which would not move with the image. Return a "
            "dict, with keys such as 'image', 'mask' and 'boxes'."
        )
    if isinstance(part, Image.Image) or np.ndim(part) > 1:
        return "masks" if has_boxes and np.ndim(part) == 3 else MAP
    return "labels"


def _is_single(value: Any) -> bool:
    return not (isinstance(value, Mapping | list | tuple | Image.Image) or np.ndim(value))
