"""Check the arguments of `apply`, and say what is wrong with them in the caller's terms.

Outside a graph, every argument is converted to NumPy arrays. Inside one, it becomes tensors.
"""

import math
import secrets
import sys
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
from PIL import Image

from augviz.backends import is_traced_by_tf_data
from augviz.data.decoding.images import as_rgb
from augviz.errors import DataError, SampleError, shorten
from augviz.maths import xp
from augviz.maths.xp import Array
from augviz.runtime.lazy import tf

_WORTH_SHARING = 2**20
"""From this many bytes on, sharing an array's memory with TensorFlow is faster than copying it."""


def as_array(value: Any, name: str, keeps_device: bool = False) -> Array:
    try:
        if xp.is_tracing():
            is_tensorflow = tf.is_tensor(value) or any(map(tf.is_tensor, _items(value)))
            return tf.convert_to_tensor(value if is_tensorflow else np.asarray(value))
        return value if keeps_device and xp.is_tensor(value) else _on_host(value)
    except (TypeError, ValueError, RuntimeError):
        raise DataError(
            f"'{name}' must be a tensor or an array with rows of one shape; got {shorten(value)}."
        ) from None


def _on_host(value: Any) -> np.ndarray:
    if type(value) is np.ndarray:
        return value
    if hasattr(value, "detach"):
        value = value.detach().cpu()
        value = value.float() if "bfloat" in str(value.dtype) else value
    elif xp.is_tensor(value) and getattr(value, "dtype", None) in (np.uint8, np.float32):
        value = memoryview(tf.convert_to_tensor(value))  # which copies nothing
    if (array := np.asarray(value)).dtype == object and not xp.is_tensor(value):
        raise TypeError
    return array


def as_kind_of(given: Any) -> Callable[[Array], Any]:
    """Return a function that converts a result to the library of `given`, such as PyTorch."""
    first = given[0] if _items(given) else given
    if xp.is_tensor(first) or xp.is_tracing():
        return _as_tensorflow
    if is_pytorchs(first):
        return lambda array: sys.modules["torch"].as_tensor(_writable(array), device=first.device)
    return _writable


def in_own_type(result: Mapping[str, Any], given: Mapping[str, Any], keys: Sequence[str]) -> Any:
    """Cast PyTorch results back to the input's type. bfloat16 was processed as float32."""
    images = given["images"]
    if not is_pytorchs(images):
        return {}
    dtype = (images[0] if _items(images) else images).dtype
    return {key: result[key].to(dtype) for key in keys if result.get(key) is not None}


def is_pytorchs(given: Any) -> bool:
    return hasattr(given[0] if _items(given) else given, "detach")


def _writable(array: Array) -> np.ndarray:
    array = np.asarray(array)
    return array if array.flags.writeable else array.copy()


def _as_tensorflow(array: Array) -> Any:
    is_large = type(array) is np.ndarray and array.nbytes >= _WORTH_SHARING and array.flags.carray
    if is_large and array.ctypes.data % 64 == 0 and not xp.is_tracing():
        return tf.experimental.dlpack.from_dlpack(array.__dlpack__())
    return tf.convert_to_tensor(array)


def _items(value: Any) -> Sequence[Any]:
    return value if isinstance(value, (list, tuple)) else ()


def fits(shape: Any, wanted: Sequence[int | None]) -> bool:
    """Whether a shape matches the `wanted` one. In either, None matches any length."""
    if getattr(shape, "rank", 0) is None:
        return True
    pairs = zip(shape, wanted, strict=False)
    return len(shape) == len(wanted) and all(None in pair or pair[0] == pair[1] for pair in pairs)


def shown(array: Array) -> str:
    """Format an array's shape for a message."""
    return str(array.shape)


@cache
def _type_name(dtype: Any) -> str:
    """Return a type's name. NumPy recomputes it on every access, which matters for small images."""
    return dtype.name


def is_floating(array: Array) -> bool:
    return "float" in _type_name(array.dtype)


def is_whole(array: Array) -> bool:
    return "int" in _type_name(array.dtype)


