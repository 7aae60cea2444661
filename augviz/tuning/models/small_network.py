"""The small network: four convolutions, the last two with squeeze-and-excite gates.

Stored searches hold its weights and scores. A change to the network or to its training therefore
needs a new version of the search format.
"""

from __future__ import annotations

from typing import Any

from augviz.runtime.lazy import keras
from augviz.sizes import Size

_CONVOLUTIONS = ((32, 4, 2), (48, 3, 2), (64, 3, 2), (64, 3, 1))
"""Each layer's filters, kernel size and stride. Striding is faster than pooling on a CPU."""
_FIRST_GATED = 2


def hard_sigmoid(x: Any) -> Any:
    """A hard sigmoid with a slope of 0.2. The one in Keras has a slope of 1/6."""
    return keras.ops.clip(0.2 * x + 0.5, 0, 1)


def network(size: Size, classes: int, seed: int) -> keras.Model:
    """Build the network, which maps images with values from 0 to 255 to logits."""
    seeds = iter(range(100 * seed, 100 * seed + 100))

    def start() -> dict[str, Any]:
        return {"kernel_initializer": keras.initializers.GlorotUniform(next(seeds))}

    images = keras.Input((*size, 3))
    x = keras.layers.Rescaling(1 / 64, -2)(images)
    for number, (filters, side, stride) in enumerate(_CONVOLUTIONS):
        x = keras.layers.Conv2D(filters, side, stride, "same", use_bias=False, **start())(x)
        x = keras.layers.ReLU()(keras.layers.BatchNormalization(momentum=0.9)(x))
        if number >= _FIRST_GATED:
            squeezed = keras.layers.GlobalAveragePooling2D(keepdims=True)(x)
            squeezed = keras.layers.Dense(filters // 4, "relu", **start())(squeezed)
            x *= keras.layers.Dense(filters, hard_sigmoid, **start())(squeezed)
    return keras.Model(
        images, keras.layers.Dense(classes, **start())(keras.layers.GlobalAveragePooling2D()(x))
    )
