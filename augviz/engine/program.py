"""A graph that deals a batch of any size out to compiled stages, a chunk at a time.

A chunk starts with one lead-in row for each mix: the rows before it in the batch. They give its
first real row a partner and are then dropped, so chunks do not depend on each other.
"""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf
from cachetools import LRUCache, cached

from augviz.engine import objects, trails
from augviz.engine.ahead import Compiled, compiling
from augviz.engine.capacity import require_room_for_code
from augviz.engine.maps import MapTypes, map_stage
from augviz.engine.objects import Objects, Rules
from augviz.engine.parts import Stretch, stretches_of
from augviz.engine.plan import Plan
from augviz.engine.schedules import Schedule, largest_area, lead_in_rows
from augviz.engine.spatial import Spatial
from augviz.engine.stage import Stage, stage_for
from augviz.kernels.pixels import Format

_WORTH_SHARING = 2**19
"""Values in a chunk. Fewer are copied sooner than a branch is taken."""


class Cargo(NamedTuple):
    """What a program carries beside the images."""

    maps: MapTypes = ()
    has_objects: bool = False


class Output(NamedTuple):
    images: tf.Tensor
    shares: list[tf.Tensor]
    """For each mix, how much of its own label each row keeps."""
    records: list[tf.Tensor]
    """Each stage's draws."""
    spatial: Spatial
    forwards: tuple[tf.Tensor, ...] = ()
    """For a pair, the matrices from each given frame to its output."""

    @property
    def table(self) -> np.ndarray:
        """The records side by side: a row an image, which `Job.parts` read."""
        return np.concatenate(self.records, axis=1)


