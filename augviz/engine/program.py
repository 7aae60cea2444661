"""Compile a plan for one kind of input, and keep the recent programs."""

import threading
import time
from functools import lru_cache
from typing import NamedTuple

import tensorflow as tf

from augviz.engine.draws import Record, draw_step, own_share
from augviz.engine.plan import Plan
from augviz.engine.render import Neighbour, render
from augviz.engine.schedules import Chunk, Schedule
from augviz.kernels.pixels import Pixels, store
from augviz.kernels.xla import barrier
from augviz.ops import Canvas
from augviz.ops.dice import Dice


class Format(NamedTuple):
    """What a program knows of its input besides the size."""

    channels: int
    dtype: tf.DType
    value_range: tuple[float, float]


class Output(NamedTuple):
    images: tf.Tensor
    shares: tf.Tensor
    """[B, mixes]: how much of its own label each row keeps at each mix."""
    record: tf.Tensor
    """Every draw, for `Program.record` to read."""


class Program:
    """One XLA computation on a chunk of rows, and a graph that deals any batch out to it."""

    record: Record
    compile_seconds: float | None = None
    """Tracing and the first run. None until then."""

    def __init__(self, plan: Plan, format: Format, schedule: Schedule, numbers: int) -> None:
        self.plan, self._format, self._schedule, self._numbers = plan, format, schedule, numbers
        self._lock = threading.Lock()
        self._graph: tf.types.experimental.ConcreteFunction | None = None

    def __call__(
        self,
        images: tf.Tensor,
        numbers: tf.Tensor,
        seed: tf.Tensor,
        epoch: tf.Tensor,
        ids: tf.Tensor,
    ) -> Output:
        arguments = images, numbers, seed, epoch, ids
        if self.compile_seconds is not None:
            return Output(*self._traced()(*arguments))
        with self._lock:
            started = time.perf_counter()
            output = Output(*self._traced()(*arguments))
            if tf.executing_eagerly() and self.compile_seconds is None:
                self.compile_seconds = time.perf_counter() - started
        return output

    def _traced(self) -> tf.types.experimental.ConcreteFunction:
        if self._graph is None:
            rows = self._schedule.capacity + len(self.plan.mixes)
            compiled = tf.function(self._run_chunk, jit_compile=True, autograph=False)
            self._chunk = compiled.get_concrete_function(
                *self._signature(rows), tf.TensorSpec([], tf.int32)
            )
            dealer = tf.function(self._run_batch, autograph=False)
            self._graph = dealer.get_concrete_function(*self._signature(None))
        return self._graph

    def _signature(self, rows: int | None) -> list[tf.TensorSpec]:
        return [
            tf.TensorSpec([rows, *self.plan.source, self._format.channels], self._format.dtype),
            tf.TensorSpec([self._numbers], tf.float64),
            tf.TensorSpec([], tf.int64),
            tf.TensorSpec([rows], tf.int64),
            tf.TensorSpec([rows], tf.int64),
        ]

    def _run_batch(
        self,
        images: tf.Tensor,
        numbers: tf.Tensor,
        seed: tf.Tensor,
        epoch: tf.Tensor,
        ids: tf.Tensor,
    ) -> list[tf.Tensor]:
        total, lead_in = tf.shape(images)[0], len(self.plan.mixes)
        capacity, workers = self._schedule.capacity, self._schedule.workers
        rows = tf.clip_by_value(-(-total // workers), 1, capacity)
        chunks = -(-total // rows)

        def one_chunk(number: tf.Tensor, parts: list[tf.TensorArray]) -> object:
            first = number * rows
            index = (first + tf.range(-lead_in, capacity)) % total
            chunk, *names = (tf.gather(column, index) for column in (images, epoch, ids))
            outputs = self._chunk(chunk, numbers, seed, *names, tf.minimum(rows, total - first))
            return number + 1, [p.write(number, o) for p, o in zip(parts, outputs, strict=True)]

        outputs = self._chunk.structured_outputs
        _, parts = tf.while_loop(
            lambda number, _: number < chunks,
            one_chunk,
            (0, [tf.TensorArray(o.dtype, chunks, element_shape=o.shape) for o in outputs]),
            parallel_iterations=max(2, workers),
        )
        return [
            tf.reshape(part.stack()[:, :rows], [chunks * rows, *output.shape[1:]])[:total]
            for part, output in zip(parts, outputs, strict=True)
        ]

    def _run_chunk(
        self,
        images: tf.Tensor,
        numbers: tf.Tensor,
        seed: tf.Tensor,
        epoch: tf.Tensor,
        ids: tf.Tensor,
        count: tf.Tensor,
    ) -> Output:
        plan, rows, lead_in = self.plan, images.shape[0], len(self.plan.mixes)
        fill = barrier(tf.cast(plan.fill.read(numbers), tf.float32))
        canvas = Canvas(plan.source, fill, plan.interpolation, plan.fit)
        dice = Dice.for_samples(seed, epoch, ids)
        draws = [draw_step(node, numbers, dice, canvas) for node in plan.nodes]
        self.record = Record(draws)
        record = barrier(self.record.write(draws, rows))

        def render_rows(pixels: Pixels, record: tf.Tensor, neighbour: Neighbour) -> tf.Tensor:
            pixels = render(plan, self.record.read(record), pixels, canvas, neighbour)
            return self._finish(pixels.settled(), numbers)

        shape = [self._schedule.capacity, *plan.target, self._format.channels]
        images = self._schedule.run(
            plan,
            Chunk(images, record, count),
            lambda images: store(images, self._format.value_range),
            render_rows,
            tf.TensorSpec(shape, tf.float32 if plan.scaling else self._format.dtype),
        )
        pairs = zip(plan.nodes, self.record.read(record), strict=True)
        shares = [own_share(node, draw) for node, draw in pairs if node.has_mix]
        stacked = tf.stack(shares, axis=1) if shares else tf.zeros([rows, 0])
        return Output(images, tf.cast(stacked, tf.float32)[lead_in:], record[lead_in:])

    def _finish(self, pixels: Pixels, numbers: tf.Tensor) -> tf.Tensor:
        if not self.plan.scaling:
            return tf.cast(pixels.to_images(), self._format.dtype)
        gain, offset = tf.unstack(tf.cast(self.plan.scaling.read(numbers), tf.float32))
        scaled = tf.stack(pixels.planes, axis=-1) * gain + offset
        # White is 255 × gain + offset only to within rounding, so the ends are held.
        ends = self.plan.scaling.read(numbers)
        return tf.minimum(scaled, tf.cast(255 * ends[0] + ends[1], tf.float32))


program_for = lru_cache(maxsize=48)(Program)
