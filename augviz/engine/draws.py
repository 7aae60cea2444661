"""Make a step's draws, in real units, before any pixel is touched."""

from __future__ import annotations

import math
from dataclasses import replace
from itertools import compress

import numpy as np

from augviz.engine.plan import PlannedStep
from augviz.engine.programs import Definition
from augviz.engine.records import Draw, Field, Record, mapped
from augviz.kernels.arrays import Tensor
from augviz.kernels.matrices import affine
from augviz.kernels.warp import EVERYWHERE, outermost_centres
from augviz.kernels.xla import barrier
from augviz.lazy import tf
from augviz.ops import OPS, Canvas, Kind
from augviz.ops.drawn import Drawn
from augviz.ops.registry import Values, call, takes
from augviz.ops.rng import Rng, sample_keys
from augviz.ops.tables import Entry
from augviz.ops.windows import edges_of
from augviz.sizes import Size

_ANY_SIZE = Size(0, 0)
MOST_BOXES = 64
"""Of an image's boxes, so many can steer a crop."""
ROOM = "room"
"""Among the values of a step that leads: the canvas on which they were drawn."""


def draw_key(step: PlannedStep) -> PlannedStep:
    """What a step's draws depend on. For most ops that is not even the size."""
    op = step.op
    if not step.leads and (op.is_geometric or op.placement or op.menu or takes(op.draw, "canvas")):
        return step.anonymous
    return replace(step.anonymous, source=_ANY_SIZE, target=_ANY_SIZE)


def facts_for(step: PlannedStep) -> dict[str, tuple[int, ...]]:
    """What its draws need to know of each row, with the shape of that."""
    shapes = {"sizes": (3, 2), "boxes": (MOST_BOXES, 4), "contents": (1 + step.op.partners, 2)}
    wanted = step.leads, step.op.reads_boxes, step.op.tiles
    return dict(compress(shapes.items(), wanted))


def define_draws(step: PlannedStep, rows: int) -> Definition:
    """From a step's numbers and the names of some samples to their records.

    An override takes a draw's place unless it is NaN. Matrices and windows then follow from it.
    Then come the step's `facts_for`.
    """
    salt_paths: list[str] = []
    layout = _Writer()
    fields: list[Draw] = []

    def draw(
        numbers: Tensor,
        salts: Tensor,
        training_step: Tensor,
        seed: Tensor,
        epochs: Tensor,
        ids: Tensor,
        overrides: Tensor,
        *others: Tensor,
    ) -> list[Tensor]:
        def next_salts(paths: list[str]) -> Tensor:
            salt_paths.extend(paths)
            return salts[len(salt_paths) - len(paths) : len(salt_paths)]

        rng = Rng(barrier(sample_keys(seed, epochs, ids)), salts=next_salts)
        given = _parameters(step, numbers) | {"training_step": tf.cast(training_step, tf.float64)}
        facts = dict(zip(facts_for(step), others, strict=True))
        canvas = _canvas(step, sizes := facts.pop("sizes", None))
        fresh = _drawn(step, canvas, given | facts, rng)
        if step.leads:
            fresh.values[ROOM] = sizes[:, 0]
        own = mapped(fresh, layout.add)
        drawn = barrier(tf.concat(layout.columns, axis=1))
        overrides = tf.reshape(overrides[:, : layout.width], drawn.shape)
        is_drawn = tf.math.is_nan(overrides)
        if step.leads:
            is_drawn |= _outdated(step, own.values[ROOM], drawn, overrides)
        record = barrier(tf.where(is_drawn, drawn, overrides))
        count = len(layout.columns)
        geometry = _geometry(step, canvas, mapped(own, lambda field: field.read(record)))
        placed: Values = {key: layout.add(each) for key, each in geometry.items()}
        fields.append(own._replace(**placed))
        return [tf.concat([record, *layout.columns[count:]], axis=1)]

    def specs(salts: int | None, width: int | None) -> list[tf.TensorSpec]:
        return [
            tf.TensorSpec([sum(math.prod(shape) for _, shape in step.shapes)], tf.float64),
            tf.TensorSpec([salts], tf.uint64),
            *[tf.TensorSpec([], tf.int64)] * 2,
            *[tf.TensorSpec([rows], tf.int64)] * 2,
            tf.TensorSpec([rows, width], tf.float64),
            *(tf.TensorSpec([rows, *shape], tf.float64) for shape in facts_for(step).values()),
        ]

    jitted = tf.function(draw, jit_compile=True, autograph=False)
    traced = jitted.get_concrete_function(*specs(None, None))
    record = Record(fields[0], layout.width, tuple(salt_paths))
    return Definition(traced, specs(len(salt_paths), layout.width), notes=record)


class _Writer:
    """Gives each distinct tensor its place in the record."""

    def __init__(self) -> None:
        self.columns: list[Tensor] = []
        self.width = 0
        self._fields: dict[object, Field] = {}

    def add(self, tensor: Tensor) -> Field:
        if tensor.ref() not in self._fields:
            field = Field(self.width, tuple(tensor.shape[1:]), tensor.dtype.name)
            self._fields[tensor.ref()], self.width = field, field.stop
            self.columns.append(tf.reshape(tf.cast(tensor, tf.float64), [tensor.shape[0], -1]))
        return self._fields[tensor.ref()]


