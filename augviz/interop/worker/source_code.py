"""Write a user's pipeline, with its edits, as Python code in its own library."""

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
from augviz.interop.libraries.registry import LIBRARIES


class Writer:
    def __init__(self, off: frozenset[str], chain: tuple[str, str]) -> None:
        """`chain` is a template that wraps a plain list of transforms, and the import it needs."""
        self._off, self._chain, self._imports = off, chain, set[str]()

    def program(self, steps: Mapping[str, Step]) -> str:
        """Return code that assigns each of the steps to the variable named by its key."""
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
        if type(value).__module__ == "torch":  # a dtype, such as torch.float32
            self._imports.add("import torch")
        if type(value).__module__ in ("builtins", "torch"):
            return repr(value)
        return f"{self._named(type(value))}({', '.join(self._keywords(value))})"

    def _named(self, thing: Any) -> str:
        module, name = thing.__module__ or "builtins", thing.__name__
        if name == "<lambda>":
            return _lambda_source(thing)
        for alias in (each for library in LIBRARIES.values() for each in library.aliases):
            if module.startswith(alias.module):
                self._imports.add(alias.import_line)
                return f"{alias.prefix}.{name}"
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
