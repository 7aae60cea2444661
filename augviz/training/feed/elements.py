"""Make batches from the user's own `tf.data.Dataset`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from augviz.engine import inputs
from augviz.engine.apply import Augmenter
from augviz.engine.labels.keys import mask_key, policy_for, refuse_mistaken_keys, renamed
from augviz.engine.labels.spatial import BOXES, MASKS
from augviz.errors import DataError, shorten
from augviz.maths.xp import Tensor
from augviz.runtime.autograph import unconverted
from augviz.runtime.lazy import tf
from augviz.sizes import Size
from augviz.training.feed.examples import (
    Example,
    batched,
    maps_in,
    with_checked_sides,
    with_known_ranks,
    with_sides,
)
from augviz.training.feed.raw_datasets import shuffled
from augviz.training.feed.rejection import HAD_FOREGROUND, KeepFilter, has_foreground
from augviz.training.feed.stages import AugmentStage, framing

_SHUFFLE_BYTES = 2**29


class TfDataSource:
    """Turns the elements of a `tf.data.Dataset` into batches of dicts, and back again."""

    def __init__(self, dataset: tf.data.Dataset, augmenter: Augmenter) -> None:
        self._given = dataset.element_spec
        self._mask_key = mask_key(self._given) if isinstance(self._given, Mapping) else MASKS
        self._named = dataset.enumerate().map(
            unconverted(lambda *given: renamed(example_from(*given), self._mask_key, MASKS))
        )
        refuse_mistaken_keys(self._named.element_spec, augmenter.policy, augmenter.training)
        self.policy = policy = policy_for(self._named.element_spec, augmenter.policy)
        augmenter = augmenter._replace(policy=policy)
        shape = inputs.images_in(self._named.element_spec).shape
        self._has_any_size = not shape.is_fully_defined()
        """If all images have one size instead, they are resized a whole batch at a time."""
        if shape.rank is None or (self._has_any_size and (not policy.start_size or not shape[-1])):
            shape = self._first_shape()
        if shape.rank != 3:
            advice = " The dataset is batched: call unbatch() first." if shape.rank == 4 else ""
            if shape.rank == 2:
                advice += " Add an axis for the channel: image[..., None]."
            raise DataError(f"Each image must have the shape [H, W, C]; got {shape}.{advice}")
        self._size, self._channels, self._frame = Size(shape[0], shape[1]), shape[2], None
        if self._has_any_size:
            self._named = self._named.map(unconverted(self._checked))
        if self._has_any_size and policy.start_size:
            self._frame = framing(augmenter, self._named.element_spec)
        start = tf.constant(0, tf.int64)
        self.augment = AugmentStage(augmenter, self.batches(start, start, 2, 0, None).element_spec)
        self.count = int(dataset.cardinality()) if tf.executing_eagerly() else -2
        self.class_names: list[str] = []

    @property
    def keys(self) -> list[str]:
        return list(self._named.element_spec)

    @property
    def _has_maps_of_any_size(self) -> bool:
        specs = self._named.element_spec
        return not all(specs[key].shape.is_fully_defined() for key in maps_in(specs))

    def with_given_keys(self, example: Example) -> Example:
        return renamed(example, MASKS, self._mask_key)

    def as_given(self, example: Example) -> Any:
        """Put an example or a batch back into the structure of the user's elements."""
        if isinstance(self._given, Mapping):
            example = self.with_given_keys(example)
            return {k: v for k, v in example.items() if k != "ids" or k in self._given}
        if isinstance(self._given, tuple):
            return example["images"], example["labels"]
        return example["images"]

    def batches(
        self, seed: Tensor, epoch: Tensor, batch_size: int, shuffle: int, keep: KeepFilter | None
    ) -> tf.data.Dataset:
        """One epoch's batches, filtered, resized and shuffled, but not yet augmented."""
        examples = self._named
        if keep:
            examples = examples.filter(unconverted(lambda one: keep.keeps(one, seed, epoch)))
        if frame := self._frame:
            sized = unconverted(lambda one: frame(self._with_foreground(one), seed, epoch))
            examples = examples.map(sized, num_parallel_calls=tf.data.AUTOTUNE)
        elif self._has_maps_of_any_size:  # Batching would silently pad a mask that is too small.
            examples = examples.map(unconverted(with_checked_sides))
        if shuffle:
            specs = tf.nest.flatten(examples.element_spec)
            each = sum((spec.shape.num_elements() or 0) * spec.dtype.size for spec in specs)
            room = _SHUFFLE_BYTES // each if shuffle is True else shuffle
            room = min(room, self.count) if self.count > 0 else room
            examples = shuffled(examples, max(room, 2), seed, epoch)
        return batched(examples, batch_size)

    def _checked(self, example: Example) -> Example:
        images = _checked(example["images"], example["ids"], self._channels)
        if not self.policy.start_size:
            fault = f"The images differ in size from {list(self._size)}."
            images = with_sides(images, self._size, f"{fault} {self.policy.sizing_advice}")
            images = tf.ensure_shape(images, [*self._size, self._channels])
        return with_known_ranks(with_checked_sides(example | {"images": images}))

    def _with_foreground(self, example: Example) -> Example:
        if MASKS not in example:
            return example
        return example | {HAD_FOREGROUND: has_foreground(example[MASKS][None], self.policy)[0]}

    def _first_shape(self) -> tf.TensorShape:
        first = next(iter(self._named.take(1)), None) if tf.executing_eagerly() else None
        if first is None:
            raise DataError("The images' shape is not known, and there is no first one to tell it.")
        return first["images"].shape


