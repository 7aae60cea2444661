"""Make every draw of a plan, in real units, before any pixel is touched."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from augviz.engine.plan import Node
from augviz.ops import OPS, Canvas, Kind
from augviz.ops.dice import Dice
from augviz.ops.drawn import Drawn
from augviz.ops.registry import Values, call
from augviz.ops.tables import Entry


class Draw(NamedTuple):
    """What one step drew. Each array has a row for each image.

    The branches of a table hold a column for each slot. Their values have a meaning only where
    the step's `choice` names them, and they have no `applied` of their own.
    """

    applied: Any
    values: Values
    branches: tuple["Draw", ...] = ()


def draw_step(node: Node, numbers: tf.Tensor, dice: Dice, canvas: Canvas) -> Draw:
    dice, canvas = dice.fork(node.id), canvas._replace(size=node.source)
    given = {key: slot.read(numbers) for key, slot in node.slots}
    applied = dice.uniform("p") < given.pop("p")
    values = {
        key: param.sample(dice.fork(key), given[key])
        for key, param in node.op.params.items()
        if isinstance(param, Drawn)
    }
    context = node.settings | given | {"canvas": canvas}
    if node.op.draw:
        values |= _per_row(call(node.op.draw, context | values, dice=dice), dice)
    branches = [draw_step(branch, numbers, dice, canvas) for branch in node.branches]
    if node.menu:
        branches = _draw_entries(node, context | values, dice)
    return Draw(applied, values, tuple(branches))


def _draw_entries(node: Node, context: Values, dice: Dice) -> list[Draw]:
    """Only one entry is chosen at a time, so all share a few tensors. Each tensor is a kernel."""
    choice, keys = context["choice"], []
    shared: dict[int, tf.Tensor] = {}
    for number, (name, entry) in enumerate(node.menu):
        values = _entry_values(entry, context, dice.fork(name).times(choice.shape[1]))
        for place, value in enumerate(values.values()):
            shared[place] = tf.where(tf.equal(choice, number), value, shared.get(place, value))
        keys.append(list(values))
    return [Draw(None, dict(zip(names, shared.values(), strict=False))) for names in keys]


def _entry_values(entry: Entry, context: Values, dice: Dice) -> Values:
    values = _per_row(call(entry.values, context), dice)
    if entry.op and (draw_more := OPS[entry.op].draw):
        values |= call(draw_more, values, dice=dice, canvas=context["canvas"])
    return values


def _per_row(values: Values, dice: Dice) -> Values:
    """Give each row its own copy of the values that all rows share."""
    tensors = {key: tf.convert_to_tensor(v, dtype_hint=tf.float64) for key, v in values.items()}
    return {k: v if v.shape.rank else tf.fill(dice.shape, v) for k, v in tensors.items()}


def own_share(node: Node, draw: Draw) -> tf.Tensor:
    """How much of each row's label survives a step."""
    share = tf.ones_like(draw.applied, tf.float64)
    changed = draw.values["share"] if node.op.kind is Kind.MIX else share
    for number, branch in enumerate(node.branches):
        chosen = tf.equal(draw.values["choice"], number)
        changed = tf.where(chosen, own_share(branch, draw.branches[number]), changed)
    return tf.where(draw.applied, changed, share)


class Record:
    """Lays all draws out as one float64 row an image, which is cheap to slice and to return."""

    def __init__(self, draws: Sequence[Draw]) -> None:
        tensors = _distinct(draws)
        order = [id(tensor) for tensor in tensors]
        self._places = _mapped(draws, lambda tensor: order.index(id(tensor)))
        self._kinds = [(tuple(t.shape[1:]), t.dtype.as_numpy_dtype) for t in tensors]
        self._widths = [math.prod(shape) for shape, _ in self._kinds]

    @property
    def width(self) -> int:
        return sum(self._widths) + 1  # a plan may draw nothing, and a tensor should not be empty

    def columns(self, first: int) -> list[Draw]:
        """Where each value lies in a row, if the record begins at column `first`."""
        spans = np.split(first + np.arange(self.width), np.cumsum(self._widths))
        flat = [span.reshape(shape) for span, (shape, _) in zip(spans, self._kinds, strict=False)]
        return list(_mapped(self._places, flat.__getitem__))

    def write(self, draws: Sequence[Draw], rows: int) -> tf.Tensor:
        columns = [tf.reshape(tf.cast(t, tf.float64), [rows, -1]) for t in _distinct(draws)]
        return tf.concat([*columns, tf.zeros([rows, 1], tf.float64)], axis=1)

    def read(self, table: tf.Tensor | np.ndarray) -> list[Draw]:
        """The draws again, as tensors or as arrays, whichever `table` is."""
        if isinstance(table, np.ndarray):
            parts = zip(np.split(table, np.cumsum(self._widths), axis=1), self._kinds, strict=False)
            flat = [part.reshape(-1, *shape).astype(dtype) for part, (shape, dtype) in parts]
        else:
            parts = zip(tf.split(table, [*self._widths, 1], axis=1), self._kinds, strict=False)
            flat = [
                tf.cast(tf.reshape(part, [-1, *shape]), dtype) for part, (shape, dtype) in parts
            ]
        return list(_mapped(self._places, flat.__getitem__))


def _mapped(draws: Sequence[Draw], change: Callable[[Any], Any]) -> tuple[Draw, ...]:
    # tf.nest would do, at a tenth of a dragged frame's time.
    return tuple(
        Draw(
            None if applied is None else change(applied),
            {key: change(value) for key, value in values.items()},
            _mapped(branches, change),
        )
        for applied, values, branches in draws
    )


def _distinct(draws: Sequence[Draw]) -> list[tf.Tensor]:
    return list({id(t): t for t in tf.nest.flatten(draws) if t is not None}.values())
