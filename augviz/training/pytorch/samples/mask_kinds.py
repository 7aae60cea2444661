"""Tell whether a dataset's masks have two classes or more, which one mask alone may not show."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np

from augviz.data.annotations.masks import IGNORED
from augviz.engine.labels.mask_fill import fills_of
from augviz.training.pytorch.shared_memory import SharedIntegers

_SURVEYED = 32


class MaskSurvey:
    """Surveys some masks when the first is needed. Every process reads the same samples."""

    def __init__(self, length: int) -> None:
        self._length, self._found = length, SharedIntegers(2)

    def has_many_classes(self, mask_at: Callable[[int], np.ndarray]) -> bool:
        found = self._found.values
        if not found[0]:
            has_many = has_white = False
            for index in np.random.RandomState(0).permutation(self._length)[:_SURVEYED]:
                # A broken sample raises its error when it is really fetched.
                with suppress(Exception):
                    has_two = not fills_of([mask := mask_at(int(index))])[0]
                    has_many |= not has_two
                    has_white |= has_two and IGNORED in mask
            found[1], found[0] = has_many and not has_white, True
        return bool(found[1])


def as_classes(mask: np.ndarray, may_be_picture: bool) -> np.ndarray:
    """Turn a mask into class numbers. In a black and white picture, white becomes class 1."""
    if may_be_picture and not fills_of([mask])[0] and mask.dtype != bool:
        return (mask > (IGNORED if mask.max() > 1 else 1) / 2).view(np.uint8)
    return mask.round().astype(np.int32) if mask.dtype.kind == "f" else mask
