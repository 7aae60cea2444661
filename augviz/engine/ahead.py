"""Compile a program's parts side by side, while its later parts are still being traced."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import Any, TypeAlias
from weakref import WeakSet

import tensorflow as tf

from augviz.engine.schedules import blank

Compiled: TypeAlias = tf.types.experimental.ConcreteFunction
_begun: WeakSet[Compiled] = WeakSet()


@contextmanager
def compiling(parts: Iterable[tuple[Compiled, Sequence[Any]]]) -> Iterator[None]:
    """XLA compiles on a first call, so each function gets one, on zeros of the given specs.

    A call within the block waits for that and does not compile again. It also meets any error.
    """
    with ThreadPoolExecutor() as pool:
        for function, specs in parts:
            if function not in _begun:
                _begun.add(function)
                # Called directly, it would take a route with a cache that graphs do not share.
                graph = tf.function(function, autograph=False).get_concrete_function(*specs)
                with suppress(RuntimeError):  # once the main thread has ended, pools take no work
                    pool.submit(_call_on_zeros, graph, specs)
        yield


def _call_on_zeros(graph: Compiled, specs: Sequence[Any]) -> None:
    with tf.device("CPU"):
        graph(*blank(specs))
