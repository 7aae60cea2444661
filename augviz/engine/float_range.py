"""Handle float images of unknown range in graphs that cannot raise an error.

`apply` asserts that floats are in range, but XLA drops assertions. Images that are out of range
would then be clipped to white, and training would go on with no sign of trouble. So floats from 0
to 255 are detected and made to work, and any other input that is out of range gives NaN.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from augviz.engine.inputs import as_array, lie_near
from augviz.engine.labels.spatial import FRAME_B
from augviz.maths import xp
from augviz.maths.xp import Array

_DARKEST_WHITE = 16
"""The scale 0 to 255 is assumed only above this value. Standardised images reach about 3."""


def implied_white(images: Array) -> Array:
    """Return 255 if the batch must be on the scale 0 to 255, and otherwise 1.

    Slightly negative values are allowed, because resizing overshoots a little.
    """
    lowest, highest = (xp.asarray(f(images), np.float32) for f in (xp.min, xp.max))
    return xp.where(
        (highest > _DARKEST_WHITE) & (lowest > -highest / 4), np.float32(255), np.float32(1)
    )


def nan_if_out_of_range(images: Array, value_range: tuple[float, float]) -> Array:
    """Return a factor of 1, or of NaN if the images are out of range."""
    return xp.where(lie_near(images, *value_range), np.float32(1), np.float32("nan"))


def scale_images(batch: Mapping[str, Any], factor: Array) -> dict[str, Any]:
    """Multiply a batch's images, and its second frames if it has any, by a factor."""
    frames = (key for key in ("images", FRAME_B) if batch.get(key) is not None)
    tensors = {key: as_array(batch[key], key, keeps_device=True) for key in frames}
    return {**batch, **{key: t * xp.asarray(factor, xp.type_of(t)) for key, t in tensors.items()}}
