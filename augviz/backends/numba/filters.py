"""Kernels that read each pixel's neighbours: blur, weighted sums and the median.

They read from a ring buffer that holds the nearby lines of the image, padded with margins.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from augviz.backends.numba.compiling import jitted
from augviz.backends.numba.fills import clamp_to_int
from augviz.backends.numba.formulas import as_bytes
from augviz.backends.numba.lanes import Buffer, Lanes, Variable, compiled_range, on_lanes
from augviz.backends.numba.memory import copy_run, flat_view
from augviz.backends.numba.tones import mirrored
from augviz.maths import xp

_VECTOR_LENGTH = 32


@jitted
def _pad_line(padded: Any, to: int, source: Any, y: int, margin: int, reflects: bool) -> None:
    (height, width, channels), flat = source.shape, flat_view(source)
    start = (mirrored(y, height) if reflects else min(max(y, 0), height - 1)) * width * channels
    copy_run(padded, to + margin * channels, flat, start, width * channels)
    for beyond in range(1, margin + 1):
        for x in (-beyond, width - 1 + beyond):
            own = start + (mirrored(x, width) if reflects else min(max(x, 0), width - 1)) * channels
            for channel in range(channels):
                padded[to + (margin + x) * channels + channel] = flat[own + channel]


@jitted
def _line_buffers(source: Any, margin: int) -> tuple[Any, int, Any]:
    """Allocate the ring buffer.

    Return it, the length of its lines, and a buffer for one result line.
    """
    stride = (
        ((source.shape[1] + 2 * margin) * source.shape[2] + 2 * _VECTOR_LENGTH)
        // _VECTOR_LENGTH
        * _VECTOR_LENGTH
    )
    return np.zeros((2 * margin + 1) * stride, source.dtype), stride, np.empty(stride, source.dtype)


@jitted
def _advance_lines(lines: Any, starts: Any, source: Any, y: int, reflects: bool) -> None:
    """Load the lines around `y`, and set `starts` to where each one begins in the ring buffer."""
    count = len(starts)
    stride, margin = len(lines) // count, count // 2
    for own in range(y + margin if y else -margin, y + margin + 1):
        _pad_line(lines, (own + margin) % count * stride, source, own, margin, reflects)
    for number in range(count):
        starts[number] = (y + number) % count * stride


def _floats(stored: Lanes) -> Lanes:
    return stored if stored.dtype.kind == "f" else stored.astype(np.int32).astype(np.float32)


def _store(line: Buffer, at: Lanes, total: Lanes, limits: Buffer) -> None:
    low, high = (limits.load(n).astype(np.float32) for n in (0, 1))
    line.store(at, as_bytes(total) if line.dtype == np.uint8 else xp.clip(total, low, high))


@on_lanes
def _blur_line(lines: Buffer, starts: Buffer, weights: Buffer, reach: Lanes, *given: Any) -> None:
    middle, length, channels, line, limits = given
    for at in compiled_range(length + 2 * reach * channels, _VECTOR_LENGTH):
        total = Variable(
            _floats(lines.load(starts.load(reach) + at, _VECTOR_LENGTH)) * weights.load(0)
        )
        for tap in compiled_range(reach):
            above, below = (
                lines.load(starts.load(own) + at, _VECTOR_LENGTH)
                for own in (reach - 1 - tap, reach + 1 + tap)
            )
            if lines.dtype == np.uint8:
                above, below = above.astype(np.int32), below.astype(np.int32)
            total.add(_floats(above + below) * weights.load(tap + 1))
        middle.store(at, total.get())
    for at in compiled_range(length, _VECTOR_LENGTH):
        centre = at + reach * channels
        total = Variable(middle.load(centre, _VECTOR_LENGTH) * weights.load(0))
        for tap in compiled_range(reach):
            left, right = (
                middle.load(centre + way * (tap + 1) * channels, _VECTOR_LENGTH) for way in (-1, 1)
            )
            total.add((left + right) * weights.load(tap + 1))
        _store(line, at, total.get(), limits)


@jitted
def blur(source: Any, target: Any, numbers: Any) -> bool:
    """Apply a separable blur.

    `numbers` holds black, white and the weights from the middle outwards.
    """
    (height, width, channels), weights = source.shape, numbers[2:].astype(np.float32)
    reach = len(weights) - 1
    while reach and weights[reach] < 1e-7:
        reach -= 1
    (lines, stride, line), length = _line_buffers(source, reach), width * channels
    starts, middle = np.empty(2 * reach + 1, np.int64), np.zeros(stride, np.float32)
    for y in range(height):
        _advance_lines(lines, starts, source, y, True)
        _blur_line(lines, starts, weights, reach, middle, length, channels, line, numbers)
        copy_run(flat_view(target), y * length, line, 0, length)
    return True


@on_lanes
def _sum_line(lines: Buffer, places: Buffer, weights: Buffer, count: Lanes, *given: Any) -> None:
    length, line, limits = given
    for at in compiled_range(length, _VECTOR_LENGTH):
        total = Variable(count.constant([0] * _VECTOR_LENGTH, np.float32))
        for tap in compiled_range(count):
            total.add(
                _floats(lines.load(places.load(tap) + at, _VECTOR_LENGTH)) * weights.load(tap)
            )
        _store(line, at, total.get(), limits)


@jitted
def sum_taps(source: Any, target: Any, numbers: Any) -> bool:
    """Replace each pixel by a weighted sum of its neighbours.

    `numbers` holds black, white, the largest offset, whether the outermost pixels stay as they are,
    the offsets, and the weights.
    """
    (height, width, channels), most, total = source.shape, int(numbers[2]), (len(numbers) - 4) // 3
    offsets, weights = np.empty((total, 2), np.int64), np.empty(total, np.float32)
    count = reach = np.int64(0)
    for tap in range(total):
        weight = numbers[4 + 2 * total + tap]
        if weight != 0:
            for axis in range(2):
                offsets[count, axis] = clamp_to_int(numbers[4 + 2 * tap + axis], -most, most)
                reach = max(reach, abs(offsets[count, axis]))
            weights[count], count = weight, count + 1
    (lines, _, line), length = _line_buffers(source, reach), width * channels
    starts, places = np.empty(2 * reach + 1, np.int64), np.empty(total, np.int64)
    flat, output = flat_view(source), flat_view(target)
    for y in range(height):
        _advance_lines(lines, starts, source, y, True)
        for tap in range(count):
            places[tap] = starts[reach + offsets[tap, 1]] + (reach + offsets[tap, 0]) * channels
        _sum_line(lines, places, weights, count, length, line, numbers)
        copy_run(output, y * length, line, 0, length)
        if numbers[3]:
            kept = length if y == 0 or y == height - 1 else channels
            for start in (y * length, (y + 1) * length - kept):
                copy_run(output, start, flat, start, kept)
    return True


def _sorting_network(count: int) -> Iterator[tuple[int, int]]:
    """Yield the pairs of indices to compare and swap, by Batcher's merge exchange."""
    top = part = 1 << (count - 1).bit_length() - 1
    while part:
        limit, wanted, distance = top, 0, part
        while distance:
            yield from ((n, n + distance) for n in range(count - distance) if n & part == wanted)
            distance, limit, wanted = limit - part, limit // 2, part
        part //= 2


