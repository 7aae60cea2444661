"""Run a graph in a session of its own, through TensorFlow's private way to call one.

TensorFlow never frees what it compiles for eager calls. A session has a compiler of its own, and
frees all its code when it is closed.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from wrapt import lazy_import

from augviz.lazy import tf

Call = Callable[..., list[np.ndarray]]

_protos: Any = lazy_import("tensorflow.core.protobuf.config_pb2")


def as_function(graph: bytes, inputs: list[str], outputs: list[str], on_gpu: bool) -> Call:
    """The session closes when the function is dropped."""
    with tf.Graph().as_default() as imported, tf.device("GPU:0" if on_gpu else "CPU:0"):
        tf.import_graph_def(tf.compat.v1.GraphDef.FromString(graph), name="")
    config = tf.compat.v1.ConfigProto(device_count={"GPU": 0})
    config.inter_op_parallelism_threads = -1  # on the caller's thread
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    config.graph_options.optimizer_options.opt_level = tf.compat.v1.OptimizerOptions.L0
    # With no configuration it shares the GPU on the terms of the eager context.
    session = tf.compat.v1.Session(graph=imported, config=None if on_gpu else config)
    session._extend_graph()
    # Session.run checks its arguments in Python, for longer than a small program takes.
    return _callable_class()(session, _protos.CallableOptions(feed=inputs, fetch=outputs))


@cache
def _callable_class() -> Any:
    class SessionCall(tf.compat.v1.Session._Callable):  # type: ignore[misc]
        def __del__(self) -> None:
            """The session frees it. TensorFlow's own way prints a traceback as Python exits."""

    return SessionCall
