"""What the rules for several libraries share."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from augviz.interop.importing.draft import Draft, Turn, tidy
from augviz.ops.registry import Hook, Values


def only(op: str) -> Hook:
    """The rule for a transform with no arguments."""
    return lambda turn: turn.step(op)


def span(value: Any, centre: float = 0) -> list[float]:
    """A range that is given as two ends, or as how far it reaches each way."""
    return sorted(value) if isinstance(value, list) else [centre - abs(value), centre + abs(value)]


def ends(value: Any) -> list[float]:
    """A range that is given as two ends, or as one number."""
    return sorted(value) if isinstance(value, list) else [value, value]


def one_of(branches: Sequence[Values | None], weights: Sequence[float]) -> list[Values]:
    """As steps. A branch of None does nothing."""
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
    for step in steps if p < 1 else ():
        step["p"] = tidy(p * step.get("p", 1))
    return steps


def limited_blur(turn: Turn, sigmas: list[float], kernel: float) -> None:
    turn.step("blur", sigma=np.minimum(sigmas, math.sqrt((kernel**2 - 1) / 12)))
    turn.near(
        "Its kernel cuts the Gaussian off, so sigma is held to that spread.", kernel < 5 * sigmas[1]
    )


def patch_grey(draft: Draft, turn: Turn, fill: Any) -> float:
    """Text names a kind of noise or inpainting."""
    is_plain = not (isinstance(fill, str) or fill is None)
    turn.near("Its patch is mid grey.", not is_plain)
    return turn.grey(draft.levels(fill)) if is_plain else 128
