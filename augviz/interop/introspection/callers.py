"""Find and intercept the transforms that a user's function or dataset calls from its own code."""

import inspect
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

from augviz.interop.importing.specs import transforms_in
from augviz.interop.introspection.kinds import is_a
from augviz.interop.introspection.patching import patched
from augviz.interop.introspection.pictures import image_in, is_picture
from augviz.interop.introspection.reachable import Reached, is_users_object


class OwnCode:
    """All that your own code does besides calling the other steps, such as reading the file."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __call__(self, result: Any) -> Any:
        return result


class Caller:
    """Presents `function` as a container: the transforms that it calls, and then an `OwnCode`."""

    def __init__(self, function: Callable[..., Any], name: str, called: Sequence[Reached]) -> None:
        self.function, self.called = function, called
        self.transforms = [*(each.value for each in called), OwnCode(name)]

    def __call__(self, *arguments: Any) -> Any:
        *stand_ins, own_code = self.transforms
        with _redirected([each.value for each in self.called], stand_ins, nested=False):
            result = self.function(*arguments)
        return own_code(result)


def candidates_among(
    reached: Iterable[Reached], but: Iterable[Any], modules: Sequence[str]
) -> list[Reached]:
    """Keep the objects that may be transforms: callables from `modules`, or the user's own."""
    skipped = set(map(id, but))
    return [
        each
        for each in reached
        if id(each.value) not in skipped and _may_transform(each.value, modules)
    ]


def called_by(trial: Callable[[], object], candidates: Sequence[Reached]) -> list[int]:
    """Return the indices of the candidates that `trial` calls on images, in order of first call.

    If the user's own wrapper calls other transforms, those are listed in place of the wrapper.
    """
    outer: dict[int, set[int]] = {}
    within: list[int] = []

    def noting(place: int, call: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
        value = candidates[place].value
        is_step = transforms_in(value) or is_picture(image_in(arguments or keywords))
        if not is_step or place in within:
            return call(value, *arguments, **keywords)
        outer[place] = outer.get(place, set(within)) & set(within)
        within.append(place)
        try:
            return call(value, *arguments, **keywords)
        finally:
            within.pop()

    values = [each.value for each in candidates]
    stand_ins = [partial(noting, n, type(each).__call__) for n, each in enumerate(values)]
    with _redirected(values, stand_ins, nested=True), suppress(Exception):
        trial()
    wrappers = {place for around in outer.values() for place in around}
    wrappers = {n for n in wrappers if is_users_object(values[n]) and not transforms_in(values[n])}
    return [n for n, around in outer.items() if n not in wrappers and around <= wrappers]


def _may_transform(value: Any, modules: Sequence[str]) -> bool:
    if not callable(value) or inspect.isclass(value) or inspect.isroutine(value):
        return False
    return any(is_a(value, module) for module in modules) or is_users_object(value)


@contextmanager
def _redirected(
    originals: Sequence[Any], stand_ins: Sequence[Callable[..., Any]], nested: bool
) -> Iterator[None]:
    """Send calls of `originals` to their stand-ins, wherever the user's code keeps the objects."""
    by_id, thread = dict(zip(map(id, originals), stand_ins, strict=True)), threading.get_ident()
    active: list[int] = []

    def redirecting(call: Callable[..., Any]) -> Callable[..., Any]:
        def redirect(own: Any, *arguments: Any, **keywords: Any) -> Any:
            is_inner = id(own) in active if nested else bool(active)
            if id(own) not in by_id or is_inner or threading.get_ident() != thread:
                return call(own, *arguments, **keywords)
            active.append(id(own))
            try:
                return by_id[id(own)](*arguments, **keywords)
            finally:
                active.pop()

        return redirect

    classes = dict.fromkeys(map(type, originals))
    with patched(*[(each, "__call__", redirecting(each.__call__)) for each in classes]):
        yield
