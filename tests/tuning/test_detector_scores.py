"""A user's detector and segmenter, which find whatever is bright."""

import json
from pathlib import Path

import numpy as np
import pytest
from folders import made, voc

MODELS = """
import numpy as np

def segment(images):
    return (images.mean(3) > 127).astype(int)

def half(images):
    masks = segment(images)
    masks[:, 1::2] = 0
    return masks

def detect(images):
    found = []
    for mask in segment(images):
        y, x = np.nonzero(mask) if mask.any() else (np.zeros(1), np.zeros(1))
        box = [x.min(), y.min(), x.max() + 1, y.max() + 1]
        found.append({"boxes": np.array([box]), "scores": np.ones(1), "labels": np.zeros(1)})
    return found

def blind(images):
    return np.zeros(images.shape[:3])
"""


@pytest.fixture
def probe(augviz_command, tmp_path):
    """Each image has a bright block of 8 by 12, in a place of its own."""
    Path("net.py").write_text(MODELS)
    for number in range(15):
        block = np.zeros((24, 36), np.uint8)
        block[number : number + 8, number : number + 12] = 1
        photo, box = np.dstack([40 + 180 * block] * 3), (number, number, number + 12, number + 8)
        made(tmp_path / "boxes", {f"{number}.png": photo, f"{number}.xml": voc(box)})
        made(tmp_path / "masks", {f"images/{number}.png": photo, f"masks/{number}.png": block})

    def run(data, function):
        given = f"--model=net.py:{function}", "--policy=none", "--op=vertical_flip", "--op=invert"
        status, out, err = augviz_command("probe", data, *given, "--json")
        return err if status else json.loads(out)

    return run


@pytest.mark.parametrize(
    ("data", "function", "metric"), [("boxes", "detect", "mAP"), ("masks", "segment", "mIoU")]
)
def test_labels_follow_a_flip_and_the_model_fails_on_negatives(probe, data, function, metric):
    found = probe(data, function)
    assert (found["metric"], found["accuracy"]) == (metric, pytest.approx(1))
    assert found["ops"] == {"vertical_flip": [1], "invert": [0]}
    assert (found["not_robust"], found["harmful"]) == (["invert"], [])


def test_map_counts_no_detection_within_a_crowd(probe, tmp_path):
    """In the odd images, the block is a crowd."""
    images = [{"id": n, "file_name": f"{n}.png"} for n in range(15)]
    blocks = [
        {"image_id": n, "category_id": 1, "bbox": [n, n, 12, 8], "iscrowd": n % 2}
        for n in range(15)
    ]
    labels = {"images": images, "annotations": blocks, "categories": [{"id": 1, "name": "dog"}]}
    made(tmp_path / "boxes", {"labels.json": labels})
    found = probe("boxes", "detect")
    assert (found["accuracy"], found["ops"]["vertical_flip"]) == (pytest.approx(1), [1])


def test_miou_is_the_mean_of_each_classs_overlap(probe):
    assert probe("masks", "half")["accuracy"] == pytest.approx((48 / 96 + 768 / (768 + 48)) / 2)


def test_a_model_that_finds_nothing_or_another_kind_of_label_is_refused(probe):
    assert "no better than guessing" in probe("masks", "blind")
    assert "seems to give boxes, and the dataset has none" in probe("masks", "detect")
