"""Write a policy as Ultralytics settings, and edit a policy through those settings."""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import yaml

from augviz.errors import PolicyError
from augviz.interop.exporting.source_code import comment
from augviz.interop.libraries.ultralytics.importing import AUTOMATIC, SETTINGS, to_policy
from augviz.ops.drawn import ends
from augviz.ops.registry import Values
from augviz.policy.policy import Policy, changed
from augviz.policy.steps import Step, read_steps, write_steps

_USAGE = "Train with these settings by adding cfg=augment.yaml to your yolo train command."
_CHANCES = {"horizontal_flip": "fliplr", "vertical_flip": "flipud", "channel_shuffle": "bgr"}
_CHANCES |= {"mixup": "mixup", "cutmix": "cutmix", "mosaic": "mosaic", "random_erasing": "erasing"}
_COLOUR_OPS = {"hsv_jitter", "enhance", "hue", "saturation", "brightness"}
_OF_CLASSIFYING = ("scale", "hsv_h", "hsv_s", "hsv_v", "fliplr", "flipud", "erasing")


class Settings(NamedTuple):
    values: Values
    gaps: tuple[str, ...]
    """A sentence for each step that the settings cannot express. Empty if they match exactly."""


@lru_cache(maxsize=32)  # the app asks for this on every frame of a slider's drag
def settings_of(policy: Policy) -> Settings:
    """Return the Ultralytics settings that come closest to a policy."""
    names = {step.op.name for step in policy.steps if step.enabled}
    is_classifying = bool(names & {"resized_crop", *AUTOMATIC.values()}) and "mosaic" not in names
    keys = _OF_CLASSIFYING if is_classifying else [name for name in SETTINGS if name != "erasing"]
    values: Values = {"task": "classify", "auto_augment": None} if is_classifying else {}
    values |= {"imgsz": max(policy.size)} if policy.size else {}
    values |= dict.fromkeys(keys, 0.0)
    for step, chance in _with_chances(policy.steps, 1):
        read = _read(step, chance, values)
        values |= {key: _rounded(own) for key, own in read.items() if key in values}
    if "mosaic" in names and not any(step.id == "translate" for step in policy.steps):
        values["translate"] = SETTINGS["translate"].default  # a mosaic alone does not tell it
    if values.get("auto_augment") and not names & _COLOUR_OPS:  # Ultralytics then ignores these
        values = {key: own for key, own in values.items() if not key.startswith("hsv_")}
    if values.get("copy_paste") and "copy_paste" not in names:
        values["task"] = "detect"
    if "copy_paste" in names:
        values |= {"task": "segment", "copy_paste_mode": "mixup"}
    return Settings(values, tuple(_gaps(policy, values)))


def with_setting(policy: Policy, name: str, value: float) -> Policy:
    """Change one setting by rebuilding the steps that stand for it. All other steps are kept."""
    values = settings_of(policy).values
    old, new = (to_policy(own).document["steps"] for own in (values, values | {name: value}))
    replaced = read_steps([each for each in old if each not in new])

    def is_replaced(step: Step) -> bool:
        reads = (_read(*each, values) for each in _with_chances((step,), 1))
        is_own = any(_are_alike(step, each) for each in read_steps(old))
        return any(_are_alike(step, e) for e in replaced) or (
            not is_own and any(name in e for e in reads)
        )

    kept = [step for step in policy.steps if not is_replaced(step)]
    for place, step in enumerate(fresh := read_steps(new)):
        if new[place] not in old:
            earlier = (
                n for n, own in enumerate(kept, 1) if any(own.op is e.op for e in fresh[:place])
            )
            kept.insert(max(earlier, default=0), step)
    return changed(policy, steps=write_steps(tuple(kept)))


def gaps_in(policy: Policy) -> list[str]:
    """Return a sentence for each step or setting of the policy that Ultralytics cannot express."""
    gaps = list(settings_of(policy).gaps)
    if policy.size and policy.size.height != policy.size.width:
        gaps.append(f"Ultralytics trains on squares, so the size {policy.size} becomes one.")
    if policy.normalize or policy.output_range not in (None, (0, 1)):
        gaps.append("Ultralytics scales values from 0 to 1, whatever the policy says.")
    if policy.views > 1:
        gaps.append("Ultralytics makes one view of each image.")
    if "border" in policy.written and policy.border != "constant":
        gaps.append("Ultralytics fills past the picture's edge with grey.")
    return gaps


def settings_file(policy: Policy) -> str:
    notes = [line for words in (_USAGE, *gaps_in(policy)) for line in comment(words)]
    values = yaml.safe_dump(settings_of(policy).values, sort_keys=False, default_flow_style=False)
    return "\n".join([*notes, "", values])


