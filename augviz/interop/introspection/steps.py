"""Represent a user's pipeline as a tree of steps, and intercept the calls of each step."""

import copy
import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from wrapt import CallableObjectProxy

from augviz.errors import DataError
from augviz.interop.importing.specs import transforms_in
from augviz.interop.introspection.arguments import arguments_of, numbers_of, remade
from augviz.interop.introspection.callers import OwnCode
from augviz.interop.introspection.constructors import note
from augviz.interop.introspection.seeding import is_generator
from augviz.interop.messages import Edits, Transform, Value
from augviz.runtime.users_code import described


class Chain:
    """Calls transforms in order. It stands in for a plain list or a Sequential."""

    def __init__(self, transforms: Sequence[Any]) -> None:
        self.transforms = list(transforms)

    def __call__(self, *inputs: Any) -> Any:
        for transform in self.transforms:
            outputs = transform(*inputs)
            inputs = outputs if inputs[1:] else (outputs,)
        return inputs if inputs[1:] else inputs[0]


@dataclass(frozen=True)
class Step:
    """A transform or container. Its `key` is its position, such as "2.1", or "" for the root."""

    key: str
    transform: Any
    branches: tuple["Step", ...]

    @classmethod
    def of(cls, transform: Any, key: str = "") -> "Step":
        transform = as_container(transform)
        inner = enumerate(transforms_in(transform), start=1)
        return cls(key, transform, tuple(cls.of(t, f"{key}.{n}".lstrip(".")) for n, t in inner))

    @property
    def name(self) -> str:
        """The name of its class or function. A Lambda is named after the function that it holds."""
        if isinstance(self.transform, OwnCode):
            return self.transform.name
        named = getattr(self.transform, "func", self.transform)
        if type(named).__name__ == "Lambda":
            held = [*vars(named).values(), *getattr(named, "custom_apply_fns", {}).values()]
            names = (each.__name__ for each in held if inspect.isfunction(each))
            return next(
                (name for name in names if name.isidentifier() and name != "noop"), "Lambda"
            )
        return (named.__name__ if inspect.isroutine(named) else type(named).__name__).strip("<>")

    @property
    def title(self) -> str:
        return f"{self.name} (step {self.key})" if self.key else self.name

    @property
    def leaves(self) -> list[Any]:
        return [step.transform for step in self.walk() if step.key and not step.branches]

    def walk(self) -> Iterator["Step"]:
        yield self
        for branch in self.branches:
            yield from branch.walk()

    def hidden(self) -> Iterator[tuple["Step", str]]:
        """Yield each step that calls a container of its own, with the attribute that holds it."""
        for step in self.walk():
            held = {} if step.branches or not step.key else getattr(step.transform, "__dict__", {})
            yield from [(step, name) for name, each in held.items() if transforms_in(each)][:1]

    def outlined(self) -> Transform:
        """Describe the step for the app, with the first sentence of its docstring as help."""
        words = (getattr(self.transform, "func", self.transform).__doc__ or "").strip()
        help = " ".join(words.partition("\n\n")[0].split()).partition(". ")[0][:200].rstrip(".")
        numbers = tuple(numbers_of(self.key, self.transform))
        numbers = tuple(each for each in numbers if not self.branches or each.name in ("p", "n"))
        branches = tuple(branch.outlined() for branch in self.branches)
        return Transform(self.key, self.name, help and f"{help}.", numbers, branches)

    def edited(self, edits: Edits) -> "Step":
        """Return a copy with the edited numbers. The user's own objects are not changed."""
        ids = ((id.partition(":"), value) for id, value in edits.numbers)
        numbers = {name: value for (key, _, name), value in ids if key == self.key}
        if self.branches:
            container = copy.copy(self.transform)
            vars(container).update(numbers)
            note(container, (), (arguments_of(self.transform) or {}) | numbers)
            return Step(self.key, container, tuple(each.edited(edits) for each in self.branches))
        try:
            return Step(self.key, self._remade(numbers), ()) if numbers else self
        except Exception as error:
            raise DataError(f"{self.title} refuses these numbers: {described(error)}") from None

    def _remade(self, numbers: Mapping[str, Value]) -> Any:
        """Rebuild the transform, keeping its seeded generators and its Compose's label formats."""
        fresh, own = remade(self.transform, numbers), getattr(self.transform, "__dict__", {})
        vars(fresh).update({k: v for k, v in own.items() if is_generator(v) or k == "processors"})
        return fresh

    def watched(self, watch: Callable[..., Any]) -> Any:
        """Return a proxy that calls `watch(step, arguments, keywords)` in place of the transform.

        This changes containers in place, so call it only on a copy from `edited`.
        """
        if self.branches:
            vars(self.transform)["transforms"] = [each.watched(watch) for each in self.branches]
        if hasattr(self.transform, "transforms_ps") and len(self.branches) > 1:
            weights = [each.transform.p for each in self.branches]  # Albumentations' OneOf
            self.transform.transforms_ps = (
                [p / sum(weights) for p in weights] if any(weights) else []
            )
        step = self

        class Watched(CallableObjectProxy):  # type: ignore[type-arg]
            def __call__(self, *arguments: Any, **keywords: Any) -> Any:
                return watch(step, arguments, keywords)

        return Watched(self.transform)


def as_container(transform: Any) -> Any:
    """Turn a list, a PyTorch or Keras Sequential, or a Keras Pipeline into a `Chain`."""
    library, name = type(transform).__module__.partition(".")[0], type(transform).__name__
    if isinstance(transform, list | tuple) or (library, name) == ("torch", "Sequential"):
        return Chain(transform)
    if library == "keras" and name in ("Sequential", "Pipeline"):
        return Chain(transform.layers)
    return transform
