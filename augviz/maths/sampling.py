"""The geometry of warps and the filter weights of resizes, which both back ends share.

A *tap* is a source pixel that an output pixel reads. As in Pillow, a point is either inside the
source or outside it, and taps near an edge are clamped to that edge. So the fill colour never
bleeds into the picture.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from augviz.maths import xp
from augviz.maths.xp import Array
from augviz.sizes import Size

EVERYWHERE = np.array([[-1e9, -1e9, 1e9, 1e9]])
"""The window that cuts nothing off."""
ACROSS_BITS, DOWN_BITS = 8, 12
"""The fractional bits of the horizontal and vertical weights with which a warp blends uint8."""
PILLOW_BITS = 22
MIRRORS = {"reflect": 0.0, "symmetric": 0.5}
"""How far beyond the outermost pixel centre each mirroring border reflects. The names are NumPy's.
"""
_HALF_IN = np.array([0.5, 0.5, -0.5, -0.5])


class Transform(NamedTuple):
    """One link in the chain that takes an output pixel back to its source: a matrix, then a window.

    A point outside `window` becomes fill, and a point inside it is clamped to `taps`. Both are [B,
    4]: left, top, right and bottom.
    """

    matrix: Array
    window: Array
    taps: Array


def into_image(matrix: Array, size: Size) -> Transform:
    """Return the last transform of a chain, whose window is the whole source image of `size`."""
    window = xp.columns((0, 0, size.width, size.height))
    return Transform(matrix, window, outermost_centres(window))


def outermost_centres(window: Array) -> Array:
    """Shrink a window by half a pixel on each side, to the centres of its outermost pixels."""
    return window + _HALF_IN


def tie_break(height: Array, width: Array) -> Array:
    """Return the offset that sends a point on a pixel boundary to the later pixel on any device.

    It is a few times float32's rounding error at the end of the longest side.
    """
    return 2.0**-21 * xp.maximum(xp.maximum(height, width), 64.0)


def followed(
    x: Array, y: Array, numbers: Sequence[Array], projective: bool, mirror: Array = None
) -> tuple[Array, Array, Array]:
    """Send points through a transform. Return their x and y, and whether they lie in its window.

    `numbers` holds the 17 numbers of its matrix, window and taps. If `mirror` is not negative,
    points are reflected back at that distance beyond the taps.
    """
    xx, xy, x0, yx, yy, y0, wx, wy, w0, left, top, right, bottom, *taps = numbers
    to_x, to_y = xx * x + (xy * y + x0), yx * x + (yy * y + y0)
    if projective:
        depth = wx * x + (wy * y + w0)
        to_x, to_y = to_x / depth, to_y / depth
    is_inside = (to_x >= left) & (to_x < right) & (to_y >= top) & (to_y < bottom)
    left, top, right, bottom = taps
    if mirror is not None:
        to_x = xp.where(mirror >= 0, _reflected(to_x, left - mirror, right + mirror), to_x)
        to_y = xp.where(mirror >= 0, _reflected(to_y, top - mirror, bottom + mirror), to_y)
    return clamped(to_x, left, right), clamped(to_y, top, bottom), is_inside


def clamped(values: Array, low: Array, high: Array) -> Array:
    """Clamp values between `low` and `high`. NaN becomes `low`."""
    values = xp.where(values > low, values, low)
    return xp.where(values < high, values, high)


def _reflected(values: Array, low: Array, high: Array) -> Array:
    """Reflect values back and forth until they lie between `low` and `high`."""
    offset, length = values - low, high - low
    period = xp.where(length > 0, 2 * length, 1 + 0 * length)
    back = high - abs(offset - period * xp.floor(offset / period) - length)
    return xp.where((offset >= 0) & (offset <= length), values, back)


class Filter(NamedTuple):
    """A filter for resizing: "nearest", "bilinear", "bicubic" or "area"."""

    method: str = "bilinear"
    antialias: bool = True
    bits: int = PILLOW_BITS
    """The precision of the weights for uint8: Pillow's 22 bits, torchvision's 16, or 0 for floats.

    With integer weights, the pixels are also rounded between the horizontal and the vertical pass.
    """

    def reach(self, scale: Array) -> Array:
        """Return the filter's radius in source pixels, if an output pixel spans `scale`."""
        if self.method == "nearest":
            return 0 * scale + 0.5
        if self.method == "area":
            return (scale + 1) / 2
        return (2 if self.method == "bicubic" else 1) * self._widening(scale)

    def weight(self, distance: Array, scale: Array) -> Array:
        if self.method == "nearest":
            return 0 * distance + 1
        if self.method == "area":
            return xp.clip(self.reach(scale) - distance, 0.0, xp.minimum(scale, 1.0))
        if self.method == "bicubic":
            return _keys_cubic(distance / self._widening(scale))
        return xp.maximum(1 - distance * (1 / self._widening(scale)), 0.0)

    def _widening(self, scale: Array) -> Array:
        return xp.maximum(scale, 1.0) if self.antialias else 0 * scale + 1


def _keys_cubic(x: Array) -> Array:
    near, far = (1.5 * x - 2.5) * x * x + 1, ((2.5 - 0.5 * x) * x - 4) * x + 2
    return xp.where(x < 1, near, xp.where(x < 2, far, 0 * x))


class Tile(NamedTuple):
    """The part of each image that a resize reads, and the size of the result. Pairs are (x, y)."""

    region: Array
    """[B, 2, 2]: the first pixel that may be read, and the one just past the last."""
    box: Array
    """[B, 2, 2]: the corners of what is resized, counted from the region's first pixel."""
    count: Array
    """[B, 2]: the width and height of the result."""
