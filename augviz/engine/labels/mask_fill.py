"""Choose the value that fills the empty parts of a mask, when the policy has no `mask_fill`.

A mask of class indices is filled with 255, which losses ignore. A binary mask is filled with its
background, 0, because 255 may be its foreground. Which kind a mask is can be told from its values.
"""

from typing import Any

import numpy as np

from augviz.data.annotations.masks import IGNORED
from augviz.maths import xp
from augviz.maths.xp import Array

MASK_FILLS = "augviz_mask_fills"
"""The batch's key for the fill of each mask, which has the type that the mask came in."""
_FOREGROUND = 32767
"""A binary mask's foreground of 255 is stored as this while the steps fill with 255."""
_MIDDLE = 128


def fills_of(masks: Any) -> Array:
    """Return the fill for each mask of a batch or a list."""
    if xp.is_tensor(masks):
        return _fills_of(masks)
    return np.array([_fill_of_one(mask) for mask in masks]).astype(masks[0].dtype)


def _fill_of_one(mask: np.ndarray) -> Any:
    """Return one mask's fill. For most masks, the highest value is enough to decide it."""
    highest = mask.max()
    if highest <= 1 and mask.dtype.kind != "f":
        return 0
    if 1 < highest < _MIDDLE and mask.dtype.kind != "f":
        return IGNORED
    return _fills_of(mask[None])[0]


def _fills_of(masks: Array) -> Array:
    dtype, axes = xp.type_of(masks), (1, 2, 3)
    masks = masks if len(masks.shape) == 4 else masks[..., None]
    values = masks if dtype == np.uint8 else xp.asarray(masks, np.float32)

    def has(flags: Array) -> Array:
        return xp.any(flags, axis=axes)

    is_grey, is_white = (values > 0) & (values < IGNORED), values == IGNORED
    is_binary = ~has(is_grey & (values > 1)) & ~(has(is_grey) & has(is_white))
    # Resizing or JPEG leaves greys in a binary mask. Unlike class indices, those greys form no
    # flat areas. Unlike the indices of thin scribbles, some of them are high.
    inner, is_inner_grey = values[:, 1:, 1:], is_grey[:, 1:, 1:]
    is_flat = (inner == values[:, 1:, :-1]) & (inner == values[:, :-1, 1:])
    flat, greys = (xp.count(own) for own in (is_flat & is_inner_grey, is_inner_grey))
    is_soft = has(is_grey & (values >= _MIDDLE)) & (2 * flat < greys)
    if "float" in dtype.name:
        is_soft |= has(values > xp.floor(values))
    has_two_classes = is_soft | is_binary
    if dtype != np.uint8:
        has_two_classes &= ~has((values > IGNORED) & (values < 65535))
    return xp.asarray(xp.where(has_two_classes, np.int32(0), np.int32(IGNORED)), dtype)


def guarded(masks: Any, fills: Array) -> Any:
    """Widen masks, and replace a binary foreground of 255 so that it is not confused with fill."""
    if isinstance(masks, list):
        return [guarded(mask[None], fills[row : row + 1])[0] for row, mask in enumerate(masks)]
    dtype = xp.type_of(masks)
    wide = np.float32 if "float" in dtype.name else np.int32
    masks, has_two_classes = xp.asarray(masks, wide), ~xp.asarray(fills, bool)
    return xp.where((masks == IGNORED) & _per_row(has_two_classes, masks), wide(_FOREGROUND), masks)


def restored(masks: Array, fills: Array, mixes: bool) -> Array:
    """Undo `guarded` for a batch, and give each row its own fill."""
    has_two_classes = ~xp.asarray(fills, bool)
    # After a mix, the 255 of a row may be the unlabelled pixels of another.
    clears = xp.all(has_two_classes) if mixes else _per_row(has_two_classes, masks)
    masks = xp.where((masks == IGNORED) & clears, 0, masks)
    is_foreground = (masks == _FOREGROUND) & xp.any(has_two_classes)
    return xp.asarray(xp.where(is_foreground, IGNORED, masks), xp.type_of(fills))


def _per_row(values: Array, masks: Array) -> Array:
    return values[(..., *[None] * (len(masks.shape) - 1))]
