"""Check what `apply` is given, and say what is wrong in the caller's terms."""

from __future__ import annotations

import math
import secrets
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from PIL import Image

from augviz.data.images import as_rgb
from augviz.engine.tracing import is_traced_by_tf_data
from augviz.errors import DataError, SampleError, shorten
from augviz.kernels.arrays import Tensor
from augviz.lazy import tf


def as_tensor(value: Any, name: str) -> Tensor:
    try:
        is_tensorflow = tf.is_tensor(value) or any(map(tf.is_tensor, _items(value)))
        return tf.convert_to_tensor(value if is_tensorflow else np.asarray(value))
    except (TypeError, ValueError, tf.errors.InvalidArgumentError):
        raise DataError(
            f"'{name}' must be a tensor or an array with rows of one shape; got {shorten(value)}."
        ) from None


def _items(value: Any) -> Sequence[Any]:
    return value if isinstance(value, list | tuple) else ()


def images_in(batch: Mapping[str, Any]) -> Any:
    if "images" not in batch:
        raise DataError(f"The batch needs the key 'images'; it has {shorten(list(batch))}.")
    return batch["images"]


def with_arrays_for_pictures(images: Any) -> Any:
    """A list's Pillow images become RGB arrays, as `open_dataset` reads them."""
    if not any(isinstance(each, Image.Image) for each in _items(images)):
        return images
    for row, each in enumerate(images):
        if isinstance(each, Image.Image) and each.mode[0] in "IF":
            raise SampleError(
                row,
                "It has more than 8 bits, and does not tell which value is white. Give it as an "
                "array of floats, with a value_range.",
            )
    return [np.asarray(as_rgb(one)) if isinstance(one, Image.Image) else one for one in images]


def is_list_of_photos(value: Any) -> bool:
    """Even of one size, they are too large to stack for nothing."""
    photos = _items(value)
    return bool(photos) and tf.executing_eagerly() and all(map(_is_array, photos))


def _is_array(value: Any) -> bool:
    return hasattr(value, "dtype") or isinstance(value, Image.Image)


def is_plain_array(value: Any) -> bool:
    """Whether the host can take it as it is, with no copy as a tensor and no check of its range."""
    return type(value) is np.ndarray and value.dtype == np.uint8 and tf.executing_eagerly()


def described(images: Any) -> Any:
    """A spec in place of a plain array, for checks that read only the shape and the type."""
    return tf.TensorSpec(images.shape, tf.uint8) if is_plain_array(images) else images


def read_images(value: Any, of_any_size: bool = False) -> Tensor:
    """For a list of photos of any size, a batch of their first pixels stands in."""
    if is_list := of_any_size and is_list_of_photos(value):
        require_alike(value)
        _require_channels_last((len(value), *np.shape(value[0])))
        value = np.stack([np.asarray(each)[:1, :1] for each in value])
    elif len({tuple(getattr(each, "shape", ())) for each in _items(value)}) > 1:
        if is_list_of_photos(value):
            require_alike(value)
        raise DataError(
            "The 'images' differ in size. That takes augment_dataset, or else an eager call and a "
            "policy with a 'size' and no 'source_size'."
        )
    images = value if isinstance(value, tf.TensorSpec) else as_tensor(value, "images")
    shape = images.shape
    if shape.rank != 4:
        advice = " For one image, pass image[None]." if shape.rank == 3 else ""
        raise DataError(f"Images must have the shape [B, H, W, C]; got {shape}.{advice}")
    if None in shape[3 if of_any_size else 1 :].as_list():
        raise DataError(
            f"The height, width and channels must be known when the graph is built; got {shape}. "
            "Resize the images or use tf.ensure_shape first."
        )
    if not is_list:
        _require_channels_last(tuple(shape.as_list()))
    if 0 in shape.as_list():
        raise DataError(f"The batch is empty: its shape is {shape}.")
    if images.dtype != tf.uint8 and not images.dtype.is_floating:
        raise DataError(f"Images must be uint8 or floating point; got {images.dtype.name}.")
    return images


def require_alike(photos: Sequence[Any]) -> None:
    """They may differ in height and width. One that is unlike most of the others is named."""
    kinds = [(np.shape(each)[2:], np.asarray(each).dtype) for each in photos]
    usual = max(kinds, key=lambda kind: (len(kind[0]) == 1, kinds.count(kind)))
    for row, (photo, kind) in enumerate(zip(photos, kinds, strict=True)):
        if kind != usual or np.ndim(photo) != 3 or not np.size(photo):
            raise SampleError(
                row,
                "Images must all be [H, W, C], not empty, and of one type and depth. This one is "
                f"{kind[1]} of shape {list(np.shape(photo))}"
                + f", and most are {usual[1]} with {math.prod(usual[0])} channels" * (kind != usual)
                + ".",
            )


def _require_channels_last(shape: tuple[Any, ...]) -> None:
    first, last = shape[1], shape[3]
    if last not in (1, 3) and (first in (1, 3) or (first or 99) <= 16 < min(shape[2] or 0, last)):
        raise DataError(f"Channels come last: transpose the batch. It has the shape {shape}.")


