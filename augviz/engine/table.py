"""Read and change a table of draws by what happens to an image, as Inspect and the audit do."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from augviz.engine.plan import PlannedStep
from augviz.engine.records import Draw, Layout
from augviz.ops import OPS, Op
from augviz.ops.registry import Values

_Gates = tuple[tuple[int, int], ...]


@dataclass(frozen=True, eq=False)
class Part:
    """Something that can happen to an image: a step, a branch, or one op of a table in one slot.

    Its methods take a whole table or one row.
    """

    op: Op | None
    """None for a table's identity."""
    step: PlannedStep
    """The step itself, or the one whose table this is in."""
    gates: _Gates
    """Columns, each with the value that it must hold for the part to act. Its own is last."""
    columns: dict[str, np.ndarray]
    matrix: np.ndarray | None = None
    window: np.ndarray | None = None
    inner: tuple["Part", ...] = ()
    entry: str = ""
    slot: int | None = None

    def acts(self, table: np.ndarray) -> np.ndarray:
        columns, wanted = zip(*self.gates, strict=True)
        return (table[..., columns] == wanted).all(axis=-1)

    def values(self, table: np.ndarray) -> Values:
        return {key: table[..., columns] for key, columns in self.columns.items()}

    def geometry(self, table: np.ndarray) -> Draw:
        """Its matrix and window. They follow changed values only once the table is drawn again."""
        matrix, window = (c if c is None else table[..., c] for c in (self.matrix, self.window))
        return Draw(None, {}, matrix=matrix, window=window)

    def switch(self, table: np.ndarray, on: bool) -> None:
        column, wanted = self.gates[-1]
        table[..., column] = wanted if on else 0 if self.slot is None else -1

    def walk(self) -> Iterator["Part"]:
        """Itself, then all inside it, in the order in which they act."""
        yield self
        for part in self.inner:
            yield from part.walk()


def parts_of(layout: Layout) -> list[Part]:
    """One for each step of the plan."""
    return [_part(layout, step, ()) for step in layout.plan.steps]


def _part(layout: Layout, step: PlannedStep, reached: _Gates) -> Part:
    columns = layout.columns(step)
    gates, choice = (*reached, (int(columns.applied), 1)), columns.values.get("choice", ())
    inner = [
        _part(layout, branch, (*gates, (int(choice), number)))
        for number, branch in enumerate(step.branches)
    ]
    for slot, column in enumerate(choice if step.menu else ()):
        for number, (name, entry) in enumerate(step.menu):
            own = {key: at[slot] for key, at in columns.branches[number].values.items()}
            op, chosen = OPS[entry.op] if entry.op else None, (*gates, (int(column), number))
            inner.append(Part(op, step, chosen, own, columns.matrix[slot], entry=name, slot=slot))
    return Part(step.op, step, gates, columns.values, columns.matrix, columns.window, tuple(inner))
