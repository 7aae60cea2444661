"""Represent generated code as nested calls with comments, and format it as Python source."""

import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

WIDTH = 96
_INDENT = "    "


class Name(str):
    """Source code that is written as it is. Any other string is written in quotes."""


@dataclass(frozen=True)
class Call:
    """A function call in generated code. Its `notes` become comments above it."""

    function: str
    arguments: tuple[Any, ...] = ()
    keywords: dict[str, Any] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    def noting(self, *notes: str) -> "Call":
        """Return a copy with more notes. Empty notes are ignored."""
        return replace(self, notes=(*self.notes, *filter(None, notes)))

    def given(self, **keywords: Any) -> "Call":
        """Return a copy with these keyword arguments added or replaced."""
        return replace(self, keywords=self.keywords | keywords)

    def walk(self) -> Iterator["Call"]:
        yield self
        for value in (*self.arguments, *self.keywords.values()):
            for inner in value if isinstance(value, list) else [value]:
                yield from inner.walk() if isinstance(inner, Call) else ()


def call(function: str, /, *arguments: Any, **keywords: Any) -> Call:
    return Call(function, arguments, keywords)


def comment(text: str, indent: str = "") -> list[str]:
    start = f"{indent}# "
    return textwrap.wrap(text, WIDTH, initial_indent=start, subsequent_indent=start)


class Writer:
    """Formats calls as lines of code. Each note is written once, where it first applies."""

    def __init__(self) -> None:
        self._said: set[str] = set()

    def lines(self, value: Any, indent: str = "", before: str = "", after: str = "") -> list[str]:
        if not isinstance(value, Call):
            return [f"{indent}{before}{literal(value)}{after}"]
        inner, head = indent + _INDENT, f"{indent}{before}{value.function}("
        lines = self._notes(value.notes, indent)
        first, *others = value.arguments or [None]
        rest = [literal(each) for each in others] + _keywords(value)
        if isinstance(first, list) and any(isinstance(each, Call) for each in first):
            items = [line for each in first for line in self.lines(each, inner, after=",")]
            closing = _filled(f"{indent}]" + (", " if rest else ""), rest, f"){after}", inner)
            return [*lines, f"{head}[", *items, *closing]
        lines += self._notes([note for each in value.walk() for note in each.notes], indent)
        parts = [literal(each) for each in value.arguments] + _keywords(value)
        if len(flat := f"{head}{', '.join(parts)}){after}") <= WIDTH:
            return [*lines, flat]
        return [*lines, head, *_filled(inner, parts, ",", inner), f"{indent}){after}"]

    def _notes(self, notes: Any, indent: str) -> list[str]:
        fresh = [note for note in dict.fromkeys(notes) if note not in self._said]
        self._said.update(fresh)
        return [line for note in fresh for line in comment(note, indent)]


def literal(value: Any) -> str:
    if isinstance(value, Call):
        parts = [literal(each) for each in value.arguments] + _keywords(value)
        return f"{value.function}({', '.join(parts)})"
    if isinstance(value, list | tuple):
        items = ", ".join(map(literal, value))
        if isinstance(value, list):
            return f"[{items}]"
        return f"({items},)" if len(value) == 1 else f"({items})"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{literal(k)}: {literal(v)}" for k, v in value.items()) + "}"
    if isinstance(value, float):
        return f"{value + 0:.6g}"
    if isinstance(value, Name):
        return str(value)
    return f'"{value}"' if isinstance(value, str) and value.isidentifier() else repr(value)


def _keywords(value: Call) -> list[str]:
    return [f"{key}={literal(each)}" for key, each in value.keywords.items()]


def _filled(start: str, parts: list[str], end: str, indent: str) -> list[str]:
    lines = [start]
    for number, part in enumerate(parts, start=1):
        piece = part + (", " if number < len(parts) else "")
        if len(lines[-1] + piece) > WIDTH and lines[-1].strip():
            lines[-1:] = [lines[-1].rstrip(), indent]
        lines[-1] += piece
    return [*lines[:-1], lines[-1] + end]
