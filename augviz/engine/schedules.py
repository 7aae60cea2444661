"""The two ways to feed a chunk of rows to the same kernels.

Routed takes one image at a time and branches to what it drew, which suits a CPU. Batched computes
every branch on all rows and selects, which suits a GPU. Either runs on both.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from augviz.engine.render import Neighbour
from augviz.engine.tracing import is_traced_by_tf_data
from augviz.kernels.arrays import Tensor
from augviz.kernels.pixels import Pixels
from augviz.kernels.xla import barrier, slice_at, with_slice, zero_on_the_pool
from augviz.lazy import tf

_SPLIT_BY_XLA = 128 * 128

Tensors = list[Tensor]
Render = Callable[[Tensors, Tensors, Neighbour], Tensors]
"""From some rows of pixels and of their draws to their results."""


def runs_on_gpu() -> bool:
    """Whether an op made here lands on a GPU: one is visible, outside tf.data and `tf.device`."""
    if not tf.config.list_logical_devices("GPU") or is_traced_by_tf_data():
        return False
    return "CPU" not in tf.identity(0.0).device.upper()


def blank(specs: Any) -> Any:
    return tf.nest.map_structure(lambda spec: tf.zeros(spec.shape, spec.dtype), specs)


def all_at_once(
    render: Render, pixels: Tensors, draws: Tensors, before: Sequence[Tensors]
) -> Tensors:
    """`before` has, for each call of `neighbour`, what the first row gets."""
    remaining = iter(before)

    def neighbour(own: Pixels) -> Pixels:
        pairs = zip(next(remaining), own.words, strict=True)
        return own.holding(tf.concat([first, word[:-1]], axis=0) for first, word in pairs)

    return render(pixels, draws, neighbour)


def row_by_row(
    render: Render,
    pixels: Tensors,
    draws: Tensors,
    before: Sequence[Tensors],
    count: Tensor,
    results: Sequence[tf.TensorSpec],
) -> Tensors:
    """As `all_at_once`, but only the first `count` rows, each while it is in the cache."""

    def one_row(row: Tensor, output: Tensors, partners: list[Tensors]) -> object:
        now: list[Tensors] = []

        def neighbour(own: Pixels) -> Pixels:
            now.append(list(own.words))
            return own.holding(partners[len(now) - 1])

        # Fused with a slice at a varying place, the first step's loop would not be vectorised.
        own = ([barrier(slice_at(part, row, 1)) for part in each] for each in (pixels, draws))
        done = zip(output, render(next(own), next(own), neighbour), strict=True)
        return row + 1, [with_slice(whole, row, part) for whole, part in done], now

    is_large = pixels[0].shape[1:3].num_elements() >= _SPLIT_BY_XLA
    start = zero_on_the_pool(count) if is_large else 0, blank(list(results)), list(before)
    return tf.while_loop(lambda row, *_: row < count, one_row, start)[1]
