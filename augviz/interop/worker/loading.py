"""Run a user's file, and find their pipelines in it."""

import ast
import inspect
import os
import re
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple, TypeVar

from augviz.errors import DataError, shorten, unknown
from augviz.interop.address import Address
from augviz.interop.introspection import constructors
from augviz.interop.introspection.loaders import Named, is_for_training, parts_of
from augviz.interop.worker import statements
from augviz.interop.worker.scripts import ScriptRun
from augviz.runtime import worker
from augviz.runtime.users_code import described, is_users, new_module

T = TypeVar("T")
_SETTING = re.compile(r"split|mode|phase|stage|(is_)?train(ing)?|args|cfg|config|(\w+_)?size")
"""If a function's first parameter has such a name, the function builds a pipeline."""


class Found(NamedTuple):
    """The pipelines in a user's file."""

    pipelines: list[Named]
    notes: tuple[str, ...] = ()
    """Sentences that say how far the script ran."""


def find(address: Address, then: Callable[[Found], T]) -> T:
    """Run the user's file, and return `then(found)`.

    If the script reaches its training, this does not return. `then` is called from inside the
    script, and its result ends the worker's task.
    """
    sys.dont_write_bytecode = True  # cached bytecode would miss a second save within one second
    os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"  # otherwise its import goes online
    sys.argv = [address.place, *address.arguments]
    sys.path.insert(0, str(Path.cwd()))
    expression = _parsed(address.name) if address.name else None
    run = ScriptRun(lambda: worker.finish_here(lambda: then(found())))
    module = ModuleType("none")

    def found() -> Found:
        try:
            with constructors.noting():
                pipelines = _pipelines(address, expression, module, run)
        except DataError:
            raise
        except (Exception, SystemExit) as error:
            raise DataError(f"Cannot load {address.label}: {described(error)}") from None
        pipelines = [each._replace(is_augmented_later=run.augments_elsewhere) for each in pipelines]
        return Found(pipelines, _notes(run, pipelines) if module.__name__ == "__main__" else ())

    try:
        with constructors.noting(run.on_call):
            if address.is_file:
                module, execute = _prepared(Path(address.place), expression)
                execute()
            else:
                module = import_module(address.place)
    except DataError:
        raise
    except (Exception, SystemExit) as error:
        is_script, status = module.__name__ == "__main__", getattr(error, "code", 1)
        run.failure = described(error) if status or not is_script else ""
        if is_script and status == 2:
            run.failure += " If it needs arguments, give them after --."
        if not is_script:
            raise DataError(f"Cannot load {address.label}: {run.failure}") from None
    return then(found())


def users_modules() -> Iterator[ModuleType]:
    every = (each for each in list(sys.modules.values()) if type(each) is ModuleType)
    return (each for each in every if is_users(vars(each).get("__file__") or ""))


def _prepared(file: Path, expression: ast.expr | None) -> tuple[ModuleType, Callable[[], None]]:
    """Return the file's module and a function that executes it.

    The file runs as an import, unless the wanted name only exists when it runs as a script.
    """
    if not file.is_file():
        raise DataError(f"Cannot load {file}: there is no such file.")
    tree, is_script = ast.parse(file.read_bytes(), file), True
    if expression:
        name = next(each.id for each in ast.walk(expression) if isinstance(each, ast.Name))
        is_script = statements.is_made_by_main(name, tree)
        if not is_script and (known := statements.names_in(tree)) and name not in known:
            raise DataError(f"{file.name} has an {unknown('name', name, known)}")
        tree = tree if is_script else statements.needed_for(name, tree)
    module = new_module(file, is_script)
    return module, partial(exec, compile(tree, file, "exec"), vars(module))


def _pipelines(
    address: Address, expression: ast.expr | None, module: ModuleType, run: ScriptRun
) -> list[Named]:
    label, is_script = address.label, module.__name__ == "__main__"
    made = run.found(vars(module)) if is_script else []
    if run.failure and not made:
        raise DataError(f"Cannot load {label}: {run.failure}")
    if not expression:
        if not made:
            stop = f" before it stopped at {run.stopped_at}" if run.stopped_at else ""
            raise DataError(
                f"{label} made no loader, dataset or Compose{stop}. Name one, as in "
                f"{label}:transform."
            )
        return made
    if named := [each for each in made if each.name == address.name]:
        return named
    shared = {**vars(module), **run.variables}
    thing = _evaluated(expression, shared, label)
    return parts_of(Named(thing, address.name)) or [_as_transform(thing, address)]


