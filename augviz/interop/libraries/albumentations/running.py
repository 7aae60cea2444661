"""Run an Albumentations pipeline, giving it boxes and keypoints in the formats of its Compose."""

import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from augviz.data.annotations.boxes import READINGS
from augviz.data.samples import Labels, Sample
from augviz.interop.introspection import constructors
from augviz.interop.introspection.outputs import Returned
from augviz.interop.introspection.pictures import values_of
from augviz.interop.introspection.steps import Chain, Step
from augviz.interop.libraries.generic.functions import (
    Adapter,
    Form,
    SampleContext,
    is_inside,
    moved,
    real_boxes,
)

_READ_MASKS = ("CropNonEmptyMaskIfExists", "MaskDropout", "ConstrainedCoarseDropout")


class AlbumentationsAdapter(Adapter):
    title = "Albumentations"

    def __init__(self, root: Step) -> None:
        if isinstance(root.transform, Chain):
            with constructors.noting():
                root = Step.of(sys.modules["albumentations"].Compose(root.transform.transforms))
        processors = getattr(root.transform, "processors", {})
        self._params = {name: each.params for name, each in processors.items()}
        super().__init__(root)
        reads_masks = any(type(each).__name__ in _READ_MASKS for each in root.leaves)
        self.needs = frozenset(["boxes"] * ("bboxes" in self._params) + ["masks"] * reads_masks)

    def unsupported_labels(self) -> dict[str, str]:
        lacking = {
            "boxes": ("bboxes", "bbox_params"),
            "keypoints": ("keypoints", "keypoint_params"),
        }
        return {
            kind: f"The Compose has no {argument}, so it moves no {kind}."
            for kind, (name, argument) in lacking.items()
            if name not in self._params
        }

    def image_forms(self) -> list[Form]:
        return [np.asarray]

    def call(
        self, pipeline: Callable[..., Any], image: Any, sample: Sample, context: SampleContext
    ) -> Returned:
        objects, mask, _ = self.supported_labels(sample)
        data = {"image": image}
        if mask is not None:  # OpenCV can filter uint8, which is how masks are usually read
            data["mask"] = mask.astype(
                np.uint8 if 0 <= mask.min() <= mask.max() < 256 else np.int32
            )
        if "bboxes" in self._params:
            boxes, places = real_boxes(objects)
            data |= self._given(
                "bboxes", _in_format(boxes, self._params["bboxes"].format, sample.size), places
            )
        joints = objects.keypoints.reshape(-1, 3) if objects else np.zeros((0, 3))
        if params := self._params.get("keypoints"):
            places = np.flatnonzero(joints[:, 2] > 0)
            # Albumentations puts pixel centres at whole coordinates.
            points = (joints[places, :2] - 0.5).clip(0, np.subtract(sample.size[::-1], 1))
            points = points[:, ::-1] if params.format == "yx" else points
            data |= self._given(
                "keypoints", np.pad(points, [(0, 0), (0, len(params.format) - 2)]), places
            )
        done = pipeline(**data)
        mask = None if mask is None else np.asarray(done["mask"]).squeeze().astype(np.int32)
        if not objects:
            return Returned(done, Labels(None, mask))
        size, keypoints = values_of(done["image"]).shape[:2], np.zeros_like(joints)
        if params:
            points, kept = self._returned("keypoints", done, 2)
            places = places if len(kept) == len(places) else kept  # a step may have swapped rows
            points = (points[:, ::-1] if params.format == "yx" else points) + 0.5
            is_seen = is_inside(points, size)
            keypoints[places] = np.column_stack([points, joints[places, 2] * is_seen])
        boxes, places = np.zeros((0, 4)), np.zeros(0)
        if "bboxes" in self._params:
            boxes, places = self._returned("bboxes", done, 4)
            boxes = READINGS[self._params["bboxes"].format].corners(boxes, size)
        result = moved(objects, boxes, places, keypoints.reshape(objects.keypoints.shape))
        if "bboxes" not in self._params:
            # Otherwise the keypoints would not be drawn.
            result = result._replace(classes=objects.classes)
        return Returned(done, Labels(result, mask))

    def _given(self, name: str, rows: np.ndarray, places: np.ndarray) -> dict[str, Any]:
        """Label each row with its index, so that it can be recognised in the output."""
        if fields := self._params[name].label_fields:
            return {name: np.float32(rows), **{field: places.tolist() for field in fields}}
        return {name: np.float32(np.column_stack([rows, places]))}

    def _returned(self, name: str, done: Any, width: int) -> tuple[np.ndarray, np.ndarray]:
        rows = np.reshape(done[name], (len(done[name]), -1) if len(done[name]) else (0, width + 1))
        fields = self._params[name].label_fields
        return rows[:, :width], np.asarray(done[fields[0]] if fields else rows[:, -1], int)


def _in_format(boxes: np.ndarray, format: str, size: Sequence[int]) -> np.ndarray:
    """Convert pixel corners to `format`, just inside the image so that they stay valid."""
    sides = np.tile(size[::-1], 2)
    return READINGS[format].written(boxes.clip(sides * 1e-6, sides * (1 - 1e-6)), size)
