"""Let one piece of geometry serve both NumPy arrays on the host and tensors in a graph."""

from typing import Any, TypeAlias

import numpy as np

from augviz.lazy import tf

Tensor: TypeAlias = Any
"""TensorFlow has no types, and naming its class would load it."""

Array: TypeAlias = Any
"""A NumPy array or a tensor."""


def column(side: Array | int) -> Array | int:
    """One number for all rows, or one for each, in a form that broadcasts against [B, N]."""
    return side if isinstance(side, int) else side[:, None]


def take(values: Array, places: Array, axis: int = 0) -> Array:
    gather = np.take if namespace(values, places) is np else tf.gather
    return gather(values, places, axis=axis)


def namespace(*arrays: Array) -> Any:
    """NumPy, or TensorFlow's copy of its functions if any of these is a tensor."""
    return tf.experimental.numpy if any(isinstance(each, tf.Tensor) for each in arrays) else np
