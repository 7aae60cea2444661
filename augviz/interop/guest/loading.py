"""Import a user's file, and find their pipeline in it."""

import inspect
import os
import sys
from collections.abc import Iterator, Mapping
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from augviz.errors import DataError, unknown
from augviz.interop.guest import constructors
from augviz.users_code import described, is_users, load_file


def find(place: str, name: str) -> Any:
    """A function or class that takes nothing is taken to make the pipeline."""
    sys.dont_write_bytecode = True  # which tells saves apart only by the second
    os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"  # or its import goes online
    label, sys.argv = Path(place).name, [place]
    try:
        with constructors.noting():
            found: Any = _imported(place)
            for part in name.split("."):
                found = _member(found, part, label)
                found = found() if _makes_one(found) else found
    except DataError:
        raise
    except (Exception, SystemExit) as error:
        raise DataError(f"Cannot load {label}: {described(error)}") from None
    if isinstance(found, Mapping) and found:
        raise DataError(
            f"{name} in {label} is a dict. Add a key, as in {name}.{next(iter(found))}."
        )
    parts = found if isinstance(found, list | tuple) else [found]
    if not all(map(callable, parts)):
        raise DataError(
            f"{name} in {label} is of type {type(found).__name__}. It must be a Compose, Keras "
            "layers, a function of an image, or a list of transforms."
        )
    return found


def users_modules() -> Iterator[ModuleType]:
    every = (each for each in list(sys.modules.values()) if type(each) is ModuleType)
    return (each for each in every if is_users(vars(each).get("__file__") or ""))


def _imported(place: str) -> ModuleType:
    sys.path.insert(0, str(Path.cwd()))
    return load_file(Path(place)) if place.lower().endswith(".py") else import_module(place)


def _member(holder: Any, name: str, label: str) -> Any:
    if isinstance(holder, Mapping):
        known = dict(holder)
    elif isinstance(holder, list | tuple):
        known = {str(number): each for number, each in enumerate(holder)}
    elif hasattr(holder, name):
        return getattr(holder, name)
    else:
        members = {key: getattr(holder, key, None) for key in dir(holder)}
        known = {key: value for key, value in members.items() if _may_be_meant(key, value)}
    if name not in known:
        raise DataError(f"{label} has an {unknown('name', name, [*map(str, known)] or ['none'])}")
    return known[name]


def _may_be_meant(name: str, value: Any) -> bool:
    return not name.startswith("_") and (callable(value) or isinstance(value, list | tuple))


def _makes_one(found: Any) -> bool:
    if not (inspect.isfunction(found) or inspect.isclass(found)):
        return False
    parameters = inspect.signature(found).parameters.values()
    return inspect.isclass(found) or all(each.default is not each.empty for each in parameters)
