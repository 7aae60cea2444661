"""Apply a step's draws to pixels or maps. The same code serves one row or a whole batch."""

from collections.abc import Callable, Sequence
from functools import cache, partial

from augviz.engine.plan import PlannedStep
from augviz.engine.records import Draw
from augviz.engine.warps import Warp, transforms_of
from augviz.kernels.arrays import Tensor
from augviz.kernels.control import Branch, select, when
from augviz.kernels.maps import Maps
from augviz.kernels.matrices import affine
from augviz.kernels.pixels import Pixels
from augviz.kernels.resample import fit
from augviz.kernels.warp import into_image, warp
from augviz.kernels.xla import barrier, slice_at
from augviz.lazy import tf
from augviz.ops import OPS, Canvas, Kind, Op
from augviz.ops.registry import Hook, Values, call

Neighbour = Callable[[Pixels], Pixels]
"""Gives what the row before had in place of these pixels. It is called once for each partner."""
Group = Sequence[tuple[PlannedStep, Draw]]


def render_group(group: Group, pixels: Pixels, canvas: Canvas, neighbour: Neighbour) -> Pixels:
    rows = [pixels]
    for _ in range(group[0][0].partners):
        rows.append(neighbour(rows[-1]))
    return _render(group, pixels, canvas._replace(size=pixels.size), rows[1:])


def scaled(pixels: Pixels, scaling: Tensor) -> Tensor:
    """float32 [B, H, W, C] on the scale that a model takes."""
    gain, black = tf.unstack(scaling)
    gain, black, white = (tf.cast(v, tf.float32) for v in (gain, black, 255 * gain + black))
    # Rounding could put white a hair past the range.
    return tf.minimum(tf.stack(pixels.planes, axis=-1) * gain + black, white)


def kernel_on_maps(op: Op, names: Sequence[str]) -> Hook | None:
    """An op that only moves pixels moves maps alike. Any other leaves the mask as it is."""
    if op.resizes or (op.kind is not Kind.PIXELS and not op.blends):
        return op.kernel
    if "coverage" in names and op.blends:
        return op.kernel
    if op.kind is Kind.MIX:
        return _blended_maps
    return op.hides if tuple(names) != ("mask",) else None


def source_of(step: PlannedStep, draw: Draw, x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
    """Where a bend reads these points."""
    values = step.settings | {key: _for_pixels(value) for key, value in draw.values.items()}
    return call(step.op.kernel, values, x=x, y=y, canvas=Canvas(step.source))


def _render(group: Group, pixels: Pixels, canvas: Canvas, partners: Sequence[Pixels]) -> Pixels:
    step, draw = group[0]
    if step.op.is_geometric:
        ops, draws = [step.op for step, _ in group], [draw for _, draw in group]
        moves = tf.reduce_any([draw.applied for draw in draws], axis=0)
        return when(moves, partial(_move, ops, draws, pixels, canvas), pixels)
    if step.op.kind is Kind.BEND:
        return when(draw.applied, partial(_bend, step, draw, pixels, canvas), pixels)
    if step.op.kind is Kind.PASTE:
        return pixels

    def layer(slot: Tensor | int, pixels: Pixels) -> Pixels:
        if step.menu:
            return _table_layer(step, draw, slot, pixels, canvas)
        pairs = zip(step.branches, draw.branches, strict=True)
        branches = [partial(_render, [pair], pixels, canvas, partners) for pair in pairs]
        return select(pixels, draw.values["choice"], branches)

    context = step.settings | {"canvas": canvas, "partners": partners, "layer": layer}
    context |= {"partner": partners[0]} if partners else {}
    paint = partial(_paint, step.op, draw.values, pixels, context)
    # A batch has one size, so an image that skips a change of size is fitted to it.
    skip = partial(fit, pixels, step.target, canvas.fit, canvas.fill)
    return select(pixels, draw.applied, [skip, paint])


def _move(ops: Sequence[Op], draws: Sequence[Draw], pixels: Pixels, canvas: Canvas) -> Pixels:
    transforms = transforms_of(draws, canvas.size)
    return Warp.of(ops, canvas.interpolation).move(pixels, transforms, canvas.fill, canvas.border)


def _bend(step: PlannedStep, draw: Draw, pixels: Pixels, canvas: Canvas) -> Pixels:
    return warp(
        pixels,
        [into_image(affine(), pixels.size)],
        canvas.fill,
        nearest=canvas.interpolation == "nearest",
        upright=True,
        border=canvas.border,
        first=partial(source_of, step, draw),
    )


def _table_layer(
    step: PlannedStep, draw: Draw, slot: Tensor | int, pixels: Pixels, canvas: Canvas
) -> Pixels:
    """Run the table entry that each row chose for a slot. The geometric ones share one warp."""
    in_slot = cache(lambda ref: slice_at(ref.deref(), slot, 1, axis=1)[:, 0])

    def paint(op: Op, entry: Draw) -> Pixels:
        values = {key: in_slot(value.ref()) for key, value in entry.values.items()}
        return _paint(op, values, pixels, {"canvas": canvas})

    ops = [OPS[entry.op] if entry.op else None for _, entry in step.menu]
    geometric = [op for op in ops if op and op.is_geometric]
    branches: list[Branch] = [lambda: pixels]
    if geometric:
        chosen = Draw(None, {}, matrix=in_slot(draw.matrix.ref()))
        branches.append(partial(_move, geometric, [chosen], pixels, canvas))
    routes = [0]
    for op, entry in zip(ops, draw.branches, strict=True):
        if op and op.is_geometric:
            routes.append(1)
        elif op and _kernel(op, pixels):
            routes.append(len(branches))
            for value in entry.values.values():
                in_slot(value.ref())  # outside the branch, so that branches can share it
            branches.append(partial(paint, op, entry))
        else:
            routes.append(0)
    choice = tf.cast(in_slot(draw.values["choice"].ref()), tf.int32)
    return select(pixels, tf.gather(routes, choice + 1), branches)


def _paint(op: Op, values: Values, pixels: Pixels, context: Values) -> Pixels:
    if not (kernel := _kernel(op, pixels)):
        return pixels
    values = {key: _for_pixels(value) for key, value in values.items()}
    result = call(kernel, context | values, pixels=pixels)
    return pixels.valid_only(~result) if kernel is op.hides else result


def _kernel(op: Op, pixels: Pixels) -> Hook | None:
    return kernel_on_maps(op, pixels.names) if isinstance(pixels, Maps) else op.kernel


def _blended_maps(pixels: Maps, partner: Maps, canvas: Canvas, share: Tensor) -> Maps:
    """The mask of the stronger picture, but for its fill. A pixel is valid if it is in both."""

    def blended(name: str, own: Tensor, other: Tensor) -> Tensor:
        strong, weak = tf.where(share >= 0.5, own, other), tf.where(share >= 0.5, other, own)
        fill = tf.cast(canvas.fill, own.dtype)
        # A fill of 0 is the background, through which a faint picture's classes must not show.
        is_hidden = tf.equal(strong, fill) & tf.not_equal(fill, 0) if name == "mask" else weak < 1
        return tf.where(is_hidden & (share > 0) & (share < 1), weak, strong)

    return pixels.holding(map(blended, pixels.names, pixels.words, partner.words))


def _for_pixels(value: Tensor) -> Tensor:
    """A drawn value in the precision and shape that broadcast against planes."""
    value = tf.cast(value, tf.float32) if value.dtype.is_floating else value
    return barrier(value[:, None, None] if value.shape.rank == 1 else value)
