"""An `open_dataset` result as a source of batches. It is read in Python, as the app reads it."""

from __future__ import annotations

import warnings
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from augviz.autograph import unconverted
from augviz.data.dataset import Dataset, contents_of, sample_of
from augviz.data.files import UnreadableError
from augviz.data.samples import Fitting, Sample, as_example, stacked, stacked_objects, with_pixels
from augviz.engine.framing.framer import PHOTO_SIZES
from augviz.engine.framing.on_host import HostFramer
from augviz.engine.labels.pasting import foreground
from augviz.engine.labels.spatial import BOXES, KEYPOINTS, OUTLINES
from augviz.engine.plan import plan_for
from augviz.engine.table import steering_boxes
from augviz.engine.views import LATER_VIEWS, view_epochs
from augviz.errors import DataError
from augviz.kernels.arrays import Tensor
from augviz.kernels.pixels import Format
from augviz.lazy import tf
from augviz.ops.rng import Rng, sample_keys
from augviz.policy import Policy
from augviz.policy.labels import with_flip_pairs, with_room_for
from augviz.policy.policy import changed
from augviz.training.feed.examples import Example, batched
from augviz.training.feed.rejection import HAD_FOREGROUND, Keep
from augviz.training.feed.selection import selected

_HELD_PIXELS = 2**23
"""Of decoded photos, beyond which they are brought to size before the next is read."""


class _Read(NamedTuple):
    sample: Sample
    keys: dict[str, Any]
    """The example's others."""


