"""Map the pixels of one output line of a warp to the source pixels that they read (their taps).

A warp is a *chain* of `Transform`s, stored as the numbers of one transform after another. Most
chains can be folded into a single matrix, which is much faster than sending each point through
every transform.
"""

from functools import partial
from typing import Any

import numpy as np
from numba import float32

from augviz.backends.numba.compiling import jitted
from augviz.backends.numba.interpolate import LANES, ONE_ACROSS, ONE_DOWN
from augviz.backends.numba.lane_functions import nearest_whole
from augviz.backends.numba.lanes import Buffer, Lanes, compiled_if, compiled_range, on_lanes
from augviz.maths import xp
from augviz.maths.sampling import MIRRORS, clamped, followed, tie_break

BORDERS = ("constant", "edge", *MIRRORS)
TRANSFORM, WINDOW, TAPS = 17, 9, 13
"""How many numbers a transform has, and where its window and its taps start, after its matrix."""
UNFOLDED, AFFINE, PROJECTIVE = range(3)
_MIRRORS = tuple(MIRRORS.get(border, -1.0) for border in BORDERS)
_OUT_OF_REACH = 1e8

nudge_for = on_lanes(lambda *sides: tie_break(*(s.astype(np.float32) for s in sides)), float32)


def _follow(
    is_plain: bool, points: Buffer, inside: Buffer, capacity: Lanes, chain: Buffer, *given: Lanes
) -> None:
    """Send all points through the transform that starts at the index `first` of the chain."""
    first, mirror = given
    numbers = [chain.load(first + number) for number in range(TRANSFORM)]
    for at in compiled_range(capacity, LANES):
        x, y = points.load(at, LANES), points.load(capacity + at, LANES)
        x, y, is_inside = followed(x, y, numbers, not is_plain, None if is_plain else mirror)
        points.store(at, x)
        points.store(capacity + at, y)
        inside.store(at, xp.where(is_inside, inside.load(at, LANES), 0))


_follow_plainly, _follow_in_full = (on_lanes(partial(_follow, plain)) for plain in (True, False))


@jitted
def follow_chain(points: Any, inside: Any, chain: Any, border: int) -> None:
    """Send points through the whole chain. `points` holds every x and then every y, in float32."""
    capacity = len(inside)
    for at in range(capacity):
        inside[at] = 1
    for first in range(0, len(chain), TRANSFORM):
        if border < 2 and is_affine(chain, first):
            _follow_plainly(points, inside, capacity, chain, first, 0)
        else:
            _follow_in_full(points, inside, capacity, chain, first, np.float32(_MIRRORS[border]))


@jitted
def is_affine(chain: Any, first: int) -> bool:
    return chain[first + 6] == 0 and chain[first + 7] == 0 and chain[first + 8] == 1


def _locate(kind: int, nearest: bool, points: Buffer, taps: Buffer, *given: Any) -> None:
    """Convert points to taps. For any point, the tap and its neighbours lie inside the image.

    `points` is overwritten with the unrounded weights. For a folded chain, `line` holds the first
    point's x, y and depth, then their steps from one point to the next, and then the box that
    clamps the points.
    """
    capacity, count, height, width, line = given
    x, y, depth, *others = (line.load(n).astype(np.float32) for n in range(10))
    shift = tie_break(height.astype(np.float32), width.astype(np.float32)) if nearest else -0.5
    limits = []
    for axis, side in enumerate((width, height)):
        last = (side - 1).astype(np.float32)
        low, high = (clamped(end + shift, 0, last) for end in others[3 + axis :: 2])
        limits.append((low, high, xp.maximum(last - 1, 0)))
    for at in compiled_range(count, LANES):
        starts, numbers = [], at.astype(np.float32) + x.constant(np.arange(LANES))
        for axis, (low, high, most) in enumerate(limits):
            point = others[axis] * numbers + (x, y)[axis]
            if kind == PROJECTIVE:
                point = point / (others[2] * numbers + depth)
            elif kind == UNFOLDED:
                point = points.load(axis * capacity + at, LANES)
            point = start = clamped(point + shift, low, high)
            if not nearest:
                start = xp.minimum(xp.floor(point), most)
                points.store(axis * capacity + at, point - start)
                weights = nearest_whole((point - start) * (ONE_ACROSS, ONE_DOWN)[axis])
                taps.store((1 + axis) * capacity + at, weights)
            starts.append(start.astype(np.int32))
        taps.store(at, starts[1] * width.astype(np.int32) + starts[0])


@on_lanes
def locate(kind: Lanes, nearest: Lanes, *given: Any) -> None:
    for own in (UNFOLDED, AFFINE, PROJECTIVE):
        for is_nearest in (False, True):
            with compiled_if((kind == own) & (nearest if is_nearest else ~nearest)):
                _locate(own, is_nearest, *given)


@jitted
def fold(chain: Any, border: int, nudge: float, matrix: Any, box: Any, planes: Any) -> int:
    """Try to fold the chain into one `matrix` whose results are clamped to one `box`.

    Return AFFINE or PROJECTIVE, or UNFOLDED if that is impossible. `planes` gets the four sides of
    each window in output coordinates, which a constant border needs.
    """
    for at in range(9):
        matrix[at], box[at % 4] = at % 4 == 0, -np.inf if at % 4 < 2 else np.inf
    for first in range(len(chain) - TRANSFORM, -1, -TRANSFORM):
        if border > 1:
            return UNFOLDED
        for axis in range(2):
            low, high = chain[first + TAPS + axis], chain[first + TAPS + 2 + axis]
            if matrix[1] == 0 and matrix[3] == 0 and is_affine(matrix, np.int64(0)):
                scale, shift = matrix[4 * axis], matrix[3 * axis + 2]
                one, other = scale * low + shift, scale * high + shift
                low, high = box[axis], box[2 + axis]
                box[axis] = min(max(min(one, other), low), high)
                box[2 + axis] = min(max(max(one, other), low), high)
            elif low > -_OUT_OF_REACH and (border or low > chain[first + WINDOW + axis]):
                return UNFOLDED  # its clamps act along other axes than the source's
        own = planes[first // TRANSFORM * 12 :]
        for side in range(4):
            way = 1.0 if side < 2 else -1.0
            own[3 * side], own[3 * side + 1] = way * (side % 2 == 0), way * (side % 2 == 1)
            own[3 * side + 2] = -way * (chain[first + WINDOW + side] - nudge)
        _multiply(matrix, chain, first)
        _multiply(own, chain, first)
    return AFFINE if is_affine(matrix, np.int64(0)) else PROJECTIVE


@jitted
def _multiply(rows: Any, chain: Any, first: int) -> None:
    """Multiply each triple in `rows`, in place, by the matrix at `first` in the chain."""
    for at in range(0, len(rows), 3):
        a, b, c = rows[at], rows[at + 1], rows[at + 2]
        for own in range(first, first + 3):
            rows[at + own - first] = a * chain[own] + b * chain[own + 3] + c * chain[own + 6]
