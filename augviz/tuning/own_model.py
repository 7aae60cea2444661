"""A user's Keras model or SavedModel, as a function from images to the dataset's classes."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from PIL import Image

from augviz.errors import DataError
from augviz.kernels.arrays import Tensor
from augviz.lazy import keras, tf
from augviz.sizes import Size
from augviz.tuning.options import OwnModel

_BATCH = 32
_MAX_SIDE = 1024


class Classifier:
    def __init__(self, given: OwnModel, class_names: list[str]) -> None:
        self._given, self.order = given, list(given.classes or class_names)
        self.class_names = class_names + [name for name in self.order if name not in class_names]
        """The dataset's, then those that only the model has."""
        with self._explaining("load"):
            self._run, self._input = _opened(given)
        shape = self._input.shape
        if shape.rank != 4 or shape[3] not in (1, 3):
            raise self._refusal(f"takes {shape}, and must take [batch, height, width, 1 or 3]")
        self.size = self._size(shape[1], shape[2])
        self(np.zeros((1, *self.size, 3), np.uint8))

    @property
    def description(self) -> str:
        black, white = self._given.value_range
        order = ", ".join(self.order[:12]) + (", …" if len(self.order) > 12 else "")
        return (
            f"{self._given.path.name}, given {self.size} images from {black:g} to {white:g}. "
            f"Its outputs are taken as: {order}."
        )

    def __call__(self, images: np.ndarray) -> np.ndarray:
        rows = self._input.shape[0] or _BATCH
        batches = (images[start : start + rows] for start in range(0, len(images), rows))
        scores = np.concatenate([self._scores(batch, rows) for batch in batches])
        if scores.shape[1] == 1:  # a probability, or a logit, of the second class
            is_probability = scores.min() >= 0 and scores.max() <= 1
            scores = np.hstack([np.full_like(scores, 0.5 * is_probability), scores])
        return np.array([self.class_names.index(name) for name in self.order])[scores.argmax(1)]

    def _scores(self, images: np.ndarray, rows: int) -> np.ndarray:
        batch = np.resize(images, (rows, *images.shape[1:]))
        if self._input.shape[3] == 1:
            batch = np.array([Image.fromarray(image).convert("L") for image in batch])[..., None]
        black, white = self._given.value_range
        values = batch * np.float32((white - black) / 255) + np.float32(black)
        with self._explaining("run"):
            outputs = tf.nest.flatten(self._run(tf.cast(values, self._input.dtype)))
        count, shapes = len(self.order), [tuple(output.shape[1:]) for output in outputs]
        if shapes != [(count,)] and not (count == 2 and shapes == [(1,)]):
            gives = " and ".join(str(list(shape)) for shape in shapes)
            raise self._refusal(
                f"gives {gives} for an image, and must give a score for each of {count} classes. "
                "If it knows other or fewer classes, list them with --model-classes"
            )
        return np.asarray(outputs[0], np.float32)[: len(images)]

    def _size(self, height: int | None, width: int | None) -> Size:
        own, stated = Size(height, width) if height and width else None, self._given.size
        if own and stated and own != Size(*stated):
            raise self._refusal(f"takes {own} images, and --model-size says {Size(*stated)}")
        if not (size := own or stated):
            raise self._refusal("takes images of any size. Give its usual one with --model-size")
        if max(size) > _MAX_SIDE:
            raise self._refusal(f"takes {own} images, and a probe's are at most {_MAX_SIDE} a side")
        return Size(*size)

    def _refusal(self, why: str) -> DataError:
        return DataError(f"The model {self._given.path.name} {why}.")

    @contextmanager
    def _explaining(self, doing: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # a model can fail in any way
            cause = " ".join(str(error).split()).partition(". ")[0][:300].rstrip(".")
            raise self._refusal(f"does not {doing}: {cause}") from None


def _opened(given: OwnModel) -> tuple[Callable[[Tensor], Any], tf.TensorSpec]:
    if given.path.is_dir():
        saved = tf.saved_model.load(str(given.path))
        if "serving_default" not in saved.signatures:
            raise ValueError("it has no serving_default signature")
        name, spec = _only(
            list(saved.signatures["serving_default"].structured_input_signature[1].items())
        )
        return lambda images: saved.signatures["serving_default"](**{name: images}), spec
    model = keras.saving.load_model(given.path, compile=False, safe_mode=True)
    taken = _only(model.inputs)
    run = tf.function(lambda images: model(images, training=False), autograph=False)
    return run, tf.TensorSpec(taken.shape, taken.dtype)


def _only(inputs: list[Any]) -> Any:
    if len(inputs) != 1:
        raise ValueError(f"it has {len(inputs)} inputs, and must have one, for images")
    return inputs[0]
