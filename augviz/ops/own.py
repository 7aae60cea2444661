"""`augviz.op`: a user's function of one image, or of a size, as an op of the registry."""

import inspect
import math
import pickle
import random
import secrets
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from typing import Any

import cloudpickle
import numpy as np

from augviz.autograph import unconverted
from augviz.errors import PolicyError, shorten
from augviz.kernels.arrays import Tensor
from augviz.kernels.matrices import inverse
from augviz.kernels.pixels import Pixels
from augviz.kernels.xla import barrier
from augviz.lazy import tf
from augviz.ops.drawn import Drawn, ends
from augviz.ops.registry import OPS, Canvas, Hook, Kernel, Kind, Op, Values
from augviz.users_code import described

_TAKEN = ("op", "p", "id", "enabled", "steps", "size", "seed", "canvas", "pixels", "room", "rng")
_TRIAL = (224, 256)
_AS_IT_IS = "An op is written with tensors and TensorFlow's functions. --pipeline runs any code."


def op(function: Any = None, /, **params: Drawn) -> Callable[[Kernel], Kernel]:
    """Register a function as an op of its name. Each keyword is a `Drawn` parameter of it.

    The function takes one float32 [H, W, C] tensor of levels from 0 to 255, and returns another.
    If its first argument is called `size`, it takes the height and width instead, and returns the
    2×3 or 3×3 matrix that moves a point (x, y, 1) in pixels, which labels then follow too.
    For randomness of its own, a function of an image names a `seed`, for tf.random.stateless_*.

    Raises:
        PolicyError: The name is taken, or the function and its parameters do not agree.
    """

    def register(function: Kernel) -> Kernel:
        # Its source would not tell all that it depends on, so no later process shares its programs.
        _declare(function, params, secrets.token_hex(8))
        return function

    return register if function is None else register(function)


def _declare(function: Hook, given: Mapping[str, Drawn], version: str) -> Op:
    name, arguments = function.__name__, list(inspect.signature(function).parameters)
    if not name.isidentifier() or (name in OPS and not OPS[name].is_users):
        raise PolicyError(f"An op cannot be called {name}. Give the function another name.")
    params = {key: _checked(name, key, param, arguments[1:]) for key, param in given.items()}
    is_matrix = arguments[:1] == ["size"]
    kernel, traits = (_on_size if is_matrix else _on_image)(function, params)
    kernel.__doc__ = function.__doc__ or f"Your function {name}."
    title = name.replace("_", " ").capitalize()

    def caption(**values: float) -> str:
        amounts = (f"{key} " * (len(params) > 1) + f"{values[key]:.3g}" for key in params)
        return f"{title.lower()} {', '.join(amounts)}".strip()

    OPS[name] = Op(
        name,
        "Yours",
        Kind.MATRIX if is_matrix else Kind.PIXELS,
        kernel,
        params,
        title,
        caption=_naming(caption, params),
        pickled=lambda: (_unpickled, (name, version, sys.path, *_dumped(function), params)),
        version=version,
        **traits,
    )
    return OPS[name]


def _checked(name: str, key: str, param: Drawn, arguments: Sequence[str]) -> Drawn:
    if key in _TAKEN or key not in arguments:
        why = "that name is taken" if key in _TAKEN else "the function has no such argument"
        raise PolicyError(f"{name} cannot have the parameter '{key}': {why}.")
    if not isinstance(param, Drawn) or not -math.inf < param.low < param.high < math.inf:
        raise PolicyError(f"'{key}' of {name} must be an augviz.Drawn(low, high), with low first.")
    try:
        default = param.parse((param.low, param.high) if param.default is None else param.default)
        param.parse(param.low if param.neutral is None else param.neutral)
    except ValueError:
        raise PolicyError(
            f"The default and neutral '{key}' of {name} must be {param.bounds}."
        ) from None
    return replace(param, default=default)


