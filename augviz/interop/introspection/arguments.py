"""Find the numbers that a transform was constructed with, and rebuild it with other numbers."""

import inspect
import math
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from enum import Enum
from functools import partial
from numbers import Real
from typing import Any

import numpy as np

from augviz.interop.introspection.constructors import made_with, note
from augviz.interop.messages import Number, Value

_NO_AMOUNTS = re.compile(r"interpolation|mode|seed|fill|max_pixel|^mean$|^std$|axis|channels|bins")
_SIDES = re.compile(r"size|shape|grid|padding|height$|width$")


def defaults_of(transform: Any) -> dict[str, Any]:
    """Return the defaults of a transform's constructor, or of a function's options."""
    maker = _function_of(transform) or type(transform).__init__
    with suppress(TypeError, ValueError):
        _, *parameters = inspect.signature(maker).parameters.values()
        named = (p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD))
        return {each.name: each.default for each in named}
    return {}


def arguments_of(transform: Any) -> dict[str, Any] | None:
    """Return a transform's arguments by name, or None if they are unknown."""
    if not _function_of(transform):
        return made_with(transform)
    defaults = defaults_of(transform).items()
    given = {key: value for key, value in defaults if value is not inspect.Parameter.empty}
    return given | getattr(transform, "keywords", {})


def is_default(value: Any, default: Any) -> bool:
    with suppress(Exception):  # anything may be an argument
        return value is default or bool(np.array_equal(value, default))
    return False


def numbers_of(key: str, transform: Any) -> Iterator[Number]:
    """Yield the arguments that can have a slider. `key` is the key of the transform's step."""
    defaults = defaults_of(transform)
    for name, value in (arguments_of(transform) or {}).items():
        is_written = not is_default(value, defaults.get(name))
        if _NO_AMOUNTS.search(name):
            continue
        if _is_number(value):
            yield _number(key, name, value, is_written)
        elif isinstance(value, Mapping):  # a range for each axis
            ranges = ((part, tuple(ends)) for part, ends in value.items() if _is_pair(ends))
            yield from (_number(key, f"{name}[{part}]", ends, is_written) for part, ends in ranges)
        elif _is_pair(value) and value[0] <= value[1] and not _SIDES.search(name):
            yield _number(key, name, tuple(value), is_written)
        elif _is_pair(value):
            yield from (_number(key, f"{name}[{n}]", value[n], is_written) for n in (0, 1))


def remade(transform: Any, numbers: Mapping[str, Value]) -> Any:
    """Construct the transform again with other numbers. A name like "size[0]" sets one part."""
    arguments = arguments_of(transform) or {}
    for name, value in numbers.items():
        name, _, part = name.removesuffix("]").partition("[")
        if part.isdecimal():
            arguments[name] = tuple(
                value if n == int(part) else at for n, at in enumerate(arguments[name])
            )
        else:
            arguments[name] = {**arguments[name], part: value} if part else value
    if function := _function_of(transform):
        return partial(function, **arguments)
    note(fresh := type(transform)(**arguments), (), arguments)
    return fresh


def _function_of(transform: Any) -> Any:
    if isinstance(transform, partial) and not transform.args:
        return transform.func
    return transform if inspect.isroutine(transform) else None


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool | Enum) and math.isfinite(value)


def _is_pair(value: Any) -> bool:
    return isinstance(value, list | tuple) and len(value) == 2 and all(map(_is_number, value))


def _number(key: str, name: str, value: Any, is_written: bool) -> Number:
    """Choose a slider's bounds.

    No library states its limits, so the slider reaches about twice the value, and the constructor
    may refuse part of that range.
    """
    ends = np.atleast_1d(value)
    is_whole = ends.dtype.kind in "iu" and name != "p" and ends.any()
    most = max(2 * np.abs(ends).max(), 10 if is_whole else 0) or 1
    most = 1 if name == "p" or (0.25 < most <= 2 and not is_whole and ends.max() <= 1) else most
    step = 1 if is_whole else min(0.5, 10 ** math.floor(math.log10(most / 50)))
    most = round(math.ceil(round(most / step, 6)) * step, 9)
    plain = [int(end) if is_whole else float(end) for end in ends]
    is_signed = ends.min() < 0 or (len(ends) == 2 and not ends.any())
    low = -most if is_signed else min(1, ends.min()) if is_whole and _SIDES.search(name) else 0
    return Number(
        key,
        name,
        (plain[0], plain[1]) if plain[1:] else plain[0],
        float(low),
        most,
        step,
        is_written,
    )
