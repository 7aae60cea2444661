"""The kinds of parameter that an op or a policy can have.

Each kind checks a value, and can describe the values that it accepts.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from functools import lru_cache
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BeforeValidator, Field, StrictBool, TypeAdapter

from augviz.runtime.caching import cached_property
from augviz.sizes import MAX_SIDE

REQUIRED: Any = object()
MAX_STEPS = 64


@dataclass(frozen=True)
class Param(ABC):
    """The base class of all kinds of parameter."""

    _: KW_ONLY
    help: str = ""
    default: Any = None
    """A default of None makes the parameter optional, and `REQUIRED` means that it must be given.
    """
    suggested: Any = None
    """The value that the editor starts with, if there is no default or it has no visible effect."""
    only_with: tuple[str, str] | None = None
    """The name of another parameter, and the value that it must have for this one to matter."""

    @property
    @abstractmethod
    def annotation(self) -> Any:
        """The type that pydantic checks a value against."""

    @property
    @abstractmethod
    def allowed(self) -> str:
        """A description of the accepted values, to follow the words "must be" in a message."""

    def parse(self, value: object) -> Any:
        """Return the value in a hashable form. Raise ValueError if it is not allowed."""
        if value is None and self.default is None:
            return None
        return self._adapter.validate_python(value)

    def matters(self, values: Mapping[str, Any]) -> bool:
        """Whether this parameter has any effect, given the other values of its step."""
        return not self.only_with or values[self.only_with[0]] == self.only_with[1]

    @property
    def start(self) -> Any:
        """The value that a step starts with when it is added in the editor."""
        return self.default if self.suggested is None else self.suggested

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "_adapter"}

    @cached_property
    def _adapter(self) -> TypeAdapter[Any]:
        return TypeAdapter(self.annotation)


def bounded(low: float, high: float, whole: bool = False) -> Any:
    """Return the pydantic type of a number between two bounds. It refuses strings and booleans."""
    limits = Field(ge=low, le=high, strict=True)
    if whole:
        return Annotated[int, limits, BeforeValidator(_whole_as_int)]
    return Annotated[float, limits]


def _whole_as_int(value: object) -> object:
    is_whole = isinstance(value, np.integer) or (isinstance(value, float) and value.is_integer())
    return int(value) if is_whole else value  # type: ignore[call-overload]


@dataclass(frozen=True)
class Number(Param):
    """A number that is the same for all images."""

    low: float
    high: float
    _: KW_ONLY
    unit: str = ""
    whole: bool = False
    neutral: float | None = None
    """The value at which the op changes nothing."""
    is_count: bool = False
    """True if the number says how often the op acts, and not how strongly."""

    @property
    def annotation(self) -> Any:
        return bounded(self.low, self.high, self.whole)

    @property
    def allowed(self) -> str:
        return self.bounds

    @property
    def bounds(self) -> str:
        number = "a whole number" if self.whole else "a number"
        unit = f" ({self.unit})" if self.unit else ""
        return f"{number} from {self.low:.10g} to {self.high:.10g}{unit}"


@dataclass(frozen=True)
class Count(Number):
    """A whole number that sets the op's array shapes, and so cannot differ between images."""

    whole: bool = field(default=True, kw_only=True)


@dataclass(frozen=True)
class Concentration(Number):
    """The alpha of a Beta or Dirichlet distribution, which is sampled through `quantiles`."""


@lru_cache(maxsize=256)
def quantiles(alpha: float) -> np.ndarray:
    """Return evenly spaced quantiles as two rows: those of Beta(α, α) and of Gamma(α)."""
    from scipy import special

    levels = np.linspace(0, 1, 1025)
    if alpha == 0:  # mixing is off, so each image's own share is 1
        return np.ones((2, len(levels)))
    alpha = max(alpha, 1e-6)
    lower = special.betaincinv(alpha, alpha, levels[:512])
    beta = np.concatenate([lower, [0.5], 1 - lower[::-1]])
    return np.stack([beta, special.gammaincinv(alpha, levels.clip(1e-5, 1 - 1e-5))])


@dataclass(frozen=True)
class Choice(Param):
    options: tuple[str, ...]

    @property
    def annotation(self) -> Any:
        return Literal[self.options]

    @property
    def allowed(self) -> str:
        return f"one of {', '.join(self.options)}"


@dataclass(frozen=True)
class Toggle(Param):
    annotation = StrictBool
    allowed = "true or false"


@dataclass(frozen=True)
class Dimensions(Param):
    """A pair of lengths in pixels, with the vertical one first."""

    names: tuple[str, str] = ("height", "width")
    low: int = 1

    @property
    def annotation(self) -> Any:
        side = bounded(self.low, MAX_SIDE, whole=True)
        return tuple[side, side]  # type: ignore[valid-type]

    @property
    def allowed(self) -> str:
        return f"[{', '.join(self.names)}] in whole pixels from {self.low} to {MAX_SIDE}"


@dataclass(frozen=True)
class OpNames(Param):
    annotation = Annotated[tuple[str, ...], Field(min_length=1)]
    allowed = "a list of one or more op names"


@dataclass(frozen=True)
class Weights(Param):
    annotation = tuple[Annotated[float, Field(ge=0, le=1e9, strict=True)], ...]
    allowed = "a list of numbers, none negative"


@dataclass(frozen=True)
class Steps(Param):
    """The branches of a step, which are read in the same way as a policy's own steps."""

    annotation = Annotated[tuple[Any, ...], Field(min_length=1)]
    allowed = "a list of one or more steps"
