"""Find the labels in whatever a user's dataset or function returns."""

import re
import zlib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from augviz.data.annotations import boxes as box_formats
from augviz.data.annotations.masks import IGNORED, resized
from augviz.data.annotations.units import LARGEST_FRACTION
from augviz.data.metadata.conventions import says_mask
from augviz.data.samples import Instances, Labels
from augviz.interop.introspection.pictures import NoPicture, image_in, is_picture, values_of
from augviz.pipeline.received import RawLabels
from augviz.sizes import Size

MOST_MASK_VALUES = 64
"""An array with more distinct values is taken for a picture, a matte or a heat map."""
_BOXES = re.compile(r"box")
_TARGETS = re.compile(r"$|annot|target|label|object|gt")
_POINTS = re.compile(r"keypoint|landmark|joint|^kps?$|^kpts$|^points$")
_NO_LABELS = re.compile(r"orig|raw|pixel_mask|attention|padding|weight|depth|flow|heat|valid|vis")


class Returned(NamedTuple):
    """The image and labels that were recognised in a pipeline's output."""

    image: Any
    """The image, or a structure in which `image_in` finds it."""
    labels: Labels
    raw: RawLabels = RawLabels()
    unread: int = 0
    """The length of a flat array that might be a box or keypoints, but might be any other target.
    """
    shapes: tuple[tuple[int, ...], ...] = ()
    """The shapes of all arrays in the output."""


def returned(sample: Any, box_format: str = "") -> Returned:
    """Find the image and labels in an output.

    `box_format` applies to boxes that do not state their format. If it is empty, it is guessed.
    """
    image = image_in(sample)
    size = Size(*values_of(image).shape[:2])
    others = [(k, e) for k, e in leaves(sample) if e is not image and not _NO_LABELS.search(k)]
    arrays = [(key, own, each) for key, each in others if (own := _as_array(each)) is not None]
    masks = (_as_mask(key, values, size) for key, values, own in arrays if is_picture(own, True))
    mask, is_stack = next(filter(None, masks), (None, False))
    rows, stated = _boxes_among(arrays)
    points = next((own for each in arrays if (own := _as_points(*each)) is not None), None)

    objects = None
    if rows is not None or points is not None:
        corners = None
        if rows is not None:
            name = stated or box_format or box_formats.likeliest([(rows, size)])
            corners = box_formats.READINGS[name].corners(rows, size)
        objects = _instances(corners, points, size)
    keys = {key for key, values, own in arrays if hasattr(own, "detach")}
    raw = RawLabels(mask, is_stack, None if stated else rows, {"boxes", "labels"} <= keys, points)
    labels = Labels(objects, None if mask is None else as_classes(mask))
    flat = (own for _, own, _ in arrays if own.ndim == 1 and own.size in range(4, 400, 2))
    unread = next((own.size for own in flat if own.all() and not objects), 0)
    return Returned(image, labels, raw, unread, (size, *(own.shape for _, own, _ in arrays)))


def as_classes(mask: np.ndarray) -> np.ndarray:
    """Convert a mask to class numbers for display, undoing any scaling to 0-1 or 0-255."""
    top = float(mask.max())
    if mask.dtype.kind == "f" and 0 < top < 0.2:  # ToTensor has divided it by 255
        mask = mask * 255
    elif top == IGNORED and np.mean((mask == 0) | (mask == top)) > 0.8 and _is_binary(mask):
        mask = mask > 127
    return np.where(mask < 0, IGNORED, np.round(mask * 1.0)).astype(np.int32)


def as_one_layer(values: np.ndarray) -> np.ndarray:
    """Reduce an [H, W, C] mask of greys or colours to one number for each pixel."""
    if (values == values[..., :1]).all():
        return values[..., 0]
    return values[..., :3].astype(np.float64) @ [2**16, 2**8, 1][: values.shape[2]]


def leaves(value: Any, key: str = "") -> Iterator[tuple[str, Any]]:
    """Yield each value in nested dicts and lists, with its nearest key in lower case."""
    if isinstance(value, Mapping):
        for name, part in value.items():
            yield from leaves(part, str(name).lower())
    elif isinstance(value, list | tuple) and not (key and _as_array(value) is not None):
        for part in value:
            yield from leaves(part, key)
    else:
        yield key, value


def digest_of(value: Any, most: int = 2**62) -> int:
    """Checksum all arrays and numbers in a value, from about `most` entries of each."""
    digest = 0
    for _, each in leaves(value):
        if (values := _as_array(each)) is not None:
            step = int((values.size / most) ** 0.5) or 1
            values = values[..., ::step, ::step] if values.ndim > 1 else values
            digest = zlib.crc32(values.tobytes(), digest)
    return digest


def first_row(batch: Any) -> Any:
    if isinstance(batch, Mapping):
        return {key: first_row(part) for key, part in batch.items()}
    if isinstance(batch, list | tuple):
        return tuple(map(first_row, batch))
    return batch[0] if len(getattr(batch, "shape", ())) and batch.shape[0] else batch


def collated_row(sample: Any, batch: Any) -> Any:
    """Return a sample with the image that a collate function made from two copies of it.

    Each collate function lays out labels in its own way, so the labels come from the sample.
    """
    with suppress(NoPicture):
        image, own = image_in(batch), image_in(sample)
        image = image[0] if len(getattr(image, "shape", ())) == 4 else image
        size = values_of(image).shape[:2]
        with suppress(NoPicture):
            if values_of(own).shape[:2] == size:
                return _replaced(sample, own, image)
        return image
    return sample


