"""Read the labels that move with the images, and write them back in the form that they came in."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from augviz.engine import inputs
from augviz.engine.inputs import as_array, fits, is_floating, shown
from augviz.engine.labels import flow
from augviz.engine.labels.objects import Objects
from augviz.engine.labels.torchvision import as_corners
from augviz.errors import DataError, shorten
from augviz.maths import xp
from augviz.maths.xp import Array

MASKS, BOXES, OUTLINES, KEYPOINTS = "segmentation_masks", "bounding_boxes", "outlines", "keypoints"
FRAME_B, FLOW, FLOW_VALID = PAIR_KEYS = "images_b", "flow", "flow_valid"
PER_PIXEL = ("images", MASKS, *PAIR_KEYS)


def each_of(values: Any, change: Any, *others: Any) -> Any:
    """Apply `change` to a batch, or to each array of a list."""
    if not isinstance(values, list):
        return change(values, *others)
    return list(map(change, values, *(own or [None] * len(values) for own in others)))


def first_of(values: Any) -> Array:
    return values[0] if isinstance(values, list) else values


def read_maps(batch: Mapping[str, Any], images: Any, keeps_device: bool) -> dict[str, Any]:
    """Read the per-pixel keys other than `images`, as arrays or as lists to match the images."""
    maps = {
        key: _read_map(key, batch[key], images, keeps_device)
        for key in PER_PIXEL[1:]
        if batch.get(key) is not None
    }
    if FLOW_VALID in maps and FLOW not in maps:
        raise DataError(f"The batch has '{FLOW_VALID}' and no '{FLOW}'.")
    return maps


def _read_map(key: str, value: Any, images: Any, keeps_device: bool) -> Any:
    like = first_of(images)
    depths = {FLOW: [(2,)], FRAME_B: [(like.shape[-1],)]}.get(key, [(), (1,)])
    if isinstance(images, list):
        arrays = [as_array(each, key) for each in value]
        inner = arrays[0].shape[2:] if arrays else ()
        if inner not in depths or [a.shape for a in arrays] != [
            (*i.shape[:2], *inner) for i in images
        ]:
            raise DataError(f"'{key}' must be a list with an array for each image, of its size.")
        own = arrays
    else:
        own, pixels = as_array(value, key, keeps_device), tuple(images.shape[:3])
        depth = next((each for each in depths[::-1] if fits(own.shape, (*pixels, *each))), None)
        if depth is None and key != FRAME_B:
            what = "hold a class index for each pixel," if key == MASKS else "be numbers"
            raise DataError(
                f"'{key}' must {what} in the shape {(*pixels, *depths[-1])}; got {shown(own)}."
            )
        if depth is None or (key == FRAME_B and own.dtype != images.dtype):
            raise DataError(
                f"Both frames must have one size and type, but 'images' is {images.dtype.name} "
                f"{shown(images)} and '{FRAME_B}' is {own.dtype.name} {shown(own)}."
            )
        own = xp.with_shape(own, (*pixels, *depth))
        for axis in (1, 2) if None in pixels[1:] else ():
            is_alike = xp.shape(own)[axis] == xp.shape(images)[axis]
            inputs.require(is_alike, f"{key} must have the height and width of its image.")
    if not inputs.holds_numbers(first_of(own)):
        raise DataError(f"'{key}' must hold numbers; got {first_of(own).dtype.name}.")
    return own


def as_layers(images: Any, maps: Mapping[str, Any], mask_fill: int) -> dict[str, Any]:
    layers, rank = {"image": images}, len(first_of(images).shape)
    if MASKS in maps:
        stored = _stored_type(xp.type_of(first_of(maps[MASKS])), mask_fill)
        layers["mask"] = each_of(
            maps[MASKS],
            lambda own: xp.asarray(own if len(own.shape) == rank else own[..., None], stored),
        )
    if FRAME_B in maps:
        layers["second"] = maps[FRAME_B]
    if FLOW in maps:
        layers["flow"] = each_of(maps[FLOW], flow.marked, maps.get(FLOW_VALID))
    return layers


def _stored_type(dtype: np.dtype, fill: int) -> Any:
    if np.array(fill).astype(dtype) != fill:
        raise DataError(
            f"Masks of {dtype.name} cannot hold the policy's 'mask_fill' of {fill}. "
            "Change that, or cast the masks to int32."
        )
    return np.uint8 if dtype in (np.uint8, bool) else np.int32 if dtype.kind in "iu" else np.float32


def written_maps(layers: Mapping[str, Array], maps: Mapping[str, Any], is_listed: bool) -> Any:
    """Convert layers back to the batch's keys. Flow always gets `flow_valid`, as warps add fill."""

    def like(key: str, moved: Array) -> Array:
        given = first_of(maps[key])
        moved = xp.asarray(moved, xp.type_of(given))
        return moved if len(given.shape) + is_listed == 4 else moved[..., 0]

    result = {MASKS: like(MASKS, layers["mask"])} if MASKS in maps else {}
    if FLOW in maps:
        result[FLOW], valid = flow.unmarked(layers["flow"])
        result[FLOW_VALID] = like(FLOW_VALID, valid[..., None]) if FLOW_VALID in maps else valid
    return result


