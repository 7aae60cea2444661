"""An `open_dataset` result as a source of batches. It is read in Python, as the app reads it."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import tensorflow as tf
from PIL import Image

from augviz.data.dataset import Dataset, contents_of
from augviz.data.files import UnreadableError
from augviz.data.flow import Motion
from augviz.data.images import fit_image
from augviz.data.masks import fit_mask
from augviz.engine.labels.flow import FLOW, PAIR_KEYS
from augviz.engine.labels.soundness import objection
from augviz.engine.labels.spatial import BOXES, KEYPOINTS, MASKS, OUTLINES
from augviz.errors import DataError
from augviz.export.feed.examples import Example, batched
from augviz.export.feed.rejection import Keep
from augviz.kernels.tracing import plain
from augviz.ops.dice import Dice, sample_keys
from augviz.policy import Policy
from augviz.policy.policy import setting, source_size
from augviz.sizes import Size, fit_mapping


class Files:
    is_fitted = True

    def __init__(self, dataset: Dataset, policy: Policy, training: bool) -> None:
        self._dataset, self._policy = dataset, policy
        collection, photos, labels = contents_of(dataset)
        # A flow dataset's recordings differ by a few pixels, and keep about their size.
        self._fits = bool(source_size(policy)) or collection.index.has_flow
        own = collection.smallest_size if collection.index.has_flow else collection.shared_size
        if not (size := source_size(policy) or own):
            raise DataError(
                f"The images of {collection.title} differ in size. Give the policy a 'size'."
            )
        classes = setting(policy, "num_classes")
        if labels and classes and max(labels) >= classes:
            raise DataError(
                f"{collection.title} has {max(labels) + 1} classes, and the policy's "
                f"'num_classes' is {classes}."
            )
        for doubt in _doubts(dataset, policy) if training else ():
            warnings.warn(doubt, stacklevel=4)
        self._size, self.count, self.class_names = size, len(photos), collection.class_names
        self._index = {"ids": np.array([photo.id for photo in photos], np.int64)}
        self._index |= {"labels": np.array(labels, np.int32)} if labels else {}
        first = self._fitted(self._readable_from(0))
        # Masks that were only painted from outlines should not stand in the way of mixup.
        if training and not collection.index.has_masks and objection(policy, "mask"):
            first.pop(MASKS, None)
        self._specs = {
            key: tf.nest.map_structure(_objects_spec if _is_listed(key) else _spec, part)
            for key, part in first.items()
        }

    @property
    def keys(self) -> list[str]:
        return list(self._specs)

    def as_given(self, example: Example) -> Example:
        return example

    def batches(
        self, seed: tf.Tensor, epoch: tf.Tensor, batch_size: int, shuffle: int, keep: Keep | None
    ) -> tf.data.Dataset:
        index = {key: tf.constant(column) for key, column in self._index.items()}
        numbers = tf.range(self.count)
        if shuffle:
            numbers = tf.argsort(Dice(sample_keys(seed, epoch, index["ids"])).uniform("place"))
        if keep and keep.is_by_class:  # which needs no decoding
            numbers = tf.boolean_mask(numbers, tf.gather(keep.keeps(index, seed, epoch), numbers))
        # Whole batches are read, so that a damaged file leaves their number as it was.
        wanted = tf.data.Dataset.from_tensor_slices(numbers).batch(batch_size)
        batches = wanted.map(plain(self._batch), num_parallel_calls=tf.data.AUTOTUNE)
        if keep and not keep.is_by_class:
            kept = batches.unbatch().filter(plain(lambda one: keep.keeps(one, seed, epoch)))
            return batched(kept, batch_size)
        return batches

    def _batch(self, numbers: tf.Tensor) -> Example:
        specs = tf.nest.flatten(self._specs)
        parts = tf.numpy_function(self._read, [numbers], [spec.dtype for spec in specs])
        shaped = [tf.ensure_shape(p, spec.shape) for p, spec in zip(parts, specs, strict=True)]
        return tf.nest.pack_sequence_as(self._specs, shaped)

    def _read(self, numbers: np.ndarray) -> list[np.ndarray]:
        examples = []
        for number in numbers:
            try:
                examples.append(self._fitted(self._dataset[number]))
            except UnreadableError as error:
                warnings.warn(str(error), stacklevel=1)
        examples = examples or [self._fitted(self._readable_from(numbers[-1]))]
        return tf.nest.flatten(
            {key: _stacked(key, [one[key] for one in examples]) for key in self._specs}
        )

    def _readable_from(self, first: int) -> Example:
        for step in range(self.count):
            try:
                return self._dataset[(first + step) % self.count]
            except UnreadableError:
                continue
        raise DataError(f"None of the {self._dataset!r} can be read.")

    def _fitted(self, example: Example) -> Example:
        given, size = Size(*example["images"].shape[:2]), self._size
        fit, fill, mask_fill = (setting(self._policy, k) for k in ("fit", "fill", "mask_fill"))
        if given != size and not self._fits:
            raise DataError(
                f"The images differ in size: {size} and {given}. Give the policy a 'size'."
            )
        if given != size:
            example["images"] = fit_image(
                Image.fromarray(example["images"]), size, fit, round(fill)
            )
        if MASKS in example:
            example[MASKS] = fit_mask(example[MASKS][..., 0], size, fit, mask_fill)[..., None]
        if FLOW in example:
            motion = Motion(*(example[key] for key in PAIR_KEYS)).fitted(size, fit, round(fill))
            example |= zip(PAIR_KEYS, motion, strict=True)
        if not any(map(_is_listed, example)):
            return example
        scale, shift = fit_mapping(given, size, fit)
        if BOXES in example:
            example[BOXES]["boxes"] = example[BOXES]["boxes"] * np.tile(scale, 2) + np.tile(
                shift, 2
            )
        if OUTLINES in example:
            example[OUTLINES] = example[OUTLINES] * scale + shift
        if (joints := example.get(KEYPOINTS)) is not None:
            moved = joints * np.append(scale, 1) + np.append(shift, 0)
            example[KEYPOINTS] = np.where(joints[..., 2:] > 0, moved, 0)
        return example


def _doubts(dataset: Dataset, policy: Policy) -> Iterator[str]:
    """What would train without an error, and is probably not meant."""
    collection, photos, _ = contents_of(dataset)
    splits = {photo.split for photo in photos}
    if "train" in splits and (held_out := sorted(splits & {"val", "test"})):
        yield (
            f"This trains on the {' and '.join(held_out)} images of {collection.title} too. "
            "To hold them out, give open_dataset split='train'."
        )
    stated, implied = (
        set(map(frozenset, pairs or ()))
        for pairs in (setting(policy, "flip_pairs"), dataset.flip_pairs)
    )
    if stated and implied and stated != implied:
        yield (
            f"The policy's 'flip_pairs' are not those of {collection.title}, which are "
            f"{dataset.flip_pairs}. A mirror may swap the wrong keypoints."
        )


def _is_listed(key: str) -> bool:
    """Whether its first axis counts objects."""
    return key in (BOXES, OUTLINES, KEYPOINTS)


def _spec(part: np.ndarray) -> tf.TensorSpec:
    return tf.TensorSpec([None, *part.shape], part.dtype)


def _objects_spec(part: np.ndarray) -> tf.TensorSpec:
    return tf.TensorSpec([None, None, *part.shape[1:]], part.dtype)


def _stacked(key: str, parts: list[Any], padding: int = 0) -> Any:
    if isinstance(parts[0], dict):
        fills = {"boxes": 0, "labels": -1}
        return {name: _stacked(key, [p[name] for p in parts], fills[name]) for name in fills}
    if not _is_listed(key):
        return np.stack(parts)
    batch = np.full(
        (len(parts), max(map(len, parts)), *parts[0].shape[1:]), padding, parts[0].dtype
    )
    for row, part in zip(batch, parts, strict=True):
        row[: len(part)] = part
    return batch
