"""A user's tf.data.Dataset as a source of batches."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from augviz.autograph import unconverted
from augviz.engine import inputs
from augviz.engine.framing.batches import boxes_in
from augviz.engine.framing.in_graph import GraphFramer
from augviz.engine.labels.keys import mask_key, policy_for, refuse_mistaken_keys, renamed
from augviz.engine.labels.mask_fill import with_guarded_mask
from augviz.engine.labels.pasting import foreground
from augviz.engine.labels.spatial import BOXES, MASKS
from augviz.engine.plan import plan_for
from augviz.engine.views import LATER_VIEWS, view_epochs
from augviz.errors import DataError, shorten
from augviz.kernels.arrays import Tensor
from augviz.kernels.pixels import Format
from augviz.lazy import tf
from augviz.policy import Policy
from augviz.sizes import Size
from augviz.training.feed.examples import (
    Example,
    batched,
    fit_objects,
    fit_pixels,
    layout_for,
    maps_in,
    with_checked_sides,
    with_known_ranks,
)
from augviz.training.feed.raw_datasets import shuffled
from augviz.training.feed.rejection import HAD_FOREGROUND, Keep

_SHUFFLE_BYTES = 2**29


class Elements:
    def __init__(
        self, dataset: tf.data.Dataset, policy: Policy, training: bool, value_range: Any
    ) -> None:
        self._value_range, self._given = value_range, dataset.element_spec
        self._views = policy.views if training else 1
        self._mask_key = mask_key(self._given) if isinstance(self._given, Mapping) else MASKS
        self._named = dataset.enumerate().map(
            unconverted(lambda *given: renamed(_as_example(*given), self._mask_key, MASKS))
        )
        refuse_mistaken_keys(self._named.element_spec, policy, training)
        self._policy = policy = policy_for(self._named.element_spec, policy)
        shape = inputs.images_in(self._named.element_spec).shape
        self.is_fitted = not shape.is_fully_defined()
        """Otherwise all have one size, and `apply` fits them a batch at a time."""
        if shape.rank is None or (self.is_fitted and (not policy.start_size or not shape[-1])):
            shape = self._first_shape()
        if shape.rank != 3:
            advice = " The dataset is batched: call unbatch() first." if shape.rank == 4 else ""
            if shape.rank == 2:
                advice += " Add an axis for the channel: image[..., None]."
            raise DataError(f"Each image must have the shape [H, W, C]; got {shape}.{advice}")
        own = Size(shape[0], shape[1])
        self._size, self._channels = (self.is_fitted and policy.start_size) or own, shape[2]
        self._framer = None
        if self.is_fitted and policy.lead:
            dtype = self._named.element_spec["images"].dtype
            format = Format(self._channels, dtype, inputs.black_and_white(dtype, value_range))
            self._framer = GraphFramer(plan_for(policy, None, self._channels, training), format)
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
        """An example or a batch in the structure of the user's elements."""
        if isinstance(self._given, Mapping):
            example = self.with_given_keys(example)
            return {k: v for k, v in example.items() if k != "ids" or k in self._given}
        if isinstance(self._given, tuple):
            return example["images"], example["labels"]
        return example["images"]

    def batches(
        self, seed: Tensor, epoch: Tensor, batch_size: int, shuffle: int, keep: Keep | None
    ) -> tf.data.Dataset:
        examples = self._named
        if keep:
            examples = examples.filter(unconverted(lambda one: keep.keeps(one, seed, epoch)))
        if MASKS in examples.element_spec and "mask_fill" in self._policy.left_open:
            examples = examples.map(unconverted(lambda one: with_guarded_mask(one, MASKS)))
        if self.is_fitted:
            sized = unconverted(lambda one: self._at_size(one, seed, epoch))
            examples = examples.map(sized, num_parallel_calls=tf.data.AUTOTUNE)
        elif self._has_maps_of_any_size:  # batching would pad a small one without a word
            examples = examples.map(unconverted(with_checked_sides))
        if shuffle:
            specs = tf.nest.flatten(examples.element_spec)
            each = sum((spec.shape.num_elements() or 0) * spec.dtype.size for spec in specs)
            room = _SHUFFLE_BYTES // each if shuffle is True else shuffle
            room = min(room, self.count) if self.count > 0 else room
            examples = shuffled(examples, max(room, 2), seed, epoch)
        return batched(examples, batch_size)

    def _at_size(self, example: Example, seed: Tensor, epoch: Tensor) -> Example:
        images = _checked(example["images"], example["ids"], self._channels)
        example = with_known_ranks(with_checked_sides(example | {"images": images}))
        if MASKS in example:
            had = foreground(example[MASKS], self._policy.mask_fill)
            example[HAD_FOREGROUND] = tf.reduce_any(had)
        if self._framer:
            return self._framed(self._framer, example, seed, epoch)
        layout = layout_for(tf.shape(images)[:2], self._size, self._policy)
        if not self._policy.start_size:
            inputs.require(
                tf.reduce_all(layout.given == self._size),
                f"The images differ in size from {list(self._size)}. {self._policy.sizing_advice}",
            )
        example = fit_pixels(example, layout, self._policy, self._value_range)
        return fit_objects(example, layout)

    def _framed(
        self, framer: GraphFramer, example: Example, seed: Tensor, epoch: Tensor
    ) -> Example:
        alone = tf.nest.map_structure(lambda part: part[None], {BOXES: example.get(BOXES, {})})
        boxes = boxes_in(framer.plan, alone, example["images"][None]) if BOXES in example else None
        first, *later = (
            framer.drawn(example, seed, own, example["ids"], None if boxes is None else boxes[0])
            for own in view_epochs(epoch, self._views)
        )
        return example | first | ({LATER_VIEWS: tuple(later)} if later else {})

    def _first_shape(self) -> tf.TensorShape:
        first = next(iter(self._named.take(1)), None) if tf.executing_eagerly() else None
        if first is None:
            raise DataError("The images' shape is not known, and there is no first one to tell it.")
        return first["images"].shape


def _as_example(position: Tensor, element: Any) -> Example:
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
        is_unsigned = boxes["labels"].dtype.is_unsigned  # padding is -1
        example[BOXES] = (
            {**boxes, "labels": tf.cast(boxes["labels"], tf.int64)} if is_unsigned else boxes
        )
    return example | {"ids": tf.ensure_shape(ids, [])}


def _checked(image: Tensor, id: Tensor, channels: int) -> Tensor:
    """The image, once it is known to be sound. A later op's error would not name the cause."""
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
