"""The small network: four convolutions, the last two with squeeze-and-excite gates."""

from typing import Any

import keras
from keras import layers, ops

from augviz.sizes import Size

_CONVOLUTIONS = ((32, 4, 2), (48, 3, 2), (64, 3, 2), (64, 3, 1))
"""Filters, side and stride. Strides in place of pooling make it quick on a CPU."""
_FIRST_GATED = 2


def hard_sigmoid(x: Any) -> Any:
    """Keras's own has a slope of 1/6."""
    return ops.clip(0.2 * x + 0.5, 0, 1)


def network(size: Size, classes: int, seed: int) -> keras.Model:
    """From levels of 0 to 255 to logits."""
    seeds = iter(range(100 * seed, 100 * seed + 100))

    def start() -> dict[str, Any]:
        return {"kernel_initializer": keras.initializers.GlorotUniform(next(seeds))}

    images = keras.Input((*size, 3))
    x = layers.Rescaling(1 / 64, -2)(images)
    for number, (filters, side, stride) in enumerate(_CONVOLUTIONS):
        x = layers.Conv2D(filters, side, stride, "same", use_bias=False, **start())(x)
        x = layers.ReLU()(layers.BatchNormalization(momentum=0.9)(x))
        if number >= _FIRST_GATED:
            squeezed = layers.GlobalAveragePooling2D(keepdims=True)(x)
            squeezed = layers.Dense(filters // 4, "relu", **start())(squeezed)
            x *= layers.Dense(filters, hard_sigmoid, **start())(squeezed)
    return keras.Model(images, layers.Dense(classes, **start())(layers.GlobalAveragePooling2D()(x)))