class GivenObjects:
    """A batch's boxes, outlines and keypoints after checking, with the types that they came in."""

    def __init__(self, batch: Mapping[str, Any], rows: int | None) -> None:
        self._rows, self._beside_boxes = rows, dict[str, Any]()
        self._parts: dict[str, Array] = {}
        if batch.get(BOXES) is not None:
            self._read_boxes(batch[BOXES])
        for key, inner in ((OUTLINES, ["P", 2]), (KEYPOINTS, ["K", 3])):
            if batch.get(key) is not None:
                self._parts[key] = self._read_part(batch[key], key, inner)
        self.objects = self._objects() if self._parts else None

    def written(self, moved: Objects, mixes: bool, as_given: Any) -> dict[str, Any]:
        """Return the result's keys for the moved objects."""
        result, names = {}, ("boxes", "labels", OUTLINES, KEYPOINTS)
        for name, part in zip(names, moved, strict=True):
            if (given := self._parts.get(name)) is not None:
                part = xp.with_shape(part, (self._rows, None, *given.shape[2:]))
                result[name] = as_given(xp.asarray(part, _returned_type(name, given)))
        if "boxes" in result:
            if mixes and self._beside_boxes:
                raise DataError(
                    f"A mix joins two rows' boxes, and cannot tell how to join "
                    f"{shorten(list(self._beside_boxes))} in '{BOXES}'. Leave that out."
                )
            result[BOXES] = self._beside_boxes | {key: result.pop(key) for key in names[:2]}
        return result

    def _read_boxes(self, value: Any) -> None:
        if not isinstance(value, Mapping) or not {"boxes", "labels"} <= set(value):
            raise DataError(
                f"'{BOXES}' must be a dict of 'boxes' [B, N, 4], as left, top, right and bottom "
                "in pixels, and 'labels' [B, N]."
            )
        self._beside_boxes = {k: v for k, v in value.items() if k not in ("boxes", "labels")}
        self._parts["boxes"] = self._read_part(as_corners(value["boxes"]), "boxes", [4])
        self._parts["labels"] = self._read_part(value["labels"], "labels", [], padding=-1)

    def _read_part(self, value: Any, name: str, inner: list[Any], padding: int = 0) -> Array:
        part = as_array(value.to_tensor(padding) if hasattr(value, "row_splits") else value, name)
        if not inputs.holds_numbers(part):
            raise DataError(f"'{name}' must hold numbers; got {part.dtype.name}.")
        count = next((n for each in self._parts.values() if (n := each.shape[1]) is not None), None)
        shape = [self._rows, count, *(None if isinstance(n, str) else n for n in inner)]
        if not fits(part.shape, shape):
            sides = [self._rows or "B", "N" if count is None else count, *inner]
            where = f"'{name}'" + (f" in '{BOXES}'" if name in ("boxes", "labels") else "")
            raise DataError(
                f"{where} must have the shape [{', '.join(map(str, sides))}]; got {shown(part)}."
            )
        return xp.with_shape(part, shape)

    def _objects(self) -> Objects:
        parts, first = self._parts, next(iter(self._parts.values()))
        outer_shape = xp.shape(first)[:2]

        def part(name: str, dtype: Any, padding: int, *inner: int) -> Array:
            if name in parts:
                return xp.asarray(parts[name], dtype or _returned_type(name, parts[name]))
            return xp.broadcast_to(
                as_array(np.array(padding, dtype or "f"), name), [*outer_shape, *inner]
            )

        return Objects(
            part("boxes", None, 0, 4),
            part("labels", np.int64, -1),
            part(OUTLINES, None, 0, 0, 2),
            part(KEYPOINTS, None, 0, 0, 3),
        )


def _returned_type(name: str, given: Array) -> Any:
    dtype = xp.type_of(given)
    if name == "labels":
        return dtype if dtype.kind == "i" or is_floating(given) else np.int64  # -1 must fit
    return dtype if dtype == np.float64 else np.float32
