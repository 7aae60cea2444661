"""Frame tensors, one photo at a time. Only a size that is known beforehand compiles."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from augviz.engine.draws import MOST_BOXES, draw_key
from augviz.engine.framing.framer import Framer
from augviz.engine.framing.pixels import define_placing, tile_maker
from augviz.engine.framing.tiling import Tiling, filters_of, largest_tile, stays_upright, tiling
from augviz.engine.fused import traced, traced_draws
from augviz.engine.plan import Plan, PlannedStep
from augviz.engine.programs import Definition
from augviz.engine.records import TableLayout
from augviz.engine.table import Photos, table_of
from augviz.kernels.arrays import Tensor
from augviz.lazy import tf
from augviz.sizes import Size


class GraphFramer(Framer):
    def drawn(
        self,
        example: Mapping[str, Any],
        seed: Tensor,
        epoch: Tensor,
        id: Tensor,
        boxes: Tensor = None,
    ) -> dict[str, Any]:
        """`boxes` is its row of `steering_boxes`."""
        size = tf.cast(tf.shape(example["images"])[:2], tf.float64)
        boxes = tf.zeros([MOST_BOXES, 4], tf.float64) if boxes is None else boxes
        numbers = (tf.constant(step.numbers) for step in self.plan.walk())
        names = (tf.cast(each, tf.int64) for each in (seed, epoch, id))
        own = traced(_define_tiling, self.plan)(size, boxes, *names, *numbers)
        return self.framed(example, Tiling(*own))

    def filtered(self, photo: Tensor, tiling: Tiling) -> Tensor:
        plan, format = self.plan, self.format
        size = Size(*photo.shape[:2]) if photo.shape.is_fully_defined() else None
        room = plan.source if stays_upright(plan) else largest_tile(plan.source)
        if size:  # a tile is never finer than both the photo and the frame
            sides = zip(room, size, strict=True)
            room = Size(*(min(most, max(own, *plan.source)) for most, own in sides))
        make = tile_maker(size, room, format, filters_of(plan))
        tile = make(tf.stop_gradient(tf.cast(photo, format.dtype)), *tiling[:4])
        place, fill = (
            traced(define_placing, room, plan.source, format, plan.border),
            np.float32(plan.fill),
        )
        (placed,) = place(tile, tiling.count, tiling.to_tile, tiling.spans, tf.constant(fill))
        return tf.cast(placed, photo.dtype)


def _define_tiling(plan: Plan) -> Definition:
    """From a photo's size, boxes and names, and each step's numbers, to its row of a `Tiling`."""
    draws = {step: traced_draws(draw_key(step), 1) for step in plan.walk()}
    layout = TableLayout(plan, {step: each.notes for step, each in draws.items()})

    def find(
        size: Tensor, boxes: Tensor, seed: Tensor, epoch: Tensor, id: Tensor, *numbers: Tensor
    ) -> Any:
        def record_of(step: PlannedStep, *facts: Tensor) -> Tensor:
            record, own = layout.records[step], numbers[list(draws).index(step)]
            shared = own, tf.constant(record.salts(step)), 0 * seed, seed
            as_drawn = tf.constant(np.full((1, record.width), np.nan))
            return draws[step].function(*shared, epoch[None], id[None], as_drawn, *facts)[0]

        table = table_of(layout, Photos(size[None], boxes[None]), record_of)
        return [part[0] for part in tiling(layout, table)]

    specs = [tf.TensorSpec(shape, tf.float64) for shape in ([2], [MOST_BOXES, 4])]
    specs += [tf.TensorSpec([], tf.int64)] * 3
    return Definition(find, [*specs, *(each.specs[0] for each in draws.values())])
