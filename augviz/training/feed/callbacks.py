"""Call Python functions on NumPy arrays from inside a tf.data graph.

The graph names each function by a description, from which a worker of the tf.data service can
rebuild it.
"""

import atexit
import logging
import secrets
import threading
import time
from collections.abc import Callable
from importlib import import_module
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
import tensorflow as tf

from augviz.errors import DataError
from augviz.training.feed.raw_datasets import stop_if
from augviz.training.registration import READER

_OPEN: WeakValueDictionary[str, "Callback"] = WeakValueDictionary()
_QUIET_SECONDS = 0.05


class Callback:
    """A Python function that can be called on tensors inside a tf.data graph."""

    def __init__(
        self, function: Callable[..., Any], given: Any, results: Any, description: str = ""
    ) -> None:
        """`given` and `results` are the `TensorSpec`s of the function's arguments and results."""
        self._function, self._given, self.results = function, given, results
        self._description = f"{secrets.token_hex(8)} {description}"
        _OPEN[self._description] = self

    def __call__(self, *arguments: Any) -> Any:
        specs, given = tf.nest.flatten(self.results), tf.nest.flatten(arguments)
        types = [tf.string, *(spec.dtype for spec in specs)]
        fault, *parts = tf.raw_ops.PyFunc(
            input=[self._description, *given], token=READER, Tout=types
        )
        with tf.control_dependencies([stop_if(fault)]):
            shaped = [tf.ensure_shape(p, spec.shape) for p, spec in zip(parts, specs, strict=True)]
        return tf.nest.pack_sequence_as(self.results, shaped)

    def run(self, *arrays: Any) -> list[Any]:
        """Call the function. Returns an error message, empty on success, and then the results."""
        try:
            results = self._function(*tf.nest.pack_sequence_as(self._given, list(arrays)))
            return ["", *tf.nest.flatten(results)]
        except DataError as error:
            # Log it too, since Keras or a later stage buries it under the names of graph nodes.
            logging.getLogger("augviz").error("%s", error)
            specs = tf.nest.flatten(self.results)
            return [str(error), *(np.zeros(0, each.dtype.as_numpy_dtype) for each in specs)]


class _Calls:
    """Tracks the running callbacks, so that Python can wait for them before it exits.

    TensorFlow reads ahead on its own threads. A thread that wants the GIL while Python shuts down
    never gets it, and the iterator's destructor would then wait for that thread for ever.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._running = 0
        self._ended_at = 0.0
        self._is_closing = False

    def make(self, description: str, *arrays: Any) -> list[Any]:
        with self._lock:
            self._running += 1
        try:
            if self._is_closing:
                raise StopIteration
            return (_OPEN.get(description) or _as_described(description)).run(*arrays)
        finally:
            with self._lock:
                self._running, self._ended_at = self._running - 1, time.monotonic()

    def close(self) -> None:
        """Make every further call end its stage, and wait until the reading ahead has stopped."""
        self._is_closing, deadline = True, time.monotonic() + 30
        while (now := time.monotonic()) < deadline:
            if not self._running and now - self._ended_at > _QUIET_SECONDS:
                return
            time.sleep(_QUIET_SECONDS / 5)


def _as_described(description: str) -> Callback:
    return import_module("augviz.training.feed.files").as_described(description.partition(" ")[2])


CALLS = _Calls()
atexit.register(CALLS.close)
