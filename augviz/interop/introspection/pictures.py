"""Turn whatever a transform returns into a picture: PIL images, tensors and normalised floats."""

import sys
from collections.abc import Mapping
from typing import Any

import numpy as np
from PIL import Image

from augviz.interop.messages import Scale

_IMAGENET = Scale(255 * np.array([0.229, 0.224, 0.225]), 255 * np.array([0.485, 0.456, 0.406]))
_NORMALISERS = ("normalize", "normalization", "rescaling")
_MOST_STANDARDISED = 12


_KEYS = ("pixel_values", "image", "images", "img", "input", "inputs", "x", "data")
_SMALLEST_SIDE, _MOST_BANDS = 8, 16
_GAINS = 0.9, 600
"""The range of a plausible gain. Outside it, the values were scaled twice or not at all."""


class NoPicture(Exception):
    """Raised for a value that is not an image. The message describes the value."""


class NotFinite(NoPicture):
    """Raised for an image with NaN or infinity in it. The message says which."""


def image_in(value: Any) -> Any:
    """Find the image in a dict, list or tuple. If there are several views, return the first."""
    if isinstance(value, Mapping):
        found = (image_in(value[key]) for key in (*_KEYS, *value) if key in value)
        return next(filter(is_picture, found), next((value[k] for k in _KEYS if k in value), None))
    if isinstance(value, list | tuple) and value:
        return next(filter(is_picture, map(image_in, value[:4])), image_in(value[0]))
    return value


def views_in(value: Any) -> list[Any]:
    """Return every image in a list of views, as for self-supervised training, or else the one."""
    if isinstance(value, list | tuple) and len({type(each) for each in value}) == 1:
        views = [image_in(each) for each in value]
        if len({getattr(each, "mode", None) or getattr(each, "dtype", 0) for each in views}) == 1:
            shapes = {len(getattr(each, "shape", ())) for each in views}
            return views if len(shapes) == 1 and all(map(is_picture, views)) else views[:1]
    return [image_in(value)]


def is_picture(value: Any, any_layers: bool = False) -> bool:
    """Whether a value has an image's shape. With `any_layers`, a stack of masks counts too."""
    kind = type(value)
    if issubclass(kind, Image.Image):
        return True
    if not (issubclass(kind, np.ndarray) or hasattr(kind, "numpy")):
        return False
    sides = sorted(value.shape[-3:])
    is_flat = len(sides) == 2 or (len(sides) == 3 and (any_layers or sides[0] <= _MOST_BANDS))
    return is_flat and len(value.shape) <= 4 and sides[-2] >= _SMALLEST_SIDE and sides[0] > 0


def values_of(image: Any) -> np.ndarray:
    """Return an image as an [H, W, C] array, keeping its dtype and scale."""
    if isinstance(image, Image.Image):
        image = image if image.mode in ("RGB", "L", "F", "I", "I;16") else image.convert("RGB")
    elif not hasattr(image, "shape"):
        raise NoPicture("None" if image is None else f"a value of type {type(image).__name__}")
    is_torch = hasattr(image, "detach")
    if is_torch:
        image = (image.float() if image.is_floating_point() else image).detach().cpu()
    given = np.asarray(image)
    values = given[0] if given.ndim == 4 and len(given) else given
    values = values[..., None] if values.ndim == 2 else values
    values = values.astype(np.uint8) if values.dtype == bool else values
    if values.ndim == 3 and (len(values) < values.shape[2] or (is_torch and len(values) in (1, 3))):
        values = np.moveaxis(values, 0, 2)
    is_shaped = values.ndim == 3 and values.shape[2] in (1, *range(3, _MOST_BANDS)) and values.size
    if not is_shaped or values.dtype.kind not in "uif":
        raise NoPicture(f"{given.dtype} of the shape {list(given.shape)}")
    if values.dtype.kind == "f" and not np.isfinite(values).all():
        raise NotFinite("NaN" if np.isnan(values).any() else "an infinite value")
    return values[..., :3]


def as_levels(values: np.ndarray, scale: Scale) -> np.ndarray:
    """Convert values on a known scale to a uint8 array of shape [H, W, 3]."""
    if values.dtype != np.uint8:
        values = (values * np.float32(scale.gain) + np.float32(scale.offset)).round().clip(0, 255)
    return np.ascontiguousarray(np.broadcast_to(values, (*values.shape[:2], 3)), np.uint8)


