"""`augment_dataset`: a policy as a stage of tf.data."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from augviz.backends import Backend
from augviz.data.dataset import Dataset
from augviz.engine.apply import Augmenter, backend_of, check_policy, read_extras
from augviz.errors import DataError, shorten
from augviz.maths.xp import Tensor
from augviz.policy import Policy
from augviz.runtime.autograph import unconverted
from augviz.runtime.environment import CORES
from augviz.runtime.lazy import tf
from augviz.training.defaults import completed_by
from augviz.training.feed.elements import Elements
from augviz.training.feed.examples import Example, batched
from augviz.training.feed.files import Files
from augviz.training.feed.raw_datasets import Explained, Mapped
from augviz.training.feed.rejection import (
    HAD_FOREGROUND,
    Chances,
    Keep,
    check_for_objects,
    has_lost,
)
from augviz.training.feed.selection import is_held_out
from augviz.training.seeds import seed_or_fresh

_BATCHES_AHEAD = 2
_UNTUNED_THREADS = 16
"""The most that a stage with AUTOTUNE gets while autotuning is off."""


def augment_dataset(
    dataset: tf.data.Dataset | Dataset,
    policy: Policy,
    *,
    batch_size: int = 64,
    seed: int | None = None,
    training: bool | None = None,
    shuffle: bool | int | None = None,
    initial_epoch: int = 0,
    epochs: int | None = None,
    value_range: Sequence[float] | None = None,
    extras: Sequence[str] = (),
    keep: Chances | None = None,
    drop_lost: bool = False,
    file_names: bool = False,
    backend: str | None = None,
) -> tf.data.Dataset:
    """Batch and augment a dataset. Each pass over the result is the next epoch.

    The input's `tf.data.Options` carry over, but its order is always kept. On up to 16 cores
    autotuning is off unless they ask for it, since a pass would end by waiting for its thread.

    Args:
        dataset: Unbatched images, (image, label) pairs or dicts with `apply`'s keys; or the result
            of `open_dataset`. An example's id is its `ids`, or else its position. Of a dataset
            with splits, training takes the training split, and evaluation must be given one.
        policy: What to do. Images of mixed sizes need its `size`.
        batch_size: The last batch of an epoch may be shorter.
        seed: Fixes the draws, the shuffle and what `keep` keeps. By default a fresh one, which
            follows `tf.random.set_seed`, is the same on every worker, and is named in `replay`.
        training: If false, only the fixed steps run and no example is left out. By default it is
            true, unless the dataset is a validation or test split of `open_dataset`.
        shuffle: Gives each epoch its own order. The result of `open_dataset` is shuffled whole,
            by default in training. Any other goes through a buffer of 512 MB or of this many, and
            by default keeps its order.
        initial_epoch: The first epoch, to resume at.
        epochs: Makes one pass hold this many epochs, and every pass the same. It is needed
            inside a `tf.function`.
        value_range: Black and white of float images. By default (0, 1). The result of
            `open_dataset` knows its own.
        extras: As in `apply`. The batches are then dicts.
        keep: Each example's chance to be in an epoch: a list or dict by class, which keeps those
            it does not name, or a function of the element.
        drop_lost: Leave out samples that lost all their boxes, keypoints or mask foreground.
        file_names: Adds the name of each image's file under this key, for a result of
            `open_dataset`.
        backend: `"numba"` or `"tensorflow"`. By default it is Numba. A `tf.data.Dataset` with
            `epochs` gets TensorFlow, so that the tf.data service needs no Python to run it.

    Returns:
        Batches in the structure of the elements.

    Raises:
        DataError: The dataset or an option is not as above.
    """
    check_policy(policy)
    _check_count("batch_size", batch_size, 1)
    _check_count("initial_epoch", initial_epoch, 0)
    _check_count("epochs", 1 if epochs is None else epochs, 1)
    if training is None:
        training = not (isinstance(dataset, Dataset) and is_held_out(dataset))
    if shuffle is None:
        shuffle = training and isinstance(dataset, Dataset)
    _check_count("shuffle", 0 if isinstance(shuffle, bool) else shuffle, 0)
    extras = read_extras(extras)
    key = seed_or_fresh(seed)
    if isinstance(dataset, Dataset):
        policy, value_range = completed_by(dataset, policy), dataset.value_range
    is_portable = epochs is not None and not isinstance(dataset, Dataset)
    chosen = _backend_of(policy, backend, is_portable)
    augmenter = Augmenter(policy, chosen, training, value_range, extras, can_raise=True)
    source = _source(dataset, augmenter, file_names)
    if training and policy.is_random:
        _refuse_endless_ids(dataset, source.count)
    keeping = None
    if training and keep is not None:
        keeping = Keep(keep, source.keys, source.class_names, source.as_given)
    if drop_lost := drop_lost and training:
        check_for_objects(source.keys)
        if policy.views > 1:
            raise DataError(
                "'drop_lost' would part the views of a sample. Leave one of the two out."
            )

    length = -(-max(source.count, 0) // batch_size)
    if training and source.count < 0 and _has_schedule(policy):
        raise DataError(
            "The policy's schedule follows the training step, which needs the dataset's length. "
            "State it with dataset.apply(tf.data.experimental.assert_cardinality(N))."
        )

    def numbered(epoch: Tensor) -> tf.data.Dataset:
        batches = source.batches(key, epoch, batch_size, shuffle, keeping).enumerate(epoch * length)
        return batches.map(unconverted(lambda step, batch: (epoch, step, batch)))

    def augmented(epoch: Tensor, step: Tensor, batch: Example) -> Example:
        result = source.augment(batch, key, epoch, step)
        result.pop(HAD_FOREGROUND, None)
        return result

    def judged(epoch: Tensor, step: Tensor, batch: Example) -> tuple[Example, Tensor]:
        result = augmented(epoch, step, batch)
        return result, has_lost(batch, result, source.policy)

    def refilled(epoch: Tensor) -> tf.data.Dataset:
        return _without_the_lost(Mapped(numbered(epoch), judged), batch_size)

    result = _epochs(initial_epoch, epochs)
    if drop_lost:
        result = result.flat_map(unconverted(refilled))
    else:  # within flat_map, TensorFlow would set up the policy's graph several times an epoch
        result = Mapped(result.flat_map(unconverted(numbered)), augmented)
    result = result.map(unconverted(source.with_given_keys if extras else source.as_given))
    # With `epochs`, a worker of the tf.data service sees only a part, and would fail the check.
    if source.count >= 0 and epochs is None and not keeping and not drop_lost:
        result = result.apply(tf.data.experimental.assert_cardinality(length))
    result = result.prefetch(_BATCHES_AHEAD).with_options(_options(dataset))
    return Explained(result, source, explains=isinstance(source, Files))


def _options(dataset: Any) -> tf.data.Options:
    """With the input's own, which TensorFlow does not look for within a flat_map."""
    options = tf.data.Options()
    # Keras makes iterators that it never reads. Started early, each would use up an epoch.
    options.experimental_warm_start = False
    options.deterministic = True  # a mix's partner and the rows' order must follow from the seed
    has_own = isinstance(dataset, tf.data.Dataset) and tf.executing_eagerly()
    options = dataset.options().merge(options) if has_own else options
    if options.autotune.enabled is None and CORES <= _UNTUNED_THREADS:
        options.autotune.enabled = False  # a pass would often end by waiting for its thread to wake
    return options


