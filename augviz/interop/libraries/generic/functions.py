"""The base `Adapter`, which runs a plain function of an image, and helpers for its subclasses."""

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
"""Converts a uint8 RGB array to one of the image types that a pipeline may take."""


class SampleContext(NamedTuple):
    """What a dataset needs, besides the sample itself, to fetch that sample again."""

    seed: int
    generators: Generators
    source: Source | None


class Adapter:
    """Calls a user's pipeline with a sample, in the way that the pipeline's library expects.

    This base class passes the image alone. A library's subclass usually overrides `image_forms`,
    `unsupported_labels` and `call`.
    """

    title = "Python"
    chain = "{}", ""
    """A code template that wraps a plain list of the library's transforms, and the import it needs.
    """
    needs: frozenset[str] = frozenset()
    """The kinds of label that may affect the pipeline's pixels."""
    reads_files = False
    arguments: tuple[Any, ...] = ()
    """The arguments of the latest call, if the pipeline is a function."""

    def __init__(self, root: Step) -> None:
        self.root = root
        is_lone = isinstance(root.transform, Chain) and len(root.branches) == 1
        self.function = root.branches[0].transform if is_lone else root.transform
        """The user's own object."""
        self.forms = self.image_forms()
        self.refusals = self._refusals()

    @property
    def roots(self) -> Mapping[str, Any]:
        """The objects from which the pipeline's transforms and random generators can be reached."""
        return {"transform": self.function}

    def use(self, form: int) -> None:
        """Prepare to pass samples in the form with this index from now on."""

    def _refusals(self) -> dict[str, str]:
        return {"flow": f"{self.title} pipelines carry no flow."} | self.unsupported_labels()

    def unsupported_labels(self) -> dict[str, str]:
        """Return each kind of label that the pipeline cannot move, with the reason."""
        return dict.fromkeys(KINDS, "This pipeline takes an image alone, so it moves no labels.")

    def image_forms(self) -> list[Form]:
        """List the image types that the pipeline may take, the likeliest first."""
        forms: list[Form] = [np.asarray, Image.fromarray, lambda image: np.float32(image) / 255]
        if "torch" in sys.modules:
            forms += [as_torch, lambda image: as_torch(image) / 255]
        if tf := sys.modules.get("tensorflow"):
            forms += [tf.constant, lambda image: tf.constant(image, tf.float32) / 255]
        return forms

    def is_unit_range(self, image: Any) -> bool:
        """Whether the values of an image, in one of the forms, run from 0 to 1."""
        return "float" in str(getattr(image, "dtype", ""))

    def call(
        self, pipeline: Callable[..., Any], image: Any, sample: Sample, context: SampleContext
    ) -> Returned:
        """Run the whole pipeline on `image` with the sample's labels, and return what came out."""
        self.arguments = (image,)
        return Returned(pipeline(image), Labels())

    def step_inputs(self, arguments: Sequence[Any], keywords: Mapping[str, Any]) -> Any:
        """Return the arguments and keywords to give to a step. A subclass may replace them."""
        return arguments, keywords

    def call_step(
        self, transform: Any, arguments: Sequence[Any], keywords: Mapping[str, Any]
    ) -> tuple[Any, Mapping[str, Any]]:
        """Call one transform, and return its result and the parameters that it drew."""
        result = transform(*arguments, **keywords)
        drawn = transform.params if is_a(transform, "albumentations", "BasicTransform") else {}
        return result, {key: drawn[key] for key in drawn if key not in _SETTINGS}

    def supported_labels(self, sample: Sample) -> Labels:
        """Return the sample's labels without the kinds that the pipeline cannot move."""
        return sample.labels.only([kind for kind in KINDS if kind not in self.refusals])


def as_torch(image: np.ndarray) -> Any:
    return sys.modules["torch"].from_numpy(image).permute(2, 0, 1).contiguous()


def is_inside(points: np.ndarray, size: Sequence[int]) -> np.ndarray:
    """Whether each (x, y) point lies within an image of this (height, width)."""
    return np.asarray(((points >= 0) & (points <= size[::-1])).all(axis=-1))


def real_boxes(objects: Instances | None) -> tuple[np.ndarray, np.ndarray]:
    """Return the boxes that have an area, and their indices among all the objects."""
    boxes = objects.boxes if objects else np.zeros((0, 4), np.float32)
    places = np.flatnonzero((boxes[:, 2:] > boxes[:, :2]).all(axis=1))
    return boxes[places], places


def moved(
    given: Instances, boxes: Any, places: Any, keypoints: np.ndarray | None = None
) -> Instances:
    """Put the surviving boxes back at their indices, `places`, and give the others class -1.

    Outlines are dropped, since no library moves them.
    """
    count, places = len(given.classes), np.asarray(places, int).reshape(-1)
    found, classes = np.zeros((count, 4)), np.full(count, -1)
    found[places] = np.reshape(boxes, (-1, 4))
    places = places[(found[places, 2:] > found[places, :2]).all(axis=1)]
    classes[places] = given.classes[places]
    keypoints = np.zeros_like(given.keypoints) if keypoints is None else keypoints
    return Instances(found, classes, np.zeros((count, 0, 2)), np.zeros(count, bool), keypoints)
