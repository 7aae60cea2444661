"""Give all the PIL images of a PyTorch dataset the same channels and the same scale."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from augviz.data.bit_depth import ValueRange, to_8_bits, to_levels
from augviz.data.decoding.images import as_rgb
from augviz.errors import DataError
from augviz.training.pytorch.samples.structure import image_in
from augviz.training.pytorch.shared_memory import SharedIntegers

_FEWEST_SAMPLES, _MOST_SAMPLES, _MOST_PIXELS = 16, 4096, 10**8
"""How far a survey reads. It reads more than the fewest samples only until it sees colour."""


class ImageForm(NamedTuple):
    """The channels and the bit depth that all PIL images of a dataset are converted to."""

    is_colour: bool
    is_deep: bool
    """Whether the images have more than 8 bits, and so are read as float32."""


class ImageSurvey:
    """Chooses one form for all images from a survey, so that no image depends on its batch."""

    def __init__(self, dataset: Any) -> None:
        from torch.utils.data import Subset

        while type(dataset) is Subset and hasattr(dataset.dataset, "__len__"):
            # Survey the whole dataset, so that the parts of a random split agree.
            dataset = dataset.dataset
        self._dataset, self._surveyed = dataset, SharedIntegers(1 + len(ImageForm._fields))
        self._form: ImageForm | None = None

    def form_of(self, image: Image.Image) -> ImageForm:
        if self._form is None:
            shared = self._surveyed.values
            if not shared[0]:
                seen = list(_surveyed(self._dataset)) or [image.mode]
                shared[1:] = any(map(_is_colour, seen)), any(map(_is_deep, seen))
                shared[0] = True
            self._form = ImageForm(*map(bool, shared[1:]))
        return self._form


def own_form(needs_colour: bool, image: Image.Image) -> ImageForm:
    """The form of an image that comes without its dataset, as in `Transform`."""
    return ImageForm(needs_colour or _is_colour(image.mode), _is_deep(image.mode))


def levels_of(image: Image.Image, form: ImageForm, value_range: ValueRange | None) -> np.ndarray:
    """Convert a PIL image to an [H, W, C] array with values from 0 to 255."""
    if image.mode == "RGB" and form == (True, False) and "transparency" not in image.info:
        return np.asarray(image)
    if _is_deep(image.mode):
        levels = deep_levels(np.asarray(image), value_range)
    else:
        levels = np.asarray(image if image.mode == "L" and not form.is_colour else as_rgb(image))
    levels = _with_channels(np.atleast_3d(levels), 3 if form.is_colour else 1)
    return levels.astype(np.float32, copy=False) if form.is_deep else to_8_bits(levels)


def deep_levels(values: np.ndarray, value_range: ValueRange | None) -> np.ndarray:
    """Scale 16-bit or float values to float32 from 0 to 255, by a fixed range and not their own."""
    if value_range is None:
        value_range = 0, (1 if values.dtype.kind == "f" else 65535)
        if values.size and not 0 <= values.min() <= values.max() <= value_range[1]:
            raise DataError(
                f"Its values run from {values.min():g} to {values.max():g}, and such images are "
                f"taken to run from 0 to {value_range[1]}. Give the black and white of the "
                "whole dataset, as value_range=(black, white)."
            )
    return to_levels(values, value_range)


def _is_deep(mode: str) -> bool:
    return mode[0] in "IF"


def _is_colour(mode: str) -> bool:
    return mode != "L" and not _is_deep(mode)


def _with_channels(levels: np.ndarray, channels: int) -> np.ndarray:
    if levels.shape[2] <= channels:
        return levels if levels.shape[2] == channels else levels.repeat(channels, axis=2)
    if (levels != levels[..., :1]).any():
        raise DataError(
            "It is in colour, and the dataset's other images are grey. Have the dataset return "
            "image.convert('RGB') or image.convert('L') for all of them."
        )
    return levels[..., :1]


def _surveyed(dataset: Any) -> Iterator[str]:
    """The PIL modes of images from all over the dataset, the same ones in every process."""
    pixels, has_colour = 0, False
    for count, index in enumerate(np.random.RandomState(0).permutation(len(dataset))):
        is_enough = has_colour or count >= _MOST_SAMPLES or pixels >= _MOST_PIXELS
        if is_enough and count >= _FEWEST_SAMPLES:
            return
        if isinstance(image := _image_at(dataset, int(index)), Image.Image):
            pixels += image.width * image.height
            has_colour |= _is_colour(image.mode)
            yield image.mode


def _image_at(dataset: Any, index: int) -> Any:
    with suppress(Exception):  # A broken sample raises its error when it is really fetched.
        return image_in(dataset[index])
    return None
