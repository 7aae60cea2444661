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


def reduced_at(how: str, places: Array, values: Array, count: Array, start: float) -> Array:
    """[count, ...]: the "sum", "min" or "max" of `start` and the values at each place."""
    if namespace(places, values) is np:
        result = np.full((count, *values.shape[1:]), start, values.dtype)
        {"sum": np.add, "min": np.minimum, "max": np.maximum}[how].at(result, places, values)
        return result
    result = getattr(tf.math, f"unsorted_segment_{how}")(values, places, count)
    join = {"sum": tf.add, "min": tf.minimum, "max": tf.maximum}[how]
    return join(result, tf.constant(start, values.dtype))


def scattered(values: Array, places: Array, count: Array, padding: int = 0) -> Array:
    """[count, ...] with each of the values at its place. No place is named twice."""
    if namespace(values, places) is np:
        # Zeros take no memory until they are written.
        result = np.zeros((count, *values.shape[1:]), values.dtype)
        if padding:
            result.fill(padding)
        result[places] = values
        return result
    shape = [count, *shape_of(values)[1:]]
    if 0 in values.shape[1:].as_list():
        return tf.zeros(shape, values.dtype)
    result = tf.scatter_nd(places[:, None], values - padding, shape)
    return result + padding if padding else result


def highest(values: Array) -> Array:
    return values.max() if isinstance(values, np.ndarray) else tf.reduce_max(values)


def type_of(values: Array) -> np.dtype:
    return np.dtype(getattr(values.dtype, "as_numpy_dtype", values.dtype))


def namespace(*arrays: Array) -> Any:
    """NumPy, or TensorFlow's copy of its functions if any of these is a tensor."""
    return tf.experimental.numpy if any(isinstance(each, tf.Tensor) for each in arrays) else np
