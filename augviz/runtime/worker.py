"""A process that does slow or unruly work for the app, and can be ended and replaced.

Work on a thread could not be stopped, would keep its memory, and would hold Python's lock against
a drag at any priority.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import IO, Any, Literal, NoReturn

from augviz.errors import OUR_FAULT, DataError, PolicyError

Priority = Literal["normal", "low"]
_pipes: list[IO[bytes]] = []
"""In a worker: that of its orders, and that of its replies."""


class WorkerEnded(Exception):
    """It was closed, or the system killed it."""


class Worker:
    """The app's end of it. The process ends with `close`, or with the app."""

    def __init__(self, priority: Priority) -> None:
        # -P keeps the working folder, which may hold any module, out of the path.
        command = [sys.executable, "-P", "-c", f"import {__name__} as own; own.main()", priority]
        pipe = subprocess.PIPE
        self._process = subprocess.Popen(command, stdin=pipe, stdout=pipe)

    def call(self, task: Callable[..., Any], *callbacks: Callable[..., Any]) -> Any:
        """`task(*callbacks)` over there, with the callbacks running here. Raises DataError."""
        orders, replies = self._process.stdin, self._process.stdout
        assert orders and replies
        message: Any = task, len(callbacks)
        while True:
            try:
                _send(orders, message)
                kind, content = pickle.load(replies)
            except (EOFError, OSError, ValueError, pickle.UnpicklingError):
                raise WorkerEnded from None
            if kind == "error":
                raise DataError(content)
            if kind == "result":
                return content
            message = callbacks[kind](*content)

    @property
    def has_ended(self) -> bool:
        return self._process.poll() is not None

    def kill(self) -> None:
        """From any thread. A call that is under way then raises `WorkerEnded`."""
        self._process.kill()

    def close(self) -> None:
        self.kill()
        with suppress(OSError, ValueError):
            self._process.communicate()


def _send(pipe: IO[bytes], message: object) -> None:
    pickle.dump(message, pipe)
    pipe.flush()


def finish_here(task: Callable[[], Any] | None) -> NoReturn:
    """In a worker: answer the call that is under way with `task`, and serve the next from here."""
    orders, replies = _pipes

    def call_back(number: int, *arguments: object) -> Any:
        _send(replies, (number, arguments))
        return pickle.load(orders)

    with suppress(BrokenPipeError, EOFError):  # the app has ended
        while True:
            if task:
                _send(replies, _reply_to(task))
            following, count = pickle.load(orders)
            task = partial(following, *(partial(call_back, number) for number in range(count)))
    os._exit(0)


def _reply_to(task: Callable[[], Any]) -> tuple[str, Any]:
    try:
        return "result", task()
    except (DataError, PolicyError) as error:
        return "error", str(error)
    except (BrokenPipeError, EOFError):
        raise
    except Exception:
        traceback.print_exc()
        return "error", OUR_FAULT


def _end_with(parent: int) -> None:
    """A task that hangs would never find its pipe closed."""
    while os.getppid() == parent:
        time.sleep(1)
    os._exit(0)


def main() -> None:
    if sys.argv[1] == "low" and hasattr(os, "nice"):  # before any thread starts, which inherits it
        with suppress(OSError):
            os.nice(10)
    _pipes[:] = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a user's code prints is not a message, nor is what it reads
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    if hasattr(os, "register_at_fork"):  # or a loader's workers would hold the app's pipe open
        os.register_at_fork(after_in_child=lambda: os.dup2(2, _pipes[1].fileno()))
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the app decides what Ctrl+C ends
    threading.Thread(target=_end_with, args=(os.getppid(),), daemon=True).start()
    finish_here(None)
