"""Kernels that resize a part of an image, first horizontally and then vertically.

With integer weights, the uint8 results match Pillow or torchvision bit for bit.
"""

from functools import partial
from typing import Any

import numpy as np
from numba import float64

from augviz.backends.numba.compiling import jitted
from augviz.backends.numba.fills import clamp_to_int
from augviz.backends.numba.lanes import (
    Buffer,
    Lanes,
    Variable,
    compiled_range,
    joined,
    on_lanes,
    pair_sums,
)
from augviz.backends.numba.memory import copy_run, flat_view
from augviz.maths import xp
from augviz.maths.sampling import PILLOW_BITS, Filter

METHODS = ("nearest", "bilinear", "bicubic", "area")
_FILTERS = [Filter(method, antialias) for method in METHODS for antialias in (False, True)]
_LOW_BITS = 11
"""A 22-bit weight is split into two halves of this many bits, so that each half fits an int16."""
_LINES, _VECTOR_LENGTH = 4, 32


def number_of(filter: Filter) -> int:
    return _FILTERS.index(Filter(filter.method, filter.antialias))


def _of_chosen(name: str, choice: Lanes, *given: Lanes) -> Lanes:
    result = getattr(_FILTERS[0], name)(*given)
    for number, filter in enumerate(_FILTERS[1:], start=1):
        result = xp.where(choice == number, getattr(filter, name)(*given), result)
    return result


_reach, _weight = (on_lanes(partial(_of_chosen, name), float64) for name in ("reach", "weight"))
_bilinear = on_lanes(Filter().weight, float64)


@jitted
def _taps(length: int, start: float, stop: float, count: int, filter: int) -> tuple[Any, Any]:
    """Return each output pixel's first source pixel, and its weights, padded to an even count."""
    start = min(start, length) if start > 0 else 0.0
    scale = ((min(stop, length) if stop > start else start) - start) / count
    reach = _reach(filter, scale)
    width = max(int(np.ceil(2 * reach)), 1)
    firsts, weights = np.empty(count, np.int64), np.zeros((count, width + width % 2))
    for at in range(count):
        centre = start + (at + 0.5) * scale
        lowest = int(np.floor(centre - reach + 0.5))
        if filter < 2:  # in float32, so that ties fall as they do in tf.image
            lowest = int(np.float32(start) + np.float32(at + 0.5) * np.float32(scale))
        first = firsts[at] = min(max(lowest, 0), length - 1)
        own, total = weights[at], 0.0
        for tap in range(max(min(lowest + width, length) - first, 1)):
            distance = abs(first + tap + 0.5 - centre)
            own[tap] = (
                _bilinear(distance, scale) if filter == 3 else _weight(filter, distance, scale)
            )
            total += own[tap]
        for tap in range(width if total else 0):
            own[tap] /= total
    return firsts, weights


@jitted
def _fixed_point(weights: Any, bits: int) -> tuple[Any, int, bool]:
    """Convert weights to fixed point.

    Return their low and high parts as int16, the number of fractional bits, and whether the high
    parts are used.
    """
    places, is_split, flat = PILLOW_BITS, bits == PILLOW_BITS, weights.reshape(-1)
    if not is_split:  # the most places with which the largest weight still fits
        places, largest = PILLOW_BITS - 1, 0.0
        for weight in flat:
            largest = max(largest, weight)
        while places > 1 and largest * (1 << places) + 0.5 >= 2**15:
            places -= 1
    parts = np.zeros((2, flat.size), np.int16)
    for at in range(flat.size):
        whole = int(flat[at] * (1 << places) + (0.5 if flat[at] > 0 else -0.5))
        parts[0, at] = whole & (1 << _LOW_BITS) - 1 if is_split else whole
        parts[1, at] = whole >> _LOW_BITS if is_split else 0
    return parts, places, is_split


class _Sums:
    """Running sums of vectors that hold pairs of levels, each multiplied by a pair of weights."""

    def __init__(self, count: int, is_split: bool, parts: Buffer, total: Lanes) -> None:
        self._parts, self._firsts = parts, [0, total][: 1 + is_split]
        zeros = total.constant([0] * 8, np.int32)
        self._sums = [[Variable(zeros) for _ in range(count)] for _ in self._firsts]

    def add(self, pairs: list[Lanes], at: Lanes) -> None:
        for first, sums in zip(self._firsts, self._sums, strict=True):
            weights = self._parts.load(at + first, 2).view(np.int32).spread(8).view(np.int16)
            for own, levels in zip(sums, pairs, strict=True):
                own.add(pair_sums(levels, weights))

    def levels(self, places: Lanes) -> Lanes:
        low, *high = (joined([each.get() for each in sums]) for sums in self._sums)
        total, places = low + (high[0] << _LOW_BITS) if high else low, places.astype(np.int32)
        rounded = (total + (places.constant(1) << places - 1)) >> places
        return xp.clip(rounded, 0, 255).astype(np.uint8)


