"""The XLA operations that TensorFlow's public API lacks, taken from its private API."""

import tensorflow as tf
from tensorflow.compiler.tf2xla.python import xla
from tensorflow.python.ops import control_flow_util

from augviz.maths.xp import Tensor


def is_compiling() -> bool:
    """Whether XLA will compile the graph that is being traced. If so, every shape must be fixed."""
    graph = None if tf.executing_eagerly() else tf.compat.v1.get_default_graph()
    return bool(graph and control_flow_util.GraphOrParentsInXlaContext(graph))


def barrier(tensor: Tensor) -> Tensor:
    if not is_compiling():
        return tensor
    return _shaped(xla.optimization_barrier(tensor)[0], tensor.shape)


def slice_at(tensor: Tensor, start: Tensor, length: int, axis: int = 0) -> Tensor:
    """Take a slice of fixed length whose start is known only at run time."""
    if isinstance(start, int) or not is_compiling():
        return tensor[(*[slice(None)] * axis, slice(start, start + length))]
    starts, shape = [0] * tensor.shape.rank, tensor.shape.as_list()
    starts[axis], shape[axis] = start, length
    sides = [tf.shape(tensor)[n] if side is None else side for n, side in enumerate(shape)]
    return _shaped(xla.dynamic_slice(tensor, tf.stack(starts), sides), shape)


def with_row(tensor: Tensor, row: Tensor, part: Tensor) -> Tensor:
    """Replace one row of a tensor, which XLA does in place."""
    starts = tf.stack([row, *[0] * (tensor.shape.rank - 1)])
    return _shaped(xla.dynamic_update_slice(tensor, part, starts), tensor.shape)


def _shaped(tensor: Tensor, shape: tf.TensorShape | list[int]) -> Tensor:
    # tf.ensure_shape leaves an op behind, which StableHLO cannot take within a branch.
    tensor.set_shape(shape)
    return tensor