def example_from(position: Tensor, element: Any) -> Example:
    if isinstance(element, Mapping):
        example = dict(element)
    elif not isinstance(element, tuple):
        example = {"images": element}
    elif len(element) == 2 and all(map(tf.is_tensor, element)) and (element[1].shape.rank or 0) < 2:
        example = {"images": element[0], "labels": element[1]}
    else:
        shapes = tf.nest.map_structure(lambda part: str(part.shape), element)
        raise DataError(
            f"A tuple must be an image and its class; got the shapes {shorten(shapes)}. For "
            f"anything else use a dict, with keys such as 'images', '{MASKS}' and '{BOXES}'."
        )
    example = tf.nest.map_structure(_dense, example)
    ids = example.setdefault("ids", position)
    if not ids.dtype.is_integer or ids.shape.rank not in (0, None):
        raise DataError(
            f"'ids' must be one whole number an example; got {ids.dtype.name} of shape {ids.shape}."
        )
    if isinstance(boxes := example.get(BOXES), Mapping) and "labels" in boxes:
        is_unsigned = boxes["labels"].dtype.is_unsigned  # Padding has the label -1.
        example[BOXES] = (
            {**boxes, "labels": tf.cast(boxes["labels"], tf.int64)} if is_unsigned else boxes
        )
    return example | {"ids": tf.ensure_shape(ids, [])}


def _checked(image: Tensor, id: Tensor, channels: int) -> Tensor:
    """Assert that the image's shape is valid, since a later op's error would be vague."""
    shape = tf.shape(image)
    is_sound = (tf.rank(image) == 3) & (shape[-1] == channels) & (tf.size(image) > 0)
    message = (
        f"Every image must be [H, W, {channels}] and not empty; to decode files alike, give "
        f"channels={channels}. The id and the shape of one that is not:"
    )
    with tf.control_dependencies([tf.debugging.Assert(is_sound, [message, id, shape])]):
        return tf.ensure_shape(image, [None, None, channels])


def _dense(part: Any) -> Any:
    if part is None:
        raise DataError("An element holds None, which cannot be batched. Leave that key out.")
    if isinstance(part, tf.SparseTensor):
        return tf.sparse.to_dense(part)
    return part.to_tensor() if isinstance(part, tf.RaggedTensor) else part
