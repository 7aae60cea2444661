"""A graph that deals a batch of any size out to compiled stages, a chunk at a time.

A chunk starts with one lead-in row for each mix: the rows before it in the batch. They give its
first real row a partner and are then dropped, so chunks do not depend on each other.
"""

import threading
import time
from typing import Any, NamedTuple

import tensorflow as tf
from cachetools import LRUCache, cached

from augviz.engine.plan import Plan
from augviz.engine.schedules import Schedule
from augviz.engine.stage import stage_for
from augviz.kernels.pixels import Format


class Output(NamedTuple):
    images: tf.Tensor
    shares: list[tf.Tensor]
    """For each mix, how much of its own label each row keeps."""
    records: list[tf.Tensor]
    """Each stage's draws."""


class Program:
    has_run = False

    def __init__(self, plans: tuple[Plan, ...], format: Format, schedule: Schedule) -> None:
        self.stages = [stage_for(plan, format, schedule) for plan in plans]
        self._format, self._schedule = format, schedule
        self._lead_in = sum(len(plan.mixes) for plan in plans)
        self._lock = threading.Lock()
        self._graph: tf.types.experimental.ConcreteFunction | None = None

    def __call__(self, *arguments: Any) -> Output:
        """Takes (images, each stage's numbers, seed, epochs, ids)."""
        if self.has_run or not tf.executing_eagerly():
            return self.traced()(*arguments)
        started = time.perf_counter()
        output: Output = self.traced()(*arguments)
        new = [stage for stage in self.stages if not stage.compile_seconds]
        for stage in new:
            stage.compile_seconds = (time.perf_counter() - started) / len(new)
        self.has_run = True
        return output

    def traced(self) -> tf.types.experimental.ConcreteFunction:
        with self._lock:
            if self._graph is None:
                for stage in self.stages:
                    stage.traced()
                shape = [None, *self.stages[0].plan.source, self._format.channels]
                self._graph = tf.function(self._run, autograph=False).get_concrete_function(
                    tf.TensorSpec(shape, self._format.dtype),
                    [tf.TensorSpec([stage.plan.length], tf.float64) for stage in self.stages],
                    tf.TensorSpec([], tf.int64),
                    tf.TensorSpec([None], tf.int64),
                    tf.TensorSpec([None], tf.int64),
                )
            return self._graph

    def _run(
        self,
        images: tf.Tensor,
        numbers: list[tf.Tensor],
        seed: tf.Tensor,
        epochs: tf.Tensor,
        ids: tf.Tensor,
    ) -> Output:
        total, lead_in = tf.shape(images)[0], self._lead_in
        room, workers = self._schedule.rows - lead_in, self._schedule.workers
        # Equal chunks, as many for each worker.
        rows = _divided_up(total, workers * _divided_up(total, workers * room))
        chunks = _divided_up(total, rows)

        def run_chunk(number: tf.Tensor) -> Output:
            first = number * rows
            index = (first + tf.range(-lead_in, room)) % total
            chunk, *names = (tf.gather(column, index) for column in (images, epochs, ids))
            count = lead_in + tf.minimum(rows, total - first)
            data, shares, records = [chunk], [], []
            for stage, own in zip(self.stages, numbers, strict=True):
                data, more_shares, record = stage.traced()(data, own, seed, *names, count)
                shares += more_shares
                records.append(record)
            output = Output(data[0], shares, records)
            return tf.nest.map_structure(lambda part: part[lead_in : lead_in + rows], output)

        last = self.stages[-1].traced().structured_outputs
        types = Output(last.data[0].dtype, [tf.float32] * lead_in, [tf.float64] * len(self.stages))
        parts = tf.map_fn(
            run_chunk,
            tf.range(chunks),
            fn_output_signature=types,
            parallel_iterations=max(2, workers),
        )
        return tf.nest.map_structure(
            lambda part: tf.reshape(part, [-1, *part.shape[2:]])[:total], parts
        )


def _divided_up(whole: tf.Tensor, part: tf.Tensor | int) -> tf.Tensor:
    return (whole + part - 1) // part


program_for = cached(LRUCache(16), condition=threading.Condition(), info=True)(Program)