def _on_image(function: Hook, params: Mapping[str, Drawn]) -> tuple[Hook, Values]:
    is_seeded = "seed" in inspect.signature(function).parameters
    names = [*params, *["seed"] * is_seeded]

    def one(image: Tensor, values: Values) -> Tensor:
        if is_seeded:
            values = values | {"seed": tf.cast(tf.stack([values["seed"], 0]), tf.int32)}
        with _blaming(function):
            result = tf.cast(_traced(function, image, values), tf.float32)
        if not result.shape.is_compatible_with(image.shape):
            raise PolicyError(
                f"{function.__name__} must keep an image's shape, but makes {result.shape} of "
                f"{image.shape}."
            )
        result.set_shape(image.shape)
        return tf.where(tf.math.is_nan(result), 0.0, result)

    def kernel(pixels: Pixels, **values: Tensor) -> Pixels:
        images = _each(one, tf.stack(pixels.planes, axis=-1), values, pixels.rows)
        return pixels.with_planes(tf.unstack(images, axis=-1))

    try_out = cache(lambda: _try_out(function, one, [*_TRIAL, 3], names, tf.float32))
    draw = (lambda rng: {"seed": rng.below("seed", 2**24)}) if is_seeded else None
    return _naming(kernel, ["pixels", *names]), {"check": try_out, "draw": draw}


def _on_size(function: Hook, params: Mapping[str, Drawn]) -> tuple[Hook, Values]:
    def as_matrix(given: Any, stack: Hook) -> Any:
        lines = [list(line) for line in (tf.unstack(given) if tf.is_tensor(given) else given)]
        if [len(line) for line in lines] not in ([3, 3], [3, 3, 3]):
            raise ValueError(f"its matrix must be 2×3 or 3×3; got {shorten(given)}")
        return stack([entry for line in [*lines, [0, 0, 1]][:3] for entry in line])

    def one(size: Tensor, values: Values) -> Tensor:
        with _blaming(function):
            given = _traced(function, tuple(tf.unstack(size)), values)
            given = [*map(tf.unstack, tf.unstack(given))] if tf.is_tensor(given) else given
            flat = as_matrix(given, lambda entries: tf.stack([*map(_as_double, entries)]))
        return tf.reshape(flat, [3, 3])

    def kernel(canvas: Canvas, **values: Tensor) -> Tensor:
        blank = 0 * sum(values.values(), tf.zeros([1], tf.float64))
        sizes = tf.stack([blank + side for side in canvas.size], axis=1)
        values = {key: value + 0 * sizes[:, 0] for key, value in values.items()}
        return inverse(_each(one, sizes, values, sizes.shape[0]))

    try_out = cache(lambda: _try_out(function, one, [2], params, tf.float64))
    with _blaming(function), np.errstate(all="ignore"):
        size = tuple(map(np.float64, _TRIAL))
        tried = [as_matrix(function(size, **own), _as_array) for own in _extremes(params)]
        mirrors = any(np.linalg.det(each) < 0 for each in tried)
    projective = any(each[2, :2].any() for each in tried)
    traits = {"check": try_out, "mirrors": mirrors, "projective": projective}
    return _naming(kernel, ["canvas", *params]), traits


def _extremes(params: Mapping[str, Drawn]) -> Iterator[Values]:
    """Each parameter at its bounds, with the others at either end of their defaults."""
    for end in (0, 1):
        yield (usual := {key: np.float64(ends(p.default)[end]) for key, p in params.items()})
        for key, param in params.items():
            yield from (usual | {key: np.float64(bound)} for bound in (param.low, param.high))


def _as_double(entry: Any) -> Tensor:
    return tf.cast(entry if tf.is_tensor(entry) else np.float64(entry), tf.float64)


def _as_array(entries: Sequence[Any]) -> np.ndarray:
    return np.reshape([*map(float, entries)], (3, 3))


def _each(one: Hook, firsts: Tensor, values: Values, rows: int) -> Tensor:
    values = {key: tf.reshape(value, [rows]) for key, value in values.items()}
    if rows == 1:
        return one(firsts[0], {key: value[0] for key, value in values.items()})[None]
    # tf.vectorized_map could not compile an `if`, and would draw a seed's numbers another way.
    on_row = unconverted(lambda own: one(*own))
    return tf.map_fn(on_row, (firsts, values), fn_output_signature=firsts.dtype)


