"""The process that compiles programs into the cache before anyone asks for them.

Tracing holds Python's lock, so on a thread of the app it would slow a drag at any priority.
"""

import os
import pickle
import subprocess
import sys
from contextlib import suppress
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from augviz.engine.programs import Program


class Compiler:
    """The app's end of it. The process ends when this is closed, or when the app does."""

    def __init__(self) -> None:
        # -P keeps the working folder, which may hold any module, out of the path.
        command = [sys.executable, "-P", "-m", __name__]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def compile(self, program: "Program") -> None:
        orders, replies = self._process.stdin, self._process.stdout
        assert orders and replies
        with suppress(OSError):  # the app then compiles it itself
            pickle.dump(program, orders)
            orders.flush()
            replies.read(1)

    def close(self) -> None:
        self._process.kill()
        with suppress(OSError, ValueError):
            self._process.communicate()


def _serve() -> None:
    # Before TensorFlow starts its threads, which inherit it.
    with suppress(OSError):
        if sys.platform == "linux":
            os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))
        elif hasattr(os, "nice"):
            os.nice(19)
    replies = os.dup(1)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    os.dup2(1, 2)  # the app meets any fault again, and reports it
    from augviz.engine.programs import unload_all

    while True:
        pickle.load(sys.stdin.buffer).load()
        unload_all()
        os.write(replies, b".")


if __name__ == "__main__":
    try:
        _serve()
    finally:
        os._exit(0)
