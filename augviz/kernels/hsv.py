"""Hue and saturation changes on RGB planes, without a round trip through HSV."""

from functools import reduce

from augviz.kernels.arrays import Tensor
from augviz.lazy import tf

Planes = list[Tensor]


def shift_hue(planes: Planes, turns: Tensor) -> Planes:
    """Turn the hue, keeping each pixel's brightest and darkest level."""
    if len(planes) == 1:
        return planes
    red, green, blue = planes
    value, chroma = _value_and_chroma(planes)
    scale = 1 / tf.maximum(chroma, 1e-6)
    sixths = 6 * turns + tf.where(
        tf.equal(value, red),
        (green - blue) * scale,
        tf.where(tf.equal(value, green), (blue - red) * scale + 2, (red - green) * scale + 4),
    )

    def channel(peak: int) -> Tensor:
        offset = sixths - peak
        distance = tf.abs(offset - 6 * tf.floor(offset / 6 + 0.5))
        return value - chroma * tf.clip_by_value(distance - 1, 0.0, 1.0)

    return [channel(peak) for peak in (0, 2, 4)]


def scale_saturation(planes: Planes, factor: Tensor) -> Planes:
    """Scale HSV saturation, up to full."""
    if len(planes) == 1:
        return planes
    value, chroma = _value_and_chroma(planes)
    gain = tf.minimum(factor, tf.maximum(value, 0.0) / tf.maximum(chroma, 1e-6))
    return [value - (value - plane) * gain for plane in planes]


def scale_value(planes: Planes, factor: Tensor) -> Planes:
    """Scale the brightest level, up to white, and the others with it."""
    gain = tf.minimum(factor, 255 / tf.maximum(reduce(tf.maximum, planes), 1e-6))
    return [plane * gain for plane in planes]


def _value_and_chroma(planes: Planes) -> tuple[Tensor, Tensor]:
    red, green, blue = planes
    value = tf.maximum(tf.maximum(red, green), blue)
    return value, value - tf.minimum(tf.minimum(red, green), blue)
