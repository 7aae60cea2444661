"""Image sizes, and the arithmetic of bringing one size to another."""

from typing import NamedTuple

import numpy as np

MAX_SIDE = 8192
"""The longest side that steps work on. Up to it, float32 coordinates are exact to 0.001 pixels."""
MAX_PREVIEW_SIDE = 2048


class Size(NamedTuple):
    height: int
    width: int

    def __str__(self) -> str:
        return f"{self.height}×{self.width}"

    @property
    def area(self) -> int:
        return self.height * self.width


def centred(size: Size, within: Size) -> tuple[int, int]:
    """Return the top and left that centre `size` on `within`. An odd pixel goes bottom right."""
    return int((within.height - size.height) / 2), int((within.width - size.width) / 2)


def fit_layout(source: Size, target: Size, fit: str) -> tuple[Size, Size]:
    """Return the size of the central part of `source` that `fit` keeps, and its scaled size."""
    if fit == "crop":
        return _largest_inside(source, shaped_like=target), target
    if fit == "pad":
        return source, _largest_inside(target, shaped_like=source)
    return source, target


def fit_mapping(source: Size, target: Size, fit: str) -> tuple[np.ndarray, np.ndarray]:
    """Return the scale and then the shift, each as (x, y), by which `fit` moves a point."""
    kept, scaled = fit_layout(source, target, fit)
    scale = np.divide(scaled, kept)
    return scale[::-1], (centred(scaled, target) - scale * centred(kept, source))[::-1]


def nearest_sources(source: int, target: int) -> np.ndarray:
    """Return the source index of each pixel when a line is resized by nearest neighbour."""
    # In float32, so that ties fall as they do in tf.image.
    centres = (np.arange(target, dtype=np.float32) + 0.5) * np.float32(source / target)
    return centres.astype(np.int32).clip(max=source - 1)


def _largest_inside(outer: Size, shaped_like: Size) -> Size:
    scale = min(outer.height / shaped_like.height, outer.width / shaped_like.width)
    return Size(*(max(1, round(side * scale)) for side in shaped_like))
