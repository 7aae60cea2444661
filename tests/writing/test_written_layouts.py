"""What `augviz write` leaves, as each layout's usual reader sees it."""

import json
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import yaml
from folders import coco, encoded, made, palette_png, voc
from helpers import distance, policy, run_python, step
from one_dog import BLOCK, CORNERS, PHOTO, WITH_A_BOX, WITH_AN_OUTLINE
from PIL import ExifTags, Image
from pycocotools.coco import COCO

from augviz import open_dataset

MOVED, MOVED_BLOCK = [18, 0, 36, 12], np.roll(BLOCK, (-6, 9), (0, 1))
SOURCES = {
    "voc": WITH_A_BOX["voc"],
    "darknet": WITH_A_BOX["darknet"],
    "polygon": WITH_AN_OUTLINE["coco polygon"],
    "runs": WITH_AN_OUTLINE["coco packed"],
}


@pytest.fixture
def written(augviz_command):
    def write(files, layout, *steps):
        steps = steps or [step("translate", x=0.25, y=-0.25)]
        policy(*steps, fill=0, mask_fill=0).save("own.json")
        made(Path("data"), files)
        options = "--policy", "own.json", "--to", layout, "-o", "out", "--format", "png"
        status, _, said = augviz_command("write", "data", *options)
        assert status == 0, said
        return Path("out")

    return write


@pytest.mark.parametrize("source", SOURCES)
def test_coco(written, source):
    out = written(SOURCES[source], "coco")
    reader = COCO(out / "annotations/instances_train.json")
    (image,), (found,) = reader.imgs.values(), reader.anns.values()
    assert found["bbox"] == [18, 0, 18, 12] and reader.cats[found["category_id"]]["name"] == "dog"
    pixels = np.array(Image.open(out / "train" / image["file_name"]))
    assert image["file_name"] == "a_aug0.png" and distance(pixels[:18, 9:], PHOTO[6:, :27]) == 0
    assert found["area"] == pytest.approx(18 * 12, abs=4)
    if source in ("polygon", "runs"):
        assert (reader.annToMask(found) != MOVED_BLOCK).sum() <= 4


@pytest.mark.parametrize("source", SOURCES)
def test_yolo(written, source):
    out = written(SOURCES[source], "yolo")
    label, *numbers = (out / "labels/train/a_aug0.txt").read_text().split()
    settings, points = yaml.safe_load((out / "data.yaml").read_text()), np.float32(numbers)
    assert settings["names"][int(label)] == "dog" and (out / settings["train"]).is_dir()
    if source in ("polygon", "runs"):
        points = points.reshape(-1, 2) * (36, 24)
        assert [*points.min(axis=0), *points.max(axis=0)] == pytest.approx(MOVED, abs=0.01)
    else:
        assert points.tolist() == [0.75, 0.25, 0.5, 0.5]


def test_voc(written):
    root = ElementTree.parse(written(SOURCES["darknet"], "voc") / "Annotations/a_aug0.xml")
    assert [int(each.text) for each in root.find("object/bndbox")] == MOVED
    assert root.findtext("object/name") == "dog" and root.findtext("size/width") == "36"


@pytest.mark.parametrize("value", [255, 3])
def test_masks_keep_their_values(written, value):
    out = written({"images/a.png": PHOTO, "masks/a.png": value * BLOCK}, "masks")
    assert np.array_equal(Image.open(out / "masks/a_aug0.png"), value * MOVED_BLOCK)


@pytest.mark.parametrize("layout", ["yolo", "coco", "voc"])
@pytest.mark.parametrize("source", SOURCES)
def test_augviz_reads_it_back(written, source, layout):
    data = open_dataset(written(SOURCES[source], layout))
    found = data[0]["bounding_boxes"]
    assert (len(data), data.skipped, data.class_names[found["labels"][0]]) == (1, {}, "dog")
    assert found["boxes"].tolist() == [pytest.approx(MOVED, abs=0.01)]


def test_an_outline_is_cut_at_the_edge_and_one_that_left_is_gone(written):
    left = {"segmentation": [[0, 0, 4, 0, 4, 4]]}
    files = {"a.png": PHOTO, "c.json": coco({"segmentation": [[9, 6, 27, 6, 9, 18]]}, left)}
    reader = COCO(
        written(files, "coco", step("translate", x=-0.5)) / "annotations/instances_train.json"
    )
    (found,) = reader.anns.values()
    assert found["bbox"] == [0, 6, 9, 6] and found["area"] == pytest.approx(9 * 6 / 2)


