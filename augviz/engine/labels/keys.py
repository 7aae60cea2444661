"""Find labels that a batch holds under a name that is not augviz's, such as `bboxes`.

Such a key would pass through unchanged while the images move, which would leave its labels wrong.
"""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from augviz.engine.labels.spatial import BOXES, FLOW, FRAME_B, KEYPOINTS, MASKS, OUTLINES
from augviz.errors import DataError, shorten
from augviz.ops import Kind
from augviz.policy import Policy
from augviz.policy.labels import keeping_labels
from augviz.policy.steps import acting, for_evaluation

_IMAGES = ("images", "image", "img", "x", "pixel_values")
_CLASSES = ("labels", "label", "y", "target", "targets", "class", "classes")
_SPATIAL = {
    MASKS: ("mask", "masks", "segmentation_mask", "segmentation", "seg"),
    BOXES: ("bbox", "bboxes", "box", "boxes", "bounding_box"),
    OUTLINES: ("outline", "polygon", "polygons"),
    KEYPOINTS: ("keypoint", "landmarks", "joints"),
    FRAME_B: ("image_b", "image2", "img2", "images2"),
    FLOW: ("flows", "optical_flow"),
}
_MEANT = {name: key for key, others in _SPATIAL.items() for name in (key, *others)}
_OF_TORCHVISION = {"Mask": MASKS, "BoundingBoxes": BOXES, "KeyPoints": KEYPOINTS}
_MAP = re.compile(r"mask|seg|label|annotation|truth|depth|disparity|trimap|weight|^gt$")
"""A key that matches this is taken for labels if it has a value for each pixel."""
_PASSES_THROUGH = re.compile(r"^(orig|raw|augviz_)")
_FORMS = {
    MASKS: "with a class index for each pixel",
    BOXES: "a dict of 'boxes' as left, top, right and bottom in pixels, and their 'labels'",
    OUTLINES: "with x and y in pixels",
    KEYPOINTS: "with x and y in pixels, and visibility",
    FRAME_B: "shaped as the images",
    FLOW: "with x and y in pixels",
}


def mask_key(batch: Mapping[str, Any]) -> str:
    """Return the key of the masks. A name such as `mask` counts if it has a value per pixel."""
    named = (key for key in batch if _MEANT.get(str(key).lower()) == MASKS and MASKS not in batch)
    return next((key for key in named if _is_per_pixel(batch[key], batch.get("images"))), MASKS)


def policy_for(batch: Mapping[str, Any], policy: Policy) -> Policy:
    """Return the policy with a `fit` that suits the labels in this batch or example."""
    keys = mask_key(batch), BOXES, OUTLINES, KEYPOINTS, FLOW
    return keeping_labels(policy) if any(batch.get(key) is not None for key in keys) else policy


def renamed(batch: Mapping[str, Any], old: str, new: str) -> dict[str, Any]:
    return {new if key == old else key: value for key, value in batch.items()}


def refuse_mistaken_keys(batch: Mapping[str, Any], policy: Policy, training: bool) -> None:
    """Raise a `DataError` if a key seems to hold images or labels under another name."""

    def instead_of(names: tuple[str, ...]) -> str:
        found = (key for key in batch if str(key).lower() in names and names[0] not in batch)
        return next((f"Rename {shorten(key)} to '{names[0]}'." for key in found), "")

    if advice := instead_of(_IMAGES):
        raise DataError(f"The key 'images' is missing. {advice}")
    if training and policy.partners and (advice := instead_of(_CLASSES)):
        raise DataError(f"The policy mixes images, and there is no key 'labels' to mix. {advice}")
    for found, key in _spatial_among(batch, batch.get("images")):
        if _moves_pixels(policy, training):
            raise DataError(
                f"{found} would stay as it is while the images move. Give it as '{key}', "
                f"{_FORMS[key]}. To have it pass through, begin its name with 'original'."
            )


def _spatial_among(
    batch: Mapping[str, Any], images: Any, within: str = ""
) -> Iterator[tuple[str, str]]:
    for key, value in batch.items():
        name, shown = str(key).lower().removeprefix("gt_"), shorten(key) + within
        first = _first_in(value)
        if key == BOXES and not within and isinstance(value, Mapping):
            beside = {own: value[own] for own in value.keys() - {"boxes", "labels"}}
            yield from _spatial_among(beside, images, f" in {shown}")
        elif value is None or (key in _SPATIAL and not within) or _PASSES_THROUGH.search(name):
            continue
        elif meant := _MEANT.get(name) or _OF_TORCHVISION.get(type(first).__name__):
            yield shown, meant
        elif (name in _CLASSES or _MAP.search(name)) and _is_per_pixel(value, images):
            yield shown, MASKS
        elif isinstance(first, Mapping):
            yield from _spatial_among(first, images, f" in {shown}")


def _first_in(value: Any) -> Any:
    """Return the first item within nested lists, skipping the lists that are empty."""
    if isinstance(value, list | tuple):
        return next((own for each in value if (own := _first_in(each)) is not None), None)
    return value


def _moves_pixels(policy: Policy, training: bool) -> bool:
    steps = acting(policy.steps if training else for_evaluation(policy.steps))
    moves = (step.op.kind is not Kind.PIXELS or step.op.resizes for step in steps)
    return bool(policy.size or policy.source_size) or any(moves)


def _is_per_pixel(value: Any, images: Any) -> bool:
    if isinstance(images, list | tuple) and isinstance(value, list | tuple) and images and value:
        value, images = value[0], images[0]  # they may differ in size
    shape, pixels = _shape(value), _shape(images)[:-1]
    shape = shape[:-1] if len(shape) > len(pixels) and shape[-1] == 1 else shape
    agree = (None in sides or sides[0] == sides[1] for sides in zip(shape, pixels, strict=True))
    return len(shape) == len(pixels) > 1 and all(agree)


def _shape(value: Any) -> tuple[int | None, ...]:
    """Return the shape of an array, a tensor or a tensor's spec, or () if it is unknown."""
    try:
        return tuple(value.shape if hasattr(value, "shape") else np.shape(value))
    except (TypeError, ValueError):
        return ()
