"""Seeded random pipelines, with random arguments."""

import albumentations as A
import numpy as np
import torch
from torchvision.transforms import v2

SIZE = 40, 48


def _span(rng, low, high):
    """Half of them have no width, so that pixels can be compared."""
    ends = sorted(np.round(rng.uniform(low, high, 2), 2).tolist())
    return tuple(ends if rng.random() < 0.5 else ends[:1] * 2)


def _whole(rng, low, high):
    return tuple(sorted(rng.integers(low, high + 1, 2).tolist()))


def _one(rng, *choices):
    return choices[rng.integers(len(choices))]


def _warp(rng):
    return {
        "border_mode": _one(rng, 0, 1, 4),
        "fill": _one(rng, 0, 90),
        "interpolation": _one(rng, 0, 1),
        "rotate_method": _one(rng, "largest_box", "largest_box", "ellipse"),
    }


ALBUMENTATIONS = [
    lambda r: A.HorizontalFlip,
    lambda r: A.VerticalFlip,
    lambda r: (A.Rotate, {"limit": _span(r, -40, 40), **_warp(r)}),
    lambda r: (A.Affine, {"scale": _span(r, 0.7, 1.3), "keep_ratio": True, **_warp(r)}),
    lambda r: (A.Affine, {"rotate": _span(r, -30, 30), "translate_percent": _span(r, -0.2, 0.2)}),
    lambda r: (A.Affine, {"shear": {"x": _span(r, -20, 20), "y": (0, 0)}}),
    lambda r: (A.Affine, {"shear": {"x": (0, 0), "y": _span(r, -20, 20)}}),
    lambda r: (
        A.RandomBrightnessContrast,
        {"brightness_limit": _span(r, -0.3, 0.3), "contrast_limit": _span(r, -0.4, 0.4)},
    ),
    lambda r: (
        A.ColorJitter,
        {
            "brightness": _span(r, 0.6, 1.4),
            "contrast": _span(r, 0.6, 1.4),
            "hue": _span(r, -0.1, 0.1),
        },
    ),
    lambda r: (A.RandomGamma, {"gamma_limit": _span(r, 50, 180)}),
    lambda r: (A.RGBShift, {"r_shift_limit": _span(r, *_one(r, (-0.3, 0.3), (-40, 40)))}),
    lambda r: (A.CLAHE, {"clip_limit": _span(r, 1, 4), "tile_grid_size": (4, 4)}),
    lambda r: A.ChannelShuffle,
    lambda r: A.ToGray,
    lambda r: A.InvertImg,
    lambda r: (A.Posterize, {"num_bits": _whole(r, 2, 6)}),
    lambda r: (A.Solarize, {"threshold_range": _span(r, 0.3, 0.8)}),
    lambda r: (A.Equalize, {"mode": "pil"}),
    lambda r: (A.AutoContrast, {"method": "pil"}),
    lambda r: (A.GaussianBlur, {"sigma_limit": _span(r, 0.5, 2)}),
    lambda r: (A.MedianBlur, {"blur_limit": _one(r, (3, 3), (3, 7))}),
    lambda r: (A.GaussNoise, {"std_range": _span(r, 0.02, 0.2)}),
    lambda r: (A.Downscale, {"scale_range": _span(r, 0.3, 0.8)}),
    lambda r: (
        A.CoarseDropout,
        {
            "num_holes_range": _whole(r, 1, 4),
            "hole_height_range": _span(r, 0.1, 0.3),
            "fill": _one(r, 0, 200),
        },
    ),
]
ALBUMENTATIONS_SIZES = [
    lambda r: A.Resize(*SIZE, interpolation=_one(r, 0, 1, 2, 3, 6)),
    lambda r: A.CenterCrop(*SIZE),
    lambda r: A.RandomCrop(*SIZE),
    lambda r: A.RandomResizedCrop(SIZE, _span(r, 0.3, 0.8), area_for_downscale="image"),
]
TORCHVISION = [
    lambda r: v2.RandomHorizontalFlip(_one(r, 1, 0.3)),
    lambda r: v2.RandomVerticalFlip(_one(r, 1, 0.5)),
    lambda r: v2.RandomRotation(_span(r, -40, 40), _one(r, 0, 2), fill=_one(r, 0, 90)),
    lambda r: v2.RandomAffine(_span(r, -30, 30), (0.1, 0.2), _span(r, 0.7, 1.3), interpolation=2),
    lambda r: v2.RandomAffine(0, shear=_span(r, -20, 20), interpolation=2),
    lambda r: v2.RandomPerspective(r.uniform(0.1, 0.6), 1),
    lambda r: v2.ColorJitter(_span(r, 0.6, 1.4), _span(r, 0.6, 1.4), 0.3, _span(r, -0.1, 0.1)),
    lambda r: v2.RandomGrayscale(0.5),
    lambda r: v2.RandomChannelPermutation(),
    lambda r: v2.RandomInvert(_one(r, 1, 0.4)),
    lambda r: v2.RandomAutocontrast(1),
    lambda r: v2.RandomEqualize(1),
    lambda r: v2.RandomPosterize(_one(r, 2, 5), 1),
    lambda r: v2.RandomSolarize(_one(r, 100, 200), 0.7),
    lambda r: v2.RandomAdjustSharpness(r.uniform(0, 3), 1),
    lambda r: v2.GaussianBlur(11, _span(r, 0.3, 2)),
    lambda r: v2.JPEG(_whole(r, 10, 90)),
]
TORCHVISION_SIZES = [
    lambda r: [v2.Resize(SIZE, _one(r, 2, 3))],
    lambda r: [v2.Resize(_one(r, 20, 50)), v2.Resize(SIZE)],
    lambda r: [v2.Resize(52), v2.CenterCrop(40)],
    lambda r: [v2.RandomCrop(SIZE, _one(r, 0, 4))],
    lambda r: [v2.RandomResizedCrop(SIZE, _span(r, 0.2, 0.8))],
    lambda r: [v2.Resize(SIZE), v2.Pad(_one(r, 3, (1, 2, 3, 4)), _one(r, 0, 70))],
]


