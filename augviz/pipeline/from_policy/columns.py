"""Where each step lies in the table of draws, which has a row for each image."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from augviz.engine.draws import Draw
from augviz.engine.plan import Plan, PlannedStep
from augviz.ops import OPS, Op
from augviz.ops.registry import Values
from augviz.pipeline.from_policy.table import Layout
from augviz.policy import Step

_Gates = tuple[tuple[int, int], ...]


@dataclass(frozen=True, eq=False)
class Columns:
    """Of a step, a branch, or one op of a table in one slot. Methods take a table or one row."""

    op: Op | None
    """None for a table's identity."""
    planned: PlannedStep
    """The step itself, or the one whose table this is in."""
    gates: _Gates
    """Columns, each with the value that it must hold for this to fire. Its own is last."""
    by_name: dict[str, np.ndarray]
    matrix: np.ndarray | None = None
    window: np.ndarray | None = None
    branches: tuple["Columns", ...] = ()
    slots: tuple[tuple["Columns", ...], ...] = ()
    """For each slot of its table, every entry."""

    def fires(self, table: np.ndarray) -> np.ndarray:
        (column, wanted), *others = self.gates
        fires = table[..., column] == wanted
        for column, wanted in others:
            fires = fires & (table[..., column] == wanted)
        return fires

    def values(self, table: np.ndarray) -> Values:
        return {key: table[..., columns] for key, columns in self.by_name.items()}

    def geometry(self, table: np.ndarray) -> Draw:
        """Its matrix and window. They follow changed values only once the table is drawn again."""
        matrix, window = (c if c is None else table[..., c] for c in (self.matrix, self.window))
        return Draw(None, {}, (), matrix, None if window is None else window.swapaxes(0, 1))

    def chosen(self, row: np.ndarray, slot: int) -> "Columns | None":
        choice = int(row[self.by_name["choice"][slot]])
        return self.slots[slot][choice] if choice >= 0 else None

    def switch(self, table: np.ndarray, on: bool) -> None:
        table[..., self.gates[-1][0]] = on

    def clear(self, table: np.ndarray, slots: slice) -> None:
        table[..., self.by_name["choice"][slots]] = -1


def columns_by_key(steps: Sequence[Step], plan: Plan, layout: Layout) -> dict[str, Columns]:
    """The plan lacks a step that is switched off."""
    by_id = {step.path[0]: _columns(layout, step, ()) for step in plan.steps}
    planned = ((step, by_id[step.id]) for step in steps if step.id in by_id)
    return dict(pair for step, columns in planned for pair in _keyed(step, columns))


def _keyed(step: Step, columns: Columns) -> Iterator[tuple[str, Columns]]:
    yield step.key, columns
    for branch, own in zip(step.branches, columns.branches, strict=True):
        yield from _keyed(branch, own)


def _columns(layout: Layout, step: PlannedStep, reached: _Gates) -> Columns:
    own = layout[step]
    gates, choice = (*reached, (int(own.applied), 1)), own.values.get("choice", ())

    def entry(slot: int, number: int, name: str | None) -> Columns:
        values = {key: at[slot] for key, at in own.branches[number].values.items()}
        chosen = (*gates, (int(choice[slot]), number))
        return Columns(OPS[name] if name else None, step, chosen, values, own.matrix[slot])

    branches = tuple(
        _columns(layout, branch, (*gates, (int(choice), number)))
        for number, branch in enumerate(step.branches)
    )
    slots = tuple(
        tuple(entry(slot, number, each.op) for number, (_, each) in enumerate(step.menu))
        for slot in range(len(choice) if step.entries else 0)
    )
    return Columns(step.op, step, gates, own.values, own.matrix, own.window, branches, slots)
