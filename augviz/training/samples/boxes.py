"""The formats of boxes, under the names that torchvision and Albumentations give them."""

from typing import Any, NamedTuple

import numpy as np

from augviz.errors import DataError, unknown


class BoxFormat(NamedTuple):
    to_corners: np.ndarray
    """[4, 4]: a row of four numbers times this gives left, top, right and bottom."""
    in_fractions: bool = False

    def corners(self, boxes: np.ndarray, size: Any) -> np.ndarray:
        return boxes @ self.to_corners * self._unit(size)

    def written(self, corners: np.ndarray, size: Any) -> np.ndarray:
        return corners / self._unit(size) @ np.linalg.inv(self.to_corners)

    def _unit(self, size: Any) -> Any:
        return np.tile(size[::-1], 2) if self.in_fractions else 1.0


XYXY = BoxFormat(np.eye(4))
XYWH = BoxFormat(np.kron([[1.0, 1], [0, 1]], np.eye(2)))
_CXCYWH = BoxFormat(np.kron([[1, 1], [-0.5, 0.5]], np.eye(2)))
_FORMATS = {
    "xyxy": XYXY,
    "xywh": XYWH,
    "cxcywh": _CXCYWH,
    "yxyx": BoxFormat(np.eye(4)[[1, 0, 3, 2]]),
    "pascal_voc": XYXY,
    "coco": XYWH,
    "yolo": _CXCYWH._replace(in_fractions=True),
    "albumentations": XYXY._replace(in_fractions=True),
}


def box_format_named(name: str | None) -> BoxFormat | None:
    if name is not None and str(name).lower() not in _FORMATS:
        raise DataError(f"'box_format' is an {unknown('format', name, _FORMATS)}")
    return None if name is None else _FORMATS[name.lower()]
