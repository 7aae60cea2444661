"""Check the shapes of tf.data examples, which are dicts of tensors, and batch them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from augviz.engine.labels.spatial import BOXES, FLOW, FLOW_VALID, FRAME_B, MASKS, PAIR_KEYS
from augviz.maths.xp import Tensor
from augviz.runtime.lazy import tf

Example = dict[str, Any]


def maps_in(example: Example) -> list[str]:
    """The keys, such as the mask's, that hold a value for each pixel of the image."""
    return sorted({MASKS, *PAIR_KEYS} & set(example))


def with_sides(part: Tensor, sides: Any, message: str) -> Tensor:
    """Assert the tensor's height and width, before any later op can fail with a vaguer error."""
    check = tf.debugging.Assert(tf.reduce_all(tf.shape(part)[:2] == sides), [message])
    with tf.control_dependencies([check]):
        return tf.identity(part)


def with_checked_sides(example: Example) -> Example:
    sides, message = tf.shape(example["images"])[:2], "must have the height and width of its image."
    return example | {k: with_sides(example[k], sides, f"{k} {message}") for k in maps_in(example)}


def with_known_ranks(example: Example) -> Example:
    """Set the static shapes of masks and flow, which a decoder often leaves unknown."""
    images, shaped = example["images"], dict(example)
    sides = tf.unstack(tf.shape(images)[:2])
    if (mask := example.get(MASKS)) is not None and mask.shape.rank != 2:
        is_known = mask.shape.rank == 3 and mask.shape[2]
        shaped[MASKS] = mask if is_known else tf.reshape(mask, [*sides, 1])
    if FRAME_B in example:
        shaped[FRAME_B] = tf.ensure_shape(example[FRAME_B], images.shape)
    if FLOW in example:
        shaped[FLOW] = tf.cast(tf.ensure_shape(example[FLOW], [None, None, 2]), tf.float32)
    if FLOW_VALID in example:
        shaped[FLOW_VALID] = tf.reshape(example[FLOW_VALID], sides)
    for key in maps_in(example):
        shaped[key] = tf.ensure_shape(shaped[key], [*images.shape[:2], *shaped[key].shape[2:]])
    return shaped


def batched(examples: tf.data.Dataset, batch_size: int) -> tf.data.Dataset:
    """Batch the examples. Lists of objects are padded to the longest in the batch."""
    specs: Mapping[str, Any] = examples.element_spec
    if all(spec.shape.is_fully_defined() for spec in tf.nest.flatten(specs)):
        return examples.batch(batch_size, num_parallel_calls=tf.data.AUTOTUNE)
    padding = tf.nest.map_structure(lambda spec: tf.zeros([], spec.dtype), specs)
    if BOXES in specs:
        padding[BOXES]["labels"] = tf.constant(-1, specs[BOXES]["labels"].dtype)
    return examples.padded_batch(batch_size, padding_values=padding)
