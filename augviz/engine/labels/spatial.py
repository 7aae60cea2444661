"""Read a batch's masks, boxes, outlines and keypoints, and write them back in the same form."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from augviz.engine.inputs import as_tensor, is_list_of_photos
from augviz.engine.labels.objects import Objects
from augviz.engine.labels.torchvision import as_corners
from augviz.errors import DataError, shorten
from augviz.kernels.arrays import Tensor, shape_of
from augviz.lazy import tf

MASKS, BOXES, OUTLINES, KEYPOINTS = "segmentation_masks", "bounding_boxes", "outlines", "keypoints"


class FlowPair(NamedTuple):
    """Any may be missing. Flow comes out with its validity."""

    images_b: Any = None
    flow: Any = None
    """[B, H, W, 2], float32."""
    valid: Any = None
    """[B, H, W], bool."""


class Spatial(NamedTuple):
    """What moves with the images."""

    maps: dict[str, Any]
    """Any of "mask" and "valid", each [B, H, W]."""
    objects: Objects | None = None
    pair: FlowPair | None = None


NOTHING = Spatial({})


class Given:
    """The spatial labels of a batch, checked, with the types and shapes that they came in."""

    def __init__(self, batch: Mapping[str, Any], images: Tensor) -> None:
        self._images = images
        self._masks = None if batch.get(MASKS) is None else self._read_masks(batch[MASKS])
        self._beside_boxes: dict[str, Any] = {}
        self._parts: dict[str, Tensor] = {}
        if batch.get(BOXES) is not None:
            self._read_boxes(batch[BOXES])
        for key, inner in ((OUTLINES, ["P", 2]), (KEYPOINTS, ["K", 3])):
            if batch.get(key) is not None:
                self._parts[key] = self._read_part(batch[key], key, inner)

    def spatial(self, mask_fill: int, valid: bool) -> Spatial:
        maps = {} if self._masks is None else {"mask": _as_map(self._masks, mask_fill)}
        if valid:
            maps["valid"] = tf.ones(shape_of(self._images)[:3], tf.uint8)
        return Spatial(maps, self._objects() if self._parts else None)

    def written(self, moved: Spatial, mixes: bool) -> dict[str, Any]:
        """The keys of the result."""
        result: dict[str, Any] = {}
        if self._masks is not None:
            masks = tf.cast(moved.maps["mask"], self._masks.dtype)
            result[MASKS] = masks[..., None] if self._masks.shape.rank == 4 else masks
        if "valid" in moved.maps:
            result["valid"] = tf.greater(moved.maps["valid"], 0)
        if moved.objects is None:
            return result
        names = ("boxes", "labels", OUTLINES, KEYPOINTS)
        for name, part in zip(names, moved.objects, strict=True):
            if (given := self._parts.get(name)) is not None:
                result[name] = tf.cast(part, _returned_type(name, given.dtype))
        if "boxes" in result:
            if mixes and self._beside_boxes:
                raise DataError(
                    f"A mix joins two rows' boxes, and cannot tell how to join "
                    f"{shorten(list(self._beside_boxes))} in '{BOXES}'. Leave that out."
                )
            result[BOXES] = self._beside_boxes | {key: result.pop(key) for key in names[:2]}
        return result

    def _read_masks(self, value: Any) -> Tensor:
        masks, pixels = _numbers(value, MASKS), self._images.shape[:3]
        if not any(masks.shape.is_compatible_with(s) for s in (pixels, pixels.concatenate([1]))):
            raise DataError(
                f"'{MASKS}' must hold a class index for each pixel, in the shape "
                f"{pixels.concatenate([1])}; got {masks.shape}."
            )
        return tf.ensure_shape(masks, pixels.concatenate([1] if masks.shape.rank != 3 else []))

    def _read_boxes(self, value: Any) -> None:
        if not isinstance(value, Mapping) or not {"boxes", "labels"} <= set(value):
            raise DataError(
                f"'{BOXES}' must be a dict of 'boxes' [B, N, 4], as left, top, right and bottom "
                "in pixels, and 'labels' [B, N]."
            )
        self._beside_boxes = {k: v for k, v in value.items() if k not in ("boxes", "labels")}
        self._parts["boxes"] = self._read_part(as_corners(value["boxes"]), "boxes", [4])
        self._parts["labels"] = self._read_part(value["labels"], "labels", [], padding=-1)

    def _read_part(self, value: Any, name: str, inner: list[Any], padding: int = 0) -> Tensor:
        known = [None if isinstance(length, str) else length for length in inner]
        if isinstance(value, tf.RaggedTensor):
            value = value.to_tensor(padding)
        part = _numbers(value, name)
        shape = tf.TensorShape([self._images.shape[0], None, *known])
        for earlier in self._parts.values():
            shape = shape.merge_with(earlier.shape[:2].concatenate(known))
        if not part.shape.is_compatible_with(shape):
            sides = [shape[0] or "B", "N" if shape[1] is None else shape[1], *inner]
            where = f"'{name}'" + (f" in '{BOXES}'" if name in ("boxes", "labels") else "")
            raise DataError(
                f"{where} must have the shape [{', '.join(map(str, sides))}]; got {part.shape}."
            )
        return tf.ensure_shape(part, shape)

    def _objects(self) -> Objects:
        parts = self._parts
        lead = shape_of(next(iter(parts.values())))[:2]

        def coordinates(name: str, *inner: int) -> Tensor:
            if name not in parts:
                return tf.zeros([*lead, *inner], tf.float32)
            return tf.cast(parts[name], _returned_type(name, parts[name].dtype))

        classes = tf.cast(parts.get("labels", tf.fill(lead, -1)), tf.int64)
        outlines, keypoints = coordinates(OUTLINES, 0, 2), coordinates(KEYPOINTS, 0, 3)
        return Objects(coordinates("boxes", 4), classes, outlines, keypoints)


def read_masks(value: Any) -> Any:
    """As an array or a tensor, or for photos of mixed sizes as a list of arrays."""
    if is_list_of_photos(value):
        return [np.asarray(each) for each in value]
    masks = _numbers(value, MASKS)
    return np.asarray(masks) if tf.executing_eagerly() else masks


def _numbers(value: Any, name: str) -> Tensor:
    tensor = as_tensor(value, name)
    if not (tensor.dtype.is_integer or tensor.dtype.is_floating or tensor.dtype.is_bool):
        raise DataError(f"'{name}' must hold numbers; got {tensor.dtype.name}.")
    return tensor


def _as_map(masks: Tensor, fill: int) -> Tensor:
    """In one of the few types that compile."""
    dtype = masks.dtype
    if np.array(fill).astype(dtype.as_numpy_dtype) != fill:
        raise DataError(
            f"Masks of {dtype.name} cannot hold the policy's 'mask_fill' of {fill}. "
            "Change that, or cast the masks to int32."
        )
    stored = tf.float32 if dtype.is_floating else tf.uint8 if dtype == tf.uint8 else tf.int32
    return tf.cast(masks[..., 0] if masks.shape.rank == 4 else masks, stored)


def _returned_type(name: str, given: tf.DType) -> tf.DType:
    if name == "labels":
        return tf.int64 if given.is_unsigned or given.is_bool else given  # -1 must fit
    return given if given == tf.float64 else tf.float32