def _with_chances(steps: tuple[Step, ...], chance: float) -> Iterator[tuple[Step, float]]:
    """Yield each op's step with its overall probability. A disabled step has a probability of 0."""
    for step in steps:
        own = chance * step.p * step.enabled
        weights = np.array(step.settings.get("weights") or [1] * len(step.branches), float)
        for branch, weight in zip(step.branches, weights, strict=True):
            yield from _with_chances((branch,), own * weight / weights.sum())
        if not step.branches and (chance * step.enabled or _is_kept_idle(step)):
            yield step, own


def _is_kept_idle(step: Step) -> bool:
    """Whether an import added this disabled step only to keep a setting that has no effect."""
    return not step.enabled and (step.id == "translate" or step.op.name == "copy_paste")


def _read(step: Step, chance: float, known: Values) -> Values:
    """Return the settings that stand for one step."""

    def reach(*keys: str, centre: float = 0) -> float:
        spans = (ends(step.settings[key]) for key in keys if step.settings.get(key) is not None)
        return max((abs(end - centre) for own in spans for end in own), default=0)

    def scale(key: str) -> Any:
        low, high = ends(step.settings[key])
        is_even = math.isclose(max(2 - high, 0.05), low, abs_tol=1e-5)
        return (high - 1 if is_even else [low, high]) or known.get("scale", 0)

    def slant(*keys: str) -> float:
        return math.degrees(math.atan(reach(*keys))) or known.get("shear", 0)

    def colours(hue: str, saturation: str, value: str) -> Values:
        return {
            "hsv_h": reach(hue),
            "hsv_s": reach(saturation, centre=1),
            "hsv_v": reach(value, centre=1),
        }

    def kept(**values: float) -> Values:
        return {key: own for key, own in values.items() if own}

    rules: dict[str, Callable[[], Values]] = {
        "mosaic": lambda: {"scale": scale("scale")},
        "affine": lambda: (
            {"scale": scale("scale"), "shear": slant("shear_x", "shear_y")}
            | kept(translate=reach("x", "y"), degrees=reach("degrees"))
        ),
        "rotate": lambda: {"degrees": reach("degrees")},
        "translate": lambda: {"translate": reach("x", "y")},
        "shear": lambda: {"shear": slant("x", "y")},
        "zoom": lambda: {"scale": scale("factor")},
        "scale_jitter": lambda: {"scale": scale("scale")},
        "resized_crop": lambda: {"scale": 1 - ends(step.settings["area"])[0]},
        "perspective": lambda: {"perspective": reach("distortion_scale") / known.get("imgsz", 640)},
        "copy_paste": lambda: {"copy_paste": reach("amount")},
        "hsv_jitter": lambda: colours("hue", "saturation", "value"),
        "enhance": lambda: colours("hue", "saturation", "brightness"),
        "hue": lambda: {"hsv_h": reach("shift")},
        "saturation": lambda: {"hsv_s": reach("factor", centre=1)},
        "brightness": lambda: {"hsv_v": reach("factor", centre=1)},
    }
    name = step.op.name
    found = rules[name]() if name in rules and (chance or not step.enabled) else {}
    found |= {_CHANCES[name]: chance} if name in _CHANCES else {}
    table = next((key for key, op in AUTOMATIC.items() if op == name), None)
    return found | ({"auto_augment": table} if table else {})


def _rounded(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_rounded, value))
    return value if isinstance(value, str) else float(f"{round(value, 9):.4g}")


def _gaps(policy: Policy, values: Values) -> Iterator[str]:
    """Import the settings again, and describe each step of the policy that does not come back."""
    theirs: tuple[Step, ...] = ()
    with suppress(PolicyError):
        theirs = Policy.from_dict(to_policy(values).document).steps
    own = [step for step in policy.steps if step.enabled or _is_kept_idle(step)]
    if own == list(theirs):
        return
    unlike = [step for step in own if step.enabled and not any(_are_alike(step, e) for e in theirs)]
    for step in unlike:
        reads = (_read(*each, values) for each in _with_chances((step,), 1))
        if keys := [key for read in reads for key in read if key in values]:
            yield (
                f"{step.op.title} (step {step.key}) becomes {', '.join(dict.fromkeys(keys))}, "
                "which Ultralytics draws in its own way."
            )
        else:
            yield f"Ultralytics has nothing like {step.op.title} (step {step.key}). It is left out."
    if not unlike:
        yield "Ultralytics has a fixed list of steps, and runs them in its own order."


def _are_alike(one: Step, other: Step) -> bool:
    return (one.op, one.p, one.settings) == (other.op, other.p, other.settings)
