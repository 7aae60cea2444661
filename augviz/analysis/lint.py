"""Point out what a policy does that its author is unlikely to mean."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise, product
from typing import Any

from augviz.engine.labels.soundness import leaves_joints_unpaired
from augviz.ops import OPS, Canvas, Kind
from augviz.ops.coefficients import NAMES, is_factor
from augviz.ops.drawn import Distribution, ends, middle
from augviz.ops.params import Number
from augviz.ops.registry import call
from augviz.ops.tables import TABLES
from augviz.policy import Policy, Step
from augviz.policy.policy import steps_of
from augviz.policy.steps import sizes_through
from augviz.policy.strength import dials
from augviz.sizes import Size

_LARGE_SHIFT, _LARGE_CUTOUT, _LARGE_BLUR = 0.5, 0.75, 0.05  # of the side
_LARGE_NOISE = 80  # levels


def lint(policy: Policy, size: Size, has_keypoints: bool) -> list[str]:
    """`size` is that at which the steps start."""
    hints, is_grey = list[str](), False
    steps = steps_of(policy)
    for number, (step, canvas) in enumerate(zip(steps, sizes_through(steps, size), strict=False)):
        hints += _about(step, str(number + 1), canvas, is_grey)
        if step.enabled and step.op.name == "grayscale" and step.p == 1:
            is_grey = True
        elif step.op.name == "noise":
            is_grey = False
    if has_keypoints and leaves_joints_unpaired(policy):
        hints.append(
            "The policy mirrors keypoints and has no flip_pairs, so a left hand stays labelled "
            "left. List the pairs, or set them to [] if no joint has a side."
        )
    return hints


def _about(step: Step, number: str, size: Size, is_grey: bool, barred: str = "") -> Iterator[str]:
    if not step.enabled:
        return
    name = f"{step.op.title} (step {number})"
    if reason := barred or _why_idle(step, size, is_grey):
        yield f"{name} can never act: {reason}."
        return
    if step.op.name == "rand_augment":
        yield from (f"{name}: {hint}" for hint in _running_backwards(step, size))
    if step.op.is_paired:
        yield from (f"{name}: {hint}" for hint in _odd_for_a_pair(step, size))
    yield from (f"{name}: {hint}" for hint in _too_large(step, size))
    for place, branch in enumerate(step.branches):
        yield from _about(branch, f"{number}.{place + 1}", size, is_grey, _why_barred(step, place))


def _why_barred(step: Step, branch: int) -> str:
    selected, weights = step.settings["selected"], step.settings["weights"]
    if selected is not None:
        return "another branch is selected" * (selected != branch)
    return "its weight is 0" * (not weights[branch])


def _why_idle(step: Step, size: Size, is_grey: bool) -> str:
    op, settings = step.op, step.settings
    if step.p == 0:
        return "" if op.evaluation else "its p is 0"
    if op.name == "rand_augment":
        if settings["num_layers"] == 0:
            return "it has 0 layers"
        if TABLES[settings["table"]].rests_at_zero and _always(settings["magnitude"], 0):
            return "its magnitude is 0"
        return "identity is its only op" * (step.offered == ("identity",))
    if is_grey and op.name in ("hue", "saturation", "grayscale"):
        return "an earlier step has already removed all colour"
    if op.name == "solarize_add" and _always(settings["threshold"], 0):
        return "no level is below a threshold of 0"
    neutrals = dials(step)
    is_neutral = neutrals and all(_always(settings[key], at) for key, at in neutrals.items())
    if is_neutral and step.size_after(size) == size and op.name != "resized_crop":
        return " and ".join(f"{key} is {at:g}" for key, at in neutrals.items())
    return ""


def _always(value: Any, constant: float) -> bool:
    if isinstance(value, Distribution) and (value.spread or value.prob < 1):
        return value.prob == 0 and value.rand_type != "bernoulli"
    return ends(value) == (constant, constant)


def _entry_values(step: Step, entry: str, m: float, size: Size) -> dict[str, float]:
    context = step.settings | {"m": m, "sign": 1, "canvas": Canvas(size, None, "", "")}
    return {key: float(value) for key, value in call(step.menu[entry].values, context).items()}


def _running_backwards(step: Step, size: Size) -> Iterator[str]:
    """An op's strength is how far its values are from their neutral ones."""
    top, mildest = TABLES[step.settings["table"]].top, dict[int, list[str]]()
    for entry in step.offered:
        params = OPS[op].params if (op := step.menu[entry].op) else {}
        strengths = [
            sum(
                abs(value - param.neutral)
                for key, value in _entry_values(step, entry, magnitude / top, size).items()
                if isinstance(param := params.get(key), Number) and param.neutral is not None
            )
            for magnitude in range(top + 1)
        ]
        if any(later < earlier - 1e-9 for earlier, later in pairwise(strengths)):
            mildest.setdefault(strengths.index(min(strengths)), []).append(entry)
    for magnitude, entries in sorted(mildest.items(), reverse=True):
        until = "" if magnitude == top else f" from 0 to {magnitude}"
        yield (
            f"on the {step.settings['table']} table, {_listed(entries)} "
            f"{'get' if entries[1:] else 'gets'} milder as magnitude rises{until}. "
            "On the increasing table no op does."
        )


