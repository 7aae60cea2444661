"""Run a torchvision pipeline. Version 2 takes a dict of labels, and version 1 the image alone."""

import inspect
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from PIL import Image

from augviz.data.samples import Labels, Sample
from augviz.interop.introspection.outputs import Returned
from augviz.interop.introspection.pictures import values_of
from augviz.interop.introspection.steps import Step
from augviz.interop.libraries.generic.functions import (
    KINDS,
    Adapter,
    Form,
    SampleContext,
    as_torch,
    is_inside,
    moved,
    real_boxes,
)

_READ_BOXES = ("RandomIoUCrop", "SanitizeBoundingBoxes")


class TorchvisionAdapter(Adapter):
    title = "torchvision"
    chain = "v2.Compose({})", "from torchvision.transforms import v2"

    def __init__(self, root: Step) -> None:
        super().__init__(root)
        if any(type(each).__name__ in _READ_BOXES for each in root.leaves):
            self.needs = frozenset({"boxes"})

    def unsupported_labels(self) -> dict[str, str]:
        for step in self.root.walk():
            if not _takes_labels(step.transform):
                return dict.fromkeys(
                    KINDS, f"{step.title} takes an image alone, so no labels move."
                )
        has_points = hasattr(sys.modules.get("torchvision.tv_tensors"), "KeyPoints")
        return {} if has_points else {"keypoints": "This torchvision is too old for keypoints."}

    def image_forms(self) -> list[Form]:
        return [Image.fromarray, as_torch, lambda image: as_torch(image) / 255, np.asarray]

    def call(
        self, pipeline: Callable[..., Any], image: Any, sample: Sample, context: SampleContext
    ) -> Returned:
        objects, mask, _ = labels = self.supported_labels(sample)
        if labels.is_empty and not self.needs:
            return Returned(pipeline(image), labels)
        torch, kinds = sys.modules["torch"], sys.modules["torchvision.tv_tensors"]
        boxes, places = real_boxes(objects)
        if self.needs and not len(boxes):  # without a box, RandomIoUCrop would never find a crop
            boxes, places = np.array([[0, 0, *sample.size[::-1]]]), np.array([-1])
        target = {} if mask is None else {"masks": kinds.Mask(mask.copy())}
        if len(boxes):
            target["boxes"] = kinds.BoundingBoxes(
                np.float32(boxes), format="XYXY", canvas_size=sample.size
            )
            target["labels"] = torch.from_numpy(places)
        has_joints = objects and objects.keypoints.size and "keypoints" not in self.refusals
        if objects and has_joints:  # torchvision puts pixel centres at whole coordinates
            points = np.float32(objects.keypoints[..., :2]) - 0.5
            target["keypoints"] = kinds.KeyPoints(points, canvas_size=sample.size)
        # When labels are present, a plain tensor is not always treated as the image.
        image, target = pipeline(kinds.Image(image) if torch.is_tensor(image) else image, target)
        mask = None if mask is None else target["masks"].numpy().astype(np.int32)
        if not objects:
            return Returned(image, Labels(None, mask))
        keypoints = None
        if has_joints:
            points = target["keypoints"].numpy() + 0.5
            is_seen = is_inside(points, values_of(image).shape[:2])
            keypoints = np.dstack([points, objects.keypoints[..., 2] * is_seen])
        places = np.asarray(target.get("labels", []), int)
        boxes = _corners(target["boxes"])[places >= 0] if len(places) else np.zeros((0, 4))
        return Returned(image, Labels(moved(objects, boxes, places[places >= 0], keypoints), mask))

    def call_step(
        self, transform: Any, arguments: Sequence[Any], keywords: Mapping[str, Any]
    ) -> tuple[Any, Mapping[str, Any]]:
        drawn: dict[str, Any] = {}
        if type(transform).__name__ == "ToPureTensor" and arguments[1:]:  # boxes keep their format
            return (transform(arguments[0]), *arguments[1:]), drawn
        if not (draw := getattr(transform, "make_params", None)):
            return transform(*arguments, **keywords), drawn

        def noting(inputs: Any) -> Any:
            drawn.update(params := draw(inputs))
            return params

        vars(transform)["make_params"] = noting
        try:
            return transform(*arguments, **keywords), drawn
        finally:
            del vars(transform)["make_params"]


def _takes_labels(transform: Any) -> bool:
    if not inspect.isroutine(transform):
        transform = getattr(transform, "forward", transform)
    try:
        parameters = inspect.signature(transform).parameters.values()
    except ValueError:
        return False
    return any(each.kind is each.VAR_POSITIONAL or each.name == "target" for each in parameters)


def _corners(boxes: Any) -> np.ndarray:
    functional = sys.modules["torchvision.transforms.v2.functional"]
    return functional.convert_bounding_box_format(boxes, new_format="XYXY").numpy()
