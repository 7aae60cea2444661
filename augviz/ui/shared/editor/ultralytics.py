"""Sliders under Ultralytics' own names, for a policy that came from its settings."""

from typing import Any

from augviz.errors import PolicyError
from augviz.interop.libraries.ultralytics.exporting import settings_of, with_setting
from augviz.interop.libraries.ultralytics.importing import SETTINGS
from augviz.policy import Policy
from augviz.ui.shared.editor.controls import Control

ADDRESS = "ultralytics"
_LETTERBOX = "pad", 114


def controls_of(policy: Policy) -> list[Control]:
    """Return a slider for each Ultralytics setting that can change the pictures.

    The list is empty if the policy did not come from Ultralytics' settings.
    """
    if not policy.size or policy.output_range != (0, 1):
        return []
    values, gaps = settings_of(policy)
    # a letterboxed policy may have extra steps
    if gaps and (policy.fit, policy.fill) != _LETTERBOX:
        return []
    idle = ["hsv_h", "hsv_s", "hsv_v"] if values.get("auto_augment") else []
    idle += ["copy_paste"] * (values.get("task") != "segment")
    is_saturated = any(e.op.tiles and e.p == 1 and e.settings["x"] == (0, 1) for e in policy.steps)
    idle += ["translate"] * is_saturated  # the mosaic's centre already lies anywhere
    return [
        Control(
            f"{ADDRESS}:{name}",
            name,
            "slider",
            [values[name]],
            help=own.help,
            details={
                "min": 0,
                "max": own.most,
                "step": own.step,
                "low": 0,
                "high": own.most,
                "unit": "",
            },
        )
        for name, own in SETTINGS.items()
        if isinstance(values.get(name), float) and name not in idle
    ]


def card_of(policy: Policy) -> list[dict[str, Any]]:
    """Return the editor's card for these sliders, which is shown above the steps."""
    controls = [each.described() for each in controls_of(policy)]
    words = "These are the settings of yolo train. Changing them updates the steps below."
    card = {"address": ADDRESS, "key": "", "title": "Ultralytics", "summary": "", "help": words}
    return [card | {"isOn": True, "isSettings": True, "controls": controls}] if controls else []


def with_control(policy: Policy, name: str, given: Any) -> Policy:
    is_number = isinstance(given, list) and len(given) == 1 and isinstance(given[0], float | int)
    if name not in SETTINGS or not is_number or not controls_of(policy):
        raise PolicyError("The policy no longer follows the settings of Ultralytics.")
    return with_setting(policy, name, min(max(given[0], 0), SETTINGS[name].most))
