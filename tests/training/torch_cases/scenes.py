"""Pictures whose labels can be read off their pixels, and policies for them."""

from pathlib import Path

import numpy as np
import torch
from folders import made
from PIL import Image

import augviz

PHOTOS = np.random.default_rng(0).integers(256, size=(20, 12, 16, 3), dtype=np.uint8)
HEIGHT, WIDTH = 40, 60
BOXES = np.array([[4, 6, 24, 20], [14, 12, 34, 36], [48, 2, 58, 10]])
"""The first two overlap."""
MIRRORED = np.array([[36, 6, 56, 20], [26, 12, 46, 36], [2, 2, 12, 10]])


def policy(*steps, **settings):
    steps = [{"op": step} if isinstance(step, str) else step for step in steps]
    return augviz.Policy.preset("none", steps=steps, **settings)


NONE, FLIP = policy(), policy("horizontal_flip")
TURN = policy({"op": "rotate", "degrees": [-170, 170]})
MIX = policy({"op": "mixup", "alpha": 4})


def masks_of(boxes=BOXES):
    masks = np.zeros((len(boxes), HEIGHT, WIDTH), np.uint8)
    for mask, (left, top, right, bottom) in zip(masks, boxes, strict=True):
        mask[top:bottom, left:right] = 1
    return masks


def painted(numbers=(0, 1, 2)):
    """Channel n is white on object n, and black elsewhere."""
    shown = np.isin(range(3), numbers)[:, None, None]
    return Image.fromarray(np.uint8(masks_of() * shown * 255).transpose(1, 2, 0))


def target(numbers=(0, 1, 2)):
    """As in torchvision's tutorial. Object n has the class n + 1."""
    numbers = np.array(numbers, int)
    boxes = torch.tensor(BOXES[numbers], dtype=torch.float32)
    return {
        "boxes": boxes,
        "labels": torch.tensor(numbers + 1),
        "masks": torch.tensor(masks_of()[numbers]),
        "area": (boxes[:, 2:] - boxes[:, :2]).prod(1),
        "iscrowd": torch.zeros(len(numbers), dtype=torch.int64),
        "image_id": torch.tensor([77]),
    }


def annotations(numbers=(0, 1, 2), first_id=1, **more):
    def one(number, left, top, right, bottom):
        return {
            "bbox": [left, top, right - left, bottom - top],
            "category_id": number + first_id,
            "segmentation": [[left, top, right, top, right, bottom, left, bottom]],
            "area": (right - left) * (bottom - top),
            "iscrowd": 0,
            **more,
        }

    return [one(number, *BOXES[number].tolist()) for number in numbers]


def coco_file(contents, first_id=1):
    """An image for each tuple of objects, with the ids from 100."""
    listed = [annotations(own, first_id, image_id=100 + n) for n, own in enumerate(contents)]
    sides = {"height": HEIGHT, "width": WIDTH}
    document = {
        "images": [{"id": 100 + n, "file_name": f"{n}.png", **sides} for n in range(len(contents))],
        "categories": [{"id": n + first_id, "name": name} for n, name in enumerate("rgb")],
        "annotations": [a | {"id": n} for n, a in enumerate(a for own in listed for a in own)],
    }
    files = {f"{n}.png": np.asarray(painted(own)) for n, own in enumerate(contents)}
    made(Path(), files | {"coco.json": document})
    return document


def saved(names):
    made(Path(), dict(zip(names, PHOTOS, strict=False)))


def pictures(samples):
    return {each.numpy().tobytes() for each in samples}


def is_unchanged(image, photo):
    return np.array_equal(image.permute(1, 2, 0), photo)


def same(one, other):
    np.testing.assert_allclose(np.asarray(one, float), np.asarray(other, float), atol=1e-4)
    assert np.shape(one) == np.shape(other), (np.shape(one), np.shape(other))
