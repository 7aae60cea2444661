"""Hue and saturation changes on RGB planes, without a round trip through HSV."""

from augviz.maths import xp
from augviz.maths.xp import Array

Planes = list[Array]


def shift_hue(planes: Planes, turns: Array) -> Planes:
    """Rotate the hue by `turns` of the colour wheel, keeping the highest and lowest level."""
    if len(planes) == 1:
        return planes
    value, chroma = _value_and_chroma(planes)
    return [value - chroma * deficit for deficit in _deficits(planes, turns)]


def jitter(planes: Planes, turns: Array, saturation: Array, brightness: Array) -> Planes:
    """Rotate the hue, and scale the saturation and the value, each up to its maximum at most."""
    if len(planes) == 1:
        return [planes[0] * brightness]
    value, chroma = _value_and_chroma(planes)
    new_value = xp.minimum(value * brightness, 255.0)
    new_chroma = new_value * xp.minimum(chroma * saturation / xp.maximum(value, 1e-6), 1.0)
    return [new_value - new_chroma * deficit for deficit in _deficits(planes, turns)]


def _deficits(planes: Planes, turns: Array) -> Planes:
    """Return how far each channel is below the brightest at the new hue, as a fraction of the
    chroma.
    """
    (red, green, blue), (value, chroma) = planes, _value_and_chroma(planes)
    is_red, is_green = value == red, value == green
    slope = xp.where(is_red, green - blue, xp.where(is_green, blue - red, red - green))
    start = xp.where(is_red, 6 * turns, xp.where(is_green, 6 * turns + 2, 6 * turns + 4))
    sixths = start + slope / xp.maximum(chroma, 1e-6)
    sixths = sixths - 6 * xp.floor(sixths * (1 / 6))
    deficits = 2 - abs(sixths - 3), abs(sixths - 2) - 1, abs(sixths - 4) - 1
    return [xp.clip(deficit, 0.0, 1.0) for deficit in deficits]


def scale_saturation(planes: Planes, factor: Array) -> Planes:
    """Scale the HSV saturation, up to full saturation at most."""
    if len(planes) == 1:
        return planes
    value, chroma = _value_and_chroma(planes)
    gain = xp.minimum(factor, xp.maximum(value, 0.0) / xp.maximum(chroma, 1e-6))
    return [value - (value - plane) * gain for plane in planes]


def _value_and_chroma(planes: Planes) -> tuple[Array, Array]:
    red, green, blue = planes
    value = xp.maximum(xp.maximum(red, green), blue)
    return value, value - xp.minimum(xp.minimum(red, green), blue)
