"""Draw every step's random parameters, in units such as degrees, before any pixel is touched."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from augviz.engine.plan import Fit, Group, Plan, PlannedStep
from augviz.maths import xp
from augviz.maths.clipping import CORNERS, project
from augviz.maths.matrices import IDENTITY, affine, fit_sizes, fitting_each, inverse, product
from augviz.maths.sampling import EVERYWHERE, Transform, into_image, outermost_centres
from augviz.maths.xp import Array
from augviz.ops import Canvas, Kind
from augviz.ops.registry import Values, call
from augviz.ops.rng import Rng, sample_keys
from augviz.ops.windows import edges_of, for_tries
from augviz.runtime.lazy import tf
from augviz.sizes import Size

MOST_BOXES = 64
"""At most this many of an image's boxes can influence where a crop is placed."""


class Draw(NamedTuple):
    """What one step drew. Each array has a row for each image, or one row that serves them all.

    For a step with a table, `branches` holds a draw for each entry, with a column for each slot. An
    entry's values mean something only where the step's `choice` names it, and its `applied` is
    None.
    """

    applied: Any
    values: Values
    branches: tuple["Draw", ...] = ()
    matrix: Any = None
    """For a step that moves pixels: [B, 3, 3] from output to source. A table has [B, slots, 3, 3].
    """
    window: Any = None
    """For a crop: the [B, 4] edges of the part that it keeps, and of the pixels that it reads."""
    canvas: Any = None
    """For a step on the original photo: the `Canvas` that it drew its parameters for."""
    onto: Any = None
    """For a step on the original photo: the new size of the canvas, if the step changes it."""


class Draws(NamedTuple):
    """The draws of all the steps of a plan, for one batch."""

    steps: dict[str, Draw]
    """The draw of each top-level step, by the step's id."""
    zeros: Any
    """[B] zeros. Adding them to an array gives it a row for each image."""
    is_resized: Any = None
    """[B]: whether a photo goes through the fused resize.

    A photo that already has the working size does not, and takes all the steps in order.
    """
    size_before_fused: Any = None
    """The size of each photo's canvas before the fused steps."""
    size_after_fused: Any = None
    """The size of each photo's canvas after the fused steps."""

    def of(self, step: PlannedStep) -> Draw:
        return self.steps[step.path[0]]


class DrawKeys(NamedTuple):
    """The integers that determine a batch's random numbers. Each is int64, shared or per row."""

    seed: Array
    epoch: Array
    ids: Array
    training_step: Array = 0


DrawOverride = Callable[[PlannedStep, Draw], Draw]
"""A function that replaces what a step drew. Its matrix and later steps follow the new values."""


def draw(
    plan: Plan,
    names: DrawKeys,
    photo_sizes: Array = None,
    boxes: Array = None,
    *,
    is_sparse: bool = False,
    held: DrawOverride | None = None,
) -> Draws:
    """Draw the parameters of every step.

    `photo_sizes` is [B, 2], and `boxes` comes from `steering_boxes`. With `is_sparse`, values that
    no row will use are left out.
    """
    keys = sample_keys(*names[:3])
    rng = Rng.of(xp.barrier(tf.convert_to_tensor(keys)) if xp.is_tracing() else keys, plan.salts)
    return _Drawing(plan, rng, names.training_step, photo_sizes, boxes, is_sparse, held).draws


