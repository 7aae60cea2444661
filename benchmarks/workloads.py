"""The workloads and their images."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

BATCH, SIDE = 64, 224

_GEOMETRY = [
    {"op": "horizontal_flip", "p": 0.5},
    {"op": "rotate", "degrees": [-15, 15]},
    {"op": "crop", "p": 0.8, "side": [0.6, 1.0]},
]
_RAND_AUGMENT = {"op": "rand_augment", "num_layers": 2, "magnitude": 9, "table": "torchvision"}
_MIXUP = {"op": "mixup", "alpha": 4}

STEPS = {
    "affine_mixup": [*_GEOMETRY, _MIXUP],
    "randaugment": [_RAND_AUGMENT],
    "full": [*_GEOMETRY, _RAND_AUGMENT, _MIXUP],
    "affine_labels": _GEOMETRY,
    "full_labels": [*_GEOMETRY, _RAND_AUGMENT],
}
DETECTION_SIDE = 640
DETECTION = [{"op": "mosaic"}, {"op": "hsv_jitter"}, {"op": "horizontal_flip", "p": 0.5}]
MAIN = ("affine_mixup", "randaugment", "full")
OBJECTS = 8


def labels():
    """For the workloads that have them: boxes [B, N, 4], their classes, and a mask of them."""
    rng = np.random.default_rng(0)
    corners = rng.uniform(0, SIDE / 2, (BATCH, OBJECTS, 2))
    boxes = np.dstack([corners, corners + rng.uniform(20, SIDE / 2, corners.shape)])
    classes = rng.integers(1, 80, (BATCH, OBJECTS))
    masks = np.zeros((BATCH, SIDE, SIDE), np.uint8)
    for row, number in np.ndindex(classes.shape):
        left, top, right, bottom = boxes[row, number].astype(int)
        masks[row, top:bottom, left:right] = classes[row, number]
    return boxes.astype(np.float32), classes, masks


def detection_labels(rows):
    boxes, classes, _ = labels()
    return boxes[:rows] * np.float32(DETECTION_SIDE / SIDE), classes[:rows]


def ops_of(name):
    return [step["op"] for step in STEPS[name]]


def photos(side=SIDE, rows=BATCH):
    """With Pillow alone, so that another checkout of augviz gets the same ones."""
    files = sorted((Path(__file__).parents[1] / "sample_images").glob("*.jpg"))
    images = np.stack(
        [ImageOps.fit(Image.open(file).convert("RGB"), (side, side)) for file in files]
    )
    return images[np.arange(rows) % len(images)]


def check_pixels(where, output, expected):
    """`expected` is the CPU's, from row 1 on: row 0 mixes with the last, and so with the batch."""
    off = np.abs(output[1 : 1 + len(expected)].astype(int) - expected)
    # A level's difference after one op can cross a threshold of the next.
    far = (off > 1).mean()
    print(f"{where}: {(off > 0).mean():.4%} of values differ from the CPU's, {far:.4%} by over 1")
    if far > 0.001:
        raise SystemExit("The pixels are wrong, so they are not timed.")
