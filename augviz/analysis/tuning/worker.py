"""The process in which the app's probes and searches run.

It reads a task from its input, and writes messages to its output. It asks the app for the images,
which may be uploads that exist nowhere else.
"""

import os
import pickle
import sys
import traceback
from contextlib import suppress
from typing import Any, BinaryIO

from augviz.errors import OUR_FAULT, DataError, PolicyError


def send(pipe: Any, message: object) -> None:
    pickle.dump(message, pipe)
    pipe.flush()


def serve(orders: BinaryIO, replies: BinaryIO) -> None:
    def load(size: object) -> Any:
        send(replies, ("load", size))
        return pickle.load(orders)

    try:
        result = pickle.load(orders)(load, lambda progress: send(replies, ("progress", progress)))
    except (DataError, PolicyError) as error:
        send(replies, ("error", str(error)))
    except (BrokenPipeError, EOFError):
        raise
    except Exception:
        traceback.print_exc()
        send(replies, ("error", OUR_FAULT))
    else:
        send(replies, ("result", result))


if __name__ == "__main__":
    if hasattr(os, "nice"):
        os.nice(10)  # so that the app's sliders come first
    output = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a user's model prints is not a message
    with suppress(BrokenPipeError, EOFError, KeyboardInterrupt):  # the app has ended
        serve(sys.stdin.buffer, output)
    os._exit(0)