def _parameters(step: PlannedStep, numbers: Tensor) -> Values:
    parts = tf.split(numbers, [math.prod(shape) for _, shape in step.shapes])
    pairs = zip(step.shapes, parts, strict=True)
    return {key: tf.reshape(part, shape) for (key, shape), part in pairs}


def _canvas(step: PlannedStep, sizes: Tensor) -> Canvas:
    if sizes is None:
        return Canvas(step.source)
    size, kept, output = (Size(*tf.unstack(each, axis=1)) for each in tf.unstack(sizes, axis=1))
    return Canvas(size, kept=kept, output=output)


def _outdated(step: PlannedStep, room: Field, drawn: Tensor, overrides: Tensor) -> Tensor:
    """A window in pixels cannot be held once a what-if has given it another canvas."""
    columns = np.arange(drawn.shape[1])
    bound = columns > 0 if takes(step.op.draw, "canvas") else np.isin(columns, room.columns)
    return tf.reduce_any(room.read(drawn) != room.read(overrides), axis=1, keepdims=True) & bound


def _drawn(step: PlannedStep, canvas: Canvas, given: Values, rng: Rng) -> Draw:
    applied = rng.uniform("p") < given.pop("p")
    drawn = {key: param for key, param in step.op.params.items() if isinstance(param, Drawn)}
    values = {key: param.sample(rng.fork(key), given[key]) for key, param in drawn.items()}
    limits = {key: param.limits(given[key]) for key, param in drawn.items() if param.tries}
    context = step.settings | given | {"canvas": canvas}
    if step.op.draw:
        values |= _per_row(call(step.op.draw, context | values, rng=rng, limits=limits), rng)
    return Draw(applied, values, _entries(step, context | values, rng) if step.menu else ())


def _entries(step: PlannedStep, context: Values, rng: Rng) -> tuple[Draw, ...]:
    """Only one entry is chosen at a time, so all share a few tensors. Each tensor is a kernel."""
    choice, keys = context["choice"], []
    shared: dict[int, Tensor] = {}
    for number, (name, entry) in enumerate(step.menu):
        values = _entry_values(entry, context, rng.fork(name).times(choice.shape[1]))
        for place, value in enumerate(values.values()):
            shared[place] = tf.where(tf.equal(choice, number), value, shared.get(place, value))
        keys.append(list(values))
    return tuple(Draw(None, dict(zip(names, shared.values(), strict=False))) for names in keys)


def _entry_values(entry: Entry, context: Values, rng: Rng) -> Values:
    values = _per_row(call(entry.values, context), rng)
    if entry.op and (draw_more := OPS[entry.op].draw):
        values |= call(draw_more, values, rng=rng, canvas=context["canvas"])
    return values


def _per_row(values: Values, rng: Rng) -> Values:
    """Give each row its own copy of the values that all rows share."""
    tensors = {key: tf.convert_to_tensor(v, dtype_hint=tf.float64) for key, v in values.items()}
    return {k: v if v.shape.rank else tf.fill(rng.shape, v) for k, v in tensors.items()}


def _geometry(step: PlannedStep, canvas: Canvas, draw: Draw) -> Values:
    """The `matrix` and `window` of a draw, if it has them. They do nothing where it is idle."""
    op, acts, placed = step.op, draw.applied[:, None, None], dict[str, Tensor]()
    if step.menu:
        return {"matrix": _slot_matrices(step, draw)}
    if hook := op.kernel if op.kind is Kind.MATRIX else op.placement:
        matrix = call(hook, step.settings | draw.values, canvas=canvas)
        onto = step.settings.get("size") or canvas.size
        onto = call(op.onto, step.settings | draw.values, canvas=canvas) if op.onto else onto
    elif op.kind is Kind.WINDOW:
        left, top, width, height, whole_pixels, onto = call(op.kernel, draw.values, canvas=canvas)
        onto = onto or canvas.size
        matrix = affine(xx=width / onto.width, x=left, yy=height / onto.height, y=top)
        edges = tf.where(acts[:, 0], edges_of(left, top, width, height), EVERYWHERE)
        taps = outermost_centres(edges) if whole_pixels else edges
        placed["window"] = tf.stack([edges, taps], axis=1)
    else:
        return {}
    if step.leads:
        placed["canvas"] = tf.stack([0 * canvas.size.width + side for side in onto], axis=1)
    return {"matrix": tf.where(acts, matrix, affine()), **placed}


def _slot_matrices(step: PlannedStep, draw: Draw) -> Tensor:
    rows, slots = draw.values["choice"].shape
    choice = tf.reshape(draw.values["choice"], [-1, 1, 1])
    matrices = tf.broadcast_to(affine(), [rows * slots, 3, 3])
    for number, ((_, entry), drawn) in enumerate(zip(step.menu, draw.branches, strict=True)):
        if entry.op and OPS[entry.op].kind is Kind.MATRIX:
            values = {key: tf.reshape(value, [-1]) for key, value in drawn.values.items()}
            own = call(OPS[entry.op].kernel, values, canvas=Canvas(step.source))
            matrices = tf.where(tf.equal(choice, number), own, matrices)
    return tf.reshape(matrices, [rows, slots, 3, 3])