def _sorted(values: list[Lanes]) -> list[Lanes]:
    """Sort with a network. The compiler drops each comparison whose result is never used."""
    for one, other in _sorting_network(len(values)):
        pair = values[one], values[other]
        values[one], values[other] = xp.minimum(*pair), xp.maximum(*pair)
    return values


def _median_line(radius: int, lines: Buffer, starts: Buffer, ranks: Buffer, *given: Any) -> None:
    """Compute one line of medians. Each column is sorted once, for all the squares it is in."""
    stride, length, channels, line = given
    side, lanes = 2 * radius + 1, _VECTOR_LENGTH // lines.dtype.itemsize
    firsts = [starts.load(y) for y in range(side)]
    for at in compiled_range(stride, lanes):
        for rank, own in enumerate(_sorted([lines.load(first + at, lanes) for first in firsts])):
            ranks.store(rank * stride + at, own)
    for at in compiled_range(length, lanes):
        rows = (
            _sorted([ranks.load(y * stride + x * channels + at, lanes) for x in range(side)])
            for y in range(side)
        )
        # In a square that is sorted both ways, the median lies near one diagonal.
        candidates = [
            own
            for y, row in enumerate(rows)
            for x, own in enumerate(row)
            if max((y + 1) * (x + 1), (side - y) * (side - x)) <= side * side // 2 + 1
        ]
        line.store(at, _sorted(candidates)[len(candidates) // 2])


def _median_kernel(radius: int) -> Any:
    median_line = on_lanes(partial(_median_line, radius))

    def median(source: Any, target: Any, _: Any) -> bool:
        (lines, stride, line), (height, width, channels) = (
            _line_buffers(source, radius),
            source.shape,
        )
        starts, ranks, length = np.empty(2 * radius + 1, np.int64), lines.copy(), width * channels
        for y in range(height):
            _advance_lines(lines, starts, source, y, False)
            median_line(lines, starts, ranks, stride, length, channels, line)
            copy_run(flat_view(target), y * length, line, 0, length)
        return True

    median.__name__ = median.__qualname__ = f"median_{radius}"
    return jitted(median)


MEDIANS = {radius: _median_kernel(radius) for radius in range(1, 5)}
