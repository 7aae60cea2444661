"""Programs on disk, in the user's cache folder. Whatever goes wrong here only costs time.

An entry is a zip file, whose checksums tell damage, and it appears whole or not at all. Entries
hold machine code, so only those that nobody else could have written are read.
"""

import os
import platform
import re
import tempfile
import zipfile
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from hashlib import sha256
from pathlib import Path

import numpy as np
import platformdirs

from augviz.environment import CORES
from augviz.lazy import tf

MOST_BYTES = 500 * 10**6
_SOURCES = ("engine/**/*.py", "kernels/*.py", "ops/*.py", "sizes.py")


def folder() -> Path:
    try:
        return platformdirs.user_cache_path("augviz", appauthor=False) / "programs"
    except RuntimeError:  # a user with no home, as in some containers, has nowhere to write
        return Path(os.devnull, "augviz", "programs")


def size() -> int:
    return sum(status.st_size for status, _ in _entries())


def has(name: str) -> bool:
    return os.access(_path(name), os.R_OK)


def read(name: str) -> dict[str, bytes]:
    """The entry's files by name. Empty if there is none to trust."""
    path = _path(name)
    try:
        with path.open("rb") as file:
            if not _is_private(os.fstat(file.fileno())):
                raise PermissionError(path)
            archive = zipfile.ZipFile(file)
            files = {each: archive.read(each) for each in archive.namelist()}
    except FileNotFoundError:
        return {}
    except Exception:  # damage can raise nearly anything in zipfile and zlib
        discard(name)
        return {}
    with suppress(OSError):
        os.utime(path)  # the longest unused go first
    return files


def write(name: str, files: Mapping[str, bytes]) -> None:
    with suppress(OSError):
        _make_folder()
        handle, draft = tempfile.mkstemp(".part", dir=folder())
        try:
            with (
                os.fdopen(handle, "wb") as file,
                zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
            ):
                for each, content in files.items():
                    archive.writestr(each, content)
            Path(draft).replace(_path(name))
        finally:
            Path(draft).unlink(missing_ok=True)
        _trim()


def discard(name: str) -> None:
    with suppress(OSError):
        _path(name).unlink()


def is_writable() -> bool:
    try:
        _make_folder()
        tempfile.TemporaryFile(dir=folder()).close()
    except OSError:
        return False
    return True


def _path(name: str) -> Path:
    return folder() / f"{sha256(f'{_SOURCE} {_machine()} {name}'.encode()).hexdigest()[:32]}.zip"


def _make_folder() -> None:
    for each in (folder().parent, folder()):
        each.mkdir(0o700, parents=True, exist_ok=True)
        if each.stat().st_mode & 0o077:
            each.chmod(each.stat().st_mode & 0o700)


def _is_private(status: os.stat_result) -> bool:
    if not hasattr(os, "getuid"):  # Windows keeps a profile private by itself
        return True
    return status.st_uid == os.getuid() and not status.st_mode & 0o022


def _entries() -> list[tuple[os.stat_result, Path]]:
    found = []
    with suppress(OSError):
        for path in folder().iterdir():
            with suppress(OSError):  # another process has just removed it
                found.append((path.stat(), path))
    return found


def _trim() -> None:
    total = 0
    for status, path in sorted(_entries(), key=lambda entry: -entry[0].st_mtime):
        total += status.st_size
        if total > MOST_BYTES:
            path.unlink(missing_ok=True)


@cache
def _machine() -> str:
    """All that code depends on beside its name and our source."""
    listing = Path("/proc/cpuinfo")
    about = listing.read_text() if listing.exists() else ""
    kinds = re.findall(r"^(?:model name|flags|Features|CPU part)\s*:.*", about, re.MULTILINE)
    facts = (
        (tf.version.VERSION, tf.version.GIT_VERSION, tf.version.COMPILER_VERSION, np.__version__),
        (platform.system(), platform.machine(), sorted(set(kinds)) or platform.processor()),
        (CORES, os.environ.get("XLA_FLAGS")),
    )
    return sha256(repr(facts).encode()).hexdigest()


def _source() -> str:
    package = Path(__file__).parents[1]
    files = (path for each in _SOURCES for path in sorted(package.glob(each)))
    return sha256(b"".join(path.read_bytes() for path in files)).hexdigest()


_SOURCE = _source()  # now, since an upgrade may replace the files while this process runs
