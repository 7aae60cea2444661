"""The internal form of a sample: a dict with the keys of `apply` and three of our own."""

from typing import Any, NamedTuple

import numpy as np

from augviz.errors import DataError

Example = dict[str, Any]
OBJECTS, STACK, POINTS = "a list of objects", "a stack of masks", "points of no object"
"""The keys for `Objects`, an [N, H, W] array and a [K, 3] array. Error messages quote them."""


class Objects(NamedTuple):
    """The N objects of one image, with no padding."""

    boxes: np.ndarray
    """[N, 4], as left, top, right and bottom in pixels."""
    fields: dict[str, Any]
    """Every other value that each object has, such as its class, as lists or arrays."""
    masks: np.ndarray | None = None
    """[N, H, W]: a mask for each object."""
    keypoints: np.ndarray | None = None
    outlines: np.ndarray | None = None

    def only(self, is_kept: np.ndarray) -> "Objects":
        numbers = np.flatnonzero(is_kept)
        fields = {
            key: own[numbers] if isinstance(own, np.ndarray) else [own[n] for n in numbers]
            for key, own in self.fields.items()
        }
        shapes = (None if own is None else own[numbers] for own in self[2:])
        return Objects(self.boxes[numbers], fields, *shapes)


def as_array(value: Any, dtype: Any = None) -> np.ndarray:
    try:
        return np.asarray(np.asarray(value), dtype)
    except (TypeError, ValueError, RuntimeError) as error:
        raise DataError(f"Its {type(value).__name__} cannot be read as an array: {error}") from None


def is_tensor(value: Any) -> bool:
    """Recognise a PyTorch tensor by its attributes, since PyTorch may not be installed."""
    return hasattr(value, "permute")
