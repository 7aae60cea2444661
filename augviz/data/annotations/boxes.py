"""The formats of bounding boxes, under the names that torchvision and Albumentations use."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from augviz.data.annotations.units import LARGEST_FRACTION
from augviz.errors import DataError, unknown


class BoxFormat(NamedTuple):
    """How four numbers describe a box."""

    to_corners: np.ndarray
    """A [4, 4] matrix. A box's four numbers times this matrix give left, top, right and bottom."""
    in_fractions: bool = False
    first: int = 0
    """The column of the box's first number. It is 1 if each row starts with the class."""

    def corners(self, boxes: np.ndarray, size: Any) -> np.ndarray:
        """Convert boxes to left, top, right and bottom, in pixels of an image of `size`."""
        return boxes[..., self.first : self.first + 4] @ self.to_corners * self._unit(size)

    def written(self, corners: np.ndarray, size: Any) -> np.ndarray:
        """Convert left, top, right and bottom in pixels to this format."""
        return corners / self._unit(size) @ np.linalg.inv(self.to_corners)

    def _unit(self, size: Any) -> Any:
        return np.tile(size[::-1], 2) if self.in_fractions else 1.0


XYXY = BoxFormat(np.eye(4))
XYWH = BoxFormat(np.kron([[1.0, 1], [0, 1]], np.eye(2)))
_CXCYWH = BoxFormat(np.kron([[1, 1], [-0.5, 0.5]], np.eye(2)))
IN_PIXELS = {
    "xyxy": XYXY,
    "xywh": XYWH,
    "cxcywh": _CXCYWH,
    "yxyx": BoxFormat(np.eye(4)[[1, 0, 3, 2]]),
}
_FORMATS = IN_PIXELS | {
    "pascal_voc": XYXY,
    "coco": XYWH,
    "yolo": _CXCYWH._replace(in_fractions=True),
    "albumentations": XYXY._replace(in_fractions=True),
}
_IN_FRACTIONS = {
    f"{name} in fractions": IN_PIXELS[name]._replace(in_fractions=True)
    for name in ("cxcywh", "xyxy", "yxyx", "xywh")
}
READINGS = _FORMATS | _IN_FRACTIONS
READINGS |= {f"class, {name}": own._replace(first=1) for name, own in READINGS.items()}
"""Every format in which a user's code may return rows of boxes, by name."""


def readings_of(rows: np.ndarray) -> list[str]:
    """Return the names of the formats that could suit these rows, with the most usual first."""
    names: list[str] = []
    for prefix, first in [("", 0), ("class, ", 1)][: rows.shape[1] - 3]:
        is_small = np.abs(rows[:, first : first + 4]).max(initial=0) <= LARGEST_FRACTION
        names += [prefix + name for name in (_IN_FRACTIONS if is_small else IN_PIXELS)]
    return names


def likeliest(samples: Sequence[tuple[np.ndarray, Any]]) -> str:
    """Return the name of the format under which most boxes lie inside their images.

    Each sample is an image's rows of boxes and that image's height and width.
    """

    def fitting(name: str) -> int:
        count = 0
        for rows, size in samples:
            low, high = np.split(READINGS[name].corners(rows, size), 2, axis=1)
            count += ((low > -1) & (high > low) & (high < np.add(size[::-1], 1))).all(axis=1).sum()
        return count

    samples = [each for each in samples if len(each[0])]
    rows = [own for own, _ in samples if own.shape[1] == samples[0][0].shape[1]]
    return max(readings_of(np.concatenate(rows)), key=fitting) if rows else "xyxy"


def corners(box: Sequence[float]) -> np.ndarray:
    """Return the four corners of a box (left, top, right, bottom), clockwise from the top left."""
    return np.array(box, np.float64)[[[0, 1], [2, 1], [2, 3], [0, 3]]]


def box_format_named(name: str | None) -> BoxFormat | None:
    if name is not None and str(name).lower() not in _FORMATS:
        raise DataError(f"'box_format' is an {unknown('format', name, _FORMATS)}")
    return None if name is None else _FORMATS[name.lower()]