def holds_numbers(array: Array) -> bool:
    return is_floating(array) or is_whole(array) or array.dtype.name == "bool"


def images_in(batch: Mapping[str, Any]) -> Any:
    if "images" not in batch:
        raise DataError(f"The batch needs the key 'images'; it has {shorten(list(batch))}.")
    return batch["images"]


def is_list_of_arrays(value: Any) -> bool:
    items = _items(value)
    are_arrays = all(hasattr(each, "dtype") or isinstance(each, Image.Image) for each in items)
    return bool(items) and are_arrays and not xp.is_tracing()


def as_arrays(values: Sequence[Any]) -> list[Any]:
    """Convert images to NumPy arrays, except for files that will be decoded later."""
    return [each if hasattr(each, "decoded") else _on_host(each) for each in values]


def read_images(value: Any, of_any_size: bool, keeps_device: bool = False) -> Any:
    """Check images and return one [B, H, W, C] array. With `of_any_size`, lists are kept."""
    if type(value) is not np.ndarray and is_list_of_arrays(value):
        value = as_arrays([_as_rgb(row, each) for row, each in enumerate(value)])
        require_alike(value)
        if of_any_size:
            _check_images((len(value), *value[0].shape), value[0], True)
            return value
        if len({each.shape for each in value}) > 1:
            raise DataError(
                "The images differ in size. Give the policy a 'size', or under flow_pair a "
                "'source_size'."
            )
    images = as_array(value, "images", keeps_device)
    if getattr(images.shape, "rank", 0) is None or len(images.shape) != 4:
        advice = " For one image, pass image[None]." * fits(images.shape, [None] * 3)
        raise DataError(f"Images must have the shape [B, H, W, C]; got {shown(images)}.{advice}")
    _check_images(tuple(images.shape), images, of_any_size)
    return images


def _as_rgb(row: int, image: Any) -> Any:
    """Convert a Pillow image to an array, in the same way as `open_dataset` does."""
    if not isinstance(image, Image.Image):
        return image
    if image.mode[0] in "IF":
        raise SampleError(
            row,
            "This Pillow image has more than 8 bits per channel, so its value for white is "
            "unknown. Give it as an array of floats, with a value_range.",
        )
    return as_rgb(image)


def _check_images(shape: tuple[Any, ...], like: Array, of_any_size: bool) -> None:
    if None in shape[3 if of_any_size else 1 :]:
        raise DataError(
            f"The height, width and channels must be known when the graph is built; got {shape}. "
            "Resize the images or use tf.ensure_shape first."
        )
    first, last = shape[1], shape[3]
    if last not in (1, 3) and (first in (1, 3) or (first or 99) <= 16 < min(shape[2] or 0, last)):
        raise DataError(f"Channels come last: transpose the batch. It has the shape {shape}.")
    if 0 in shape:
        raise DataError(f"The batch is empty: its shape is {shape}.")
    if like.dtype != np.uint8 and not is_floating(like):
        raise DataError(f"Images must be uint8 or floating point; got {like.dtype.name}.")


def require_alike(photos: Sequence[Any]) -> None:
    """Require photos of one type and one number of channels. The error names the odd one out."""
    kinds = [(each.shape[2:], each.dtype) for each in photos]
    usual = max(set(kinds), key=lambda kind: (len(kind[0]) == 1, kinds.count(kind)))
    for row, (photo, kind) in enumerate(zip(photos, kinds, strict=True)):
        if kind != usual or len(photo.shape) != 3 or 0 in photo.shape:
            raise SampleError(
                row,
                "Images must all be [H, W, C], not empty, and of one type and depth. This one is "
                f"{kind[1]} of shape {list(photo.shape)}"
                + f", and most are {usual[1]} with {math.prod(usual[0])} channels" * (kind != usual)
                + ".",
            )


