"""Kernels that paint a level, or another image, over parts of an image."""

from typing import Any

import numpy as np
from numba import carray

from augviz.backends.numba.compiling import jitted
from augviz.backends.numba.memory import copy_run, flat_view, pointer_to


@jitted
def clamp_to_int(value: float, low: int, high: int) -> int:
    """Truncate a value to an integer between `low` and `high`. NaN becomes `low`."""
    return int(min(value, high)) if value > low else low


@jitted
def fill_run(target: Any, start: int, stop: int, value: Any) -> None:
    for at in range(np.uint64(start), np.uint64(stop)):
        target[at] = value


@jitted
def cover(_: Any, target: Any, numbers: Any) -> bool:
    """Paint over rectangles, with another image or with one value.

    `numbers` holds the other image's address or 0, the value to use if that is 0, and the
    rectangles.
    """
    (height, width, channels), flat = target.shape, flat_view(target)
    other, value = (
        carray(pointer_to(numbers[0]), flat.size, flat.dtype),
        flat.dtype.type(numbers[1]),
    )
    for at in range(2, len(numbers), 4):
        left = clamp_to_int(np.ceil(numbers[at] - 0.5), 0, width)
        right = clamp_to_int(np.ceil(numbers[at + 2] - 0.5), left, width)
        top = clamp_to_int(np.ceil(numbers[at + 1] - 0.5), 0, height)
        for line in range(top, clamp_to_int(np.ceil(numbers[at + 3] - 0.5), top, height)):
            start, count = (line * width + left) * channels, (right - left) * channels
            if numbers[0]:
                copy_run(flat, start, other, start, count)
            else:
                fill_run(flat, start, start + count, value)
    return True


@jitted
def fill_outside(_: Any, target: Any, numbers: Any) -> bool:
    """Paint the pixels that lie outside both a convex region and a rectangle.

    `numbers` holds the value to paint, the rectangle, and the half-planes of the region.
    """
    (height, width, channels), flat = target.shape, flat_view(target)
    value, (left, top, right, bottom) = flat.dtype.type(numbers[0]), _edges(numbers, height, width)
    planes = numbers[5:]
    scale_planes(planes)
    for line in range(height):
        first, stop = span_within(planes, line, 0, width)
        if top <= line < bottom and left < right:
            first, stop = (min(first, left), max(stop, right)) if first < stop else (left, right)
        fill_run(flat, line * width * channels, (line * width + first) * channels, value)
        fill_run(flat, (line * width + stop) * channels, (line + 1) * width * channels, value)
    return True


@jitted
def scale_planes(planes: Any) -> None:
    """Divide b and c of each half-plane (a, b, c) by |a|, so `span_within` need not divide."""
    for at in range(0, len(planes), 3):
        scale = 1 / max(abs(planes[at]), 1e-30)
        planes[at + 1], planes[at + 2] = planes[at + 1] * scale, planes[at + 2] * scale


@jitted
def span_within(planes: Any, line: int, left: int, right: int) -> tuple[int, int]:
    """Return the start and stop of the pixels on a line that are inside every half-plane."""
    low, high = float(left), float(right)
    for at in range(0, len(planes), 3):
        reach = planes[at + 1] * (line + 0.5) + planes[at + 2]
        low, high = (max(low, -reach), high) if planes[at] >= 0 else (low, min(high, reach))
    first = clamp_to_int(np.ceil(low - 0.5), left, right)
    return first, clamp_to_int(np.ceil(high - 0.5), first, right)


@jitted
def _edges(numbers: Any, height: int, width: int) -> tuple[int, int, int, int]:
    return (
        clamp_to_int(np.ceil(numbers[1] - 0.5), 0, width),
        clamp_to_int(np.ceil(numbers[2] - 0.5), 0, height),
        clamp_to_int(np.ceil(numbers[3] - 0.5), 0, width),
        clamp_to_int(np.ceil(numbers[4] - 0.5), 0, height),
    )
