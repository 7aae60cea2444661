"""Augment a list of examples as one batch, and part it again. It runs in a loader's helper."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from augviz.data.samples import Fitting, Sample
from augviz.engine import inputs
from augviz.engine.apply import Prepared, apply
from augviz.engine.labels.keys import mask_key, policy_for, renamed
from augviz.engine.labels.mask_fill import with_guarded_mask
from augviz.engine.labels.spatial import BOXES, KEYPOINTS, MASKS, OUTLINES
from augviz.environment import configure_tensorflow
from augviz.errors import DataError, SampleError
from augviz.lazy import tf
from augviz.policy import Policy
from augviz.sizes import Size
from augviz.training.feed.examples import (
    Example,
    fit_objects,
    fit_pixels,
    in_float32,
    layout_for,
    maps_in,
    with_checked_sides,
)


def start_helper() -> None:
    os.environ["CUDA_VISIBLE_DEVICES"] = "-1"  # the GPU is the model's
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")  # XLA does without, and it prints notices
    configure_tensorflow()


def augment_rows(
    policy: Policy,
    examples: Sequence[Example],
    seed: int,
    epochs: Sequence[int],
    training: bool,
    value_range: Any = None,
) -> list[Example]:
    if any(each.keys() != examples[0].keys() for each in examples):
        raise DataError("All samples must have the same keys.")
    masks = mask_key(examples[0])
    examples = [renamed(each, masks, MASKS) for each in examples]
    policy = policy_for(examples[0], policy)
    inputs.require_alike([inputs.images_in(each) for each in examples])
    if MASKS in examples[0] and "mask_fill" in policy.left_open:
        examples = [with_guarded_mask(each, MASKS) for each in examples]
    if size := policy.source_size:
        examples = list(examples)
        for row, each in enumerate(examples):
            try:
                examples[row] = _fitted(each, size, policy, value_range)
            except SampleError as error:
                raise SampleError(row, error.reason, error.id) from None
    elif not policy.lead and len({np.shape(each["images"]) for each in examples}) > 1:
        raise DataError(f"The images differ in size. {policy.sizing_advice}")
    batch = {key: _column(key, [each[key] for each in examples]) for key in examples[0]}
    how = {"is_fitted": True} if policy.source_size else {}
    done = apply(
        policy,
        Prepared(batch, **how),
        seed=seed,
        epoch=list(epochs),
        training=training,
        value_range=value_range,
    )
    done = tf.nest.map_structure(_as_array, renamed(in_float32(done), MASKS, masks))
    return [_row(done, row) for row in range(len(done["images"]))]


def _fitted(example: Example, size: Size, policy: Policy, value_range: Any) -> Example:
    """In `apply`, each new size would compile."""
    image = inputs.images_in(example)
    given = Size(*image.shape[:2])
    layout = layout_for(tf.constant(given), size, policy)
    if given == size:
        return fit_objects(example, layout)
    if image.dtype == np.uint8 and image.shape[2] == 3 and not maps_in(example):
        sample = Sample(image).fitted(Fitting(size, policy.fit, round(policy.fill)))
        return fit_objects(example | {"images": sample.image}, layout)
    tensors = {key: tf.constant(example[key]) for key in ("images", *maps_in(example))}
    return fit_objects(
        fit_pixels(example | with_checked_sides(tensors), layout, policy, value_range), layout
    )


def _as_array(part: Any) -> Any:
    return np.asarray(part) if tf.is_tensor(part) else part


def _column(key: str, values: list[Any], padding: int = 0) -> Any:
    if key == BOXES and isinstance(values[0], Mapping):
        return {
            name: _column(OUTLINES, [each[name] for each in values], -(name == "labels"))
            for name in values[0]
        }
    if key not in (OUTLINES, KEYPOINTS):
        return values
    arrays = [np.asarray(each) for each in values]
    longest = max(arrays, key=len)
    if not len(longest) and longest.ndim == 1 and not padding:  # a bare [] for each
        longest = longest.reshape(0, 4)
    batch = np.full((len(arrays), *longest.shape), padding, np.result_type(longest, np.int8))
    for row, own in zip(batch, arrays, strict=True):
        if own.size and own.shape[1:] != longest.shape[1:]:
            raise DataError(
                f"All objects must have one shape; got {own.shape} and {longest.shape}."
            )
        row[: len(own)] = own.reshape(len(own), *longest.shape[1:])
    return batch


def _row(batch: Any, row: int) -> Any:
    if isinstance(batch, Mapping):
        return {key: _row(part, row) for key, part in batch.items()}
    return batch[row]
