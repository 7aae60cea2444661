"""Read and change a table of draws, which has a float64 row for each image."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from augviz.engine.draws import Draw, Record
from augviz.engine.plan import Node, Plan
from augviz.ops import OPS, Op
from augviz.ops.registry import Values
from augviz.sizes import Size

_Gates = tuple[tuple[int, int], ...]


@dataclass(frozen=True, eq=False)
class Part:
    """Something that can happen to an image: a step, a branch, or one op of a table in one slot.

    Its methods take a whole table or one row.
    """

    op: Op | None
    """None for a table's identity."""
    node: Node
    """The step itself, or the one whose table this is in."""
    place: tuple[str, ...]
    """The ids that lead to that step."""
    gates: _Gates
    """Columns, each with the value that it must hold for the part to act. Its own is last."""
    columns: dict[str, np.ndarray]
    inner: tuple["Part", ...] = ()
    entry: str = ""
    slot: int | None = None

    def acts(self, table: np.ndarray) -> np.ndarray:
        columns, wanted = zip(*self.gates, strict=True)
        return (table[..., columns] == wanted).all(axis=-1)

    def values(self, table: np.ndarray) -> Values:
        return {key: table[..., columns] for key, columns in self.columns.items()}

    def switch(self, table: np.ndarray, on: bool) -> None:
        column, wanted = self.gates[-1]
        table[..., column] = wanted if on else 0 if self.slot is None else -1

    def walk(self) -> Iterator["Part"]:
        """Itself, then all inside it, in the order in which they act."""
        yield self
        for part in self.inner:
            yield from part.walk()


class Stretch(NamedTuple):
    """A run of steps, and the size that its result is then fitted to."""

    parts: tuple[Part, ...]
    source: Size
    target: Size
    fit: str


def stretches_of(stages: Sequence[tuple[Plan, Record]]) -> list[Stretch]:
    stretches, first = [], 0
    for plan, record in stages:
        columns = iter(record.columns(first))
        first += record.width
        for run in plan.runs:
            parts = tuple(_part(node, next(columns), (), ()) for node in run)
            stretches.append(Stretch(parts, run[0].source, run[-1].target, plan.fit))
        size = plan.nodes[-1].target if plan.nodes else plan.source
        if size != plan.target:
            stretches.append(Stretch((), size, plan.target, plan.fit))
    return stretches


def _part(node: Node, columns: Draw, within: tuple[str, ...], reached: _Gates) -> Part:
    place, gates = (*within, node.id), (*reached, (int(columns.applied), 1))
    choice = columns.values.get("choice", ())
    inner = [
        _part(branch, columns.branches[number], place, (*gates, (int(choice), number)))
        for number, branch in enumerate(node.branches)
    ]
    for slot, column in enumerate(choice if node.menu else ()):
        for number, (name, entry) in enumerate(node.menu):
            own = {key: at[slot] for key, at in columns.branches[number].values.items()}
            op, chosen = OPS[entry.op] if entry.op else None, (*gates, (int(column), number))
            inner.append(Part(op, node, place, chosen, own, entry=name, slot=slot))
    return Part(node.op, node, place, gates, columns.values, tuple(inner))
