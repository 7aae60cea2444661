"""Run Keras layers in training mode, on a batch of one image."""

import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from augviz.data.samples import Labels, Sample
from augviz.interop.introspection.outputs import Returned
from augviz.interop.introspection.pictures import values_of
from augviz.interop.libraries.generic.functions import (
    Adapter,
    Form,
    SampleContext,
    moved,
    real_boxes,
)

_MOVES = (
    "Flip",
    "Rotation",
    "Zoom",
    "Translation",
    "Crop",
    "Resizing",
    "Shear",
    "Perspective",
    "Elastic",
)


class KerasAdapter(Adapter):
    title = "Keras"
    chain = "keras.Sequential({})", "import keras"

    def unsupported_labels(self) -> dict[str, str]:
        reasons = {"keypoints": "Keras layers move no keypoints."}
        for step in self.root.walk():
            if _moves(step.transform) and not getattr(step.transform, "bounding_box_format", None):
                reasons["boxes"] = f"{step.title} has no bounding_box_format, so no boxes move."
        if not all(_is_known(each) for each in self.root.leaves):
            return super().unsupported_labels()
        return reasons

    def image_forms(self) -> list[Form]:
        """Use floats from 0 to 255, unless a layer before any Rescaling sets `value_range`."""
        names = [type(each).__name__ for each in self.root.leaves]
        first = self.root.leaves[: names.index("Rescaling") if "Rescaling" in names else None]
        self._white = next((e.value_range[1] for e in first if getattr(e, "value_range", 0)), 255)
        return [lambda image: image[None].astype(np.float32) * np.float32(self._white / 255)]

    def is_unit_range(self, image: Any) -> bool:
        return self._white == 1

    def call(
        self, pipeline: Callable[..., Any], image: Any, sample: Sample, context: SampleContext
    ) -> Returned:
        objects, mask, _ = self.supported_labels(sample)
        data, (boxes, places) = {"images": image}, real_boxes(objects)
        if mask is not None:
            data["segmentation_masks"] = mask[None, ..., None].astype(np.float32)
        if len(boxes):
            data["bounding_boxes"] = {
                "boxes": boxes[None].astype(np.float32),
                "labels": places[None],
            }
        keras = sys.modules["keras"]
        done = pipeline(keras.tree.map_structure(keras.ops.convert_to_tensor, data))
        if mask is not None:
            mask = np.asarray(done["segmentation_masks"])[0, ..., 0].round().astype(np.int32)
        if objects and len(boxes):
            boxes, kept = (
                np.asarray(done["bounding_boxes"][key])[0] for key in ("boxes", "labels")
            )
            objects = moved(objects, boxes[kept >= 0], kept[kept >= 0])
        return Returned(done, Labels(objects, mask))

    def call_step(
        self, transform: Any, arguments: Sequence[Any], keywords: Mapping[str, Any]
    ) -> tuple[Any, Mapping[str, Any]]:
        (data,) = arguments
        if len(data) == 1 or not _moves(transform):
            options = {"training": True} if hasattr(transform, "get_config") else {}
            return data | {"images": transform(data["images"], **options)}, {}
        format = getattr(transform, "bounding_box_format", None) or "xyxy"
        done = transform(_converted(data, "xyxy", format), training=True)
        return _converted(done, format, "xyxy"), {}


def _is_known(layer: Any) -> bool:
    """Whether this is a built-in preprocessing layer. Any other layer might move pixels."""
    return type(layer).__module__.startswith("keras.src.layers.preprocessing")


def _moves(layer: Any) -> bool:
    return any(word in type(layer).__name__ for word in _MOVES)


def _converted(data: Mapping[str, Any], source: str, target: str) -> dict[str, Any]:
    if not (found := data.get("bounding_boxes")):
        return dict(data)
    height, width, _ = values_of(data["images"]).shape
    convert = sys.modules["keras"].utils.bounding_boxes.convert_format
    return {**data, "bounding_boxes": convert(dict(found), source, target, height, width)}
