"""Read class labels, and mix them in the same proportions as their images."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from augviz.engine.draws import Draw, reached
from augviz.engine.inputs import as_array, fits, holds_numbers, is_floating, require, shown
from augviz.engine.plan import PlannedStep
from augviz.errors import DataError
from augviz.maths import xp
from augviz.maths.xp import Array
from augviz.ops import Kind


def read_labels(value: Any, rows: int | None, num_classes: int | None) -> Array:
    """Check class labels, and return them as float32 rows that can be mixed."""
    labels = as_array(value, "labels")
    if not len(labels.shape) or not fits(labels.shape[:1], [rows]):
        raise DataError(
            f"'labels' must have a row for each of the {rows or 'batch of'} images; got "
            f"{shown(labels)}."
        )
    if not holds_numbers(labels):
        raise DataError(f"'labels' must be class ids or rows of numbers; got {labels.dtype.name}.")
    if num_classes is not None:
        return _as_rows(labels, num_classes)
    if not is_floating(labels):
        raise DataError(
            "Mixing would average these integer labels. Set 'num_classes' to get one-hot rows."
        )
    return xp.asarray(labels, np.float32)


def mix_labels(labels: Array, shares: list[Array]) -> Array:
    """Blend each row of labels with its partners' rows, once for each mixing step."""
    for own in shares:
        labels = sum(
            share[(..., *[None] * (len(labels.shape) - 1))] * xp.rows_before(labels, back)
            for back, share in enumerate(xp.unstack(own))
        )
    return labels


def shares_of(step: PlannedStep, draw: Draw, pasted: Mapping[PlannedStep, Array]) -> Array:
    """Return float32 [B, 1 + partners]: the share of a row's own image, and of each partner's."""
    count = 1 + max(each.op.partners for each in step.family)
    shares = xp.columns((1 + 0 * xp.asarray(draw.applied, np.float64), *[0] * (count - 1)))
    for each, own in reached(step, draw):
        values = own.values["share"] if each.op.kind is Kind.MIX else pasted.get(each)
        if values is not None:
            parts = xp.unstack(own.values["shares"]) if each.op.tiles else [values, 1 - values]
            spread = xp.columns([*parts, *[0] * (count - len(parts))])
            shares = xp.where(own.applied[:, None], spread, shares)
    return xp.asarray(shares, np.float32)


def _as_rows(labels: Array, num_classes: int) -> Array:
    values, row_shape = xp.asarray(labels, np.float64), list(labels.shape[1:])
    if row_shape == [] or (row_shape == [1] and (num_classes > 1 or not is_floating(labels))):
        ids = xp.reshape(values, [-1, 1])
        rows = ids == np.arange(num_classes, dtype=float)
        require(
            xp.all(xp.any(rows, axis=1)),
            f"With 'num_classes' {num_classes}, labels must be whole, from 0 to {num_classes - 1}.",
        )
        return xp.asarray(rows, np.float32)
    if not fits(row_shape, [num_classes]):
        raise DataError(
            f"With 'num_classes' {num_classes}, labels must have the shape [B] or "
            f"[B, {num_classes}]; got {shown(labels)}."
        )
    totals = xp.sum(values, axis=1, keepdims=True)
    require(
        xp.all(values >= 0) & xp.all(abs(totals - 1) < 0.01),
        "With 'num_classes', each row of labels must sum to 1. Leave it out for multi-hot labels.",
    )
    return xp.asarray(values / totals, np.float32)
