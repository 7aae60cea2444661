"""Warp an image one line at a time: find each pixel's source, and then read it there."""

from typing import Any

import numpy as np
from numba import carray

from augviz.backends.numba.compiling import jitted
from augviz.backends.numba.covering import fill_run, scale_planes, span_within, whole_within
from augviz.backends.numba.interpolate import LANES, ONE_DOWN, read_bilinear, read_nearest
from augviz.backends.numba.lanes import Buffer, Lanes, on_lanes, steps
from augviz.backends.numba.memory import copy_run, flat_view, pointer_to
from augviz.backends.numba.routes import (
    AFFINE,
    TRANSFORM,
    UNFOLDED,
    WINDOW,
    fold,
    locate,
    nudge_for,
    travel,
)


@on_lanes
def _reverse_rgb(source: Buffer, stop: Lanes, target: Buffer, to: Lanes, count: Lanes) -> None:
    """The pixels before `stop`, last first, in blocks of five and one byte more."""
    order = [*(1 + np.arange(15).reshape(5, 3)[::-1].ravel()), 0]
    for done in steps(count * 3, 15):
        target.store(to + done, source.load(stop - done - 16, 16).take(order))


@on_lanes
def _centres(points: Buffer, room: Lanes, x: Lanes, y: Lanes) -> None:
    for at in steps(room, LANES):
        points.store(at, at.astype(np.float32) + x + x.constant(np.arange(LANES)))
        points.store(room + at, y.spread(LANES))


@jitted
def _copy_lines(source: Any, target: Any, edges: Any, way: Any, planes: Any, fill: Any) -> bool:
    """Mirrors and whole shifts are runs of neighbours, and so need no taps.

    `way` is the matrix and the box of an upright route. Returns whether it is of that kind.
    """
    (left, top, right, bottom), (height, width, channels) = edges, source.shape
    across, down, is_rgb = int(way[0]), int(way[4]), channels == 3 and source.itemsize == 1
    x, y = way[0] / 2 + way[2] - 0.5, way[4] / 2 + way[5] - 0.5
    if not (abs(way[0]) == abs(way[4]) == 1):
        return False
    if not (abs(x - np.rint(x)) + abs(y - np.rint(y)) < 0.5 / ONE_DOWN and abs(x) + abs(y) < 1e9):
        return False
    column, row = int(np.rint(x)), int(np.rint(y))
    flat, output = flat_view(source), flat_view(target)
    for line in range(top, bottom):
        (first, stop), own = span_within(planes, line, left, right), row + down * line
        one, other = column + across * first, column + across * (stop - 1)
        is_clamped = not (
            max(way[9] - 0.5, 0) <= min(one, other) <= max(one, other) < min(way[11], width)
            and max(way[10] - 0.5, 0) <= own < min(way[12], height)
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
    """Into the part of the target between the `edges`."""
    (left, top, right, bottom), (nearest, border) = edges, options
    (height, width, channels), nudge = source.shape, nudge_for(source.shape[0], source.shape[1])
    way, sides = np.empty(13), np.empty(len(given) // TRANSFORM * 12)
    kind = UNFOLDED if len(shifts) else fold(given, border, nudge, way[:9], way[9:], sides)
    planes = sides[: len(sides) if kind != UNFOLDED and border == 0 else 0]
    scale_planes(planes)
    is_upright = kind == AFFINE and way[1] == way[3] == 0
    if is_upright and _copy_lines(source, target, edges, way, planes, fill):
        return
    flat, output = flat_view(source), flat_view(target)
    room = (right - left + LANES) // LANES * LANES
    points, taps = np.empty(2 * room, np.float32), np.empty(3 * room, np.int32)
    inside, line = np.empty(room, np.int32), np.empty((room + 2) * channels, target.dtype)
    route, straight, earlier = given.astype(np.float32), np.empty(10), (np.int32(-1), 0, 0)
    for at in range(4):
        straight[3 + at % 3] = way[at % 3 * 3]
        straight[6 + at] = way[9 + at] if kind != UNFOLDED else np.inf if at > 1 else -np.inf
        for edge in range(WINDOW + at, len(route), TRANSFORM):
            route[edge] = given[edge] - nudge
    for y in range(top, bottom):
        (first, stop), to = span_within(planes, y, left, right), y * target.shape[1] * channels
        count = stop - first
        if kind == UNFOLDED:
            _centres(points, room, np.float32(left + 0.5), np.float32(y + 0.5))
            for axis in range(len(shifts) // 5):
                _shift(points[axis * room : axis * room + count], shifts[5 * axis :], y)
            travel(points, inside, route, border)
        else:
            for at in range(3):
                xx, xy, x0 = way[3 * at], way[3 * at + 1], way[3 * at + 2]
                straight[at] = xx * (first + 0.5) + xy * (y + 0.5) + x0
        locate(kind, nearest, points, taps, room, count, height, width, straight)
        if not nearest:
            read_bilinear(flat, source.shape, taps, points, count, line)
        elif not is_upright or earlier != (taps[0], first, stop):  # else it is in `line`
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
    while stop and not inside[stop - 1]:  # most lie at the two ends, which spares the middle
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
    """`field` has the addresses of the factors for lines and for columns, and their shapes."""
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
    """Numbers: the fill, whether nearest, the border, the count of shifts, those, the route."""
    edges, first = (np.int64(0), np.int64(0), target.shape[1], target.shape[0]), 4 + int(numbers[3])
    fill, options = target.dtype.type(numbers[0]), (numbers[1] > 0, int(numbers[2]))
    _warp(source, target, edges, numbers[first:], fill, options, numbers[4:first])
    return True


@jitted
def tile(source: Any, target: Any, numbers: Any) -> bool:
    """Numbers: the fill, whether nearest, and then each image's address and transform."""
    (height, width, _), fill = target.shape, target.dtype.type(numbers[0])
    fill_run(flat_view(target), 0, target.size, fill)
    for at in range(2, len(numbers), 1 + TRANSFORM):
        other = carray(pointer_to(numbers[at]), source.shape, source.dtype)
        route = numbers[at + 1 : at + 1 + TRANSFORM]
        left = whole_within(np.ceil((route[9] - route[2]) / route[0] - 0.5), 0, width)
        top = whole_within(np.ceil((route[10] - route[5]) / route[4] - 0.5), 0, height)
        right = whole_within(np.ceil((route[11] - route[2]) / route[0] - 0.5), 0, width)
        bottom = whole_within(np.ceil((route[12] - route[5]) / route[4] - 0.5), 0, height)
        if left < right and top < bottom:
            options = numbers[1] > 0, np.int64(1)
            _warp(other, target, (left, top, right, bottom), route, fill, options, numbers[:0])
    return True
