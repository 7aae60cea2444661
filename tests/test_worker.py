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


def test_a_task_that_hangs_can_be_ended():
    with closing(Worker("idle")) as worker, pytest.raises(WorkerEnded):
        threading.Timer(0.2, worker.kill).start()
        worker.call(partial(time.sleep, 600))
