"""Take masks and the `valid` map through a stage, by the draws that its images got."""

import threading

import tensorflow as tf
from cachetools import LRUCache, cached

from augviz.engine.ahead import Compiled
from augviz.engine.render import Neighbour, render
from augviz.engine.schedules import Chunk, Data, all_at_once, blank, row_by_row
from augviz.engine.stage import Stage
from augviz.kernels.maps import Maps
from augviz.kernels.xla import barrier
from augviz.ops import Canvas
from augviz.sizes import Size

MapTypes = tuple[tuple[str, tf.DType], ...]


@cached(LRUCache(32), condition=threading.Condition())
def map_stage(stage: Stage, types: MapTypes) -> Compiled:
    """The compiled function of (maps, record, mask_fill, count).

    It stands apart from the images' own, so that labels can neither change nor slow their pixels.
    """
    plan, schedule = stage.plan, stage.schedule
    names = tuple(name for name, _ in types)

    def specs(rows: int, size: Size) -> list[tf.TensorSpec]:
        return [tf.TensorSpec([rows, *size], dtype) for _, dtype in types]

    def run(data: Data, record: tf.Tensor, mask_fill: tf.Tensor, count: tf.Tensor) -> Data:
        canvas = Canvas(plan.source, barrier(mask_fill), "nearest", plan.fit)

        def render_rows(data: Data, record: tf.Tensor, neighbour: Neighbour) -> Data:
            maps = Maps(tuple(data), names)
            draws = stage.record.read(record)
            return list(render(plan, draws, maps, canvas, neighbour).settled().words)

        chunk = Chunk(data, record, count)
        if not schedule.routed:
            return all_at_once(chunk, render_rows)
        partners = blank([specs(1, mix.source) for mix in plan.mixes])
        return row_by_row(chunk, render_rows, blank(specs(schedule.rows, plan.target)), partners)

    return tf.function(run, jit_compile=True, autograph=False).get_concrete_function(
        specs(schedule.rows, plan.source),
        stage.record_spec,
        tf.TensorSpec([], tf.int32),
        tf.TensorSpec([], tf.int32),
    )
