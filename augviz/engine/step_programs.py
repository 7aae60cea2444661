"""The programs that take a chunk of stored pixels through one step.

Each takes the pixels' words, a row of draws for each image, the words of the rows before if it
mixes, one argument that all rows share, and the number of rows that are wanted.

Sizes are exact, since padding would change means, histograms and mirrored borders.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import NamedTuple

from augviz.engine.chunks import rows_for
from augviz.engine.draws import define_draws, draw_key
from augviz.engine.labels.bending import lattice_of
from augviz.engine.plan import Plan, PlannedStep
from augviz.engine.programs import Definition, Program, program
from augviz.engine.records import Record, TableLayout
from augviz.engine.render import Neighbour, render_group, scaled
from augviz.engine.schedules import Tensors, all_at_once, row_by_row
from augviz.engine.warps import Warp
from augviz.kernels.arrays import Tensor
from augviz.kernels.control import when
from augviz.kernels.maps import MapFormat
from augviz.kernels.pixels import Format, Pixels
from augviz.kernels.resample import fit
from augviz.kernels.warp import Transform
from augviz.kernels.xla import barrier
from augviz.lazy import tf
from augviz.ops import Canvas
from augviz.sizes import Size


class Store(NamedTuple):
    """How a program's pixels are kept and scheduled."""

    format: Format | MapFormat
    routed: bool

    @property
    def is_maps(self) -> bool:
        return isinstance(self.format, MapFormat)

    @property
    def fill_spec(self) -> tf.TensorSpec:
        return tf.TensorSpec([], tf.int32 if self.is_maps else tf.float32)


def draw_program(step: PlannedStep) -> Program:
    # A pair tries 49 poses a frame, and comes in small batches.
    return program(define_draws, draw_key(step), 8 if step.op.is_paired else 64)


def layout_of(plan: Plan) -> TableLayout:
    return TableLayout(plan, {step: _record_of(draw_key(step)) for step in plan.walk()})


@lru_cache(maxsize=256)
def _record_of(key: PlannedStep) -> Record:
    return Record.from_json(draw_program(key).notes)


def define_step(
    step: PlannedStep, interpolation: str, fit: str, border: str, store: Store
) -> Definition:
    record = _record_of(draw_key(step))

    def paint(pixels: Pixels, draws: Tensors, fill: Tensor, neighbour: Neighbour) -> Tensors:
        canvas = Canvas(step.source, fill, interpolation, fit, border=border)
        return _words(render_group([(step, record.read(draws[0]))], pixels, canvas, neighbour))

    draws = [tf.TensorSpec([rows_for(step.source, step.target), record.width], tf.float64)]
    return _on_chunk(paint, store, step.source, step.target, draws, step.partners)


def define_warp(warp: Warp, size: Size, border: str, store: Store) -> Definition:
    """Its draws are whether a row moves, then the parts of each of its transforms."""

    def paint(pixels: Pixels, draws: Tensors, fill: Tensor, _: Neighbour) -> Tensors:
        transforms = [Transform(*draws[at : at + 3]) for at in range(1, len(draws), 3)]
        return _words(when(draws[0], partial(warp.move, pixels, transforms, fill, border), pixels))

    rows = rows_for(size)
    parts = [tf.TensorSpec([rows, *shape], tf.float64) for shape in ((3, 3), (4,), (4,))]
    draws = [tf.TensorSpec([rows], tf.bool), *parts * (1 + warp.crops)]
    return _on_chunk(paint, store, size, size, draws)


def define_fit(source: Size, target: Size, mode: str, store: Store) -> Definition:
    def paint(pixels: Pixels, _: Tensors, fill: Tensor, __: Neighbour) -> Tensors:
        return _words(fit(pixels, target, mode, fill))

    return _on_chunk(paint, store, source, target)


def define_refill(size: Size, store: Store) -> Definition:
    def paint(pixels: Pixels, spans: Tensors, fill: Tensor, _: Neighbour) -> Tensors:
        return _words(pixels.within(spans[0], fill))

    spans = tf.TensorSpec([rows_for(size), size.height, 2], tf.int32)
    return _on_chunk(paint, store, size, size, [spans])


def define_lattice(step: PlannedStep) -> Definition:
    record = _record_of(draw_key(step))
    spec = tf.TensorSpec([rows_for(step.source), record.width], tf.float64)
    return Definition(lambda rows: [lattice_of(step, record.read(rows))], [spec])


def define_scaling(size: Size, store: Store) -> Definition:
    def paint(pixels: Pixels, _: Tensors, scaling: Tensor, __: Neighbour) -> Tensors:
        return [scaled(pixels, scaling)]

    assert isinstance(store.format, Format)
    shared = tf.TensorSpec([2, store.format.channels], tf.float64)
    results = [tf.TensorSpec([rows_for(size), *size, store.format.channels], tf.float32)]
    return _on_chunk(paint, store, size, size, shared=shared, results=results)


def _words(pixels: Pixels) -> Tensors:
    return list(pixels.settled().words)


def _on_chunk(
    paint: Callable[[Pixels, Tensors, Tensor, Neighbour], Tensors],
    store: Store,
    source: Size,
    target: Size,
    draws: Sequence[tf.TensorSpec] = (),
    partners: int = 0,
    shared: tf.TensorSpec | None = None,
    results: Sequence[tf.TensorSpec] = (),
) -> Definition:
    """`shared` is the fill unless it is given, and `results` are words of the `target` size."""
    format, rows = store.format, rows_for(source, target)
    specs = (
        format.word_specs(rows, source),
        list(draws),
        [format.word_specs(1, source)] * partners,
        shared or store.fill_spec,
        tf.TensorSpec([], tf.int32),
    )

    def run(*arguments: Tensor) -> Tensors:
        words, drawn, before, setting, count = tf.nest.pack_sequence_as(specs, arguments)
        setting = barrier(setting)

        def render(words: Tensors, drawn: Tensors, neighbour: Neighbour) -> Tensors:
            return paint(format.holding(words), drawn, setting, neighbour)

        if not store.routed:
            return all_at_once(render, words, drawn, before)
        blanks = results or format.word_specs(rows, target)
        return row_by_row(render, words, drawn, before, count, blanks)

    return Definition(run, tf.nest.flatten(specs))
