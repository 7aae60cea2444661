"""Programs on disk."""

import os
import stat
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest
import tensorflow as tf
from helpers import policy, run_python, step

from augviz.engine import cache, machine_code, programs
from augviz.engine.programs import Definition, Program
from augviz.engine.runner import Runner
from augviz.worker import Worker

TRACES = []
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="it needs file modes")


@pytest.fixture(autouse=True)
def folder(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache/augviz/programs"


def define_double():
    TRACES.append(1)
    return Definition(lambda x: [2 * x], [tf.TensorSpec([2])], notes={"times": 2})


@pytest.fixture
def restart(monkeypatch):
    """Runs a program as a new process would, and tells whether it was traced and compiled."""
    compiled, collect = [], machine_code.collect

    def spy(functions):
        compiled.append(code := collect(functions))
        return code

    def run():
        TRACES.clear(), compiled.clear()
        fresh = Program(define_double, (), on_gpu=False)
        assert fresh(np.float32([1, 4]))[0].tolist() == [2, 8] and fresh.notes == {"times": 2}
        return bool(TRACES), any(compiled) or bool(collect(fresh._graph.functions))

    monkeypatch.setattr(machine_code, "collect", spy)
    return run


def test_a_program_is_traced_and_compiled_once(restart, folder):
    assert restart() == (True, True) and restart() == (False, False)
    assert cache.size() == sum(each.stat().st_size for each in folder.iterdir()) > 0


@pytest.mark.parametrize("damage", ["emptied", "cut short", "a byte changed", "a folder"])
def test_damage_costs_one_compilation(restart, folder, damage):
    restart()
    for path in folder.iterdir():
        content = bytearray(path.read_bytes())
        content[len(content) // 3] ^= damage == "a byte changed"
        path.write_bytes(content[: {"emptied": 0, "cut short": 200}.get(damage)])
        if damage == "a folder":
            path.unlink(), path.mkdir()
    assert restart() == (True, True)
    assert restart() == ((True, True) if damage == "a folder" else (False, False))


def test_code_that_is_whole_but_unfit_is_replaced(restart):
    restart()
    name = Program(define_double, (), on_gpu=False)._compiled_name
    files = cache.read(name)
    cache.write(name, {key: b"no" if key.endswith(".pb") else files[key] for key in files})
    assert restart() == (False, True) and restart() == (False, False)


def test_a_cache_that_cannot_be_made_or_is_full_only_costs_time(restart, folder, monkeypatch):
    def fail(*_):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr("zipfile.ZipFile.writestr", fail)
        assert restart() == restart() == (True, True) and not list(folder.iterdir())
    folder.rmdir(), folder.write_text("in the way")
    assert restart() == restart() == (True, True) and not cache.is_writable()


@posix_only
def test_a_user_with_no_home_does_without(restart, monkeypatch):
    monkeypatch.delenv("XDG_CACHE_HOME"), monkeypatch.delenv("HOME")
    monkeypatch.setattr("pwd.getpwuid", {}.__getitem__)
    assert restart() == restart() == (True, True) and not cache.is_writable()


@posix_only
def test_it_is_private_and_what_others_could_write_is_not_read(restart, folder):
    folder.mkdir(parents=True), folder.chmod(0o777)
    restart()
    for path in (folder.parent, folder, *folder.iterdir()):
        assert not stat.S_IMODE(path.stat().st_mode) & 0o077
    for path in folder.iterdir():
        path.chmod(0o666)
    assert restart() == (True, True)


def test_the_longest_unused_go_first(folder, monkeypatch):
    monkeypatch.setattr(cache, "MOST_BYTES", 3500)
    for age, name in enumerate("abc"):
        cache.write(name, {"content": np.random.default_rng(age).bytes(1000)})
        os.utime(cache._path(name), (age, age))
    cache.read("a")
    cache.write("d", cache.read("c"))
    assert [name for name in "abcd" if cache.has(name)] == ["a", "c", "d"]


def test_readers_never_see_half_an_entry():
    def write_and_read(number):
        cache.write("shared", dict.fromkeys("ab", bytes([number]) * 50_000))
        return cache.read("shared")

    with ThreadPoolExecutor(8) as pool:
        assert all(files["a"] == files["b"] for files in pool.map(write_and_read, range(100)))


@pytest.mark.parametrize("change", ["source", "tensorflow", "processor", "flags"])
def test_the_key_holds_all_that_code_depends_on(change, monkeypatch):
    machine = cache._machine()
    assert (cache._source(), cache._machine.__wrapped__()) == (cache._SOURCE, machine)
    if change == "flags":
        monkeypatch.setenv("XLA_FLAGS", "--xla_cpu_enable_fast_math=true")
    else:
        changes = {
            "source": ("pathlib.Path.read_bytes", lambda _: b"edited"),
            "tensorflow": ("tensorflow.version.VERSION", "9"),
            "processor": ("platform.machine", lambda: "another"),
        }
        monkeypatch.setattr(*changes[change])
    assert (cache._source(), cache._machine.__wrapped__()) != (cache._SOURCE, machine)


def test_another_process_compiles_for_this_one_and_a_users_program_keeps_its_flags(
    tmp_path, monkeypatch, folder
):
    images = np.zeros((1, 3, 5, 3), np.uint8)
    runner = Runner(policy(step("posterize", bits=0)), images)
    assert runner.layout.width  # while it may still be traced
    with closing(Worker("idle")) as worker:
        for each in runner.programs:
            worker.call(each.prebuild)
    assert all(each.is_prebuilt for each in runner.programs)
    monkeypatch.setattr(programs, "_trace", None), monkeypatch.setattr(Program, "_compile", None)
    assert not runner.run(images + 9, 0, 0, [0]).images.any()

    monkeypatch.delenv("TF_XLA_FLAGS")
    before = {path.name for path in folder.iterdir()}
    program = """
        import os, numpy, augviz
        policy = augviz.Policy.preset("none", steps=[{"op": "posterize", "bits": 4, "id": "x"}])
        images = augviz.apply(policy, numpy.full((2, 3, 5, 3), 77, numpy.uint8))
        print(images.numpy().max(), [name for name in os.environ if "XLA" in name])
    """
    assert run_python(program, tmp_path) == "64 []\n"
    assert len({path.name for path in folder.iterdir()} - before) == 1  # the step's graph alone


def test_the_doctor_shows_its_place_and_size(augviz_command, folder):
    cache.write("large", {"content": np.random.default_rng(0).bytes(3_000_000)})
    assert f"{folder}, 3 MB used of 500 MB" in augviz_command("doctor")[1]
