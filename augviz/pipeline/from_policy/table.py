"""A batch's draws as one float64 row an image, which is simple to read, to store and to change."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from augviz.engine.draws import Draw, Draws, Held
from augviz.engine.plan import Plan, PlannedStep
from augviz.ops.registry import takes

ROOM = "room"
"""Among the values of a step on a whole photo: the canvas on which they were drawn."""

Layout = dict[PlannedStep, Draw]
"""For each step, with the table's columns in place of each array."""


def table_of(plan: Plan, draws: Draws) -> tuple[np.ndarray, Layout]:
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


def held_by(table: np.ndarray, layout: Layout) -> Held:
    """Has each step take the table's values in place of those that it drew."""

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
            # A window in pixels cannot be held once a change has given it another canvas.
            room = np.stack(draw.canvas.size, axis=1)
            is_fresh = (room != table[:, columns.values[ROOM]]).any(axis=1)
        return taken(columns, draw, is_fresh)._replace(applied=table[:, columns.applied] > 0)

    return held
