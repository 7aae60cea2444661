"""The workloads in Albumentations."""

import albumentations as A
import cv2
import numpy as np
from recipes import Recipe
from workloads import detection_labels, labels, ops_of

cv2.setNumThreads(1)


_WARP = {"fill": 128, "fill_mask": 255, "p": 1}


def layers(side):
    m, blend = 9 / 30, (1 - 0.9 * 9 / 30, 1 + 0.9 * 9 / 30)
    shear, shift = np.degrees(np.arctan(0.3 * m)), int(m * side * 150 / 331)
    # The nearest twin of each of torchvision's 14 ops, by its cheapest route.
    table = [
        A.NoOp(p=1),
        A.Rotate((-30 * m, 30 * m), **_WARP),
        A.Affine(shear={"x": (-shear, shear), "y": (0, 0)}, **_WARP),
        A.Affine(shear={"x": (0, 0), "y": (-shear, shear)}, **_WARP),
        A.Affine(translate_px={"x": (-shift, shift), "y": (0, 0)}, **_WARP),
        A.Affine(translate_px={"x": (0, 0), "y": (-shift, shift)}, **_WARP),
        A.RandomBrightnessContrast(0, 0.9 * m, p=1),
        A.ColorJitter((1, 1), (1, 1), blend, (0, 0), p=1),
        A.ColorJitter((1, 1), blend, (1, 1), (0, 0), p=1),
        A.Sharpen((0.9 * m, 0.9 * m), (1, 1), p=1),
        A.Posterize(7, p=1),
        A.Solarize((1 - m, 1 - m), p=1),
        A.AutoContrast(method="pil", p=1),
        A.Equalize(p=1),
    ]
    return [A.OneOf(table, p=1)] * 2


def workload(name, images):
    side, ops = images.shape[1], ops_of(name)
    geometry = [
        A.HorizontalFlip(p=0.5),
        A.Rotate((-15, 15), **_WARP),
        A.RandomResizedCrop((side, side), scale=(0.36, 1), ratio=(1, 1), p=0.8),
    ]
    steps = geometry * ("crop" in ops) + layers(side) * ("rand_augment" in ops)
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


def detection(_, images):
    size, labelled = images.shape[1:3], zip(images, *detection_labels(len(images)), strict=True)
    rows = [dict(zip(("image", "bboxes", "classes"), row, strict=True)) for row in labelled]
    steps = [A.Mosaic((2, 2), size, size, p=1), A.HueSaturationValue(p=1), A.HorizontalFlip()]
    transform = A.Compose(steps, A.BboxParams("pascal_voc", ["classes"]), seed=0)

    def run():
        done = [
            transform(**row, mosaic_metadata=[rows[n - back] for back in (1, 2, 3)])
            for n, row in enumerate(rows)
        ]
        return np.stack([each["image"] for each in done]), done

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


def recipe(seed, images):
    steps = [getattr(A, name)(**given) for name, given in Recipe.drawn(seed).twins()]
    transform = A.Compose(steps, seed=0)
    if len(images) == 1:
        return lambda: transform(image=images[0])["image"]
    return lambda: np.stack([transform(image=image)["image"] for image in images])
