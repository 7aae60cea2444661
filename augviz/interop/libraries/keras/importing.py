"""Rules that translate Keras layers into steps. They read each layer's `get_config()`."""

from typing import Any

import numpy as np

from augviz.interop.importing import sizing
from augviz.interop.importing.draft import Draft, Fragment
from augviz.interop.importing.shared_rules import only, span
from augviz.ops.registry import Hook
from augviz.sizes import Size

_BORDERS = {"constant": "constant", "nearest": "edge"}


def common_arguments(draft: Draft, fragment: Fragment, arguments: dict[str, Any]) -> None:
    """Read the fill, interpolation and value range, which many layers take in the same way."""
    if (mode := arguments.get("fill_mode")) and "height" not in arguments:  # Resizing rarely pads
        fragment.set_fill(
            draft.levels(arguments["fill_value"]).tolist(), _BORDERS.get(mode, "reflect")
        )
        fragment.differs(
            "The policy mirrors the border about the last pixel.", mode not in _BORDERS
        )
        fragment.set_interpolation(arguments["interpolation"])
    if stated := arguments.get("value_range"):
        fragment.differs(
            "It acts on the picture here. Its value_range is not that of the values it gets.",
            not np.allclose([draft.levels(end) - 255 * n for n, end in enumerate(stated)], 0),
        )


def _cropping(crop: Hook) -> Hook:
    def rule(draft: Draft, fragment: Fragment, height: int, width: int) -> None:
        is_smaller = not draft.size or draft.size.height < height or draft.size.width < width
        fragment.differs("The policy pads a smaller photo, and does not enlarge it.", is_smaller)
        crop(draft, fragment, Size(height, width))

    return rule


def _flip(fragment: Fragment, mode: str) -> None:
    """Keras uses one draw for both axes, and flipping both is a rotation by 180 degrees."""
    if mode == "horizontal_and_vertical":
        fragment.step("rotate90", turns=2, p=0.5)
    else:
        fragment.step(f"{mode}_flip", p=0.5)


def _zoom(fragment: Fragment, height_factor: Any) -> None:
    fragment.step("zoom", factor=1 / np.add(span(height_factor), 1)[::-1])
    fragment.differs(
        "The policy zooms both axes by one uniform factor. In Keras its inverse is uniform."
    )


def _resizing(
    draft: Draft,
    fragment: Fragment,
    height: int,
    width: int,
    interpolation: str,
    crop_to_aspect_ratio: bool = False,
    pad_to_aspect_ratio: bool = False,
    antialias: bool = False,
) -> None:
    size = Size(height, width)
    if pad_to_aspect_ratio:
        fragment.step("letterbox", size=size)
        fragment.set_fill(0)
        draft.size = size
    elif crop_to_aspect_ratio and not draft.size:
        draft.size, draft.settings["source_size"] = size, list(size)
    else:
        fragment.differs(
            "The policy stretches the image, and does not crop it.", crop_to_aspect_ratio
        )
        sizing.resize(draft, fragment, size, interpolation, antialias)


def _contrast(fragment: Fragment, factor: Any) -> None:
    low, high = factor if isinstance(factor, list) else (factor, factor)
    fragment.step(
        "color_jitter", brightness=0, saturation=1, hue=0, contrast=[max(1 - low, 0), 1 + high]
    )


RULES: dict[str, Hook] = {
    "InputLayer": lambda: None,
    "RandomFlip": _flip,
    "RandomRotation": lambda fragment, factor: fragment.step(
        "rotate", degrees=np.multiply(span(factor), 360)
    ),
    "RandomTranslation": lambda fragment, height_factor, width_factor: fragment.step(
        "translate", x=span(width_factor), y=span(height_factor)
    ),
    "RandomZoom": _zoom,
    "RandomCrop": _cropping(sizing.random_crop),
    "CenterCrop": _cropping(sizing.centre_crop),
    "AutoContrast": only("autocontrast"),
    "Resizing": _resizing,
    "RandomContrast": _contrast,
    "RandomBrightness": lambda fragment, factor: fragment.step(
        "levels", gain=1, offset=np.multiply(span(factor), 255)
    ),
    "RandomGrayscale": lambda fragment, factor: fragment.step("grayscale", p=factor),
    "Rescaling": lambda draft, scale, offset: draft.rescale(
        np.divide(np.negative(offset), scale), np.divide(1, scale)
    ),
    "Normalization": lambda draft, mean, variance: draft.rescale(mean, np.sqrt(variance)),
}