def albumentations(seed):
    rng = np.random.default_rng(seed)

    def leaf():
        made = _one(rng, *ALBUMENTATIONS)(rng)
        kind, arguments = made if isinstance(made, tuple) else (made, {})
        return kind(**arguments, p=_one(rng, 1, 1, 0.5))

    containers = [
        lambda: A.OneOf([leaf(), leaf()], p=0.8),
        lambda: A.OneOf([leaf(), A.OneOrOther(leaf(), leaf(), p=0.2)], p=1),
        lambda: _one(rng, A.SomeOf, A.RandomOrder)([leaf(), leaf()], n=_one(rng, 1, 2)),
    ]
    steps = [leaf(), leaf(), _one(rng, leaf, *containers)(), _one(rng, *ALBUMENTATIONS_SIZES)(rng)]
    steps = [steps[place] for place in rng.permutation(4)] + [A.Normalize()] * (seed % 2)
    return A.Compose(steps, A.BboxParams("pascal_voc"))


def torchvision(seed):
    rng = np.random.default_rng(seed)

    def leaf():
        return _one(rng, *TORCHVISION)(rng)

    containers = [
        lambda: v2.RandomApply([leaf()], 0.4),
        lambda: v2.RandomChoice([leaf(), leaf()], [1, 3]),
    ]
    parts = [
        [leaf()],
        [leaf()],
        [_one(rng, leaf, *containers)()],
        _one(rng, *TORCHVISION_SIZES)(rng),
    ]
    steps = [step for place in rng.permutation(4) for step in parts[place]]
    floats = [v2.ToImage(), v2.ToDtype(torch.float32, scale=True), v2.Normalize([0.5], [0.25])]
    return v2.Compose(steps + floats * (seed % 2))
