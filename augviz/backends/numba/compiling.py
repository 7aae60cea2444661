"""Compile each kernel once per installation, and keep it in the user's cache folder.

Numba's own cache has three weaknesses: it misses changes in other files, it trusts what it reads,
and two writers can corrupt it. So each kernel gets its own folder. The folder is named after a hash
of all the source that the kernel may depend on, is moved into place only when it is complete, and
is verified by a checksum before it is read.
"""

import os
import platform
import re
import shutil
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from hashlib import sha256
from pathlib import Path
from types import FunctionType
from typing import Any

import llvmlite.binding
import numba.extending
import platformdirs

_PACKAGE = Path(__file__).parents[2]
_IMPORT = re.compile(r"^from (augviz\.(?:backends\.numba|maths)[\w.]*) import (\([^)]*\)|.*)", re.M)
_COMPILED = ("backends", "maths", "ops", "engine")
_CHECKSUM = "checksum"
_UNUSED_SECONDS = 30 * 24 * 3600
_lock = threading.RLock()


def jitted(function: Callable[..., Any]) -> Callable[..., Any]:
    """Decorate a function that kernels call. It is compiled into each kernel that calls it."""
    return numba.njit(error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True)(function)


def intrinsic(write: Callable[..., Any]) -> Callable[..., Any]:
    """Decorate a function that emits LLVM instructions at the place where a kernel calls it."""
    return numba.extending.intrinsic(write)


def folder() -> Path:
    """Return the cache folder for this installation, Python, Numba and processor."""
    try:
        return platformdirs.user_cache_path("augviz") / "kernels" / _environment_hash()
    except RuntimeError:  # the user has no home
        return Path(os.devnull, "kernels")


def marker() -> Path:
    """Return a path that exists once the usual kernels are compiled from the current source."""
    sources = (file for part in _COMPILED for file in sorted((_PACKAGE / part).rglob("*.py")))
    return folder() / f"all_{sha256(b''.join(map(Path.read_bytes, sources))).hexdigest()[:20]}"


def compiled(
    template: Callable[..., Any], signature: Any, name: str, module: str, **constants: Any
) -> Any:
    """Compile a template to a C function, or load that function from the cache.

    Each of the `constants` replaces the template's global of the same name. `module` names the
    module that the constants come from, so that a change to its source invalidates the cache.
    """
    name += _source_of(template.__module__) + _source_of(module)
    function = FunctionType(template.__code__, template.__globals__ | constants)
    function.__name__ = function.__qualname__ = f"kernel_{sha256(name.encode()).hexdigest()[:20]}"
    with _lock:
        entry = folder() / function.__name__
        # A damaged or unwritable cache fails in many ways, and none of them may stop the work.
        with suppress(Exception):
            if is_cache_usable() and (entry / _CHECKSUM).read_text() == _checksum(entry):
                _touch(entry)
                return _load_from(function, signature, entry)
        with suppress(OSError):
            if is_cache_usable():
                return _compile_into(entry, function, signature)
        return _compile(function, signature, None)


def _compile(function: Any, signature: Any, entry: Path | None) -> Any:
    # Numba reads this setting when a function is created. Restore it for the user's own functions.
    users_folder, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(entry)
    try:
        return numba.cfunc(signature, cache=entry is not None, error_model="numpy")(function)
    finally:
        numba.config.CACHE_DIR = users_folder


def _load_from(function: Any, signature: Any, entry: Path) -> Any:
    if os.access(entry, os.W_OK):
        return _compile(function, signature, entry)
    with tempfile.TemporaryDirectory() as spare:  # Numba reads only from a writable folder
        return _compile(function, signature, shutil.copytree(entry, Path(spare, "copy")))


def _compile_into(entry: Path, function: Any, signature: Any) -> Any:
    with tempfile.TemporaryDirectory(dir=entry.parent, ignore_cleanup_errors=True) as draft:
        built = _compile(function, signature, Path(draft))
        with suppress(OSError):  # another process was first, or the disk is full
            (Path(draft) / _CHECKSUM).write_text(_checksum(Path(draft)))
            shutil.rmtree(entry, ignore_errors=True)
            Path(draft).rename(entry)
    return built


def _checksum(entry: Path) -> str:
    return sha256(b"".join(file.read_bytes() for file in sorted(entry.glob("*/*")))).hexdigest()


@cache
def is_cache_usable() -> bool:
    """Whether the cache folder exists and only this user can write to it.

    The cached files are pickles, and loading a pickle can run code. The first call also creates the
    folder and deletes entries that have not been used for 30 days.
    """
    own = folder()
    try:
        for each in (own.parent, own):
            each.mkdir(mode=0o700, parents=True, exist_ok=True)
            about = each.stat()
            if hasattr(os, "getuid") and (about.st_uid != os.getuid() or about.st_mode & 0o022):
                return False
    except OSError:
        return False
    _touch(own)
    with suppress(OSError):
        for other in (*own.parent.iterdir(), *own.iterdir()):
            if other.stat().st_mtime < time.time() - _UNUSED_SECONDS:
                shutil.rmtree(other, ignore_errors=True)
    return True


def _touch(path: Path) -> None:
    with suppress(OSError):
        os.utime(path)


@cache
def _environment_hash() -> str:
    processor = platform.machine(), llvmlite.binding.get_host_cpu_features().flatten()
    facts = _PACKAGE, sys.version, numba.__version__, processor, numba.config.BOUNDSCHECK
    return sha256(repr(facts).encode()).hexdigest()[:16]


@cache
def _source_of(module: str) -> str:
    """Hash the source of a module, and of every kernel or maths module that it imports."""
    texts, waiting = dict[str, str](), [module]
    while waiting:
        file = _PACKAGE.parent / f"{(name := waiting.pop()).replace('.', '/')}.py"
        if name not in texts and file.exists():
            texts[name] = file.read_text("utf-8")
            for home, names in _IMPORT.findall(texts[name]):
                waiting += [home, *(f"{home}.{each}" for each in re.findall(r"\w+", names))]
    return sha256(repr(sorted(texts.items())).encode()).hexdigest()


if hasattr(os, "register_at_fork"):  # a child would inherit Numba's own lock while it is held
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
    )
