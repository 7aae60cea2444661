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


_MOST_A_PROCESS = 100
"""Programs. Each leaves some memory behind."""


class Compiler:
    """The app's end of it. The process starts on demand, and ends with `close` or with the app."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._count = 0

    def compile(self, program: "Program") -> None:
        with suppress(OSError):  # the app then compiles it itself
            # -P keeps the working folder, which may hold any module, out of the path.
            command, pipe = [sys.executable, "-P", "-m", __name__], subprocess.PIPE
            self._process = self._process or subprocess.Popen(command, stdin=pipe, stdout=pipe)
            orders, replies = self._process.stdin, self._process.stdout
            assert orders and replies
            pickle.dump(program, orders)
            orders.flush()
            replies.read(1)
        self._count += 1
        if self._count % _MOST_A_PROCESS == 0:
            self.close()

    def close(self) -> None:
        process, self._process = self._process, None
        if process:
            process.kill()
            with suppress(OSError, ValueError):
                process.communicate()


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
    while True:
        pickle.load(sys.stdin.buffer).prebuild()
        os.write(replies, b".")


if __name__ == "__main__":
    try:
        _serve()
    finally:
        os._exit(0)
