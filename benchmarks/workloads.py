"""The workloads, for augviz and for Albumentations."""

import numpy as np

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


def albumentations_workload(name):
    """A function from a batch to a batch that does the same work as `STEPS[name]`."""
    import albumentations as A
    import cv2

    cv2.setNumThreads(1)
    m, blend = 9 / 30, (1 - 0.9 * 9 / 30, 1 + 0.9 * 9 / 30)
    shear, shift = np.degrees(np.arctan(0.3 * m)), int(m * SIDE * 150 / 331)
    warp = {"fill": 128, "fill_mask": 255, "p": 1}
    geometry = [
        A.HorizontalFlip(p=0.5),
        A.Rotate((-15, 15), **warp),
        A.RandomResizedCrop((SIDE, SIDE), scale=(0.36, 1), ratio=(1, 1), p=0.8),
    ]
    # The nearest twin of each of torchvision's 14 ops, by its cheapest route.
    table = [
        A.NoOp(p=1),
        A.Rotate((-30 * m, 30 * m), **warp),
        A.Affine(shear={"x": (-shear, shear), "y": (0, 0)}, **warp),
        A.Affine(shear={"x": (0, 0), "y": (-shear, shear)}, **warp),
        A.Affine(translate_px={"x": (-shift, shift), "y": (0, 0)}, **warp),
        A.Affine(translate_px={"x": (0, 0), "y": (-shift, shift)}, **warp),
        A.RandomBrightnessContrast(0, 0.9 * m, p=1),
        A.ColorJitter((1, 1), (1, 1), blend, (0, 0), p=1),
        A.ColorJitter((1, 1), blend, (1, 1), (0, 0), p=1),
        A.Sharpen((0.9 * m, 0.9 * m), (1, 1), p=1),
        A.Posterize(7, p=1),
        A.Solarize((1 - m, 1 - m), p=1),
        A.AutoContrast(method="pil", p=1),
        A.Equalize(p=1),
    ]
    ops = [step["op"] for step in STEPS[name]]
    layers = [A.OneOf(table, p=1)] * 2
    steps = geometry * ("crop" in ops) + layers * ("rand_augment" in ops)
    if name.endswith("_labels"):
        return _with_labels(A.Compose(steps, A.BboxParams("pascal_voc", ["classes"]), seed=0))
    transform, rng = A.Compose(steps, seed=0), np.random.default_rng(0)

    def run(batch):
        images = [transform(image=image)["image"] for image in batch]
        if "mixup" in ops:
            shares = rng.beta(4, 4, len(images))
            images = [
                cv2.addWeighted(images[i], share, images[i - 1], 1 - share, 0)
                for i, share in enumerate(shares)
            ]
        return np.stack(images)

    return run


def _with_labels(transform):
    given = list(zip(*labels(), strict=True))

    def run(batch):
        rows = [
            transform(image=image, bboxes=boxes, classes=classes, mask=mask)
            for image, (boxes, classes, mask) in zip(batch, given, strict=True)
        ]
        return [np.stack([row[key] for row in rows]) for key in ("image", "mask")], rows

    return run
