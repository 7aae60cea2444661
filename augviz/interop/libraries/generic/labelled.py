"""Run a user's own function or Compose that takes labels as well as the image."""

import inspect
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import product
from types import FunctionType
from typing import Any

import numpy as np
from PIL import Image

from augviz.data.annotations.boxes import READINGS
from augviz.data.samples import Labels, Sample
from augviz.interop.introspection import outputs
from augviz.interop.introspection.kinds import is_a
from augviz.interop.introspection.outputs import Returned
from augviz.interop.introspection.reachable import is_users_object, reachable
from augviz.interop.introspection.steps import Chain, Step
from augviz.interop.libraries.generic.functions import (
    KINDS,
    Adapter,
    Form,
    SampleContext,
    real_boxes,
)

_MEANINGS = {
    r"box": ("boxes",),
    r"keypoint|landmark|joint|^kp|point": ("keypoints",),
    r"mask|seg|^gt|^ann|^lbl|^lb$|_map$|trimap": ("masks", "target"),
    r"^t(arget|gt)s?$": ("target", "masks", "class"),
    r"^(label|class|categor)|^y$": ("class", "masks"),
}
"""The kinds of value that a parameter with a matching name may take, the likeliest first."""
_SAMPLE = re.compile(r"sample|example|data|item|results|record|features|batch")
_KEYS = {
    "boxes": ("boxes", "bboxes", "bbox"),
    "masks": ("mask", "masks", "segmentation_mask", "segmentation", "seg"),
    "keypoints": ("keypoints", "landmarks", "joints"),
}