def as_rgb(values: np.ndarray) -> np.ndarray:
    """Convert values to a uint8 array of shape [H, W, 3], guessing their scale from their range."""
    low, high = _range_of(values)
    return as_levels(values, Scale(255 / (high - low), -255 * low / (high - low)))


def like(image: Any, picture: np.ndarray) -> Any:
    """Convert an RGB picture to the type, layout and range of `image`. This reverses `as_rgb`."""
    if isinstance(image, Image.Image):
        is_deep = image.mode in ("F", "I", "I;16")
        made = Image.fromarray(like(np.asarray(image), picture) if is_deep else picture)
        made = made if is_deep or image.mode == "P" else made.convert(image.mode)
        made.info, made.format = dict(image.info), image.format
        return made
    (low, high), copy = _range_of(values := values_of(image)), np.array(image)
    if values.shape[:2] != picture.shape[:2]:
        return image
    levels = picture.mean(axis=2, keepdims=True) if values.shape[2] == 1 else picture
    target = np.atleast_3d(copy[0] if copy.ndim == 4 else copy)
    target = target if target.shape[:2] == values.shape[:2] else np.moveaxis(target, 0, 2)
    target[..., :3] = levels if copy.dtype == np.uint8 else low + levels * ((high - low) / 255)
    if hasattr(image, "detach"):
        return sys.modules["torch"].from_numpy(copy).as_subclass(type(image))
    return sys.modules["tensorflow"].constant(copy) if hasattr(image, "numpy") else copy


def description_of(image: Any, values: np.ndarray) -> str:
    """Describe what a model would receive: the dtype, shape, range, mean and deviation."""
    if isinstance(image, Image.Image):
        held = f"PIL {image.mode} {image.height}×{image.width}"
    else:
        kind = getattr(image.dtype, "name", None) or str(image.dtype).removeprefix("torch.")
        held = f"{kind} {list(image.shape)[-3:]}"
    mean, deviation = values.mean(dtype=np.float32), values.std(dtype=np.float32)
    numbers = (
        f"{values.min():.3g} to {values.max():.3g}, mean {mean:.3g}, deviation {deviation:.3g}"
    )
    return f"{held}, {numbers}"


def _range_of(values: np.ndarray) -> tuple[float, float]:
    low, high = float(values.min()), float(values.max())
    if values.dtype == np.uint8 or (low >= 0 and high <= 255):
        return 0, 1 if high <= 1 and values.dtype.kind == "f" else 255
    return low, max(high, low + 1)


def new_scale(name: str, before: np.ndarray, scale: Scale, after: np.ndarray) -> Scale | None:
    """Guess the scale of a step's output, or return None to keep the scale of its input.

    Unusual values keep the input's scale, so that a bug in the step stays visible.
    """
    if after.dtype.kind != "f":
        return Scale() if before.dtype.kind == "f" else None
    low, high, was_levels = after.min(), after.max(), np.all(np.equal(scale.gain, 1))
    is_centred = before.min() >= 0 > low + 0.4 and max(high, -low) < _MOST_STANDARDISED
    if is_centred or name.lower() in _NORMALISERS:
        if fitted := _undoing(before * scale.gain + scale.offset, after):
            return fitted
        if is_centred:
            return Scale(127.5, 127.5) if max(high, -low) <= 1.01 else _IMAGENET
    if was_levels and before.min() >= 0 and low < -40 and high < 160:  # only a mean was subtracted
        return Scale(1.0, 116.0)
    return Scale(255.0) if was_levels and high <= 1.5 < before.max() else None


def _undoing(levels: np.ndarray, after: np.ndarray) -> Scale | None:
    """Fit the scale that restores `levels`, if each channel has only been scaled and shifted."""
    if levels.shape != after.shape:
        return None
    old, new = (each.reshape(-1, each.shape[2]).astype(np.float64) for each in (levels, after))
    gain = old.std(axis=0) / new.std(axis=0).clip(1e-12)
    offset = old.mean(axis=0) - gain * new.mean(axis=0)
    is_usual = _GAINS[0] < gain.min() and gain.max() < _GAINS[1]
    return Scale(gain, offset) if is_usual and np.abs(new * gain + offset - old).max() < 1 else None
