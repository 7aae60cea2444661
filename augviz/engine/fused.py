"""Run a fixed plan as part of a graph, with all its steps in one compiled function.

A batch of any size is dealt out in chunks. Each starts with one lead-in row for each partner: the
rows before it in the batch. They are mixed into its first real row and then dropped, so chunks do
not depend on each other.
"""

from __future__ import annotations

import threading
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeAlias

from cachetools import LRUCache, cached

from augviz.engine import lead
from augviz.engine.capacity import require_room_for_code
from augviz.engine.draws import define_draws, draw_key
from augviz.engine.labels import vector_fields, visibility
from augviz.engine.labels.bending import lattice_of
from augviz.engine.labels.visibility import Visible
from augviz.engine.plan import Plan, PlannedStep
from augviz.engine.programs import Definition, jitted
from augviz.engine.records import TableLayout
from augviz.engine.render import Neighbour, render_group, scaled
from augviz.engine.schedules import Tensors, all_at_once, blank, row_by_row
from augviz.engine.table import Photos, table_of
from augviz.environment import CORES
from augviz.errors import DataError
from augviz.kernels import clipping, vectors
from augviz.kernels.arrays import Tensor
from augviz.kernels.maps import MapFormat
from augviz.kernels.pixels import Format
from augviz.kernels.resample import fit
from augviz.kernels.xla import barrier
from augviz.lazy import tf
from augviz.ops import Canvas

Compiled: TypeAlias = "tf.types.experimental.ConcreteFunction"

_ROUTED_PIXELS = 16 * 224 * 224
_batched_pixels = 2**25
"""Of a chunk. It shrinks for good when the device runs out of memory."""
_WORTH_SHARING = 2**19
"""Values in a chunk. Fewer are copied sooner than a branch is taken."""


