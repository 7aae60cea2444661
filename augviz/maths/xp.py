"""NumPy's functions for any kind of array, so that a formula is written once.

Given NumPy arrays, each is NumPy's own. Given a tensor, it is the function of the same name in
`tensor_functions`. Any other kind of value names its functions in its attribute `functions`, as
the vectors of the Numba back end do.
"""

import builtins
import sys
from collections.abc import Callable, Sequence
from importlib import import_module
from typing import Any, TypeAlias

import numpy as np

Tensor: TypeAlias = Any
"""TensorFlow has no types, and naming its class would load it."""

Array: TypeAlias = Any
"""A NumPy array or a tensor."""

_PLAIN = frozenset({np.ndarray, int, float, bool, type, str, *np.sctypeDict.values()})
_SEQUENCES = list, tuple


def is_tensor(value: object) -> bool:
    return type(value) not in _PLAIN and type(value).__module__.startswith("tensorflow")


def is_known(values: Array) -> bool:
    """Whether they are at hand, and no tensor or stand-in."""
    return type(values) in _PLAIN or _functions_for([values]) is None


def is_tracing() -> bool:
    """Whether TensorFlow is building a graph, in which no value is at hand."""
    is_eager = getattr(sys.modules.get("tensorflow"), "executing_eagerly", None)
    return is_eager is not None and not is_eager()


def type_of(values: Array) -> np.dtype:
    dtype = values.dtype
    return dtype if isinstance(dtype, np.dtype) else np.dtype(dtype.as_numpy_dtype)


def column(side: Array | int) -> Array | int:
    """One number for all rows, or one for each, in a form that broadcasts against [B, N]."""
    return side if isinstance(side, int) else side[:, None]


def _functions_for(values: Sequence[Any]) -> Any:
    for value in values:
        if type(value) in _PLAIN:
            continue
        if isinstance(value, _SEQUENCES):
            if found := _functions_for(value):
                return found
        elif is_tensor(value):
            return import_module("augviz.maths.tensor_functions")
        elif hasattr(value, "functions"):
            return value.functions
    return None


def _for_any_array(name: str, on_host: Callable[..., Any] | None = None) -> Callable[..., Any]:
    own = on_host or getattr(np, name)

    def function(*values: Any, **options: Any) -> Any:
        for value in values:
            if type(value) not in _PLAIN and (functions := _functions_for(values)):
                return getattr(functions, name)(*values, **options)
        return own(*values, **options)

    return function


def _reduction(name: str, ufunc: np.ufunc) -> Callable[..., Any]:
    # NumPy's own wrappers take longer than a small batch does.
    return _for_any_array(
        name, lambda values, axis=None, **more: ufunc.reduce(values, axis, **more)
    )


where = _for_any_array("where")
minimum = _for_any_array("minimum")
maximum = _for_any_array("maximum")
floor = _for_any_array("floor")
ceil = _for_any_array("ceil")
rint = _for_any_array("rint")
sign = _for_any_array("sign")
sqrt = _for_any_array("sqrt")
exp = _for_any_array("exp")
log = _for_any_array("log")
cos = _for_any_array("cos")
sin = _for_any_array("sin")
hypot = _for_any_array("hypot")
right_shift = _for_any_array("right_shift")
asarray = _for_any_array("asarray")
zeros_like = _for_any_array("zeros_like")
reshape = _for_any_array("reshape", lambda values, shape: np.asarray(values).reshape(shape))
broadcast_to = _for_any_array("broadcast_to")
swapaxes = _for_any_array("swapaxes")
concatenate = _for_any_array("concatenate")
cumsum = _for_any_array("cumsum")
matmul = _for_any_array("matmul")
sum = _reduction("sum", np.add)
min = _reduction("min", np.minimum)
max = _reduction("max", np.maximum)
any = _reduction("any", np.logical_or)
all = _reduction("all", np.logical_and)


def _general(function: Callable[..., Any]) -> Callable[..., Any]:
    return _for_any_array(function.__name__, function)


@_general
def quotient(one: Array, other: Array) -> Array:
    """A graph would multiply by a constant's reciprocal, and a tie then rounds the other way."""
    return one / other