class Files:
    is_fitted = True

    def __init__(self, dataset: Dataset, policy: Policy, training: bool) -> None:
        self._dataset, self._policy, self._framer = dataset, policy, None
        self._views = policy.views if training else 1
        collection, photos, _ = contents_of(dataset)
        if policy.lead:
            bands, dtype = (
                len(collection.form.kept),
                tf.float32 if collection.form.is_deep else tf.uint8,
            )
            plan = plan_for(policy, None, bands, training)
            self._framer = HostFramer(plan, Format(bands, dtype, (0.0, 255.0)))
        self._numbers, labels = selected(dataset, training), dataset.labels
        photos = [photos[number] for number in self._numbers]
        labels = [labels[number] for number in self._numbers if labels[number] >= 0]
        # A flow dataset's recordings differ by a few pixels, and keep about their size.
        self._fits = bool(policy.start_size) or collection.index.has_flow
        own = collection.smallest_size if collection.index.has_flow else collection.shared_size
        if not (size := policy.start_size or own):
            raise DataError(
                f"The images of {collection.title} differ in size. {policy.sizing_advice}"
            )
        classes = policy.num_classes
        if labels and classes and max(labels) >= classes:
            raise DataError(
                f"{collection.title} has {max(labels) + 1} classes, and the policy's "
                f"'num_classes' is {classes}."
            )
        self._fitting = Fitting(size, policy.fit, round(policy.fill), policy.mask_fill)
        self.count, self.class_names = len(photos), collection.class_names
        self._index = {"ids": np.array([photo.id for photo in photos], np.int64)}
        self._index |= {"labels": np.array(labels, np.int32)} if labels else {}
        self._kinds = set(collection.kinds)
        self._specs = {
            key: tf.nest.map_structure(partial(_spec, key), part)
            for key, part in self._stacked(self._at_size([self._readable_from(0)], 0, 0)).items()
        }

    @property
    def keys(self) -> list[str]:
        return [key for key in self._specs if key not in (PHOTO_SIZES, HAD_FOREGROUND, LATER_VIEWS)]

    def as_given(self, example: Example) -> Example:
        return example

    with_given_keys = as_given

    def batches(
        self, seed: Tensor, epoch: Tensor, batch_size: int, shuffle: int, keep: Keep | None
    ) -> tf.data.Dataset:
        index = {key: tf.constant(column) for key, column in self._index.items()}
        numbers = tf.range(self.count)
        if shuffle:
            numbers = tf.argsort(Rng(sample_keys(seed, epoch, index["ids"])).uniform("place"))
        if keep and keep.is_by_class:  # which needs no decoding
            numbers = tf.boolean_mask(numbers, tf.gather(keep.keeps(index, seed, epoch), numbers))
        # Whole batches are read, so that a damaged file leaves their number as it was.
        wanted = tf.data.Dataset.from_tensor_slices(numbers).batch(batch_size)
        read = unconverted(lambda numbers: self._batch(numbers, seed, epoch))
        batches = wanted.map(read, num_parallel_calls=tf.data.AUTOTUNE)
        if keep and not keep.is_by_class:
            kept = batches.unbatch().filter(unconverted(lambda one: keep.keeps(one, seed, epoch)))
            return batched(kept, batch_size)
        return batches

    def _batch(self, *wanted: Tensor) -> Example:
        specs = tf.nest.flatten(self._specs)
        parts = tf.numpy_function(self._read, wanted, [spec.dtype for spec in specs])
        shaped = [tf.ensure_shape(p, spec.shape) for p, spec in zip(parts, specs, strict=True)]
        return tf.nest.pack_sequence_as(self._specs, shaped)

    def _read(self, numbers: np.ndarray, seed: int, epoch: int) -> list[np.ndarray]:
        found, waiting = list[_Read](), list[_Read]()
        for number in numbers:
            try:
                waiting.append(self._decoded(number))
            except UnreadableError as error:
                warnings.warn(str(error), stacklevel=1)
            if sum(each.sample.size.area for each in waiting) > _HELD_PIXELS:
                found, waiting = found + self._at_size(waiting, seed, epoch), []
        if waiting or not found:
            found += self._at_size(waiting or [self._readable_from(numbers[-1])], seed, epoch)
        return tf.nest.flatten(self._stacked(found))

    def _readable_from(self, first: int) -> _Read:
        for step in range(self.count):
            with suppress(UnreadableError):
                return self._decoded((first + step) % self.count)
        raise DataError(f"None of the {self._dataset!r} can be read.")

    def _decoded(self, number: int) -> _Read:
        sample, label = sample_of(self._dataset, self._numbers[number])
        if sample.size != self._fitting.size and not self._fits:
            raise DataError(
                f"The images differ in size: {self._fitting.size} and {sample.size}. "
                f"{self._policy.sizing_advice}"
            )
        labels, keys = sample.labels.only(self._kinds), dict[str, Any](ids=np.int64(sample.id))
        if "labels" in self._index:
            keys["labels"] = np.int32(label)
        if labels.mask is not None:
            keys[HAD_FOREGROUND] = foreground(labels.mask, self._policy.mask_fill).any()
        if self._framer:
            keys[PHOTO_SIZES] = np.array(sample.size, np.float64)
        return _Read(sample._replace(labels=labels), keys)

    def _at_size(self, read: list[_Read], seed: int, epoch: int) -> list[_Read]:
        samples = [each.sample for each in read]
        if framer := self._framer:
            examples = [as_example(sample) for sample in samples]
            ids, boxes = [sample.id for sample in samples], None
            if framer.plan.reads_boxes and samples[0].labels.objects:
                boxes = steering_boxes(*stacked_objects(samples)[:2])
            first, *later = (
                framer.drawn(examples, seed, own, ids, boxes)
                for own in view_epochs(epoch, self._views)
            )
            samples = list(map(with_pixels, samples, first))
            for each, *own in zip(read, *later, strict=True):
                each.keys.update({LATER_VIEWS: tuple(own)} if own else {})
        else:
            samples = [sample.fitted(self._fitting) for sample in samples]
        return [_Read(sample, each.keys) for sample, each in zip(samples, read, strict=True)]

    def _stacked(self, found: list[_Read]) -> Example:
        images, labels = stacked([each.sample for each in found])
        others = tf.nest.map_structure(lambda *rows: np.stack(rows), *(each.keys for each in found))
        return {"images": images} | labels.as_keys(self._kinds) | others


def completed_by(dataset: Dataset, policy: Policy) -> Policy:
    """The policy with what it needs and only the dataset knows: classes, flip pairs, mask fill."""
    if policy.partners and not policy.num_classes and max(dataset.labels) >= 0:
        policy = changed(policy, num_classes=len(dataset.class_names))
    stated, implied = (set(map(frozenset, own.flip_pairs)) for own in (policy, dataset))
    if stated and implied and stated != implied:
        warnings.warn(
            f"The policy's 'flip_pairs' are not the dataset's, which are {dataset.flip_pairs}. "
            "A mirror may swap the wrong keypoints.",
            stacklevel=3,
        )
    collection = contents_of(dataset).collection
    policy, joints = with_room_for(policy, collection.mask_classes), collection.index.joints
    if joints.has_no_sides and "flip_pairs" not in policy.written:
        return changed(policy, flip_pairs=[])
    return with_flip_pairs(policy, joints.flip_pairs)


def _spec(key: str, batch: np.ndarray) -> tf.TensorSpec:
    open_axes = 2 if key in (BOXES, OUTLINES, KEYPOINTS) else 1  # objects differ in number
    return tf.TensorSpec([None] * open_axes + list(batch.shape[open_axes:]), batch.dtype)