def _odd_for_a_pair(step: Step, size: Size) -> Iterator[str]:
    if Size(*step.settings["size"]) == size:
        yield (
            f"the frames are already {size} when it crops them, so only zoomed draws fit. If the "
            "policy's size shrank them, set its source_size to the frames' own."
        )
    for frame, name in product("ab", NAMES):
        if (own := getattr(step.settings[frame], name)) is None or own.rand_type == "bernoulli":
            continue
        which = f"{frame.upper()}'s {name}"
        if is_factor(name) and not own.exp and own.mean <= 0:
            yield f"{which} is a factor, and is drawn around {own.mean:g}. It probably lacks exp."
        elif name == "rotate" and abs(own.mean) + own.spread > math.pi + 0.01:
            yield f"{which} is in radians, and reaches beyond half a turn."
        elif name == "mirror" and own.mean % 1 and not own.spread:
            yield f"{which} is 0 or 1. For a chance, give it the rand_type bernoulli and a prob."


def _too_large(step: Step, size: Size) -> Iterator[str]:
    settings, side = step.settings, min(size)
    if step.menu and step.op.kind is Kind.CHOICE:
        yield from _table_too_large(step, size)
    elif step.op.name == "blur" and (sigma := ends(settings["sigma"])[1]) > _LARGE_BLUR * side:
        yield f"a sigma of {sigma:g} pixels wipes out most detail at {size}."
    elif step.op.name == "noise" and (sigma := ends(settings["sigma"])[1]) > _LARGE_NOISE:
        yield f"a sigma of {sigma:g} levels is more than most pictures' own contrast."
    elif step.op.name == "random_crop" and settings["padding"] >= _LARGE_SHIFT * side:
        yield (
            f"{settings['padding']} pixels of padding can leave mostly fill at {size}. "
            f"An eighth of the side, {side // 8}, is usual."
        )


def _table_too_large(step: Step, size: Size) -> Iterator[str]:
    settings, m = step.settings, 1.0
    if "magnitude" in settings:
        value = settings["magnitude"]
        most = max(ends(value)[1], middle(value) + getattr(value, "spread", 0))
        m = min(1, (most + settings["magnitude_std"]) / TABLES[settings["table"]].top)
    values = [(entry, _entry_values(step, entry, m, size)) for entry in step.offered]
    shift = max((own["x"] + own["y"] for e, own in values if e.startswith("translate")), default=0)
    if shift >= _LARGE_SHIFT:
        advice = "Its 32 pixels are fixed, so expect some images to be mostly fill."
        if "translate_const" in settings:
            advice = f"A translate_const of {round(0.45 * min(size))} suits that size."
        yield f"translate moves a {size} image by up to {shift:.0%} of its side. {advice}"
    if (square := dict(values).get("cutout", {}).get("side", 0)) >= _LARGE_CUTOUT:
        yield (
            f"cutout's square is {square:.0%} of the side of a {size} image. "
            f"A cutout_const of {round(0.18 * min(size))} suits that size."
        )


def _listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