def _traced(function: Hook, first: Any, values: Values) -> Any:
    """AutoGraph lets a Python `if` test a drawn value. It is a last resort, as it hides lines."""
    try:
        return function(first, **values)
    except tf.errors.OperatorNotAllowedInGraphError:
        return tf.autograph.to_graph(function)(first, **values)


def _try_out(function: Hook, one: Hook, shape: list[int], names: Any, dtype: Any) -> Values:
    """Python's random numbers would be frozen into the graph, and TensorFlow's follow no seed."""
    specs = tf.TensorSpec(shape, dtype), dict.fromkeys(names, tf.TensorSpec([], dtype))
    graphs, states = [], {_random_state()}
    for _ in range(2):
        trace = tf.function(one, autograph=False).get_concrete_function(*specs)
        graphs.append(trace.graph.as_graph_def())
        states.add(_random_state())
    nodes = [[*g.node, *(n for f in g.library.function for n in f.node_def)] for g in graphs]
    first, second = (
        {n.attr["value"].SerializeToString() for n in own if n.op == "Const"} for own in nodes
    )
    kinds = {node.op for node in nodes[0]}
    if kinds & {"PyFunc", "PyFuncStateless", "EagerPyFunc"}:
        raise PolicyError(
            f"{function.__name__} calls Python, which XLA cannot compile. {_AS_IT_IS}"
        )
    is_frozen = first != second or len(states) == 3
    if is_frozen or any(kind.startswith(("Random", "Truncated", "Rng")) for kind in kinds):
        raise PolicyError(
            f"{function.__name__} draws random numbers that no seed holds. Make them a parameter, "
            "or take a `seed` and give it to tf.random.stateless_*."
        )
    _require_compiling(function, one, specs)
    return {}


def _random_state() -> bytes:
    return pickle.dumps((random.getstate(), np.random.get_state()))


def _require_compiling(function: Hook, one: Hook, specs: tuple[Any, Values]) -> None:
    """Behind a barrier a value cannot be a constant, as it cannot in a program."""

    def behind_barrier(*arguments: Tensor) -> Tensor:
        return one(*tf.nest.pack_sequence_as(specs, [*map(barrier, arguments)]))

    blanks = [tf.ones(spec.shape, spec.dtype) for spec in tf.nest.flatten(specs)]
    compiled = tf.function(behind_barrier, jit_compile=True, autograph=False)
    try:
        compiled.experimental_get_compiler_ir(*blanks)(stage="hlo")
    except PolicyError:
        raise
    except (ValueError, tf.errors.OpError):
        raise PolicyError(
            f"XLA cannot compile {function.__name__}. It uses a function that XLA lacks, or a "
            "shape in it depends on a drawn value. --pipeline runs any code."
        ) from None


@contextmanager
def _blaming(function: Hook) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise PolicyError(f"{function.__name__} failed: {described(error)} {_AS_IT_IS}") from None


def _naming(hook: Hook, names: Any) -> Hook:
    """The registry gives a hook the values that its signature names."""
    parameters = [inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY) for name in names]
    hook.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return hook


def _dumped(function: Hook) -> tuple[bytes, str]:
    """Whole, since importing its file again might start a training run."""
    module = sys.modules.get(function.__module__)
    if module:
        cloudpickle.register_pickle_by_value(module)
    try:
        return cloudpickle.dumps(function), function.__code__.co_filename
    except Exception as error:
        raise PolicyError(
            f"{function.__name__} cannot go to another process: {described(error)}"
        ) from None
    finally:
        if module:
            cloudpickle.unregister_pickle_by_value(module)


def _unpickled(
    name: str, version: str, path: list[str], code: bytes, file: str, params: Values
) -> Op:
    if name in OPS and OPS[name].version == version:
        return OPS[name]
    sys.path += [folder for folder in path if folder not in sys.path]
    function = cloudpickle.loads(code)
    for each in filter(inspect.isfunction, (function, *function.__globals__.values())):
        if each.__globals__ is function.__globals__:  # AutoGraph and messages need the source
            each.__code__ = each.__code__.replace(co_filename=file)
    return _declare(function, params, version)
