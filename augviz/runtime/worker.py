"""A worker process that does slow or risky work for the app, and can be killed and replaced.

A thread would not do. It could not be stopped, its memory would not be returned, and it would hold
the GIL while the user drags a slider, whatever its priority.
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
"""Inside a worker: the pipe for requests from the app, and the pipe for replies."""


class WorkerEnded(Exception):
    """The worker process was closed, or the system killed it."""


class Worker:
    """The app's handle on a worker process, which ends on `close` or when the app ends."""

    def __init__(self, priority: Priority) -> None:
        # -P keeps the working folder, which may hold any module, out of the path.
        # -W hides the warning with which Python frees the locks of a worker that was killed.
        command = [sys.executable, "-P", "-W", "ignore:resource_tracker"]
        command += ["-c", f"import {__name__} as own; own.main()", priority]
        pipe = subprocess.PIPE
        self._process = subprocess.Popen(command, stdin=pipe, stdout=pipe)

    def call(self, task: Callable[..., Any], *callbacks: Callable[..., Any]) -> Any:
        """Run `task(*callbacks)` in the worker.

        The callbacks run in this process when it calls them.

        Any error in the task is raised here as a `DataError`.
        """
        requests, replies = self._process.stdin, self._process.stdout
        assert requests and replies
        message: Any = task, len(callbacks)
        while True:
            try:
                _send(requests, message)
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
        """Kill the process, from any thread. A call that is under way then raises `WorkerEnded`."""
        self._process.kill()

    def close(self) -> None:
        self.kill()
        with suppress(OSError, ValueError):
            self._process.communicate()


def _send(pipe: IO[bytes], message: object) -> None:
    pickle.dump(message, pipe)
    pipe.flush()


def finish_here(task: Callable[[], Any] | None) -> NoReturn:
    """Inside a worker: answer the current call with the result of `task`, and never return.

    Later calls are served from within this function, so the caller's stack stays alive.
    """
    requests, replies = _pipes

    def call_back(number: int, *arguments: object) -> Any:
        _send(replies, (number, arguments))
        return pickle.load(requests)

    with suppress(BrokenPipeError, EOFError):  # the app has ended
        while True:
            if task:
                _send(replies, _reply_to(task))
            next_task, count = pickle.load(requests)
            task = partial(next_task, *(partial(call_back, number) for number in range(count)))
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
    """Exit when the parent has gone. A task that hangs would never notice its closed pipe."""
    while os.getppid() == parent:
        time.sleep(1)
    os._exit(0)


def main() -> None:
    if sys.argv[1] == "low" and hasattr(os, "nice"):  # first, so that every thread inherits it
        with suppress(OSError):
            os.nice(10)
    _pipes[:] = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # keep a user's print() and input() away from the two pipes
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    if hasattr(os, "register_at_fork"):  # or a loader's workers would hold the app's pipe open
        os.register_at_fork(after_in_child=lambda: os.dup2(2, _pipes[1].fileno()))
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the app decides what Ctrl+C ends
    threading.Thread(target=_end_with, args=(os.getppid(),), daemon=True).start()
    finish_here(None)
