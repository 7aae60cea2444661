"""Encode a stack of masks, which may overlap, as one mask that `apply` can move.

Each combination of values that a pixel has in the stack gets a code. Codes are unique in a batch,
so a mask can still be found after a mix has moved it to another row.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from augviz.errors import DataError

_MOST_VALUES = 256


class Stacks:
    """The mask stacks of a batch. `maps` holds one encoded mask for each stack."""

    def __init__(self, stacks: Sequence[np.ndarray]) -> None:
        """Each stack is [N, H, W]. Code 0 marks a pixel in no mask, and so also serves as fill."""
        self.maps, self._tables, self._count = list[np.ndarray](), [], 0
        for stack in stacks:
            codes, table = _coded(stack, self._count)
            self.maps.append(codes)
            self._tables.append((self._count + 1, table[1:]))
            self._count += len(table) - 1

    def masks(self, moved: np.ndarray, wanted: Sequence[tuple[int, int]], dtype: Any) -> np.ndarray:
        """Decode masks from one moved map. `wanted` lists them as (row, index in the stack)."""
        from scipy.ndimage import find_objects  # Importing it takes memory in every worker.

        masks = np.zeros((len(wanted), *moved.shape), dtype)
        windows = dict(enumerate(find_objects(moved), start=1))
        for mask, (row, number) in zip(masks, wanted, strict=True):
            first, table = self._tables[row]
            for own in np.flatnonzero(table[:, number]).tolist():
                if window := windows.get(first + own):
                    np.copyto(
                        mask[window], table[own, number], "unsafe", moved[window] == first + own
                    )
        return masks

    def is_empty(self, row: int, number: int) -> bool:
        return not self._tables[row][1][:, number].any()


def _coded(stack: np.ndarray, offset: int) -> tuple[np.ndarray, np.ndarray]:
    """Encode a stack as a map of codes and a table [codes, N], whose row 1 is code `offset` + 1."""
    codes, table = np.zeros(stack.shape[1:], np.int32), np.zeros((1, len(stack)), stack.dtype)
    for number, mask in enumerate(stack):
        if not len(lines := np.flatnonzero(mask.any(axis=1))):
            continue
        columns = np.flatnonzero(mask[lines[0] : lines[-1] + 1].any(axis=0))
        window = np.s_[lines[0] : lines[-1] + 1, columns[0] : columns[-1] + 1]
        is_in = mask[window] != 0
        (levels, level), under = _distinct(mask[window][is_in]), codes[window][is_in]
        pairs = np.maximum(under - offset, 0) * len(levels) + level
        found = np.flatnonzero(counts := np.bincount(pairs))
        codes[window][is_in] = (offset + len(table) - 1 + np.cumsum(counts > 0))[pairs]
        added = table[found // len(levels)]
        added[:, number] = levels[found % len(levels)]
        table = np.concatenate([table, added])
    return codes, table


def _distinct(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Like `np.unique` with `return_inverse`, but fast in the usual case of a single value."""
    if values.min() == values.max():
        return values[:1], np.zeros(1, np.intp)
    if len(distinct := np.unique(values)) > _MOST_VALUES:
        raise DataError(
            f"A mask of its stack has {len(distinct):,} different values. Give a soft mask on its "
            "own, as 'mask'."
        )
    return distinct, np.searchsorted(distinct, values)
