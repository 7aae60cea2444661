"""The functions of `xp` for tensors. A number or a NumPy array takes the tensor's type."""

import builtins
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from augviz.maths import xla
from augviz.maths.xp import Array, Tensor


def _alike(*values: Array) -> list[Tensor]:
    tensors = [value for value in values if tf.is_tensor(value)]
    dtype = tensors[0].dtype.as_numpy_dtype if tensors else np.result_type(*values)
    return [v if tf.is_tensor(v) else tf.constant(np.asarray(v).astype(dtype)) for v in values]


def _of_two(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    return lambda one, other: function(*_alike(one, other))


def _reduction(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def reduce(values: Tensor, axis: Any = None, dtype: Any = None, keepdims: bool = False) -> Any:
        return function(tf.cast(values, dtype) if dtype else values, axis, keepdims)

    return reduce


minimum, maximum, right_shift = map(_of_two, (tf.minimum, tf.maximum, tf.bitwise.right_shift))
quotient = _of_two(tf.math.divide_no_nan)
floor, ceil, rint, sign, sqrt = tf.floor, tf.math.ceil, tf.round, tf.sign, tf.sqrt
exp, log, cos, sin, normal_quantile = tf.exp, tf.math.log, tf.cos, tf.sin, tf.math.ndtri
zeros_like, reshape, broadcast_to, arange = tf.zeros_like, tf.reshape, tf.broadcast_to, tf.range
sum, min, max = map(_reduction, (tf.reduce_sum, tf.reduce_min, tf.reduce_max))
any, all = map(_reduction, (tf.reduce_any, tf.reduce_all))
barrier = xla.barrier


def where(condition: Array, one: Array, other: Array) -> Tensor:
    return tf.where(condition, *_alike(one, other))


def hypot(one: Tensor, other: Tensor) -> Tensor:
    return tf.sqrt(one * one + other * other)


def asarray(values: Tensor, dtype: Any = None) -> Tensor:
    return tf.convert_to_tensor(values) if dtype is None else tf.cast(values, dtype)


def swapaxes(values: Tensor, one: int, other: int) -> Tensor:
    order = list(range(values.shape.rank))
    order[one], order[other] = order[other], order[one]
    return tf.transpose(values, order)


def concatenate(arrays: Sequence[Array], axis: int = 0) -> Tensor:
    return tf.concat(_alike(*arrays), axis)


def stack(arrays: Sequence[Array], axis: int = 0) -> Tensor:
    return tf.stack(_alike(*arrays), axis)


def cumsum(values: Tensor, axis: int, dtype: Any = None) -> Tensor:
    return tf.cumsum(asarray(values, dtype), axis)


def matmul(one: Array, other: Array) -> Tensor:
    # Written out, since it then fuses. Under XLA a matmul is a library call for each matrix.
    one, other = _alike(one, other)
    return tf.reduce_sum(one[..., None] * other[..., None, :, :], -2)


def take(values: Array, places: Array, axis: int = 0) -> Tensor:
    return tf.gather(values, places, axis=axis)


def take_in_rows(values: Tensor, places: Tensor) -> Tensor:
    return tf.gather(values, places, batch_dims=places.shape.rank - 1)


def largest_first(values: Tensor, count: int) -> Tensor:
    return tf.math.top_k(values, count).indices


def columns(entries: Sequence[Array]) -> Tensor:
    # A sum broadcasts, and fuses into one kernel where a stack compiles one for each entry.
    is_number = [np.isscalar(entry) for entry in entries]
    total = np.array([[e if own else 0 for e, own in zip(entries, is_number, strict=True)]], float)
    for entry, own, unit in zip(entries, is_number, np.eye(len(entries), dtype=bool), strict=True):
        if not own:
            total = where(unit, tf.cast(entry, tf.float64)[..., None], total)
    return total


def shape(values: Tensor) -> list[Any]:
    return [tf.shape(values)[n] if side is None else side for n, side in enumerate(values.shape)]


def with_shape(values: Tensor, sides: Sequence[int | None]) -> Tensor:
    if not xla.is_compiling():
        return tf.ensure_shape(values, sides)
    values.set_shape(sides)  # tf.ensure_shape leaves an op behind, which StableHLO cannot take
    return values


def count(flags: Tensor) -> Tensor:
    return tf.reduce_sum(tf.cast(flags, tf.int32), list(range(1, flags.shape.rank)))


def full(rows: Tensor, inner: Sequence[int], value: float) -> Tensor:
    return tf.fill([shape(rows)[0], *inner], np.float64(value))


def rows_before(values: Tensor, back: int = 1) -> Tensor:
    rows = shape(values)[0]
    cut = rows - back % rows
    rolled = tf.concat([values[cut:], values[:cut]], axis=0)
    rolled.set_shape(values.shape)
    return rolled


def places_of(flags: Tensor) -> Tensor:
    flat = tf.reshape(flags, [-1])
    if xla.is_compiling():
        return tf.range(tf.size(flat))
    return tf.cast(tf.where(flat)[:, 0], tf.int32)


def reduced_at(how: str, places: Array, values: Tensor, count: Array, start: float) -> Tensor:
    result = getattr(tf.math, f"unsorted_segment_{how}")(values, places, count)
    return {"sum": _of_two(tf.add), "min": minimum, "max": maximum}[how](result, start)


def scattered(values: Tensor, places: Tensor, count: Array, padding: int = 0) -> Tensor:
    sides = [count, *shape(values)[1:]]
    if builtins.any(side == 0 for side in values.shape[1:]):
        return tf.zeros(sides, values.dtype)
    return tf.scatter_nd(places[:, None], values - padding, sides) + padding


def iterated(change: Callable[..., Sequence[Tensor]], times: int, *state: Tensor) -> list[Tensor]:
    def turn(count: Tensor, *own: Tensor) -> list[Tensor]:
        changed = change(*own)
        for new, old in zip(changed, own, strict=True):
            new.set_shape(old.shape)
        return [count + 1, *changed]

    return tf.while_loop(lambda count, *_: count < times, turn, [0, *state])[1:]
