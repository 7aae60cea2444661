"""The fill of masks, for a policy that names none.

A mask of class indices is filled with 255, which losses ignore. A mask of two classes is filled
with its background, since 255 may be its foreground. A mask's values tell which kind it is.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from augviz.data.masks import IGNORED
from augviz.kernels.arrays import Array, namespace, type_of
from augviz.lazy import tf

MASK_FILLS = "augviz_mask_fills"
"""The key of each mask's fill, in the type that the mask came in."""
_FOREGROUND = 32767
"""It stands in for a foreground of 255 while the steps fill with that."""


def fill_of(mask: Array) -> Array:
    return fills_of(mask[None])[0]


def fills_of(masks: Array) -> Array:
    xp, dtype = namespace(masks), type_of(masks)
    sides = masks.shape if xp is np else tf.shape(masks)
    masks = xp.reshape(masks, [sides[0], sides[1], sides[2], -1])
    axes = 1, 2, 3
    if dtype == np.bool_:
        return xp.zeros_like(xp.any(masks, axis=axes))
    values = masks if dtype == np.uint8 else xp.asarray(masks, np.float32)

    def has(flags: Array) -> Array:
        return xp.any(flags, axis=axes)

    def count(flags: Array) -> Array:
        return xp.sum(xp.asarray(flags, np.uint8), axis=axes, dtype=np.int32)

    is_grey, whites = (values > 0) & (values < IGNORED), count(xp.equal(values, IGNORED))
    is_beyond = np.False_ if dtype == np.uint8 else has((values > IGNORED) & (values < 65535))
    # Resizing or JPEG leaves greys between black and white. Unlike classes, they fill no areas.
    inner = values[:, 1:, 1:]
    is_flat = xp.equal(inner, values[:, 1:, :-1]) & xp.equal(inner, values[:, :-1, 1:])
    is_soft = has(values >= 250) & (2 * count(is_flat & is_grey[:, 1:, 1:]) < count(is_grey))
    is_binary = ~has(is_grey & (values > 1)) & ~(has(is_grey) & (whites > 0))
    if dtype.kind == "f":
        is_soft |= has(values > xp.floor(values))
    has_two_classes = (is_soft | is_binary) & ~is_beyond
    return xp.asarray(xp.where(has_two_classes, np.int32(0), np.int32(IGNORED)), dtype)


def guarded(masks: Array, fills: Array) -> Array:
    """In a type with room for a foreground that is not 255. `fills` broadcast against them."""
    xp, dtype = namespace(masks), type_of(masks)
    wide = np.float32 if dtype.kind == "f" else np.int32 if dtype.itemsize > 1 else np.int16
    masks = xp.asarray(masks, wide)
    is_foreground = xp.equal(masks, wide(IGNORED)) & ~xp.asarray(fills, bool)
    return xp.where(is_foreground, wide(_FOREGROUND), masks)


def restored(masks: Array, fills: Array, mixes: bool) -> Array:
    """The reverse of `guarded` for a batch, with the fill that each row is due."""
    xp, dtype = namespace(masks), type_of(masks)
    has_two_classes = ~xp.asarray(fills, bool)
    has_any = xp.any(has_two_classes)
    # After a mix, the 255 of a row may be the unlabelled pixels of another.
    clears = xp.all(has_two_classes) if mixes else per_row(has_two_classes, masks)
    masks = xp.where(xp.equal(masks, dtype.type(IGNORED)) & clears, dtype.type(0), masks)
    is_foreground = xp.equal(masks, dtype.type(_FOREGROUND)) & has_any
    return xp.asarray(xp.where(is_foreground, dtype.type(IGNORED), masks), type_of(fills))


def with_guarded_mask(example: Mapping[str, Any], key: str) -> dict[str, Any]:
    fill = fill_of(example[key])
    return {**example, key: guarded(example[key], fill), MASK_FILLS: fill}


def with_guarded_masks(batch: Mapping[str, Any], key: str) -> dict[str, Any]:
    """Of one array or tensor, or of a list of arrays."""
    masks = batch[key]
    if len(np.shape(masks[0]) if isinstance(masks, list) else masks.shape[1:]) < 2:
        return dict(batch)  # a later check says what is wrong with its shape
    fills = np.array([*map(fill_of, masks)]) if isinstance(masks, list) else fills_of(masks)
    if isinstance(fills, np.ndarray) and (fills == IGNORED).all():
        return dict(batch)
    if isinstance(masks, list):
        return {**batch, key: list(map(guarded, masks, fills)), MASK_FILLS: fills}
    return {**batch, key: guarded(masks, per_row(fills, masks)), MASK_FILLS: fills}


def per_row(values: Array, masks: Array) -> Array:
    return values[(..., *[None] * (len(masks.shape) - 1))]