class _Drawing:
    """Draws for the steps in order, while tracking each row's canvas size and boxes."""

    def __init__(self, plan: Plan, rng: Rng, training_step: Array, *given: Any) -> None:
        self._plan, self._rng, self._training_step = plan, rng, training_step
        photo_sizes, self._boxes, self._is_sparse, self._held = given
        self._size, self._has_margins = (
            plan.source,
            bool(plan.fused_resize and not plan.has_source_size),
        )
        self._are_boxes_resized, is_resized, size_before_fused = not plan.fused_resize, None, None
        if plan.fused_resize:
            sides = photo_sizes + rng.times(1).constant(0)
            self._size = height, width = Size(*xp.unstack(sides))
            is_resized = (height != plan.source.height) | (width != plan.source.width)
            is_resized = is_resized | plan.fused_resize.sets_size
        if plan.reads_boxes and self._boxes is None:
            self._boxes = rng.times(1).times(4).constant(0)
        steps = {}
        for part in plan.parts:
            size_before_fused = self._size if part is Fit.RESIZE else size_before_fused
            for step in () if isinstance(part, Fit) else part:
                steps[step.path[0]] = self._step(step, rng, True)
                self._has_margins &= not any(each.op.tiles for each in step.family)
        self.draws = Draws(steps, rng.constant(0), is_resized, size_before_fused, self._size)

    def _step(self, step: PlannedStep, within: Rng, reached: Array) -> Draw:
        op, rng = step.op, within.fork(step.path[-1])
        applied = rng.uniform("p") < step.p if 0 < step.p < 1 else rng.constant(step.p) > 0
        canvas = self._canvas() if step.is_on_photo else Canvas(step.source)
        own = Draw(applied, {}, canvas=canvas if step.is_on_photo else None)
        is_plain = not (step.branches or op.partners or op.resizes)
        if self._is_sparse and is_plain and not xp.may_hold(applied & reached):
            return own._replace(applied=applied & False, matrix=IDENTITY)
        own = self._values(step, own, canvas, rng)
        own = placed(step, self._held(step, own) if self._held else own, canvas)
        is_applied = own.applied & reached
        if self._plan.reads_boxes and op.only_moves:
            self._boxes_for(step)
            self._boxes = xp.where(
                is_applied[:, None, None], _moved(self._boxes, own.matrix), self._boxes
            )
        if own.onto is not None:
            self._size = Size(
                *(xp.where(is_applied, *n) for n in zip(own.onto, self._size, strict=True))
            )
        if not step.branches:
            return own
        chosen = (
            is_applied & (own.values["choice"] == number) for number in range(len(step.branches))
        )
        pairs = zip(step.branches, chosen, strict=True)
        return own._replace(branches=tuple(self._step(each, rng, rows) for each, rows in pairs))

    def _canvas(self) -> Canvas:
        target = self._plan.target
        return Canvas(
            self._size, kept=fit_sizes(self._size, target, self._plan.fit)[0], output=target
        )

    def _values(self, step: PlannedStep, own: Draw, canvas: Canvas, rng: Rng) -> Draw:
        op, settings = step.op, step.settings
        values = {key: param.sample(rng.fork(key), settings[key]) for key, param in step.drawn}
        if not op.draw:
            return own._replace(values=values)
        context = settings | values | {"canvas": canvas, "rng": rng}
        context["limits"] = {key: p.limits(settings[key]) for key, p in step.drawn if p.tries}
        context |= {"training_step": self._training_step, "entries": len(step.entries)}
        if op.reads_boxes:
            context["boxes"] = _clipped_to_canvas(self._boxes_for(step), canvas.size)
        if op.tiles:
            context["contents"] = self._contents(step)
        values |= _for_each_row(call(op.draw, context), rng)
        entries = self._entries(step, context | values, rng) if step.entries else ()
        return own._replace(values=values, branches=entries)

    def _entries(self, step: PlannedStep, context: Values, rng: Rng) -> tuple[Draw, ...]:
        choice, draws = context["choice"], []
        chosen = set(choice.ravel().tolist()) if self._is_sparse else range(len(step.entries))
        context = context | {"canvas": Canvas(for_tries(context["canvas"].size))}
        for number, ((name, entry), (_, op)) in enumerate(
            zip(step.menu, step.entries, strict=True)
        ):
            values = {}
            if number in chosen and op:
                own = rng.fork(name).times(choice.shape[1])
                values = _for_each_row(call(entry.values, context), own)
                values |= (
                    call(op.draw, values, rng=own, canvas=context["canvas"]) if op.draw else {}
                )
            draws.append(Draw(None, values))
        return tuple(draws)

    def _boxes_for(self, step: PlannedStep) -> Array:
        """Return the boxes in the coordinates of the step's canvas."""
        if not (step.is_on_photo or self._are_boxes_resized):
            fit = fitting_each(self._size, self._plan.source, self._plan.fit)
            self._boxes, self._are_boxes_resized = _moved(self._boxes, fit), True
        return self._boxes

    def _contents(self, step: PlannedStep) -> Array:
        """Return [B, 1 + partners, 2]: each photo's size without the padding from `fit`."""
        size, plan = step.source, self._plan
        if self._has_margins and step.source == plan.source:
            size = fit_sizes(self._size, plan.source, plan.fit)[1]
        own = xp.columns(size) + self._rng.times(2).constant(0)
        return xp.stack([xp.rows_before(own, back) for back in range(1 + step.op.partners)], axis=1)


def _for_each_row(values: Values, rng: Rng) -> Values:
    return {
        key: value if getattr(value, "shape", ()) != () else rng.constant(value)
        for key, value in values.items()
    }


def placed(step: PlannedStep, draw: Draw, canvas: Canvas) -> Draw:
    """Add the matrix and window that a draw's values imply. Skipped rows get the identity."""
    op, window, onto = step.op, None, None
    if step.entries:
        return draw._replace(matrix=_slot_matrices(step, draw, canvas))
    if hook := op.kernel if op.kind is Kind.MATRIX else op.placement:
        values = step.settings | draw.values | {"canvas": canvas}
        matrix = call(hook, values)
        if step.is_on_photo:
            onto = call(op.onto, values) if op.onto else step.settings.get("size")
    elif op.kind is Kind.WINDOW:
        left, top, width, height, whole_pixels, onto = call(op.kernel, draw.values, canvas=canvas)
        size = onto or canvas.size
        matrix = affine(xx=width / size.width, x=left, yy=height / size.height, y=top)
        edges = xp.where(draw.applied[:, None], edges_of(left, top, width, height), EVERYWHERE)
        window = edges, outermost_centres(edges) if whole_pixels else edges
    else:
        return draw
    matrix = xp.barrier(xp.where(draw.applied[:, None, None], matrix, IDENTITY))
    return draw._replace(matrix=matrix, window=window, onto=onto and Size(*onto))


