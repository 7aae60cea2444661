"""Follow each row's canvas through the steps that read its photo, and find the way back there.

Arrays may be NumPy's, or tensors with a known number of rows.
"""

from collections.abc import Callable, Iterator

import numpy as np

from augviz.engine.plan import PlannedStep
from augviz.engine.records import Draw, TableLayout
from augviz.engine.warps import transforms_of
from augviz.kernels.arrays import Array, namespace
from augviz.kernels.clipping import planes_of
from augviz.kernels.matrices import affine, product
from augviz.kernels.warp import EVERYWHERE, Transform
from augviz.ops.windows import edges_of
from augviz.sizes import Size

ON_THE_EDGE = 1e-6
"""In pixels. A point that is so near a boundary belongs to the later pixel, on any device."""


def table_of(layout: TableLayout, photo_sizes: Array, record_of: Callable[..., Array]) -> Array:
    """`record_of` draws for a step. If that leads, it also gets the sizes of its `Canvas`."""
    plan, canvas = layout.plan, photo_sizes
    columns, xp = [photo_sizes[:, : 2 if plan.lead else 0]], namespace(photo_sizes)

    def draw_step(step: PlannedStep, reached: Array) -> None:
        nonlocal canvas
        sizes = []
        if step.leads:
            kept, _ = _fit_layout(canvas, plan.target, plan.fit)
            sizes = [xp.stack([canvas, kept, 0 * canvas + plan.target], axis=1)]
        columns.append(record_of(step, *sizes))
        if step.leads or step.branches:
            draw = layout.records[step].read(columns[-1])
            acts = draw.applied & reached
            canvas = xp.where(acts[:, None], draw.canvas, canvas) if step.leads else canvas
            for number, branch in enumerate(step.branches):
                draw_step(branch, acts & (draw.values["choice"] == number))

    for step in plan.steps:
        draw_step(step, True)
    return xp.concatenate(columns, axis=1)


def leading(layout: TableLayout, table: Array) -> Iterator[tuple[PlannedStep, Draw]]:
    """Each step that leads, `applied` on just the rows whose resampling it is a part of."""

    def within(step: PlannedStep, draw: Draw, reached: Array) -> Iterator[tuple[PlannedStep, Draw]]:
        acts = reached & draw.applied
        if step.leads:
            yield step, draw._replace(applied=acts)
        for number, pair in enumerate(zip(step.branches, draw.branches, strict=False)):
            yield from within(*pair, acts & (draw.values["choice"] == number))

    is_framed = layout.is_framed(table)
    for step in layout.plan.lead_alone.steps:
        yield from within(step, layout.read(step, table), is_framed)


def route(layout: TableLayout, table: Array) -> list[Transform]:
    """The way back from the frame to the photo. What the steps leave is fitted to the frame."""
    plan, xp, canvas, draws = layout.plan, namespace(table), table[:, :2], []
    for _, draw in leading(layout, table):
        acts = draw.applied[:, None, None]
        window = None if draw.window is None else xp.where(acts, draw.window, EVERYWHERE)
        draws.append(draw._replace(matrix=xp.where(acts, draw.matrix, affine()), window=window))
        canvas = xp.where(acts[:, 0], draw.canvas, canvas)
    fit = Draw(None, {}, matrix=_fitting(canvas, plan.source, plan.fit))
    *cuts, last = transforms_of([*draws, fit], plan.source)
    photo = edges_of(0 * table[:, 0], 0 * table[:, 0], table[:, 1], table[:, 0])
    return [*cuts, Transform(last.matrix, photo, photo)]


def spans_of(layout: TableLayout, table: Array) -> Array:
    """int32 [B, H, 2]: on each line of the frame, where the photo starts and stops showing."""
    xp, frame, so_far, parts = namespace(table), layout.plan.source, affine(), []
    for matrix, window, _ in route(layout, table):
        so_far = product(matrix, so_far)
        parts.append(product(planes_of(window - ON_THE_EDGE), so_far))
    planes = xp.concatenate(parts, axis=1)[:, None]
    across, down, depth = (planes[..., part] for part in range(3))
    depth = depth + down * (np.arange(frame.height)[:, None] + 0.5)
    reach = xp.clip(depth / xp.maximum(xp.abs(across), 1e-30), -frame.width, frame.width)
    first = xp.max(xp.where(across >= 0, -reach, 0 * reach), axis=-1)
    stop = xp.min(xp.where(across >= 0, 0 * reach + frame.width, reach), axis=-1)
    return xp.asarray(xp.ceil(xp.stack([first, stop], axis=-1) - 0.5), np.int32)


def _fit_layout(canvas: Array, size: Size, fit: str) -> tuple[Array, Array]:
    """`sizes.fit_layout` for [B, 2] canvases."""
    xp, target = namespace(canvas), 0 * canvas + size

    def largest_inside(frame: Array, shape: Array) -> Array:
        sides = shape * xp.min(frame / shape, axis=1, keepdims=True)
        return xp.maximum(xp.around(sides), 1.0)

    return (
        largest_inside(canvas, target) if fit == "crop" else canvas,
        largest_inside(target, canvas) if fit == "pad" else target,
    )


def _fitting(canvas: Array, size: Size, fit: str) -> Array:
    kept, scaled = _fit_layout(canvas, size, fit)
    scale = kept / scaled
    shift = (canvas - kept) // 2 - scale * ((size - scaled) // 2)
    return affine(xx=scale[:, 1], x=shift[:, 1], yy=scale[:, 0], y=shift[:, 0])
