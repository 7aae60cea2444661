"""Find the sizes that a policy works at, and rescale a policy for images of another size."""

from typing import Any

import numpy as np

from augviz.errors import PolicyError
from augviz.ops.drawn import Distribution
from augviz.ops.params import Dimensions, Number, Param
from augviz.ops.registry import Values
from augviz.policy.fields import to_json
from augviz.policy.policy import Policy, changed
from augviz.policy.steps import Step, write_steps
from augviz.sizes import MAX_PREVIEW_SIDE, Size

Ratios = tuple[float, float]
"""The vertical scale factor, and then the horizontal one."""


def rescaled(policy: Policy, source: Size, size: Size) -> Policy:
    """Scale the lengths of a policy that starts from `source`, so that its output has `size`."""
    final = policy.output_size(source)
    ratios = size.height / final.height, size.width / final.width
    steps = [_scaled_step(step, ratios) for step in policy.steps]
    return changed(policy, steps=steps, size=list(size), source_size=_sides(source, ratios, 1))


def at_side(policy: Policy, source: Size, side: int) -> Policy:
    """Rescale a policy to a square output. If it read whole photos before, it still does."""
    scaled = rescaled(policy, source, Size(side, side))
    return changed(scaled, source_size=None) if policy.fused_resize else scaled


def largest_canvas(policy: Policy, source: Size) -> Size:
    return max(_canvases(policy, source), key=lambda size: size.area)


def require_previewable(policy: Policy, source: Size) -> None:
    """Raise PolicyError if the steps cannot run at this size, or are too large to preview."""
    if max(largest := max(_canvases(policy, source), key=max)) > MAX_PREVIEW_SIDE:
        raise PolicyError(
            f"Previews take sides of up to {MAX_PREVIEW_SIDE} pixels, and this policy works at "
            f"{largest}."
        )


def _canvases(policy: Policy, source: Size) -> list[Size]:
    return [*policy.canvases(source), policy.size or source]


def _scaled_step(step: Step, ratios: Ratios) -> Values:
    (document,) = write_steps([step], all_ids=True)
    if step.branches:
        return document | {"steps": [_scaled_step(branch, ratios) for branch in step.branches]}
    for key, value in step.items:
        param = step.op.params[key]
        if value is not None and param.matters(step.settings) and _is_length(param):
            document[key] = _scaled(param, value, ratios)
    return document


def _is_length(param: Param) -> bool:
    return isinstance(param, Dimensions) or (isinstance(param, Number) and param.unit == "pixels")


def _scaled(param: Param, value: Any, ratios: Ratios) -> Any:
    if isinstance(param, Dimensions):
        return _sides(value, ratios, param.low)
    assert isinstance(param, Number)
    ratio = min(ratios)
    if isinstance(value, Distribution):
        if value.exp:
            return to_json(value) | {"mean": value.mean + float(np.log(ratio))}
        return to_json(value) | {"mean": value.mean * ratio, "spread": value.spread * ratio}
    lengths = np.clip(np.multiply(value, ratio), param.low, param.high)
    return lengths.round(0 if param.whole else 6).tolist()


def _sides(sides: tuple[int, int], ratios: Ratios, least: int) -> list[int]:
    return [max(least, round(side * ratio)) for side, ratio in zip(sides, ratios, strict=True)]
