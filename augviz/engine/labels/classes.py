"""Class labels, which follow a mix by each image's share."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from augviz.engine.inputs import as_tensor, require
from augviz.engine.plan import PlannedStep
from augviz.engine.records import Draw, reached
from augviz.errors import DataError
from augviz.kernels.arrays import Array, Tensor, namespace
from augviz.lazy import tf
from augviz.ops import Kind


def read_labels(value: Any, images: Tensor, num_classes: int | None, mixes: bool) -> Any:
    """Labels as they will be returned, but for mixing. Those that need no change stay as given."""
    if num_classes is None and not mixes:
        return value
    labels = as_tensor(value, "labels")
    if not labels.shape.rank or not labels.shape[:1].is_compatible_with(images.shape[:1]):
        raise DataError(
            f"'labels' must have a row for each image; got {labels.shape} for {images.shape}."
        )
    if not (labels.dtype.is_integer or labels.dtype.is_floating or labels.dtype.is_bool):
        raise DataError(f"'labels' must be class ids or rows of numbers; got {labels.dtype.name}.")
    if num_classes is not None:
        return _as_rows(labels, num_classes)
    if not labels.dtype.is_floating:
        raise DataError(
            "Mixing would average these integer labels. Set 'num_classes' to get one-hot rows."
        )
    return tf.cast(labels, tf.float32)


def mix_labels(labels: Tensor, shares: list[Tensor]) -> Tensor:
    """Blend each row with those before it, once for each mix."""
    for own in shares:
        labels = sum(
            tf.reshape(share, [-1] + [1] * (labels.shape.rank - 1)) * tf.roll(labels, back, axis=0)
            for back, share in enumerate(tf.unstack(own, axis=1))
        )
    return labels


def shares_of(step: PlannedStep, draw: Draw, pasted: Mapping[PlannedStep, Array]) -> Array:
    """float32 [B, 1 + partners]: how much of each row is its own, and from each row before it."""
    xp, units = namespace(draw.applied), np.eye(1 + max(each.op.partners for each in step.walk()))
    shares = xp.where(draw.applied[:, None], units[0], units[0])
    for each, own in reached(step, draw):
        values = own.values["share"] if each.op.kind is Kind.MIX else pasted.get(each)
        if values is not None:
            parts = own.values.get("shares", xp.stack([values, 1 - values], axis=1))
            spread = sum(parts[:, back, None] * units[back] for back in range(parts.shape[1]))
            shares = xp.where(own.applied[:, None], spread, shares)
    return xp.asarray(shares, np.float32)


def _as_rows(labels: Tensor, num_classes: int) -> Tensor:
    values, row_shape = tf.cast(labels, tf.float64), labels.shape[1:].as_list()
    if row_shape == [] or (row_shape == [1] and (num_classes > 1 or labels.dtype.is_integer)):
        ids = tf.reshape(values, [-1])
        require(
            tf.reduce_all((ids >= 0) & (ids < num_classes) & tf.equal(ids, tf.floor(ids))),
            f"With 'num_classes' {num_classes}, labels must be whole, from 0 to {num_classes - 1}.",
        )
        return tf.one_hot(tf.cast(ids, tf.int32), num_classes, dtype=tf.float32)
    if not labels.shape[1:].is_compatible_with([num_classes]):
        raise DataError(
            f"With 'num_classes' {num_classes}, labels must have the shape [B] or "
            f"[B, {num_classes}]; got {labels.shape}."
        )
    totals = tf.reduce_sum(values, axis=1, keepdims=True)
    require(
        tf.reduce_all(values >= 0) & tf.reduce_all(tf.abs(totals - 1) < 0.01),
        "With 'num_classes', each row of labels must sum to 1. Leave it out for multi-hot labels.",
    )
    return tf.cast(values / totals, tf.float32)
