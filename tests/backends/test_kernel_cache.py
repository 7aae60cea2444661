"""Kernels on disk."""

import os
import stat
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from numba import types

from augviz.backends.numba import compiling

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="it needs file modes")
TIMES = None


def scaled(number):
    return TIMES * number


@pytest.fixture(autouse=True)
def folder(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    yield compiling.folder()
    compiling.is_cache_usable.cache_clear()


def compiles(times=2):
    """Runs a kernel as a new process would, and tells whether it had to be compiled."""
    compiling.is_cache_usable.cache_clear()
    kernel = compiling.compiled(scaled, types.int64(types.int64), str(times), __name__, TIMES=times)
    assert kernel.ctypes(21) == 21 * times
    return not kernel.cache_hits


def test_each_kernel_is_compiled_once():
    assert [compiles(2), compiles(3), compiles(2), compiles(3)] == [True, True, False, False]


@pytest.mark.parametrize("damage", ["emptied", "cut short", "a byte changed", "a folder"])
def test_damage_costs_one_compilation(folder, damage):
    compiles()
    for path in list(folder.glob("*/*/*")):
        content = bytearray(path.read_bytes())
        content[len(content) // 3] ^= damage == "a byte changed"
        path.write_bytes(content[: {"emptied": 0, "cut short": 200}.get(damage)])
        if damage == "a folder":
            path.unlink(), path.mkdir()
    assert compiles() and not compiles()


def test_a_cache_that_cannot_be_made_or_is_full_only_costs_time(folder, monkeypatch):
    def fail(*_, **__):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr("numba.core.caching.IndexDataCacheFile.save", fail)
        assert compiles() and compiles() and not list(folder.iterdir())
    folder.rmdir(), folder.write_text("in the way")
    assert compiles() and compiles() and not compiling.is_cache_usable()


def test_a_read_only_cache_is_still_read(folder, monkeypatch):
    def unless_in_the_cache(function):
        def guarded(path, *more, **options):
            if str(path).startswith(str(folder)):
                raise OSError(30, "Read-only file system")
            return function(path, *more, **options)

        return guarded

    compiles()
    for name in ("utime", "mkdir"):
        monkeypatch.setattr(os, name, unless_in_the_cache(getattr(os, name)))
    monkeypatch.setattr(os, "access", lambda *_: False)
    assert not compiles() and compiles(3)


@posix_only
def test_a_user_with_no_home_does_without(monkeypatch):
    monkeypatch.delenv("XDG_CACHE_HOME"), monkeypatch.delenv("HOME")
    monkeypatch.setattr("pwd.getpwuid", {}.__getitem__)
    assert compiles() and compiles() and not compiling.is_cache_usable()


@posix_only
def test_it_is_private_and_what_others_could_write_is_not_read(folder):
    compiles()
    assert not stat.S_IMODE(folder.stat().st_mode) & 0o077
    folder.chmod(0o777)
    assert compiles()


def test_what_was_long_unused_goes(folder):
    compiles(2)
    (old,) = folder.iterdir()
    compiles(3)
    os.utime(old, (0, 0))
    assert not compiles(3) and not old.exists()


def test_threads_may_ask_for_one_kernel_at_once():
    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(compiles, [2] * 4)) == 1


def test_a_kernels_name_follows_the_source_that_it_imports(monkeypatch):
    def digest():
        return compiling._source_of.__wrapped__("augviz.backends.numba.warp")

    before, read = digest(), compiling.Path.read_text
    for name, changes in {"sampling.py": True, "lanes.py": True, "tones.py": False}.items():
        edited = lambda path, *more, name=name: read(path, *more) + "#" * (path.name == name)  # noqa: E731
        monkeypatch.setattr(compiling.Path, "read_text", edited)
        assert (digest() != before) == changes, name


def test_the_doctor_shows_its_place(augviz_command, folder):
    assert str(folder) in augviz_command("doctor")[1]
