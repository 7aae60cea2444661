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
_REGION = {"x": 25, "y": 25, "width": 50, "height": 50, "rectanglelabels": ["dog"]}


def cvat(*shapes):
    labels = "".join(f"<label><name>{name}</name></label>" for name in ("zebra", "dog"))
    image = f'<image name="a.png" width="36" height="24">{"".join(shapes)}</image>'
    return f"<annotations><meta><job><labels>{labels}</labels></job></meta>{image}</annotations>"


def label_studio(*values, image="/data/upload/3/0a1b2c3d-a.png", **task):
    results = [{"original_width": 36, "original_height": 24, "value": value} for value in values]
    return [{"data": {"image": image}, "annotations": [{"result": results}], **task}]


def _table(text):
    return {"a.png": PHOTO, "t.csv": text}


WITH_A_BOX = {
    "cvat": {
        "images/a.png": PHOTO,
        "annotations.xml": cvat('<box label="dog" xtl="9" ytl="6" xbr="27" ybr="18"/>'),
    },
    "cvat video": {
        "images/frame_000007.png": PHOTO,
        "annotations.xml": '<annotations><track label="dog"><box frame="7" xtl="9" ytl="6" '
        'xbr="27" ybr="18"/><box frame="8" outside="1"/></track></annotations>',
    },
    "label studio": {"images/a.png": PHOTO, "project.json": label_studio(_REGION)},
    "label studio, short": {
        "my photos/a.png": PHOTO,
        "p.json": [
            {
                "image": "/data/local-files/?d=my%20photos/a.png",
                "annotation_id": 1,
                "label": [_REGION | {"original_width": 36, "original_height": 24}],
            }
        ],
    },
    "csv corners": _table(
        "filename,width,height,class,xmin,ymin,xmax,ymax\na.png,36,24,dog,9,6,27,18"
    ),
    "csv sides": _table(
        "label_name;bbox_x;bbox_y;bbox_width;bbox_height;image_name\ndog;9,0;6;18;12;a.png"
    ),
    "csv shares": _table("ImageID,LabelName,XMin,XMax,YMin,YMax\na,dog,.25,.75,.25,.75"),
    "csv centres": _table("image,class,cx,cy,w,h\na.png,dog,18,12,18,12"),
    "csv list": _table('image_id,label,bbox\na,dog,"[9.0, 6.0, 18.0, 12.0]"'),
    "csv with no header": _table("a.png,9,6,27,18,dog"),
    "jsonl": {
        "a.png": PHOTO,
        "metadata.jsonl": {
            "file_name": "a.png",
            "objects": {"bbox": [[9, 6, 18, 12]], "categories": ["dog"]},
        },
    },
    "coco dragged backwards": {"a.png": PHOTO, "c.json": coco({"bbox": [27, 18, -18, -12]})},
    "coco from Label Studio": {
        "images/a.png": PHOTO,
        "result.json": coco({"bbox": [9, 6, 18, 12]}, name="../../media/upload/4/0a1b2c3d-a.png"),
    },
    "yolo with commas": {"a.png": PHOTO, "a.txt": "1 0,5 0,5 0,5 0,5", "_d.labels": "cat\ndog"},
    "yolo tracked": {"a.png": PHOTO, "a.txt": "0 .5 .5 .5 .5 .83 1", "classes.txt": "dog"},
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
    "cvat polygon": {
        "a.png": PHOTO,
        "annotations.xml": cvat('<polygon label="dog" points="9,6;27,6;27,18;9,18"/>'),
    },
    "cvat mask": {
        "a.png": PHOTO,
        "annotations.xml": cvat(
            '<mask label="dog" rle="18, 216" left="9" top="5" width="18" height="13"/>'
        ),
    },
    "label studio polygon": {
        "a.png": PHOTO,
        "p.json": label_studio(
            {"points": [[25, 25], [75, 25], [75, 75], [25, 75]], "polygonlabels": ["dog"]}
        ),
    },
    "dota": {
        "images/a.png": PHOTO,
        "labelTxt/a.txt": "imagesource:GoogleEarth\ngsd:0.1\n9 6 27 6 27 18 9 18 dog 0",
    },
    "yolo polygon, scored": {
        "a.png": PHOTO,
        "a.txt": "0 .25 .25 .75 .25 .75 .75 .25 .75 .9",
        "classes.txt": "dog",
    },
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
