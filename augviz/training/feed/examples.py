"""One example as a dict of tensors: bring it to size, and batch it with others."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from augviz.engine import any_size, inputs
from augviz.engine.labels import objects
from augviz.engine.labels.flow import FLOW, FLOW_VALID, FRAME_B, PAIR_KEYS
from augviz.engine.labels.soundness import require_pixel_coordinates
from augviz.engine.labels.spatial import BOXES, KEYPOINTS, MASKS, OUTLINES, Given
from augviz.kernels.arrays import Tensor
from augviz.lazy import tf
from augviz.policy import Policy
from augviz.sizes import Size

Example = dict[str, Any]


def maps_in(example: Example) -> list[str]:
    """The keys with a value for each pixel of the image."""
    return sorted({MASKS, *PAIR_KEYS} & set(example))


def with_checked_sides(example: Example) -> Example:
    for key in maps_in(example):
        inputs.require(
            tf.reduce_all(tf.shape(example[key])[:2] == tf.shape(example["images"])[:2]),
            f"{key} must have the height and width of its image.",
        )
    return example


def with_known_ranks(example: Example) -> Example:
    """A decoder often leaves the shape of what it reads open."""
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
    return shaped


def fit_pixels(
    example: Example, layout: any_size.FitLayout, policy: Policy, value_range: Any
) -> Example:
    images = example["images"]
    black, white = inputs.black_and_white(images.dtype, value_range)
    fill = black + policy.fill * (white - black) / 255
    fitted = {"images": any_size.fit_images(images[None], layout, fill)[0]}
    if FRAME_B in example:
        fitted[FRAME_B] = any_size.fit_images(example[FRAME_B][None], layout, fill)[0]
    if FLOW in example:
        valid = example.get(FLOW_VALID, tf.ones(layout.given, tf.bool))
        field = any_size.fit_flow(example[FLOW][None], tf.cast(valid, tf.bool)[None], layout)
        fitted |= {FLOW: field[0][0], FLOW_VALID: tf.cast(field[1][0], valid.dtype)}
    if (mask := example.get(MASKS)) is not None:
        upright = mask[None] if mask.shape.rank == 3 else mask[None, ..., None]
        moved = any_size.fit_masks(upright, layout, policy.mask_fill)[0]
        fitted[MASKS] = moved if mask.shape.rank == 3 else moved[..., 0]
    return example | fitted


def fit_objects(example: Example, layout: any_size.FitLayout) -> Example:
    """Coordinates come back as float64, so that `apply` goes on as if it had made this fit."""
    own = {key: example[key] for key in (BOXES, OUTLINES, KEYPOINTS) if key in example}
    if not own:
        return example
    given = Given(tf.nest.map_structure(lambda part: part[None], own), example["images"][None])
    found = given.spatial(mask_fill=0, valid=False).objects
    assert found is not None
    require_pixel_coordinates(found, tf.reduce_min(layout.given), tf.reshape(example["ids"], [1]))
    boxes, _, outlines, keypoints = (part[0] for part in objects.fitted(found, layout.frames))
    moved = {
        BOXES: {**own.get(BOXES, {}), "boxes": boxes},
        OUTLINES: outlines,
        KEYPOINTS: keypoints,
    }
    return example | {key: moved[key] for key in own}


def in_float32(batch: Example) -> Example:
    """Undo the widening of `fit_objects`."""
    cast = {key: tf.cast(batch[key], tf.float32) for key in (OUTLINES, KEYPOINTS) if key in batch}
    if BOXES in batch:
        cast[BOXES] = {**batch[BOXES], "boxes": tf.cast(batch[BOXES]["boxes"], tf.float32)}
    return batch | cast


def layout_for(sides: Tensor, size: Size, policy: Policy) -> any_size.FitLayout:
    return any_size.FitLayout.of(sides, size, policy.fit)


def batched(examples: tf.data.Dataset, batch_size: int) -> tf.data.Dataset:
    """Lists of objects are padded to the batch's longest."""
    specs: Mapping[str, Any] = examples.element_spec
    if all(spec.shape.is_fully_defined() for spec in tf.nest.flatten(specs)):
        return examples.batch(batch_size, num_parallel_calls=tf.data.AUTOTUNE)
    padding = tf.nest.map_structure(lambda spec: tf.zeros([], spec.dtype), specs)
    if BOXES in specs:
        padding[BOXES]["labels"] = tf.constant(-1, specs[BOXES]["labels"].dtype)
    return examples.padded_batch(batch_size, padding_values=padding)
