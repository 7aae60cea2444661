"""The two ways to feed a chunk of rows to the same kernels."""

import os
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import tensorflow as tf

from augviz.engine.plan import Plan
from augviz.engine.render import Neighbour
from augviz.kernels.pixels import Pixels
from augviz.kernels.xla import barrier, slice_at, with_row

_ROUTED_PIXELS = 17 * 224 * 224
_BATCHED_PIXELS = 2**25
_CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1

Data = list[tf.Tensor]
"""Rows of images: one [B, H, W, C] tensor, or between stages the words of their store."""
Render = Callable[[Data, tf.Tensor, Neighbour], Data]


class Chunk(NamedTuple):
    """A fixed number of rows, of which the first `count` are wanted."""

    data: Data
    record: tf.Tensor
    count: tf.Tensor


class Schedule(NamedTuple):
    """Routed suits a CPU and batched a GPU; either runs on both."""

    routed: bool
    rows: int
    """Of a chunk. This is what compiles, in place of the batch size."""

    @classmethod
    def of(cls, routed: bool, plans: Sequence[Plan], batch_size: int | None) -> "Schedule":
        area = max(max(plan.source.area, plan.target.area) for plan in plans)
        lead_in = lead_in_rows(plans)
        if routed:
            return cls(True, max(min(256, _ROUTED_PIXELS // area), 4 * lead_in, 1))
        bucket = max(8, 1 << ((batch_size or 64) - 1).bit_length())
        return cls(False, lead_in + max(2, min(bucket, _BATCHED_PIXELS // area)))

    @property
    def workers(self) -> int:
        """Chunks that run side by side."""
        return _CORES if self.routed else 1


def lead_in_rows(plans: Sequence[Plan]) -> int:
    return sum(len(plan.mixes) for plan in plans)


def blank(specs: Any) -> Any:
    return tf.nest.map_structure(lambda spec: tf.zeros(spec.shape, spec.dtype), specs)


def all_at_once(chunk: Chunk, render: Render) -> Data:
    def neighbour(pixels: Pixels) -> Pixels:
        return pixels.moved(lambda word: tf.concat([word[-1:], word[:-1]], axis=0))

    return render(chunk.data, chunk.record, neighbour)


def row_by_row(chunk: Chunk, render: Render, output: Data, partners: list[Data]) -> Data:
    """Take each image through every step while it is in the cache, and skip the padding.

    `output` is blank rows to fill, and `partners` a blank image for each mix.
    """

    def one_row(row: tf.Tensor, output: Data, before: list[Data]) -> object:
        now: list[Data] = []

        def neighbour(pixels: Pixels) -> Pixels:
            now.append(list(pixels.words))
            return pixels.holding(before[len(now) - 1])

        source = [slice_at(part, row, 1) for part in chunk.data]
        done = render(source, barrier(slice_at(chunk.record, row, 1)), neighbour)
        return row + 1, [with_row(o, row, part) for o, part in zip(output, done, strict=True)], now

    return tf.while_loop(lambda row, *_: row < chunk.count, one_row, (0, output, partners))[1]
