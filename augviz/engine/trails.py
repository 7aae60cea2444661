"""Work out from the draws where each source point ends up, and which points are still in view.

Every resampling is a leg: a window that it keeps, then a matrix. A *piece* is one way through all
the legs. A mix doubles the rows that a picture is made from, and a pasted patch also splits what
is left of the image's own row into the four rectangles around it, so that every piece is convex.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from augviz.engine.draws import Draw
from augviz.engine.geometry import EVERYWHERE, edges_of, legs_of
from augviz.engine.plan import Node, Plan
from augviz.kernels import clipping
from augviz.kernels.matrices import affine, fitting, inverse, product
from augviz.kernels.warp import Leg, into_image
from augviz.kernels.xla import barrier
from augviz.ops import OPS, Canvas, Kind
from augviz.ops.registry import call
from augviz.sizes import Size

_IDENTITY = np.eye(3)
_NOWHERE = [0.0] * 4
# Left, top, right and bottom as planes: a point's x or y against an edge.
_NORMALS = np.array([[1.0, 0, 0], [0, 1, 0], [-1, 0, 0], [0, -1, 0]])
_OFFSETS = np.array([[0.0, 0, -1], [0, 0, -1], [0, 0, 1], [0, 0, 1]])


class Trails(NamedTuple):
    """For each row and piece."""

    forward: tf.Tensor
    """[B, pieces, 3, 3], from the source to the output."""
    planes: tf.Tensor
    """[B, pieces, sides, 3], the region of the source that is in view."""
    shows: tf.Tensor
    """[B, pieces], whether that region is not empty."""


class _Legs(NamedTuple):
    """In the order in which they act: [B, pieces, legs, 3, 3] and [B, pieces, legs, 4]."""

    matrices: tf.Tensor
    windows: tf.Tensor

    def then(self, more: "_Legs") -> "_Legs":
        rows, pieces = self.windows.shape[:2]
        wide = (tf.broadcast_to(part, [rows, pieces, *part.shape[2:]]) for part in more)
        return _Legs(*(tf.concat(pair, axis=2) for pair in zip(self, wide, strict=True)))


def origins(plans: Sequence[Plan]) -> list[int]:
    """For each piece, a bit for each mix at which it came in from the row before."""
    pieces = [0]
    for number, mix in enumerate(mix for plan in plans for mix in plan.mixes):
        pieces = pieces * (4 if _pastes(mix) else 1) + [origin | 1 << number for origin in pieces]
    return pieces


def trace(plans: Sequence[Plan], draws: Sequence[Sequence[Draw]], rows: int) -> Trails:
    always = tf.ones([rows], tf.bool)
    legs = _fitted(plans[0].source, plans[0].source, "stretch", always)
    for plan, drawn in zip(plans, draws, strict=True):
        remaining, size = iter(drawn), plan.source
        for run in plan.runs:
            pairs = [(node, next(remaining)) for node in run]
            if run[0].has_mix:
                legs = _mixed(legs, *pairs[0])
            for more in _legs_of_run(pairs, always, plan):
                legs = legs.then(more)
            size = run[-1].target
        if size != plan.target:
            legs = legs.then(_fitted(size, plan.target, plan.fit, always))
    return _joined(legs.then(_fitted(plan.target, plan.target, "stretch", always)))


def _legs_of_run(
    run: Sequence[tuple[Node, Draw]], reached: tf.Tensor, plan: Plan
) -> Iterator[_Legs]:
    """The legs of all that a row might go through, each idle on the rows that did not."""
    (node, draw), *_ = run
    canvas = Canvas(node.source, None, plan.interpolation, plan.fit)
    acts = reached & tf.reduce_any([draw.applied for _, draw in run], axis=0)
    if node.op.is_geometric:
        for leg in reversed(legs_of([(node.op, draw) for node, draw in run], canvas)):
            yield _gated(leg, acts)
    elif node.op.placement:
        matrix = call(node.op.placement, node.settings | draw.values, canvas=canvas)
        yield _gated(into_image(matrix, node.source), acts)
    elif node.menu and not node.op.blends:
        yield from _table_legs(node, draw, acts, canvas)
    for number, pair in enumerate(zip(node.branches, draw.branches, strict=False)):
        yield from _legs_of_run([pair], acts & tf.equal(draw.values["choice"], number), plan)
    if node.source != node.target:
        yield _fitted(node.source, node.target, plan.fit, reached & ~acts)


def _table_legs(node: Node, draw: Draw, acts: tf.Tensor, canvas: Canvas) -> Iterator[_Legs]:
    """A leg for each slot, made for all slots at once."""
    rows, slots = draw.values["choice"].shape
    choice = tf.reshape(tf.where(acts[:, None], draw.values["choice"], -1), [-1])
    run = [
        (OPS[entry.op], Draw(tf.equal(choice, number), tf.nest.map_structure(_flat, drawn.values)))
        for number, ((_, entry), drawn) in enumerate(zip(node.menu, draw.branches, strict=True))
        if entry.op and OPS[entry.op].kind is Kind.MATRIX
    ]
    if run:
        (leg,) = legs_of(run, canvas)
        gated = _gated(leg, choice >= 0)
        yield _Legs(*(tf.reshape(part, [rows, 1, slots, *part.shape[3:]]) for part in gated))


def _flat(values: tf.Tensor) -> tf.Tensor:
    return tf.reshape(values, [-1])


def _fitted(source: Size, target: Size, fit: str, acts: tf.Tensor) -> _Legs:
    return _gated(into_image(fitting(source, target, fit), source), acts)


def _gated(leg: Leg, acts: tf.Tensor) -> _Legs:
    matrix = tf.where(acts[:, None, None], leg.matrix, affine())
    window = tf.where(acts[:, None], leg.window, tf.constant(EVERYWHERE, tf.float64))
    return _Legs(matrix[:, None, None], window[:, None, None])


def _pastes(node: Node) -> bool:
    return (node.op.kind is Kind.MIX and not node.op.blends) or any(map(_pastes, node.branches))


def _mixed(legs: _Legs, node: Node, draw: Draw) -> _Legs:
    patch, hole = _patch_and_hole(node, draw)
    left, top, right, bottom = tf.unstack(hole, axis=1)
    low, high = (tf.fill(left.shape, tf.constant(EVERYWHERE[n], tf.float64)) for n in (0, 2))
    around = [
        (right, low, high, high),
        (low, low, left, high),
        (left, low, right, top),
        (left, bottom, right, high),
    ]
    if not _pastes(node):  # the hole is all or nothing
        around = [(tf.where(right > left, high, low), low, high, high)]
    before = _Legs(*(tf.concat([part[-1:], part[:-1]], axis=0) for part in legs))
    parts = [(legs, tf.stack(edges, axis=1)) for edges in around] + [(before, patch)]
    still = affine()[None, None]
    pieces = [own.then(_Legs(still, window[:, None, None])) for own, window in parts]
    return _Legs(*(tf.concat(columns, axis=1) for columns in zip(*pieces, strict=True)))


def _patch_and_hole(node: Node, draw: Draw) -> tuple[tf.Tensor, tf.Tensor]:
    """The rectangles in which the partner shows, and in which the row's own image does not."""
    nowhere = tf.constant(_NOWHERE, tf.float64)
    patch = hole = nowhere
    if node.op.kind is Kind.MIX and node.op.blends:
        share, canvas = draw.values["share"][:, None], tf.constant(EVERYWHERE, tf.float64)
        patch, hole = tf.where(share < 1, canvas, nowhere), tf.where(share > 0, nowhere, canvas)
    elif node.op.kind is Kind.MIX:
        patch = hole = call(edges_of, draw.values)
    for number, pair in enumerate(zip(node.branches, draw.branches, strict=False)):
        chosen = tf.equal(draw.values["choice"], number)[:, None]
        its_patch, its_hole = _patch_and_hole(*pair)
        patch, hole = tf.where(chosen, its_patch, patch), tf.where(chosen, its_hole, hole)
    applied = draw.applied[:, None]
    return tf.where(applied, patch, nowhere), tf.where(applied, hole, nowhere)


def _joined(legs: _Legs) -> Trails:
    """Multiply the legs up, and carry each window back to the source."""
    rows, pieces, count = legs.windows.shape[:3]

    def delayed(matrices: tf.Tensor, by: int) -> tf.Tensor:
        start = tf.constant(np.broadcast_to(_IDENTITY, [rows, pieces, by, 3, 3]))
        return tf.concat([start, matrices[:, :, :-by]], axis=2)

    forward = barrier(inverse(barrier(legs.matrices)))
    for doubling in range((count - 1).bit_length()):
        forward = barrier(product(forward, delayed(forward, 1 << doubling)))
    planes = product(_NORMALS + _OFFSETS * barrier(legs.windows)[..., None], delayed(forward, 1))
    planes, shows = clipping.simplify(barrier(tf.reshape(planes, [rows, pieces, -1, 3])))
    return Trails(forward[:, :, -1], planes, shows)
