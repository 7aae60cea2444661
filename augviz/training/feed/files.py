"""An `open_dataset` result as a source of batches. It is read in Python, as the app reads it."""

from __future__ import annotations

import warnings
from contextlib import suppress
from functools import partial

import numpy as np

from augviz.autograph import unconverted
from augviz.data.dataset import Dataset, contents_of, sample_of
from augviz.data.files import UnreadableError
from augviz.data.samples import Fitting, Sample, stacked
from augviz.engine.labels.spatial import BOXES, KEYPOINTS, OUTLINES
from augviz.errors import DataError
from augviz.kernels.arrays import Tensor
from augviz.lazy import tf
from augviz.ops.rng import Rng, sample_keys
from augviz.policy import Policy
from augviz.policy.labels import objection, with_flip_pairs
from augviz.policy.policy import changed
from augviz.training.feed.examples import Example, batched
from augviz.training.feed.rejection import Keep
from augviz.training.feed.selection import selected


class Files:
    is_fitted = True

    def __init__(self, dataset: Dataset, policy: Policy, training: bool) -> None:
        self._dataset = dataset
        collection, photos, _ = contents_of(dataset)
        self._numbers, labels = selected(dataset, training), dataset.labels
        photos = [photos[number] for number in self._numbers]
        labels = [labels[number] for number in self._numbers if labels[number] >= 0]
        # A flow dataset's recordings differ by a few pixels, and keep about their size.
        self._fits = bool(policy.start_size) or collection.index.has_flow
        own = collection.smallest_size if collection.index.has_flow else collection.shared_size
        if not (size := policy.start_size or own):
            raise DataError(
                f"The images of {collection.title} differ in size. Give the policy a 'size'."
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
        # Masks that were only painted from outlines should not stand in the way of mixup.
        if training and not collection.index.has_masks and objection(policy, "mask"):
            self._kinds.discard("masks")
        self._specs = {
            key: tf.nest.map_structure(partial(_spec, key), part)
            for key, part in self._stacked([self._readable_from(0)]).items()
        }

    @property
    def keys(self) -> list[str]:
        return list(self._specs)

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
        batches = wanted.map(unconverted(self._batch), num_parallel_calls=tf.data.AUTOTUNE)
        if keep and not keep.is_by_class:
            kept = batches.unbatch().filter(unconverted(lambda one: keep.keeps(one, seed, epoch)))
            return batched(kept, batch_size)
        return batches

    def _batch(self, numbers: Tensor) -> Example:
        specs = tf.nest.flatten(self._specs)
        parts = tf.numpy_function(self._read, [numbers], [spec.dtype for spec in specs])
        shaped = [tf.ensure_shape(p, spec.shape) for p, spec in zip(parts, specs, strict=True)]
        return tf.nest.pack_sequence_as(self._specs, shaped)

    def _read(self, numbers: np.ndarray) -> list[np.ndarray]:
        found = []
        for number in numbers:
            try:
                found.append(self._fitted(number))
            except UnreadableError as error:
                warnings.warn(str(error), stacklevel=1)
        return tf.nest.flatten(self._stacked(found or [self._readable_from(numbers[-1])]))

    def _readable_from(self, first: int) -> tuple[Sample, int]:
        for step in range(self.count):
            with suppress(UnreadableError):
                return self._fitted((first + step) % self.count)
        raise DataError(f"None of the {self._dataset!r} can be read.")

    def _fitted(self, number: int) -> tuple[Sample, int]:
        sample, label = sample_of(self._dataset, self._numbers[number])
        if sample.size != self._fitting.size and not self._fits:
            raise DataError(
                f"The images differ in size: {self._fitting.size} and {sample.size}. "
                "Give the policy a 'size'."
            )
        return sample._replace(labels=sample.labels.only(self._kinds)).fitted(self._fitting), label

    def _stacked(self, found: list[tuple[Sample, int]]) -> Example:
        samples, classes = zip(*found, strict=True)
        images, labels = stacked(samples)
        batch = {"images": images} | labels.as_keys(self._kinds)
        if "labels" in self._index:
            batch["labels"] = np.array(classes, np.int32)
        return batch | {"ids": np.array([sample.id for sample in samples], np.int64)}


def completed_by(dataset: Dataset, policy: Policy) -> Policy:
    """The policy with what it needs and only the dataset knows: its classes and flip pairs."""
    if policy.partners and not policy.num_classes and max(dataset.labels) >= 0:
        policy = changed(policy, num_classes=len(dataset.class_names))
    stated, implied = (set(map(frozenset, own.flip_pairs)) for own in (policy, dataset))
    if stated and implied and stated != implied:
        warnings.warn(
            f"The policy's 'flip_pairs' are not the dataset's, which are {dataset.flip_pairs}. "
            "A mirror may swap the wrong keypoints.",
            stacklevel=3,
        )
    joints = contents_of(dataset).collection.index.joints
    if joints.has_no_sides and "flip_pairs" not in policy.written:
        return changed(policy, flip_pairs=[])
    return with_flip_pairs(policy, joints.flip_pairs)


def _spec(key: str, batch: np.ndarray) -> tf.TensorSpec:
    open_axes = 2 if key in (BOXES, OUTLINES, KEYPOINTS) else 1  # objects differ in number
    return tf.TensorSpec([None] * open_axes + list(batch.shape[open_axes:]), batch.dtype)
