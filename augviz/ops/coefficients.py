"""The parameters of `flow_pair`: FlowNet2's coefficient tables and schedules, and their draws.

A coefficient table maps names such as "rotate" or "gamma" to distributions. A schedule scales their
spreads as training goes on.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, create_model

from augviz.errors import shorten, unknown
from augviz.maths import xp
from augviz.maths.xp import Array
from augviz.ops.drawn import Distribution
from augviz.ops.params import Param, bounded
from augviz.ops.rng import Rng

_PARTS = ("pow", "add", "mult")
# Each key is a column of a draw, with the coefficient names that can set it. If a policy gives
# several of those names, the last one listed here wins.
SPATIAL = {
    "dx": ("translate", "translate_x"),
    "dy": ("translate", "translate_y"),
    **{name: (name,) for name in ("rotate", "zoom", "squeeze", "mirror")},
}
CHROMATIC = {
    **{name: (name,) for name in ("gamma", "brightness", "contrast")},
    **{f"color_{channel}": ("color",) for channel in "rgb"},
}
EIGEN = {
    **{f"{kind}_{p}": (f"{kind}_{p}",) for kind in ("lmult", "sat", "ladd") for p in _PARTS},
    **{f"col_{p}_{axis}": (f"col_{p}",) for axis in (1, 2) for p in _PARTS},
    "col_rotate": ("col_rotate",),
}
COLUMNS = SPATIAL | CHROMATIC | EIGEN | {"noise": ("noise",)}
NAMES = tuple(dict.fromkeys(name for names in COLUMNS.values() for name in names))
_FACTORS = ("zoom", "squeeze", "gamma", "contrast", "color", "pow", "mult")


def is_factor(name: str) -> bool:
    """Whether a coefficient multiplies, as zoom does, and so has the neutral value 1."""
    return any(part in _FACTORS for part in name.split("_"))


NEUTRAL = np.array([float(is_factor(name)) for name in COLUMNS])

_LISTS = ("name", "rand_type", "exp", "mean", "spread", "prob")
_LARGEST = 100
SMALLEST_FACTOR = 1e-3
_LN_3 = 1.0986  # rounded as in Caffe

_optional: dict[str, Any] = dict.fromkeys(NAMES, (Distribution | None, None))
CoefficientTable = create_model(
    "CoefficientTable", __config__=ConfigDict(frozen=True, extra="forbid"), **_optional
)


@dataclass(frozen=True)
class Coefficients(Param):
    """A parameter whose value is a coefficient table."""

    annotation = CoefficientTable
    allowed = "an object with a number, range or distribution for each name, or parallel lists"

    def parse(self, value: object) -> BaseModel:
        if isinstance(value, BaseModel):
            return value
        if not isinstance(value, Mapping):
            raise ValueError("it is no object")
        given = _from_lists(value) if "name" in value else value
        return CoefficientTable(**{name: _distribution(name, each) for name, each in given.items()})


@lru_cache(maxsize=32)
def distributions_of(table: Any) -> np.ndarray:
    """Return the distribution of each column as five numbers.

    They are the mean, the half-width of a uniform draw, the deviation of a Gaussian draw, whether
    to exponentiate, and the chance that the column is drawn at all.
    """
    lines = []
    for names in COLUMNS.values():
        own = next((each for name in names[::-1] if (each := getattr(table, name))), None)
        if own is None:
            lines.append([0.0] * 5)
        elif own.rand_type == "bernoulli":
            lines.append([1, 0, 0, own.exp, own.prob])
        else:
            is_normal = own.rand_type.startswith("gaussian")
            spreads = (0, own.spread) if is_normal else (own.spread, 0)
            lines.append([own.mean, *spreads, own.exp, own.prob])
    return np.array(lines, np.float64)


def _from_lists(given: Mapping[str, Any]) -> dict[str, Any]:
    """Convert FlowNet2's parallel lists into one distribution for each name."""
    table = {
        key: own.tolist() if isinstance(own, np.ndarray) else own for key, own in given.items()
    }
    for key, column in table.items():
        if key not in _LISTS:
            raise ValueError(unknown("list", key, _LISTS))
        if not isinstance(column, list | tuple):
            raise ValueError(f"'{key}' is not a list")
        if len(column) != len(table["name"]):
            raise ValueError(
                f"'{key}' has {len(column)} entries, and 'name' has {len(table['name'])}"
            )
    if "exp" in table:
        table["exp"] = [bool(each) if each in (0, 1) else each for each in table["exp"]]
    names = [str(name) for name in table["name"]]
    if len(set(names)) < len(names):
        raise ValueError("a name stands twice")
    rows = (dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True))
    return {str(row.pop("name")): row for row in rows}


def _distribution(name: object, given: object) -> Distribution:
    if name not in NAMES:
        raise ValueError(unknown("name", name, NAMES))
    try:
        if isinstance(given, list | tuple):
            low, high = given
            given = {"mean": (low + high) / 2, "spread": (high - low) / 2}
        found = Distribution.model_validate(given if isinstance(given, dict) else {"mean": given})
    except (TypeError, ValueError):
        raise ValueError(f"{name}: {shorten(given)} is no number, range or distribution") from None
    if max(abs(found.mean), found.spread) > _LARGEST:
        raise ValueError(f"{name}: mean and spread are at most {_LARGEST}")
    return found


@dataclass(frozen=True)
class Schedule(Param):
    """A parameter that says how the spreads of a coefficient table change during training."""

    allowed = "[half_life, initial, final]: a number of steps, then two factors on every spread"

    @property
    def annotation(self) -> Any:
        half_life, factor = (
            Annotated[float, Field(gt=0, le=1e15, strict=True)],
            bounded(0, _LARGEST),
        )
        return tuple[half_life, factor, factor]  # type: ignore[valid-type]

    def parse(self, value: object) -> Any:
        if isinstance(value, Mapping):  # these are the names in FlowNet2's own files
            value = [value.get(key) for key in ("half_life", "initial_coeff", "final_coeff")]
        return super().parse(value)


def spread_factor(schedule: Any, step: Any) -> Array:
    """Return the factor by which a schedule scales every spread at a training step."""
    half_life, initial, final = schedule or (1, 1, 1)
    step = xp.maximum(xp.asarray(step, np.float64), 0.0)
    return initial + (final - initial) * (2 / (1 + xp.exp(step * (-_LN_3 / half_life))) - 1)


def sample(rng: Rng, laws: np.ndarray, columns: slice, factor: Array) -> Array:
    """Draw the given columns, with their spreads scaled by `factor`, onto a new last axis."""
    mean, reach, deviation, exponentiates, chance = laws[columns].T
    rng, neutral = rng.times(len(mean)), NEUTRAL[columns]
    offset = reach * (2 * rng.uniform("value") - 1)
    offset = offset + deviation * rng.normal("value") if deviation.any() else offset
    value = mean + factor * offset
    value = xp.where(exponentiates > 0, xp.exp(xp.minimum(value, 20.0)), value)
    value = xp.maximum(value, np.where(neutral, SMALLEST_FACTOR, -np.inf))
    return xp.where(rng.uniform("gate") < chance, value, neutral)


def combined(base: Array, delta: Array, columns: slice) -> Array:
    """Apply `delta` on top of `base`. Columns that are factors multiply, and the others add."""
    return xp.where(NEUTRAL[columns] > 0, base * delta, base + delta)
