"""A pipeline, with its edits, as its library's code."""

import ast
import inspect
from collections.abc import Mapping
from contextlib import suppress
from enum import Enum
from functools import partial
from pathlib import Path
from typing import Any

from augviz.interop.introspection.arguments import arguments_of, defaults_of, is_default
from augviz.interop.introspection.steps import Chain, Step

_HOMES = {
    "albumentations": ("A", "import albumentations as A"),
    "torchvision.transforms.v2": ("v2", "from torchvision.transforms import v2"),
    "torchvision.tv_tensors": ("tv_tensors", "from torchvision import tv_tensors"),
    "torchvision.transforms": ("transforms", "from torchvision import transforms"),
    "kornia.augmentation": ("K", "import kornia.augmentation as K"),
    "keras": ("keras.layers", "import keras"),
}


class Writer:
    def __init__(self, off: frozenset[str], chain: tuple[str, str]) -> None:
        """`chain` is what holds a plain list of this library's transforms, and its import."""
        self._off, self._chain, self._imports = off, chain, set[str]()

    def program(self, steps: Mapping[str, Step]) -> str:
        """It assigns each of them to its name."""
        lines = [f"{name} = {self._step(step, '')}" for name, step in steps.items()]
        lines = lines or ["# Your code calls no transform that has numbers to edit."]
        return "\n".join([*sorted(self._imports - {""}), "", *lines, ""])

    def _step(self, step: Step, margin: str) -> str:
        if not step.branches and step.key:
            return self._value(step.transform)
        inner = margin + " " * 4
        kept = (each for each in step.branches if each.key not in self._off)
        listed = "".join(f"{inner}{self._step(each, inner)},\n" for each in kept)
        if isinstance(step.transform, Chain):
            self._imports.add(self._chain[1])
            return self._chain[0].format(f"[\n{listed}{margin}]")
        keywords = self._keywords(step.transform, but="transforms")
        arguments = ", ".join([f"[\n{listed}{margin}]", *keywords])
        return f"{self._named(type(step.transform))}({arguments})"

    def _keywords(self, transform: Any, but: str = "") -> list[str]:
        defaults, given = defaults_of(transform), arguments_of(transform)
        if given is None:
            return ["..."]
        kept = (k for k in given if k != but and not is_default(given[k], defaults.get(k, ...)))
        return [f"{key}={self._value(given[key])}" for key in kept]

    def _value(self, value: Any) -> str:
        if isinstance(value, Enum):
            return f"{self._named(type(value))}.{value.name}"
        if isinstance(value, list | tuple):
            items = ", ".join(map(self._value, value))
            return f"[{items}]" if isinstance(value, list) or len(value) == 1 else f"({items})"
        if isinstance(value, dict):
            items = ", ".join(f"{self._value(k)}: {self._value(v)}" for k, v in value.items())
            return f"{{{items}}}"
        if hasattr(value, "tolist") and not inspect.isclass(value):
            return self._value(value.tolist())
        if isinstance(value, partial):
            self._imports.add("from functools import partial")
            return f"partial({', '.join([self._named(value.func), *self._keywords(value)])})"
        if inspect.isroutine(value) or inspect.isclass(value):
            return self._named(value)
        if type(value).__module__ == "torch":  # a type of element
            self._imports.add("import torch")
        if type(value).__module__ in ("builtins", "torch"):
            return repr(value)
        return f"{self._named(type(value))}({', '.join(self._keywords(value))})"

    def _named(self, thing: Any) -> str:
        module, name = thing.__module__ or "builtins", thing.__name__
        if name == "<lambda>":
            return _lambda_source(thing)
        for home, (prefix, line) in _HOMES.items():
            if module.startswith(home):
                self._imports.add(line)
                return f"{prefix}.{name}"
        self._imports.add(f"from {module} import {name}" if module != "builtins" else "")
        return name


def _lambda_source(function: Any) -> str:
    code = function.__code__
    with suppress(OSError, SyntaxError, ValueError):
        columns = [column for *_, column, _ in code.co_positions() if column]
        found = (
            node
            for node in ast.walk(ast.parse(Path(code.co_filename).read_bytes()))
            if isinstance(node, ast.Lambda) and node.lineno == code.co_firstlineno
        )
        return ast.unparse(min(found, key=lambda node: abs(node.body.col_offset - min(columns))))
    return "..."
