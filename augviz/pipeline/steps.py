"""What a pipeline tells of its steps, and how one of them is changed for one sample.

A step has one key: its number, such as "2". A branch or a layer adds its own, as in "2.1".
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from pydantic import BaseModel, ConfigDict

from augviz.sizes import Size


@dataclass(frozen=True)
class StepInfo:
    key: str
    name: str
    title: str
    branches: tuple["StepInfo", ...] = ()
    entries: tuple["StepInfo", ...] = ()
    """The ops of its table. Their keys add their names, as in "2/rotate"."""
    can_run_alone: bool = True
    concentration: float | None = None
    """The alpha of the Beta distribution that its shares should follow."""
    least_share: float = 0
    """That distribution is folded over there."""
    fallbacks: Mapping[str, str] = field(default_factory=dict)
    """What it does when no draw fits, by name, as a sentence on so many `{outputs}`."""

    def walk(self) -> Iterator["StepInfo"]:
        yield self
        for branch in self.branches:
            yield from branch.walk()


class Change(BaseModel):
    """A what-if. Every other draw is held. Links and case bundles store these."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    on: bool | None = None
    values: dict[str, float] = {}


Changes = Mapping[str, Change]
"""By key."""


class Knob(NamedTuple):
    """The room of a value that a `Change` can set."""

    low: float
    high: float
    whole: bool = False


class Partner(NamedTuple):
    row: int
    share: float
    """Of the picture, that comes from that row."""


@dataclass(frozen=True)
class StepTrace:
    """What one step, or one layer of a step, did to one sample."""

    key: str
    name: str
    title: str
    fired: bool
    caption: str = ""
    values: Mapping[str, Any] = field(default_factory=dict)
    """In real units. A step that did not fire may have drawn them all the same."""
    units: Mapping[str, str] = field(default_factory=dict)
    knobs: Mapping[str, Knob] = field(default_factory=dict)
    help: str = ""
    gate: str = ""
    """Why it fired, or did not."""
    is_enabled: bool = True
    can_switch: bool = True
    layer_of: str = ""
    """The title of the step whose layer it is."""
    mixes: bool = False
    partners: tuple[Partner, ...] = ()
    matrix: np.ndarray | None = None
    """From a point of its output to its input. None if that is not known."""
    canvas: Size | None = None
    """That output's size."""
    patch: tuple[float, ...] = ()
    """The left, top, width and height of what it covered."""
    failure: str = ""
    """What went wrong, if it raised an error and was passed over."""
    seconds: float | None = None
    """What it took, if the pipeline times its steps."""

    @property
    def place(self) -> tuple[int, ...]:
        return place_of(self.key)

    @property
    def where(self) -> str:
        return f"layer {self.place[-1]}" if self.layer_of else f"step {self.key}"


class Draws(NamedTuple):
    """One step's draws for a whole batch. Each array has a row for each sample."""

    times: np.ndarray
    """How often it fired."""
    shares: np.ndarray | None = None
    """What a crop or a mix kept of the sample, from 0 to 1."""
    fallbacks: Mapping[str, np.ndarray] = {}


class Mix(NamedTuple):
    """One mixing step for a whole batch."""

    rows: np.ndarray
    """[B, 1 + partners]: each sample's own, then its partners'."""
    shares: np.ndarray
    """Of the picture, that come from each of those."""


def place_of(key: str) -> tuple[int, ...]:
    return tuple(map(int, key.split("."))) if key else ()


def switched_off(keys: Iterable[str], changes: Changes | None = None) -> dict[str, Change]:
    """`changes`, with these steps off."""
    return {**(changes or {}), **dict.fromkeys(keys, _OFF)}


_OFF = Change(on=False)
