"""Run a plan on the host, one step's program after another. Nothing here compiles for a policy."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np

from augviz.engine import lead, programs
from augviz.engine.buffers import for_result
from augviz.engine.chunks import Chunks, Words, rows_for, side_by_side, spans
from augviz.engine.labels import vector_fields, visibility
from augviz.engine.labels.objects import Objects
from augviz.engine.labels.spatial import Spatial
from augviz.engine.labels.trails import ring_length
from augviz.engine.labels.visibility import Visible
from augviz.engine.painter import Painter
from augviz.engine.plan import Plan, PlannedStep
from augviz.engine.programs import Definition, Program
from augviz.engine.records import TableLayout
from augviz.engine.step_programs import Store, define_lattice, draw_program, layout_of
from augviz.engine.table import Photos, table_of
from augviz.kernels import clipping
from augviz.kernels.maps import MapFormat
from augviz.kernels.pixels import Format
from augviz.lazy import tf
from augviz.ops import Kind


class Stepwise:
    """Takes and returns NumPy arrays. `Fused` has the same methods for tensors."""

    def __init__(self, plan: Plan, format: Format, routed: bool, leg: Plan | None = None) -> None:
        """It draws for the whole plan, and paints just a `leg` of it if it is given one."""
        self.plan, self.leg, self.format, self._routed = plan, leg or plan, format, routed

    @cached_property
    def layout(self) -> TableLayout:
        return layout_of(self.plan)

    @property
    def result_type(self) -> tf.DType:
        return tf.float32 if self.leg.is_scaled else self.format.dtype

    def draw(
        self, seed: Any, epochs: Any, ids: Any, training_step: Any, overrides: Any, photos: Photos
    ) -> Any:
        layout = self.layout
        overrides = np.broadcast_to(overrides, (len(ids), layout.width))

        def record_of(step: PlannedStep, *facts: np.ndarray) -> np.ndarray:
            program = draw_program(step)
            shared = step.numbers, layout.records[step].salts(step), training_step, seed
            per_row = epochs, ids, overrides[:, layout.spans[step]], *facts
            records = side_by_side(
                lambda rows: program(*shared, *(each[rows] for each in per_row))[0],
                spans(len(ids), program.inputs[-1][0][0]),
            )
            return np.concatenate(records)[: len(ids)]

        return table_of(layout, photos, record_of)

    def images(self, images: Any, table: Any) -> Any:
        plan, format = self.leg, self.format
        painter = self._painter(format.stored)
        specs = format.word_specs(rows_for(plan.source), plan.source)
        batch = Chunks.filled(len(images), specs, lambda rows, to: format.pack(images[rows], to))
        batch = painter.run(batch, self.layout, table)
        output = for_result((len(images), *plan.target, format.channels), self.result_type)
        if plan.is_scaled:
            batch = painter.scaled(batch)
            batch.empty_into(lambda rows, scaled: np.copyto(output[rows], scaled[0]))
        else:
            batch.empty_into(lambda rows, words: format.unpack(words, output[rows]))
        return output

    def maps(self, maps: dict[str, Any], table: Any) -> dict[str, Any]:
        def copy(rows: slice, words: Words) -> None:
            for word, given in zip(words, maps.values(), strict=True):
                word[...] = given[rows]

        format, source = MapFormat.of(maps), self.leg.source
        batch = Chunks.filled(len(table), format.word_specs(rows_for(source), source), copy)
        batch = self._painter(format).run(batch, self.layout, table)
        return dict(zip(maps, batch.joined(), strict=True))

    def visible(self, table: Any, of_photos: bool = False) -> Visible:
        return visibility.visible(self.layout, self.leg, table, of_photos)

    def spans(self, table: Any) -> Any:
        return lead.spans_of(self.layout, table)

    def lattice(self, step: PlannedStep, table: Any) -> Any:
        find, own = (
            programs.program(define_lattice, step.anonymous),
            table[:, self.layout.spans[step]],
        )
        parts = side_by_side(
            lambda rows: find(own[rows])[0], spans(len(own), rows_for(step.source))
        )
        return np.concatenate(parts)[: len(own)]

    def clip(self, rings: Any, planes: Any, matrices: Any) -> clipping.Clipped:
        return clipping.Clipped(*self._clipper(rings.shape[1])(rings, planes, matrices))

    def flow(self, flow: Any, valid: Any, visible: Visible, forward_b: Any) -> tuple[Any, Any]:
        carry, words = self._carrier(), np.ascontiguousarray(flow).view(np.uint64)[..., 0]
        rows = zip(words, valid, *visible, forward_b, strict=True)
        words, valid = zip(*side_by_side(lambda row: carry(*row), rows), strict=True)
        return np.stack(words)[..., None].view(np.float32), np.stack(valid)

    def programs(self, spatial: Spatial) -> dict[Program, str]:
        """All that a batch with such labels may need, each with what a user would call it."""
        images, *maps = self._painters(spatial)
        found = [*images.programs(), *((draw_program(s), s.op.title) for s in self.plan.walk())]
        if self.plan.is_scaled:
            found.append((images.scaling(), "the output's scale"))
        found += [
            (program, "the steps for masks") for each in maps for program, _ in each.programs()
        ]
        if spatial.objects is not None:
            found.append((self._clipper(self._ring_points(spatial.objects)), "the steps for boxes"))
            bends = (step.anonymous for step in self.plan.walk() if step.op.kind is Kind.BEND)
            found += [(programs.program(define_lattice, s), "the steps for boxes") for s in bends]
        if spatial.pair and spatial.pair.flow is not None:
            found.append((self._carrier(), "the steps for flow"))
        return dict(found)

    def other_warps(self, spatial: Spatial) -> list[Program]:
        """Those that other orders and subsets of its steps, and of earlier ones, may need."""
        return [program for each in self._painters(spatial) for program in each.other_warps()]

    def _painters(self, spatial: Spatial) -> list[Painter]:
        maps = [self._painter(MapFormat.of(spatial.maps))] if spatial.maps else []
        return [self._painter(self.format.stored), *maps]

    def _painter(self, format: Format | MapFormat) -> Painter:
        return Painter(self.leg, Store(format, self._routed))

    def _ring_points(self, given: Objects) -> int:
        points = given.outlines.shape[2]
        return ring_length(points) if self.plan.legs[1:] else max(points, 4)

    def _clipper(self, points: int) -> Program:
        return programs.program(_define_clip, 1 << (int(points) - 1).bit_length())

    def _carrier(self) -> Program:
        plan = self.plan
        return programs.program(
            vector_fields.define_carry, plan.source, plan.target, plan.is_projective
        )


def _define_clip(points: int) -> Definition:
    shapes = [None, None, 2], [None, clipping.SIDES, 3], [None, 3, 3]
    specs = [tf.TensorSpec(shape, tf.float64) for shape in shapes]
    example = [[1, points, 2], [1, clipping.SIDES, 3], [1, 3, 3]]
    return Definition(clipping.clip_in_blocks, specs, example=example)
