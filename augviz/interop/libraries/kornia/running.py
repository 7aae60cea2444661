"""Run a Kornia container. Each child gets a container of its own, so that it can be a step."""

import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from augviz.data.samples import Labels, Sample
from augviz.interop.introspection.kinds import is_a
from augviz.interop.introspection.outputs import Returned
from augviz.interop.introspection.pictures import values_of
from augviz.interop.introspection.steps import Chain, Step
from augviz.interop.libraries.generic.functions import (
    Adapter,
    Form,
    SampleContext,
    as_torch,
    is_inside,
    moved,
    real_boxes,
)

_KEYS = {"masks": "MASK", "boxes": "BBOX", "keypoints": "KEYPOINTS"}
_NAMES = {"image": "input", "mask": "mask", "boxes": "bbox_xyxy", "keypoints": "keypoints"}


class KorniaAdapter(Adapter):
    title = "Kornia"

    def __init__(self, root: Step) -> None:
        container: Any = root.leaves[0] if len(root.leaves) == 1 else None
        self._keys = getattr(container, "data_keys", ["input"])
        self._extras = getattr(container, "extra_args", None)
        is_in_order = is_a(container, "kornia", "ImageSequential") and not container.random_apply
        super().__init__(Step.of(Chain([*container.children()])) if is_in_order else root)
        keys = [getattr(each, "name", each).lower() for each in self._keys or ()] or None
        self.chain = (
            f"K.AugmentationSequential(*{{}}, data_keys={keys})",
            "import kornia.augmentation as K",
        )

    def unsupported_labels(self) -> dict[str, str]:
        named = " ".join(map(str, self._keys or _KEYS.values()))
        lacking = (kind for kind, key in _KEYS.items() if key not in named)
        return {kind: f"Its data_keys have no {kind}, so it moves none." for kind in lacking}

    def image_forms(self) -> list[Form]:
        return [lambda image: as_torch(image)[None] / 255]

    def call(
        self, pipeline: Callable[..., Any], image: Any, sample: Sample, context: SampleContext
    ) -> Returned:
        (objects, mask, _), torch = self.supported_labels(sample), sys.modules["torch"]
        boxes, places = real_boxes(None if "boxes" in self.refusals else objects)
        has_joints = objects and objects.keypoints.size and "keypoints" not in self.refusals
        parts = {
            "mask": None if mask is None else mask[None],
            # Kornia puts pixel centres at whole coordinates.
            "boxes": boxes - 0.5 if len(boxes) else None,
            "keypoints": objects.keypoints[..., :2].reshape(-1, 2) - 0.5
            if objects and has_joints
            else None,
        }
        given = {
            k: torch.from_numpy(np.float32(v))[None] for k, v in parts.items() if v is not None
        }
        done = pipeline({"image": image, **given})
        found = {key: done[key][0].numpy() for key in given}
        size = values_of(done["image"]).shape[1::-1]
        if objects:
            joints = np.zeros_like(objects.keypoints)
            if has_joints:
                points = found["keypoints"].reshape(len(joints), -1, 2) + 0.5
                is_seen = is_inside(points, size[::-1])
                joints = np.dstack([points, objects.keypoints[..., 2] * is_seen])
            corners = (found.get("boxes", boxes) + 0.5).clip(0, size * 2)
            result = moved(objects, corners, places, joints)
            objects = (
                result._replace(classes=objects.classes) if "boxes" in self.refusals else result
            )
        mask = None if mask is None else found["mask"][0].round().astype(np.int32)
        return Returned(done, Labels(objects, mask))

    def call_step(
        self, transform: Any, arguments: Sequence[Any], keywords: Mapping[str, Any]
    ) -> tuple[Any, Mapping[str, Any]]:
        (data,) = arguments
        if len(data) == 1:
            return {"image": transform(data["image"])}, {}
        keys = [_NAMES[key] for key in data]
        if not is_a(transform, "kornia", "AugmentationSequential"):
            kornia = sys.modules["kornia.augmentation"]
            transform = kornia.AugmentationSequential(transform, extra_args=self._extras)
        return dict(zip(data, transform(*data.values(), data_keys=keys), strict=True)), {}
