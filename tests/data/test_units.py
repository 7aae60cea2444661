"""Coordinates from 0 to 1 in formats that should have pixels, and COCO boxes of another format."""

import numpy as np
import pytest
from folders import coco, made, voc
from one_dog import BLOCK, BOX, CORNERS, PHOTO, cvat, the_only_example

from augviz import DataError, open_dataset

RING = [0.25, 0.25, 0.75, 0.25, 0.75, 0.75, 0.25, 0.75]


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize(
    "files",
    [
        {"c.json": coco({"bbox": [0.25, 0.25, 0.5, 0.5]})},
        {"a.xml": voc((0.25, 0.25, 0.75, 0.75))},
        {"annotations.xml": cvat('<box label="dog" xtl=".25" ytl=".25" xbr=".75" ybr=".75"/>')},
        {"a.json": {"shapes": [{"label": "dog", "points": np.reshape(RING, (4, 2)).tolist()}]}},
        {"a.txt": " ".join(map(str, RING)) + " dog"},
    ],
)
def test_fractions_are_scaled(tmp_path, files):
    example, _ = the_only_example(tmp_path, {"a.png": PHOTO} | files)
    assert example["bounding_boxes"]["boxes"].tolist() == [BOX]


@pytest.mark.parametrize(
    ("box", "ring", "joint"),
    [([9, 6, 18, 12], RING, [18, 12]), ([0.25, 0.25, 0.5, 0.5], CORNERS, [0.5, 0.5])],
)
def test_each_kind_of_label_has_its_own_unit(tmp_path, box, ring, joint):
    labels = coco({"bbox": box, "segmentation": [ring], "keypoints": [*joint, 2] * 2})
    example, _ = the_only_example(tmp_path, {"a.png": PHOTO, "c.json": labels})
    assert example["bounding_boxes"]["boxes"].tolist() == [BOX]
    assert example["keypoints"].tolist() == [[[18, 12, 2]] * 2]
    assert np.array_equal(example["segmentation_masks"][..., 0], 2 * BLOCK)


@pytest.mark.parametrize(
    ("other", "meant"), [(BOX, [0, 0, 1, 1]), ((0.25, 0.25, 0.75, 0.75), [0, 0, 36, 24])]
)
def test_a_box_from_0_to_1_goes_by_the_other_images(tmp_path, other, meant):
    files = {"a.png": PHOTO, "b.png": PHOTO, "a.xml": voc((0, 0, 1, 1)), "b.xml": voc(other)}
    boxes = [row["bounding_boxes"]["boxes"].tolist() for row in open_dataset(made(tmp_path, files))]
    assert boxes == [[meant], [BOX]]


@pytest.mark.parametrize(
    ("boxes", "meant"),
    [([[0.75, 0.75, 0.5, 0.5]], [18, 12, 36, 24]), ([[9, 6, 30, 20]] * 20, [9, 6, 30, 20])],
)
def test_coco_boxes_that_fit_in_just_one_other_format(tmp_path, boxes, meant):
    files = {"a.png": PHOTO, "c.json": coco(*({"bbox": box} for box in boxes))}
    assert the_only_example(tmp_path, files)[0]["bounding_boxes"]["boxes"][0].tolist() == meant


def test_coco_boxes_that_fit_in_two_other_formats_are_refused(tmp_path):
    files = {"a.png": PHOTO, "c.json": coco({"bbox": [0.5, 0.5, 0.75, 0.75]})}
    with pytest.raises(DataError, match=r"as xyxy and as cxcywh\. Choose with box_format"):
        open_dataset(made(tmp_path, files))
    example, _ = the_only_example(tmp_path, files, box_format="xyxy")
    assert example["bounding_boxes"]["boxes"].tolist() == [[18, 12, 27, 18]]
