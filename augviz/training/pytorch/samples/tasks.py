"""Give a sample as the (image, target) pair that torchvision's models and losses take."""

from typing import Any

import numpy as np

from augviz.data.annotations.outlines import parts_of
from augviz.engine.labels.spatial import BOXES, KEYPOINTS, MASKS
from augviz.errors import DataError, shorten, unknown
from augviz.training.pytorch.samples import coco
from augviz.training.pytorch.samples.columns import RECORDS, class_key_in
from augviz.training.pytorch.samples.example import OBJECTS, Example, Objects, as_array
from augviz.training.pytorch.samples.structure import SampleStructure
from augviz.training.pytorch.samples.tensors import Target, as_tensors, pixels_as_tensor

TASKS = CLASSIFICATION, DETECTION, INSTANCES, SEGMENTATION = (
    "classification",
    "detection",
    "instance_segmentation",
    "segmentation",
)
AS_ANNOTATED = "as annotated"
"""The default task of a `CocoDetection`, under which objects have masks if the file has them."""
OF_OBJECTS = DETECTION, INSTANCES, AS_ANNOTATED
_WANTED = {CLASSIFICATION: ("labels", "class"), SEGMENTATION: (MASKS, "mask")}


def check_task(task: str | None) -> None:
    if task is not None and task not in TASKS:
        raise DataError(f"'task' is an {unknown('task', task, TASKS)}")


def example_for(
    task: str,
    structure: SampleStructure,
    first_class: int | None,
    training: bool,
    needs_boxes: bool,
) -> Example:
    """Keep only the labels that the task uses, so that no time is spent on the others.

    `first_class` is the label that class 0 gets. If it is None, the sample's structure decides.
    """
    given, (key, name) = structure.example, _WANTED.get(task, (OBJECTS, "boxes"))
    if key not in given:
        advice = " To paint it from the objects, open the files with open_dataset."
        advice *= key == MASKS and OBJECTS in given
        raise DataError(
            f"The task '{task}' needs the {name} of each image, and it has none.{advice}"
        )
    kept = {"images", "ids", key, *[OBJECTS] * needs_boxes}
    example = {name: value for name, value in given.items() if name in kept}
    if task in OF_OBJECTS:
        if first_class is None:
            first_class = int(not _counts_from_one(structure))
        objects = _as_target_fields(given[OBJECTS], first_class, training)
        example[OBJECTS] = _with_masks(task, objects, given["images"].shape[:2])
    return example


def pair_of(task: str, image_id: Any, to_tensor: bool, done: Example) -> tuple[Any, Any]:
    """Turn an augmented example into the task's (image, target) pair."""
    image = pixels_as_tensor("images", done["images"]) if to_tensor else done["images"]
    if task == SEGMENTATION:
        mask = done[MASKS].reshape(done[MASKS].shape[:2])
        return image, pixels_as_tensor(MASKS, mask) if to_tensor else mask
    target = done["labels"] if task == CLASSIFICATION else _target(done[OBJECTS], image_id)
    if to_tensor and type(target) is not int:
        target = as_tensors(target, "labels")
    return image, target if task == CLASSIFICATION else Target(target)


def image_id_in(structure: SampleStructure) -> Any:
    records = (
        structure.example[OBJECTS].fields.get(RECORDS, ()) if OBJECTS in structure.example else ()
    )
    stated = (own.get("image_id") for own in (structure.nested, structure.others, *records[:1]))
    return next((each for each in stated if each is not None), None)


def _counts_from_one(structure: SampleStructure) -> bool:
    """Whether classes count from 1, as only torchvision's targets and COCO's annotations do."""
    assert structure.columns
    is_torchvisions = structure.columns.key == "boxes" and structure.nested_key != BOXES
    first: Any = next(iter(structure.columns.objects.fields.get(RECORDS, ())), {})
    return is_torchvisions or ("category_id" in first and "bbox_mode" not in first)


def _as_target_fields(objects: Objects, first_class: int, training: bool) -> Objects:
    """Keep only the fields of torchvision's targets. Crowd objects are dropped in training."""
    given, count = objects.fields, len(objects.boxes)
    if records := given.get(RECORDS):
        given = {key: [each.get(key, 0) for each in records] for key in records[0]}
    key = class_key_in(given)
    labels = as_array(given[key]) if key and count else np.zeros(0, np.int64)
    if labels.shape != (count,) or labels.dtype.kind not in "iuf" or (labels % 1).any():
        raise DataError(
            f"Each box needs the number of its class; got {shorten(given.get(key or ''))}."
        )
    labels = labels.astype(np.int64) + first_class
    if count and labels.min() < 1:
        raise DataError(
            "It has an object of class 0, which torchvision's detectors keep for the background. "
            "Number the classes from 1."
        )
    sides = objects.boxes[:, 2:] - objects.boxes[:, :2]
    fields = {
        "labels": labels,
        "area": as_array(given.get("area", sides.prod(axis=1)), np.float32),
        "iscrowd": as_array(given.get("iscrowd", np.zeros(count)), np.int64),
    }
    objects = objects._replace(fields=fields)
    return objects.only(fields["iscrowd"] == 0) if training and fields["iscrowd"].any() else objects


def _with_masks(task: str, objects: Objects, size: Any) -> Objects:
    if task == DETECTION or objects.masks is not None:
        return objects
    if not len(objects.boxes):
        return objects._replace(masks=np.zeros((0, *size), np.uint8))
    if objects.outlines is not None:
        return objects._replace(masks=coco.masks_of(parts_of(objects.outlines), size))
    if task == INSTANCES:
        raise DataError(f"The task '{task}' needs a mask or an outline of each object.")
    return objects


def _target(objects: Objects, image_id: Any) -> dict[str, Any]:
    # A detector refuses a box with no width or height, which rounding can leave of a sliver.
    boxes = objects.boxes.astype(np.float32)
    if not (is_sound := np.minimum(*(boxes[:, 2:] - boxes[:, :2]).T) > 0).all():
        objects, boxes = objects.only(is_sound), boxes[is_sound]
    target = {"boxes": boxes, **objects.fields}
    if objects.masks is not None:
        target["masks"] = (objects.masks != 0).view(np.uint8)
    if objects.keypoints is not None:
        target[KEYPOINTS] = objects.keypoints.astype(np.float32)
    return target if image_id is None else target | {"image_id": image_id}
