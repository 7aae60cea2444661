"""NumPy arrays in memory that TensorFlow can use as it is. A copy is a tenth of `apply`'s time."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from augviz.kernels.arrays import Array, Tensor
from augviz.lazy import tf

_ALIGNMENT = 64  # bytes
_WORTH_LENDING = 2**20
"""Fewer values are copied sooner than a tensor is made."""


class _NewTensor:
    """Lends its memory for writing, which is safe while nobody else has the tensor."""

    def __init__(self, shape: Sequence[int], dtype: tf.DType) -> None:
        with tf.device("CPU"):
            self.tensor = tf.raw_ops.Empty(shape=shape, dtype=dtype)
        layout = np.asarray(memoryview(self.tensor)).__array_interface__
        self.__array_interface__ = layout | {"data": (layout["data"][0], False)}


def for_argument(shape: Sequence[int], dtype: Any) -> np.ndarray:
    """An empty array that a program reads in place."""
    memory = np.empty(math.prod(shape) * np.dtype(dtype).itemsize + _ALIGNMENT, np.uint8)
    return np.ndarray(shape, dtype, memory, -memory.ctypes.data % _ALIGNMENT)


def for_result(shape: Sequence[int], dtype: tf.DType) -> np.ndarray:
    """An empty array that `to_tensor` need not copy."""
    if math.prod(shape) < _WORTH_LENDING or dtype not in (tf.uint8, tf.float32):
        return np.empty(shape, dtype.as_numpy_dtype)
    return np.asarray(_NewTensor(shape, dtype))


def padded(array: Any, shape: Sequence[int] | None, dtype: Any) -> np.ndarray:
    """With zeros at the end of each axis, if it has a shape to reach."""
    array = np.asarray(array, dtype, order="C")
    if shape is None or array.shape == tuple(shape):
        return array
    whole = np.zeros(shape, dtype)
    whole[tuple(map(slice, array.shape))] = array
    return whole


def to_tensor(array: Array) -> Tensor:
    owner = getattr(array, "base", None)
    return owner.tensor if isinstance(owner, _NewTensor) else tf.convert_to_tensor(array)
