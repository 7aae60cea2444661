"""Apply a user's `Changes` to a row of the draw table, leaving every other draw as it is."""

from collections.abc import Callable, Mapping

import numpy as np

from augviz.errors import DataError, shorten
from augviz.ops.drawn import Drawn
from augviz.ops.registry import call
from augviz.pipeline.from_policy.applications import Application, applications
from augviz.pipeline.from_policy.columns import Columns
from augviz.pipeline.steps import Changes, place_of
from augviz.policy import Policy
from augviz.policy.editing import with_values


def wake_and_override(
    policy: Policy,
    columns: Mapping[str, Columns],
    row: np.ndarray,
    changes: Changes,
    redraw: Callable[[Policy], np.ndarray],
) -> None:
    """Switch on the steps that `changes` turns on, and set the values that it overrides.

    `redraw` returns the same sample's row under a policy with other numbers.
    """

    def edited() -> list[Application]:
        every = applications(policy.steps, columns, row)
        return [each for each in every if each.can_switch and each.key in changes]

    # Switching a step on can reveal a branch or layers that must be switched on too.
    while woken := [each for each in edited() if changes[each.key].on and not each.fires(row)]:
        for each in woken:
            columns[each.key].switch(row, on=True)
    for each in edited():
        _override(policy, each, row, changes[each.key].values, redraw)


def switch_off(columns: Mapping[str, Columns], table: np.ndarray, key: str) -> None:
    """Switch off a step or a layer.

    An unknown key is ignored, since stored changes may be stale.
    """
    step, _, layer = key.rpartition(".")
    if key in columns:
        columns[key].switch(table, on=False)
    elif step in columns and columns[step].slots and layer.isdecimal():
        columns[step].clear(table, slice(int(layer) - 1, int(layer)))


def stop_after(columns: Mapping[str, Columns], table: np.ndarray, key: str) -> None:
    """Switch off every step and layer that comes after the one with this key."""
    for other, own in columns.items():
        if place_of(other)[:1] > place_of(key)[:1]:
            own.switch(table, on=False)
    step, _, layer = key.rpartition(".")
    if step in columns and columns[step].slots:
        columns[step].clear(table, slice(int(layer), None))


def _override(
    policy: Policy,
    application: Application,
    row: np.ndarray,
    values: Mapping[str, float],
    redraw: Callable[[Policy], np.ndarray],
) -> None:
    op, columns = application.op, application.columns
    if not (op and columns and values):
        return
    values = _checked(values, application, row)
    if op.readout:
        for key, array in call(op.readout.overridden, columns.values(row), changes=values).items():
            row[columns.by_name[key]] = array
        return
    causes = {key: value for key, value in values.items() if isinstance(op.params.get(key), Drawn)}
    if op.draw and causes:
        # Other values depend on these, as a window depends on its side. They are drawn again from
        # the same random bits.
        again = redraw(with_values(policy, application.step, **causes))
        for own in columns.by_name.values():
            row[own] = again[own]
        values = {key: value for key, value in values.items() if key not in causes}
    allowed_ranges = application.allowed_ranges(row)
    for key, value in values.items():
        row[columns.by_name[key]] = np.clip(
            value, allowed_ranges[key].low, allowed_ranges[key].high
        )


def _checked(
    values: Mapping[str, float], application: Application, row: np.ndarray
) -> dict[str, float]:
    """Check overridden values against their ranges.

    A position in pixels is clipped later and never refused, because its range depends on the
    window's size.
    """
    allowed_ranges, checked = application.allowed_ranges(row), {}
    readings = application.op.readings if application.op else {}
    for key, value in values.items():
        if key not in allowed_ranges:
            raise DataError(
                f"{application.name} at step {application.key} has no value {shorten(key)} to set."
            )
        low, high, whole = allowed_ranges[key]
        is_held = key in readings and readings[key].unit == "pixels"
        if not (is_held or low <= value <= high):
            raise DataError(f"'{key}' must be from {low:g} to {high:g}; got {value:g}.")
        checked[key] = round(value) if whole else value
    return checked
