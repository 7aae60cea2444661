"""Turn a user's sample into an example, with a function that turns the result back again."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from augviz.data.annotations.boxes import BoxFormat
from augviz.data.bit_depth import ValueRange
from augviz.data.decoding.jpegs import Undecoded
from augviz.engine.labels.keys import refuse_mistaken_keys
from augviz.engine.labels.spatial import MASKS
from augviz.errors import DataError
from augviz.policy import Policy
from augviz.training.pytorch.samples import tasks
from augviz.training.pytorch.samples.example import OBJECTS, Example, as_array, is_tensor
from augviz.training.pytorch.samples.mask_kinds import as_classes
from augviz.training.pytorch.samples.pil_images import ImageForm, deep_levels, levels_of
from augviz.training.pytorch.samples.structure import SampleStructure, image_in

LEVELS: ValueRange = 0, 255


class SampleInfo(NamedTuple):
    """What the dataset knows about a sample, beyond the sample's own contents."""

    value_range: ValueRange | None = None
    """The values of black and white, if the image has more than 8 bits."""
    first_class: int | None = None
    """The label that class 0 gets, since detectors keep the label 0 for the background."""
    image_id: int | None = None


class ParsedSample(NamedTuple):
    """A sample as an example. `rebuilt` turns the augmented example back into a sample."""

    example: Example
    value_range: ValueRange
    """The values of black and white in the example's image."""
    rebuilt: Callable[[Example], Any]


class SampleReader(NamedTuple):
    """Reads the samples of `TorchDataset` and `Transform`."""

    policy: Policy
    training: bool
    form_of: Callable[[Image.Image], ImageForm]
    task: str | None
    box_format: BoxFormat | None

    def read(self, sample: Any, known: SampleInfo, to_tensor: bool = True) -> ParsedSample:
        is_pair = type(sample) is tuple and len(sample) == 2 and type(sample[1]) is int
        # A fast path for the usual (image, class).
        if is_pair and self.task in (None, tasks.CLASSIFICATION):
            image = self._image(known.value_range, sample[0])
            return ParsedSample(
                {"images": image, "labels": sample[1]},
                _range_of(sample[0], image, known),
                partial(tasks.pair_of, tasks.CLASSIFICATION, None, to_tensor),
            )
        structure = SampleStructure(
            sample,
            partial(self._image, known.value_range),
            self.box_format,
            lists_objects=self.task is not None,
            with_masks=self.task in (None, tasks.INSTANCES),
        )
        value_range = _range_of(image_in(sample), structure.example["images"], known)
        task = self.task or (tasks.AS_ANNOTATED if structure.is_coco_pair else None)
        if task is None:
            self._refuse_labels_left_behind(structure)
            return ParsedSample(
                structure.example, value_range, partial(structure.rebuilt, to_tensor=to_tensor)
            )
        needs_boxes = bool(self.training and self.policy.needs)
        example = tasks.example_for(task, structure, known.first_class, self.training, needs_boxes)
        if task == tasks.SEGMENTATION:
            example[MASKS] = as_classes(example[MASKS], "mask_fill" in self.policy.left_open)
        image_id = tasks.image_id_in(structure) if task in tasks.OF_OBJECTS else None
        image_id = known.image_id if image_id is None else image_id
        return ParsedSample(example, value_range, partial(tasks.pair_of, task, image_id, to_tensor))

    def _refuse_labels_left_behind(self, structure: SampleStructure) -> None:
        if unread := structure.unread():
            is_labelled = structure.example.keys() & {"labels", OBJECTS}
            given = {"images": structure.example["images"]} | (
                {"labels": None} if is_labelled else {}
            )
            refuse_mistaken_keys(given | unread, self.policy, self.training)

    def _image(self, value_range: ValueRange | None, image: Any) -> Any:
        if isinstance(image, Image.Image):
            return levels_of(image, self.form_of(image), value_range)
        if isinstance(image, Undecoded):
            return image
        if (values := as_array(image)).ndim not in (2, 3):
            raise DataError(
                "An image must be a PIL image, an [H, W, C] array or a [C, H, W] tensor; got a "
                f"{type(image).__name__} of shape {values.shape}."
            )
        if values.dtype == np.uint16:
            values = deep_levels(values, value_range)
        if values.ndim == 2:
            return values[..., None]
        return values.transpose(1, 2, 0) if is_tensor(image) else values


def _range_of(given: Any, read: np.ndarray, known: SampleInfo) -> ValueRange:
    """The value range after reading, which scales PIL and 16-bit images to 0 to 255."""
    if read.dtype == np.uint8 or isinstance(given, Image.Image):
        return LEVELS
    return LEVELS if as_array(given).dtype == np.uint16 else known.value_range or (0, 1)
