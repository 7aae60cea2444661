"""Which parts of an output show a source and which are fill, worked out from the draws alone.

A coarse grid goes through the same matrices as the pixels. Unlike the `valid` map, it is cheap
and it weighs a blend: fill in a partner that has a tenth of the picture counts a tenth.
"""

from collections.abc import Sequence
from itertools import groupby, islice

import numpy as np

from augviz.engine.plan import Plan
from augviz.engine.table import Part
from augviz.engine.warps import transforms_of
from augviz.kernels.matrices import fitting
from augviz.kernels.warp import Transform, into_image
from augviz.ops import Kind
from augviz.ops.registry import Values
from augviz.sizes import Size


def coverage(plan: Plan, parts: Sequence[Part], table: np.ndarray, cells: int) -> np.ndarray:
    """[B, cells, cells]: how much of each cell of each output is source, from 0 to 1."""

    def fitted(cover: np.ndarray, source: Size, target: Size) -> np.ndarray:
        transform = into_image(fitting(source, target, plan.fit), source)
        return _warped(cover, [transform], source, target)

    cover, remaining = np.ones((len(table), cells, cells), np.float32), iter(parts)
    for group in plan.groups:
        own, source, target = list(islice(remaining, len(group))), group[0].source, group[0].target
        cover = _through(own, table, cover)
        if source != target:  # a row that skips a change of size is fitted to it
            idle = ~np.any([part.acts(table) for part in own[0].walk() if moves(part)], axis=0)
            if idle.any():
                cover[idle] = fitted(cover[idle], source, target)
    if plan.last_canvas != plan.target:
        return fitted(cover, plan.last_canvas, plan.target)
    return cover


def transforms_through(group: Sequence[Part], table: np.ndarray) -> list[Transform]:
    """The way back through a group of geometric parts, or through one that resizes."""
    return transforms_of([part.geometry(table) for part in group], group[0].step.source)


def moves(part: Part) -> bool:
    return bool(part.op and (part.op.is_geometric or part.op.placement))


def _through(group: Sequence[Part], table: np.ndarray, cover: np.ndarray) -> np.ndarray:
    first, op = group[0], group[0].op
    rows = np.any([part.acts(table) for part in group], axis=0)
    if op is None or not rows.any():
        return cover
    source, target, values = first.step.source, first.step.target, first.values(table[rows])
    if moves(first):
        cover[rows] = _warped(cover[rows], transforms_through(group, table[rows]), source, target)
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


def _warped(
    cover: np.ndarray, transforms: Sequence[Transform], source: Size, target: Size
) -> np.ndarray:
    rows, cells, _ = cover.shape
    x, y = _centres(target, cells)
    inside = np.ones(cover.shape, bool)
    for transform in transforms:
        xx, xy, x0, yx, yy, y0, wx, wy, w0 = _per_row(transform.matrix)
        depth = wx * x + (wy * y + w0) if wx.any() or wy.any() else w0
        x, y = (xx * x + (xy * y + x0)) / depth, (yx * x + (yy * y + y0)) / depth
        left, top, right, bottom = _per_row(transform.window)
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


def _per_row(numbers: np.ndarray) -> np.ndarray:
    return np.asarray(numbers, np.float32).reshape(len(numbers), -1).T[..., None, None]
