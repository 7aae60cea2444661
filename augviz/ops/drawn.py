"""`Drawn`, the kind of parameter whose value is drawn anew for each image."""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, StrictBool, model_validator

from augviz.maths import xp
from augviz.maths.xp import Array
from augviz.ops.params import Number
from augviz.ops.rng import Rng

_LARGEST_EXPONENT = 700


class Distribution(BaseModel):
    """A distribution in the form that FlowNet2's parameter tables use.

    A value is drawn around `mean` with the given `spread`, and exponentiated if `exp` is true. With
    a bernoulli type, that happens only with the chance `prob`.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    rand_type: Literal[
        "uniform", "gaussian", "bernoulli", "uniform_bernoulli", "gaussian_bernoulli"
    ] = "uniform_bernoulli"
    exp: StrictBool = False
    mean: Annotated[float, Field(strict=True)] = 0
    spread: Annotated[float, Field(ge=0, strict=True)] = 0
    prob: Annotated[float, Field(ge=0, le=1, strict=True)] = 1

    @model_validator(mode="after")
    def _prob_needs_a_gate(self) -> Self:
        if self.prob != 1 and "bernoulli" not in self.rand_type:
            raise ValueError(f"prob needs the rand_type {self.rand_type}_bernoulli")
        return self


@dataclass(frozen=True)
class Drawn(Number):
    """A parameter that is drawn for each image, and must lie between `low` and `high`.

    A policy gives it a fixed number, a range or a distribution.

    `default` is used if the policy gives no value, and `neutral` is the value at which the op
    changes nothing. `unit` and `help` are shown to the user, and `whole` allows only whole numbers.
    """

    _: KW_ONLY
    log: bool = False
    """If true, a range is sampled uniformly in its logarithm, which suits a ratio."""
    tries: int = 0
    """If set, the op gets this many draws for each image, and picks one of them itself."""

    @property
    def annotation(self) -> Any:
        number = super().annotation
        return number | tuple[number, number]  # type: ignore[valid-type]

    @property
    def allowed(self) -> str:
        return f"{self.bounds}, a range [low, high] of those, or a distribution within them"

    def parse(self, value: object) -> Any:
        if isinstance(value, dict):
            distribution = Distribution.model_validate(value)
            if not self.low <= middle(distribution) <= self.high:
                raise ValueError("its centre is out of bounds")
            return distribution
        parsed = super().parse(value)
        if isinstance(parsed, tuple) and parsed[0] > parsed[1]:
            raise ValueError("low is above high")
        return parsed

    def sample(self, rng: Rng, value: Any) -> Array:
        """Draw one value for each row from a policy's number, range or distribution."""
        rng = rng.times(self.tries) if self.tries else rng
        start, width, deviation, exponentiates, chance, rest = self._distribution_numbers(value)
        if not (width or deviation or exponentiates or self.whole or chance < 1):
            return rng.constant(min(max(start, self.low), self.high))
        drawn = start + width * rng.uniform("value")
        drawn = drawn + deviation * rng.normal("value") if deviation else drawn
        drawn = xp.exp(xp.minimum(drawn, _LARGEST_EXPONENT)) if exponentiates else drawn
        drawn = xp.where(rng.uniform("gate") < chance, drawn, rest) if chance < 1 else drawn
        drawn = xp.floor(drawn + 0.5) if self.whole else drawn
        is_within = isinstance(value, tuple) and not exponentiates
        return drawn if is_within else xp.clip(drawn, self.low, self.high)

    def limits(self, value: Any) -> list[float]:
        """Return the two ends of the range that `sample` draws from uniformly."""
        start, width, _, exponentiates, *_ = self._distribution_numbers(value)
        both = [start, start + width]
        both = [math.exp(min(end, _LARGEST_EXPONENT)) for end in both] if exponentiates else both
        return [min(max(end, self.low), self.high) for end in both]

    def _distribution_numbers(self, value: Any) -> Sequence[float]:
        """Describe a number, range or distribution by the six numbers that `sample` needs.

        They are the start and width of a uniform draw, the deviation of a Gaussian draw, whether to
        exponentiate, the chance that the draw is used, and the value to use otherwise.
        """
        if isinstance(value, Distribution):
            if value.rand_type == "bernoulli":
                return 1, 0, 0, value.exp, value.prob, float(value.exp)
            rest = middle(self.default) if self.neutral is None else self.neutral
            if value.rand_type.startswith("gaussian"):
                return value.mean, 0, value.spread, value.exp, value.prob, rest
            return value.mean - value.spread, 2 * value.spread, 0, value.exp, value.prob, rest
        low, high = ends(value)
        if self.whole:
            return low - 0.5, high - low + 1, 0, False, 1, 0
        if self.log and low < high:
            return math.log(low), math.log(high / low), 0, True, 1, 0
        return low, high - low, 0, False, 1, 0


def ends(value: Any) -> tuple[float, float]:
    """Return the low and high ends of a parameter's value. A distribution counts as its centre."""
    return value if isinstance(value, tuple) else (middle(value),) * 2


def is_always(value: Any, constant: float) -> bool:
    """Whether a parameter's value is `constant` for every image.

    A distribution with a `prob` of 0 is never drawn from, and counts as equal to any constant.
    """
    if isinstance(value, Distribution) and (value.spread or value.prob < 1):
        return value.prob == 0 and value.rand_type != "bernoulli"
    return ends(value) == (constant, constant)


def middle(value: Any) -> float:
    """Return the centre of a number, a range or a distribution."""
    if isinstance(value, Distribution):
        centre = 1 if value.rand_type == "bernoulli" else value.mean
        return math.exp(min(centre, _LARGEST_EXPONENT)) if value.exp else centre
    return float(sum(value) / 2 if isinstance(value, tuple) else value)
