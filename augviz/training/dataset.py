"""`augment_dataset`: run a policy as a stage of a tf.data pipeline."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from augviz.backends import Backend
from augviz.data.dataset import Dataset, is_held_out, refuse_both_parts
from augviz.engine.apply import Augmenter, backend_of, check_policy, read_extras
from augviz.errors import DataError, shorten
from augviz.maths.xp import Tensor
from augviz.policy import Policy
from augviz.runtime.autograph import unconverted
from augviz.runtime.environment import CORES
from augviz.runtime.lazy import tf
from augviz.training.defaults import completed_by
from augviz.training.feed.arguments import FeedArguments
from augviz.training.feed.elements import TfDataSource
from augviz.training.feed.examples import Example, batched
from augviz.training.feed.files import FileSource
from augviz.training.feed.raw_datasets import DataErrorDataset, TracedMap
from augviz.training.feed.rejection import (
    HAD_FOREGROUND,
    Chances,
    KeepFilter,
    check_for_objects,
    has_lost,
)
from augviz.training.seeds import seed_or_fresh

_BATCHES_AHEAD = 2
_UNTUNED_THREADS = 16
"""The most threads that a stage with AUTOTUNE gets while autotuning is off."""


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
    """Batch and augment a dataset with tf.data, ready for `model.fit` or your own loop.

    Each pass over the result is a new epoch, in which every image is augmented differently. Do not
    batch the dataset yourself.

    The input's `tf.data.Options` carry over, except that the order of batches is always
    deterministic. On machines with up to 16 cores, autotuning is off unless your options turn it
    on, since each pass would end by waiting for the autotuner's thread.

    Args:
        dataset: The result of `open_dataset`, or an unbatched `tf.data.Dataset` whose elements are
            [H, W, C] images, (image, label) pairs or dicts with the keys that `apply` takes. An
            example's id is its `ids` value, or else its position. If an `open_dataset` result has
            several splits, training uses the training split. For evaluation, open it with the
            `split` that you want, or divide it with its method `split`.
        policy: The augmentation policy. If the images differ in size, it must have a `size`.
        batch_size: The number of images in a batch. The last batch of an epoch may be shorter.
        seed: Makes the augmentation, the shuffle and the choices of `keep` repeatable. By default a
            new seed is chosen, which follows `tf.random.set_seed` and is the same on every worker.
            `extras=["replay"]` reports it.
        training: If false, only the fixed steps run, such as resizing and normalising, and no
            example is left out. By default it is true, unless the dataset is a validation or test
            split from `open_dataset`.
        shuffle: Whether each epoch gets a new order. An `open_dataset` result is shuffled as a
            whole, and by default only in training. A `tf.data.Dataset` keeps its order by default.
            True shuffles it in a buffer of 512 MB, and a number in a buffer of that many examples.
        initial_epoch: The epoch to start at, when you resume a run.
        epochs: Puts this many epochs into one pass, and makes every pass the same. It is needed
            inside a `tf.function`.
        value_range: The values that mean black and white in float images. The default is (0, 1). An
            `open_dataset` result knows its own range.
        extras: Further outputs, `"valid"` or `"replay"`, as in `apply`. With any of them, each
            batch is a dict.
        keep: The chance that an example is used in an epoch, for example to thin out a common
            class. Give a list or a dict of chances by class, or a function that returns the chance
            for an element. Classes that you do not name are always kept.
        drop_lost: Leave out the samples that lost all their boxes, all their keypoints or all the
            foreground of their mask.
        file_names: Adds each image's file name under the key `file_names`. This works only for an
            `open_dataset` result.
        backend: The library that processes the pixels, `"numba"` or `"tensorflow"`. The default is
            Numba. For a `tf.data.Dataset` with `epochs` it is TensorFlow, so that the tf.data
            service can run it without Python.

    Returns:
        A `tf.data.Dataset` of batches with the structure of the input's elements. An `open_dataset`
            result gives dicts with `images`, `ids` and whatever labels it has. `images` are [B, H,
            W, C], and uint8 stays uint8 unless the policy has `normalize` or `output_range`.
            `labels` are class numbers [B], or rows of class shares [B, num_classes] if the policy
            has `num_classes`, as mixing needs. `segmentation_masks` are [B, H, W] or [B, H, W, 1].
            `bounding_boxes` holds `boxes` [B, N, 4] as left, top, right and bottom in pixels, and
            `labels` [B, N] in which -1 marks padding.

    Raises:
        DataError: The dataset or an option is not of the form that is described above.
    """
    check_policy(policy)
    refuse_both_parts(dataset)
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
        keeping = KeepFilter(keep, source.keys, source.class_names, source.as_given)
    if drop_lost := drop_lost and training:
        check_for_objects(source.keys)
        if policy.views > 1:
            raise DataError(
                "'drop_lost' would part the views of a sample. Leave out 'drop_lost' or 'views'."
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

    def with_lost_flags(epoch: Tensor, step: Tensor, batch: Example) -> tuple[Example, Tensor]:
        result = augmented(epoch, step, batch)
        return result, has_lost(batch, result, source.policy)

    def refilled(epoch: Tensor) -> tf.data.Dataset:
        return _without_the_lost(TracedMap(numbered(epoch), with_lost_flags), batch_size)

    result = _epochs(initial_epoch, epochs)
    if drop_lost:
        result = result.flat_map(unconverted(refilled))
    else:  # Inside flat_map, TensorFlow would set up the policy's graph several times an epoch.
        result = TracedMap(result.flat_map(unconverted(numbered)), augmented)
    result = result.map(unconverted(source.with_given_keys if extras else source.as_given))
    # With `epochs`, a worker of the tf.data service sees only part of the data, and would fail this
    # check.
    if source.count >= 0 and epochs is None and not keeping and not drop_lost:
        result = result.apply(tf.data.experimental.assert_cardinality(length))
    result = result.prefetch(_BATCHES_AHEAD).with_options(_options(dataset))
    arguments = FeedArguments(dataset, augmenter._replace(policy=source.policy), file_names, epochs)
    return DataErrorDataset(result, source, arguments, explains=isinstance(source, FileSource))


def _options(dataset: Any) -> tf.data.Options:
    """Our options merged with the input's, which TensorFlow does not find inside a flat_map."""
    options = tf.data.Options()
    # Keras makes iterators that it never reads. With a warm start, each would use up an epoch.
    options.experimental_warm_start = False
    # The order of rows, and so a mix's partner, must follow from the seed.
    options.deterministic = True
    has_own = isinstance(dataset, tf.data.Dataset) and tf.executing_eagerly()
    options = dataset.options().merge(options) if has_own else options
    if options.autotune.enabled is None and CORES <= _UNTUNED_THREADS:
        # Otherwise a pass often ends by waiting for the autotuner's thread to wake.
        options.autotune.enabled = False
    return options


