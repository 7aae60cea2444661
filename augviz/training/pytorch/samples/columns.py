"""Read an image's objects from a dict with a list for each field, and write them back to one."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from augviz.data.annotations.boxes import XYWH, XYXY, BoxFormat
from augviz.engine.labels.spatial import KEYPOINTS, OUTLINES
from augviz.engine.labels.torchvision import as_corners
from augviz.errors import DataError, shorten
from augviz.training.pytorch.samples import coco
from augviz.training.pytorch.samples.example import Objects, as_array, is_tensor

BOX_KEYS = ("boxes", "bboxes", "bbox")
CLASS_KEYS = ("labels", "label", "category_id", "category_ids", "category", "class_labels")
RECORDS, SEGMENTATION, MASKS = "its records", "segmentation", "masks"
_OF_IMAGE = ("image_id", "size", "orig_size", "ids")
"""These keys describe the image, even if their length equals the number of objects."""
_AFTER_BOX = "what follows its box"
_DETECTRON = {0: XYXY, 1: XYWH}


def box_key_in(columns: Mapping[str, Any]) -> str | None:
    return next((key for key in BOX_KEYS if columns.get(key) is not None), None)


def class_key_in(columns: Mapping[str, Any]) -> str | None:
    return next((key for key in CLASS_KEYS if key in columns), None)


def as_columns(records: Sequence[Mapping[str, Any]], with_masks: bool) -> dict[str, Any]:
    """Turn COCO's dict for each object into columns. Fields that we do not read stay in RECORDS."""
    key = box_key_in(records[0]) if records else "bbox"
    if not all(each.get(key or "") is not None for each in records):
        raise DataError(f"Each object needs a 'bbox'; got {shorten(records)}.")
    columns: dict[Any, Any] = {key: [each[key or ""] for each in records], RECORDS: list(records)}
    if records and all("area" in each for each in records):
        columns["area"] = [each["area"] for each in records]
    if with_masks and any(_has(each, SEGMENTATION) for each in records):
        columns[SEGMENTATION] = [each.get(SEGMENTATION) for each in records]
    if joints := [each[KEYPOINTS] for each in records if _has(each, KEYPOINTS)]:
        unlabelled = np.zeros(np.shape(joints[0])).tolist()
        columns[KEYPOINTS] = [e[KEYPOINTS] if _has(e, KEYPOINTS) else unlabelled for e in records]
    return columns


