"""The two ways to feed a chunk of rows to the same kernels.

A chunk starts with one lead-in row for each mix: the rows before it in the batch. They give its
first real row a partner and are then dropped, so chunks do not depend on each other.
"""

import os
from collections.abc import Callable
from typing import NamedTuple

import tensorflow as tf

from augviz.engine.plan import Plan
from augviz.engine.render import Neighbour
from augviz.kernels.pixels import Pixels
from augviz.kernels.xla import barrier, slice_at, with_row

_ROUTED_PIXELS = 16 * 224 * 224
_BATCHED_PIXELS = 2**25
_CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Chunk(NamedTuple):
    """A fixed number of rows, of which `count` after the lead-in are wanted."""

    images: tf.Tensor
    record: tf.Tensor
    count: tf.Tensor


Store = Callable[[tf.Tensor], Pixels]
Render = Callable[[Pixels, tf.Tensor, Neighbour], tf.Tensor]


class Schedule(NamedTuple):
    """Routed suits a CPU and batched a GPU; either runs on both."""

    routed: bool
    capacity: int
    """Rows in a chunk. This is what compiles, in place of the batch size."""

    @classmethod
    def of(cls, routed: bool, plan: Plan, batch_size: int | None) -> "Schedule":
        area = max(plan.source.area, plan.target.area)
        if routed:
            return cls(True, min(256, max(1, 4 * len(plan.mixes), _ROUTED_PIXELS // area)))
        bucket = max(8, 1 << ((batch_size or 64) - 1).bit_length())
        return cls(False, max(2, min(bucket, _BATCHED_PIXELS // area)))

    @property
    def workers(self) -> int:
        """Chunks that run side by side."""
        return _CORES if self.routed else 1

    def run(
        self, plan: Plan, chunk: Chunk, store: Store, render: Render, output: tf.TensorSpec
    ) -> tf.Tensor:
        if self.routed:
            return _row_by_row(plan, chunk, store, render, output)
        images = render(store(chunk.images), chunk.record, _rolled)
        return images[len(plan.mixes) :]


def _rolled(pixels: Pixels) -> Pixels:
    return pixels.moved(lambda word: tf.concat([word[-1:], word[:-1]], axis=0))


def _row_by_row(
    plan: Plan, chunk: Chunk, store: Store, render: Render, output: tf.TensorSpec
) -> tf.Tensor:
    """Take each image through the whole plan while it is in the cache, skipping the padding."""
    lead_in = len(plan.mixes)

    def one_row(row: tf.Tensor, images: tf.Tensor, before: list[list[tf.Tensor]]) -> object:
        now: list[list[tf.Tensor]] = []

        def neighbour(pixels: Pixels) -> Pixels:
            now.append(list(pixels.words))
            return pixels.holding(before[len(now) - 1])

        source, record = slice_at(chunk.images, row, 1), barrier(slice_at(chunk.record, row, 1))
        image = render(store(source), record, neighbour)
        return row + 1, with_row(images, tf.maximum(row - lead_in, 0), image), now

    words = store(chunk.images[:1]).words
    nobody = [[tf.zeros([1, *mix.source], word.dtype) for word in words] for mix in plan.mixes]
    start = (0, tf.zeros(output.shape, output.dtype), nobody)
    return tf.while_loop(lambda row, *_: row < lead_in + chunk.count, one_row, start)[1]
