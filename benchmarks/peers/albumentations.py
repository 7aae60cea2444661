"""The workloads in Albumentations."""

import albumentations as A
import cv2
import numpy as np
from workloads import labels, ops_of

cv2.setNumThreads(1)


def workload(name, images):
    side = images.shape[1]
    m, blend = 9 / 30, (1 - 0.9 * 9 / 30, 1 + 0.9 * 9 / 30)
    shear, shift = np.degrees(np.arctan(0.3 * m)), int(m * side * 150 / 331)
    warp = {"fill": 128, "fill_mask": 255, "p": 1}
    geometry = [
        A.HorizontalFlip(p=0.5),
        A.Rotate((-15, 15), **warp),
        A.RandomResizedCrop((side, side), scale=(0.36, 1), ratio=(1, 1), p=0.8),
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
    ops = ops_of(name)
    layers = [A.OneOf(table, p=1)] * 2
    steps = geometry * ("crop" in ops) + layers * ("rand_augment" in ops)
    if name.endswith("_labels"):
        return _with_labels(
            A.Compose(steps, A.BboxParams("pascal_voc", ["classes"]), seed=0), images
        )
    transform, rng = A.Compose(steps, seed=0), np.random.default_rng(0)

    def run():
        done = [transform(image=image)["image"] for image in images]
        if "mixup" in ops:
            shares = enumerate(rng.beta(4, 4, len(done)))
            done = [cv2.addWeighted(done[n], own, done[n - 1], 1 - own, 0) for n, own in shares]
        return np.stack(done)

    return run


def _with_labels(transform, images):
    given = list(zip(*labels(), strict=True))

    def run():
        rows = [
            transform(image=image, bboxes=boxes, classes=classes, mask=mask)
            for image, (boxes, classes, mask) in zip(images, given, strict=True)
        ]
        return [np.stack([row[key] for row in rows]) for key in ("image", "mask")], rows

    return run
