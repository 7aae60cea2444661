"""Files as real tools wrote them, against what is known of them."""

import json

import numpy as np
import pytest
import tensorflow as tf
from helpers import distance, policy, step
from pycocotools.coco import COCO

import augviz
from augviz import open_dataset, read_image
from augviz.data.sources.opening import open_path


def test_orientation_tags(corpus):
    upright = read_image(corpus / "exif-orientation/Landscape_1.jpg").astype(int)
    for example in open_dataset(corpus / "exif-orientation"):
        assert np.abs(example["images"] - upright).mean() < 5
    turned, plain = (read_image(corpus / f"awkward-formats/g4_orientation_{n}.tif") for n in (6, 1))
    assert np.abs(turned.astype(int) - plain).mean() < 10


@pytest.mark.parametrize(
    ("folder", "count"), [("pngsuite", 161), ("awkward-formats", 41), ("heic", 6)]
)
def test_images_of_every_kind_open_at_the_size_that_their_header_gives(corpus, folder, count):
    collection = open_path(corpus / folder)
    assert (len(collection.photos), collection.skipped) == (count, {})
    for photo in collection.photos:
        assert collection.picture(photo).shape[:2] == collection.header(photo).size, photo.name


def test_a_narrow_16_bit_image_is_neither_white_nor_black(corpus):
    pixels = read_image(corpus / "awkward-formats/16bit.cropped.tif")
    assert (pixels.min(), pixels.max()) == (0, 255) and 30 < pixels.mean() < 220


@pytest.mark.parametrize(
    ("path", "images", "boxes"),
    [
        ("coco-instances", 16, 196),
        ("coco-keypoints/coco/test_coco.json", 4, 14),
        ("yolo-boxes/config.yaml", 32, 184),
        ("yolo-polygons", 32, 183),
        ("labelme-examples/bbox_detection/data_dataset_voc", 3, 9),
        ("labelme-examples/bbox_detection/data_annotated", 3, 9),
        ("labelme-examples/instance_segmentation/data_dataset_coco", 3, 12),
        ("labelme-examples/instance_segmentation/data_dataset_voc", 3, 12),
        ("labelme-examples/instance_segmentation/data_annotated", 3, 12),
    ],
)
def test_objects_are_all_there_and_inside_their_images(corpus, recwarn, path, images, boxes):
    data = open_dataset(corpus / path)
    found = [(row["bounding_boxes"]["boxes"], row["images"].shape[1::-1]) for row in data]
    assert (len(data), sum(len(each) for each, _ in found), data.skipped) == (images, boxes, {})
    assert all((each >= 0).all() and (each[:, 2:] <= sides).all() for each, sides in found)
    assert not [warning for warning in recwarn if warning.category is UserWarning]


def test_coco_against_its_own_library(corpus):
    reference = COCO(corpus / "coco-instances/instances_train2017_small.json")
    data = open_dataset(corpus / "coco-instances")
    for example, image in zip(data, reference.dataset["images"], strict=True):
        every, found = reference.imgToAnns[image["id"]], example["bounding_boxes"]
        records = [record for record in every if not record["iscrowd"]]
        names = [reference.cats[record["category_id"]]["name"] for record in records]
        assert [data.class_names[label] for label in found["labels"]] == names
        boxes = np.array([record["bbox"] for record in records])
        assert distance(found["boxes"], boxes + np.pad(boxes[:, :2], [(0, 0), (2, 0)])) < 0.01
        rings = example["outlines"]
        assert distance(np.hstack([rings.min(axis=1), rings.max(axis=1)]), found["boxes"]) <= 1
        covered = np.any([reference.annToMask(record) for record in records], axis=0)
        with_crowds = np.any([reference.annToMask(record) for record in every], axis=0)
        mask = example["segmentation_masks"][..., 0]
        assert np.mean(with_crowds != (mask > 0)) < 1e-3
        assert np.mean((with_crowds & ~covered) != (mask == 255)) < 1e-3


def test_a_mirror_swaps_a_coco_persons_joints(corpus):
    folder = corpus / "coco-keypoints"
    names = json.loads((folder / "coco/test_coco.json").read_text())["categories"][0]["keypoints"]
    pairs = [list(pair) for pair in open_path(folder).index.joints.flip_pairs]
    assert [[names[n].split("_")[0] for n in pair] for pair in pairs] == [["left", "right"]] * 8
    batch = tf.nest.map_structure(lambda part: part[None], open_dataset(folder)[0])
    out = augviz.apply(policy(step("horizontal_flip"), flip_pairs=pairs), batch)
    (x, y, seen), eyes = batch["keypoints"][0, 0, names.index("left_eye")], out["keypoints"][0, 0]
    assert distance(eyes[names.index("right_eye")], [640 - x, y, seen]) < 1e-3


def test_masks(corpus):
    voc = open_dataset(corpus / "labelme-examples/instance_segmentation/data_dataset_voc")
    assert set(np.unique(voc[0]["segmentation_masks"])) == {0, 5, 15, 255}
    assert (voc.class_names[5], voc.class_names[15]) == ("bottle", "person")
    paired = open_dataset(corpus / "mask-folders")
    assert (len(paired), paired.class_names[:2]) == (32, ["unlabeled", "person"])
    assert all(row["segmentation_masks"].shape[:2] == row["images"].shape[:2] for row in paired)


def test_zipped_class_folders_with_splits(corpus):
    collection = open_path(corpus / "cifar10-sample/cifar10-sample.zip")
    splits = [photo.split for photo in collection.photos]
    assert (splits.count("train"), splits.count("test"), len(collection.class_names)) == (
        5000,
        2000,
        10,
    )
