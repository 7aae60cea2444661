"""The two ways to feed a chunk of rows to the same kernels."""

import os
import warnings
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import tensorflow as tf

from augviz.engine.plan import Plan
from augviz.engine.render import Neighbour
from augviz.errors import DataError
from augviz.kernels.pixels import Pixels
from augviz.kernels.xla import barrier, slice_at, with_slice, zero_on_the_pool

_ROUTED_PIXELS = 17 * 224 * 224
_SPLIT_BY_XLA = 128 * 128
CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
_batched_pixels = 2**25
"""Of a chunk. It shrinks for good when the device runs out of memory."""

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
        area = largest_area(plans)
        lead_in = lead_in_rows(plans)
        if routed:
            return cls(True, max(min(256, _ROUTED_PIXELS // area), 4 * lead_in, 1))
        bucket = max(8, 1 << ((batch_size or 64) - 1).bit_length())
        return cls(False, lead_in + max(2, min(bucket, _batched_pixels // area)))

    @property
    def workers(self) -> int:
        """Chunks that run side by side."""
        return CORES if self.routed else 1


def make_room(too_many: int) -> None:
    """After that many pixels at once did not fit. With 0, it cannot be helped."""
    global _batched_pixels
    if not too_many:
        raise DataError(
            "The device ran out of memory, even with the fewest images at a time. Use a smaller "
            "batch or size, or free some of its memory."
        ) from None
    _batched_pixels = min(_batched_pixels, too_many // 2)
    message = "The device ran out of memory, so augviz now takes half as many images at a time."
    warnings.warn(f"{message} The results are the same.", stacklevel=4)


def largest_area(plans: Sequence[Plan]) -> int:
    return max(max(plan.source.area, plan.target.area) for plan in plans)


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

        # Fused with a slice at a varying place, the first step's loop would not be vectorised.
        source = [barrier(slice_at(part, row, 1)) for part in chunk.data]
        done = render(source, barrier(slice_at(chunk.record, row, 1)), neighbour)
        return (
            row + 1,
            [with_slice(o, row, part) for o, part in zip(output, done, strict=True)],
            now,
        )

    is_large = chunk.data[0].shape[1:3].num_elements() >= _SPLIT_BY_XLA
    start = zero_on_the_pool(chunk.count) if is_large else 0, output, partners
    return tf.while_loop(lambda row, *_: row < chunk.count, one_row, start)[1]
