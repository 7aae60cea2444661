"""Which parts of an output show a source and which are fill, worked out from the draws alone.

A coarse grid goes through the same matrices as the pixels. Unlike the `valid` map, it compiles
nothing, and it weighs a blend: fill in a partner that has a tenth of the picture counts a tenth.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import groupby
from typing import Any

import numpy as np
import tensorflow as tf

from augviz.engine.draws import Draw
from augviz.engine.geometry import legs_of
from augviz.engine.parts import Part, Stretch
from augviz.kernels.matrices import fitting
from augviz.kernels.warp import Leg, into_image
from augviz.ops import Canvas, Kind, Op
from augviz.ops.registry import Values, call
from augviz.sizes import Size


def coverage(stretches: Sequence[Stretch], table: np.ndarray, cells: int) -> np.ndarray:
    """[B, cells, cells]: how much of each cell of each output is source, from 0 to 1."""
    cover = np.ones((len(table), cells, cells), np.float32)
    for parts, source, target, fit in stretches:
        cover = _through(parts, table, cover) if parts else cover
        # A row that skips a change of size is fitted to it.
        idle = np.full(len(table), source != target)
        for part in filter(moves, parts[0].walk() if parts and source != target else ()):
            idle &= ~part.acts(table)
        if idle.any():
            legs = [into_image(fitting(source, target, fit), source)]
            cover[idle] = _warped(cover[idle], legs, source, target)
    return cover


def legs_through(run: Sequence[Part], table: np.ndarray) -> list[Leg]:
    """The way back through a run of geometric parts, or through one that resizes."""
    node, ops = run[0].node, tuple(part.op for part in run if part.op)
    draws = [Draw(part.acts(table), part.values(table)) for part in run]
    shapes = tuple(tuple((key, at.shape) for key, at in part.columns.items()) for part in run)
    with tf.device("CPU"):
        graph = _legs_graph(ops, shapes, node.source, node.fixed)
        return graph(tf.nest.map_structure(tf.constant, draws))


@lru_cache(maxsize=256)
def _legs_graph(
    ops: tuple[Op, ...],
    shapes: tuple[tuple[tuple[str, tuple[int, ...]], ...], ...],
    size: Size,
    fixed: tuple[tuple[str, Any], ...],
) -> Callable[[list[Draw]], list[Leg]]:
    """Made eagerly, a few matrices take as long as augmenting fifty images."""
    canvas = Canvas(size, None, "", "")

    def legs(draws: list[Draw]) -> list[Leg]:
        if placement := ops[0].placement:
            return [into_image(call(placement, dict(fixed) | draws[0].values, canvas=canvas), size)]
        return legs_of(list(zip(ops, draws, strict=True)), canvas)

    specs = [
        Draw(
            tf.TensorSpec([None], tf.bool),
            {key: tf.TensorSpec([None, *shape], tf.float64) for key, shape in own},
        )
        for own in shapes
    ]
    return tf.function(legs, autograph=False).get_concrete_function(specs)


def moves(part: Part) -> bool:
    return bool(part.op and (part.op.is_geometric or part.op.placement))


def _through(run: Sequence[Part], table: np.ndarray, cover: np.ndarray) -> np.ndarray:
    first, op = run[0], run[0].op
    rows = np.any([part.acts(table) for part in run], axis=0)
    if op is None or not rows.any():
        return cover
    source, target, values = first.node.source, first.node.target, first.values(table[rows])
    if moves(first):
        cover[rows] = _warped(cover[rows], legs_through(run, table[rows]), source, target)
    elif op.hides:
        cover[rows] *= ~_within(values, source, cover.shape[1])
    elif op.kind is Kind.MIX:
        own, partner = cover[rows], np.roll(cover, 1, axis=0)[rows]
        share = values["share"][:, None, None]
        share = share if op.blends else ~_within(values, source, cover.shape[1])
        cover[rows] = partner + (own - partner) * share
    elif op.blends:
        cover[rows] = _blended_chains(first, table[rows], cover[rows])
    else:
        for part in first.inner:
            cover = _through([part], table, cover)
    return cover


def _blended_chains(part: Part, table: np.ndarray, cover: np.ndarray) -> np.ndarray:
    values = part.values(table)
    links = len(part.columns["choice"]) // len(part.columns["weights"])
    total = cover * values["own_weight"][:, None, None]
    for chain, entries in groupby(part.inner, lambda entry: (entry.slot or 0) // links):
        copy = cover.copy()
        for entry in entries:
            copy = _through([entry], table, copy)
        total += copy * values["weights"][:, chain, None, None]
    return total


def _warped(cover: np.ndarray, legs: Sequence[Leg], source: Size, target: Size) -> np.ndarray:
    rows, cells, _ = cover.shape
    x, y = _centres(target, cells)
    inside = np.ones(cover.shape, bool)
    for leg in legs:
        xx, xy, x0, yx, yy, y0, wx, wy, w0 = _per_row(leg.matrix)
        depth = wx * x + (wy * y + w0) if wx.any() or wy.any() else w0
        x, y = (xx * x + (xy * y + x0)) / depth, (yx * x + (yy * y + y0)) / depth
        left, top, right, bottom = _per_row(leg.window)
        inside &= (x >= left) & (x < right) & (y >= top) & (y < bottom)
    if cover.min() == 1:
        return inside.astype(np.float32)
    line, column = (
        np.where(inside, at * (cells / side), 0).astype(np.int32).clip(max=cells - 1)
        for at, side in zip((y, x), source, strict=True)
    )
    return inside * cover.take((np.arange(rows)[:, None, None] * cells + line) * cells + column)


def _within(rectangle: Values, size: Size, cells: int) -> np.ndarray:
    x, y = _centres(size, cells)
    left, top, width, height = (
        rectangle[key][:, None, None] for key in ("left", "top", "width", "height")
    )
    return (x >= left) & (x < left + width) & ((y >= top) & (y < top + height))


def _centres(size: Size, cells: int) -> tuple[np.ndarray, np.ndarray]:
    shares = (np.arange(cells, dtype=np.float32) + 0.5) / cells
    return shares[None, None, :] * size.width, shares[None, :, None] * size.height


def _per_row(numbers: tf.Tensor) -> np.ndarray:
    return np.asarray(numbers, np.float32).reshape(len(numbers), -1).T[..., None, None]