def black_and_white(dtype: tf.DType, given: Sequence[float] | None) -> tuple[float, float]:
    default = (0, 255) if dtype == tf.uint8 else (0, 1)
    try:
        low, high = map(float, default if given is None else given)
    except (TypeError, ValueError):
        low = high = 0
    if not -np.inf < low < high < np.inf:
        raise DataError(f"value_range must be (low, high), low first; got {shorten(given)}.")
    if dtype == tf.uint8 and (low, high) != default:
        raise DataError(f"uint8 images run from 0 to 255, so value_range cannot be {given}.")
    return float(low), float(high)


def lie_near(images: Tensor, low: float, high: float) -> Tensor:
    slack = (high - low) / 2  # resizing overshoots a little
    lowest, highest = (tf.cast(f(images), tf.float32) for f in (tf.reduce_min, tf.reduce_max))
    return (lowest >= low - slack) & (highest <= high + slack)


def read_value_range(images: Tensor, given: Sequence[float] | None) -> tuple[float, float]:
    """The values of black and white. Floats far outside them were meant on another scale."""
    low, high = black_and_white(images.dtype, given)
    if images.dtype == tf.uint8:
        return low, high
    require(
        lie_near(images, low, high),
        f"The images are taken to run from {low:g} to {high:g}, but hold NaN or values far outside "
        "that. Pass their range, such as value_range=(0, 255) or value_range=(-1, 1).",
    )
    return low, high


def read_integer(value: Any, name: str) -> Tensor:
    if type(value) is int and abs(value) < 2**63:
        return tf.constant(value, tf.int64)
    number = tf.constant("") if value is None else as_tensor(value, name)
    if not number.dtype.is_integer or number.shape.rank not in (0, None):
        raise DataError(f"'{name}' must be one whole number of 64 bits; got {shorten(value)}.")
    return tf.cast(number, tf.int64)


def read_epochs(value: Any) -> Tensor:
    is_listed = isinstance(value, list | tuple) or getattr(value, "ndim", None) == 1
    if is_listed and (each := as_tensor(value, "epoch")).dtype.is_integer and each.shape.rank == 1:
        return tf.cast(each, tf.int64)
    return read_integer(value, "epoch")


def read_ids(value: Any, images: Tensor, epochs: Tensor = None) -> Tensor:
    if (
        epochs is not None
        and epochs.shape.rank
        and not epochs.shape.is_compatible_with(images.shape[:1])
    ):
        raise DataError(
            f"'epoch' must be one whole number, or one an image; got {epochs.shape[0]}."
        )
    if value is None:
        rows = images.shape[0]
        return (
            tf.constant(np.arange(rows, dtype=np.int64))
            if rows
            else tf.range(tf.shape(images, tf.int64)[0])
        )
    ids = as_tensor(value, "ids")
    if not ids.dtype.is_integer or not ids.shape.is_compatible_with(images.shape[:1]):
        raise DataError(
            f"'ids' must be a whole number for each of the {images.shape[0] or 'batch of'} images; "
            f"got {ids.dtype.name} of shape {ids.shape}."
        )
    return tf.cast(ids, tf.int64)


def fresh_seed() -> Tensor:
    if tf.executing_eagerly():
        return tf.constant(secrets.randbits(53), tf.int64)
    # The raw op ignores tf.random.set_seed, under which each pass of a Dataset would repeat.
    low, high = tf.constant(0, tf.int64), tf.constant(2**53, tf.int64)
    return tf.raw_ops.RandomUniformInt(shape=tf.constant([], tf.int32), minval=low, maxval=high)


def refuse_repeated_draws(seed: Any, epoch: Any) -> None:
    """For a call with no ids."""
    if seed is None or not is_traced_by_tf_data():
        return
    if _is_same_for_all_batches(seed) and _is_same_for_all_batches(epoch):
        raise DataError(
            "With a constant seed and no ids, every batch of the dataset would get the same draws. "
            "Use augment_dataset, leave the seed out, or pass each sample's 'ids' and the epoch."
        )


def _is_same_for_all_batches(value: Any) -> bool:
    if isinstance(value, tf.Variable):
        return not hasattr(value, "op")  # the result of `assign_add` has one
    return tf.get_static_value(value) is not None


def require(condition: Tensor, message: str) -> None:
    """Raise now if the values are at hand, and otherwise when the graph runs."""
    if not tf.executing_eagerly():
        tf.debugging.Assert(condition, [message])
    elif not condition:
        raise DataError(message)


def require_of_each(conditions: Tensor, message: str, ids: Tensor) -> None:
    """The error names the first sample that fails."""
    if not tf.executing_eagerly():
        first = tf.gather(ids, tf.argmin(tf.cast(conditions, tf.int32)))
        tf.debugging.Assert(tf.reduce_all(conditions), [message, "The sample has the id", first])
    elif not np.all(conditions):
        raise SampleError(row := int(np.argmin(conditions)), message, int(ids[row]))