def _across_rgb(
    is_split: bool, lines: Buffer, capacity: Lanes, narrow: Buffer, *given: Any
) -> None:
    """Resize four RGB lines horizontally. The next store overwrites each spare fourth byte."""
    to, stride, firsts, parts, count, taps, places = given
    spread = np.array([0, -1, 3, -1, 1, -1, 4, -1, 2, -1, 5, -1, -1, -1, -1, -1])
    for x in compiled_range(count):
        sums, first = _Sums(2, is_split, parts, count * taps), firsts.load(x)
        for tap in compiled_range(taps, 2):
            words = [lines.load(n * capacity + 3 * (first + tap), 8) for n in range(_LINES)]
            pixels = joined([word.view(np.uint64) for word in words]).view(np.uint8)
            orders = (
                np.where(spread < 0, 32, 8 * np.array([[n], [n + 2]]) + spread) for n in (0, 1)
            )
            sums.add([pixels.take(order).view(np.int16) for order in orders], x * taps + tap)
        results = sums.levels(places).view(np.uint32)
        for line, place in enumerate((0, 2, 1, 3)):
            narrow.store(to + line * stride + 3 * x, results.lane(place).view(np.uint8))


def _down(is_split: bool, narrow: Buffer, stride: Lanes, line: Buffer, *given: Any) -> None:
    first, parts, own, total, taps, places = given
    # Lanes stay within their half of a vector, where x86 interleaves them fastest.
    groups = np.arange(_VECTOR_LENGTH).reshape(2, 4, 4).transpose(1, 0, 2).reshape(4, 8)
    for at in compiled_range(stride, _VECTOR_LENGTH):
        sums = _Sums(4, is_split, parts, total)
        for tap in compiled_range(taps, 2):
            upper, lower = (
                narrow.load((first + tap + n) * stride + at, _VECTOR_LENGTH) for n in (0, 1)
            )
            both = [
                upper.take(np.stack([own, own + _VECTOR_LENGTH], axis=1), lower) for own in groups
            ]
            sums.add([each.astype(np.int16) for each in both], own + tap)
        line.store(at, sums.levels(places).take(np.argsort(groups.ravel())))


_across_coarsely, _across_finely = (on_lanes(partial(_across_rgb, own)) for own in (False, True))
_down_coarsely, _down_finely = (on_lanes(partial(_down, own)) for own in (False, True))


@jitted
def _resize_fixed_point(
    source: Any, target: Any, edges: Any, across: Any, down: Any, bits: int
) -> None:
    (left, top, right, _), (height, count, channels), flat = edges, target.shape, flat_view(source)
    (firsts, weights), (tops, downward) = across, down
    (parts, places, is_split), taps = _fixed_point(weights, bits), weights.shape[1]
    lowest, stop = tops[0], min(tops[-1] + downward.shape[1], edges[3] - top)
    stride, capacity = (
        (count * channels + _VECTOR_LENGTH) // _VECTOR_LENGTH * _VECTOR_LENGTH,
        (right - left + taps + 1) * channels,
    )
    narrow = np.empty((stop - lowest + downward.shape[1] + _LINES) * stride, np.uint8)
    lines = np.zeros(_LINES * capacity, np.uint8)
    for y in range(lowest, stop, _LINES):
        for line in range(min(_LINES, stop - y)):
            start = ((top + y + line) * source.shape[1] + left) * channels
            copy_run(lines, line * capacity, flat, start, (right - left) * channels)
        to = (y - lowest) * stride
        if channels != 3:
            for line in range(_LINES):
                own = narrow[to + line * stride :]
                _across_bands(lines[line * capacity :], own, channels, firsts, parts, places)
        elif is_split:
            _across_finely(lines, capacity, narrow, to, stride, firsts, parts, count, taps, places)
        else:
            _across_coarsely(
                lines, capacity, narrow, to, stride, firsts, parts, count, taps, places
            )
    (parts, places, _), taps = _fixed_point(downward, bits), downward.shape[1]
    result, output = np.empty(stride, np.uint8), flat_view(target)
    for y in range(height):
        first, total = tops[y] - lowest, height * taps
        if is_split:
            _down_finely(narrow, stride, result, first, parts, y * taps, total, taps, places)
        else:
            _down_coarsely(narrow, stride, result, first, parts, y * taps, total, taps, places)
        copy_run(output, y * count * channels, result, 0, count * channels)


