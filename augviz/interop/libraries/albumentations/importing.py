"""Translate Albumentations transforms into steps of a policy.

The rules themselves are in `geometry_rules.py` and `pixel_rules.py`. Many of them accept the
argument names of both version 1 and version 2, because files saved by version 1 are still common.
"""

from typing import Any

from augviz.interop.importing.draft import Draft, Fragment
from augviz.interop.importing.shared_rules import may_pad
from augviz.interop.libraries.albumentations import geometry_rules, pixel_rules
from augviz.interop.libraries.albumentations.geometry_rules import INTERPOLATIONS

RULES = geometry_rules.RULES | pixel_rules.RULES
_BORDERS = {0: "constant", 1: "edge", 2: "reflect", 3: "reflect", 4: "reflect"}


def common_arguments(draft: Draft, fragment: Fragment, arguments: dict[str, Any]) -> None:
    """Read the border, fill and interpolation, which many transforms take in the same way."""
    pads = may_pad(arguments) and "border_mode" in arguments
    mode = arguments.get("border_mode", arguments.get("mode"))
    if pads and isinstance(mode, int):
        fragment.set_fill(
            arguments.get("fill", arguments.get("value", arguments.get("cval"))), _BORDERS[mode]
        )
        fragment.differs("The policy mirrors the border about the last pixel.", mode in (2, 3))
        fragment.differs(
            "The policy gives no boxes to objects in the mirrored border.",
            mode > 1 and draft.has_boxes,
        )
        if mode == 0 and isinstance(level := arguments.get("fill_mask"), int | float):
            fragment.shared_settings["mask_fill"] = round(level)
    fragment.differs(
        "The policy fits a rotated box around its corners, and not around an ellipse.",
        arguments.get("rotate_method") == "ellipse",
    )
    if pads and "interpolation" in arguments:
        fragment.set_interpolation(INTERPOLATIONS[arguments["interpolation"]])
