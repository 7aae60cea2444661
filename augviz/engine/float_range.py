"""Float images of no stated range, where they have to work or fail without an error being raised.

`apply` asserts their range, but XLA drops assertions. Clipped to white, such images would train
without a sign. So levels of 0 to 255 are made to work, and anything else out of range gives NaN.
"""

from collections.abc import Mapping
from typing import Any

from augviz.engine.inputs import as_tensor, lie_near
from augviz.engine.labels.flow import FRAME_B
from augviz.kernels.arrays import Tensor
from augviz.lazy import tf

_DARKEST_WHITE = 16
"""Standardised images reach about 3, and must not pass for levels."""


def implied_white(images: Tensor) -> Tensor:
    """255 if the batch can only be levels, and otherwise 1. Resizing overshoots a little."""
    lowest, highest = (tf.cast(f(images), tf.float32) for f in (tf.reduce_min, tf.reduce_max))
    return tf.where((highest > _DARKEST_WHITE) & (lowest > -highest / 4), 255.0, 1.0)


def poison(images: Tensor, value_range: tuple[float, float]) -> Tensor:
    """A factor of 1, or of NaN if the images are out of range."""
    return tf.where(lie_near(images, *value_range), 1.0, float("nan"))


def frames_times(batch: Mapping[str, Any], factor: Tensor) -> dict[str, Any]:
    frames = (key for key in ("images", FRAME_B) if batch.get(key) is not None)
    tensors = {key: as_tensor(batch[key], key) for key in frames}
    return {**batch, **{key: t * tf.cast(factor, t.dtype) for key, t in tensors.items()}}
