"""Catch labels under a name that augviz would pass through, and so leave wrong without a word."""

import warnings
from collections.abc import Collection

from augviz.engine.labels.spatial import BOXES, MASKS
from augviz.errors import DataError, shorten
from augviz.policy import Policy

_MISTAKEN = {
    "images": ("image", "img", "x", "pixel_values"),
    "labels": ("label", "y", "target", "targets", "class", "classes"),
    MASKS: ("mask", "masks", "segmentation_mask", "segmentation"),
    BOXES: ("bbox", "bboxes", "boxes", "bounding_box"),
    "images_b": ("image_b", "image2", "img2", "images2"),
    "flow": ("flows", "optical_flow"),
}


def check_keys(keys: Collection[str], policy: Policy, training: bool) -> None:
    for wanted, others in _MISTAKEN.items():
        found = next((key for key in keys if str(key).lower() in (wanted, *others)), None)
        if wanted in keys or found is None:
            continue
        advice = f"Rename {shorten(found)} to '{wanted}'."
        if wanted == "images":
            raise DataError(f"The key 'images' is missing. {advice}")
        if wanted != "labels":
            warnings.warn(f"{shorten(found)} does not move with the images. {advice}", stacklevel=2)
        elif training and policy.partners:
            raise DataError(
                f"The policy mixes images, and there is no key 'labels' to mix. {advice}"
            )
