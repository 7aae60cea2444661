"""Draws laid out as one float64 row an image, which is cheap to slice, return and override."""

import math
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from augviz.engine.plan import Plan, PlannedStep
from augviz.kernels.arrays import Array, namespace
from augviz.lazy import tf
from augviz.ops.registry import Values
from augviz.ops.rng import salts_of

AS_DRAWN = np.full((1, 1), np.nan)
"""A table that overrides no draw."""


class Draw(NamedTuple):
    """What one step drew. Each array has a row for each image.

    The branches of a table hold a column for each slot. Their values have a meaning only where
    the step's `choice` names them, and they have no `applied` of their own.
    """

    applied: Any
    values: Values
    branches: tuple["Draw", ...] = ()
    matrix: Any = None
    """If it moves pixels: [B, 3, 3] from output to source, or for a table [B, slots, 3, 3]."""
    window: Any = None
    """If it crops: [B, 2, 4], the edges of what it keeps and of the pixels that it reads."""
    canvas: Any = None
    """If it leads: [B, 2], the height and width of the canvas that it leaves when it acts."""


class Field(NamedTuple):
    """Where one array of a draw lies in a row."""

    start: int
    shape: tuple[int, ...]
    dtype: str

    @property
    def stop(self) -> int:
        return self.start + math.prod(self.shape)

    @property
    def columns(self) -> np.ndarray:
        return np.arange(self.start, self.stop).reshape(self.shape)

    def read(self, rows: Array) -> Array:
        own, shape = rows[:, self.start : self.stop], [-1, *self.shape]
        if isinstance(rows, np.ndarray):
            return own.reshape(shape).astype(self.dtype)
        return tf.cast(tf.reshape(own, shape), self.dtype)


class Record(NamedTuple):
    """What tracing a step's draws showed. It is stored with their program, as JSON."""

    fields: Draw
    """With a `Field` for each array. `applied` comes first."""
    width: int
    salt_paths: tuple[str, ...]
    """Of each random word that is drawn, below the step's own path."""

    @classmethod
    def from_json(cls, stored: Any) -> "Record":
        fields, width, salt_paths = stored
        fields = mapped(fields, lambda field: Field(field[0], tuple(field[1]), field[2]))
        return cls(fields, width, tuple(salt_paths))

    def salts(self, step: PlannedStep) -> np.ndarray:
        return _salts("/".join(step.path), self.salt_paths)

    def read(self, rows: Array) -> Draw:
        return mapped(self.fields, lambda field: field.read(rows))


class TableLayout:
    """The table of a plan's draws: each step's record, side by side in the order of the policy.

    For whole photos, the height and width of each come first.
    """

    def __init__(self, plan: Plan, records: Mapping[PlannedStep, Record]) -> None:
        self.plan, self.records, self.width = plan, records, 2 if plan.lead else 0
        self.spans: dict[PlannedStep, slice] = {}
        for step in plan.walk():
            self.spans[step] = slice(self.width, self.width + records[step].width)
            self.width += records[step].width

    def read(self, step: PlannedStep, table: Array) -> Draw:
        draw = self.records[step].read(table[:, self.spans[step]])
        branches = tuple(self.read(branch, table) for branch in step.branches)
        return draw._replace(branches=branches or draw.branches)

    def groups(self, table: Array, leg: Plan) -> Iterator[list[tuple[PlannedStep, Draw]]]:
        """What is left to paint. A step that leads is idle where the photo's resampling did it."""
        is_framed = self.is_framed(table) if self.plan.lead else None
        for group in leg.groups:
            yield [(step, _left(step, self.read(step, table), is_framed)) for step in group]

    def is_framed(self, table: Array) -> Array:
        """A photo that has the size already gains nothing, and takes the steps as they stand."""
        differs = namespace(table).any(table[:, :2] != np.array(self.plan.source, float), axis=1)
        return differs | bool(self.plan.lead and self.plan.lead.sets_size)

    def columns(self, step: PlannedStep) -> Draw:
        """With the table's column in place of each value."""
        first = self.spans[step].start
        return mapped(self.records[step].fields, lambda field: first + field.columns)


def _left(step: PlannedStep, draw: Draw, is_framed: Array) -> Draw:
    if step.leads:
        return draw._replace(applied=draw.applied & ~is_framed)
    pairs = zip(step.branches, draw.branches, strict=False)
    return draw._replace(branches=tuple(_left(*each, is_framed) for each in pairs) or draw.branches)


def reached(
    step: PlannedStep, draw: Draw, acts: Array = True
) -> Iterator[tuple[PlannedStep, Draw]]:
    """A step and all its branches, each `applied` on just the rows that it acts on."""
    acts = draw.applied & acts
    yield step, draw._replace(applied=acts)
    for number, pair in enumerate(zip(step.branches, draw.branches, strict=False)):
        yield from reached(*pair, acts & (draw.values["choice"] == number))


def mapped(draw: Any, change: Callable[[Any], Any]) -> Draw:
    """The draw with each array changed. tf.nest would do, at a tenth of a dragged frame's time."""
    applied, values, branches, *geometry = draw
    applied = None if applied is None else change(applied)
    values = {key: change(value) for key, value in values.items()}
    branches = tuple(mapped(branch, change) for branch in branches)
    return Draw(applied, values, branches, *(g if g is None else change(g) for g in geometry))


@lru_cache(maxsize=512)
def _salts(step_path: str, paths: tuple[str, ...]) -> np.ndarray:
    return salts_of(f"{step_path}/{path}" for path in paths)
