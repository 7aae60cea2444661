"""Take a second frame and its flow through a program.

Frame B is a second pass with the same draws, but for the column that names the frame. The flow
then follows the trails of both passes.
"""

import threading
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf
from cachetools import LRUCache, cached

from augviz.engine import trails
from augviz.engine.plan import Plan
from augviz.engine.program import Output, Program
from augviz.engine.spatial import Pair
from augviz.kernels import vectors
from augviz.kernels.matrices import inverse
from augviz.kernels.xla import barrier

Graph = Callable[..., tuple[Output, Pair, list[tf.Tensor]]]


class _Carried(NamedTuple):
    forwards: list[tf.Tensor]
    """From each frame's source to its output."""
    field: list[tf.Tensor]
    """The flow and where it is valid, if one was given."""


@cached(LRUCache(16), condition=threading.Condition())
def pair_graph(program: Program) -> Graph:
    """A function of a `Pair` and then of the program's own arguments."""
    parts = (part for stretch in program.stretches for top in stretch.parts for part in top.walk())
    names_frame = np.zeros(sum(stage.record.width for stage in program.stages), bool)
    for part in parts:
        if part.op and part.op.is_paired:
            names_frame[int(part.columns["frame"])] = True
    carry_row = tf.function(_row_carrier(program), jit_compile=True, autograph=False)

    def run(pair: Pair, images: tf.Tensor, *others: Any) -> tuple[Output, Pair, list[tf.Tensor]]:
        numbers, seed, epochs, ids, overrides, maps, mask_fill, objects = others
        draws = numbers, seed, epochs, ids
        output: Output = program.traced()(images, *draws, overrides, maps, mask_fill, objects)
        images_b = None
        if pair.images_b is not None:
            for_b = tf.where(names_frame, tf.constant(1, tf.float64), overrides)
            images_b = program.for_images.traced()(
                pair.images_b, *draws, for_b, [], None, None
            ).images
        table = tf.concat(output.records, axis=1)
        tables = tf.stack([table, tf.where(names_frame, tf.constant(1, tf.float64), table)], axis=1)
        field = [] if pair.flow is None else [vectors.packed(pair.flow)]
        field += [] if pair.valid is None else [pair.valid]
        forwards, moved = tf.map_fn(
            # A slice shares its rows' memory, and map_fn's own would be copies.
            lambda row: carry_row(tables[row], [part[row] for part in field]),
            tf.range(tf.shape(images)[0]),
            fn_output_signature=_Carried([tf.float64] * 2, [tf.uint64, tf.bool] if field else []),
            parallel_iterations=max(2, program.stages[0].schedule.workers),
        )
        field = [vectors.unpacked(moved[0]), moved[1]] if field else []
        return output, Pair(images_b, *field), forwards

    return tf.function(run, autograph=False, reduce_retracing=True)


def _row_carrier(program: Program) -> Callable[..., _Carried]:
    stages = program.stages
    plans = [stage.plan for stage in stages]

    def carry_row(tables: tf.Tensor, field: list[tf.Tensor]) -> _Carried:
        records = tf.split(tables, [stage.record.width for stage in stages], axis=1)
        draws = [stage.record.read(record) for stage, record in zip(stages, records, strict=True)]
        # Mixes are idle here, so the first piece is the whole.
        forwards, planes, shows = (part[:, 0] for part in trails.trace(plans, draws, rows=2))
        if not field:
            return _Carried(tf.unstack(forwards), [])
        flow, size = tf.ensure_shape(field[0], plans[0].source), plans[-1].target
        back = barrier(inverse(forwards[:1]))
        u, v, index = vectors.carry(flow[None], back, forwards[1:], size, is_projective(plans))
        is_valid = shows[0] & vectors.in_view(planes[:1], back, size)
        for valid in field[1:]:
            is_valid &= barrier(tf.gather(tf.reshape(valid, [-1]), index))
        is_valid = barrier(is_valid & (tf.abs(u) + tf.abs(v) < vectors.UNKNOWN / 1000))
        moved = vectors.joined(*(tf.where(is_valid, part, 0.0) for part in (u, v)))
        return _Carried(tf.unstack(forwards), [moved[0], is_valid[0]])

    return carry_row


def is_projective(plans: list[Plan]) -> bool:
    nodes = [node for plan in plans for node in plan.nodes]
    for node in nodes:
        nodes += node.branches
    return any(node.op.projective for node in nodes)
