"""Kernels that warp an image one line at a time: find each pixel's source, and then read it."""

from typing import Any

import numpy as np
from numba import carray

from augviz.backends.numba.compiling import jitted
from augviz.backends.numba.coordinates import (
    AFFINE,
    TRANSFORM,
    UNFOLDED,
    WINDOW,
    fold,
    follow_chain,
    locate,
    nudge_for,
)
from augviz.backends.numba.fills import clamp_to_int, fill_run, scale_planes, span_within
from augviz.backends.numba.interpolate import LANES, ONE_DOWN, read_bilinear, read_nearest
from augviz.backends.numba.lanes import Buffer, Lanes, compiled_range, on_lanes
from augviz.backends.numba.memory import copy_run, flat_view, pointer_to


@on_lanes
def _reverse_rgb(source: Buffer, stop: Lanes, target: Buffer, to: Lanes, count: Lanes) -> None:
    """Copy the RGB pixels before `stop` in reverse order, five (and a spare byte) at a time."""
    order = [*(1 + np.arange(15).reshape(5, 3)[::-1].ravel()), 0]
    for done in compiled_range(count * 3, 15):
        target.store(to + done, source.load(stop - done - 16, 16).take(order))


@on_lanes
def _centres(points: Buffer, capacity: Lanes, x: Lanes, y: Lanes) -> None:
    for at in compiled_range(capacity, LANES):
        points.store(at, at.astype(np.float32) + x + x.constant(np.arange(LANES)))
        points.store(capacity + at, y.spread(LANES))


@jitted
def _copy_lines(source: Any, target: Any, edges: Any, folded: Any, planes: Any, fill: Any) -> bool:
    """Try a fast path for flips and whole-pixel shifts, which only copy runs of pixels.

    `folded` holds the matrix and the box of a chain that does not rotate. Return False if the chain
    is not such a flip or shift.
    """
    (left, top, right, bottom), (height, width, channels) = edges, source.shape
    across, down, is_rgb = int(folded[0]), int(folded[4]), channels == 3 and source.itemsize == 1
    x, y = folded[0] / 2 + folded[2] - 0.5, folded[4] / 2 + folded[5] - 0.5
    if not (abs(folded[0]) == abs(folded[4]) == 1):
        return False
    if not (abs(x - np.rint(x)) + abs(y - np.rint(y)) < 0.5 / ONE_DOWN and abs(x) + abs(y) < 1e9):
        return False
    column, row = int(np.rint(x)), int(np.rint(y))
    flat, output = flat_view(source), flat_view(target)
    for line in range(top, bottom):
        (first, stop), own = span_within(planes, line, left, right), row + down * line
        one, other = column + across * first, column + across * (stop - 1)
        is_clamped = not (
            max(folded[9] - 0.5, 0) <= min(one, other) <= max(one, other) < min(folded[11], width)
            and max(folded[10] - 0.5, 0) <= own < min(folded[12], height)
        )
        if first < stop and is_clamped:
            return False
        start, to, done = (own * width + one) * channels, line * target.shape[1] * channels, 0
        fill_run(output, to + left * channels, to + first * channels, fill)
        fill_run(output, to + stop * channels, to + right * channels, fill)
        to, count = to + first * channels, stop - first
        if across == 1:
            copy_run(output, to, flat, start, count * channels)
            continue
        if is_rgb and count:
            done = (count - 1) // 5 * 5
            _reverse_rgb(flat.view(np.uint8), start + 3, output.view(np.uint8), to, done)
        for channel in range(channels):
            for at in range(done * channels, count * channels, channels):
                output[np.uint64(to + channel + at)] = flat[np.uint64(start + channel - at)]
    return True


