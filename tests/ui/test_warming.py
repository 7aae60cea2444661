"""What the server does at its start."""

from types import SimpleNamespace

import pytest
from helpers import policy, step

from augviz.backends.numba import compiling
from augviz.data.sources.opening import samples
from augviz.engine import precompile
from augviz.ui.server import warming
from augviz.ui.state.launch import Launch


@pytest.mark.parametrize(
    ("is_compiled", "is_usable", "expected"),
    [(True, True, ["load"]), (False, True, ["compile", "load"]), (False, False, [])],
)
def test_kernels_are_compiled_in_another_process_and_only_loaded_here(
    monkeypatch, is_compiled, is_usable, expected
):
    done = []
    worker = SimpleNamespace(call=lambda _: done.append("compile"), close=lambda: None)
    monkeypatch.setattr(warming, "Worker", lambda _: worker)
    monkeypatch.setattr(warming, "_HEAD_START_SECONDS", 0)
    monkeypatch.setattr(warming.gc, "freeze", lambda: None)
    monkeypatch.setattr(compiling, "is_cache_usable", lambda: is_usable)
    monkeypatch.setattr(precompile, "are_compiled", lambda: is_compiled or "compile" in done)
    monkeypatch.setattr(precompile, "uses", lambda: [lambda: done.append("load")])
    warming.warm_up(Launch(policy(step("invert"), size=[24, 36]), samples()).document)
    assert done == expected
