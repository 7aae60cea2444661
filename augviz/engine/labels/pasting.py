"""Paste things of the row before by their labels, which come along."""

from typing import NamedTuple

import numpy as np

from augviz.data.masks import IGNORED
from augviz.engine.labels.objects import Objects, Trail
from augviz.engine.labels.trails import bounds_of, trimmed
from augviz.engine.plan import PlannedStep
from augviz.engine.records import Draw
from augviz.kernels.arrays import (
    Array,
    namespace,
    numbers_below,
    rows_before,
    shape_of,
    sums_at,
    take,
)
from augviz.kernels.clipping import signed_area
from augviz.kernels.xla import places_of
from augviz.ops.registry import call
from augviz.sizes import Size


class Load(NamedTuple):
    """All that passes from one leg to the next."""

    images: Array
    maps: dict[str, Array]
    objects: tuple[Objects, Trail] | None


def foreground(mask: Array, mask_fill: int) -> Array:
    values = namespace(mask).asarray(mask, np.float32)
    return (values > 0) & (values != IGNORED) & (values != mask_fill)


def pasted(load: Load, step: PlannedStep, draw: Draw, mask_fill: int) -> tuple[Load, Array]:
    """Also gives the share of each row that is still its own."""
    xp, (images, maps, objects) = namespace(load.images), load

    def is_chosen(numbers: Array, covers: Array) -> Array:
        chances = draw.values["chances"]
        drawn = _each_at(chances, numbers % chances.shape[1])
        values = {key: draw.values[key][:, None] for key in ("amount", "overlap")}
        return draw.applied[:, None] & call(step.op.kernel, values, chances=drawn, covers=covers)

    if objects:
        theirs = Objects(*map(rows_before, objects[0])), Trail(*map(rows_before, objects[1]))
        is_real = theirs[0].classes >= 0
        ranks = xp.cumsum(xp.asarray(is_real, np.int32), axis=1, dtype=np.int32)
        chosen = is_real & is_chosen(ranks, _most_covered(objects[0], theirs[0].boxes))
        stencil = _inside(theirs[1].rings, chosen, step.target)
        objects = _joined(_behind(*objects, stencil), theirs, chosen)
    else:
        mask = xp.reshape(rows_before(maps["mask"]), [-1, step.target.area])
        stencil = foreground(mask, mask_fill) & is_chosen(xp.asarray(mask, np.int32), np.zeros(1))
        stencil = xp.reshape(stencil, [-1, *step.target])
    images = xp.where(stencil[..., None], rows_before(images), images)
    maps = {name: xp.where(stencil, rows_before(own), own) for name, own in maps.items()}
    covered = xp.sum(xp.asarray(stencil, np.uint8), axis=(1, 2), dtype=np.float64)
    return Load(images, maps, objects), 1 - covered / step.target.area


def _each_at(values: Array, places: Array) -> Array:
    """Of [B, M] values, each row's own at its [B, N] places."""
    xp = namespace(values, places)
    firsts = numbers_below(shape_of(places)[0])[:, None] * values.shape[1]
    return take(xp.reshape(values, [-1]), firsts + places)


def _most_covered(own: Objects, boxes: Array) -> Array:
    """For each of the boxes, the largest share of any own one that it lies over."""
    xp, mine, theirs = namespace(boxes), own.boxes[:, None], boxes[:, :, None]

    def area(low: Array, high: Array) -> Array:
        sides = xp.maximum(high - low, 0.0)
        return sides[..., 0] * sides[..., 1]

    shared = area(
        xp.maximum(mine[..., :2], theirs[..., :2]), xp.minimum(mine[..., 2:], theirs[..., 2:])
    )
    shares = shared / xp.maximum(area(mine[..., :2], mine[..., 2:]), 1e-9)
    shares = xp.where(own.classes[:, None] >= 0, shares, 0.0)
    return xp.max(xp.concatenate([shares, 0 * theirs[..., 0]], axis=2), axis=2)  # there may be none


def _inside(rings: Array, chosen: Array, size: Size) -> Array:
    """[B, H, W]: the pixels that any chosen ring winds around, counted along each line."""
    xp, (height, width) = namespace(rings), size
    rows, count, length = shape_of(rings)[:3]
    used = places_of(chosen)
    starts = take(xp.reshape(rings, [rows * count, length, 2]), used)
    ends = xp.concatenate([starts[:, 1:], starts[:, :1]], axis=1)
    way = xp.sign(signed_area(starts)) * xp.asarray(
        take(xp.reshape(chosen, [-1]), used), np.float64
    )
    lines = np.arange(height) + 0.5
    crosses = (starts[..., 1:] <= lines) ^ (ends[..., 1:] <= lines)

    found = places_of(crosses)
    edge, line = found // height, found % height
    start, end = (take(xp.reshape(each, [-1, 2]), edge) for each in (starts, ends))
    (x, y), (run, rise) = ((each[:, 0], each[:, 1]) for each in (start, end - start))
    x = x + run * (take(lines, line) - y) / xp.where(abs(rise) > 0, rise, 1.0)
    column = xp.asarray(xp.clip(xp.ceil(x - 0.5), 0, width), np.int32)
    turn = xp.asarray(-xp.sign(rise) * take(way, edge // length), np.int32)
    turn = turn * xp.asarray(take(xp.reshape(crosses, [-1]), found), np.int32)
    row = take(used, edge // length) // count
    turns = sums_at((row * height + line) * (width + 1) + column, turn, rows * height * (width + 1))
    turns = xp.reshape(turns, [-1, height, width + 1])[..., :width]
    return xp.cumsum(turns, axis=2, dtype=np.int32) > 0


def _behind(objects: Objects, trail: Trail, stencil: Array) -> tuple[Objects, Trail]:
    """A box is then around what still shows of its ring."""
    xp, (height, width) = namespace(stencil), stencil.shape[1:]

    def is_hidden(points: Array) -> Array:
        x, y = (
            xp.asarray(xp.clip(points[..., n], 0, side - 1), np.int32)
            for n, side in enumerate((width, height))
        )
        places = xp.reshape(y * width + x, [shape_of(x)[0], shape_of(x)[1] * shape_of(x)[2]])
        return xp.reshape(_each_at(xp.reshape(stencil, [-1, height * width]), places), shape_of(x))

    boxes, classes, outlines, keypoints = objects
    shows = ~is_hidden(trail.rings)
    left = xp.mean(xp.asarray(shows, np.float64), axis=2)
    is_cut = (classes >= 0) & (left > 0) & (left < 1)
    boxes = xp.where(is_cut[..., None], bounds_of(trail.rings, shows), boxes)
    is_lost = (is_hidden(keypoints) & (keypoints[..., 2] > 0))[..., None]
    keypoints = xp.where(is_lost, keypoints * np.array([1.0, 1, 0]), keypoints)
    objects = Objects(boxes, classes, outlines, keypoints)
    return objects, trimmed(Trail(trail.rings, trail.shares * left), objects)


def _joined(
    own: tuple[Objects, Trail], theirs: tuple[Objects, Trail], chosen: Array
) -> tuple[Objects, Trail]:
    xp = namespace(chosen)

    def joined(mine: Array, other: Array, padding: int = 0) -> Array:
        is_kept = chosen[(..., *[None] * (len(other.shape) - 2))]
        return xp.concatenate(
            [mine, xp.where(is_kept, other, xp.zeros_like(other) + padding)], axis=1
        )

    objects = Objects(*map(joined, own[0], theirs[0], (0, -1, 0, 0)))
    return objects, Trail(*map(joined, own[1], theirs[1]))
