"""An `open_dataset` result as a source of batches."""

from __future__ import annotations

import warnings

from augviz.autograph import unconverted
from augviz.data.dataset import Dataset, contents_of
from augviz.engine.framing.framer import PHOTO_SIZES
from augviz.engine.views import LATER_VIEWS
from augviz.kernels.arrays import Tensor
from augviz.lazy import tf
from augviz.ops.rng import Rng, sample_keys
from augviz.policy import Policy
from augviz.policy.labels import keeping_labels, with_flip_pairs, with_mask_fill
from augviz.policy.policy import changed
from augviz.training.feed.examples import Example, batched
from augviz.training.feed.raw_datasets import stop_if
from augviz.training.feed.reader import Reader
from augviz.training.feed.rejection import HAD_FOREGROUND, Keep
from augviz.training.registration import READER


class Files:
    is_fitted = True

    def __init__(self, dataset: Dataset, policy: Policy, training: bool) -> None:
        self._reader = reader = Reader(dataset, policy, training)
        self.count, self.class_names, self._specs = reader.count, reader.class_names, reader.specs

    @property
    def keys(self) -> list[str]:
        return [key for key in self._specs if key not in (PHOTO_SIZES, HAD_FOREGROUND, LATER_VIEWS)]

    def as_given(self, example: Example) -> Example:
        return example

    with_given_keys = as_given

    def batches(
        self, seed: Tensor, epoch: Tensor, batch_size: int, shuffle: int, keep: Keep | None
    ) -> tf.data.Dataset:
        index = {key: tf.constant(column) for key, column in self._reader.index.items()}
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
        specs, given = tf.nest.flatten(self._specs), [self._reader.description, *wanted]
        types = [tf.string, *(spec.dtype for spec in specs)]
        fault, *parts = tf.raw_ops.PyFunc(input=given, token=READER, Tout=types)
        with tf.control_dependencies([stop_if(fault)]):
            shaped = [tf.ensure_shape(p, spec.shape) for p, spec in zip(parts, specs, strict=True)]
        return tf.nest.pack_sequence_as(self._specs, shaped)


def completed_by(dataset: Dataset, policy: Policy) -> Policy:
    """The policy with what it needs and only the dataset knows, such as its classes."""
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
    policy = keeping_labels(policy) if collection.kinds else policy
    policy, joints = with_mask_fill(policy, collection.mask_classes), collection.index.joints
    if joints.has_no_sides and "flip_pairs" not in policy.written:
        return changed(policy, flip_pairs=[])
    return with_flip_pairs(policy, joints.flip_pairs)
