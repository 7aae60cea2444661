"""The XLA operations that TensorFlow's public API lacks, from its private one."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from wrapt import lazy_import

from augviz.kernels.arrays import Array, Tensor
from augviz.lazy import tf

xla: Any = lazy_import("tensorflow.compiler.tf2xla.python.xla")
_control_flow: Any = lazy_import("tensorflow.python.ops.control_flow_util")
_MANY_KERNELS = 16


def is_compiling() -> bool:
    """Whether XLA will compile the graph that is being traced, so that no shape may vary."""
    graph = None if tf.executing_eagerly() else tf.compat.v1.get_default_graph()
    return bool(graph and _control_flow.GraphOrParentsInXlaContext(graph))


def barrier(tensor: Array) -> Array:
    """Make XLA compute `tensor` once, in memory.

    Left alone, it fuses a producer into each reader: a per-image sine is then redone for every
    pixel, and a whole step for every tap of the next warp.
    """
    if isinstance(tensor, np.ndarray):
        return tensor
    return _shaped(xla.optimization_barrier(tensor)[0], tensor.shape)


def places_of(flags: Array) -> Array:
    """The flat places of all that are true, which spares work on padding. Under XLA, of all."""
    if isinstance(flags, np.ndarray):
        return np.flatnonzero(flags).astype(np.int32)
    flat = tf.reshape(flags, [-1])
    return tf.range(tf.size(flat)) if is_compiling() else tf.cast(tf.where(flat)[:, 0], tf.int32)


def slice_at(tensor: Tensor, start: Tensor, length: int, axis: int = 0) -> Tensor:
    """A slice of fixed length whose start is known only at run time."""
    starts, shape = [0] * tensor.shape.rank, tensor.shape.as_list()
    starts[axis], shape[axis] = start, length
    return _shaped(xla.dynamic_slice(tensor, tf.stack(starts), shape), shape)


def with_slice(tensor: Tensor, start: Tensor, part: Tensor, axis: int = 0) -> Tensor:
    """`tensor` with a part replaced, in place."""
    starts = [start if each == axis else 0 for each in range(tensor.shape.rank)]
    return _shaped(xla.dynamic_update_slice(tensor, part, tf.stack(starts)), tensor.shape)


def zero_on_the_pool(positive: Tensor) -> Tensor:
    """0, made so that a CPU goes on with whatever needs it on one of XLA's own threads.

    XLA offers part of each large loop to its pool. While the callers keep every core busy, that
    only wakes threads to spin. It moves to the pool itself when many kernels are ready at once.
    """
    return sum(barrier(tf.cast(positive < -n, tf.int32)) for n in range(_MANY_KERNELS))


def call_module(
    module: bytes, arguments: Sequence[Tensor], results: Sequence[Tensor]
) -> list[Tensor]:
    """Run serialised StableHLO, whose results are shaped as those given."""
    types, shapes = [each.dtype for each in results], [each.shape for each in results]
    return xla.call_module(arguments, version=5, module=module, Tout=types, Sout=shapes)


def _shaped(tensor: Tensor, shape: tf.TensorShape | list[int]) -> Tensor:
    # tf.ensure_shape leaves an op behind, which StableHLO cannot take within a branch.
    tensor.set_shape(shape)
    return tensor
