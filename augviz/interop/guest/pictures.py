"""Show whatever a transform returns as a picture: PIL images, tensors and normalised floats."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from PIL import Image

from augviz.interop.messages import Scale

_IMAGENET = Scale(255 * np.array([0.229, 0.224, 0.225]), 255 * np.array([0.485, 0.456, 0.406]))
_NORMALISERS = ("normalize", "normalization", "rescaling")
_MOST_STANDARDISED = 12


class NoPicture(Exception):
    """It says what was returned instead."""


def image_in(value: Any) -> Any:
    """Of several views, the first."""
    if isinstance(value, Mapping):
        return image_in(next((value[key] for key in ("image", "images") if key in value), None))
    return image_in(value[0]) if isinstance(value, list | tuple) and value else value


def views_in(value: Any) -> list[Any]:
    """All of them if it is a list of images, as for self-supervised training."""
    is_list = isinstance(value, list | tuple) and len({type(each) for each in value}) == 1
    return [image_in(each) for each in value] if is_list else [image_in(value)]


def values_of(image: Any) -> np.ndarray:
    """[H, W, C], in the image's own type and scale."""
    if isinstance(image, Image.Image):
        image = image if image.mode in ("RGB", "L", "F") else image.convert("RGB")
    elif not hasattr(image, "shape"):
        raise NoPicture("None" if image is None else f"a value of type {type(image).__name__}")
    is_torch = hasattr(image, "detach")
    if is_torch:
        image = (image.float() if image.is_floating_point() else image).detach().cpu()
    given = np.asarray(image)
    values = given[0] if given.ndim == 4 and len(given) else given
    values = values[..., None] if values.ndim == 2 else values
    if values.ndim == 3 and len(values) in (1, 3) and (is_torch or values.shape[2] > 4):
        values = np.moveaxis(values, 0, 2)
    is_shaped = values.ndim == 3 and values.shape[2] in (1, 3, 4) and values.size
    if not is_shaped or values.dtype.kind not in "uif":
        raise NoPicture(f"{given.dtype} of the shape {list(given.shape)}")
    if values.dtype.kind == "f" and not np.isfinite(values).all():
        raise NoPicture("NaN" if np.isnan(values).any() else "an infinite value")
    return values[..., :3]


def as_levels(values: np.ndarray, scale: Scale) -> np.ndarray:
    """uint8 [H, W, 3]."""
    if values.dtype != np.uint8:
        values = (values * np.float32(scale.gain) + np.float32(scale.offset)).round().clip(0, 255)
    return np.ascontiguousarray(np.broadcast_to(values, (*values.shape[:2], 3)), np.uint8)


def new_scale(name: str, before: np.ndarray, scale: Scale, after: np.ndarray) -> Scale | None:
    """That of a step's output. None if it is the input's, so that a fault shows as one."""
    if after.dtype.kind != "f":
        return Scale() if before.dtype.kind == "f" else None
    low, high, was_levels = after.min(), after.max(), np.all(np.equal(scale.gain, 1))
    is_centred = before.min() >= 0 > low + 0.4 and max(high, -low) < _MOST_STANDARDISED
    if is_centred or name.lower() in _NORMALISERS:
        if fitted := _undoing(before * scale.gain + scale.offset, after):
            return fitted
        if is_centred:
            return Scale(127.5, 127.5) if max(high, -low) <= 1.01 else _IMAGENET
    return Scale(255.0) if was_levels and high <= 1.5 < before.max() else None


def _undoing(levels: np.ndarray, after: np.ndarray) -> Scale | None:
    """If each channel has only been scaled and shifted."""
    if levels.shape != after.shape:
        return None
    old, new = (each.reshape(-1, each.shape[2]).astype(np.float64) for each in (levels, after))
    gain = old.std(axis=0) / new.std(axis=0).clip(1e-12)
    offset = old.mean(axis=0) - gain * new.mean(axis=0)
    return (
        Scale(gain, offset) if gain.all() and np.abs(new * gain + offset - old).max() < 1 else None
    )