def _replaced(value: Any, old: Any, new: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _replaced(part, old, new) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [_replaced(part, old, new) for part in value]
    return new if value is old else value


def _as_array(value: Any) -> np.ndarray | None:
    if isinstance(value, list | tuple) and any(isinstance(e, Mapping | Image.Image) for e in value):
        return None
    with suppress(Exception):  # anything may be in a sample
        values = np.asarray(value.detach().cpu() if hasattr(value, "detach") else value)
        return values if values.dtype.kind in "biuf" else None
    return None


def _is_binary(mask: np.ndarray) -> bool:
    """Whether a mask has values between 0 and 255 only at edges. A class would fill a region."""
    between = (mask > 0) & (mask < IGNORED)
    return not (between[1:, 1:] & (mask[1:, 1:] == mask[:-1, :-1])).mean() > 0.005


def _as_mask(key: str, values: np.ndarray, size: Size) -> tuple[np.ndarray, bool] | None:
    """Read an array as a mask, and say whether it was a stack of layers. None if it is no mask."""
    is_named = says_mask(key)
    values = values[0] if values.ndim == 4 else np.atleast_3d(values)
    is_first = values.shape[1:] == size or (
        values.shape[:2] != size and len(values) < values.shape[2]
    )
    values = np.moveaxis(values, 0, 2) if is_first else values
    height, width, layers = values.shape
    if not (is_named or abs(height * size.width / (width * size.height) - 1) < 0.05):
        return None
    some = values[::3, ::3]
    if layers > 1 and ((some == 0) | (some == 1)).all() and not (some == some[..., :1]).all():
        is_one_hot = (some.sum(axis=2) == 1).all()
        mask = values.argmax(axis=2) if is_one_hot else values.any(axis=2)
        return resized(np.asarray(mask, np.int32), size), True
    if layers not in (1, 3) or not np.isfinite(values).all():
        return None
    mask = as_one_layer(values)
    if not (is_named or layers == 1) and len(np.unique(mask[::4, ::4])) > MOST_MASK_VALUES // 4:
        return None  # this is a second view of the image
    mask = mask.astype(np.uint8) if mask.dtype == bool else mask
    return resized(mask, size), key == "masks" and is_first


def _boxes_among(arrays: list[tuple[str, np.ndarray, Any]]) -> tuple[np.ndarray | None, str]:
    """Find the array of boxes, and the name of its format if the array states one."""
    if single := [
        values for key, values, _ in arrays if _BOXES.search(key) and values.shape == (4,)
    ]:
        return np.array(single, np.float32), ""
    for key, values, own in arrays:
        stated = getattr(getattr(own, "format", None), "name", "").lower()
        is_named = bool(stated or _BOXES.search(key))
        if is_named and not values.size:
            return np.zeros((0, 4), np.float32), ""
        is_shaped = values.ndim == 2 and values.shape[1] in (4, 5, 6)
        if is_shaped and not is_named:  # a row of 5 or 6 has its class at one end
            has_class = (values[:, [0, -1]] % 1 == 0).all(axis=0).any() and values.any()
            is_named = bool(_TARGETS.match(key)) and bool(values.shape[1] == 4 or has_class)
            is_named &= not (key and np.isin(values, (0, 1)).all())
        if is_shaped and is_named and (not stated or stated in box_formats.READINGS):
            return values[(values[:, :4] > 0).any(axis=1)].astype(np.float32), stated
    return None, ""


def _as_points(key: str, values: np.ndarray, own: Any) -> np.ndarray | None:
    """Read an array as keypoints of shape [N, K, 3], or return None if it holds something else."""
    if _POINTS.search(key) or type(own).__name__ == "KeyPoints":
        values = values.reshape(-1, 2) if values.ndim == 1 and len(values) % 2 == 0 else values
    elif key or values.ndim != 2 or values.shape[1] != 2:
        return None
    if values.ndim not in (2, 3) or values.shape[-1] not in (2, 3) or not values.size:
        return None
    points = np.nan_to_num(values.reshape(-1, *values.shape[-2:]).astype(np.float32))
    is_seen = points[..., 2] > 0 if points.shape[2] == 3 and points[..., 2].any() else points.any(2)
    return np.dstack([points[..., :2], 2 * is_seen]).astype(np.float32)


def _instances(corners: np.ndarray | None, points: np.ndarray | None, size: Size) -> Instances:
    """Make objects that all have class 0, since the user's class numbers are not ours."""
    if points is not None and np.abs(points[..., :2]).max() <= LARGEST_FRACTION:
        points = points * [size.width, size.height, 1]
    count = max(len(each) for each in (corners, points) if each is not None)
    boxes, joints = (
        np.zeros((count, 4)),
        np.zeros((count, 0 if points is None else points.shape[1], 3)),
    )
    if corners is not None:
        boxes[: len(corners)] = corners
    if points is not None:
        joints[: len(points)] = points
    return Instances(
        boxes, np.zeros(count, int), np.zeros((count, 0, 2)), np.zeros(count, bool), joints
    )
