"""The draw table: a batch's draws as a float64 array with one row for each image.

This flat form is simple to read, to store and to change.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from augviz.engine.draws import Draw, DrawOverride, Draws
from augviz.engine.plan import Plan, PlannedStep
from augviz.ops.registry import takes

ROOM = "room"
"""The name under which a step on a whole photo stores the size of the canvas that it drew for."""

Layout = dict[PlannedStep, Draw]
"""For each step, a `Draw` that holds column numbers of the draw table in place of values."""


def draw_table_of(plan: Plan, draws: Draws) -> tuple[np.ndarray, Layout]:
    """Flatten a batch's draws. Return the draw table, and where each step lies in it."""
    parts: list[np.ndarray] = [draws.zeros[:, None][:, :0]]
    rows, width = len(draws.zeros), 0

    def columns(array: Any) -> Any:
        nonlocal width
        if array is None:
            return None
        own = np.broadcast_to(array, (rows, *array.shape[1:])) if len(array) < rows else array
        parts.append(own.reshape(rows, -1))
        width += own[0].size
        return np.arange(width - own[0].size, width).reshape(own.shape[1:])

    def laid_out(step: PlannedStep | None, draw: Draw) -> Draw:
        room = {} if draw.canvas is None else {ROOM: np.stack(draw.canvas.size, axis=1)}
        applied = columns(draw.applied)
        values = {key: columns(value) for key, value in (draw.values | room).items()}
        entries = (
            tuple(laid_out(None, each) for each in draw.branches) if step and step.entries else ()
        )
        window = draw.window and columns(np.stack(draw.window, axis=1))
        return Draw(applied, values, entries, columns(draw.matrix), window)

    layout = {step: laid_out(step, draw) for step, draw in _each_step(plan, draws)}
    return np.concatenate(parts, axis=1, dtype=np.float64), layout


def _each_step(plan: Plan, draws: Draws) -> Iterator[tuple[PlannedStep, Draw]]:
    def within(step: PlannedStep, draw: Draw) -> Iterator[tuple[PlannedStep, Draw]]:
        yield step, draw
        for pair in zip(step.branches, draw.branches, strict=False):
            yield from within(*pair)

    return (pair for step in plan.steps for pair in within(step, draws.of(step)))


def draws_from_table(table: np.ndarray, layout: Layout) -> DrawOverride:
    """Return a function that replaces each step's fresh draws with the values in the table."""

    def taken(columns: Draw, draw: Draw, is_fresh: np.ndarray) -> Draw:
        def value(key: str, own: np.ndarray) -> np.ndarray:
            stored = table[:, columns.values[key]].astype(own.dtype)
            return np.where(is_fresh.reshape(-1, *[1] * (own.ndim - 1)), own, stored)

        entries = zip(columns.branches, draw.branches, strict=True)
        return draw._replace(
            values={key: value(key, own) for key, own in draw.values.items()},
            branches=tuple(taken(*pair, is_fresh) for pair in entries),
        )

    def held(step: PlannedStep, draw: Draw) -> Draw:
        columns, is_fresh = layout[step], np.zeros(len(table), bool)
        if draw.canvas is not None and takes(step.op.draw, "canvas"):
            # If a change has resized the canvas, a stored window in pixels no longer fits it, so
            # that row keeps its fresh draw.
            room = np.stack(draw.canvas.size, axis=1)
            is_fresh = (room != table[:, columns.values[ROOM]]).any(axis=1)
        return taken(columns, draw, is_fresh)._replace(applied=table[:, columns.applied] > 0)

    return held
