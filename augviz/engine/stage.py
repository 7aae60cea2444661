"""One XLA computation: a plan's draws and steps, on a chunk of rows."""

import threading
from typing import NamedTuple

import tensorflow as tf
from cachetools import LRUCache, cached

from augviz.engine.ahead import Compiled
from augviz.engine.draws import Record, draw_step, own_share
from augviz.engine.plan import Plan
from augviz.engine.render import Neighbour, render
from augviz.engine.schedules import Chunk, Data, Schedule, all_at_once, blank, row_by_row
from augviz.kernels.pixels import Format, Pixels
from augviz.kernels.xla import barrier
from augviz.ops import Canvas
from augviz.ops.dice import Dice


class Result(NamedTuple):
    data: Data
    shares: list[tf.Tensor]
    """For each mix, how much of its own label each row keeps."""
    record: tf.Tensor
    """Every draw, for the stage's `record` to read."""


class Stage:
    record: Record
    compile_seconds = 0.0
    """Its part of the first call that it took part in. XLA compiles then."""

    def __init__(self, plan: Plan, format: Format, schedule: Schedule) -> None:
        self.plan, self._format, self.schedule = plan, format, schedule
        self._lock = threading.Lock()
        self._function: Compiled | None = None

    def traced(self) -> Compiled:
        """The function of `_run`'s arguments, made on first use."""
        with self._lock:
            if self._function is None:
                jitted = tf.function(self._run, jit_compile=True, autograph=False)
                self._function = jitted.get_concrete_function(*self._signature())
            return self._function

    @property
    def record_spec(self) -> tf.TensorSpec:
        return tf.TensorSpec.from_tensor(self.traced().structured_outputs.record)

    @property
    def argument_specs(self) -> list[object]:
        return [*self._signature()[:-1], self.record_spec]

    def _signature(self) -> list[object]:
        plan, format, rows = self.plan, self._format, self.schedule.rows
        images = tf.TensorSpec([rows, *plan.source, format.channels], format.dtype)
        return [
            [images] if plan.is_first else format.word_specs(rows, plan.source),
            tf.TensorSpec([plan.length], tf.float64),
            tf.TensorSpec([], tf.int64),
            tf.TensorSpec([rows], tf.int64),
            tf.TensorSpec([rows], tf.int64),
            tf.TensorSpec([], tf.int32),
            tf.TensorSpec([rows, None], tf.float64),
        ]

    def _output_specs(self) -> list[tf.TensorSpec]:
        plan, format, rows = self.plan, self._format, self.schedule.rows
        dtype = tf.float32 if plan.scaling else format.dtype
        images = tf.TensorSpec([rows, *plan.target, format.channels], dtype)
        return [images] if plan.is_last else format.word_specs(rows, plan.target)

    def _run(
        self,
        data: Data,
        numbers: tf.Tensor,
        seed: tf.Tensor,
        epochs: tf.Tensor,
        ids: tf.Tensor,
        count: tf.Tensor,
        overrides: tf.Tensor,
    ) -> Result:
        """`overrides` is laid out as the record, and takes a draw's place unless it is NaN."""
        plan, format = self.plan, self._format
        fill = barrier(tf.cast(plan.fill.read(numbers), tf.float32))
        canvas = Canvas(plan.source, fill, plan.interpolation, plan.fit)
        dice = Dice.for_samples(seed, epochs, ids)
        draws = [draw_step(node, numbers, dice, canvas) for node in plan.nodes]
        self.record = Record(draws)
        drawn = barrier(self.record.write(draws, self.schedule.rows))
        overrides = tf.reshape(overrides, drawn.shape)
        chunk = Chunk(data, barrier(tf.where(tf.math.is_nan(overrides), drawn, overrides)), count)

        def render_rows(data: Data, record: tf.Tensor, neighbour: Neighbour) -> Data:
            pixels = format.store(data[0]) if plan.is_first else format.holding(data)
            pixels = render(plan, self.record.read(record), pixels, canvas, neighbour).settled()
            return [self._to_images(pixels, numbers)] if plan.is_last else list(pixels.words)

        if self.schedule.routed:
            partners = [format.word_specs(1, mix.source) for mix in plan.mixes]
            data = row_by_row(chunk, render_rows, blank(self._output_specs()), blank(partners))
        else:
            data = all_at_once(chunk, render_rows)
        pairs = zip(plan.nodes, self.record.read(chunk.record), strict=True)
        shares = [
            tf.cast(own_share(node, draw), tf.float32) for node, draw in pairs if node.has_mix
        ]
        return Result(data, shares, chunk.record)

    def _to_images(self, pixels: Pixels, numbers: tf.Tensor) -> tf.Tensor:
        if not self.plan.scaling:
            return tf.cast(pixels.to_images(), self._format.dtype)
        gain, black = tf.unstack(self.plan.scaling.read(numbers))
        gain, black, white = (tf.cast(v, tf.float32) for v in (gain, black, 255 * gain + black))
        # Rounding could put white a hair past the range.
        return tf.minimum(tf.stack(pixels.planes, axis=-1) * gain + black, white)


stage_for = cached(LRUCache(96), condition=threading.Condition(), info=True)(Stage)
