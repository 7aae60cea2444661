"""What passes between the app and the worker that holds a user's code."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from augviz.data.samples import Labels
from augviz.pipeline import Changes

Value = float | tuple[float, float]


class Number(NamedTuple):
    """An argument of a transform's constructor, with room for a slider."""

    key: str
    """Of its step."""
    name: str
    value: Value
    low: float
    high: float
    step: float
    is_written: bool
    """It is not at its default."""

    @property
    def id(self) -> str:
        return f"{self.key}:{self.name}"

    @property
    def ends(self) -> tuple[float, ...]:
        return self.value if isinstance(self.value, tuple) else (self.value,)

    @property
    def words(self) -> str:
        return " to ".join(f"{end:.4g}" for end in self.ends)


class Transform(NamedTuple):
    key: str
    name: str
    help: str
    numbers: tuple[Number, ...]
    branches: tuple["Transform", ...]

    def walk(self) -> list["Transform"]:
        return [self, *(inner for branch in self.branches for inner in branch.walk())]


class Outline(NamedTuple):
    """A pipeline as it was loaded."""

    library: str
    transforms: tuple[Transform, ...]
    refusals: Mapping[str, str]
    """For each kind of label that it cannot carry, the reason."""
    needs: frozenset[str]
    """The kinds that its pixels may depend on."""
    files: tuple[str, ...]
    """The user's own, among those that it imported."""
    hints: tuple[str, ...]

    @property
    def by_key(self) -> dict[str, Transform]:
        return {each.key: each for top in self.transforms for each in top.walk()}


class Scale(NamedTuple):
    """From a channel's values to levels."""

    gain: Any = 1.0
    offset: Any = 0.0


class Habits(NamedTuple):
    """What trying a pipeline on a photo has shown."""

    form: int = 0
    """In which of its library's forms it takes an image."""
    scales: Mapping[str, Scale] = {}
    """Of the steps that put values on another scale."""
    converters: frozenset[str] = frozenset()
    """The steps that change how a picture is held, and not how it looks. They always run."""
    unheld: frozenset[str] = frozenset()
    """The steps that draw from something that no seed reaches."""
    has_views: bool = False


class Edits(NamedTuple):
    numbers: tuple[tuple[str, Value], ...] = ()
    """By their ids."""
    off: frozenset[str] = frozenset()


class Order(NamedTuple):
    """How to run one sample."""

    seed: int
    changes: Changes
    stuck: Mapping[str, str]
    """The steps that have hung on it before, with what was said. They are passed over."""
    upto: str | None = None


class Call(NamedTuple):
    """One transform's turn at one sample."""

    key: str
    fired: bool = False
    values: tuple[tuple[str, float], ...] = ()
    seconds: float = 0
    failure: str = ""
    holder: str = ""
    """The type of its result."""


class Outcome(NamedTuple):
    image: np.ndarray
    labels: Labels
    calls: list[Call]
    """In their order, and without the containers in which another was called."""
    failure: str