@pytest.mark.parametrize("layout", ["coco", "yolo"])
def test_a_mirror_swaps_left_and_right_joints(written, layout):
    person = {"bbox": [9, 6, 18, 12], "keypoints": [10, 8, 2, 20, 9, 1, 0, 0, 0]}
    labels = coco(person, keypoints=["left_eye", "right_eye", "nose"])
    out = written({"a.png": PHOTO, "c.json": labels}, layout, step("horizontal_flip"))
    (joints,) = open_dataset(out)[0]["keypoints"]
    assert np.allclose(joints, [[16, 9, 1], [26, 8, 2], [0, 0, 0]], atol=0.01)


def test_held_out_labels_keep_their_crowds_and_points(written):
    ring = np.column_stack([18 + 9 * np.cos(t := np.arange(100) / 16), 12 + 6 * np.sin(t)]).round(2)
    crowd = {"segmentation": [CORNERS], "bbox": [9, 6, 18, 12], "iscrowd": 1}
    files = {"train/a.png": PHOTO, "annotations/train.json": coco({"segmentation": [CORNERS]})}
    held = coco({"segmentation": [ring.ravel().tolist()]}, crowd, name="b.png")
    out = written(files | {"val/b.png": PHOTO, "annotations/val.json": held}, "coco")
    found = json.loads((out / "annotations/instances_val.json").read_text())["annotations"]
    assert [each["iscrowd"] for each in found] == [0, 1]
    assert found[0]["segmentation"] == held["annotations"][0]["segmentation"]


def test_coco_keeps_its_category_ids(written):
    reader = COCO(written(SOURCES["polygon"], "coco") / "annotations/instances_train.json")
    assert {own["name"]: id for id, own in reader.cats.items()} == {"cat": 3, "dog": 17}


def test_a_held_out_voc_file_keeps_its_flags(written):
    text = voc().replace("<difficult/>", "<difficult>1</difficult>")
    files = {"JPEGImages/b.png": PHOTO, "Annotations/b.xml": text}
    lists = {"ImageSets/Main/train.txt": "a", "ImageSets/Main/val.txt": "b"}
    assert (
        written(SOURCES["voc"] | files | lists, "voc") / "Annotations/b.xml"
    ).read_text() == text


def test_a_turned_held_out_photo_fits_its_labels_in_a_reader_that_ignores_exif(written):
    (turn := Image.Exif())[ExifTags.Base.Orientation] = 6
    files = {"train/a.png": PHOTO, "annotations/train.json": coco({"bbox": [9, 6, 18, 12]})}
    files |= {"val/b.jpg": encoded(np.dstack([255 * BLOCK] * 3), "JPEG", exif=turn)}
    out = written(
        files | {"annotations/val.json": coco({"bbox": [9, 6, 18, 12]}, name="b.jpg")}, "coco"
    )
    reader = COCO(out / "annotations/instances_val.json")
    (image,), (found,) = reader.imgs.values(), reader.anns.values()
    x, y, width, height = map(int, found["bbox"])
    assert (
        np.array(Image.open(out / "val" / image["file_name"]))[y:, x:][:height, :width].min() > 200
    )


READERS = """
from torchvision import datasets
assert datasets.ImageFolder("classes").classes == ["cat", "dog"]
root = {"root": ".", "image_set": "train"}
(found,) = datasets.VOCDetection(**root)[0][1]["annotation"]["object"]
assert found["bndbox"]["xmin"] == "9"
assert datasets.VOCSegmentation(**root)[0][1].getextrema() == (0, 2)
"""


def test_torchvision_reads_it(augviz_command, peers, tmp_path):
    made(Path("pets"), {"cat/a.png": PHOTO, "dog/a.png": PHOTO})
    made(
        Path("voc"),
        WITH_AN_OUTLINE["voc objects"] | {"SegmentationClass/a.png": palette_png(2 * BLOCK)},
    )
    for data, out in (("pets", "classes"), ("voc", "VOCdevkit/VOC2012")):
        assert augviz_command("write", data, "--policy", "invert.json", "-o", out)[0] == 0
    run_python(READERS, tmp_path, peers)
