"""Recipes of common ops, drawn at random. Each is known by the seed that draws it."""

from typing import NamedTuple

import numpy as np

_FILL = {"fill": 128}
STEPS = {
    "horizontal_flip": ({}, "HorizontalFlip", {}),
    "vertical_flip": ({}, "VerticalFlip", {}),
    "rotate90": ({}, "RandomRotate90", {}),
    "rotate": ({"degrees": [-30, 30]}, "Rotate", {"limit": 30, **_FILL}),
    "affine": (
        {"scale": [0.8, 1.2], "degrees": [-15, 15], "x": [-0.1, 0.1], "y": [-0.1, 0.1]},
        "Affine",
        {"scale": (0.8, 1.2), "rotate": (-15, 15), "translate_percent": (-0.1, 0.1), **_FILL},
    ),
    "perspective": ({"distortion_scale": 0.2}, "Perspective", _FILL),
    "grid_distortion": ({}, "GridDistortion", _FILL),
    "elastic": ({}, "ElasticTransform", {"alpha": 150, "sigma": 12, **_FILL}),
    "levels": ({}, "RandomBrightnessContrast", {}),
    "gamma": ({}, "RandomGamma", {}),
    "enhance": ({}, "ColorJitter", {}),
    "hsv_jitter": ({}, "HueSaturationValue", {}),
    "rgb_shift": ({}, "RGBShift", {}),
    "grayscale": ({}, "ToGray", {}),
    "clahe": ({}, "CLAHE", {}),
    "equalize": ({}, "Equalize", {}),
    "posterize": ({}, "Posterize", {}),
    "solarize": ({}, "Solarize", {}),
    "sharpness": ({"factor": [1.2, 2]}, "Sharpen", {}),
    "blur": ({}, "GaussianBlur", {"sigma_limit": (0.1, 2)}),
    "motion_blur": ({}, "MotionBlur", {"blur_limit": (3, 9)}),
    "median_blur": ({}, "MedianBlur", {"blur_limit": (3, 5)}),
    "noise": ({}, "GaussNoise", {"std_range": (0, 0.1)}),
    "downscale": ({}, "Downscale", {"scale_range": (0.25, 0.5)}),
    "jpeg_compression": ({}, "ImageCompression", {"quality_range": (30, 90)}),
    "coarse_dropout": ({}, "CoarseDropout", {"num_holes_range": (1, 8)}),
    "random_erasing": ({}, "Erasing", {}),
}
"""For each op its values, and its twin in Albumentations with that one's arguments."""


class Recipe(NamedTuple):
    steps: list[tuple[str, float]]
    """Each op with its chance, in the order in which people usually write them."""
    first: str
    """What brings a photo of one and a half times the side to size, if anything."""
    normalizes: bool
    side: int
    rows: int

    @classmethod
    def drawn(cls, seed):
        rng = np.random.default_rng(seed)
        chosen = np.sort(rng.choice(len(STEPS), rng.integers(2, 7), replace=False))
        steps = [(list(STEPS)[n], float(rng.choice([0.3, 0.5, 0.5, 1]))) for n in chosen]
        side = int(32 * 64 ** rng.random())
        rows = min(int(2 ** rng.uniform(0, 8.5) if rng.random() < 0.8 else 1), 2**24 // side**2)
        first = str(rng.choice(["", "", "resized_crop", "resize", "random_crop"]))
        return cls(steps, first, bool(rng.random() < 0.4), side, max(rows, 1))

    @property
    def source_side(self):
        return self.side * 3 // 2 if self.first else self.side

    def policy(self):
        size = [self.side] * 2
        sized = {} if self.first == "resized_crop" else {"size": size}
        steps = [{"op": self.first, **sized}] * bool(self.first)
        steps += [{"op": op, "p": p, **STEPS[op][0]} for op, p in self.steps]
        scaling = {"normalize": {"mean": [0.485, 0.456, 0.406], "std": [0.229, 0.224, 0.225]}}
        return {"version": 3, "size": size, "steps": steps} | (scaling if self.normalizes else {})

    def twins(self):
        """The names and arguments of Albumentations' transforms. Shrinking is antialiased."""
        sides, smooth = {"height": self.side, "width": self.side}, {"area_for_downscale": "image"}
        first = {
            "resized_crop": [("RandomResizedCrop", {"size": (self.side,) * 2, **smooth})],
            "resize": [("Resize", sides | smooth)],
            "random_crop": [("RandomCrop", sides)],
        }
        steps = [(STEPS[op][1], STEPS[op][2] | {"p": p}) for op, p in self.steps]
        return [*first.get(self.first, []), *steps, *[("Normalize", {})] * self.normalizes]

    def __str__(self):
        names = [
            self.first,
            *(f"{op} {p:g}" for op, p in self.steps),
            "normalize" * self.normalizes,
        ]
        return f"{self.rows:3} of {self.side:4} px: {', '.join(filter(None, names))}"
