"""Draw a plan's table step by step, telling each what it needs to know of its rows.

Arrays may be NumPy's, or tensors with a known number of rows.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from augviz.engine.draws import MOST_BOXES, facts_for
from augviz.engine.plan import PlannedStep
from augviz.engine.records import Draw, TableLayout
from augviz.kernels.arrays import (
    Array,
    namespace,
    numbers_below,
    reduced_at,
    rows_before,
    shape_of,
    take,
)
from augviz.kernels.clipping import CORNERS, project
from augviz.kernels.matrices import fit_layouts, fitting_each, inverse


class Photos(NamedTuple):
    """What draws can depend on beside a sample's names."""

    sizes: Array
    """[B, 2], float64."""
    boxes: Array
    """[B, N, 4], as `steering_boxes` gives them. N may be 0 if no step reads them."""

    @classmethod
    def of(cls, sizes: Array, boxes: Array | None) -> "Photos":
        xp = namespace(sizes)
        sizes = xp.asarray(sizes, np.float64)
        return cls(sizes, sizes[:, :0, None] * np.zeros(4) if boxes is None else boxes)


def steering_boxes(boxes: Array, classes: Array) -> Array:
    """The first real ones of each row and then zeros, however the rows were padded."""
    xp, is_real = namespace(boxes, classes), classes >= 0
    ranks = xp.cumsum(xp.asarray(is_real, np.int32), axis=1, dtype=np.int32)
    rows = numbers_below(shape_of(classes)[0])[:, None]
    # All that are left over go to one further place, which is then cut off.
    places = xp.where(is_real & (ranks <= MOST_BOXES), ranks - 1, np.int32(MOST_BOXES))
    places = xp.reshape(rows * (MOST_BOXES + 1) + places, [-1])
    flat, count = xp.reshape(xp.asarray(boxes, np.float64), [-1, 4]), shape_of(rows)[0]
    found = reduced_at("sum", places, flat, count * (MOST_BOXES + 1), 0)
    return xp.reshape(found, [count, MOST_BOXES + 1, 4])[:, :MOST_BOXES]


def table_of(layout: TableLayout, photos: Photos, record_of: Callable[..., Array]) -> Array:
    """`record_of` draws for a step, which it is given with its `facts_for`."""
    plan, xp = layout.plan, namespace(photos.sizes)
    frame, columns = 0 * photos.sizes + plan.source, [photos.sizes[:, : 2 if plan.lead else 0]]
    canvas, boxes = photos.sizes if plan.lead else frame, photos.boxes
    is_framed, is_mixed = not plan.lead, False

    def sizes(_: PlannedStep) -> Array:
        target = 0 * canvas + plan.target
        return xp.stack([canvas, fit_layouts(canvas, target, plan.fit)[0], target], axis=1)

    def contents(step: PlannedStep) -> Array:
        own = 0 * canvas + step.source
        if step.source == plan.source and not is_mixed:
            own = fit_layouts(canvas, frame, plan.fit)[1]
        return xp.stack([rows_before(own, back) for back in range(1 + step.op.partners)], axis=1)

    def in_view(step: PlannedStep) -> Array:
        return _within(boxes, canvas if step.leads else 0 * canvas + step.source)

    def draw_step(step: PlannedStep, reached: Array) -> None:
        nonlocal canvas, boxes, is_framed
        if plan.reads_boxes and step.op.only_moves and not (step.leads or is_framed):
            boxes, is_framed = _moved(boxes, fitting_each(canvas, frame, plan.fit)), True
        known = {"sizes": sizes, "contents": contents, "boxes": in_view}
        columns.append(record_of(step, *(known[name](step) for name in facts_for(step))))
        moves_boxes = plan.reads_boxes and step.op.only_moves
        if step.leads or step.branches or moves_boxes:
            draw: Draw = layout.records[step].read(columns[-1])
            acts = draw.applied & reached
            if moves_boxes:
                boxes = xp.where(acts[:, None, None], _moved(boxes, draw.matrix), boxes)
            canvas = xp.where(acts[:, None], draw.canvas, canvas) if step.leads else canvas
            for number, branch in enumerate(step.branches):
                draw_step(branch, acts & (draw.values["choice"] == number))

    if plan.reads_boxes and not boxes.shape[1]:
        boxes = frame[:, :1, None] * np.zeros((MOST_BOXES, 4))
    for step in plan.steps:
        draw_step(step, True)
        is_mixed |= any(each.op.tiles for each in step.walk())
    return xp.concatenate(columns, axis=1)


def _moved(boxes: Array, back: Array) -> Array:
    xp, corners = namespace(boxes), project(take(boxes, CORNERS, axis=2), inverse(back)[:, None])
    return xp.concatenate([xp.min(corners, axis=2), xp.max(corners, axis=2)], axis=-1)


def _within(boxes: Array, canvas: Array) -> Array:
    """Clipped to it. Where none is left, the canvas itself is the box."""
    xp, corner = namespace(boxes), take(canvas, np.array([1, 0, 1, 0]), axis=1)[:, None]
    boxes = xp.minimum(xp.maximum(boxes, 0.0), corner)
    has_any = xp.any(xp.all(boxes[..., 2:] > boxes[..., :2], axis=-1), axis=1)
    return xp.where(has_any[:, None, None], boxes, corner * np.array([0.0, 0, 1, 1]))
