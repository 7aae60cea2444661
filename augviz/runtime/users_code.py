"""Import a user's Python file, and describe errors that come from the user's code.

Importing a file runs it, so its path may come only from the command line or from a Python caller.
"""

import os
import sys
import sysconfig
import traceback
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from augviz.errors import DataError, shorten

_INSTALLED = tuple({sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")})
_PACKAGE = str(Path(__file__).parents[1])
_INTERACTIVE = ("<ipython-input", "<stdin>", "<python-input")


def load_file(file: Path) -> ModuleType:
    if not file.is_file():
        raise DataError(f"Cannot load {file}: there is no such file.")
    module = new_module(file := file.absolute())
    try:
        exec(compile(file.read_bytes(), file, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        raise DataError(f"Cannot load {file.name}: {described(error)}") from None
    return module


def new_module(file: Path, is_main: bool = False) -> ModuleType:
    """Create an empty module for a file. As for a script, files beside it can be imported."""
    sys.path.insert(0, str(file.parent))
    name = file.stem if file.stem not in sys.modules else f"own_{file.stem}"
    module = ModuleType("__main__" if is_main else name)
    module.__file__, sys.modules[module.__name__] = str(file), module
    return module


def load_function(file: Path, name: str) -> Callable[..., Any]:
    if not callable(function := getattr(load_file(file), name, None)):
        raise DataError(f"{file.name} has no function called {shorten(name)}.")
    return function


def described(error: BaseException) -> str:
    """Describe an error in one line, with the last line of the user's own code in its traceback."""
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if is_users(frame.filename)]
    where = f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
    words = " ".join(str(error).split())[:300].rstrip(".")
    return f"{type(error).__name__}{': ' if words else ''}{words}{where}."


@cache
def is_users(file: str) -> bool:
    """Whether a file is the user's own code, and not part of Python, a library or augviz."""
    if file.startswith(_INTERACTIVE):
        return True
    is_library = file.startswith((*_INSTALLED, _PACKAGE + os.sep)) or "site-packages" in file
    return Path(file).is_absolute() and not is_library and "__autograph_" not in file
