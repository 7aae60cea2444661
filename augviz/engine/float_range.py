"""Float images of no stated range, where they have to work or fail without an error being raised.

`apply` asserts their range, but XLA drops assertions. Clipped to white, such images would train
without a sign. So levels of 0 to 255 are made to work, and anything else out of range gives NaN.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from augviz.engine.inputs import as_array, lie_near
from augviz.engine.labels.spatial import FRAME_B
from augviz.maths import xp
from augviz.maths.xp import Array

_DARKEST_WHITE = 16
"""Standardised images reach about 3, and must not pass for levels."""


def implied_white(images: Array) -> Array:
    """255 if the batch can only be levels, and otherwise 1. Resizing overshoots a little."""
    lowest, highest = (xp.asarray(f(images), np.float32) for f in (xp.min, xp.max))
    return xp.where(
        (highest > _DARKEST_WHITE) & (lowest > -highest / 4), np.float32(255), np.float32(1)
    )


def poison(images: Array, value_range: tuple[float, float]) -> Array:
    """A factor of 1, or of NaN if the images are out of range."""
    return xp.where(lie_near(images, *value_range), np.float32(1), np.float32("nan"))


def frames_times(batch: Mapping[str, Any], factor: Array) -> dict[str, Any]:
    frames = (key for key in ("images", FRAME_B) if batch.get(key) is not None)
    tensors = {key: as_array(batch[key], key, keeps_device=True) for key in frames}
    return {**batch, **{key: t * xp.asarray(factor, xp.type_of(t)) for key, t in tensors.items()}}
