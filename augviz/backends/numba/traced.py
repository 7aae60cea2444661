"""`Traced`, an array that records its arithmetic on a tape, and the functions of `xp` for it.

Its first axis is the batch axis and has length 1. A result that depends only on constants is an
ordinary NumPy array.
"""

import sys
from collections.abc import Callable, Sequence
from functools import reduce
from itertools import accumulate
from typing import Any

import numpy as np

from augviz.backends.numba.memory import address_of
from augviz.backends.numba.tape import Opcode, Tape, Unrecordable
from augviz.maths import xp
from augviz.maths.xp import Array

_ON_WORDS: dict[Any, Opcode] = {
    np.add: Opcode.PLUS,
    np.multiply: Opcode.TIMES,
    np.bitwise_xor: Opcode.XOR,
}


def _operation(
    like: Callable[..., Any], code: Opcode, is_swapped: bool = False
) -> Callable[..., Array]:
    """Make a traced operation. NumPy's function `like` gives its type and its constant elements."""

    def function(*values: Array) -> Array:
        values = values[::-1] if is_swapped else values
        if (tape := _tape_of(values)) is None:
            return like(*values)
        with np.errstate(all="ignore"):
            known = np.asarray(like(*map(_constants_of, values)))
        if known.dtype in (np.float32, np.uint32):  # the tape would not round or wrap alike
            raise Unrecordable
        own = _ON_WORDS.get(like, code) if known.dtype == np.uint64 else code
        given = (np.uint64(v) if own is Opcode.SHIFT and type(v) is int else v for v in values)
        operands = np.broadcast_arrays(*(places_in(tape, value) for value in given))
        is_open, places = reduce(np.maximum, operands) >= 0, tape.constants(known)
        places[is_open] = tape.add(own, *(each[is_open] for each in operands))
        return _array(tape, places, known.dtype)

    return function


minimum, maximum = _operation(np.minimum, Opcode.MINIMUM), _operation(np.maximum, Opcode.MAXIMUM)
floor, rint = _operation(np.floor, Opcode.FLOOR), _operation(np.rint, Opcode.RINT)
exp, log = _operation(np.exp, Opcode.EXP), _operation(np.log, Opcode.LOG)
cos, sin = _operation(np.cos, Opcode.COS), _operation(np.sin, Opcode.SIN)
sqrt, hypot = _operation(np.sqrt, Opcode.SQRT), _operation(np.hypot, Opcode.HYPOT)
where, right_shift = _operation(np.where, Opcode.WHERE), _operation(np.right_shift, Opcode.SHIFT)
quotient = _operation(np.divide, Opcode.DIVIDE)
_add, _either = _operation(np.add, Opcode.ADD), _operation(np.bitwise_or, Opcode.MAXIMUM)
_both = _operation(np.bitwise_and, Opcode.MULTIPLY)


class Traced:
    """An array whose elements are places on a tape."""

    __array_ufunc__ = None  # so that a NumPy array on the left leaves the work to this class
    functions = sys.modules[__name__]

    def __init__(self, tape: Tape, places: np.ndarray, dtype: Any) -> None:
        self.tape, self.places, self.dtype = tape, places, np.dtype(dtype)
        self.shape, self.ndim = places.shape, places.ndim

    __add__ = __radd__ = _add
    __and__ = __rand__ = _both
    __or__ = __ror__ = _either
    __mul__ = __rmul__ = _operation(np.multiply, Opcode.MULTIPLY)
    __sub__, __rsub__ = (_operation(np.subtract, Opcode.SUBTRACT, own) for own in (False, True))
    __truediv__, __rtruediv__ = (_operation(np.divide, Opcode.DIVIDE, own) for own in (False, True))
    __lt__, __gt__ = (_operation(np.less, Opcode.LESS, own) for own in (False, True))
    __le__, __ge__ = (_operation(np.less_equal, Opcode.AT_MOST, own) for own in (False, True))
    __eq__ = _operation(np.equal, Opcode.EQUAL)
    __abs__ = _operation(np.abs, Opcode.ABS)

    def __ne__(self, other: Any) -> Array:
        return ~(self == other)

    def __invert__(self) -> Array:
        return self == 0

    def __xor__(self, other: Array) -> Array:
        return (
            self != other
            if self.dtype == bool
            else _operation(np.bitwise_xor, Opcode.XOR)(self, other)
        )

    __rxor__ = __xor__

    def __neg__(self) -> Array:
        return 0 - self

    def __floordiv__(self, other: Array) -> Array:
        return floor(self / other)

    def __mod__(self, other: Array) -> Array:
        return self - self // other * other

    def __pow__(self, exponent: int) -> Array:
        return self * self if exponent == 2 else _unrecordable()

    def __getitem__(self, key: Any) -> Array:
        return _array(self.tape, self.places[key], self.dtype)

    def __bool__(self) -> bool:
        raise Unrecordable

    def __array__(self, *_: Any, **__: Any) -> np.ndarray:
        raise Unrecordable


