"""Join a run of geometric steps into one resampling."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import tensorflow as tf

from augviz.engine.draws import Draw
from augviz.kernels.control import select
from augviz.kernels.matrices import affine, product
from augviz.kernels.pixels import Pixels
from augviz.kernels.warp import Leg, into_image, outermost_centres, warp
from augviz.ops import Canvas, Kind, Op
from augviz.ops.crop import Window
from augviz.ops.registry import call

EVERYWHERE = [-1e9, -1e9, 1e9, 1e9]


def legs_of(run: Sequence[tuple[Op, Draw]], canvas: Canvas) -> list[Leg]:
    """The way back from the run's output to its input. Each crop ends a leg at its window."""
    legs: list[Leg] = []
    pending: list[tf.Tensor] = []
    for op, draw in reversed(run):
        result = call(op.kernel, draw.values, canvas=canvas)
        matrix = _window_matrix(result, canvas) if op.kind is Kind.WINDOW else result
        pending.insert(0, tf.where(draw.applied[:, None, None], matrix, affine()))
        if op.kind is Kind.WINDOW:
            legs.append(_into_window(product(*pending), result, draw.applied))
            pending = []
    return [*legs, into_image(product(*pending or [affine()]), canvas.size)]


def move(run: Sequence[tuple[Op, Draw]], pixels: Pixels, canvas: Canvas) -> Pixels:
    ops = [op for op, _ in run]
    legs, projective = legs_of(run, canvas), any(op.projective for op in ops)
    upright = all(op.upright or op.kind is Kind.WINDOW for op in ops)
    read = partial(warp, pixels, legs, canvas.fill, projective=projective, upright=upright)
    if canvas.interpolation == "nearest" or all(op.whole_pixels for op in ops):
        return read(nearest=True)
    if pixels.rows > 1 or projective or legs[1:] or not ops[1:]:
        return read(nearest=False)
    # A row that drew only a mirror or a shift by whole pixels needs one tap in place of four.
    matrix = legs[0].matrix
    is_whole = tf.reduce_all(tf.abs(matrix - tf.round(matrix)) < 1e-9)
    is_whole &= tf.reduce_all(tf.reduce_sum(tf.abs(matrix[:, :2, :2]), axis=2) == 1)
    return select(pixels, is_whole, [partial(read, nearest=False), partial(read, nearest=True)])


def _window_matrix(window: Window, canvas: Canvas) -> tf.Tensor:
    across, down = window.width / canvas.size.width, window.height / canvas.size.height
    return affine(xx=across, x=window.left, yy=down, y=window.top)


def edges_of(left: tf.Tensor, top: tf.Tensor, width: tf.Tensor, height: tf.Tensor) -> tf.Tensor:
    """[B, 4]: left, top, right, bottom."""
    sides = zip((left, top, left + width, top + height), np.eye(4), strict=True)
    return sum(side[:, None] * unit for side, unit in sides)


def _into_window(matrix: tf.Tensor, window: Window, applied: tf.Tensor) -> Leg:
    edges = edges_of(*window[:4])
    edges = tf.where(applied[:, None], edges, tf.constant(EVERYWHERE, tf.float64))
    return Leg(matrix, edges, outermost_centres(edges) if window.whole_pixels else edges)
