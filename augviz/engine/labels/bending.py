"""Move objects through a bend, which is a warp that no matrix describes, such as `elastic`.

A bend says where each output pixel reads its source. Objects need the opposite direction, so the
displacements are sampled on a fine lattice and inverted numerically.
"""

import math
from functools import partial

import numpy as np

from augviz.engine.draws import Draw, size_before
from augviz.engine.labels.contours import bounds_of
from augviz.engine.labels.objects import FlatObjects
from augviz.engine.plan import PlannedStep
from augviz.engine.render import shifts_of
from augviz.maths import xp
from augviz.maths.xp import Array
from augviz.sizes import Size

_CELLS, _WIDEST_CELL = 64, 4
_ROUNDS = 9


def bent(items: FlatObjects, step: PlannedStep, draw: Draw) -> FlatObjects:
    """Move objects through a bend. Boxes may end up outside the canvas, and are clipped later."""
    acts, keypoints, size = (
        xp.take(draw.applied, items.rows),
        items.keypoints,
        size_before(step, draw),
    )
    lattice = _lattice_of(step, draw, size)
    sides = xp.take(xp.columns(size[::-1]) + xp.full(draw.applied, [1], 0), items.rows)[:, None]

    def moved(points: Array) -> Array:
        if points.shape[1] == 0:
            return points
        is_used = acts & xp.any(abs(points) > 0, axis=(1, 2))
        return xp.where(
            is_used[:, None, None], _inverted(points, items.rows, lattice, sides), points
        )

    contours, is_bent = moved(items.contours), (acts & (items.classes >= 0))[:, None]
    joints = xp.concatenate([moved(keypoints[..., :2]), keypoints[..., 2:]], axis=-1)
    return items._replace(
        boxes=xp.where(is_bent, bounds_of(contours, is_bent), items.boxes),
        outlines=moved(items.outlines),
        keypoints=xp.where(keypoints[..., 2:] > 0, joints, keypoints),
        contours=contours,
    )


def _lattice_of(step: PlannedStep, draw: Draw, size: Size) -> Array:
    """Return [B, lines, columns, 2]: the shift from each point of a lattice to its source."""
    counts = (1 + max(_CELLS, math.ceil(side / _WIDEST_CELL)) for side in step.source)
    y, x = (
        xp.reshape(1.0 * side, [-1, 1, 1]) * np.linspace(0, 1, count)
        for side, count in zip(size, counts, strict=True)
    )
    fields = (
        xp.matmul(xp.swapaxes(down, 1, 2), across) for down, across in shifts_of(step, draw, x, y)
    )
    return xp.stack(list(fields), axis=-1)


def _inverted(sources: Array, rows: Array, lattice: Array, sides: Array) -> Array:
    """Find the output points that read the [O, P, 2] `sources`, by Newton's method."""
    newton = partial(_newton, sources, rows, lattice, sides)

    def nearer(points: Array, least: Array, step: Array) -> list[Array]:
        error, onward = newton(points - step)
        is_nearer = error <= least  # at a kink, a whole step can overshoot
        points = xp.where(is_nearer, points - step, points)
        return [points, xp.minimum(error, least), xp.where(is_nearer, onward, step / 2)]

    return xp.iterated(nearer, _ROUNDS, sources, 0 * sources[..., :1] + np.inf, 0 * sources)[0]


def _newton(
    sources: Array, rows: Array, lattice: Array, sides: Array, points: Array
) -> tuple[Array, Array]:
    """Return the squared distance by which each point misses its source, and the step to take."""
    lines, columns = lattice.shape[1:3]
    cells = np.array([columns - 1, lines - 1], np.float64)
    flat, density = xp.reshape(lattice, [-1, 2]), cells / sides
    at = xp.minimum(xp.maximum(points * density, 0.0), cells - 1e-6)
    cell, part = xp.asarray(at, np.int32), at - xp.floor(at)
    first = (rows[:, None] * lines + cell[..., 1]) * columns + cell[..., 0]
    a, b, c, d = (
        xp.asarray(xp.take(flat, first + by), np.float64) for by in (0, 1, columns, columns + 1)
    )
    across, down = part[..., :1], part[..., 1:]
    top, bottom = a + (b - a) * across, c + (d - c) * across
    miss = points + top + (bottom - top) * down - sources
    slopes = xp.asarray(abs(at - points * density) < 1e-3, np.float64) * density
    by_x = ((b - a) * (1 - down) + (d - c) * down) * slopes[..., :1] + np.array([1.0, 0])
    by_y = (bottom - top) * slopes[..., 1:] + np.array([0.0, 1])
    area, step = _cross(by_x, by_y), xp.concatenate([_cross(miss, by_y), _cross(by_x, miss)], -1)
    # Near a fold, the slope would send a point far off.
    step = xp.where(area > 0.01, step / xp.maximum(area, 0.01), miss)
    return miss[..., :1] ** 2 + miss[..., 1:] ** 2, step


def _cross(one: Array, other: Array) -> Array:
    return one[..., :1] * other[..., 1:] - one[..., 1:] * other[..., :1]
