"""The two stages of the work in tf.data, on either back end: resize photos, and augment batches."""

from collections.abc import Callable, Collection
from itertools import chain, repeat
from typing import Any

import numpy as np
import tensorflow as tf

from augviz.backends import NUMBA
from augviz.engine.apply import PHOTO_SIZES, VALID_MAP, Augmenter
from augviz.engine.labels.mask_fill import MASK_FILLS
from augviz.engine.labels.objects import SHORT_LIST
from augviz.engine.labels.spatial import BOXES, KEYPOINTS, OUTLINES, PER_PIXEL
from augviz.engine.views import LATER_VIEWS
from augviz.maths.xp import Tensor
from augviz.training.feed.callbacks import Callback
from augviz.training.feed.examples import Example

_OBJECTS = BOXES, OUTLINES, KEYPOINTS
_READ = (*PER_PIXEL, *_OBJECTS, "ids", PHOTO_SIZES, VALID_MAP, MASK_FILLS, LATER_VIEWS)
_NUMBER = tf.TensorSpec([], tf.int64)
_ANY_SIDE = 8


def framing(augmenter: Augmenter, specs: Example) -> Callable[[Example, Tensor, Tensor], Example]:
    """Make the function (example, seed, epoch) that brings one example's photo to size."""
    keys = [key for key in (*PER_PIXEL, "ids", *_OBJECTS) if key in specs]
    keys = [key for key in keys if key not in _OBJECTS or (key == BOXES and augmenter.policy.needs)]
    frame: Any = augmenter.resize_photos
    if augmenter.backend is NUMBA:
        given = tf.nest.map_structure(_with_rows, {key: specs[key] for key in keys})
        frame = _in_python(frame, augmenter, given, _NUMBER, _NUMBER)

    def resize_photos(example: Example, seed: Tensor, epoch: Tensor) -> Example:
        alone = tf.nest.map_structure(lambda part: part[None], {key: example[key] for key in keys})
        return example | tf.nest.map_structure(lambda part: part[0], frame(alone, seed, epoch))

    return resize_photos


class AugmentStage:
    """The function (batch, seed, epoch, training step) that augments a batch."""

    def __init__(self, augmenter: Augmenter, specs: Example, description: str = "") -> None:
        policy, self._augmenter = augmenter.policy, augmenter
        self._views = policy.views if augmenter.training else 1
        reads_labels = policy.num_classes or (augmenter.training and policy.partners)
        self._keys = [key for key in specs if key in _READ or (key == "labels" and reads_labels)]
        self.callback = None
        if augmenter.backend is NUMBA:
            given = {key: specs[key] for key in self._keys}
            self.callback = _in_python(
                self._augmented, augmenter, given, *[_NUMBER] * 3, description=description
            )

    def __call__(self, batch: Example, seed: Tensor, epoch: Tensor, step: Tensor) -> Example:
        others = {key: part for key, part in batch.items() if key not in self._keys}
        if self._views > 1:
            others = tf.nest.map_structure(lambda part: tf.concat([part] * self._views, 0), others)
        given = {key: batch[key] for key in self._keys}
        return others | (self.callback or self._augmented)(given, seed, epoch, step)

    def _augmented(self, batch: Example, seed: Any, epoch: Any, step: Any) -> Example:
        return self._augmenter(batch, seed, epoch, step=step)


def _in_python(
    function: Callable[..., Example],
    augmenter: Augmenter,
    specs: Example,
    *numbers: Any,
    description: str = "",
) -> Callback:
    """Wrap a NumPy function as a stage. A run on a blank batch shows its types and shapes."""
    joints = 1 + max(map(max, augmenter.policy.flip_pairs), default=0)
    black = augmenter.value_range[0] if augmenter.value_range else 0

    def known(keys: Collection[str], axis: int, otherwise: int) -> int:
        """The length of an axis that these keys share, from whichever of them states it."""
        parts = tf.nest.flatten([specs[key] for key in keys if key in specs])
        stated = (part.shape[axis] for part in parts if (part.shape.rank or 0) > axis)
        return next((side for side in stated if side is not None), otherwise)

    def blank(key: str, spec: tf.TensorSpec) -> np.ndarray:
        usual = [known(PER_PIXEL, axis, _ANY_SIDE) for axis in (1, 2)] if key in PER_PIXEL else []
        if key in _OBJECTS:
            usual = [known(_OBJECTS, 1, 1), *{BOXES: [4], OUTLINES: [1, 2]}.get(key, [joints, 3])]
        stated = spec.shape[1:] if spec.shape.rank else []
        pairs = zip(stated, chain(usual, repeat(1)), strict=False)
        inner = [otherwise if side is None else side for side, otherwise in pairs]
        value = black if key.startswith("images") else _ANY_SIDE if key == PHOTO_SIZES else 0
        array = np.full([1, *inner], value, spec.dtype.as_numpy_dtype)
        if key == "labels" and inner and inner[0] > 1:
            array[:, 0] = 1
        return array

    def result_spec(key: str, array: np.ndarray) -> tf.TensorSpec:
        sides = [None, *array.shape[1:]][: array.ndim]
        if key in _OBJECTS or (key == "labels" and not augmenter.policy.num_classes):
            given = tf.nest.flatten(specs[key])[0].shape
            known = [*given, *sides[given.rank :]] if given.rank else [None] * len(sides)
            sides = [side and own for side, own in zip(known, sides, strict=False)]
            is_packed = key in _OBJECTS and (sides[1] or 0) > (known[1] or 0) > SHORT_LIST
            sides[1:2] = [None] if is_packed else sides[1:2]
        return tf.TensorSpec(sides, array.dtype)

    with tf.init_scope():
        tried = function(_by_key(blank, specs), *[0] * len(numbers))
    return Callback(function, (specs, *numbers), _by_key(result_spec, tried), description)


def _by_key(change: Callable[[str, Any], Any], nest: Example) -> Example:
    def each(key: str, part: Any) -> Any:
        if key == LATER_VIEWS:
            return tuple(_by_key(change, view) for view in part)
        return tf.nest.map_structure(lambda own: change(key, own), part)

    return {key: each(key, part) for key, part in nest.items()}


def _with_rows(spec: tf.TensorSpec) -> tf.TensorSpec:
    return tf.TensorSpec(tf.TensorShape([None]).concatenate(spec.shape), spec.dtype)
