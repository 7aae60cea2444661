"""Follow a warp's route from the pixels of one output line to their taps in the source.

A route is the numbers of its transforms, one after the other. Most routes fold into one matrix,
which is much quicker than taking each point through every transform.
"""

from functools import partial
from typing import Any

import numpy as np
from numba import float32

from augviz.backends.numba.compiling import jitted
from augviz.backends.numba.interpolate import LANES, ONE_ACROSS, ONE_DOWN
from augviz.backends.numba.lane_functions import nearest_whole
from augviz.backends.numba.lanes import Buffer, Lanes, on_lanes, only_if, steps
from augviz.maths import xp
from augviz.maths.sampling import MIRRORS, clamped, followed, tie_break

BORDERS = ("constant", "edge", *MIRRORS)
TRANSFORM, WINDOW, TAPS = 17, 9, 13
"""The numbers of a transform, and where those of its window and taps start, after its matrix."""
UNFOLDED, AFFINE, PROJECTIVE = range(3)
_MIRRORS = tuple(MIRRORS.get(border, -1.0) for border in BORDERS)
_OUT_OF_REACH = 1e8

nudge_for = on_lanes(lambda *sides: tie_break(*(s.astype(np.float32) for s in sides)), float32)


def _follow(
    is_plain: bool, points: Buffer, inside: Buffer, room: Lanes, route: Buffer, *given: Lanes
) -> None:
    """Send all points through the transform that starts at `first` in the route."""
    first, mirror = given
    numbers = [route.load(first + number) for number in range(TRANSFORM)]
    for at in steps(room, LANES):
        x, y = points.load(at, LANES), points.load(room + at, LANES)
        x, y, is_inside = followed(x, y, numbers, not is_plain, None if is_plain else mirror)
        points.store(at, x)
        points.store(room + at, y)
        inside.store(at, xp.where(is_inside, inside.load(at, LANES), 0))


_follow_plainly, _follow_in_full = (on_lanes(partial(_follow, plain)) for plain in (True, False))


@jitted
def travel(points: Any, inside: Any, route: Any, border: int) -> None:
    """`points` holds all the x and then all the y, in float32 as the route is."""
    room = len(inside)
    for at in range(room):
        inside[at] = 1
    for first in range(0, len(route), TRANSFORM):
        if border < 2 and is_affine(route, first):
            _follow_plainly(points, inside, room, route, first, 0)
        else:
            _follow_in_full(points, inside, room, route, first, np.float32(_MIRRORS[border]))


@jitted
def is_affine(route: Any, first: int) -> bool:
    return route[first + 6] == 0 and route[first + 7] == 0 and route[first + 8] == 1


def _locate(kind: int, nearest: bool, points: Buffer, taps: Buffer, *given: Any) -> None:
    """From points to taps, which lie in the image with their neighbours whatever the points are.

    The points become their weights, unrounded. For a folded route, `line` has the first point's
    x, y and depth, and their steps to the next. After those stands the box that clamps the points.
    """
    room, count, height, width, line = given
    x, y, depth, *others = (line.load(n).astype(np.float32) for n in range(10))
    shift = tie_break(height.astype(np.float32), width.astype(np.float32)) if nearest else -0.5
    limits = []
    for axis, side in enumerate((width, height)):
        last = (side - 1).astype(np.float32)
        low, high = (clamped(end + shift, 0, last) for end in others[3 + axis :: 2])
        limits.append((low, high, xp.maximum(last - 1, 0)))
    for at in steps(count, LANES):
        starts, numbers = [], at.astype(np.float32) + x.constant(np.arange(LANES))
        for axis, (low, high, most) in enumerate(limits):
            point = others[axis] * numbers + (x, y)[axis]
            if kind == PROJECTIVE:
                point = point / (others[2] * numbers + depth)
            elif kind == UNFOLDED:
                point = points.load(axis * room + at, LANES)
            point = start = clamped(point + shift, low, high)
            if not nearest:
                start = xp.minimum(xp.floor(point), most)
                points.store(axis * room + at, point - start)
                weights = nearest_whole((point - start) * (ONE_ACROSS, ONE_DOWN)[axis])
                taps.store((1 + axis) * room + at, weights)
            starts.append(start.astype(np.int32))
        taps.store(at, starts[1] * width.astype(np.int32) + starts[0])


@on_lanes
def locate(kind: Lanes, nearest: Lanes, *given: Any) -> None:
    for own in (UNFOLDED, AFFINE, PROJECTIVE):
        for is_nearest in (False, True):
            with only_if((kind == own) & (nearest if is_nearest else ~nearest)):
                _locate(own, is_nearest, *given)


@jitted
def fold(route: Any, border: int, nudge: float, matrix: Any, box: Any, planes: Any) -> int:
    """Write the route as one `matrix` whose results are clamped to a `box`, and tell its kind.

    Under a constant border, `planes` gets the four sides of each window as seen from the output.
    """
    for at in range(9):
        matrix[at], box[at % 4] = at % 4 == 0, -np.inf if at % 4 < 2 else np.inf
    for first in range(len(route) - TRANSFORM, -1, -TRANSFORM):
        if border > 1:
            return UNFOLDED
        for axis in range(2):
            low, high = route[first + TAPS + axis], route[first + TAPS + 2 + axis]
            if matrix[1] == 0 and matrix[3] == 0 and is_affine(matrix, np.int64(0)):
                scale, shift = matrix[4 * axis], matrix[3 * axis + 2]
                one, other = scale * low + shift, scale * high + shift
                low, high = box[axis], box[2 + axis]
                box[axis] = min(max(min(one, other), low), high)
                box[2 + axis] = min(max(max(one, other), low), high)
            elif low > -_OUT_OF_REACH and (border or low > route[first + WINDOW + axis]):
                return UNFOLDED  # its clamps act along other axes than the source's
        own = planes[first // TRANSFORM * 12 :]
        for side in range(4):
            way = 1.0 if side < 2 else -1.0
            own[3 * side], own[3 * side + 1] = way * (side % 2 == 0), way * (side % 2 == 1)
            own[3 * side + 2] = -way * (route[first + WINDOW + side] - nudge)
        _multiply(matrix, route, first)
        _multiply(own, route, first)
    return AFFINE if is_affine(matrix, np.int64(0)) else PROJECTIVE


@jitted
def _multiply(rows: Any, route: Any, first: int) -> None:
    """Each three of the numbers, in place, by the matrix that starts there."""
    for at in range(0, len(rows), 3):
        a, b, c = rows[at], rows[at + 1], rows[at + 2]
        for own in range(first, first + 3):
            rows[at + own - first] = a * route[own] + b * route[own + 3] + c * route[own + 6]