def _backend_of(policy: Policy, name: str | None, is_portable: bool) -> Backend:
    """tf.data runs on the CPU, whatever else the machine has."""
    is_compilable = is_portable and not any(
        op.numpy_only and op.numpy_only() for op in policy.users_ops
    )
    with tf.init_scope(), tf.device("CPU"):
        return backend_of(policy, name or ("tensorflow" if is_compilable else "numba"))


def _source(dataset: object, augmenter: Augmenter, file_names: bool) -> Elements | Files:
    if isinstance(dataset, Dataset):
        return Files(dataset, augmenter, file_names)
    if file_names:
        raise DataError(
            "Only a result of open_dataset knows its files. Make the elements dicts with the name "
            "under a key of your own, which passes through, and leave 'file_names' out."
        )
    if isinstance(dataset, tf.data.Dataset):
        return Elements(dataset, augmenter)
    raise DataError(
        f"The dataset must be a tf.data.Dataset or come from open_dataset; got {shorten(dataset)}. "
        "For arrays, use tf.data.Dataset.from_tensor_slices."
    )


def _refuse_endless_ids(dataset: Any, count: int) -> None:
    """Its one pass would be one epoch, in which an id always gets the same draws."""
    if count != tf.data.INFINITE_CARDINALITY:
        return
    if isinstance(dataset.element_spec, Mapping) and "ids" in dataset.element_spec:
        raise DataError(
            "The dataset never ends and has 'ids', so each repeat of a sample would get the same "
            "draws. Call repeat() on the result of augment_dataset instead, or leave 'ids' out."
        )


def _has_schedule(policy: Policy) -> bool:
    return any(step.settings[f"schedule_{frame}"] for step in policy.paired_steps for frame in "ab")


def _epochs(first: int, count: int | None) -> tf.data.Dataset:
    if count is not None:
        return tf.data.Dataset.range(first, first + count)
    with tf.init_scope(), tf.device("CPU"):
        following = tf.Variable(first, dtype=tf.int64, trainable=False)
    return tf.data.Dataset.range(1).map(unconverted(lambda _: following.assign_add(1) - 1))


def _without_the_lost(batches: tf.data.Dataset, batch_size: int) -> tf.data.Dataset:
    """From (batch, whether each row is lost) to full batches of the other rows."""

    def rows(batch: Example, is_lost: Tensor) -> Example:
        def kept(part: Tensor) -> Tensor:
            each = tf.fill(tf.shape(is_lost), part) if part.shape.rank == 0 else part
            return tf.boolean_mask(each, ~is_lost)

        return tf.nest.map_structure(kept, batch)

    def with_one_seed_and_epoch(batch: Example) -> Example:
        if replay := batch.get("replay"):
            return batch | {
                "replay": replay | {name: replay[name][0] for name in ("seed", "epoch")}
            }
        return batch

    return batched(batches.map(unconverted(rows)).unbatch(), batch_size).map(
        unconverted(with_one_seed_and_epoch)
    )


def _check_count(name: str, value: object, least: int) -> None:
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or value < least:
        raise DataError(f"'{name}' must be a whole number from {least}; got {shorten(value)}.")