class Program:
    has_run = False
    _has_room = False

    def __init__(
        self, plans: tuple[Plan, ...], format: Format, schedule: Schedule, cargo: Cargo
    ) -> None:
        self.stages = [stage_for(plan, format, schedule) for plan in plans]
        self._plans, self._format, self._schedule, self._cargo = plans, format, schedule, cargo
        self._lock = threading.Lock()
        self._graph: Compiled | None = None

    def __call__(self, *arguments: Any, graph: Callable[..., Any] | None = None) -> Any:
        """Takes the arguments of `run`, or those of a `graph` that is built around it."""
        if not self._has_room:
            require_room_for_code()
            self._has_room = True
        if not tf.executing_eagerly() or (graph and self.has_run):
            return (graph or self.traced())(*arguments)
        if self.has_run:
            # Binding the arguments to the signature again takes as long as a small batch does.
            tensors = [each for each in tf.nest.flatten(arguments) if each is not None]
            return self.traced().inference_fn.call_preflattened(tensors)
        started = time.perf_counter()
        with compiling(self._parts()):
            output = (graph or self.traced())(*arguments)
        new = [stage for stage in self.stages if not stage.compile_seconds]
        for stage in new:
            stage.compile_seconds = (time.perf_counter() - started) / len(new)
        self.has_run = True
        return output

    def _parts(self) -> Iterator[tuple[Compiled, Sequence[Any]]]:
        """What is worth compiling ahead, the slowest first. A GPU has no memory to spare for it."""
        if not self._schedule.routed or (len(self.stages) == 1 and self._cargo == Cargo()):
            return
        stages = sorted(self.stages, key=lambda stage: not any(n.menu for n in stage.plan.nodes))
        yield from ((stage.traced(), stage.argument_specs) for stage in stages)
        others = [_tracer(*self.stages)] if self._cargo.has_objects else []
        maps = (map_stage(stage, self._cargo.maps) for stage in stages if self._cargo.maps)
        yield from ((each, each.structured_input_signature[0]) for each in chain(others, maps))

    def traced(self) -> Compiled:
        with self._lock:
            if self._graph is None:
                pixels, cargo = [None, *self._plans[0].source], self._cargo
                self._graph = tf.function(self.run, autograph=False).get_concrete_function(
                    tf.TensorSpec([*pixels, self._format.channels], self._format.dtype),
                    [tf.TensorSpec([plan.length], tf.float64) for plan in self._plans],
                    tf.TensorSpec([], tf.int64),
                    tf.TensorSpec([None], tf.int64),
                    tf.TensorSpec([None], tf.int64),
                    tf.TensorSpec([None, None], tf.float64),
                    [tf.TensorSpec(pixels, dtype) for _, dtype in cargo.maps],
                    tf.TensorSpec([], tf.int32) if cargo.maps else None,
                    objects.SPECS if cargo.has_objects else None,
                )
            return self._graph

    @property
    def for_images(self) -> "Program":
        """The same without its cargo."""
        return program_for(self._plans, self._format, self._schedule, Cargo())

    @property
    def pixels_at_once(self) -> int:
        """0 if it cannot take fewer."""
        rows = self._schedule.rows - lead_in_rows(self._plans)
        return 0 if self._schedule.routed or rows <= 2 else rows * largest_area(self._plans)

    def for_rows(self, batch_size: int | None) -> "Program":
        """The same, with as many rows at a time as the device now has room for."""
        schedule = Schedule.of(self._schedule.routed, self._plans, batch_size)
        return program_for(self._plans, self._format, schedule, self._cargo)

    @cached_property
    def stretches(self) -> list[Stretch]:
        self.traced()
        return stretches_of([(stage.plan, stage.record) for stage in self.stages])

    def run(
        self,
        images: tf.Tensor,
        numbers: list[tf.Tensor],
        seed: tf.Tensor,
        epochs: tf.Tensor,
        ids: tf.Tensor,
        overrides: tf.Tensor,
        maps: list[tf.Tensor],
        mask_fill: tf.Tensor | None,
        to_follow: tuple[Objects, Rules] | None,
    ) -> Output:
        """Write the program into the graph that is being traced."""
        for stage in self.stages:
            stage.traced()
        total, lead_in = tf.shape(images)[0], lead_in_rows(self._plans)
        room, workers = self._schedule.rows - lead_in, self._schedule.workers
        # Equal chunks, as many for each worker.
        rows = _divided_up(total, workers * _divided_up(total, workers * room))
        chunks = _divided_up(total, rows)
        followers = [map_stage(stage, self._cargo.maps) if maps else None for stage in self.stages]
        tracer = _tracer(*self.stages) if to_follow else None
        widths = [stage.record.width for stage in self.stages]
        overrides = tf.broadcast_to(overrides, [total, sum(widths)])

        rows_at = _sharing_rows if self._schedule.routed else tf.gather

        def run_chunk(number: tf.Tensor) -> object:
            first = number * rows
            index = (first + tf.range(-lead_in, room)) % total
            names = [tf.gather(column, index) for column in (epochs, ids)]
            chunk, *moved = (rows_at(each, index) for each in (images, *maps))
            count = lead_in + tf.minimum(rows, total - first)
            data, shares, records = [chunk], [], []
            given = tf.split(tf.gather(overrides, index), widths, axis=1)
            for stage, own, fixed, follower in zip(
                self.stages, numbers, given, followers, strict=True
            ):
                data, more_shares, record = stage.traced()(data, own, seed, *names, count, fixed)
                moved = follower(moved, record, mask_fill, count) if follower else moved
                shares += more_shares
                records.append(record)
            output = data[0], shares, records, moved, list(tracer(records)) if tracer else []
            return tf.nest.map_structure(lambda part: part[lead_in : lead_in + rows], output)

        types = (
            self.stages[-1].traced().structured_outputs.data[0].dtype,
            [tf.float32] * lead_in,
            [tf.float64] * len(self.stages),
            [each.dtype for each in maps],
            [part.dtype for part in tracer.structured_outputs] if tracer else [],
        )
        parts = tf.map_fn(
            run_chunk,
            tf.range(chunks),
            fn_output_signature=types,
            parallel_iterations=max(2, workers),
        )
        images, shares, records, maps, found = tf.nest.map_structure(
            lambda part: tf.reshape(part, [-1, *part.shape[2:]])[:total], parts
        )
        spatial = Spatial(dict(zip(dict(self._cargo.maps), maps, strict=True)))
        if to_follow:
            moved = objects.follow(*to_follow, trails.Trails(*found), trails.origins(self._plans))
            spatial = spatial._replace(objects=moved)
        return Output(images, shares, records, spatial)


@cached(LRUCache(32), condition=threading.Condition())
def _tracer(*stages: Stage) -> Compiled:
    """The compiled function from a chunk's records to its trails."""

    def run(records: list[tf.Tensor]) -> trails.Trails:
        draws = [stage.record.read(record) for stage, record in zip(stages, records, strict=True)]
        return trails.trace([stage.plan for stage in stages], draws, stages[0].schedule.rows)

    jitted = tf.function(run, jit_compile=True, autograph=False)
    return jitted.get_concrete_function([stage.record_spec for stage in stages])


def _sharing_rows(batch: tf.Tensor, index: tf.Tensor) -> tf.Tensor:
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


def _divided_up(whole: tf.Tensor, part: tf.Tensor | int) -> tf.Tensor:
    return (whole + part - 1) // part


program_for = cached(LRUCache(48), condition=threading.Condition(), info=True)(Program)
