"""Turn a sample into an example, with the way back from the augmented example to a sample."""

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
from augviz.training.samples import tasks
from augviz.training.samples.example import OBJECTS, Example, as_array, is_tensor
from augviz.training.samples.layout import Layout, image_in
from augviz.training.samples.mask_kinds import as_classes
from augviz.training.samples.pil_images import Form, deep_levels, levels_of

LEVELS: ValueRange = 0, 255


class Known(NamedTuple):
    """What a dataset tells of one of its samples."""

    value_range: ValueRange | None = None
    """Black and white, if its image has more than 8 bits."""
    first_class: int | None = None
    """The number that class 0 of its objects gets, where 0 is kept for the background."""
    image_id: int | None = None


class Read(NamedTuple):
    example: Example
    value_range: ValueRange
    """Black and white of the example."""
    rebuilt: Callable[[Example], Any]


class SampleReader(NamedTuple):
    policy: Policy
    training: bool
    form_of: Callable[[Image.Image], Form]
    task: str | None
    box_format: BoxFormat | None

    def read(self, sample: Any, known: Known, to_tensor: bool = True) -> Read:
        is_pair = type(sample) is tuple and len(sample) == 2 and type(sample[1]) is int
        if is_pair and self.task in (None, tasks.CLASSIFICATION):  # the usual case, kept quick
            image = self._image(known.value_range, sample[0])
            return Read(
                {"images": image, "labels": sample[1]},
                _range_of(sample[0], image, known),
                partial(tasks.pair_of, tasks.CLASSIFICATION, None, to_tensor),
            )
        layout = Layout(
            sample,
            partial(self._image, known.value_range),
            self.box_format,
            lists_objects=self.task is not None,
            with_masks=self.task in (None, tasks.INSTANCES),
        )
        value_range = _range_of(image_in(sample), layout.example["images"], known)
        task = self.task or (tasks.AS_ANNOTATED if layout.is_coco_pair else None)
        if task is None:
            self._refuse_labels_left_behind(layout)
            return Read(layout.example, value_range, partial(layout.rebuilt, to_tensor=to_tensor))
        needs_boxes = bool(self.training and self.policy.needs)
        example = tasks.example_for(task, layout, known.first_class, self.training, needs_boxes)
        if task == tasks.SEGMENTATION:
            example[MASKS] = as_classes(example[MASKS], "mask_fill" in self.policy.left_open)
        image_id = tasks.image_id_in(layout) if task in tasks.OF_OBJECTS else None
        image_id = known.image_id if image_id is None else image_id
        return Read(example, value_range, partial(tasks.pair_of, task, image_id, to_tensor))

    def _refuse_labels_left_behind(self, layout: Layout) -> None:
        if unread := layout.unread():
            is_labelled = layout.example.keys() & {"labels", OBJECTS}
            given = {"images": layout.example["images"]} | ({"labels": None} if is_labelled else {})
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


def _range_of(given: Any, read: np.ndarray, known: Known) -> ValueRange:
    """Reading brings every PIL image, and 16 bits, to levels."""
    if read.dtype == np.uint8 or isinstance(given, Image.Image):
        return LEVELS
    return LEVELS if as_array(given).dtype == np.uint16 else known.value_range or (0, 1)
