"""Boxes, outlines and keypoints: as a padded batch, and as one list without the padding.

The engine moves the list, so its memory follows the number of real objects.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from augviz.kernels.arrays import (
    Array,
    highest,
    namespace,
    reduced_at,
    rows_before,
    scattered,
    shape_of,
    take,
    type_of,
)
from augviz.kernels.xla import places_of

_SHORT_LIST = 128
"""Up to this N, padding costs little, so a mix keeps it and the result's shape is foreseeable."""


class Objects(NamedTuple):
    """A padded batch. A kind that was not given has K or P of 0, or all its classes -1."""

    boxes: Array
    """[B, N, 4]."""
    classes: Array
    """[B, N], int64."""
    outlines: Array
    """[B, N, P, 2]."""
    keypoints: Array
    """[B, N, K, 3]."""


class Items(NamedTuple):
    """The M objects of all rows. Coordinates are float64."""

    rows: Array
    """[M], int32: the image that each belongs to."""
    places: Array
    """[M], int32: where it stands in that image's list."""
    boxes: Array
    classes: Array
    outlines: Array
    keypoints: Array
    rings: Array
    """[M, L, 2]: many points around what is left of it. L is 0 unless a step bends or pastes."""
    shares: Array
    """[M]: how much of it is left."""


class ObjectList(NamedTuple):
    items: Items
    lengths: Array
    """[B], int32: the length of each row's list."""
    width: Any
    """No list is longer. In a graph with a fixed N it is a number, and every list has it."""

    @classmethod
    def of(cls, objects: Objects) -> ObjectList:
        xp, (count, width) = namespace(*objects), shape_of(objects.classes)
        is_real = (objects.classes >= 0) | xp.any(abs(objects.boxes) > 0, axis=2)
        for points in objects[2:]:
            is_real |= xp.any(abs(points) > 0, axis=(2, 3))
        found, divisor = places_of(is_real), xp.maximum(width, np.int32(1))
        rows, places = found // divisor, found % divisor
        boxes, classes, outlines, keypoints = (
            take(xp.reshape(part, [count * width, *shape_of(part)[2:]]), found) for part in objects
        )
        boxes, outlines, keypoints = (
            xp.asarray(part, np.float64) for part in (boxes, outlines, keypoints)
        )
        shares = xp.ones_like(classes, np.float64)
        items = Items(rows, places, boxes, classes, outlines, keypoints, outlines[:, :0], shares)
        if xp is not np and isinstance(width, int):
            return cls(items, xp.full([count], width, np.int32), width)
        least = xp.where(width > _SHORT_LIST, np.int32(0), xp.asarray(width, np.int32))
        return cls(items, xp.maximum(reduced_at("max", rows, places + 1, count, 0), least), width)

    def padded(self, like: Objects) -> Objects:
        """With the types of the batch that it came from."""
        items, xp = self.items, namespace(self.lengths)
        parts = items.boxes, items.classes, items.outlines, items.keypoints
        return Objects(
            *(
                self.in_rows(xp.asarray(part, type_of(given)), padding)
                for part, given, padding in zip(parts, like, (0, -1, 0, 0), strict=True)
            )
        )

    def in_rows(self, values: Array, padding: int = 0) -> Array:
        """From [M, ...] to [B, N, ...]."""
        xp, count = namespace(values), shape_of(self.lengths)[0]
        places = self.items.rows * self.width + self.items.places
        flat = scattered(values, places, count * self.width, padding)
        return xp.reshape(flat, [count, self.width, *shape_of(values)[1:]])

    def but(self, **parts: Array) -> ObjectList:
        return self._replace(items=self.items._replace(**parts))

    def handed_on(self, rows: int) -> ObjectList:
        """Each row gets the objects of the one so many before it."""
        moved = self.but(rows=(self.items.rows + rows) % shape_of(self.lengths)[0])
        return moved._replace(lengths=rows_before(self.lengths, rows))

    @classmethod
    def joined(cls, parts: Sequence[ObjectList]) -> ObjectList:
        """In each row, the objects of one part follow those of the part before."""
        xp, lengths, items = namespace(parts[0].lengths), 0 * parts[0].lengths, []
        for part in parts:
            own = part.items
            items.append(own._replace(places=own.places + take(lengths, own.rows)))
            lengths = lengths + part.lengths
        if xp is not np and isinstance(parts[0].width, int):
            width = sum(part.width for part in parts)
        else:
            width = xp.maximum(parts[0].width, highest(lengths))
        whole = Items(*(xp.concatenate(each, axis=0) for each in zip(*items, strict=True)))
        return cls(whole, lengths, width)


def fitted(objects: Any, frames: Array) -> Any:
    """`Objects` or `Items` with boxes clipped to their image, and all where the first fit puts it.

    `frames` is [4, 2], each as (x, y): the image's two corners, then a scale and a shift.
    """
    xp = namespace(objects.boxes)
    boxes, outlines, keypoints = (
        xp.asarray(part, np.float64)
        for part in (objects.boxes, objects.outlines, objects.keypoints)
    )
    low, high, scale, shift = (xp.concatenate([frames[n]] * 2, axis=0) for n in range(4))
    inside = xp.minimum(xp.maximum(boxes, low), high) * scale + shift
    joints = xp.concatenate([keypoints[..., :2] * scale[:2] + shift[:2], keypoints[..., 2:]], -1)
    is_outlined = xp.any(abs(outlines) > 0, axis=(-2, -1), keepdims=True)
    return objects._replace(
        boxes=xp.where((objects.classes >= 0)[..., None], inside, boxes),
        outlines=xp.where(is_outlined, outlines * scale[:2] + shift[:2], outlines),
        keypoints=xp.where(keypoints[..., 2:] > 0, joints, keypoints),
    )


def within_photos(items: Items, sizes: Array) -> Items:
    """Boxes clipped to photos whose heights and widths are [B, 2]."""
    xp = namespace(items.boxes)
    corner = take(take(sizes, np.array([1, 0, 1, 0]), axis=1), items.rows)
    return items._replace(boxes=xp.minimum(xp.maximum(items.boxes, 0), corner))