@jitted
def _warp(
    source: Any, target: Any, edges: Any, given: Any, fill: Any, options: Any, shifts: Any
) -> None:
    """Warp the source into the part of the target that lies between the `edges`."""
    (left, top, right, bottom), (nearest, border) = edges, options
    (height, width, channels), nudge = source.shape, nudge_for(source.shape[0], source.shape[1])
    folded, sides = np.empty(13), np.empty(len(given) // TRANSFORM * 12)
    kind = UNFOLDED if len(shifts) else fold(given, border, nudge, folded[:9], folded[9:], sides)
    planes = sides[: len(sides) if kind != UNFOLDED and border == 0 else 0]
    scale_planes(planes)
    is_upright = kind == AFFINE and folded[1] == folded[3] == 0
    if is_upright and _copy_lines(source, target, edges, folded, planes, fill):
        return
    flat, output = flat_view(source), flat_view(target)
    capacity = (right - left + LANES) // LANES * LANES
    points, taps = np.empty(2 * capacity, np.float32), np.empty(3 * capacity, np.int32)
    inside, line = np.empty(capacity, np.int32), np.empty((capacity + 2) * channels, target.dtype)
    chain, straight, earlier = given.astype(np.float32), np.empty(10), (np.int32(-1), 0, 0)
    for at in range(4):
        straight[3 + at % 3] = folded[at % 3 * 3]
        straight[6 + at] = folded[9 + at] if kind != UNFOLDED else np.inf if at > 1 else -np.inf
        for edge in range(WINDOW + at, len(chain), TRANSFORM):
            chain[edge] = given[edge] - nudge
    for y in range(top, bottom):
        (first, stop), to = span_within(planes, y, left, right), y * target.shape[1] * channels
        count = stop - first
        if kind == UNFOLDED:
            _centres(points, capacity, np.float32(left + 0.5), np.float32(y + 0.5))
            for axis in range(len(shifts) // 5):
                _shift(points[axis * capacity : axis * capacity + count], shifts[5 * axis :], y)
            follow_chain(points, inside, chain, border)
        else:
            for at in range(3):
                xx, xy, x0 = folded[3 * at], folded[3 * at + 1], folded[3 * at + 2]
                straight[at] = xx * (first + 0.5) + xy * (y + 0.5) + x0
        locate(kind, nearest, points, taps, capacity, count, height, width, straight)
        if not nearest:
            read_bilinear(flat, source.shape, taps, points, count, line)
        elif not is_upright or earlier != (taps[0], first, stop):  # else reuse `line`
            earlier = taps[0], first, stop
            read_nearest(flat, channels, taps, count, line)
        if kind == UNFOLDED and border == 0:
            _fill_where_outside(line, channels, inside[:count], fill)
        fill_run(output, to + left * channels, to + first * channels, fill)
        copy_run(output, to + first * channels, line, 0, count * channels)
        fill_run(output, to + stop * channels, to + right * channels, fill)


@jitted
def _fill_where_outside(line: Any, channels: int, inside: Any, fill: Any) -> None:
    missing = np.int32(len(inside))
    for at in range(len(inside)):
        missing = np.int32(missing - inside[at])
    stop = len(inside)
    while stop and not inside[stop - 1]:  # fill is mostly at the ends, so start there
        stop, missing = stop - 1, missing - 1
    fill_run(line, stop * channels, len(inside) * channels, fill)
    at = 0
    while missing:
        first = at
        while not inside[at]:
            at, missing = at + 1, missing - 1
        fill_run(line, first * channels, at * channels, fill)
        at += 1


@jitted
def _shift(points: Any, field: Any, y: int) -> None:
    """Add a displacement field to the points of line `y`.

    `field` holds the addresses of the factors for lines and for columns, and then their shapes.
    """
    terms, height, width = int(field[2]), int(field[3]), int(field[4])
    down = carray(pointer_to(field[0]), (terms, height), np.float32)
    across = carray(pointer_to(field[1]), (terms, width), np.float32)
    total = np.zeros(min(len(points), width), np.float32)
    for term in range(terms):
        factor, wave = down[term, min(y, height - 1)], across[term]
        for x in range(len(total)):
            total[x] += factor * wave[x]
    for x in range(len(total)):
        points[x] += total[x]


@jitted
def warp(source: Any, target: Any, numbers: Any) -> bool:
    """Warp an image.

    `numbers` holds the fill, whether to take the nearest pixel, the border, how many numbers
    describe the shifts, those numbers, and the chain of transforms.
    """
    edges, first = (np.int64(0), np.int64(0), target.shape[1], target.shape[0]), 4 + int(numbers[3])
    fill, options = target.dtype.type(numbers[0]), (numbers[1] > 0, int(numbers[2]))
    _warp(source, target, edges, numbers[first:], fill, options, numbers[4:first])
    return True


@jitted
def tile(source: Any, target: Any, numbers: Any) -> bool:
    """Arrange several images in a mosaic.

    `numbers` holds the fill, whether to take the nearest pixel, and each image's address and
    transform.
    """
    (height, width, _), fill = target.shape, target.dtype.type(numbers[0])
    fill_run(flat_view(target), 0, target.size, fill)
    for at in range(2, len(numbers), 1 + TRANSFORM):
        other = carray(pointer_to(numbers[at]), source.shape, source.dtype)
        chain = numbers[at + 1 : at + 1 + TRANSFORM]
        left = clamp_to_int(np.ceil((chain[9] - chain[2]) / chain[0] - 0.5), 0, width)
        top = clamp_to_int(np.ceil((chain[10] - chain[5]) / chain[4] - 0.5), 0, height)
        right = clamp_to_int(np.ceil((chain[11] - chain[2]) / chain[0] - 0.5), 0, width)
        bottom = clamp_to_int(np.ceil((chain[12] - chain[5]) / chain[4] - 0.5), 0, height)
        if left < right and top < bottom:
            options = numbers[1] > 0, np.int64(1)
            _warp(other, target, (left, top, right, bottom), chain, fill, options, numbers[:0])
    return True
