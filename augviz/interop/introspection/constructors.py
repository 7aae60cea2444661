"""Record the constructor arguments of each transform while a user's file is imported.

A transform's attributes are not enough, since its constructor may rename, shift or widen what it is
given.
"""

import inspect
import sys
import weakref
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from types import FrameType
from typing import Any

from augviz.interop.importing.specs import transforms_in

_READ_BACK = ("torchvision.", "albumentations.")
_CALLS: dict[int, tuple[tuple[Any, ...], Mapping[str, Any]]] = {}


@contextmanager
def noting(on_call: Callable[..., None] | None = None) -> Iterator[None]:
    """Record constructor calls in this block. A custom `on_call` must pass frames to `noted`."""
    earlier = sys.gettrace()
    sys.settrace(on_call or _on_call)
    try:
        yield
    finally:
        sys.settrace(earlier)


def note(thing: Any, arguments: tuple[Any, ...], keywords: Mapping[str, Any]) -> None:
    """Remember an object's constructor arguments for as long as the object lives."""
    with suppress(TypeError):  # some objects allow no weak reference
        weakref.finalize(thing, _CALLS.pop, id(thing), None).atexit = False
        _CALLS[id(thing)] = arguments, keywords


def made_with(thing: Any) -> dict[str, Any] | None:
    """Return an object's constructor arguments by name, including the defaults.

    Return None if its construction was not seen, or if it took `*args`.
    """
    if type(thing).__init__ is object.__init__:
        return {}
    if id(thing) not in _CALLS and not _read_back(thing):
        return None
    (arguments, keywords), signature = _CALLS[id(thing)], inspect.signature(type(thing).__init__)
    try:
        bound = signature.bind_partial(thing, *arguments, **keywords)
    except TypeError:  # Albumentations lets unknown keywords pass
        known = {key: value for key, value in keywords.items() if key in signature.parameters}
        bound = signature.bind_partial(thing, *arguments, **known)
    bound.apply_defaults()
    found: dict[str, Any] = {}
    for name, value in list(bound.arguments.items())[1:]:
        kind = signature.parameters[name].kind
        if kind is inspect.Parameter.VAR_POSITIONAL and value:
            return None
        if kind is not inspect.Parameter.VAR_POSITIONAL:
            found |= value if kind is inspect.Parameter.VAR_KEYWORD else {name: value}
    return found


def _read_back(thing: Any) -> bool:
    """Use a transform's attributes as its arguments, if constructing it from them gives the same.

    This serves objects in a notebook, which were made before augviz could watch.
    """
    if not type(thing).__module__.startswith(_READ_BACK) or transforms_in(thing):
        return False
    with suppress(Exception):  # a constructor may reject the values that it stores
        _, *parameters = inspect.signature(type(thing).__init__).parameters.values()
        names = [each.name for each in parameters if each.kind is not each.VAR_KEYWORD]
        given = {name: getattr(thing, name) for name in names}
        twin = type(thing)(**given)
        if all(repr(getattr(twin, name)) == repr(given[name]) for name in names):
            note(thing, (), given)
    return id(thing) in _CALLS


def _on_call(frame: FrameType, *_: object) -> None:
    if "init" in frame.f_code.co_name:
        noted(frame)


def noted(frame: FrameType) -> Any:
    """If this frame is an object's outermost constructor, record the call and return the object."""
    if not (code := frame.f_code).co_argcount:
        return None
    names, rest, extra, values = inspect.getargvalues(frame)
    thing = values.get(names[0])
    # A class and its parent may share one decorator's code, so only the first call counts.
    constructor = getattr(type(thing), "__init__", None)
    is_outermost = getattr(constructor, "__code__", None) is code and id(thing) not in _CALLS
    if is_outermost and (callable(thing) or type(thing).__name__.endswith("Params")):
        arguments = (
            *(values[name] for name in names[1 : code.co_argcount]),
            *values.get(rest or "", ()),
        )
        keywords = {name: values[name] for name in names[code.co_argcount :]}
        note(thing, arguments, keywords | values.get(extra or "", {}))
    return thing if is_outermost else None
