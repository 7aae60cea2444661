"""Boxes, outlines and keypoints in two forms: a padded batch, and a flat list without padding.

The engine works on the flat list, so its memory grows only with the number of real objects.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from augviz.maths import xp
from augviz.maths.xp import Array

SHORT_LIST = 128
"""Up to this many objects per image, padding is cheap and mixes keep it, so shapes stay fixed."""


class Objects(NamedTuple):
    """A padded batch of objects. An absent kind of label has K or P of 0, or classes of -1."""

    boxes: Array
    """[B, N, 4]."""
    classes: Array
    """[B, N], int64."""
    outlines: Array
    """[B, N, P, 2]."""
    keypoints: Array
    """[B, N, K, 3]."""


class FlatObjects(NamedTuple):
    """The M objects of all rows in one flat list. Coordinates are float64."""

    rows: Array
    """[M], int32: the row that each object belongs to."""
    places: Array
    """[M], int32: the object's position in that row's list."""
    boxes: Array
    classes: Array
    outlines: Array
    keypoints: Array
    contours: Array
    """[M, L, 2]: points around what remains of the object. L is 0 unless a step bends or pastes."""
    shares: Array
    """[M]: the share of the object that is still visible."""


class ObjectList(NamedTuple):
    """A flat list of objects, with what is needed to pad it into a batch again."""

    items: FlatObjects
    lengths: Array
    """[B], int32: the length of each row's list."""
    width: Any
    """The N of the padded batch. In a graph with a fixed N, it is an int and every row's length."""

    @classmethod
    def of(cls, objects: Objects) -> ObjectList:
        count, width = xp.shape(objects.classes)
        is_real = (objects.classes >= 0) | xp.any(abs(objects.boxes) > 0, axis=2)
        for points in objects[2:]:
            is_real |= xp.any(abs(points) > 0, axis=(2, 3))
        found, divisor = xp.places_of(is_real), xp.maximum(width, np.int32(1))
        rows, places = found // divisor, found % divisor
        boxes, classes, outlines, keypoints = (
            xp.take(xp.reshape(part, [count * width, *xp.shape(part)[2:]]), found)
            for part in objects
        )
        boxes, outlines, keypoints = (
            xp.asarray(part, np.float64) for part in (boxes, outlines, keypoints)
        )
        shares = xp.full(classes, [], 1)
        items = FlatObjects(
            rows, places, boxes, classes, outlines, keypoints, outlines[:, :0], shares
        )
        if xp.is_tensor(found) and isinstance(width, int):
            return cls(items, xp.broadcast_to(0 * xp.sum(found) + width, [count]), width)
        least = xp.where(width > SHORT_LIST, np.int32(0), xp.asarray(width, np.int32))
        return cls(
            items, xp.maximum(xp.reduced_at("max", rows, places + 1, count, 0), least), width
        )

    def padded(self, like: Objects) -> Objects:
        """Convert back to a padded batch, with the types of the batch `like`."""
        items = self.items
        parts = items.boxes, items.classes, items.outlines, items.keypoints
        return Objects(
            *(
                self.in_rows(xp.asarray(part, xp.type_of(given)), padding)
                for part, given, padding in zip(parts, like, (0, -1, 0, 0), strict=True)
            )
        )

    def in_rows(self, values: Array, padding: int = 0) -> Array:
        """Scatter [M, ...] values into a padded [B, N, ...] array."""
        count = xp.shape(self.lengths)[0]
        places = self.items.rows * self.width + self.items.places
        flat = xp.scattered(values, places, count * self.width, padding)
        return xp.reshape(flat, [count, self.width, *xp.shape(values)[1:]])

    def but(self, **parts: Array) -> ObjectList:
        return self._replace(items=self.items._replace(**parts))

    def from_partner(self, rows: int) -> ObjectList:
        """Give each row the objects of the row that lies `rows` places before it."""
        moved = self.but(rows=(self.items.rows + rows) % xp.shape(self.lengths)[0])
        return moved._replace(lengths=xp.rows_before(self.lengths, rows))

    @classmethod
    def joined(cls, parts: Sequence[ObjectList]) -> ObjectList:
        """Concatenate lists row by row, keeping the order of the parts."""
        lengths, items = 0 * parts[0].lengths, []
        for part in parts:
            own = part.items
            items.append(own._replace(places=own.places + xp.take(lengths, own.rows)))
            lengths = lengths + part.lengths
        if xp.is_tensor(lengths) and isinstance(parts[0].width, int):
            width = sum(part.width for part in parts)
        else:
            width = xp.maximum(parts[0].width, xp.max(lengths))
        whole = FlatObjects(*(xp.concatenate(each, axis=0) for each in zip(*items, strict=True)))
        return cls(whole, lengths, width)


def within_photos(objects: Objects, sizes: Array) -> Objects:
    """Clip boxes to their photos, whose heights and widths are the [B, 2] `sizes`."""
    corner = xp.asarray(xp.take(sizes, np.array([1, 0, 1, 0]), axis=1), xp.type_of(objects.boxes))
    inside = xp.clip(objects.boxes, 0, corner[:, None])
    return objects._replace(
        boxes=xp.where((objects.classes >= 0)[..., None], inside, objects.boxes)
    )