def _slot_matrices(step: PlannedStep, draw: Draw, canvas: Canvas) -> Array:
    choice, canvas = draw.values["choice"][..., None, None], Canvas(for_tries(canvas.size))
    matrices = 0 * choice + IDENTITY
    for number, ((_, op), entry) in enumerate(zip(step.entries, draw.branches, strict=True)):
        if op and op.kind is Kind.MATRIX and (entry.values or not op.params):
            own = call(op.kernel, entry.values, canvas=canvas)
            matrices = xp.where(choice == number, own, matrices)
    return xp.barrier(matrices)


def for_frame_b(plan: Plan, draws: Draws) -> Draws:
    """Return the draws for frame B of a flow pair. Only the value `frame` differs from A's."""

    def second(step: PlannedStep, draw: Draw) -> Draw:
        if step.op.is_paired:
            values = draw.values | {"frame": 0 * draw.values["frame"] + 1}
            return placed(step, draw._replace(values=values), Canvas(step.source))
        branches = tuple(map(second, step.branches, draw.branches))
        return draw._replace(branches=branches or draw.branches)

    return draws._replace(steps={s.path[0]: second(s, draws.of(s)) for s in plan.steps})


def after_fused_resize(group: Group, draws: Draws) -> list[tuple[PlannedStep, Draw]]:
    """Pair each step with its draw, switched off where the fused resize has already applied it."""

    def left(step: PlannedStep, draw: Draw) -> Draw:
        if step.is_fused:
            return draw._replace(applied=draw.applied & ~draws.is_resized, canvas=None, onto=None)
        branches = tuple(map(left, step.branches, draw.branches))
        return draw._replace(branches=branches) if branches else draw

    return [(step, left(step, draws.of(step))) for step in group]


def reached(
    step: PlannedStep, draw: Draw, is_applied: Array = True
) -> Iterator[tuple[PlannedStep, Draw]]:
    """Yield a step and its branches, each with `applied` narrowed to the rows that it acts on."""
    is_applied = draw.applied & is_applied
    yield step, draw._replace(applied=is_applied)
    for number, pair in enumerate(zip(step.branches, draw.branches, strict=False)):
        yield from reached(*pair, is_applied & (draw.values["choice"] == number))


def size_before(step: PlannedStep, draw: Draw) -> Size:
    return step.source if draw.canvas is None else draw.canvas.size


def transform_chain(draws: Sequence[Draw], source: Size) -> list[Transform]:
    """Return the chain of transforms from a group's output back to its input.

    Neighbouring matrices are multiplied into one, and each crop ends a transform.
    """
    chain: list[Transform] = []
    pending: list[Array] = []
    for draw in reversed(draws):
        pending.insert(0, draw.matrix)
        if draw.window is not None:
            chain.append(Transform(product(*pending), *draw.window))
            pending = []
    return [*chain, into_image(product(*pending or [IDENTITY]), source)]


def steering_boxes(boxes: Array, classes: Array) -> Array:
    """Return each row's first real boxes and then zeros, so that padding cannot affect draws."""
    is_real, (count, width) = classes >= 0, xp.shape(classes)
    most = min(max(width, 1), MOST_BOXES) if isinstance(width, int) else MOST_BOXES
    ranks = xp.cumsum(xp.asarray(is_real, np.int32), axis=1, dtype=np.int32)
    # Padding and surplus boxes all go to one extra place, which is then cut off.
    places = xp.where(is_real & (ranks <= most), ranks - 1, most)
    places = xp.reshape(xp.arange(count)[:, None] * (most + 1) + places, [-1])
    flat = xp.reshape(xp.asarray(boxes, np.float64), [-1, 4])
    found = xp.reduced_at("sum", places, flat, count * (most + 1), 0)
    return xp.reshape(found, [count, most + 1, 4])[:, :most]


def _moved(boxes: Array, back: Array) -> Array:
    corners = project(xp.take(boxes, CORNERS, axis=2), inverse(back)[:, None])
    return xp.concatenate([xp.min(corners, axis=2), xp.max(corners, axis=2)], axis=-1)


def _clipped_to_canvas(boxes: Array, size: Size) -> Array:
    """Clip boxes to the canvas. A row with no box left gets the whole canvas as its box."""
    whole = xp.columns((0, 0, size.width, size.height))[:, None]
    boxes = xp.clip(boxes, 0.0, xp.take(whole, np.array([2, 3, 2, 3]), axis=-1))
    has_any = xp.any(xp.all(boxes[..., 2:] > boxes[..., :2], axis=-1), axis=1)
    return xp.where(has_any[:, None, None], boxes, whole)
