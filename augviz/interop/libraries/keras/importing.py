"""What each of Keras's layers becomes, by its configuration."""

from typing import Any

import numpy as np

from augviz.interop.importing import sizing
from augviz.interop.importing.draft import Draft, Turn
from augviz.interop.importing.shared_rules import only, span
from augviz.ops.registry import Hook
from augviz.sizes import Size

_BORDERS = {"constant": "constant", "nearest": "edge"}


def shared(draft: Draft, turn: Turn, arguments: dict[str, Any]) -> None:
    if (mode := arguments.get("fill_mode")) and "height" not in arguments:  # Resizing rarely pads
        turn.fills(draft.levels(arguments["fill_value"]).tolist(), _BORDERS.get(mode, "reflect"))
        turn.near("Its border is mirrored about the last pixel here.", mode not in _BORDERS)
        turn.samples(arguments["interpolation"])
    if stated := arguments.get("value_range"):
        turn.near(
            "It acts on the picture here. Its value_range is not that of the values it gets.",
            not np.allclose([draft.levels(end) - 255 * n for n, end in enumerate(stated)], 0),
        )


def _cropping(crop: Hook) -> Hook:
    def rule(draft: Draft, turn: Turn, height: int, width: int) -> None:
        is_smaller = not draft.size or draft.size.height < height or draft.size.width < width
        turn.near("A smaller photo is padded, and not enlarged.", is_smaller)
        crop(draft, turn, Size(height, width))

    return rule


def _flip(turn: Turn, mode: str) -> None:
    """One coin decides for both axes, and two flips are half a turn."""
    if mode == "horizontal_and_vertical":
        turn.step("rotate90", turns=2, p=0.5)
    else:
        turn.step(f"{mode}_flip", p=0.5)


def _zoom(turn: Turn, height_factor: Any) -> None:
    turn.step("zoom", factor=1 / np.add(span(height_factor), 1)[::-1])
    turn.near("Both axes get one factor, which is uniform, and not its inverse.")


def _resizing(
    draft: Draft,
    turn: Turn,
    height: int,
    width: int,
    interpolation: str,
    crop_to_aspect_ratio: bool = False,
    pad_to_aspect_ratio: bool = False,
    antialias: bool = False,
) -> None:
    size = Size(height, width)
    if pad_to_aspect_ratio:
        turn.step("letterbox", size=size)
        turn.fills(0)
        draft.size = size
    elif crop_to_aspect_ratio and not draft.size:
        draft.size, draft.settings["source_size"] = size, list(size)
    else:
        turn.near("It stretches.", crop_to_aspect_ratio)
        sizing.resize(draft, turn, size, interpolation, antialias)


def _contrast(turn: Turn, factor: Any) -> None:
    low, high = factor if isinstance(factor, list) else (factor, factor)
    turn.step(
        "color_jitter", brightness=0, saturation=1, hue=0, contrast=[max(1 - low, 0), 1 + high]
    )


RULES: dict[str, Hook] = {
    "InputLayer": lambda: None,
    "RandomFlip": _flip,
    "RandomRotation": lambda turn, factor: turn.step(
        "rotate", degrees=np.multiply(span(factor), 360)
    ),
    "RandomTranslation": lambda turn, height_factor, width_factor: turn.step(
        "translate", x=span(width_factor), y=span(height_factor)
    ),
    "RandomZoom": _zoom,
    "RandomCrop": _cropping(sizing.random_crop),
    "CenterCrop": _cropping(sizing.centre_crop),
    "AutoContrast": only("autocontrast"),
    "Resizing": _resizing,
    "RandomContrast": _contrast,
    "RandomBrightness": lambda turn, factor: turn.step(
        "levels", gain=1, offset=np.multiply(span(factor), 255)
    ),
    "RandomGrayscale": lambda turn, factor: turn.step("grayscale", p=factor),
    "Rescaling": lambda draft, scale, offset: draft.rescale(
        np.divide(np.negative(offset), scale), np.divide(1, scale)
    ),
    "Normalization": lambda draft, mean, variance: draft.rescale(mean, np.sqrt(variance)),
}
