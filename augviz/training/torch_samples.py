"""Turn a PyTorch dataset's sample into an example with `apply`'s keys, and back."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from PIL import Image

from augviz.data.depth import ValueRange
from augviz.engine.labels.spatial import BOXES, KEYPOINTS, OUTLINES
from augviz.engine.labels.torchvision import as_corners
from augviz.errors import DataError
from augviz.training.feed.examples import Example
from augviz.training.pil_images import PilReader, deep_levels, image_in

_FRAMES = ("images", "images_b")


class SampleReader:
    def __init__(self, dataset: Any, value_range: ValueRange | None) -> None:
        self._value_range, self._pil = value_range, PilReader(dataset, value_range)

    def example(self, sample: Any) -> Example:
        given = _with_keys(sample)
        example = {
            key: self._image(value) if key in _FRAMES else _as_arrays(value)
            for key, value in given.items()
        }
        if isinstance(boxes := given.get(BOXES), Mapping) and {"boxes", "labels"} <= set(boxes):
            example[BOXES] |= _upright(boxes)
        for key in example.keys() & {OUTLINES, KEYPOINTS}:
            example[key] = _as_array(example[key])
        return example

    def value_range(self, sample: Any) -> ValueRange | None:
        """Black and white of the example that is made of this sample."""
        image = image_in(sample)
        is_in_levels = isinstance(image, Image.Image) or np.asarray(image).dtype == np.uint16
        return (0, 255) if is_in_levels else self._value_range

    def _image(self, image: Any) -> np.ndarray:
        if isinstance(image, Image.Image):
            return self._pil.read(image)
        if (values := _as_array(image)).ndim not in (2, 3):
            raise DataError(
                "An image must be a PIL image, an [H, W, C] array or a [C, H, W] tensor; got a "
                f"{type(image).__name__} of shape {values.shape}."
            )
        if values.dtype == np.uint16:
            values = deep_levels(values, self._value_range)
        if values.ndim == 2:
            return values[..., None]
        return np.moveaxis(values, 0, -1) if hasattr(image, "permute") else values


def file_name_in(sample: Any) -> str:
    """The file that the sample's PIL image was opened from. Empty if it does not say."""
    return str(getattr(image_in(sample), "filename", None) or "")


def like(sample: Any, example: Example) -> Any:
    """The example as tensors, in the structure of the sample."""
    example = _as_tensors(example)
    if isinstance(sample, Mapping):
        return example
    if isinstance(sample, tuple | list):
        return example["images"], example["labels"]
    return example["images"]


def _with_keys(sample: Any) -> Mapping[str, Any]:
    if not isinstance(sample, tuple | list):
        return sample if isinstance(sample, Mapping) else {"images": sample}
    if len(sample) != 2 or not _is_a_class(sample[1]):
        raise DataError(
            "A tuple must be an image and its class. For anything else use a dict, with keys "
            "such as 'images', 'segmentation_masks' and 'bounding_boxes'."
        )
    return {"images": sample[0], "labels": sample[1]}


def _is_a_class(label: Any) -> bool:
    """Anything else, such as CocoDetection's list of objects, would not move with the image."""
    if isinstance(label, tuple | list):
        return not any(isinstance(each, Mapping | tuple | list) or np.ndim(each) for each in label)
    return not isinstance(label, Mapping) and np.ndim(label) <= 1


def _upright(boxes: Mapping[str, Any]) -> dict[str, np.ndarray]:
    """As arrays of left, top, right and bottom. An image with no objects may have a bare []."""
    corners, labels = _as_array(as_corners(boxes["boxes"])), _as_array(boxes["labels"])
    return {
        "boxes": corners if corners.size else np.zeros((0, 4), np.float32),
        "labels": labels if labels.size else np.zeros(0, np.int64),
    }


def _as_array(value: Any) -> np.ndarray:
    try:
        return np.asarray(value)
    except (TypeError, ValueError, RuntimeError) as error:
        raise DataError(f"Its {type(value).__name__} cannot be read as an array: {error}") from None


def _as_arrays(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _as_arrays(part) for key, part in value.items()}
    if type(value).__name__ == "Mask" and value.ndim == 3 and len(value) == 1:
        value = value[0]  # torchvision gives it a channel
    is_array = hasattr(value, "permute") or isinstance(value, Image.Image)
    return _as_array(value) if is_array else value


def _as_tensors(value: Any, key: str = "") -> Any:
    import torch

    if isinstance(value, Mapping):
        return {name: _as_tensors(part, name) for name, part in value.items()}
    if not isinstance(value, np.ndarray | np.generic) or value.dtype.kind not in "biuf":
        return value
    tensor = torch.as_tensor(np.array(value))
    is_index = key in ("labels", "segmentation_masks") and value.dtype.kind in "iu"
    return tensor.permute(2, 0, 1) if key in _FRAMES else tensor.long() if is_index else tensor