def clip(values: Array, low: Array, high: Array) -> Array:
    return minimum(maximum(values, low), high)


@_general
def take(values: Array, places: Array, axis: int = 0) -> Array:
    return values.take(places, axis)


@_general
def take_in_rows(values: Array, places: Array) -> Array:
    """From [..., N, K] values, the [..., n] lines that each row names."""
    return np.take_along_axis(values, places[..., None], axis=-2)


@_general
def largest_first(values: Array, count: int) -> Array:
    """The places of the largest ones along the last axis."""
    return np.argsort(-values, kind="stable")[..., :count]


@_general
def columns(entries: Sequence[Array]) -> Array:
    """float64 [..., N] from N numbers or arrays, which are broadcast against each other."""
    shapes = {entry.shape for entry in entries if type(entry) is np.ndarray}
    shape = shapes.pop() if len(shapes) == 1 else np.broadcast_shapes((1,), *shapes)
    result = np.empty((*shape, len(entries)))
    for place, entry in enumerate(entries):
        result[..., place] = entry
    return result


@_general
def stack(arrays: Sequence[Array], axis: int = 0) -> Array:
    return np.stack(arrays, axis)


def unstack(values: Array) -> list[Array]:
    """Along the last axis."""
    return [values[..., place] for place in range(values.shape[-1])]


@_general
def shape(values: Array) -> list[Any]:
    """A side that is known only when the graph runs is a tensor."""
    return list(values.shape)


@_general
def with_shape(values: Array, sides: Sequence[int | None]) -> Array:
    """Tell a graph the sides that it may not know."""
    return values


@_general
def count(flags: Array) -> Array:
    """How many are true in each row."""
    if flags[:1].size < 1024:  # a loop is quicker only for long rows
        return flags.sum(axis=tuple(range(1, flags.ndim)))
    return np.array([np.count_nonzero(row) for row in flags])


@_general
def arange(count: Array) -> Array:
    return np.arange(count, dtype=np.int32)


@_general
def full(rows: Array, inner: Sequence[int], value: float) -> Array:
    """float64 [B, *inner], for an array that has B rows."""
    result = np.empty((len(rows), *inner))
    result.fill(value)
    return result


@_general
def rows_before(values: Array, back: int = 1) -> Array:
    """For each row, the one so many before it, cyclically."""
    back %= len(values)
    return np.concatenate([values[-back:], values[:-back]]) if back else values


@_general
def places_of(flags: Array) -> Array:
    """The flat places of all that are true. Under XLA, whose shapes are fixed, those of all."""
    return np.flatnonzero(flags).astype(np.int32)


@_general
def reduced_at(how: str, places: Array, values: Array, count: Array, start: float) -> Array:
    """[count, ...]: the "sum", "min" or "max" of `start` and the values at each place."""
    result = np.full((count, *values.shape[1:]), start, values.dtype)
    {"sum": np.add, "min": np.minimum, "max": np.maximum}[how].at(result, places, values)
    return result


@_general
def scattered(values: Array, places: Array, count: Array, padding: int = 0) -> Array:
    """[count, ...] with each of the values at its place. No place is named twice."""
    result = np.zeros((count, *values.shape[1:]), values.dtype)  # no memory until it is written
    if padding:
        result.fill(padding)
    result[places] = values
    return result


@_general
def iterated(change: Callable[..., Sequence[Array]], times: int, *state: Array) -> Sequence[Array]:
    """A graph holds `change` only once."""
    for _ in range(times):
        state = tuple(change(*state))
    return state


@_general
def barrier(values: Array) -> Array:
    """Make XLA compute the values once, in memory.

    Left alone, it fuses a producer into each reader: a sine for each image is then redone for every
    pixel, and a whole step for every tap of the next warp.
    """
    return values


@_general
def normal_quantile(shares: Array) -> Array:
    """The inverse of the standard normal distribution function."""
    return import_module("scipy.special").ndtri(shares)


def may_hold(flags: Array) -> bool:
    """False only if all are known to be false, so that work for them can be skipped."""
    return not is_known(flags) or builtins.bool(np.count_nonzero(flags))
