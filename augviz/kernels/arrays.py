"""Let one piece of geometry serve both NumPy arrays on the host and tensors in a graph."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from augviz.lazy import tf

Tensor: TypeAlias = Any
"""TensorFlow has no types, and naming its class would load it."""

Array: TypeAlias = Any
"""A NumPy array or a tensor."""


def column(side: Array | int) -> Array | int:
    """One number for all rows, or one for each, in a form that broadcasts against [B, N]."""
    return side if isinstance(side, int) else side[:, None]


def take(values: Array, places: Array, axis: int = 0) -> Array:
    gather = np.take if namespace(values, places) is np else tf.gather
    return gather(values, places, axis=axis)


def shape_of(values: Array) -> list[Any]:
    """A side that is known only when the graph runs is a tensor."""
    return [tf.shape(values)[n] if side is None else side for n, side in enumerate(values.shape)]


def numbers_below(count: Array) -> Array:
    return tf.range(count) if isinstance(count, tf.Tensor) else np.arange(count, dtype=np.int32)


def iterated(change: Callable[..., Sequence[Array]], times: int, *state: Array) -> Sequence[Array]:
    """A graph holds `change` once."""
    if namespace(*state) is np:
        for _ in range(times):
            state = tuple(change(*state))
        return state

    def turn(count: Tensor, *own: Tensor) -> list[Tensor]:
        changed = change(*own)
        for new, old in zip(changed, own, strict=True):
            new.set_shape(old.shape)
        return [count + 1, *changed]

    return tf.while_loop(lambda count, *_: count < times, turn, [0, *state])[1:]


def rows_before(values: Array, back: int = 1) -> Array:
    """For each row, the one so many before it, cyclically."""
    return np.roll(values, back, 0) if namespace(values) is np else tf.roll(values, back, 0)


def sums_at(places: Array, values: Array, count: Array) -> Array:
    """int32 [count]: the sum of the whole `values` at each place."""
    if namespace(places) is np:
        return np.bincount(places.ravel(), values.ravel(), count).astype(np.int32)
    return tf.math.unsorted_segment_sum(values, places, count)


def namespace(*arrays: Array) -> Any:
    """NumPy, or TensorFlow's copy of its functions if any of these is a tensor."""
    return tf.experimental.numpy if any(isinstance(each, tf.Tensor) for each in arrays) else np
