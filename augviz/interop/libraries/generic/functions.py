"""A plain function of an image, and what all libraries have in common."""

import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from augviz.data.samples import Instances, Labels, Sample
from augviz.interop.introspection.kinds import is_a
from augviz.interop.introspection.outputs import Returned
from augviz.interop.introspection.seeding import Generators
from augviz.interop.introspection.steps import Chain, Step
from augviz.interop.messages import Source

KINDS = ("boxes", "keypoints", "masks")
_SETTINGS = ("interpolation", "fill", "fill_mask", "seed")
Form = Callable[[np.ndarray], Any]


class Turn(NamedTuple):
    """What a dataset needs beside the sample."""

    seed: int
    generators: Generators
    source: Source | None


class Library:
    title = "Python"
    chain = "{}", ""
    """Code that holds a plain list of its transforms, and the import for it."""
    needs: frozenset[str] = frozenset()
    reads_files = False
    arguments: tuple[Any, ...] = ()
    """Of its latest call, if it is a function."""

    def __init__(self, root: Step) -> None:
        self.root = root
        is_lone = isinstance(root.transform, Chain) and len(root.branches) == 1
        self.function = root.branches[0].transform if is_lone else root.transform
        """The user's own object."""
        self.forms = self.image_forms()
        self.refusals = self._refusals()

    @property
    def roots(self) -> Mapping[str, Any]:
        """From which its transforms and generators can be reached."""
        return {"transform": self.function}

    def use(self, form: int) -> None:
        """Take samples in the form of that number from now on."""

    def _refusals(self) -> dict[str, str]:
        return {"flow": f"{self.title} pipelines carry no flow."} | self.uncarried()

    def uncarried(self) -> dict[str, str]:
        return dict.fromkeys(KINDS, "This pipeline takes an image alone, so it moves no labels.")

    def image_forms(self) -> list[Form]:
        """The ways in which it may take an image, the likeliest first."""
        forms: list[Form] = [np.asarray, Image.fromarray, lambda image: np.float32(image) / 255]
        if "torch" in sys.modules:
            forms += [as_torch, lambda image: as_torch(image) / 255]
        if tf := sys.modules.get("tensorflow"):
            forms += [tf.constant, lambda image: tf.constant(image, tf.float32) / 255]
        return forms

    def is_unit(self, image: Any) -> bool:
        """Whether one of its forms runs from 0 to 1."""
        return "float" in str(getattr(image, "dtype", ""))

    def call(
        self, pipeline: Callable[..., Any], image: Any, sample: Sample, turn: Turn
    ) -> Returned:
        self.arguments = (image,)
        return Returned(pipeline(image), Labels())

    def entering(self, arguments: Sequence[Any], keywords: Mapping[str, Any]) -> Any:
        """What a step is given."""
        return arguments, keywords

    def invoke(
        self, transform: Any, arguments: Sequence[Any], keywords: Mapping[str, Any]
    ) -> tuple[Any, Mapping[str, Any]]:
        """One step's result, and what it drew."""
        result = transform(*arguments, **keywords)
        drawn = transform.params if is_a(transform, "albumentations", "BasicTransform") else {}
        return result, {key: drawn[key] for key in drawn if key not in _SETTINGS}

    def carried(self, sample: Sample) -> Labels:
        return sample.labels.only([kind for kind in KINDS if kind not in self.refusals])


def as_torch(image: np.ndarray) -> Any:
    return sys.modules["torch"].from_numpy(image).permute(2, 0, 1).contiguous()


def real_boxes(objects: Instances | None) -> tuple[np.ndarray, np.ndarray]:
    """Those that have an area, and their places in the list."""
    boxes = objects.boxes if objects else np.zeros((0, 4), np.float32)
    places = np.flatnonzero((boxes[:, 2:] > boxes[:, :2]).all(axis=1))
    return boxes[places], places


def moved(
    given: Instances, boxes: Any, places: Any, keypoints: np.ndarray | None = None
) -> Instances:
    """With the boxes that are left, at their `places`. No library moves outlines."""
    count, places = len(given.classes), np.asarray(places, int).reshape(-1)
    found, classes = np.zeros((count, 4)), np.full(count, -1)
    found[places] = np.reshape(boxes, (-1, 4))
    places = places[(found[places, 2:] > found[places, :2]).all(axis=1)]
    classes[places] = given.classes[places]
    keypoints = np.zeros_like(given.keypoints) if keypoints is None else keypoints
    return Instances(found, classes, np.zeros((count, 0, 2)), np.zeros(count, bool), keypoints)
