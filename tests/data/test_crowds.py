"""Crowds are not trained on and have no label in masks. Pictures show them, mAP ignores them."""

import numpy as np
import pytest
import tensorflow as tf
from folders import coco, encoded, made, voc
from helpers import distance, grid_of, policy, step
from one_dog import BLOCK, BOX, CORNERS, PHOTO, cvat, the_only_example
from pycocotools import mask as run_lengths

from augviz.data.loading.crowds import crowd_pixels, with_crowd_boxes
from augviz.data.loading.previews import load_samples
from augviz.data.samples import Fitting, stacked
from augviz.data.sources.opening import open_path
from augviz.pictures.grid import View
from augviz.pictures.sheet import overlaid
from augviz.sizes import Size
from augviz.tuning.probe.detector_scores import DetectorScorer
from augviz.tuning.splits.splits import Split

CROWD = np.zeros((24, 36), np.uint8)
CROWD[:12, :12] = 1
RUNS = {"size": [24, 36], "counts": run_lengths.encode(np.asfortranarray(CROWD))["counts"].decode()}
DOG = {"bbox": [9, 6, 18, 12], "segmentation": [CORNERS], "keypoints": [10, 10, 2], "iscrowd": 0}
DOGS = {"bbox": [0, 0, 12, 12], "segmentation": RUNS, "keypoints": [0, 0, 0], "iscrowd": 1}
COCO = {"a.png": PHOTO, "c.json": coco(DOGS, DOG)}


def record():
    sides = {"xmin": [0, 0.25], "ymin": [0, 0.25], "xmax": [1 / 3, 0.75], "ymax": [0.5, 0.75]}
    features = {f"image/object/bbox/{k}": {"float_list": {"value": v}} for k, v in sides.items()}
    features["image/object/is_crowd"] = {"int64_list": {"value": [1, 0]}}
    features["image/encoded"] = {"bytes_list": {"value": [encoded(PHOTO)]}}
    return tf.train.Example(features={"feature": features}).SerializeToString()


_MANY = voc((0, 0, 12, 12)).replace("<difficult/>", "<iscrowd>1</iscrowd>").split("</size>")[1]
_RECTANGLE = {"label": "dog", "shape_type": "rectangle"}
OTHERS = {
    "coco": {"c.json": coco({"bbox": [0, 0, 12, 12], "iscrowd": True}, {"bbox": [9, 6, 18, 12]})},
    "cvat": {
        "annotations.xml": cvat(
            '<box label="dog" xtl="0" ytl="0" xbr="12" ybr="12">'
            '<attribute name="is_crowd">true</attribute></box>',
            '<box label="dog" xtl="9" ytl="6" xbr="27" ybr="18">'
            '<attribute name="is_crowd">false</attribute></box>',
        )
    },
    "voc": {"a.xml": voc().replace("</annotation>", _MANY)},
    "open images": {
        "t.csv": "ImageID,LabelName,XMin,YMin,XMax,YMax,IsGroupOf\n"
        "a,dog,0,0,12,12,1\na,dog,9,6,27,18,0"
    },
    "jsonl": {
        "m.jsonl": {
            "file_name": "a.png",
            "objects": [{"bbox": [9, 6, 18, 12]}, {"bbox": [0, 0, 12, 12], "iscrowd": 1}],
        }
    },
    "labelme": {
        "a.json": {
            "shapes": [
                _RECTANGLE | {"points": [[0, 0], [12, 12]], "flags": {"iscrowd": True}},
                _RECTANGLE | {"points": [[9, 6], [27, 18]]},
            ]
        }
    },
}


