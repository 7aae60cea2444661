"""Find the image and the labels in a sample of any usual structure, and put the results back."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from PIL import Image

from augviz.data.annotations.boxes import BoxFormat
from augviz.engine.labels.spatial import BOXES, FRAME_B, KEYPOINTS, MASKS, OUTLINES, PAIR_KEYS
from augviz.engine.labels.torchvision import as_corners
from augviz.errors import DataError, shorten
from augviz.training.pytorch.samples import columns
from augviz.training.pytorch.samples.columns import Columns, box_key_in, length_of
from augviz.training.pytorch.samples.example import (
    OBJECTS,
    POINTS,
    STACK,
    Example,
    as_array,
    is_tensor,
)
from augviz.training.pytorch.samples.tensors import (
    Padded,
    Records,
    Target,
    as_tensors,
    pixels_as_tensor,
)
from augviz.training.pytorch.samples.tuples import MAP, TARGET, is_records, names_of

IMAGE_KEYS = ("images", "image", "img", "pixel_values")
_CLASS_KEYS = ("labels", "label", "target", "class", "category", "y")
_MASK_KEYS = (MASKS, "mask", "masks", "segmentation_mask", "segmentation", "seg")
_MAY_BE_MASKS = (MAP, "annotation", *_CLASS_KEYS)
_PER_OBJECT = ("masks", KEYPOINTS, OUTLINES)
_LIST_KEYS = ("annotations", "objects", TARGET)
"""An empty list under one of these means that the image has no objects."""


class SampleStructure:
    """One sample taken apart. `example` is to be augmented, and `others` passes through."""

    def __init__(
        self,
        sample: Any,
        read_image: Callable[[Any], np.ndarray],
        box_format: BoxFormat | None,
        *,
        lists_objects: bool = False,
        with_masks: bool = True,
    ) -> None:
        """With `lists_objects`, even the `bounding_boxes` of `apply` are read as `Objects`."""
        self._sample, self.is_tuple = sample, isinstance(sample, tuple | list) and bool(sample)
        self._keys = names_of(sample) if self.is_tuple else list(_as_dict(sample))
        given = zip(self._keys, sample, strict=True) if self.is_tuple else _as_dict(sample)
        self.others = others = dict(given)
        self.example: Example = {}
        self._places: dict[str, tuple[bool, str]] = {}
        """For each key of the example: whether it came from the nested dict, and its key there."""
        self.columns: Columns | None = None
        self.nested_key, self.nested = "", dict[str, Any]()
        """The key of the sample's nested dict or list of labels, and the rest of its contents."""
        self._has_channel, self._has_records, self._point_numbers = False, False, 3
        if not (key := next((key for key in IMAGE_KEYS if key in others), None)):
            raise DataError(f"It needs the key 'images' or 'image'; it has {shorten(self._keys)}.")
        self._take("images", others, key, read_image(others[key]))
        if others:
            self._size = self.example["images"].shape[:2]
            self._read_objects(box_format, lists_objects, with_masks)
            for within in (others, self.nested):
                self._read_masks(within)
                self._read_points(within)
            for key in (*(() if self.columns else (BOXES, OUTLINES, KEYPOINTS)), *PAIR_KEYS, "ids"):
                if others.get(key) is not None:
                    read = read_image if key == FRAME_B else _as_arrays
                    self._take(key, others, key, read(others[key]))
        if key := next((key for key in _CLASS_KEYS if _is_class(others.get(key))), None):
            self._take("labels", others, key, _as_arrays(others[key]))

    @property
    def is_coco_pair(self) -> bool:
        return self.is_tuple and len(self._keys) == 2 and self._has_records

    def unread(self) -> dict[str, Any]:
        """The values that pass through unchanged. None of them may be a label that should move."""
        nested = self.nested | (self.columns.unread() if self.columns else {})
        if not (self.others or nested):
            return {}
        outer, nested = (
            {key: value for key, value in own.items() if length_of(value) != 0}
            for own in (self.others, nested)
        )
        if self.columns and (stray := outer.keys() & {BOXES, OUTLINES, KEYPOINTS}):
            raise DataError(f"Its '{min(stray)}' must have a row for each of its boxes.")
        return outer | ({self.nested_key or "its objects": nested} if nested else {})

    def rebuilt(self, done: Example, to_tensor: bool) -> Any:
        """Put the augmented values back into the sample's own structure."""
        converted: Any = as_tensors if to_tensor else lambda value, key="": value
        outer, nested = (dict(converted(own)) if own else {} for own in (self.others, self.nested))
        for name, value in done.items():
            if name in self._places or (name not in ("ids", OBJECTS) and not self.is_tuple):
                is_nested, key = self._places.get(name, (False, name))
                value = self._as_given(name, value)
                is_large = to_tensor and name in ("images", FRAME_B, MASKS, STACK)
                # A bool mask in a dict stays bool.
                is_large &= self.is_tuple or name != MASKS or value.dtype != bool
                value = pixels_as_tensor(name, value) if is_large else converted(value, name)
                (nested if is_nested else outer)[key] = value
        if self.columns:
            written = self.columns.written(done[OBJECTS], done["images"].shape[:2])
            for key, value in written.items():
                is_nested = bool(self.nested_key) and key not in self._beside
                (nested if is_nested else outer)[key] = converted(value, key)
        if self.nested_key:
            outer[self.nested_key] = self._as_nested(nested)
        if self.is_tuple:
            return tuple(outer[key] for key in self._keys)
        if not isinstance(self._sample, Mapping):
            return outer["images"]
        is_padded = to_tensor and (
            self.nested_key == BOXES or done.keys() & {BOXES, OUTLINES, KEYPOINTS}
        )
        return (Padded if is_padded else dict)(dict.fromkeys(self._keys) | outer)

    def _take(self, name: str, within: dict[str, Any], key: str, value: Any) -> None:
        self.example[name], self._places[name] = value, (within is self.nested, key)
        del within[key]

    def _read_objects(self, box_format: BoxFormat | None, lists: bool, with_masks: bool) -> None:
        others = self.others
        if isinstance(pair := others.get(TARGET), Mapping) and self.is_tuple:
            others[TARGET] = _completed(pair)
        self.nested_key = next(
            (key for key, value in others.items() if _holds_labels(key, value)), ""
        )
        if (
            self.nested_key == BOXES
            and isinstance(others[BOXES], Mapping)
            and not lists
            and _is_as_in_apply(others)
        ):
            self.nested_key = ""
            return
        if self.nested_key:
            given = others.pop(self.nested_key)
            if not isinstance(given, Mapping):
                given, self._has_records = columns.as_columns(given, with_masks), True
            self.nested = dict(given)
        if not (box_key := box_key_in(within := self.nested if self.nested_key else others)):
            return
        count = length_of(within[box_key]) or 0
        # Points and masks that are not one for each object are read later, on their own.
        apart = {k: within.pop(k) for k in _PER_OBJECT if k in within and self._is_apart(k, within)}
        self._beside = {
            key: others.pop(key)
            for key in (_PER_OBJECT if self.nested_key else ())
            if key not in within and length_of(others.get(key)) == count
            if as_array(others[key]).ndim == 3
        }
        for key in (*_MASK_KEYS, *_MAY_BE_MASKS, *PAIR_KEYS):
            if key != "masks" and self._is_per_pixel(within.get(key)):
                apart[key] = within.pop(key)
        given = within | self._beside
        if not with_masks:
            given = {k: v for k, v in given.items() if k not in ("masks", columns.SEGMENTATION)}
        self.columns = Columns(given, self._size, box_format)
        objects = self.columns.objects
        if self.nested_key == BOXES and "labels" in objects.fields:
            objects = objects.only(np.asarray(objects.fields["labels"]) >= 0)
        self.example[OBJECTS] = objects
        within.clear()
        within |= self.columns.others | apart

    def _is_apart(self, key: str, within: Mapping[str, Any]) -> bool:
        """Whether a key is not per object, as Albumentations' [K, 2] keypoints beside boxes are."""
        if key == KEYPOINTS:
            return not self.nested_key and _are_points(as_array(within[key]))
        return key == "masks" and not isinstance(within[key], list) and np.ndim(within[key]) == 2

    def _is_per_pixel(self, value: Any) -> bool:
        if isinstance(value, Image.Image):
            return True
        shape = tuple(getattr(value, "shape", ()))
        return self._size in (shape[:2], shape[1:]) and len(shape) <= 3

    def _read_masks(self, within: dict[str, Any]) -> None:
        for key, given in list(within.items()):
            name = str(key).lower()
            is_listed = name == "masks" and isinstance(given, list | tuple)
            if is_listed and all(map(self._is_per_pixel, given)):
                given = as_array(given) if given else np.zeros((0, *self._size), np.uint8)
            is_named = name in _MASK_KEYS or name in _MAY_BE_MASKS
            if name == MAP or (is_named and self._is_per_pixel(given)):
                kind, mask = self._as_mask(name, given)
                if kind in self.example:
                    raise DataError(
                        f"It has a mask under '{self._places[kind][1]}' and another under '{key}'. "
                        "Give both as one [N, H, W] stack under 'masks'."
                    )
                self._take(kind, within, key, mask)
            elif key == MASKS and given is not None and within is self.others:
                # `apply` will say what is wrong with it.
                self._take(MASKS, within, key, as_array(given))

    def _as_mask(self, key: str, given: Any) -> tuple[str, np.ndarray]:
        mask = as_array(given)
        is_first = mask.shape[1:] == self._size and not isinstance(given, Image.Image)
        if is_first and len(mask) == 1 and key != "masks":
            # A loss on probabilities needs the channel axis back.
            self._has_channel = mask.dtype.kind == "f"
            return MASKS, mask[0]
        is_named = key in _MASK_KEYS or type(given).__name__ == "Mask"
        if is_first and (is_named or np.isin(mask, (0, 1)).all()):
            return STACK, mask
        if mask.shape[:2] == self._size and (mask.ndim == 2 or (mask == mask[..., :1]).all()):
            has_channel = mask.ndim == 3 and mask.shape[2] == 1 and not self.is_tuple
            return MASKS, mask if has_channel or mask.ndim == 2 else mask[..., 0]
        raise DataError(
            f"Beside an image of {list(self._size)}, it has an array of {list(mask.shape)}. A mask "
            "must have the image's height and width, and hold class indices and not colours. Give "
            "boxes as {'boxes': ..., 'labels': ...}, and a second picture as 'images_b' of a dict."
        )

    def _read_points(self, within: dict[str, Any]) -> None:
        if (given := within.get(KEYPOINTS)) is None:
            return
        points = as_array(given, np.float32)
        if _are_points(points):
            self._point_numbers = points.shape[1]
            self._take(POINTS, within, KEYPOINTS, columns.with_visibility(points))
        elif points.ndim == 3 and OBJECTS not in self.example:
            self._point_numbers = points.shape[2]
            self._take(KEYPOINTS, within, KEYPOINTS, columns.with_visibility(points))

    def _as_given(self, name: str, value: Any) -> Any:
        if name in (POINTS, KEYPOINTS):
            return value[..., : self._point_numbers]
        return value[None] if name == MASKS and self._has_channel else value

    def _as_nested(self, nested: dict[str, Any]) -> Any:
        if self._has_records:
            return Records(columns.as_records(nested))
        return Target(nested) if self.columns and self.nested_key != BOXES else nested