def black_and_white(dtype: Any, given: Sequence[float] | None) -> tuple[float, float]:
    default = (0.0, 255.0) if dtype == np.uint8 else (0.0, 1.0)
    if given is None:
        return default
    try:
        low, high = map(float, given)
    except (TypeError, ValueError):
        low = high = 0
    if not -np.inf < low < high < np.inf:
        raise DataError(f"value_range must be (low, high), low first; got {shorten(given)}.")
    if dtype == np.uint8 and (low, high) != default:
        raise DataError(f"uint8 images run from 0 to 255, so value_range cannot be {given}.")
    return low, high


def lie_near(images: Array, low: float, high: float) -> Array:
    slack = (high - low) / 2  # resizing overshoots a little
    lowest, highest = (xp.asarray(f(images), np.float32) for f in (xp.min, xp.max))
    return (lowest >= low - slack) & (highest <= high + slack)


def read_value_range(images: Any, given: Sequence[float] | None) -> tuple[float, float]:
    """Return the values of black and white, and refuse floats that lie far outside them."""
    parts = images if isinstance(images, list) else [images]
    low, high = black_and_white(parts[0].dtype, given)
    for part in parts if parts[0].dtype != np.uint8 else ():
        require(
            lie_near(part, low, high),
            f"The images are taken to run from {low:g} to {high:g}, but hold NaN or values far "
            "outside that. Pass their range, such as value_range=(0, 255) or value_range=(-1, 1).",
        )
    return low, high


def read_integer(value: Any, name: str) -> Array:
    if type(value) is int and abs(value) < 2**63:
        return np.int64(value)
    number = np.array("") if value is None or type(value) is int else as_array(value, name)
    if not is_whole(number) or not fits(number.shape, []):
        raise DataError(f"'{name}' must be one whole number of 64 bits; got {shorten(value)}.")
    return xp.asarray(number, np.int64)


def read_epochs(value: Any, rows: int | None) -> Array:
    is_listed = bool(_items(value)) or getattr(value, "ndim", None) == 1
    if not (is_listed and is_whole(each := as_array(value, "epoch")) and len(each.shape) == 1):
        return read_integer(value, "epoch")
    if not fits(each.shape, [rows]):
        raise DataError(f"'epoch' must be one whole number, or one per image; got {each.shape[0]}.")
    return xp.asarray(each, np.int64)


def read_ids(value: Any, images: Any) -> Array:
    rows = len(images) if isinstance(images, list) else images.shape[0]
    if value is None:
        return (
            np.arange(rows)
            if rows and not xp.is_tracing()
            else xp.asarray(xp.arange(rows or xp.shape(images)[0]), np.int64)
        )
    ids = as_array(value, "ids")
    if not is_whole(ids) or not fits(ids.shape, [rows]):
        raise DataError(
            f"'ids' must be a whole number for each of the {rows or 'batch of'} images; "
            f"got {ids.dtype.name} of shape {shown(ids)}."
        )
    return xp.asarray(ids, np.int64)


def fresh_seed() -> Array:
    if not xp.is_tracing():
        return secrets.randbits(53)
    # The raw op ignores tf.random.set_seed, under which each pass of a Dataset would repeat.
    low, high = tf.constant(0, tf.int64), tf.constant(2**53, tf.int64)
    return tf.raw_ops.RandomUniformInt(shape=tf.constant([], tf.int32), minval=low, maxval=high)


def refuse_repeated_draws(seed: Any, epoch: Any) -> None:
    """For a call without ids: refuse a seed and epoch that are the same for a dataset's batches."""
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


def require(condition: Array, message: str) -> None:
    """Raise a `DataError` unless the condition holds. In a graph, assert it when the graph runs."""
    if xp.is_tensor(condition) and xp.is_tracing():
        tf.debugging.Assert(condition, [message])
    elif not condition:
        raise DataError(message)


def require_of_each(conditions: Array, message: str, ids: Array) -> None:
    """Require a [B] condition of every sample. The error names the first sample that fails."""
    if xp.is_tracing():
        first = tf.gather(ids, tf.argmin(tf.cast(conditions, tf.int32)))
        tf.debugging.Assert(tf.reduce_all(conditions), [message, "The sample has the id", first])
    elif not conditions.all():
        raise SampleError(row := int(np.argmin(conditions)), message, int(ids[row]))
