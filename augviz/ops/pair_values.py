"""A pair's draws for a reader: one number a name, with B's as its step from A's."""

import math

import numpy as np

from augviz.ops.coefficients import COLUMNS, NEUTRAL, SMALLEST_FACTOR, SPATIAL
from augviz.ops.params import Number
from augviz.ops.registry import Values, View

_IS_FACTOR = NEUTRAL > 0
_UNITS = {"dx": "of width", "dy": "of height", "rotate": "rad", "col_rotate": "rad"}


def _number(name: str, is_factor: bool) -> Number:
    others = (0, 1) if name in ("mirror", "noise") else (-10, 10)
    low, high = (SMALLEST_FACTOR, 100) if is_factor else others
    unit = "×" if is_factor else _UNITS.get(name, "")
    return Number(low, high, default=None, whole=name == "mirror", unit=unit, help="")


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


VIEW = View(
    {
        f"{frame}_{name}": _number(name, is_factor)
        for name, is_factor in zip(COLUMNS, _IS_FACTOR, strict=True)
        for frame in "ab"
    },
    _shown,
    _overridden,
)


def caption(a: np.ndarray, b: np.ndarray, fallback_a: bool, fallback_b: bool) -> str:
    def pose(values: np.ndarray) -> str:
        _, _, angle, zoom, _, mirror = values[: len(SPATIAL)]
        turn = round(math.degrees(angle))
        return f"at {zoom:.0%}, turned {turn}°" + ", mirrored" * (round(mirror) % 2)

    first = "is a central crop, as no draw fitted" if fallback_a else pose(a)
    return f"A {first}; B {'lies as A does, as no draw fitted' if fallback_b else pose(b)}"