def image_in(sample: Any) -> Any:
    if isinstance(sample, tuple | list):
        return sample[0] if sample else None
    given = _as_dict(sample)
    return next((given[key] for key in IMAGE_KEYS if key in given), None)


def _as_dict(sample: Any) -> Mapping[str, Any]:
    return sample if isinstance(sample, Mapping) else {"images": sample}


def _completed(target: Mapping[str, Any]) -> Mapping[str, Any]:
    """Add empty labels to a bare id, which torchvision's COCO wrapper gives for no objects."""
    if isinstance(voc := target.get("annotation"), Mapping) and "object" in voc:
        raise DataError(
            "It holds Pascal VOC's annotation as text. Wrap the dataset in torchvision's "
            "wrap_dataset_for_transforms_v2, or open its folder with augviz.open_dataset."
        )
    is_empty = target.keys() <= {"image_id"}
    return {**target, "boxes": [], "labels": [], "masks": []} if is_empty else target


def _holds_labels(key: str, value: Any) -> bool:
    if isinstance(value, Mapping):
        return bool(box_key_in(value)) or any(k in value for k in (*_MASK_KEYS, KEYPOINTS))
    return is_records(value) and (bool(box_key_in(value[0])) if value else key in _LIST_KEYS)


def _is_as_in_apply(given: Mapping[str, Any]) -> bool:
    has_more = as_array(given.get("masks")).ndim == 3 or _are_points(as_array(given.get(KEYPOINTS)))
    return not has_more and set(given[BOXES]) == {"boxes", "labels"}


def _are_points(values: np.ndarray) -> bool:
    return values.ndim == 2 and values.shape[1] in (2, 3)


def _is_class(value: Any) -> bool:
    if value is None or type(value) is int:
        return value is not None
    if isinstance(value, list | tuple):
        return all(np.isscalar(each) for each in value)
    return not isinstance(value, Mapping | Image.Image) and np.ndim(value) <= 1


def _as_arrays(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _as_arrays(as_corners(part)) for key, part in value.items()}
    return as_array(value) if is_tensor(value) else value
