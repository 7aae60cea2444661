"""Take chunks of stored pixels through a plan's steps, each by its own program."""

import threading
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from typing import Any

import numpy as np
from cachetools import LRUCache

from augviz.engine import lead, programs
from augviz.engine.chunks import Chunks, Words
from augviz.engine.plan import Plan, PlannedStep
from augviz.engine.programs import Program
from augviz.engine.records import Draw, TableLayout
from augviz.engine.render import Group, kernel_on_maps
from augviz.engine.step_programs import (
    Store,
    define_fit,
    define_refill,
    define_scaling,
    define_step,
    define_warp,
)
from augviz.engine.warps import Warp, transforms_of, warps_among
from augviz.kernels.maps import MapFormat
from augviz.lazy import tf
from augviz.ops import Kind, Op
from augviz.sizes import Size

_GEOMETRY_SEEN: LRUCache[tuple[Size, Store, str], Counter[Op]] = LRUCache(8)
_LOCK = threading.Lock()


class Painter:
    """A plan's steps on one store."""

    def __init__(self, plan: Plan, store: Store) -> None:
        self._plan, self._store = plan, store
        self._fill = plan.mask_fill if store.is_maps else plan.fill
        self._interpolation = "nearest" if store.is_maps else plan.interpolation
        self._on_gpu = not store.routed and bool(tf.config.list_logical_devices("GPU"))

    def run(self, batch: Chunks, layout: TableLayout, table: np.ndarray) -> Chunks:
        for group in layout.groups(table, self._plan):
            batch = self._group(batch, group, layout, table)
            if group[-1][0] == layout.plan.refills_after and not self._store.is_maps:
                spans = lead.unfilled(layout, table)
                batch = _on_chunks(self._refill(), batch, [spans], self._fill)
        return self._fitted(batch, self._plan.last_canvas, self._plan.target)

    def scaled(self, batch: Chunks) -> Chunks:
        return _on_chunks(self.scaling(), batch, shared=self._plan.scaling)

    def programs(self) -> Iterator[tuple[Program, str]]:
        """Tables come first, since they take longest to compile."""
        plan = self._plan
        branches = [(branch,) for step in plan.walk() for branch in step.branches]
        for group in sorted([*plan.groups, *branches], key=lambda group: not group[0].entries):
            if program := self._program_of(group):
                yield program, group[-1].op.title
        if program := self._fit(plan.last_canvas, plan.target):
            yield program, "the change of size"
        if plan.refills_after and not self._store.is_maps:
            yield self._refill(), "the fill"

    def other_warps(self) -> Iterator[Program]:
        if self._plan.lead and not self._store.is_maps:
            yield self._refill()
        geometric = [step for step in self._plan.walk() if step.op.is_geometric]
        for size in {step.source for step in geometric}:
            key = size, self._store, self._interpolation
            with _LOCK:
                seen = Counter(step.op for step in geometric) | _GEOMETRY_SEEN.get(key, Counter())
                _GEOMETRY_SEEN[key] = seen
            for warp in warps_among(frozenset(seen.items()), self._interpolation):
                yield self._program(define_warp, warp, size, self._plan.border)

    def scaling(self) -> Program:
        return self._program(define_scaling, self._plan.target)

    def _group(self, batch: Chunks, group: Group, layout: TableLayout, table: np.ndarray) -> Chunks:
        step, draw = group[0]
        if step.branches:
            return self._one_of(batch, step, draw, layout, table)
        if not (program := self._program_of([step for step, _ in group])):
            return batch
        if step.op.is_geometric:
            draws = [draw for _, draw in group]
            acts = np.any([draw.applied for draw in draws], axis=0)
            parts = (part for each in transforms_of(draws, step.source) for part in each)
            per_row = [np.broadcast_to(part, (len(acts), *part.shape[1:])) for part in parts]
            return _on_chunks(program, batch, [acts, *per_row], self._fill, acts)
        record = np.column_stack([draw.applied, table[:, layout.spans[step]][:, 1:]])
        acts = draw.applied if step.source == step.target else None
        return _on_chunks(program, batch, [record], self._fill, acts, step.partners)

    def _one_of(
        self, batch: Chunks, step: PlannedStep, draw: Draw, layout: TableLayout, table: np.ndarray
    ) -> Chunks:
        """Each branch's own programs run on the rows that chose it."""
        batch = batch.stored()
        result = self._fitted(batch, step.source, step.target)
        for number, (branch, own) in enumerate(zip(step.branches, draw.branches, strict=True)):
            chosen = draw.applied & (draw.values["choice"] == number)
            if chosen.any():
                group = [(branch, own._replace(applied=own.applied & chosen))]
                result = self._group(batch, group, layout, table).where(chosen, result)
        return result

    def _fitted(self, batch: Chunks, source: Size, target: Size) -> Chunks:
        program = self._fit(source, target)
        return _on_chunks(program, batch, shared=self._fill) if program else batch

    def _program_of(self, group: Sequence[PlannedStep]) -> Program | None:
        """None if the group leaves this store as it is."""
        step, op, format = group[0], group[0].op, self._store.format
        if step.branches:
            return self._fit(step.source, step.target)
        if step.leads and self._plan.lead and self._plan.lead.sets_size:
            return None
        if op.is_geometric:
            warp = Warp.of([each.op for each in group], self._interpolation)
            return self._program(define_warp, warp, step.source, self._plan.border)
        if op.kind is Kind.PASTE:
            return None
        if isinstance(format, MapFormat) and not kernel_on_maps(op, format.names):
            return None
        interpolation = self._interpolation if op.menu or op.interpolates else ""
        fit = self._plan.fit if step.source != step.target else ""
        border = self._plan.border if interpolation or op.resizes else "constant"
        return self._program(define_step, step.anonymous, interpolation, fit, border)

    def _fit(self, source: Size, target: Size) -> Program | None:
        return (
            self._program(define_fit, source, target, self._plan.fit) if source != target else None
        )

    def _refill(self) -> Program:
        return self._program(define_refill, self._plan.source)

    def _program(self, define: Any, *key: Hashable) -> Program:
        return programs.program(define, *key, self._store, on_gpu=self._on_gpu)


def _on_chunks(
    program: Program,
    batch: Chunks,
    draws: Sequence[np.ndarray] = (),
    shared: Any = 0,
    acts: np.ndarray | None = None,
    partners: int = 0,
) -> Chunks:
    """A chunk in which no row `acts` is passed on as it is."""
    batch = batch.with_rows(program.inputs[0][0][0])
    if acts is not None and not acts.any():
        return batch
    batch = batch.stored() if partners else batch

    def run(rows: slice, words: Words) -> Words:
        if acts is not None and not acts[rows].any():
            return words
        before = (word for back in range(partners) for word in batch.row(rows.start - 1 - back))
        return program(
            *words, *(each[rows] for each in draws), *before, shared, rows.stop - rows.start
        )

    return batch.then(run)
