"""Read a script's source, to tell how much of it must run and which of its loops train."""

import ast
import linecache
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from types import FrameType
from typing import Literal

_DEFINITIONS = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
_LOOPS = ast.For | ast.While
_CHANGES = re.compile(r"append|extend|insert|update|pop|remove|setup|add_\w+|set_\w+|with_\w+")
_MEASURES = re.compile(r"mean|std|count|weight", re.I)
_TRAINS = re.compile(r"loss|backward|step|model|net\b|save|write|open\(", re.I)


def needed_for(name: str, tree: ast.Module) -> ast.Module:
    """Cut a module after the last statement that defines `name` or a global that its functions use.

    A file with a `__main__` guard is safe to import, so all of it is kept.
    """
    body = tree.body
    if any(map(_is_guard, body)) or not any(name in _made_by(each) for each in body):
        return tree
    wanted, used, end = {name}, {name}, 0
    while True:
        makers = [n for n, each in enumerate(body) if wanted & set(_made_by(each))]
        # A later loop that uses the same name for something else is the training itself.
        plain = [n for n in makers if not isinstance(body[n], _LOOPS)] or makers[:1]
        end, known = max([end, *(n + 1 for n in plain)]), len(used) + len(wanted)
        for statement in (each for each in body[:end] if used & set(_made_by(each))):
            used |= set(_read_by(statement))
            wanted |= set(_read_later(statement))
        if known == len(used) + len(wanted):
            return ast.Module(body[:end], [])


def names_in(tree: ast.Module) -> list[str] | None:
    """List the names that a module defines, or None if it may have more, as by `import *`."""
    names = [name for each in tree.body for name in _made_by(each) if name]
    is_open = "*" in names or any(isinstance(each, ast.Global) for each in ast.walk(tree))
    return None if is_open or "__getattr__" in names else list(dict.fromkeys(names))


def is_made_by_main(name: str, tree: ast.Module) -> bool:
    """Whether `name` is only assigned inside a function or under the `__main__` guard."""
    imported = (each for each in tree.body if not _is_guard(each))
    stored = (each for each in ast.walk(tree) if isinstance(each, ast.Name))
    is_bound = any(each.id == name and isinstance(each.ctx, ast.Store) for each in stored)
    return is_bound and not any(name in _made_by(each) for each in imported)


def target_at(file: str, line: int) -> str:
    """Name the variable that the statement on this line assigns, or else the function it is in."""
    found = ""
    for node in _around(file, line):
        if isinstance(node, ast.FunctionDef):
            found = f"{node.name}()"
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            target = node.targets[0] if isinstance(node, ast.Assign) else node.target
            found = ast.unparse(target).removeprefix("self.")
    return found


def purpose_of_loop(frame: FrameType) -> Literal["peek", "statistics", "training"]:
    """Guess from the source why the code in this frame starts to iterate over a loader."""
    file, line = frame.f_code.co_filename, frame.f_lineno
    statements = [each for each in _around(file, line) if isinstance(each, ast.stmt)]
    heads = [each for each in statements if each.lineno == line and isinstance(each, ast.For)]
    if statements and isinstance(loop := (heads or statements)[-1], ast.For):
        body = "\n".join(map(ast.unparse, loop.body))
        is_short = ".take(" in ast.unparse(loop.iter) or isinstance(loop.body[-1], ast.Break)
        if _TRAINS.search(body):
            return "training"
        return "peek" if is_short else "statistics" if _MEASURES.search(body) else "training"
    return "peek" if re.search(r"\biter\(|\.take\(", linecache.getline(file, line)) else "training"


def _around(file: str, line: int) -> list[ast.AST]:
    """Return the statements that contain a line, the outermost first."""
    nodes = (each for each in ast.walk(_parsed(file)) if isinstance(each, ast.stmt))
    return [each for each in nodes if each.lineno <= line <= (each.end_lineno or 0)]


@cache
def _parsed(file: str) -> ast.Module:
    with suppress(SyntaxError, ValueError):
        return ast.parse("".join(linecache.getlines(file)))
    return ast.Module([], [])


def _is_guard(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.If) and "'__main__'" in ast.unparse(statement.test)


def _made_by(node: ast.AST) -> Iterator[str]:
    """Yield the global names that a node assigns, or whose objects it changes."""
    if isinstance(node, _DEFINITIONS):
        yield node.name
        return
    if isinstance(node, ast.alias):
        yield node.asname or node.name.partition(".")[0]
    elif isinstance(getattr(node, "ctx", None), ast.Store):
        yield _root_of(node)
    elif isinstance(node, ast.Call) and _CHANGES.fullmatch(getattr(node.func, "attr", "")):
        yield _root_of(node.func)
    if not isinstance(node, ast.Lambda | ast.comprehension):
        for child in ast.iter_child_nodes(node):
            yield from _made_by(child)


def _root_of(node: ast.AST) -> str:
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return node.id if isinstance(node, ast.Name) else ""


def _read_by(node: ast.AST) -> Iterator[str]:
    return (each.id for each in ast.walk(node) if isinstance(each, ast.Name))


def _read_later(statement: ast.stmt) -> Iterator[str]:
    """Yield the globals that a statement's functions read, which may be assigned further down."""
    for function in ast.walk(statement):
        if isinstance(function, ast.FunctionDef | ast.Lambda):
            inner = list(ast.walk(function))
            own = {each.arg for each in inner if isinstance(each, ast.arg)}
            names = [each for each in inner if isinstance(each, ast.Name)]
            own |= {each.id for each in names if isinstance(each.ctx, ast.Store)}
            yield from (each.id for each in names if each.id not in own)
