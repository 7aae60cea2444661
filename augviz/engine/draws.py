"""Make every draw of a plan, in real units, before any pixel is touched."""

from collections.abc import Sequence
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

    The branches of a table hold a column for each slot, and are `applied` where they were chosen.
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
    for number, (name, entry) in enumerate(node.menu):
        slots = dice.fork(name).times(values["choice"].shape[1])
        chosen = tf.equal(values["choice"], number)
        branches.append(Draw(chosen, _entry_values(entry, context | values, slots)))
    return Draw(applied, values, tuple(branches))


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
        self._specs = tf.nest.map_structure(lambda t: tf.TensorSpec(t.shape[1:], t.dtype), draws)
        self._widths = [spec.shape.num_elements() for spec in tf.nest.flatten(self._specs)]

    def write(self, draws: Sequence[Draw], rows: int) -> tf.Tensor:
        columns = [tf.reshape(tf.cast(t, tf.float64), [rows, -1]) for t in tf.nest.flatten(draws)]
        return tf.concat([*columns, tf.zeros([rows, 1], tf.float64)], axis=1)

    def read(self, table: tf.Tensor | np.ndarray) -> list[Draw]:
        """The draws again, as tensors or as arrays, whichever `table` is."""
        specs = tf.nest.flatten(self._specs)
        if isinstance(table, np.ndarray):
            columns = zip(np.split(table, np.cumsum(self._widths), axis=1), specs, strict=False)
            flat = [c.reshape(-1, *s.shape).astype(s.dtype.as_numpy_dtype) for c, s in columns]
        else:
            columns = zip(tf.split(table, [*self._widths, 1], axis=1), specs, strict=False)
            flat = [tf.cast(tf.reshape(c, [-1, *s.shape]), s.dtype) for c, s in columns]
        return list(tf.nest.pack_sequence_as(self._specs, flat))
