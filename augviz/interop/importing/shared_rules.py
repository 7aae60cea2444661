"""Helpers that the translation rules of several libraries share."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from augviz.interop.importing.draft import Draft, Fragment, tidy
from augviz.ops.registry import Hook, Values


def only(op: str) -> Hook:
    """Make the rule for a transform that has no arguments and becomes the single step `op`."""
    return lambda fragment: fragment.step(op)


def span(value: Any, centre: float = 0) -> list[float]:
    """Read a range given as two ends, or as a distance from `centre`: 10 becomes [-10, 10]."""
    return sorted(value) if isinstance(value, list) else [centre - abs(value), centre + abs(value)]


def ends(value: Any) -> list[float]:
    """Read a range given as two ends, or as a fixed value: 10 becomes [10, 10]."""
    return sorted(value) if isinstance(value, list) else [value, value]


def one_of(branches: Sequence[Values | None], weights: Sequence[float]) -> list[Values]:
    """Return the steps, at most one, that choose among `branches`. A None branch does nothing."""
    pairs = [
        (step, weight) for step, weight in zip(branches, weights, strict=True) if step and weight
    ]
    if not pairs:
        return []
    steps, shares = map(list, zip(*pairs, strict=True))
    uneven = (
        {"weights": tidy(np.divide(shares, max(shares)), False)} if len(set(shares)) > 1 else {}
    )
    step = {"op": "one_of", "steps": steps, **uneven} if steps[1:] else steps[0]
    return sometimes([step], sum(shares) / sum(weights))


def sometimes(steps: list[Values], p: float) -> list[Values]:
    """Multiply each step's probability by `p`, in place, and return the steps."""
    for step in steps if p < 1 else ():
        step["p"] = tidy(p * step.get("p", 1))
    return steps


def limited_blur(fragment: Fragment, sigmas: list[float], kernel: float) -> None:
    """Add a Gaussian blur whose sigma is no wider than a kernel of this side allows."""
    fragment.step("blur", sigma=np.minimum(sigmas, math.sqrt((kernel**2 - 1) / 12)))
    fragment.differs(
        "Its kernel cuts the Gaussian off, so the policy limits sigma to match.",
        kernel < 5 * sigmas[1],
    )


def patch_grey(draft: Draft, fragment: Fragment, fill: Any) -> float:
    """Return the grey level for an erased patch. A string `fill` names noise or inpainting."""
    is_plain = not (isinstance(fill, str) or fill is None)
    fragment.differs("The policy fills the patch with mid grey.", not is_plain)
    return fragment.grey(draft.levels(fill)) if is_plain else 128


def may_pad(arguments: Values) -> bool:
    """Whether a transform's fill can show. It cannot in a crop that is told never to pad."""
    return bool(arguments.get("pad_if_needed", True) or arguments.get("padding"))
