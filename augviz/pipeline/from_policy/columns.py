"""Find the columns that belong to each step in the draw table."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from augviz.engine.draws import Draw
from augviz.engine.plan import Plan, PlannedStep
from augviz.ops import OPS, Op
from augviz.ops.registry import Values
from augviz.pipeline.from_policy.draw_table import Layout
from augviz.policy import Step

_Gates = tuple[tuple[int, int], ...]


@dataclass(frozen=True, eq=False)
class Columns:
    """The draw table's columns for a step, a branch, or one entry of a menu in one slot.

    The methods take either a whole draw table or one of its rows.
    """

    op: Op | None
    """This is None for a menu's identity entry."""
    planned: PlannedStep
    """The step itself, or the step whose menu this entry belongs to."""
    gates: _Gates
    """Pairs of a column and the value that it must hold for the op to fire.

    The op's own is last.
    """
    by_name: dict[str, np.ndarray]
    matrix: np.ndarray | None = None
    window: np.ndarray | None = None
    branches: tuple["Columns", ...] = ()
    slots: tuple[tuple["Columns", ...], ...] = ()
    """The columns of every entry of the step's menu, for each of its slots."""

    def fires(self, table: np.ndarray) -> np.ndarray:
        (column, wanted), *others = self.gates
        fires = table[..., column] == wanted
        for column, wanted in others:
            fires = fires & (table[..., column] == wanted)
        return fires

    def values(self, table: np.ndarray) -> Values:
        return {key: table[..., columns] for key, columns in self.by_name.items()}

    def geometry(self, table: np.ndarray) -> Draw:
        """Return the op's matrix and window.

        After a value is changed, these are stale until the draws are computed again from the table.
        """
        matrix, window = (c if c is None else table[..., c] for c in (self.matrix, self.window))
        return Draw(None, {}, (), matrix, None if window is None else window.swapaxes(0, 1))

    def chosen(self, row: np.ndarray, slot: int) -> "Columns | None":
        """Return the columns of the entry that a slot chose, or None if it chose nothing."""
        choice = int(row[self.by_name["choice"][slot]])
        return self.slots[slot][choice] if choice >= 0 else None

    def switch(self, table: np.ndarray, on: bool) -> None:
        table[..., self.gates[-1][0]] = on

    def clear(self, table: np.ndarray, slots: slice) -> None:
        """Make these slots choose nothing."""
        table[..., self.by_name["choice"][slots]] = -1


def columns_by_key(steps: Sequence[Step], plan: Plan, layout: Layout) -> dict[str, Columns]:
    """Return the columns of each step and branch. Steps that are switched off have none."""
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
