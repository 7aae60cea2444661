"""Make batches from the files of an `open_dataset` result."""

import json
import threading
from functools import partial

import numpy as np
import tensorflow as tf
from cachetools import LRUCache, cached

from augviz.backends import NUMBA
from augviz.data.dataset import Dataset, Origin, contents_of, opened, origin_of
from augviz.engine.apply import PHOTO_SIZES, VALID_MAP, Augmenter
from augviz.engine.labels.spatial import BOXES, KEYPOINTS, OUTLINES
from augviz.engine.views import LATER_VIEWS
from augviz.errors import DataError
from augviz.maths.xp import Tensor
from augviz.ops.rng import Rng, sample_keys
from augviz.policy import Policy
from augviz.runtime.autograph import unconverted
from augviz.training.feed.callbacks import Callback
from augviz.training.feed.examples import Example, batched
from augviz.training.feed.reader import Reader
from augviz.training.feed.rejection import HAD_FOREGROUND, KeepFilter
from augviz.training.feed.stages import AugmentStage

_OUR_KEYS = PHOTO_SIZES, VALID_MAP, HAD_FOREGROUND, LATER_VIEWS


class FileSource:
    """Reads batches from the files of a dataset. It has the same methods as `TfDataSource`."""

    def __init__(self, dataset: Dataset, augmenter: Augmenter, file_names: bool = False) -> None:
        self._reader = reader = Reader(dataset, augmenter._replace(backend=NUMBA), file_names)
        self.count, self.class_names = reader.count, reader.class_names
        self.policy = augmenter.policy
        with tf.init_scope():
            first = reader.first()
        self._specs = {
            k: tf.nest.map_structure(partial(_spec, k), part) for k, part in first.items()
        }
        collection = contents_of(dataset).collection
        options = augmenter.training, augmenter.extras, bool(file_names)
        about = origin_of(dataset), collection.fingerprint, collection.label_fingerprint
        description = json.dumps([*about, augmenter.policy.to_dict(), *options])
        wanted = tf.TensorSpec([None], tf.int32), *[tf.TensorSpec([], tf.int64)] * 2
        self.read = Callback(reader, wanted, self._specs, f"read {description}")
        self.augment = AugmentStage(augmenter, self._specs, f"augment {description}")

    @property
    def keys(self) -> list[str]:
        return [key for key in self._specs if key not in _OUR_KEYS]

    def as_given(self, example: Example) -> Example:
        return example

    with_given_keys = as_given

    def batches(
        self, seed: Tensor, epoch: Tensor, batch_size: int, shuffle: int, keep: KeepFilter | None
    ) -> tf.data.Dataset:
        """One epoch's batches, filtered, resized and shuffled, but not yet augmented."""
        index = {key: tf.constant(column) for key, column in self._reader.index.items()}
        numbers = tf.range(self.count)
        if shuffle:
            numbers = tf.argsort(Rng.of(sample_keys(seed, epoch, index["ids"])).uniform("place"))
        if keep and keep.is_by_class:  # Filtering by class needs no decoding.
            numbers = tf.boolean_mask(numbers, tf.gather(keep.keeps(index, seed, epoch), numbers))
        # Whole batches are read, so that a damaged file does not change the number of batches.
        wanted = tf.data.Dataset.from_tensor_slices(numbers).batch(batch_size)
        read = unconverted(lambda numbers: self.read(numbers, seed, epoch))
        batches = wanted.map(read, num_parallel_calls=tf.data.AUTOTUNE)
        if keep and not keep.is_by_class:
            kept = batches.unbatch().filter(unconverted(lambda one: keep.keeps(one, seed, epoch)))
            return batched(kept, batch_size)
        return batches


def _spec(key: str, batch: np.ndarray) -> tf.TensorSpec:
    open_axes = 2 if key in (BOXES, OUTLINES, KEYPOINTS) else 1  # The number of objects varies too.
    return tf.TensorSpec([None] * open_axes + list(batch.shape[open_axes:]), batch.dtype)


def as_described(description: str) -> Callback | None:
    """Rebuild a callback from its description, in a worker of the tf.data service."""
    stage, _, about = description.partition(" ")
    return _opened(about).read if stage == "read" else _opened(about).augment.callback


@cached(LRUCache(4), condition=threading.Condition())
def _opened(description: str) -> FileSource:
    origin, images, labels, policy, training, extras, file_names = json.loads(description)
    collection = contents_of(dataset := opened(Origin(*origin))).collection
    if (collection.fingerprint, collection.label_fingerprint) != (images, labels):
        what = "labels" if collection.fingerprint == images else "images"
        raise DataError(f"This worker has other {what} in {origin[0]} than the trainer has.")
    augmenter = Augmenter(Policy.from_dict(policy), NUMBA, training, dataset.value_range, extras)
    return FileSource(dataset, augmenter, file_names)