def _backend_of(policy: Policy, name: str | None, is_portable: bool) -> Backend:
    """Choose the back end for the CPU, since tf.data runs there even if there is a GPU."""
    is_compilable = is_portable and not any(
        op.numpy_only and op.numpy_only() for op in policy.users_ops
    )
    with tf.init_scope(), tf.device("CPU"):
        return backend_of(policy, name or ("tensorflow" if is_compilable else "numba"))


def _source(dataset: object, augmenter: Augmenter, file_names: bool) -> TfDataSource | FileSource:
    if isinstance(dataset, Dataset):
        return FileSource(dataset, augmenter, file_names)
    if file_names:
        raise DataError(
            "Only a result of open_dataset knows its files. Make the elements dicts with the name "
            "under a key of your own, which passes through, and leave 'file_names' out."
        )
    if isinstance(dataset, tf.data.Dataset):
        return TfDataSource(dataset, augmenter)
    raise DataError(
        f"The dataset must be a tf.data.Dataset or come from open_dataset; got {shorten(dataset)}. "
        "For arrays, use tf.data.Dataset.from_tensor_slices."
    )


def _refuse_endless_ids(dataset: Any, count: int) -> None:
    """Refuse an endless dataset with ids. It is one epoch, so repeats would draw alike."""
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
    """Drop the lost rows of (batch, is_lost) pairs, and regroup the rest into full batches."""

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
