"""Change the canvas size: separable filters whose taps are fixed when the program is traced."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from augviz.kernels import bits
from augviz.kernels.arrays import Array, Tensor, namespace
from augviz.kernels.matrices import affine
from augviz.kernels.pixels import Packed, Pixels
from augviz.kernels.warp import into_image, warp
from augviz.kernels.xla import barrier
from augviz.lazy import tf
from augviz.sizes import Size, centred, fit_layout, nearest_sources

PILLOW_BITS = 22


class Filter(NamedTuple):
    method: str = "bilinear"
    antialias: bool = True
    is_coarse: bool = False
    """For uint8, whether its weights are rounded to 16 bits, in place of Pillow's 22."""

    def at(self, scale: Array) -> tuple[Array, Callable[[Array], Array]]:
        """Its reach in source pixels, and its weight at a distance."""
        xp, one = namespace(scale), 0 * scale + 1
        widening = xp.maximum(scale, one) if self.antialias else one
        if self.method == "nearest":
            return one / 2, lambda distance: 0 * distance + 1
        if self.method == "area":
            reach = (scale + 1) / 2
            return reach, lambda distance: xp.clip(reach - distance, 0, xp.minimum(scale, one))
        if self.method == "bicubic":
            return 2 * widening, lambda distance: _keys_cubic(distance / widening)
        return widening, lambda distance: xp.maximum(1 - distance * (1 / widening), 0)


FOR_CROPS = Filter(is_coarse=True)
"""As torchvision resizes uint8 tensors. SIMD does that in a quarter of Pillow's time."""


class _Taps(NamedTuple):
    """For each output position, the source positions and their weights, both [K, length]."""

    source: np.ndarray
    weight: np.ndarray


def place(
    pixels: Pixels, size: Size, offset: tuple[int, int], fill: Tensor, border: str = "constant"
) -> Pixels:
    """Put the image's top left corner at `offset` on a new canvas, cutting what overhangs."""
    (top, left), (height, width) = offset, size
    if border != "constant":
        shift = [into_image(affine(x=-left, y=-top), pixels.size)]
        return warp(pixels, shift, fill, nearest=True, upright=True, size=size, border=border)
    kept = pixels.moved(lambda w: w[:, max(-top, 0) : height - top, max(-left, 0) : width - left])
    top, left = max(top, 0), max(left, 0)
    margins = [[0, 0], [top, height - top - kept.size[0]], [left, width - left - kept.size[1]]]
    pairs = zip(kept.words, pixels.plain(fill).words, strict=True)
    return pixels.holding(tf.pad(word, margins, constant_values=grey) for word, grey in pairs)


def resize(pixels: Pixels, size: Size, method: str, antialias: bool) -> Pixels:
    """Resize as `tf.image.resize` does."""
    method = "nearest" if pixels.is_discrete else method
    down, across = (_taps(*ends, method, antialias) for ends in zip(pixels.size, size, strict=True))
    if method == "nearest":
        lines = pixels.moved(lambda word: tf.gather(word, down.source[0], axis=1)).settled()
        return lines.moved(lambda word: tf.gather(word, across.source[0], axis=2))
    return pixels.map(lambda plane: _filter(_filter(plane, down, 1), across, 2))


def fit(pixels: Pixels, size: Size, mode: str, fill: Tensor, border: str = "constant") -> Pixels:
    """Bring a batch to `size` with antialiasing, by cropping, padding or stretching."""
    if pixels.size == size:
        return pixels
    kept, scaled = fit_layout(pixels.size, size, mode)
    pixels = place(pixels, kept, centred(pixels.size, kept), fill)
    if isinstance(pixels, Packed):
        pixels = _resize_like_pillow(pixels, scaled)
    else:
        pixels = resize(pixels, scaled, "bilinear", antialias=True)
    return place(pixels, size, centred(scaled, size), fill, border).settled()


def _resize_like_pillow(pixels: Packed, size: Size) -> Packed:
    """Pillow's bilinear resize to the bit.

    The app can then fit photos of any size with Pillow, compiling nothing, and still show the
    pixels that `apply` gives.
    """
    for axis in (2, 1):
        index, weight = _taps(pixels.size[axis - 1], size[axis - 1], "bilinear", antialias=True)
        taps = _Taps(index, (weight * 2**PILLOW_BITS + 0.5).astype(np.uint32))
        sums = (_filter(level, taps, axis) for level in pixels.levels)
        rounded = (bits.right(total + 2 ** (PILLOW_BITS - 1), PILLOW_BITS) for total in sums)
        pixels = pixels.with_levels(tf.minimum(level, 255) for level in rounded).settled()
    return pixels


def _filter(plane: Tensor, taps: _Taps, axis: int) -> Tensor:
    # Filtering always runs down the lines, where a tap is one contiguous read.
    lines = barrier(plane if axis == 1 else tf.transpose(plane, [0, 2, 1]))
    weight = tf.constant(taps.weight[:, :, None].astype(plane.dtype.as_numpy_dtype))
    if len(taps.source) > 32:  # too many to write out
        total = tf.reduce_sum(tf.gather(lines, taps.source, axis=1) * weight, axis=1)
    else:
        total = sum(tf.gather(lines, at, axis=1) * weight[k] for k, at in enumerate(taps.source))
    return total if axis == 1 else tf.transpose(barrier(total), [0, 2, 1])


def _taps(source: int, target: int, method: str, antialias: bool) -> _Taps:
    scale = source / target
    if method == "nearest":
        return _Taps(nearest_sources(source, target)[None], np.ones((1, target)))
    reach, profile = Filter(method, antialias).at(scale)
    centres = (np.arange(target) + 0.5) * scale
    index = np.floor(centres - reach + 0.5) + np.arange(np.ceil(2 * reach))[:, None]
    weight = profile(np.abs(index + 0.5 - centres)) * ((index >= 0) & (index < source))
    return _Taps(index.clip(0, source - 1).astype(np.int32), weight / weight.sum(axis=0))


def _keys_cubic(x: Array) -> Array:
    near, far = (1.5 * x - 2.5) * x * x + 1, ((2.5 - 0.5 * x) * x - 4) * x + 2
    xp = namespace(x)
    return xp.where(x < 1, near, xp.where(x < 2, far, 0 * x))