class LabelledAdapter(Adapter):
    def __init__(self, root: Step, layouts: list[tuple[str, ...]]) -> None:
        """Each layout names what the arguments after the image are, as in ("boxes", "class").

        The layout ("sample",) means a single dict that holds the image and its labels.
        """
        self._layouts, self._layout = layouts, layouts[0]
        reached = [each.value for each in reachable({"": root.transform})]
        self._words = _string_constants(root)
        self._is_typed = any(is_a(each, "torchvision.transforms.v2") for each in reached)
        stated = (each.format for each in reached if is_a(each, "albumentations", "BboxParams"))
        self._box_format = next(stated, "xyxy")
        super().__init__(root)

    def image_forms(self) -> list[Form]:
        """List every image type once for each layout, so that a form's index picks both."""
        return super().image_forms() * len(self._layouts)

    def use(self, form: int) -> None:
        self._layout = self._layouts[form * len(self._layouts) // len(self.forms)]
        self.refusals = self._refusals()

    def unsupported_labels(self) -> dict[str, str]:
        taken = set(self._layout)
        if taken & {"target", "sample"}:
            taken |= set(self._keys())
        return {kind: f"This pipeline takes no {kind}." for kind in KINDS if kind not in taken}

    def call(
        self, pipeline: Callable[..., Any], image: Any, sample: Sample, context: SampleContext
    ) -> Returned:
        parts = [self._part(meaning, image, sample) for meaning in self._layout]
        self.arguments = tuple(parts) if self._layout == ("sample",) else (image, *parts)
        result = pipeline(*self.arguments)
        if isinstance(result, tuple) and len(result) == len(self.arguments) > 1:
            result = {"image": result[0], **dict(zip(self._layout, result[1:], strict=True))}
        done = outputs.returned(result, self._box_format)
        (objects, mask, _), given = done.labels, self.supported_labels(sample)
        if objects and given.objects:
            objects = _with_classes(objects, given.objects)
        mask = None if done.raw.mask is None else done.raw.mask.round().astype(np.int32)
        if done.raw.mask is not None and done.raw.mask.dtype.kind == "f":
            mask = done.labels.mask
        return done._replace(
            labels=Labels(given.objects and objects, None if given.mask is None else mask),
            raw=done.raw if given.mask is not None else done.raw._replace(mask=None),
        )

    def _keys(self) -> dict[str, str]:
        """Find the dict key under which the user's code looks up each kind of label."""
        named = ((kind, key) for kind, keys in _KEYS.items() for key in keys[::-1])
        keys = {kind: key for kind, key in named if key in self._words}
        if self._layout == ("sample",) and not keys and "label" in self._words:
            return {"masks": "label"}
        if "boxes" in keys:  # detection code expects COCO's 17 keypoints
            keys.pop("keypoints", None)
        return keys or {"boxes": "boxes"}

    def _part(self, meaning: str, image: Any, sample: Sample) -> Any:
        objects, mask, _ = sample.labels
        boxes, places = real_boxes(objects)
        held = partial(_held_like, image, self._is_typed)
        match meaning:
            case "masks":
                return held(np.uint8(np.zeros(sample.size) if mask is None else mask), "Mask")
            case "boxes":
                boxes = READINGS[self._box_format].written(boxes, sample.size).astype(np.float32)
                return held(boxes, "BoundingBoxes", format="XYXY", canvas_size=sample.size)
            case "keypoints":
                joints = objects.keypoints[places] if objects else np.zeros((0, 0, 3))
                return held(np.float32(joints[..., :2]).reshape(-1, 2))
            case "class":
                return held(np.ones(len(boxes), np.int64)) if "boxes" in self._layout else 0
        parts = {key: self._part(kind, image, sample) for kind, key in self._keys().items()}
        if "masks" in parts and "boxes" in parts:  # a layer for each object
            layers = np.zeros((len(boxes), *sample.size), np.uint8)
            layers[:] = 0 if mask is None else mask > 0
            parts["masks"] = _as_tensor(layers)
        if meaning == "sample":
            return {"img" if "img" in self._words else "image": image, **parts}
        if "boxes" in parts:
            areas = np.prod(boxes[:, 2:] - boxes[:, :2], axis=1)
            more = {"labels": places * 0 + 1, "area": areas, "iscrowd": places * 0}
            parts |= {key: _as_tensor(each) for key, each in more.items()}
            parts["boxes"] = _as_tensor(parts["boxes"])
        return parts


def layouts_of(root: Step) -> list[tuple[str, ...]]:
    """Guess from its parameter names how a user's function takes labels. Empty if it takes none."""
    function = root.leaves[0] if isinstance(root.transform, Chain) else root.transform
    function = getattr(function, "python_function", function)  # within a tf.function
    if not is_users_object(getattr(function, "__func__", getattr(function, "func", function))):
        return []
    with suppress(TypeError, ValueError):
        signature = inspect.signature(getattr(function, "forward", function))
        first, *others = (p for p in signature.parameters.values() if p.kind < p.VAR_POSITIONAL)
        if meanings := list(_meanings(others)):
            return list(product(*meanings))[:6]
        if _SAMPLE.fullmatch(first.name) and _string_constants(root) & {"image", "img"}:
            return [("sample",)]
    return []


def _meanings(parameters: list[inspect.Parameter]) -> Iterator[tuple[str, ...]]:
    for each in parameters:
        found = (own for pattern, own in _MEANINGS.items() if re.search(pattern, each.name.lower()))
        meaning = next(found, None)
        if each.default is not each.empty and not (meaning and each.default is None):
            return
        yield meaning or ("masks", "class")


def _string_constants(root: Step) -> set[str]:
    """Collect the string literals in the user's functions, which include the keys they look up."""
    reached = (each.value for each in reachable({"": root.transform}))
    own = (each for each in reached if type(each) is FunctionType and is_users_object(each))
    return {each for f in own for each in f.__code__.co_consts if isinstance(each, str)}


def _held_like(image: Any, is_typed: bool, values: Any, kind: str = "", **facts: Any) -> Any:
    """Convert a label to the type that goes with this image, such as a tensor or a PIL mask."""
    if is_typed and kind and not isinstance(image, np.ndarray):
        return getattr(sys.modules["torchvision.tv_tensors"], kind)(values, **facts)
    is_mask = kind == "Mask"
    if isinstance(image, Image.Image) and is_mask:
        return Image.fromarray(values)
    if hasattr(image, "detach"):
        return _as_tensor(values[None] if is_mask else values)
    if is_a(image, "tensorflow"):
        return sys.modules["tensorflow"].constant(values[..., None] if is_mask else values)
    return values


def _as_tensor(values: Any) -> Any:
    torch = sys.modules.get("torch")
    return torch.from_numpy(values) if torch and isinstance(values, np.ndarray) else values


def _with_classes(objects: Any, given: Any) -> Any:
    """Give the output's objects their classes back, which is possible if none was dropped."""
    places = real_boxes(given)[1]
    joints = objects.keypoints.reshape(-1, 3)
    if len(joints) == given.keypoints[places].size // 3 and len(joints):
        joints = joints.reshape(len(places), -1, 3) * (given.keypoints[places, :, 2:] > 0)
        count = len(places)
        boxes = objects.boxes if len(objects.boxes) == count else np.zeros((count, 4))
        return given._replace(
            boxes=boxes,
            classes=given.classes[places],
            outlines=np.zeros((count, 0, 2)),
            is_outlined=np.zeros(count, bool),
            keypoints=joints,
        )
    count = len(objects.classes)
    classes = given.classes[places] if count == len(places) else objects.classes
    return objects._replace(
        classes=classes, keypoints=np.zeros((count, *given.keypoints.shape[1:]))
    )