class Fused:
    """Takes and returns tensors. `Stepwise` has the same methods for NumPy arrays."""

    def __init__(
        self,
        plan: Plan,
        format: Format,
        routed: bool,
        batch_size: int | None,
        leg: Plan | None = None,
    ) -> None:
        self.plan, self.leg, self._format, self._routed = plan, leg or plan, format, routed
        self._bucket = max(8, 1 << ((batch_size or 64) - 1).bit_length())
        self._area, self._lead_in = (
            max(self.leg.source.area, self.leg.target.area),
            self.leg.partners,
        )
        self._draw_rows = routed_rows(plan) if routed else self._bucket + plan.partners
        self._draws = {step: traced_draws(draw_key(step), self._draw_rows) for step in plan.walk()}
        self.layout = TableLayout(plan, {step: each.notes for step, each in self._draws.items()})

    @property
    def rows(self) -> int:
        """Of a chunk. This is what compiles, in place of the batch size."""
        if self._routed:
            return routed_rows(self.leg)
        return self._lead_in + max(2, min(self._bucket, _batched_pixels // self._area))

    def draw(
        self, seed: Any, epochs: Any, ids: Any, training_step: Any, overrides: Any, photos: Photos
    ) -> Any:
        layout, total = self.layout, tf.shape(ids)[0]
        if not layout.width:
            return tf.zeros([total, 0], tf.float64)

        def draw_chunk(
            epochs: Any, ids: Any, overrides: Any, sizes: Any, boxes: Any, _: Any
        ) -> Tensors:
            def record_of(step: PlannedStep, *facts: Tensor) -> Tensor:
                numbers = map(tf.constant, (step.numbers, layout.records[step].salts(step)))
                per_row = epochs, ids, overrides[:, layout.spans[step]], *facts
                return self._draws[step].function(*numbers, training_step, seed, *per_row)[0]

            table = table_of(layout, Photos(sizes, boxes), record_of)
            return [tf.reshape(table, [self._draw_rows, layout.width])]

        given = [epochs, ids, tf.broadcast_to(overrides, [total, layout.width]), *photos]
        return self._dealt(draw_chunk, given, [tf.float64], self._draw_rows, self.plan.partners)[0]

    def images(self, images: Any, table: Any) -> Any:
        return self._rendered(self._format, [images], table, self.plan.fill)[0]

    def maps(self, maps: dict[str, Any], table: Any) -> dict[str, Any]:
        moved = self._rendered(MapFormat.of(maps), [*maps.values()], table, self.plan.mask_fill)
        return dict(zip(maps, moved, strict=True))

    def visible(self, table: Any, of_photos: bool = False) -> Visible:
        find = traced(_define_visibility, self.layout, self.leg, self.rows, of_photos)
        types = [each.dtype for each in find.structured_outputs]
        found = self._dealt(lambda own, _: find(own), [table], types, self.rows, self._lead_in)
        return Visible(*found)

    def spans(self, table: Any) -> Any:
        find = traced(_define_spans, self.layout, self.rows)
        return self._dealt(lambda own, _: [find(own)], [table], [tf.int32], self.rows, 0)[0]

    def lattice(self, step: PlannedStep, table: Any) -> Any:
        find = traced(_define_lattice, self.layout, step, self.rows)
        return self._dealt(lambda own, _: [find(own)], [table], [tf.float32], self.rows, 0)[0]

    def clip(self, rings: Any, planes: Any, matrices: Any) -> clipping.Clipped:
        return clipping.clip_in_blocks(rings, planes, matrices)

    def flow(self, flow: Any, valid: Any, visible: Visible, forward_b: Any) -> tuple[Any, Any]:
        carry = traced(
            vector_fields.define_carry, self.plan.source, self.plan.target, self.plan.is_projective
        )
        given = vectors.packed(flow), valid, *visible, forward_b
        words, valid = tf.map_fn(
            # A slice shares its rows' memory, and map_fn's own would be copies.
            lambda row: carry(*(part[row] for part in given)),
            tf.range(tf.shape(flow)[0]),
            fn_output_signature=[tf.uint64, tf.bool],
            parallel_iterations=self._at_once,
        )
        return vectors.unpacked(words), valid

    def compiled(self, format: Format | MapFormat) -> Compiled:
        return traced(define_steps, self.layout, self.leg, format, self._routed, self.rows)

    @property
    def _at_once(self) -> int:
        return 1 if tf.executing_eagerly() else max(2, CORES if self._routed else 1)

    def _rendered(
        self, format: Format | MapFormat, pixels: Tensors, table: Tensor, fill: float
    ) -> Tensors:
        while True:
            render = self.compiled(format)
            fill_spec = render.inputs[0]
            shared = tf.constant(fill, fill_spec.dtype), tf.constant(self.plan.scaling)
            types = [each.dtype for each in render.structured_outputs]
            try:
                given = [*pixels, table]
                return self._dealt(partial(render, *shared), given, types, self.rows, self._lead_in)
            except tf.errors.ResourceExhaustedError:
                self._make_room()

    def _make_room(self) -> None:
        global _batched_pixels
        rows = self.rows - self._lead_in
        if self._routed or rows <= 2:
            raise DataError(
                "The device ran out of memory, even with the fewest images at a time. Use a "
                "smaller batch or size, or free some of its memory."
            ) from None
        _batched_pixels = min(_batched_pixels, rows * self._area // 2)
        message = "The device ran out of memory, so augviz now takes half as many images at a time."
        warnings.warn(f"{message} The results are the same.", stacklevel=6)

    def _dealt(
        self,
        run: Callable[..., Sequence[Tensor]],
        given: Tensors,
        types: list[tf.DType],
        chunk_rows: int,
        lead_in: int,
    ) -> Tensors:
        """`run` takes a chunk of each of `given`, then how many of its rows are wanted."""
        total, room = tf.shape(given[0])[0], chunk_rows - lead_in
        workers = CORES if self._routed else 1
        # Equal chunks, as many for each worker.
        rows = _divided_up(total, workers * _divided_up(total, workers * room))
        rows_at = _sharing_rows if self._routed else tf.gather

        def run_chunk(number: Tensor) -> Tensors:
            first = number * rows
            index = (first + tf.range(-lead_in, room)) % total
            count = lead_in + tf.minimum(rows, total - first)
            results = run(*(rows_at(each, index) for each in given), count)
            return [each[lead_in : lead_in + rows] for each in results]

        numbers = tf.range(_divided_up(total, rows))
        parts = tf.map_fn(
            run_chunk, numbers, fn_output_signature=types, parallel_iterations=self._at_once
        )
        return [tf.reshape(part, [-1, *part.shape[2:]])[:total] for part in parts]


def routed_rows(plan: Plan) -> int:
    area = max(plan.source.area, plan.target.area)
    # Lead-in rows are painted for nothing, so a chunk has several times as many as memory allows.
    for_partners = plan.partners * (8 if plan.partners * area <= 2**21 else 3)
    return plan.partners + max(min(256, _ROUTED_PIXELS // area), for_partners, 1)


def define_steps(
    layout: TableLayout, plan: Plan, format: Format | MapFormat, routed: bool, rows: int
) -> Definition:
    """Of a `plan` that is the layout's own, or a leg of it.

    Maps are compiled apart from images, so that they can neither change nor slow the pixels.
    """
    if isinstance(format, Format):
        fill_type, interpolation = tf.float32, plan.interpolation
        given = [tf.TensorSpec([rows, *plan.source, format.channels], format.dtype)]
        dtype = tf.float32 if plan.is_scaled else format.dtype
        results = [tf.TensorSpec([rows, *plan.target, format.channels], dtype)]
    else:
        fill_type, interpolation = tf.int32, "nearest"
        given, results = (format.word_specs(rows, size) for size in (plan.source, plan.target))

    def run(fill: Tensor, scaling: Tensor, *others: Tensor) -> Tensors:
        *data, table, count = others
        canvas = Canvas(plan.source, barrier(fill), interpolation, plan.fit, border=plan.border)

        def render(data: Tensors, draws: Tensors, neighbour: Neighbour) -> Tensors:
            pixels = format.store(data[0]) if isinstance(format, Format) else format.holding(data)
            for group in layout.groups(draws[0], plan) if draws else ():
                pixels = render_group(group, pixels, canvas, neighbour)
                if group[-1][0] == layout.plan.refills_after and isinstance(format, Format):
                    spans = lead.unfilled(layout, draws[0])
                    pixels = pixels.within(barrier(spans), canvas.fill).settled()
            pixels = fit(pixels, plan.target, plan.fit, canvas.fill).settled()
            if isinstance(format, MapFormat):
                return list(pixels.words)
            if plan.is_scaled:
                return [scaled(pixels, scaling)]
            return [tf.cast(pixels.to_images(), format.dtype)]

        draws = [table] if layout.width else []
        sources = [mix.source for mix in plan.mixes for _ in range(mix.partners)]
        before = blank([format.word_specs(1, size) for size in sources])
        if routed:
            return row_by_row(render, data, draws, before, count, results)
        return all_at_once(render, data, draws, before)

    specs = [
        tf.TensorSpec([], fill_type),
        tf.TensorSpec(plan.scaling.shape, tf.float64),
        *given,
        tf.TensorSpec([rows, layout.width], tf.float64),
        tf.TensorSpec([], tf.int32),
    ]
    return Definition(run, specs)


def _define_visibility(layout: TableLayout, leg: Plan, rows: int, of_photos: bool) -> Definition:
    table = tf.TensorSpec([rows, layout.width], tf.float64)
    return Definition(partial(visibility.visible, layout, leg, of_photos=of_photos), [table])


def _define_spans(layout: TableLayout, rows: int) -> Definition:
    table = tf.TensorSpec([rows, layout.width], tf.float64)
    return Definition(partial(lead.spans_of, layout), [table])


def _define_lattice(layout: TableLayout, step: PlannedStep, rows: int) -> Definition:
    table = tf.TensorSpec([rows, layout.width], tf.float64)
    return Definition(lambda own: lattice_of(step, layout.read(step, own)), [table])


def _key(*given: Any) -> tuple[Any, ...]:
    """A layout stands for its plan, whose numbers are no part of what is traced."""
    return tuple(each.plan if isinstance(each, TableLayout) else each for each in given)


traced_draws = cached(LRUCache(128), condition=threading.Condition())(define_draws)


@cached(LRUCache(128), _key, condition=threading.Condition())
def traced(define: Callable[..., Definition], *key: Any) -> Compiled:
    require_room_for_code()
    function, specs, *_ = define(*key)
    return jitted(function, "fused").get_concrete_function(*specs)


def _sharing_rows(batch: Tensor, index: Tensor) -> Tensor:
    """Rows that lie together are a slice, which shares their memory."""
    if index.shape[0] * batch.shape[1:].num_elements() < _WORTH_SHARING:
        return tf.gather(batch, index)
    starts, sides = [index[0]] + [0] * (batch.shape.rank - 1), [*index.shape, *batch.shape[1:]]
    is_together = index[-1] - index[0] == index.shape[0] - 1
    copied = partial(tf.gather, batch, index)
    either = partial(tf.cond, is_together, partial(tf.slice, batch, starts, sides), copied)
    # Under a caller's jit_compile, a slice longer than the batch is an error even where it is not
    # taken. XLA drops the other branches of a switch whose index it knows.
    return tf.switch_case(tf.cast(tf.shape(batch)[0] >= sides[0], tf.int32), [copied, either])


def _divided_up(whole: Tensor, part: Tensor | int) -> Tensor:
    return (whole + part - 1) // part