def test_a_crowd_is_in_no_target_and_its_pixels_are_unlabelled(tmp_path):
    example, _ = the_only_example(tmp_path, COCO)
    assert example["bounding_boxes"]["boxes"].tolist() == [BOX]
    assert len(example["outlines"]) == len(example["keypoints"]) == 1
    assert np.array_equal(example["segmentation_masks"][..., 0], np.where(BLOCK, 2, 255 * CROWD))


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("layout", [*OTHERS, "tfrecords"])
def test_each_layouts_flag(tmp_path, layout):
    if layout == "tfrecords":
        with tf.io.TFRecordWriter(str(tmp_path / "a.tfrecord")) as writer:
            writer.write(record())
    files = {"a.png": PHOTO} | OTHERS[layout] if layout in OTHERS else {}
    assert the_only_example(tmp_path, files)[0]["bounding_boxes"]["boxes"].tolist() == [BOX]
    collection = open_path(tmp_path)
    ((_, pixels),) = crowd_pixels(collection, photo := collection.photos[0])
    assert np.array_equal(pixels, CROWD) and len(photo.objects) == 1


def test_a_panoptic_crowd(tmp_path):
    segments = [{"id": 1, "category_id": 17, "iscrowd": 1}, {"id": 2, "category_id": 17}]
    ids = np.where(BLOCK, 2, CROWD).astype(np.uint8)
    labels = coco({"file_name": "a.png", "segments_info": segments}, name="a.jpg")
    files = {"panoptic.json": labels, "panoptic/a.png": np.dstack([ids, 0 * ids, 0 * ids])}
    example, _ = the_only_example(tmp_path, files | {"images/a.jpg": PHOTO})
    assert example["bounding_boxes"]["boxes"].tolist() == [BOX]
    assert np.array_equal(example["segmentation_masks"][..., 0], np.where(BLOCK, 1, 255))


@pytest.mark.parametrize("masks", [[DOGS | {"attributes": {"occluded": False}}], [DOGS] * 10])
def test_tools_that_flag_every_mask_keep_their_objects(tmp_path, masks):
    example, _ = the_only_example(tmp_path, {"a.png": PHOTO, "c.json": coco(*masks)})
    assert len(example["bounding_boxes"]["boxes"]) == len(masks)


def test_a_grid_shows_a_crowd_where_its_pixels_go(tmp_path):
    chosen = policy(step("horizontal_flip"), size=[24, 36], flip_pairs=[])
    view = View(layers=frozenset({"boxes"}))
    grid = grid_of(chosen, open_path(made(tmp_path, COCO)), view)
    for shown, box in [(grid.sources(), [0, 0, 12, 12]), (grid.augment(), [24, 0, 36, 12])]:
        ((crowd, dog),) = shown.overlay.shapes
        assert (crowd.name, crowd.is_crowd, dog.is_crowd) == ("dog (crowd)", True, False)
        assert distance(crowd.box, box) == 0
        assert any("crowd" in key for key in shown.overlay.legend)
        drawn = overlaid(np.full_like(shown.images, 255), shown.overlay, 1, boxes=True)
        assert drawn[0, 3, box[0] + 6].max() < 255 == drawn[0, 22, 18].min()


class Detector:
    """A detector that scores two dogs in the crowd highest, and the single dog after them."""

    class given:
        classes = ()

    def __call__(self, images):
        boxes = np.array([[0, 0, 4, 4], [5, 1, 9, 5], BOX])
        found = {"boxes": boxes, "scores": np.array([0.9, 0.8, 0.7]), "labels": np.ones(3)}
        yield [found] * len(images), len(images)


def test_map_counts_no_detection_within_a_crowd(tmp_path):
    collection, fitting = open_path(made(tmp_path, COCO)), Fitting(Size(24, 36), "pad")
    (photo,) = collection.photos
    (sample,) = load_samples(collection, [photo], fitting, {"boxes"}).samples

    def measure(own):
        images, labels = stacked([own] * 5)
        part = Split(images, np.zeros(5), np.arange(5), labels.as_keys({"boxes"}))
        return DetectorScorer(Detector(), part, collection.naming)

    assert measure(sample).baseline.score == pytest.approx(1 / 3)
    spared = measure(with_crowd_boxes(collection, photo, sample, fitting))
    assert spared.baseline.score == pytest.approx(1)
    assert not spared(policy(step("invert"), size=[24, 36], num_classes=2)).failures
