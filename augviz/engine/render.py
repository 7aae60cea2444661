"""Apply a plan's draws to pixels or maps. The same code serves one row or a whole batch."""

from collections.abc import Callable, Sequence
from functools import cache, partial

import tensorflow as tf

from augviz.engine.draws import Draw
from augviz.engine.geometry import move
from augviz.engine.plan import Node, Plan
from augviz.kernels.control import Branch, select, when
from augviz.kernels.maps import Maps
from augviz.kernels.pixels import Pixels
from augviz.kernels.resample import fit
from augviz.kernels.xla import barrier, slice_at
from augviz.ops import OPS, Canvas, Kind, Op
from augviz.ops.registry import Hook, Values, call
from augviz.ops.windows import covered

Neighbour = Callable[[Pixels], Pixels]
"""Gives the pixels that the row before had at this point. It is called once for each mix."""


def render(
    plan: Plan, draws: Sequence[Draw], pixels: Pixels, canvas: Canvas, neighbour: Neighbour
) -> Pixels:
    remaining = iter(draws)
    for run in plan.runs:
        first, canvas = run[0], canvas._replace(size=pixels.size)
        if first.op.is_geometric:
            pixels = _move_any([(node.op, next(remaining)) for node in run], pixels, canvas)
        else:
            partner = neighbour(pixels) if first.has_mix else None
            pixels = _step(first, next(remaining), pixels, canvas, partner)
    return fit(pixels, plan.target, canvas.fit, canvas.fill)


def _move_any(run: Sequence[tuple[Op, Draw]], pixels: Pixels, canvas: Canvas) -> Pixels:
    moves = tf.reduce_any([draw.applied for _, draw in run], axis=0)
    return when(moves, partial(move, run, pixels, canvas), pixels)


def _step(node: Node, draw: Draw, pixels: Pixels, canvas: Canvas, partner: Pixels | None) -> Pixels:
    if node.op.is_geometric:
        return _move_any([(node.op, draw)], pixels, canvas)

    def layer(slot: tf.Tensor | int, pixels: Pixels) -> Pixels:
        if node.menu:
            return _table_layer(node, draw, slot, pixels, canvas)
        pairs = zip(node.branches, draw.branches, strict=True)
        branches = [partial(_step, *pair, pixels, canvas, partner) for pair in pairs]
        return select(pixels, draw.values["choice"], branches)

    context = node.settings | {"canvas": canvas, "partner": partner, "layer": layer}
    # A batch has one size, so an image that skips a change of size is fitted to it.
    skip = partial(fit, pixels, node.target, canvas.fit, canvas.fill)
    return select(pixels, draw.applied, [skip, partial(_paint, node.op, draw, pixels, context)])


def _table_layer(
    node: Node, draw: Draw, slot: tf.Tensor | int, pixels: Pixels, canvas: Canvas
) -> Pixels:
    """Run the table entry that each row chose for a slot. The geometric ones share one warp."""
    in_slot = cache(lambda ref: slice_at(ref.deref(), slot, 1, axis=1)[:, 0])
    choice = tf.cast(in_slot(draw.values["choice"].ref()), tf.int32)
    run: list[tuple[Op, Draw]] = []
    branches: list[Branch] = [lambda: pixels]
    routes = [0]
    ops = [OPS[entry.op] if entry.op else None for _, entry in node.menu]
    if any(op and op.kind is Kind.MATRIX for op in ops):
        branches.append(lambda: move(run, pixels, canvas))
    for number, (op, entry) in enumerate(zip(ops, draw.branches, strict=True)):
        values = {key: in_slot(value.ref()) for key, value in entry.values.items()}
        entry_draw = Draw(tf.equal(choice, number), values)
        if op is None:
            routes.append(0)
        elif op.kind is Kind.MATRIX:
            routes.append(1)
            run.append((op, entry_draw))
        else:
            routes.append(len(branches))
            branches.append(partial(_paint, op, entry_draw, pixels, {"canvas": canvas}))
    return select(pixels, tf.gather(routes, choice + 1), branches)


def _paint(op: Op, draw: Draw, pixels: Pixels, context: Values) -> Pixels:
    values = {key: _for_pixels(value) for key, value in draw.values.items()}
    kernel = _on_maps(op, pixels) if isinstance(pixels, Maps) else op.kernel
    painted: Pixels = call(kernel, context | values, pixels=pixels)
    return painted


def _on_maps(op: Op, maps: Maps) -> Hook:
    """An op that only moves pixels moves maps alike. Any other leaves the mask as it is."""
    if op.resizes or (op.kind is not Kind.PIXELS and not op.blends):
        return op.kernel
    if "valid" in maps.names and op.kind is Kind.MIX:
        return _valid_in_both
    return _invalid_within if "valid" in maps.names and op.hides else _unchanged


def _valid_in_both(pixels: Maps, partner: Maps, share: tf.Tensor) -> Maps:
    return pixels.valid_only(partner.valid | (share >= 1)).where(share > 0, partner)


def _invalid_within(
    pixels: Maps, left: tf.Tensor, top: tf.Tensor, width: tf.Tensor, height: tf.Tensor
) -> Maps:
    return pixels.valid_only(~covered(pixels, left, top, width, height))


def _unchanged(pixels: Maps) -> Maps:
    return pixels


def _for_pixels(value: tf.Tensor) -> tf.Tensor:
    """A drawn value in the precision and shape that broadcast against planes."""
    value = tf.cast(value, tf.float32) if value.dtype.is_floating else value
    return barrier(value[:, None, None] if value.shape.rank == 1 else value)
