"""Find the objects that a user's dataset or function can reach, such as its transforms."""

import inspect
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple

from augviz.runtime.users_code import is_users

_MOST_OBJECTS, _MOST_MEMBERS = 20_000, 100
"""A list or dict with more than `_MOST_MEMBERS` entries is taken for data, and is not searched."""
_PLAIN = (str, bytes, int, float, type(None))
_UNRELATED = ("logging", "threading", "pandas", "pathlib", "IPython", "ipykernel", "zmq")


class Reached(NamedTuple):
    """An object that was found, and the way to it."""

    name: str
    """Such as `dataset.transform`."""
    value: Any
    holder: Any = None
    """The dict that holds the object under `key`, if it can be replaced there."""
    key: Any = None


def reachable(roots: Mapping[str, Any]) -> Iterator[Reached]:
    """Yield each reachable object once, the nearest first, in the same order in every process."""
    waiting = deque(Reached(name, root) for name, root in roots.items())
    seen: dict[int, Any] = {}
    while waiting and len(seen) < _MOST_OBJECTS:
        each = waiting.popleft()
        if issubclass(type(each.value), _PLAIN) or id(each.value) in seen:
            continue
        seen[id(each.value)] = each.value
        yield each
        waiting += _members(each.name, each.value)


def is_users_object(thing: Any) -> bool:
    """Whether the user wrote this function, module or class, or the class of this object."""
    kind = type(thing)
    if kind is FunctionType:
        return is_users(thing.__code__.co_filename)
    if kind is ModuleType:
        return is_users(vars(thing).get("__file__") or "")
    own = vars(thing if issubclass(kind, type) else kind).values()
    return any(type(each) is FunctionType and is_users_object(each) for each in own)


def _members(name: str, value: Any) -> Iterator[Reached]:
    """Yield what an object refers to. Only its type is tested, so that no lazy module is loaded."""
    kind = type(value)
    if issubclass(kind, dict | list | tuple):
        if len(value) <= _MOST_MEMBERS:
            is_dict = issubclass(kind, dict)
            items = list(value.items() if is_dict else enumerate(value))
            yield from (
                Reached(f"{name}[{k!r}]", v, value if is_dict else None, k) for k, v in items
            )
    elif kind is MethodType:
        yield from (Reached(name, value.__self__), Reached(name, value.__func__))
    elif kind is partial:
        yield from (Reached(name, each) for each in (value.func, value.args, value.keywords))
    elif kind is FunctionType:
        yield from _used_by(value)
    elif issubclass(kind, type | ModuleType):
        if is_users_object(value):
            yield from _attributes(name, vars(value))
    elif kind.__module__.partition(".")[0] not in _UNRELATED:
        own = inspect.getattr_static(value, "__dict__", None) and getattr(value, "__dict__", None)
        yield from _attributes(name, own if isinstance(own, dict) else {})
        yield from (Reached(name, each) for each in kind.__mro__[:-1])


def _attributes(name: str, values: Mapping[str, Any]) -> Iterator[Reached]:
    holder = values if isinstance(values, dict) else None
    for key, value in list(values.items()):
        if type(value) is FunctionType or not str(key).startswith("__"):
            yield Reached(f"{name}.{key}", value, holder, key)


def _used_by(function: FunctionType) -> Iterator[Reached]:
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        try:
            yield Reached(name, cell.cell_contents)
        except ValueError:  # it is not bound yet
            continue
    if is_users_object(function):
        yield Reached(function.__name__, function.__defaults__)
        shared = function.__globals__
        names = (name for name in _names_in(function.__code__) if name in shared)
        yield from (Reached(name, shared[name], shared, name) for name in names)


def _names_in(code: CodeType) -> Iterable[str]:
    yield from code.co_names
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _names_in(inner)
