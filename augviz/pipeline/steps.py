"""The records that describe a pipeline's steps, what they did, and a user's changes to them.

A step's key is its number, such as "2". A branch or a layer appends its own number, as in "2.1".
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from pydantic import BaseModel, ConfigDict

from augviz.sizes import Size


@dataclass(frozen=True)
class StepInfo:
    """A step as it is configured, before it has run on any sample."""

    key: str
    name: str
    title: str
    branches: tuple["StepInfo", ...] = ()
    entries: tuple["StepInfo", ...] = ()
    """The ops that the step chooses from. Their keys append their names, as in "2/rotate"."""
    can_run_alone: bool = True
    concentration: float | None = None
    """The alpha of the Beta distribution that a mixing step's shares should follow."""
    least_share: float = 0
    """The smallest possible share. The Beta distribution is mirrored at this value."""
    fallbacks: Mapping[str, str] = field(default_factory=dict)
    """A sentence for each thing that the step does when no draw fits, by name.

    In each, `{outputs}` stands for the number of outputs.
    """

    def walk(self) -> Iterator["StepInfo"]:
        yield self
        for branch in self.branches:
            yield from branch.walk()


class Change(BaseModel):
    """A user's change to one step for one sample: switch it on or off, or override its values.

    Every other draw stays as it is. Links and case files store these.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    on: bool | None = None
    values: dict[str, float] = {}


Changes = Mapping[str, Change]
"""The changes for one sample, by step key."""


class ValueRange(NamedTuple):
    """The allowed range of a value that a `Change` can set."""

    low: float
    high: float
    whole: bool = False


class Partner(NamedTuple):
    row: int
    share: float
    """The share of the output picture that comes from that row."""


@dataclass(frozen=True)
class StepTrace:
    """What one step, or one layer of a step, did to one sample."""

    key: str
    name: str
    title: str
    fired: bool
    caption: str = ""
    values: Mapping[str, Any] = field(default_factory=dict)
    """The drawn values, in real units. A step that did not fire may still have drawn them."""
    units: Mapping[str, str] = field(default_factory=dict)
    allowed_ranges: Mapping[str, ValueRange] = field(default_factory=dict)
    help: str = ""
    gate: str = ""
    """A sentence that says why the step fired or did not."""
    is_enabled: bool = True
    can_switch: bool = True
    layer_of: str = ""
    """For a layer, the title of the step that it belongs to."""
    mixes: bool = False
    partners: tuple[Partner, ...] = ()
    matrix: np.ndarray | None = None
    """The matrix from a point of the step's output to its input, or None if that is unknown."""
    canvas: Size | None = None
    """The size of the step's output."""
    patch: tuple[float, ...] = ()
    """The left, top, width and height of the rectangle that the step covered."""
    failure: str = ""
    """The error message, if the step raised an error and was skipped."""
    seconds: float | None = None
    """The time that the step took, if the pipeline times its steps."""

    @property
    def place(self) -> tuple[int, ...]:
        return place_of(self.key)

    @property
    def where(self) -> str:
        return f"layer {self.place[-1]}" if self.layer_of else f"step {self.key}"


class Draws(NamedTuple):
    """One step's draws for a whole batch. Each array has a row for each sample."""

    times: np.ndarray
    """The number of times that the step fired."""
    shares: np.ndarray | None = None
    """The share of the sample that a crop or a mix kept, from 0 to 1."""
    fallbacks: Mapping[str, np.ndarray] = {}


class Mix(NamedTuple):
    """One mixing step for a whole batch."""

    rows: np.ndarray
    """The [B, 1 + partners] row numbers: each sample's own, and then its partners'."""
    shares: np.ndarray
    """The share of the output picture that comes from each of those rows."""


def place_of(key: str) -> tuple[int, ...]:
    """Parse a key such as "2.1" into the tuple (2, 1)."""
    return tuple(map(int, key.split("."))) if key else ()


def switched_off(keys: Iterable[str], changes: Changes | None = None) -> dict[str, Change]:
    """Return a copy of `changes` in which the steps with these keys are switched off."""
    return {**(changes or {}), **dict.fromkeys(keys, _OFF)}


_OFF = Change(on=False)
