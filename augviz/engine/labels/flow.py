"""A batch's second frame and flow as callers give them, and `transform_flow`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

from augviz.autograph import unconverted
from augviz.engine.inputs import as_tensor
from augviz.engine.labels.spatial import FlowPair
from augviz.errors import DataError, shorten
from augviz.kernels import vectors
from augviz.kernels.arrays import Array, Tensor
from augviz.kernels.matrices import affine, inverse, product
from augviz.lazy import tf
from augviz.ops.params import REQUIRED, Dimensions
from augviz.sizes import Size

FRAME_B, FLOW, FLOW_VALID = PAIR_KEYS = "images_b", "flow", "flow_valid"
_SIZE = Dimensions(default=REQUIRED)


def read_pair(batch: Mapping[str, Any], images: Tensor) -> FlowPair | None:
    second, flow, valid = (
        None if batch.get(key) is None else as_tensor(batch[key], key) for key in PAIR_KEYS
    )
    if second is not None:
        if not second.shape.is_compatible_with(images.shape) or second.dtype != images.dtype:
            raise DataError(
                f"Both frames must have one size and type, but 'images' is {images.dtype.name} "
                f"{images.shape} and '{FRAME_B}' is {second.dtype.name} {second.shape}."
            )
        second = tf.ensure_shape(second, images.shape)
    if flow is None:
        if valid is not None:
            raise DataError(f"The batch has '{FLOW_VALID}' and no '{FLOW}'.")
        return None if second is None else FlowPair(second)
    pixels = images.shape[:3]
    flow = tf.cast(_shaped(flow, FLOW, pixels.concatenate([2])), tf.float32)
    if valid is None:
        return FlowPair(second, flow)
    valid = valid[..., 0] if valid.shape.rank == 4 and valid.shape[3] == 1 else valid
    return FlowPair(second, flow, tf.cast(_shaped(valid, FLOW_VALID, pixels), tf.bool))


def written_pair(pair: FlowPair, batch: Mapping[str, Any]) -> dict[str, Tensor]:
    """Flow always comes back with its validity, since a warp can bring in fill."""
    parts = zip(PAIR_KEYS, pair, strict=True)
    keys = {key: tf.convert_to_tensor(part) for key, part in parts if part is not None}
    if batch.get(FLOW_VALID) is not None:
        given = batch[FLOW_VALID]
        given = given if hasattr(given, "dtype") else as_tensor(given, FLOW_VALID)
        valid = tf.cast(pair.valid, tf.as_dtype(given.dtype))
        keys[FLOW_VALID] = valid[..., None] if len(given.shape) == 4 else valid
    return keys


def written_transforms(forward_a: Array, forward_b: Array) -> dict[str, Tensor]:
    def in_indices(matrices: Array) -> Tensor:
        moved = product(affine(x=-0.5, y=-0.5), matrices, affine(x=0.5, y=0.5))
        return tf.cast(tf.reshape(moved[:, :2], [-1, 6]), tf.float32)

    return {
        "transforms_from_a": in_indices(inverse(forward_a)),
        "transforms_from_b": in_indices(forward_b),
    }


@unconverted
def transform_flow(
    flow: Any, transforms_from_a: Any, transforms_from_b: Any, size: Sequence[int]
) -> Tensor:
    """The flow between two frames after each has been warped, as FlowNet2's FlowAugmentation.

    Args:
        flow: [B, H, W, 2], from A to B in pixels, x first.
        transforms_from_a: [B, 6]. (t0, ..., t5) sends the pixel (x, y) of A's output to
            (t0·x + t1·y + t2, t3·x + t4·y + t5) in its source.
        transforms_from_b: The same the other way round, from B's source to its output.
        size: The output's (height, width).

    Returns:
        float32 [B, height, width, 2], from the nearest source pixel. Unknown flow is not masked.
    """
    try:
        target = Size(*_SIZE.parse(tuple(size)))
    except (TypeError, ValueError):
        raise DataError(f"'size' must be {_SIZE.allowed}; got {shorten(size)}.") from None
    field = _shaped(as_tensor(flow, FLOW), FLOW, tf.TensorShape([None, None, None, 2]))
    if None in field.shape[1:].as_list():
        raise DataError(f"The flow's height and width must be known; got {field.shape}.")
    both = {"transforms_from_a": transforms_from_a, "transforms_from_b": transforms_from_b}
    six = field.shape[:1].concatenate([6])
    numbers = [tf.cast(_shaped(as_tensor(v, k), k, six), tf.float64) for k, v in both.items()]
    words = vectors.packed(tf.cast(field, tf.float32))
    return vectors.unpacked(_compiled_transform()(words, *numbers, target))


@cache
def _compiled_transform() -> Any:
    return tf.function(_transformed, jit_compile=True, autograph=False)


def _transformed(flow: Tensor, from_a: Tensor, from_b: Tensor, size: Size) -> Tensor:
    back, forward = (
        product(affine(x=0.5, y=0.5), affine(*tf.unstack(six, axis=1)), affine(x=-0.5, y=-0.5))
        for six in (from_a, from_b)
    )
    u, v, _ = vectors.carry(flow, back, forward, size, projective=False)
    return vectors.joined(u, v)


def _shaped(tensor: Tensor, name: str, shape: tf.TensorShape) -> Tensor:
    if not tensor.shape.is_compatible_with(shape) or tensor.dtype == tf.string:
        raise DataError(f"'{name}' must be numbers in the shape {shape}; got {tensor.shape}.")
    return tf.ensure_shape(tensor, shape)
