"""One photo of one dog, labelled in every layout."""

import numpy as np
from folders import coco, made, palette_png, voc
from helpers import photos
from pycocotools import mask as run_lengths

from augviz import open_dataset

PHOTO, BOX = photos()[0], [9, 6, 27, 18]
CORNERS = [9, 6, 27, 6, 27, 18, 9, 18]
BLOCK = np.zeros((24, 36), np.uint8)
BLOCK[6:18, 9:27] = 1
YAML = "path: ../elsewhere\nval: images/val\nnames:\n  0: no\n  1: dog\n"
_PACKED = run_lengths.encode(np.asfortranarray(BLOCK))["counts"].decode()
_RUNS = [9 * 24 + 6, *[12, 12] * 17, 12, 6 + 9 * 24]
_SHAPE = {"label": "dog", "points": np.reshape(CORNERS, (4, 2)).tolist(), "shape_type": "polygon"}

WITH_A_BOX = {
    "coco": {"val/a.png": PHOTO, "annotations/instances.json": coco({"bbox": [9, 6, 18, 12]})},
    "coco from Windows": {
        "img/A.PNG": PHOTO,
        "c.json": coco({"bbox": ["9", 6, 18, 12]}, name="C:\\data\\img\\a.png"),
    },
    "voc": {"JPEGImages/a.png": PHOTO, "Annotations/a.xml": voc()},
    "voc in capitals": {"a.png": PHOTO, "a.XML": "\ufeff" + voc().upper().replace("DOG", "dog")},
    "yolo": {"images/val/a.png": PHOTO, "labels/val/a.txt": "1 .5 .5 .5 .5", "data.yaml": YAML},
    "darknet": {"a.png": PHOTO, "a.txt": "\r\n1\t.5 .5 .5 .5 0.9\r\n", "classes.txt": "cat\r\ndog"},
}
WITH_AN_OUTLINE = {
    "coco polygon": {"a.png": PHOTO, "c.json": coco({"segmentation": [CORNERS]})},
    "coco runs": {
        "a.png": PHOTO,
        "c.json": coco({"segmentation": {"size": [24, 36], "counts": _RUNS}}),
    },
    "coco packed": {
        "a.png": PHOTO,
        "c.json": coco({"segmentation": {"size": [24, 36], "counts": _PACKED}}),
    },
    "yolo polygon": {
        "images/val/a.png": PHOTO,
        "labels/val/a.txt": "1 .25 .25 .75 .25 .75 .75 .25 .75",
        "data.yaml": YAML,
    },
    "labelme": {
        "a.png": PHOTO,
        "a.json": {"shapes": [_SHAPE], "imageHeight": 24, "imageWidth": 36},
    },
    "voc objects": {
        "JPEGImages/a.png": PHOTO,
        "SegmentationClass/a.png": palette_png(2 * BLOCK),
        "SegmentationObject/a.png": palette_png(BLOCK),
        "class_names.txt": "background\ncat\ndog\n",
    },
}


def the_only_example(root, files, **options):
    data = open_dataset(made(root, files), **options)
    assert (len(data), data.skipped) == (1, {})
    return data[0], data.class_names
