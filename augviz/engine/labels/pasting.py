"""Copy-paste: cut objects out of the previous row by their labels, and paste pixels and labels."""

import numpy as np

from augviz.data.annotations.masks import IGNORED
from augviz.engine.draws import Draw
from augviz.engine.labels.contours import bounds_of, trimmed
from augviz.engine.labels.objects import FlatObjects, ObjectList
from augviz.engine.plan import PlannedStep
from augviz.maths import xp
from augviz.maths.clipping import signed_area
from augviz.maths.xp import Array
from augviz.ops.registry import call
from augviz.sizes import Size


def foreground(mask: Array, mask_fill: int) -> Array:
    values = xp.asarray(mask, np.float32)
    return (values > 0) & (values != IGNORED) & (values != mask_fill)


def pasted(
    layers: dict[str, Array],
    objects: ObjectList | None,
    step: PlannedStep,
    draw: Draw,
    mask_fill: int,
) -> tuple[dict[str, Array], ObjectList | None, Array]:
    """Return the layers and objects after the paste, and the share of each row that is its own."""

    def is_chosen(rows: Array, numbers: Array, covers: Array) -> Array:
        chances = draw.values["chances"]
        drawn = xp.take(
            xp.reshape(chances, [-1]), rows * chances.shape[1] + numbers % chances.shape[1]
        )
        values = {key: xp.take(draw.values[key], rows) for key in ("amount", "overlap")}
        return xp.take(draw.applied, rows) & call(
            step.op.kernel, values, chances=drawn, covers=covers
        )

    if objects:
        theirs = objects.from_partner(1)
        rows, is_real = theirs.items.rows, theirs.items.classes >= 0
        ranks = xp.cumsum(theirs.in_rows(xp.asarray(is_real, np.int32)), axis=1, dtype=np.int32)
        ranks = xp.take(xp.reshape(ranks, [-1]), rows * theirs.width + theirs.items.places)
        chosen = is_real & is_chosen(rows, ranks, _most_covered(objects, theirs.items))
        stencil = _inside(theirs.items, chosen, xp.shape(draw.applied)[0], step.target)
        own = objects._replace(items=_behind(objects.items, stencil))
        objects = ObjectList.joined([own, theirs._replace(items=_only(theirs.items, chosen))])
    else:
        mask = xp.rows_before(layers["mask"])[..., 0]
        rows = xp.arange(xp.shape(mask)[0])[:, None, None]
        stencil = foreground(mask, mask_fill)
        stencil &= is_chosen(rows, xp.asarray(mask, np.int32), np.zeros(1))
    layers = {
        k: xp.where(stencil[..., None], xp.rows_before(own), own) for k, own in layers.items()
    }
    return layers, objects, 1 - xp.asarray(xp.count(stencil), np.float64) / step.target.area


def _most_covered(own: ObjectList, theirs: FlatObjects) -> Array:
    """For each of the partner's boxes, return the largest share of any own box that it covers."""
    mine = own.in_rows(xp.where((own.items.classes >= 0)[:, None], own.items.boxes, 0.0))
    shares: Array = 1.0
    for axis in (0, 1):
        low, high = (xp.take(mine[..., side], theirs.rows) for side in (axis, axis + 2))
        start, stop = (theirs.boxes[:, side, None] for side in (axis, axis + 2))
        shared = xp.maximum(xp.minimum(high, stop) - xp.maximum(low, start), 0.0)
        shares = shares * shared / xp.maximum(high - low, 1e-9)
    return xp.max(xp.concatenate([shares, 0 * start], axis=1), axis=1)  # there may be none


def _inside(items: FlatObjects, chosen: Array, rows: Array, size: Size) -> Array:
    """Return [B, H, W] flags for the pixels inside any chosen contour, by the winding number."""
    height, width = size
    used, length = xp.places_of(chosen), xp.shape(items.contours)[1]
    starts = xp.take(items.contours, used)
    ends = xp.concatenate([starts[:, 1:], starts[:, :1]], axis=1)
    way = xp.sign(signed_area(starts)) * xp.asarray(xp.take(chosen, used), np.float64)
    lines = np.arange(height) + 0.5
    crosses = (starts[..., 1:] <= lines) ^ (ends[..., 1:] <= lines)

    found = xp.places_of(crosses)
    edge, line = found // height, found % height
    start, end = (xp.take(xp.reshape(each, [-1, 2]), edge) for each in (starts, ends))
    (x, y), (run, rise) = ((each[:, 0], each[:, 1]) for each in (start, end - start))
    x = x + run * (xp.take(lines, line) - y) / xp.where(abs(rise) > 0, rise, 1.0)
    column = xp.asarray(xp.clip(xp.ceil(x - 0.5), 0, width), np.int32)
    turn = xp.asarray(-xp.sign(rise) * xp.take(way, edge // length), np.int32)
    turn = turn * xp.asarray(xp.take(xp.reshape(crosses, [-1]), found), np.int32)
    row = xp.take(items.rows, xp.take(used, edge // length))
    places = (row * height + line) * (width + 1) + column
    turns = xp.reduced_at("sum", places, turn, rows * height * (width + 1), 0)
    turns = xp.reshape(turns, [-1, height, width + 1])[..., :width]
    return xp.cumsum(turns, axis=2, dtype=np.int32) > 0


def _behind(items: FlatObjects, stencil: Array) -> FlatObjects:
    """Hide what the paste covers of each object. Its box shrinks to the visible contour points."""
    (height, width), keypoints = stencil.shape[1:], items.keypoints

    def is_hidden(points: Array) -> Array:
        x, y = (
            xp.asarray(xp.clip(points[..., n], 0, side - 1), np.int32)
            for n, side in enumerate((width, height))
        )
        return xp.take(xp.reshape(stencil, [-1]), (items.rows[:, None] * height + y) * width + x)

    shows = ~is_hidden(items.contours)
    left = xp.asarray(xp.count(shows), np.float64) / xp.asarray(xp.shape(shows)[1], np.float64)
    is_cut = (items.classes >= 0) & (left > 0) & (left < 1)
    is_lost = (is_hidden(keypoints) & (keypoints[..., 2] > 0))[..., None]
    return trimmed(
        items._replace(
            boxes=xp.where(is_cut[:, None], bounds_of(items.contours, shows), items.boxes),
            keypoints=xp.where(is_lost, keypoints * np.array([1.0, 1, 0]), keypoints),
            shares=items.shares * left,
        )
    )


def _only(items: FlatObjects, chosen: Array) -> FlatObjects:
    """Turn every object that is not chosen into padding."""

    def kept(part: Array, padding: int) -> Array:
        is_kept = chosen[(..., *[None] * (len(part.shape) - 1))]
        return xp.where(is_kept, part, xp.zeros_like(part) + padding)

    return FlatObjects(*items[:2], *map(kept, items[2:], (0, -1, 0, 0, 0, 0)))