def places_in(tape: Tape, value: Array) -> np.ndarray:
    """Return the places of a value on the tape. An untraced value is added as constants."""
    return value.places if type(value) is Traced else tape.constants(np.asarray(value))


def _tape_of(values: Sequence[Array]) -> Any:
    return next((value.tape for value in values if type(value) is Traced), None)


def _constants_of(value: Array) -> Array:
    """Return a value as a NumPy array, with zeros for the elements that are not constant."""
    if type(value) is not Traced:
        return value
    words = np.array([0, *value.tape.words], np.uint64)[np.maximum(-value.places, 0)]
    return words if value.dtype == np.uint64 else words.view(float).astype(value.dtype)


def _array(tape: Tape, places: Any, dtype: Any) -> Array:
    traced = Traced(tape, np.asarray(places), dtype)
    return traced if (traced.places >= 0).any() else _constants_of(traced)


def _rearranging(function: Any) -> Callable[..., Array]:
    return lambda own, *more: _array(own.tape, function(own.places, *more), own.dtype)


def _joining(function: Callable[..., np.ndarray]) -> Callable[..., Array]:
    def joined(arrays: Sequence[Array], *more: Any, **options: Any) -> Array:
        tape, dtype = (
            _tape_of(arrays),
            np.result_type(*(np.asarray(_constants_of(a)) for a in arrays)),
        )
        return _array(tape, function([places_in(tape, a) for a in arrays], *more, **options), dtype)

    return joined


def _reduction(join: Callable[..., Array]) -> Callable[..., Array]:
    def reduced(values: Array, axis: Any, dtype: Any = None, keepdims: bool = False) -> Array:
        values = asarray(values, dtype or values.dtype)
        for own in sorted(np.atleast_1d(axis) % values.ndim, reverse=True):
            values = reduce(join, _slices(values, own))
            values = values if keepdims else xp.take(values, 0, axis=own)
        return values

    return reduced


def _slices(values: Array, axis: int) -> list[Array]:
    return [xp.take(values, np.array([at]), axis=axis) for at in range(values.shape[axis])]


reshape, swapaxes, broadcast_to = map(_rearranging, (np.reshape, np.swapaxes, np.broadcast_to))
concatenate, stack = _joining(np.concatenate), _joining(np.stack)
sum, min, max, any, all = map(_reduction, (_add, minimum, maximum, _either, _both))


def columns(entries: Sequence[Array]) -> Array:
    joined = _joining(lambda places: np.stack(np.broadcast_arrays(*places), axis=-1))
    return xp.asarray(joined(entries), float)


def asarray(values: Traced, dtype: Any) -> Array:
    """Convert to another type. The tape holds every type but uint64 in a float64."""
    tape, places, own, new = values.tape, values.places, values.dtype, np.dtype(dtype)
    if new != own and new in (np.uint64, bool):
        raise Unrecordable
    if new != own and own == np.uint64:
        places = tape.add(Opcode.FROM_WORD, places)
    elif new != own and own.kind == "f" and new != np.float64:
        places = tape.add(Opcode.SINGLE if new.kind == "f" else Opcode.TRUNCATE, places)
    return Traced(tape, places, new)


def take(values: Array, places: Array, axis: int = 0) -> Array:
    if type(places) is not Traced:
        return _array(values.tape, values.places.take(places, axis), values.dtype)
    if type(values) is Traced or axis:
        raise Unrecordable
    tape, inner = places.tape, np.arange(values[0].size).reshape(values.shape[1:])
    tape.lookup_tables.append(lookup_table := np.ascontiguousarray(values, float))
    flat = places[(..., *[None] * inner.ndim)] * inner.size + inner
    given = (places_in(tape, each) for each in (flat, address_of(lookup_table), lookup_table.size))
    return Traced(tape, tape.add(Opcode.LOOK_UP, *given), values.dtype)


def matmul(one: Array, other: Array) -> Array:
    return xp.sum(one[..., None] * other[..., None, :, :], -2)


def cumsum(values: Traced, axis: int) -> Array:
    return xp.concatenate(list(accumulate(_slices(values, axis), _add)), axis)


def ceil(values: Traced) -> Array:
    return -floor(-values)


def sign(values: Traced) -> Array:
    return xp.where(values > 0, 1.0, xp.where(values < 0, -1.0, 0.0))


def zeros_like(values: Traced) -> np.ndarray:
    return np.zeros(values.shape, values.dtype)


def full(_: Traced, inner: Sequence[int], value: float) -> np.ndarray:
    return np.full((1, *inner), value, float)


def barrier(values: Traced) -> Traced:
    return values


def _unrecordable(*_: Any) -> Any:
    raise Unrecordable


rows_before = _unrecordable
