"""`augviz.op`, the decorator that registers a user's own function as an op."""

import inspect
import math
import pickle
import random
import secrets
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from functools import cache
from typing import Any

import cloudpickle
import numpy as np

from augviz.backends.images import Images
from augviz.errors import PolicyError, shorten
from augviz.maths import xp
from augviz.maths.matrices import inverse
from augviz.maths.xp import Array
from augviz.ops.drawn import Drawn, ends
from augviz.ops.registry import OPS, Canvas, Hook, Kernel, Kind, Op, Values
from augviz.runtime.autograph import unconverted
from augviz.runtime.lazy import tf
from augviz.runtime.users_code import described

_TAKEN = ("op", "p", "id", "enabled", "steps", "size", "seed", "canvas", "images", "rng")
_TRIAL = (224, 256)
_VERSIONS: dict[str, str] = {}
"""A random token for each user's op, which tells a worker whether it already has that definition.
"""


def op(function: Any = None, /, **params: Drawn) -> Callable[[Kernel], Kernel]:
    """Register a function as an op with the same name.

    Each keyword declares one of the function's parameters as a `Drawn`.

    The function takes one float32 [H, W, C] image with values from 0 to 255, and returns another of
    the same shape. It gets a NumPy array on the numba back end, and a tensor on the tensorflow back
    end.

    If its first argument is called `size`, the function takes the height and width instead. It then
    returns the 2×3 or 3×3 matrix that moves a point (x, y, 1), in pixels, and labels follow that
    matrix too.

    A function of an image that needs more random numbers takes an argument called `seed`, and
    passes it to np.random.default_rng or tf.random.stateless_*.

    Raises:
        PolicyError: The name is taken, or the function and its parameters do not agree.
    """

    def register(function: Kernel) -> Kernel:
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
        caption=_with_signature(caption, params),
        pickled=lambda: (
            _unpickled,
            (name, version, sys.path, *_pickled_by_value(function), params),
        ),
        **traits,
    )
    _VERSIONS[name] = version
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
    """Wrap a function of one image. Return its kernel and the other fields of its `Op`."""
    is_seeded = "seed" in inspect.signature(function).parameters
    names = [*params, *["seed"] * is_seeded]

    def one(image: Array, *numbers: Array) -> Array:
        values = {
            key: xp.asarray(own, np.float32)[()] for key, own in zip(names, numbers, strict=True)
        }
        if is_seeded:
            values["seed"] = xp.asarray(xp.stack([values["seed"], 0 * values["seed"]]), np.int32)
        with _as_policy_error(function):
            result = _called(function, image, values)
            result = tf.cast(result, tf.float32) if xp.is_tensor(image) else np.asarray(result, "f")
        if len(result.shape) != 3 or any(
            side not in (None, own) for side, own in zip(result.shape, image.shape, strict=True)
        ):
            raise PolicyError(
                f"{function.__name__} must keep an image's shape, but makes {result.shape} of "
                f"{image.shape}."
            )
        return xp.with_shape(xp.where(result == result, result, 0.0), image.shape)

    def kernel(images: Images, **values: Array) -> Images:
        return images.map_images(one, *(values[key] for key in names))

    def arguments() -> list[Any]:
        image = np.random.default_rng(0).uniform(0, 255, (*_TRIAL, 3)).astype(np.float32)
        numbers = [ends(param.default)[1] for param in params.values()] + [1] * is_seeded
        return [image, *map(np.float32, numbers)]

    draw = (lambda rng: {"seed": rng.below("seed", 2**24)}) if is_seeded else None
    return _with_signature(kernel, ["images", *names]), {
        "draw": draw,
        **_trials(function, one, arguments),
    }


def _on_size(function: Hook, params: Mapping[str, Drawn]) -> tuple[Hook, Values]:
    """Wrap a function that returns a matrix. Return its kernel and the other fields of its `Op`."""

    def one(size: Array, *numbers: Array) -> Array:
        """Return the nine entries of the user's matrix for one row."""
        with _as_policy_error(function), np.errstate(all="ignore"):
            given = _called(function, (size[0], size[1]), dict(zip(params, numbers, strict=True)))
            is_graph = xp.is_tensor(given) and xp.is_tracing()
            lines = (
                [tf.unstack(line) for line in tf.unstack(given)]
                if is_graph
                else [*map(list, given)]
            )
            if [len(line) for line in lines] not in ([3, 3], [3, 3, 3]):
                raise ValueError(f"its matrix must be 2×3 or 3×3; got {shorten(given)}")
            entries = [entry for line in [*lines, [0, 0, 1]][:3] for entry in line]
            if not xp.is_tensor(size):
                return np.array([*map(float, entries)])
            return tf.stack(
                [tf.cast(e if tf.is_tensor(e) else np.float64(e), tf.float64) for e in entries]
            )

    def kernel(canvas: Canvas, **values: Array) -> Array:
        rows = xp.columns((*canvas.size, *(values[key] for key in params)))
        on_row = unconverted(lambda row: one(row[:2], *(row[n] for n in range(2, len(params) + 2))))
        flat = xp.reshape(rows, [-1, rows.shape[-1]])
        entries = tf.map_fn(on_row, flat) if xp.is_tensor(flat) else np.array([*map(on_row, flat)])
        # A matrix and its negative are the same mapping. The warp needs the one whose depth is
        # positive within the picture.
        depth = entries[:, 6] * flat[:, 1] / 2 + entries[:, 7] * flat[:, 0] / 2 + entries[:, 8]
        entries = xp.where(depth[:, None] < 0, -entries, entries)
        return inverse(xp.reshape(entries, [-1, *rows.shape[1:-1], 3, 3]))

    size = np.array(_TRIAL, float)
    tried = [one(size, *own.values()).reshape(3, 3) for own in _extremes(params)]
    with np.errstate(all="ignore"):
        mirrors = any(np.linalg.det(each) < 0 for each in tried)
    traits = _trials(function, one, lambda: [size, *next(_extremes(params)).values()])
    traits |= {"mirrors": mirrors, "projective": any(each[2, :2].any() for each in tried)}
    return _with_signature(kernel, ["canvas", *params]), traits


