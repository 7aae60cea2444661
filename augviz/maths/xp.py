"""NumPy's functions for any kind of array, so that each formula is written only once.

Each function here looks at its arguments. For NumPy arrays it calls NumPy. For tensors it calls the
function of the same name in `tensor_functions`. Any other kind of array, such as the SIMD vectors
of the Numba back end, names the module with its functions in its attribute `functions`.
"""

import builtins
import sys
from collections.abc import Callable, Sequence
from importlib import import_module
from typing import Any, TypeAlias

import numpy as np

Tensor: TypeAlias = Any
"""A TensorFlow tensor. TensorFlow has no type hints, and naming its class would import it."""

Array: TypeAlias = Any
"""A NumPy array or a tensor."""

_PLAIN = frozenset({np.ndarray, int, float, bool, type, str, *np.sctypeDict.values()})
_SEQUENCES = list, tuple


def is_tensor(value: object) -> bool:
    return type(value) not in _PLAIN and type(value).__module__.startswith("tensorflow")


def is_known(values: Array) -> bool:
    """Whether the values can be read now, unlike those of a tensor or a traced array."""
    return type(values) in _PLAIN or _functions_for([values]) is None


def is_tracing() -> bool:
    """Whether TensorFlow is building a graph, in which values cannot be read."""
    is_eager = getattr(sys.modules.get("tensorflow"), "executing_eagerly", None)
    return is_eager is not None and not is_eager()


def type_of(values: Array) -> np.dtype:
    dtype = values.dtype
    return dtype if isinstance(dtype, np.dtype) else np.dtype(dtype.as_numpy_dtype)


def column(side: Array | int) -> Array | int:
    """Shape one number, or a [B] array, so that it broadcasts against [B, N]."""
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
    # On a small batch, NumPy's own wrappers take longer than the reduction itself.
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


def _overridable(function: Callable[..., Any]) -> Callable[..., Any]:
    return _for_any_array(function.__name__, function)


@_overridable
def quotient(one: Array, other: Array) -> Array:
    """Divide exactly.

    A graph turns `/` by a constant into a product, which rounds ties differently.
    """
    return one / other


def clip(values: Array, low: Array, high: Array) -> Array:
    return minimum(maximum(values, low), high)


@_overridable
def take(values: Array, places: Array, axis: int = 0) -> Array:
    return values.take(places, axis)


@_overridable
def take_in_rows(values: Array, places: Array) -> Array:
    """Gather [..., n, K] from [..., N, K] values, by [..., n] indices."""
    return np.take_along_axis(values, places[..., None], axis=-2)


@_overridable
def largest_first(values: Array, count: int) -> Array:
    """Return the indices of the `count` largest values along the last axis."""
    return np.argsort(-values, kind="stable")[..., :count]


@_overridable
def columns(entries: Sequence[Array]) -> Array:
    """Broadcast N numbers or arrays against each other, and stack them as float64 [..., N]."""
    shapes = {entry.shape for entry in entries if type(entry) is np.ndarray}
    shape = shapes.pop() if len(shapes) == 1 else np.broadcast_shapes((1,), *shapes)
    result = np.empty((*shape, len(entries)))
    for place, entry in enumerate(entries):
        result[..., place] = entry
    return result


@_overridable
def stack(arrays: Sequence[Array], axis: int = 0) -> Array:
    return np.stack(arrays, axis)


def unstack(values: Array) -> list[Array]:
    """Split an array along its last axis."""
    return [values[..., place] for place in range(values.shape[-1])]


@_overridable
def shape(values: Array) -> list[Any]:
    """Return the shape as a list. A side that is known only when the graph runs is a tensor."""
    return list(values.shape)


@_overridable
def with_shape(values: Array, sides: Sequence[int | None]) -> Array:
    """Tell a graph the static shape of a tensor. A NumPy array is returned as it is."""
    return values


@_overridable
def count(flags: Array) -> Array:
    """Count the true flags in each row."""
    if flags[:1].size < 1024:  # a loop is quicker only for long rows
        return flags.sum(axis=tuple(range(1, flags.ndim)))
    return np.array([np.count_nonzero(row) for row in flags])


@_overridable
def arange(count: Array) -> Array:
    return np.arange(count, dtype=np.int32)


@_overridable
def full(rows: Array, inner: Sequence[int], value: float) -> Array:
    """Return float64 [B, *inner] filled with `value`, where B is the length of `rows`."""
    result = np.empty((len(rows), *inner))
    result.fill(value)
    return result


@_overridable
def rows_before(values: Array, back: int = 1) -> Array:
    """Give each row the values of the row `back` places before it, wrapping around at the start."""
    back %= len(values)
    return np.concatenate([values[-back:], values[:-back]]) if back else values


@_overridable
def places_of(flags: Array) -> Array:
    """Return the flat indices of the true flags.

    Under XLA, whose shapes are fixed, return them all.
    """
    return np.flatnonzero(flags).astype(np.int32)


@_overridable
def reduced_at(how: str, places: Array, values: Array, count: Array, start: float) -> Array:
    """Reduce values that share an index in `places` by "sum", "min" or "max", into [count, ...].

    Each result begins at `start`.
    """
    result = np.full((count, *values.shape[1:]), start, values.dtype)
    {"sum": np.add, "min": np.minimum, "max": np.maximum}[how].at(result, places, values)
    return result


@_overridable
def scattered(values: Array, places: Array, count: Array, padding: int = 0) -> Array:
    """Put each value at its index in a [count, ...] array of `padding`. No index may repeat."""
    result = np.zeros((count, *values.shape[1:]), values.dtype)  # no memory until it is written
    if padding:
        result.fill(padding)
    result[places] = values
    return result


@_overridable
def iterated(change: Callable[..., Sequence[Array]], times: int, *state: Array) -> Sequence[Array]:
    """Apply `change` to the state `times` times. A graph holds only one copy of `change`."""
    for _ in range(times):
        state = tuple(change(*state))
    return state


@_overridable
def barrier(values: Array) -> Array:
    """Make XLA compute the values once and store them.

    Without a barrier, XLA fuses a computation into everything that reads it. A sine that is needed
    once per image is then recomputed for every pixel, and a whole step for every tap of the next
    warp.
    """
    return values


@_overridable
def normal_quantile(shares: Array) -> Array:
    """The inverse of the standard normal distribution function."""
    return import_module("scipy.special").ndtri(shares)


def may_hold(flags: Array) -> bool:
    """Whether any flag may be true. If all are known to be false, the caller can skip its work."""
    return not is_known(flags) or builtins.bool(np.count_nonzero(flags))