def _notes(run: ScriptRun, pipelines: list[Named]) -> tuple[str, ...]:
    if run.failure:
        return (f"The script failed, so only what it had made by then was found. {run.failure}",)
    stop = (
        f"The script was stopped at {run.stopped_at}. A loader that it makes later is not checked."
    )
    if all(is_for_training(each) is False for each in pipelines):
        stop += " It had made none for training. Name that one, as in train.py:train_loader."
    return (stop,) if run.stopped_at else ()


def _as_transform(thing: Any, address: Address) -> Named:
    name, where = address.name, f"{address.name} in {address.label}"
    if isinstance(thing, Mapping) and thing and "type" not in thing:
        raise DataError(f"{where} is a dict. Add a key, as in {name}.{next(iter(thing))}.")
    parts = thing if isinstance(thing, list | tuple) else [thing]
    if any(isinstance(each, Mapping) and "type" in each for each in parts):
        raise DataError(
            f"{where} is an OpenMMLab config, which only names its transforms. It needs mmengine "
            "and mmcv, with their toolbox, to build them. Build the dataset in a file of your own, "
            "as in `dataset = DATASETS.build(cfg.train_dataloader.dataset)`, and name that."
        )
    if not parts or not all(map(callable, parts)):
        raise DataError(
            f"{where} is of type {type(thing).__name__}. It must be a dataset, a loader, a "
            "Compose, Keras layers, a function of an image, or a list of transforms."
        )
    first = next(iter(inspect.signature(thing).parameters), "") if inspect.isfunction(thing) else ""
    if _SETTING.fullmatch(first):
        raise DataError(
            f"{where} takes `{first}`, so it seems to make a pipeline. Give its arguments, as in "
            f"'{address.label}:{name}(\"train\")'."
        )
    return Named(thing, name)


def _parsed(name: str) -> ast.expr:
    for text in (name, re.sub(r"\.(\d+)\b", r"[\1]", name)):
        with suppress(SyntaxError, ValueError):
            expression = ast.parse(text.strip(), mode="eval").body
            if any(isinstance(each, ast.Name) for each in ast.walk(expression)):
                return expression
    raise DataError(f'A name looks like transform or build("train"); got {shorten(name)}.')


def _evaluated(node: ast.expr, shared: Mapping[str, Any], label: str, calls: bool = True) -> Any:
    """Evaluate a name such as `config.transforms[0]` or `build("train")`.

    With `calls`, a class, or a function that needs no arguments, is called to build the pipeline.
    """
    match node:
        case ast.Name(name):
            found = _member(shared, name, label)
        case ast.Attribute(holder, name):
            found = _member(_evaluated(holder, shared, label), name, label)
        case ast.Subscript(holder, key):
            found = _member(_evaluated(holder, shared, label), _literal(key), label)
        case ast.Call(function, arguments, keywords):
            named = {each.arg or "": _literal(each.value) for each in keywords}
            return _evaluated(function, shared, label, False)(*map(_literal, arguments), **named)
        case _:
            raise DataError(f"{shorten(ast.unparse(node))} is not a name.")
    return found() if calls and _makes_one(found) else found


def _literal(node: ast.expr) -> Any:
    """Read an argument. A bare word is a string, because a shell strips the quotes from "train"."""
    try:
        return node.id if isinstance(node, ast.Name) else ast.literal_eval(node)
    except (ValueError, TypeError):
        raise DataError(
            "An argument must be a plain value, such as 224 or 'train'; "
            f"got {shorten(ast.unparse(node))}."
        ) from None


def _member(holder: Any, key: Any, label: str) -> Any:
    if isinstance(holder, Mapping | list | tuple):
        known = dict(holder if isinstance(holder, Mapping) else enumerate(holder))
        for each in (key, str(key)):
            if each in known:
                return known[each]
    elif hasattr(holder, str(key)):
        return getattr(holder, key)
    else:
        known = {name: getattr(holder, name, None) for name in dir(holder)}
    names = [str(name) for name, value in known.items() if _may_be_meant(str(name), value)]
    raise DataError(f"{label} has an {unknown('name', key, names or ['none'])}")


def _may_be_meant(name: str, value: Any) -> bool:
    return not name.startswith("_") and type(value) not in (ModuleType, str, int, float)


def _makes_one(found: Any) -> bool:
    if not (inspect.isfunction(found) or inspect.ismethod(found) or inspect.isclass(found)):
        return False
    parameters = inspect.signature(found).parameters.values()
    return inspect.isclass(found) or all(each.default is not each.empty for each in parameters)
