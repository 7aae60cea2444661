"""Switch one sample's steps and override its values, with every other draw held."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel, ConfigDict

from augviz.analysis.inspection.moments import Moment
from augviz.analysis.inspection.replay import Replay
from augviz.errors import DataError, shorten
from augviz.ops import Kind
from augviz.ops.drawn import Drawn
from augviz.ops.params import Number
from augviz.ops.registry import call
from augviz.policy.editing import with_values


class Change(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    on: bool | None = None
    values: dict[str, float] = {}


Changes = Mapping[str, Change]
"""By each moment's key."""


class Knob(NamedTuple):
    """A value that can be overridden."""

    low: float
    high: float
    whole: bool = False


def can_switch(moment: Moment) -> bool:
    """Not what the policy itself never runs: the sample has no partner or labels made for it."""
    step = moment.step
    is_idle_mix = step.op.kind is Kind.MIX and not step.mixes
    return bool(moment.part and moment.op and step.p > 0 and not is_idle_mix)


def knobs(moment: Moment, row: np.ndarray) -> dict[str, Knob]:
    op, part = moment.op, moment.part
    if not (op and part and can_switch(moment)) or op.kind is Kind.CHOICE:
        return {}
    values, size = moment.params(row) if op.view else part.values(row), part.step.source
    found = {
        key: Knob(param.low, param.high, param.whole)
        for key, param in op.shown_params.items()
        # A table has no number in the policy from which to draw a rectangle again.
        if key in values and isinstance(param, Number) and not (moment.is_layer and op.draw)
    }
    if op.kind is Kind.MIX and op.blends:
        found["share"] = Knob(0, 1)
    for corner, length, side in (("left", "width", size.width), ("top", "height", size.height)):
        if length in values:
            found[corner] = Knob(0, side - float(values[length]), whole=op.name != "crop")
        elif corner in values:
            found[corner] = Knob(-side, side, whole=True)
    return found


def changed_draws(
    replay: Replay, drawn: np.ndarray, changes: Changes
) -> tuple[list[Moment], np.ndarray]:
    """The sample's moments, those that are switched off among them, and the table to run."""
    table = drawn.copy()
    row, moments = table[-1], replay.moments(table[-1])
    # Switching a step on can bring its branch or layers to light.
    while woken := [
        moment.part
        for moment in filter(can_switch, moments)
        if moment.part and changes.get(moment.key, Change()).on and not moment.acts(row)
    ]:
        for part in woken:
            part.switch(row, on=True)
        moments = replay.moments(row)
    for moment in filter(can_switch, moments):
        if (change := changes.get(moment.key)) and moment.part:
            _override(replay, moment, row, change.values)
            if change.on is False:
                moment.part.switch(row, on=False)
    return moments, replay.draw(table=table)


def _override(replay: Replay, moment: Moment, row: np.ndarray, values: Mapping[str, float]) -> None:
    op, part = moment.op, moment.part
    if not (op and part and values):
        return
    values = _within(values, moment, row)
    if op.view:
        for key, array in call(op.view.overridden, part.values(row), changes=values).items():
            row[part.columns[key]] = array
        return
    if op.draw and (
        causes := {k: v for k, v in values.items() if isinstance(op.params.get(k), Drawn)}
    ):
        # Other values follow from these, as a window does from its side, by the same dice.
        again = replay.draw(with_values(replay.policy, part.step.path, **causes))[-1]
        for columns in part.columns.values():
            row[columns] = again[columns]
        values = {key: value for key, value in values.items() if key not in causes}
    for key, value in _within(values, moment, row, clip=True).items():
        row[part.columns[key]] = value


def _within(
    values: Mapping[str, float], moment: Moment, row: np.ndarray, clip: bool = False
) -> dict[str, float]:
    """A corner's room depends on the window's size, so it is held to that and never refused."""
    allowed, checked = knobs(moment, row), {}
    for key, value in values.items():
        if key not in allowed:
            raise DataError(f"{moment.name} at {moment.where} has no value {shorten(key)} to set.")
        low, high, whole = allowed[key]
        if key in ("left", "top"):
            value = min(max(value, low), high) if clip else value
        elif not low <= value <= high:
            raise DataError(f"'{key}' must be from {low:g} to {high:g}; got {value:g}.")
        checked[key] = round(value) if whole else value
    return checked
