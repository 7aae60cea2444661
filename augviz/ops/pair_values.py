"""How the draws of `flow_pair` are shown to a user, with its captions and its advice.

The op draws one array for each frame. A user sees named numbers such as `a_zoom`, and frame B's
numbers are relative to frame A's.
"""

import math
from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np

from augviz.ops.coefficients import COLUMNS, NAMES, NEUTRAL, SMALLEST_FACTOR, SPATIAL, is_factor
from augviz.ops.params import Number
from augviz.ops.registry import Canvas, Fallback, Readout, Values
from augviz.sizes import Size

_IS_FACTOR = NEUTRAL > 0
_UNITS = {"dx": "of width", "dy": "of height", "rotate": "rad", "col_rotate": "rad"}


def _number(name: str) -> Number:
    others = (0, 1) if name in ("mirror", "noise") else (-10, 10)
    low, high = (SMALLEST_FACTOR, 100) if is_factor(name) else others
    unit = "×" if is_factor(name) else _UNITS.get(name, "")
    return Number(low, high, default=None, whole=name == "mirror", unit=unit)


def _parts(a: np.ndarray, b: np.ndarray) -> dict[str, np.ndarray]:
    return {"a": a.copy(), "b": np.where(_IS_FACTOR, b / np.where(_IS_FACTOR, a, 1), b - a)}


def _shown(
    a: np.ndarray, b: np.ndarray, listed: np.ndarray, fallback_a: bool, fallback_b: bool
) -> Values:
    parts = _parts(a, b)
    named = {
        f"{frame}_{name}": float(parts[frame][column])
        for column, name in enumerate(COLUMNS)
        for frame in parts
        if listed[column]
    }
    return named | {"fallback_a": bool(fallback_a), "fallback_b": bool(fallback_b)}


def _overridden(a: np.ndarray, b: np.ndarray, changes: Values) -> Values:
    parts = _parts(a, b)
    for key, value in changes.items():
        frame, _, name = key.partition("_")
        parts[frame][list(COLUMNS).index(name)] = value
    own, more = parts.values()
    return {"a": own, "b": np.where(_IS_FACTOR, own * more, own + more)}


READOUT = Readout(
    {f"{frame}_{name}": _number(name) for name in COLUMNS for frame in "ab"},
    _shown,
    _overridden,
)


FALLBACKS = (
    Fallback(
        "a", "fallback_a", "No draw for frame A fitted in {outputs}, so it is a plain central crop."
    ),
    Fallback("b", "fallback_b", "No draw for frame B fitted in {outputs}, so it lies as A does."),
)


def advice(canvas: Canvas, size: tuple[int, int], a: Any, b: Any) -> Iterator[str]:
    """Yield hints about coefficient tables that are unlikely to do what their author meant."""
    if Size(*size) == canvas.size:
        yield (
            f"the frames are already {canvas.size} when it crops them, so only zoomed draws fit. "
            "If the policy's size shrank them, set its source_size to the frames' own."
        )
    for (frame, table), name in product({"A": a, "B": b}.items(), NAMES):
        if (own := getattr(table, name)) is None or own.rand_type == "bernoulli":
            continue
        which = f"{frame}'s {name}"
        if is_factor(name) and not own.exp and own.mean <= 0:
            yield f"{which} is a factor, and is drawn around {own.mean:g}. It probably lacks exp."
        elif name == "rotate" and abs(own.mean) + own.spread > math.pi + 0.01:
            yield f"{which} is in radians, and reaches beyond half a turn."
        elif name == "mirror" and own.mean % 1 and not own.spread:
            yield f"{which} is 0 or 1. For a chance, give it the rand_type bernoulli and a prob."


def caption(a: np.ndarray, b: np.ndarray, fallback_a: bool, fallback_b: bool) -> str:
    def pose(values: np.ndarray) -> str:
        _, _, angle, zoom, _, mirror = values[: len(SPATIAL)]
        turn = round(math.degrees(angle))
        return f"at {zoom:.0%}, turned {turn}°" + (", mirrored" if round(mirror) % 2 else "")

    first = "is a central crop, as no draw fitted" if fallback_a else pose(a)
    return f"A {first}; B {'lies as A does, as no draw fitted' if fallback_b else pose(b)}"