def _extremes(params: Mapping[str, Drawn]) -> Iterator[Values]:
    """Yield values with each parameter at its bounds, and the others at their defaults' ends."""
    for end in (0, 1):
        yield (usual := {key: np.float64(ends(p.default)[end]) for key, p in params.items()})
        for key, param in params.items():
            yield from (usual | {key: np.float64(bound)} for bound in (param.low, param.high))


def _called(function: Hook, first: Any, values: Values) -> Any:
    if xp.is_tracing():
        try:
            return function(first, **values)
        except tf.errors.OperatorNotAllowedInGraphError:
            # AutoGraph lets a Python `if` test a drawn value. It is the last resort, because its
            # tracebacks hide the user's lines.
            return tf.autograph.to_graph(function)(first, **values)
    try:
        return function(first, **values)
    except (AttributeError, TypeError):
        if "tensorflow" not in sys.modules or not isinstance(first, np.ndarray):
            raise
        with suppress(Exception):  # the function may use methods that only a tensor has
            tensors = {key: tf.constant(value) for key, value in values.items()}
            return function(tf.constant(first), **tensors)
        raise


def _trials(function: Hook, one: Hook, arguments: Callable[[], list[Any]]) -> Values:
    """Return the hooks that test a user's function.

    Each runs once, when a policy first needs it.
    """

    def check() -> Values:
        with tf.init_scope() if xp.is_tracing() else nullcontext():
            states, results = {_random_state()}, []
            for _ in range(2):
                results.append(one(*arguments()))
                states.add(_random_state())
        if len(states) == 3 or not np.array_equal(results[0], results[1], equal_nan=True):
            raise PolicyError(
                f"{function.__name__} draws random numbers that no seed holds. Make them a "
                "parameter, or take a `seed` and give it to np.random.default_rng or "
                "tf.random.stateless_*."
            )
        return {}

    return {
        "check": cache(check),
        "numpy_only": cache(lambda: _why_not_compiled(function, one, arguments())),
    }


def _random_state() -> bytes:
    return pickle.dumps((random.getstate(), np.random.get_state()))


def _why_not_compiled(function: Hook, one: Hook, arguments: Sequence[Any]) -> str:
    """Return why XLA cannot compile the function, or "" if it can.

    The barriers stop XLA from treating the arguments as constants, which they are not in a compiled
    policy.
    """
    compiled = tf.function(
        lambda *own: one(*map(xp.barrier, own)), jit_compile=True, autograph=False
    )
    try:
        with tf.init_scope():
            compiled.experimental_get_compiler_ir(*map(tf.constant, arguments))(stage="hlo")
    except (ValueError, tf.errors.OpError):
        return (
            f"XLA cannot compile {function.__name__}. It uses NumPy or a function that XLA lacks, "
            "or a shape in it depends on a drawn value."
        )
    return ""


@contextmanager
def _as_policy_error(function: Hook) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise PolicyError(f"{function.__name__} failed: {described(error)}") from None


def _with_signature(hook: Hook, names: Any) -> Hook:
    """Give a hook a signature with these names, since `call` passes only the values named there."""
    parameters = [inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY) for name in names]
    hook.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return hook


def _pickled_by_value(function: Hook) -> tuple[bytes, str]:
    """Pickle a function by value, because importing its file again might start a training run."""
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
    if name in OPS and _VERSIONS.get(name) == version:
        return OPS[name]
    sys.path += [folder for folder in path if folder not in sys.path]
    function = cloudpickle.loads(code)
    for each in filter(inspect.isfunction, (function, *function.__globals__.values())):
        if each.__globals__ is function.__globals__:  # AutoGraph and messages need the source
            each.__code__ = each.__code__.replace(co_filename=file)
    return _declare(function, params, version)