def as_records(columns: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Turn columns back into a dict for each object."""
    return [
        {**record, **{key: columns[key][n] for key in columns if _has(record, key)}}
        for n, record in enumerate(columns[RECORDS])
    ]


def _format_of_records(records: Sequence[Mapping[str, Any]]) -> BoxFormat | None:
    """The records' box format, if known. Detectron2 states it, and `category_id` implies COCO's."""
    first = records[0] if records else {}
    if "bbox_mode" in first:
        return _DETECTRON.get(first["bbox_mode"])
    return XYWH if "category_id" in first and "boxes" not in first else None


class Columns:
    """The objects in a dict of columns, such as {"boxes": ..., "labels": ...}.

    `objects` holds what was read, and `others` the keys that have no value for each object.
    """

    def __init__(self, given: Mapping[str, Any], size: Any, box_format: BoxFormat | None) -> None:
        self._given, self.key, self._chosen_format = given, box_key_in(given) or "", box_format
        self._read_boxes(given[self.key], box_format or _format_of_records(given.get(RECORDS, ())))
        self._mask_key = MASKS
        count, fields = len(self._boxes), dict[str, Any]()
        self.others, shapes = dict[str, Any](), dict[str, Any]()
        for key, value in given.items():
            if key == self.key:
                continue
            if key in _OF_IMAGE or length_of(value) != count:
                if key in (*CLASS_KEYS, OUTLINES, KEYPOINTS) and length_of(value):
                    raise DataError(f"It has {count} '{self.key}' and {len(value)} '{key}'.")
                self.others[key] = value
            elif key in (MASKS, SEGMENTATION) and MASKS not in shapes:
                shapes[MASKS], self._mask_key = _masks(key, value, size), key
            elif key == KEYPOINTS:
                shapes[key] = _keypoints(value)
                self.others |= {key: value} if shapes[key] is None else {}
            elif key == OUTLINES:
                shapes[key] = as_array(value, np.float32)
            else:
                fields[key] = _field(key, value, is_array=self.key == "boxes")
        if self._boxes.shape[1] > 4:
            fields[_AFTER_BOX] = self._boxes[:, 4:]
        corners = self._format.corners(as_array(self._boxes[:, :4], float), size)
        self.objects = Objects(corners, fields, **shapes)

    def unread(self) -> dict[str, Any]:
        """The fields that follow their objects unchanged."""
        fields = dict(self.objects.fields)
        first: Any = next(iter(fields.pop(RECORDS, ())), {})
        return fields | {k: v for k, v in first.items() if k not in self._given and _has(first, k)}

    def written(self, moved: Objects, size: Any) -> dict[str, Any]:
        """The moved objects as columns. `boxes` come back as corners, and `bbox` in its format."""
        given, result = self._given, dict(moved.fields)
        # The image had no objects, so take the form from those that a mix brought.
        if result.get(RECORDS) and not given[RECORDS]:
            theirs = as_columns(result[RECORDS], with_masks=False)
            return Columns(theirs, size, self._chosen_format).written(moved, size)
        boxes = moved.boxes if self.key == "boxes" else self._format.written(moved.boxes, size)
        if (after := result.pop(_AFTER_BOX, None)) is not None:
            boxes = np.hstack([boxes.astype(np.result_type(boxes, after)), after])
        result[self.key] = boxes.astype(np.float32) if self._gives_arrays else boxes.tolist()
        if moved.masks is not None and (self._mask_key == SEGMENTATION or RECORDS in result):
            likes = [each.get(SEGMENTATION) for each in result.get(RECORDS, ())]
            likes = likes or [next(iter(given.get(SEGMENTATION, ())), None)] * len(boxes)
            result[SEGMENTATION] = list(map(coco.segmentation_of, moved.masks, likes))
        elif moved.masks is not None:
            result[MASKS] = moved.masks
        if moved.keypoints is not None:
            result[KEYPOINTS] = self._like_given(moved.keypoints)
        return result | ({} if moved.outlines is None else {OUTLINES: moved.outlines})

    def _read_boxes(self, value: Any, box_format: BoxFormat | None) -> None:
        corners = as_corners(value)
        self._gives_arrays = self.key == "boxes" or hasattr(value, "dtype")
        # Albumentations lets a class name follow the four numbers.
        has_text = isinstance(value, list) and any(isinstance(n, str) for n in _first_row(value))
        boxes = np.array(value, object) if has_text else as_array(corners)
        self._boxes = boxes if boxes.size or boxes.ndim == 2 else np.zeros((0, 4))
        if self._boxes.ndim != 2 or self._boxes.shape[1] < 4:
            raise DataError(f"'{self.key}' must have the shape [N, 4]; got {boxes.shape}.")
        is_plain = corners is not value or (self.key == "boxes" and box_format is None)
        if not (is_plain or box_format or not boxes.size):
            raise DataError(
                f"Datasets differ in what the four numbers of '{self.key}' mean. Pass "
                "box_format='xyxy' for left, top, right and bottom, 'xywh' for left, top, width "
                "and height as in COCO, or 'yolo' for a centre and a size as fractions."
            )
        self._format = box_format if box_format and not is_plain else XYXY

    def _like_given(self, keypoints: np.ndarray) -> Any:
        given = self._given.get(KEYPOINTS, [])
        shape = np.shape(given)
        if len(shape) == 2:
            keypoints = keypoints.reshape(len(keypoints), keypoints.shape[1] * 3)
        elif len(shape) == 3:
            keypoints = keypoints[..., : shape[2]]
        return keypoints if self._gives_arrays or hasattr(given, "dtype") else keypoints.tolist()


def with_visibility(points: np.ndarray) -> np.ndarray:
    """Add a visibility column, set to visible, to points that have only x and y."""
    if points.shape[-1] != 2:
        return points
    return np.concatenate([points, np.full((*points.shape[:-1], 1), 2, points.dtype)], axis=-1)


def _has(record: Mapping[str, Any], key: str) -> bool:
    return record.get(key) is not None and length_of(record[key]) != 0


def _first_row(rows: list[Any]) -> Any:
    return rows[0] if rows and isinstance(rows[0], list | tuple) else ()


def length_of(value: Any) -> int | None:
    has_rows = isinstance(value, list | tuple) or getattr(value, "ndim", 0) > 0
    return len(value) if has_rows else None


def _field(key: str, value: Any, is_array: bool) -> Any:
    is_array &= key in (*CLASS_KEYS, "area", "iscrowd") and not any(
        isinstance(each, str) for each in value[:1]
    )
    if not (is_array or is_tensor(value) or isinstance(value, np.ndarray)):
        return list(value)
    array = as_array(value)
    return array.astype(np.int64) if not array.size and key in CLASS_KEYS else array


def _masks(key: str, value: Any, size: Any) -> np.ndarray:
    if key == SEGMENTATION:
        return coco.masks_of(value, size)
    masks = as_array(value) if len(value) else np.zeros((0, *size), np.uint8)
    if masks.shape[1:] != tuple(size):
        wanted = [len(masks), *size]
        raise DataError(f"'masks' must have the shape {wanted}; got {list(masks.shape)}.")
    return masks


def _keypoints(value: Any) -> np.ndarray | None:
    """Read keypoints as [N, K, 3]. COCO lists all the numbers of one object in a single row."""
    points = as_array(value, np.float32)
    if not points.size and points.ndim < 3:
        return None
    if points.ndim == 2 and points.shape[1] % 3 == 0:
        points = points.reshape(len(points), -1, 3)
    if points.ndim != 3 or points.shape[2] not in (2, 3):
        raise DataError(
            f"'keypoints' must have the shape [N, K, 2] or [N, K, 3]; got {list(points.shape)}."
        )
    return with_visibility(points)