@jitted
def _across_bands(
    line: Any, narrow: Any, channels: int, firsts: Any, parts: Any, places: int
) -> None:
    taps = parts.shape[1] // len(firsts)
    for x in range(len(firsts)):
        for channel in range(channels):
            total = 1 << places - 1
            for tap in range(taps):
                at = np.uint64(x * taps + tap)
                weight = parts[0, at] + (np.int64(parts[1, at]) << _LOW_BITS)
                total += weight * line[np.uint64((firsts[x] + tap) * channels + channel)]
            narrow[x * channels + channel] = min(max(total >> places, 0), 255)


@jitted
def _resize_floats(
    source: Any, target: Any, edges: Any, across: Any, down: Any, limits: Any
) -> None:
    """Resize with float weights. The vertical pass is vectorised, so it runs first."""
    (left, top, right, bottom), (height, count, channels) = edges, target.shape
    (firsts, weights), (tops, downward) = across, down
    weights, flat, output = weights.astype(np.float32), flat_view(source), flat_view(target)
    length, taps = (right - left) * channels, weights.shape[1]
    line, half = np.empty(length + taps * channels, np.float32), 0.5 * (source.itemsize == 1)
    for y in range(height):
        line[:] = 0
        for tap in range(min(downward.shape[1], bottom - top - tops[y])):
            start = ((top + tops[y] + tap) * source.shape[1] + left) * channels
            own, weight = flat[start : start + length], np.float32(downward[y, tap])
            for at in range(length):
                line[at] += weight * own[at]
        for x in range(count):
            for channel in range(channels):
                total, first = np.float32(0), firsts[x] * channels + channel
                for tap in range(taps):
                    total += weights[x, tap] * line[np.uint64(first + tap * channels)]
                place = np.uint64((y * count + x) * channels + channel)
                output[place] = min(max(total, limits[0]), limits[1]) + half


@jitted
def _prepared(source: Any, target: Any, numbers: Any) -> tuple[Any, Any, Any, bool]:
    """Return the region's edges, the horizontal and vertical taps, and whether nothing would
    change.
    """
    (height, width, _), filter = source.shape, clamp_to_int(numbers[8], 0, 7)
    left, top = clamp_to_int(numbers[0], 0, width - 1), clamp_to_int(numbers[1], 0, height - 1)
    right = clamp_to_int(numbers[2], left + 1, width)
    bottom = clamp_to_int(numbers[3], top + 1, height)
    across = _taps(right - left, numbers[4], numbers[6], target.shape[1], filter)
    down = _taps(bottom - top, numbers[5], numbers[7], target.shape[0], filter)
    is_all = (left, top, numbers[4], numbers[5], numbers[6], numbers[7]) == (
        0,
        0,
        0,
        0,
        width,
        height,
    )
    return (left, top, right, bottom), across, down, is_all and source.shape == target.shape


@jitted
def resample(source: Any, target: Any, numbers: Any) -> bool:
    """Resize with float weights. `numbers` holds the region, box, filter, bits, black and white."""
    edges, across, down, stays = _prepared(source, target, numbers)
    if not stays:
        _resize_floats(source, target, edges, across, down, (numbers[10], numbers[11]))
    return not stays


@jitted
def resample_levels(source: Any, target: Any, numbers: Any) -> bool:
    """Resize uint8 images as `resample` does, but with integer weights."""
    edges, across, down, stays = _prepared(source, target, numbers)
    if not stays:
        _resize_fixed_point(source, target, edges, across, down, int(numbers[9]))
    return not stays


@jitted
def resample_nearest(source: Any, target: Any, numbers: Any) -> bool:
    """Resize like `resample`, but copy the nearest pixel, for values that cannot be blended."""
    (left, top, _, _), (columns, _), (lines, _), _ = _prepared(source, target, numbers)
    for y in range(target.shape[0]):
        own, line = source[top + lines[y], left:], target[y]
        for x in range(target.shape[1]):
            for channel in range(target.shape[2]):
                line[x, channel] = own[np.uint64(columns[x]), channel]
    return True
