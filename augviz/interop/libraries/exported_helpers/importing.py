"""Rules for the classes in each `exported_helpers.txt`, so that an export can be imported again.

Those classes set `written_by = "augviz"`, which is how they reach these rules.
"""

from typing import Any

from augviz.interop.importing import sizing
from augviz.interop.importing.draft import Draft, Fragment
from augviz.interop.libraries.torchvision import importing as torchvision
from augviz.ops.registry import Hook, Values, call


def _window(fragment: Fragment, side: Any, aspect: Any) -> None:
    fragment.step("crop", side=side, aspect=aspect)


def _letterbox(draft: Draft, fragment: Fragment, size: Any) -> None:
    draft.size = sizing.size_of(size)
    fragment.step("letterbox", size=draft.size)


def _cutout(fragment: Fragment, side: Any, grey: float) -> None:
    fragment.step("cutout", side=side)
    fragment.set_fill(grey)


def _drawn(draft: Draft, fragment: Fragment, transform: str, options: Values) -> None:
    call(torchvision.RULES[transform], options, draft=draft, fragment=fragment)
    torchvision.fill_and_interpolation(draft, fragment, options)


RULES: dict[str, Hook] = {
    "Window": _window,
    "Letterbox": _letterbox,
    "Cutout": _cutout,
    "Drawn": _drawn,
    "Erasing": lambda fragment, area, aspect, value: fragment.step(
        "random_erasing", area=area, aspect=aspect, value=value
    ),
    "Holes": lambda fragment, holes, height, width, value: fragment.step(
        "coarse_dropout", holes=holes, height=height, width=width, value=value
    ),
    "Shift": lambda fragment, x, y: fragment.step("translate", x=x, y=y),
    "Gamma": lambda fragment, gamma: fragment.step("gamma", gamma=gamma),
    "Sharpness": lambda fragment, factor: fragment.step("sharpness", factor=factor),
    "WhiteBalance": lambda fragment, warmth, tint: fragment.step(
        "white_balance", warmth=warmth, tint=tint
    ),
    "SolarizeAdd": lambda fragment, addition, threshold: fragment.step(
        "solarize_add", addition=addition, threshold=threshold
    ),
}
