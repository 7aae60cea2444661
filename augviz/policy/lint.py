"""Point out what a policy does that its author is unlikely to mean."""

from collections.abc import Iterator
from itertools import pairwise

from augviz.ops import OPS, Canvas, Kind
from augviz.ops.drawn import ends, middle
from augviz.ops.params import Number
from augviz.ops.registry import call, takes
from augviz.policy import Policy, Step
from augviz.policy.labels import leaves_joints_unpaired
from augviz.sizes import Size
from augviz.text import listed

_LARGE_SHIFT, _LARGE_CUTOUT = 0.5, 0.75  # as shares of the image's side


def lint(policy: Policy, size: Size, has_keypoints: bool) -> list[str]:
    """Return hints about a policy whose steps start at `size`."""
    hints, is_grey = list[str](), False
    on_photo = policy.fused_resize.first if policy.fused_resize else 0
    for place, (step, canvas) in enumerate(zip(policy.steps, policy.canvases(size), strict=False)):
        # On an oblong photo, even the largest window has room to move, so a crop is never idle.
        if not (step.op.kind is Kind.WINDOW and step.can_act and policy.fused_resize):
            hints += _step_hints(step, canvas, place < on_photo, is_grey)
        if step.enabled and step.op.colour == "removes" and step.p == 1:
            is_grey = True
        elif step.op.colour == "adds":
            is_grey = False
    if has_keypoints and leaves_joints_unpaired(policy):
        hints.append(
            "The policy mirrors keypoints and has no flip_pairs, so a left hand stays labelled "
            "left. List the pairs, or set them to [] if no joint has a side."
        )
    return hints


def _step_hints(
    step: Step, size: Size, is_on_photo: bool, is_grey: bool, barred: str = ""
) -> Iterator[str]:
    """Yield the hints about one step and its branches.

    If the step `is_on_photo`, the size that it works at is unknown, so hints that depend on the
    size are left out.
    """
    if not step.enabled:
        return
    name = f"{step.op.title} (step {step.key})"
    if reason := barred or _why_idle(step, size, is_grey):
        yield f"{name} can never act: {reason}."
        return
    hints = list[str]()
    if (advice := step.op.advice) and not (is_on_photo and takes(advice, "canvas")):
        hints += call(advice, step.settings, canvas=Canvas(size))
    if step.menu:
        hints += _running_backwards(step, size)
        hints += () if is_on_photo else _table_too_large(step, size)
    yield from (f"{name}: {hint}" for hint in hints)
    for branch in step.branches:
        yield from _step_hints(branch, size, is_on_photo, is_grey, _why_barred(step, branch))


def _why_barred(step: Step, branch: Step) -> str:
    if branch in step.open_branches:
        return ""
    return "its weight is 0" if step.settings["selected"] is None else "another branch is selected"


def _why_idle(step: Step, size: Size, is_grey: bool) -> str:
    op = step.op
    if step.p == 0:
        return "" if op.evaluation else "its p is 0"
    if is_grey and op.colour in ("needs", "removes"):
        return "an earlier step has already removed all colour"
    if op.idle and (reason := call(op.idle, step.settings)):
        return reason
    if step.has_neutral_values and step.size_after(size) == size:
        return " and ".join(f"{key} is {at:g}" for key, at in step.neutral_values.items())
    return ""


def _entry_values(step: Step, entry: str, m: float, size: Size) -> dict[str, float]:
    context = step.settings | {"m": m, "sign": 1, "canvas": Canvas(size)}
    return {key: float(value) for key, value in call(step.menu[entry].values, context).items()}


def _running_backwards(step: Step, size: Size) -> Iterator[str]:
    """Yield a hint if some ops of a magnitude table get milder as the magnitude rises.

    An op's strength is the distance of its values from their neutral values.
    """
    if not step.table:
        return
    top, mildest = step.table.top, dict[int, list[str]]()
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
            f"on the {step.settings['table']} table, {listed(entries)} "
            f"{'get' if entries[1:] else 'gets'} milder as magnitude rises{until}. "
            "On the increasing table no op does."
        )


def _table_too_large(step: Step, size: Size) -> Iterator[str]:
    settings, m = step.settings, 1.0
    if step.table:
        value = settings["magnitude"]
        most = max(ends(value)[1], middle(value) + getattr(value, "spread", 0))
        m = min(1, (most + settings["magnitude_std"]) / step.table.top)
    values = [(entry, _entry_values(step, entry, m, size)) for entry in step.offered]
    shifts = (own["x"] + own["y"] for entry, own in values if step.menu[entry].op == "translate")
    shift = max(shifts, default=0)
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
