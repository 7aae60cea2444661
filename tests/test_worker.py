"""The process that the app can replace."""

import operator
import os
import threading
import time
from contextlib import closing
from functools import partial

import pytest

import augviz
from augviz.runtime.worker import Worker, WorkerEnded


def test_a_task_runs_there_its_callbacks_here_and_a_refusal_comes_back_in_words():
    with closing(Worker("low")) as worker:
        assert worker.call(os.getpid) != os.getpid() == worker.call(operator.call, os.getpid)
        with pytest.raises(augviz.DataError, match="unknown preset"):
            worker.call(partial(augviz.Policy.preset, "nothing"))
        with pytest.raises(augviz.DataError, match="went wrong in augviz"):
            worker.call(partial(operator.truediv, 1, 0))
        assert worker.call(partial(print, "no message")) is None


def test_a_task_that_hangs_can_be_ended(tmp_path):
    started = tmp_path / "started"
    hang = partial(exec, f"open({str(started)!r}, 'w').close(); __import__('time').sleep(600)")

    def kill_once_started():
        while not (started.exists() or worker.has_ended):
            time.sleep(0.01)
        worker.kill()

    with closing(Worker("low")) as worker, pytest.raises(WorkerEnded):
        threading.Thread(target=kill_once_started, daemon=True).start()
        worker.call(hang)
    assert started.exists()
