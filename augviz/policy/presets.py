"""The ready-made policies.

Users' programs refer to them by name, so a change to one needs an upgrade step in the changelog.
"""

from typing import Any

from augviz.policy.settings import IMAGENET

_FLIP = {"op": "horizontal_flip", "p": 0.5}
_CROP = {"op": "crop", "p": 0.8, "side": [0.6, 1.0]}
_AFFINE = [_FLIP, {"op": "rotate", "degrees": [-15, 15]}, _CROP]
_MIXUP = {"op": "mixup", "alpha": 4}
_MILD_COLOUR = {
    "op": "color_jitter",
    "p": 0.8,
    "brightness": [-24, 24],
    "saturation": [0.7, 1.3],
    "hue": [-0.03, 0.03],
    "contrast": [0.7, 1.3],
}


def _either(**alphas: float) -> dict[str, Any]:
    return {"op": "one_of", "steps": [{"op": op, "alpha": alpha} for op, alpha in alphas.items()]}


def _drawn(kind: str, exp: bool, mean: float, spread: float) -> dict[str, Any]:
    return {"rand_type": f"{kind}_bernoulli", "exp": exp, "mean": mean, "spread": spread}


_CHAIRS_A = {
    "translate": _drawn("uniform", False, 0, 0.4),
    "rotate": _drawn("uniform", False, 0, 0.4),
    "zoom": _drawn("uniform", True, 0.2, 0.4),
    "squeeze": _drawn("uniform", True, 0, 0.3),
    "noise": _drawn("uniform", False, 0.03, 0.03),
    "lmult_pow": _drawn("uniform", True, -0.2, 0.4),
    "lmult_mult": _drawn("uniform", True, 0, 0.4),
    "lmult_add": _drawn("uniform", False, 0, 0.03),
    "sat_pow": _drawn("uniform", True, 0, 0.4),
    "sat_mult": _drawn("uniform", True, -0.3, 0.5),
    "sat_add": _drawn("uniform", False, 0, 0.03),
    "col_pow": _drawn("gaussian", True, 0, 0.4),
    "col_mult": _drawn("gaussian", True, 0, 0.2),
    "col_add": _drawn("gaussian", False, 0, 0.02),
    "ladd_pow": _drawn("gaussian", True, 0, 0.4),
    "ladd_mult": _drawn("gaussian", True, 0, 0.4),
    "ladd_add": _drawn("gaussian", False, 0, 0.04),
    "col_rotate": _drawn("uniform", False, 0, 1),
}
_CHAIRS_B = {
    **dict.fromkeys(("translate", "rotate"), _drawn("gaussian", False, 0, 0.03)),
    "zoom": _drawn("gaussian", True, 0, 0.03),
    **dict.fromkeys(("gamma", "contrast", "color"), _drawn("gaussian", True, 0, 0.02)),
    "brightness": _drawn("gaussian", False, 0, 0.02),
}

PRESETS: dict[str, dict[str, Any]] = {
    "none": {"steps": []},
    "flip_crop": {"steps": [_FLIP, _CROP]},
    "affine_mixup": {"steps": [*_AFFINE, _MIXUP]},
    "randaugment": {
        "steps": [{"op": "rand_augment", "num_layers": 2, "magnitude": 9, "table": "torchvision"}]
    },
    "trivial_augment": {"steps": [{"op": "trivial_augment"}]},
    "inception": {
        "size": [224, 224],
        "output_range": [-1, 1],
        "steps": [
            {"op": "resized_crop", "area": [0.05, 1], "aspect": [0.75, 1.33]},
            {"op": "central_crop", "side": 0.875, "p": 0},
            _FLIP,
            {"op": "color_jitter"},
        ],
    },
    "detection": {
        "fit": "pad",
        "min_visibility": 0.25,
        "steps": [
            _FLIP,
            {"op": "zoom", "factor": [0.6, 1.4]},
            {"op": "translate", "x": [-0.1, 0.1], "y": [-0.1, 0.1]},
            _MILD_COLOUR,
        ],
    },
    "segmentation": {
        "fit": "pad",
        "steps": [
            _FLIP,
            {"op": "rotate", "p": 0.5, "degrees": [-10, 10]},
            {"op": "crop", "side": [0.5, 1.0]},
            _MILD_COLOUR,
        ],
    },
    "ultralytics": {
        "size": [640, 640],
        "fit": "pad",
        "fill": 114,
        "min_visibility": 0.1,
        "output_range": [0, 1],
        "steps": [
            {"op": "mosaic", "x": [0, 1], "y": [0, 1], "scale": [0.5, 1.5]},
            {
                "op": "hsv_jitter",
                "hue": [-0.015, 0.015],
                "saturation": [0.3, 1.7],
                "value": [0.6, 1.4],
            },
            _FLIP,
        ],
    },
    "deit": {
        "size": [224, 224],
        "fill": 114,
        "normalize": IMAGENET,
        "steps": [
            {"op": "resized_crop"},
            {"op": "central_crop", "side": 0.875, "p": 0},
            _FLIP,
            {"op": "rand_augment", "table": "timm", "magnitude": 9, "magnitude_std": 0.5},
            {"op": "random_erasing", "p": 0.25, "value": 114},
            _either(mixup=0.8, cutmix=1),
        ],
    },
    "resnet50_v2": {
        "size": [176, 176],
        "fill": 0,
        "normalize": IMAGENET,
        "steps": [
            {"op": "resized_crop"},
            {"op": "central_crop", "side": 0.9655, "p": 0},
            _FLIP,
            {"op": "trivial_augment"},
            {"op": "random_erasing", "p": 0.1, "value": 114},
            _either(mixup=0.2, cutmix=1),
        ],
    },
    "simclr": {
        "size": [224, 224],
        "views": 2,
        "steps": [
            {"op": "resized_crop"},
            {"op": "central_crop", "side": 0.875, "p": 0},
            _FLIP,
            {
                "op": "enhance",
                "p": 0.8,
                **{name: [0.2, 1.8] for name in ("brightness", "contrast", "saturation")},
                "hue": [-0.2, 0.2],
            },
            {"op": "grayscale", "p": 0.2},
            {"op": "blur", "p": 0.5, "sigma": [0.1, 2]},
        ],
    },
    "deeplab": {
        "size": [513, 513],
        "fit": "pad",
        "steps": [{"op": "scale_jitter", "scale": [0.5, 2]}, _FLIP],
    },
    "flying_chairs": {
        "steps": [
            {
                "op": "flow_pair",
                "size": [320, 448],
                "a": _CHAIRS_A,
                "b": _CHAIRS_B,
                "schedule_b": [50000, 0.5, 1],
            }
        ]
    },
}

PURPOSES = {
    "none": "This preset has no steps, so that you can start from nothing.",
    "flip_crop": "Flips and crops each image at random, which helps most classifiers.",
    "affine_mixup": "Flips, rotates and crops each image, then applies mixup. It suits "
    "classifiers.",
    "randaugment": "Runs two randomly chosen ops on each image. It suits classifiers.",
    "trivial_augment": "Runs one random op at a random strength, so there is nothing to tune.",
    "inception": "Follows Inception's ImageNet recipe, with tight crops and strong colour changes.",
    "detection": "Flips, zooms, shifts and recolours mildly, so that boxes stay in view.",
    "segmentation": "Flips, rotates, crops and recolours mildly. It suits images with masks.",
    "ultralytics": "Follows YOLO's recipe for detection, with mosaic and HSV jitter at 640 pixels.",
    "deit": "Follows DeiT's strong recipe, which suits vision transformers.",
    "resnet50_v2": "Follows the recipe that trained torchvision's newer ResNet-50 weights.",
    "simclr": "Makes two strongly changed views of each image, for self-supervised learning.",
    "deeplab": "Follows DeepLab's recipe for segmentation, with a random scale and a flip.",
    "flying_chairs": "Follows FlowNet2's recipe for pairs of video frames with optical flow.",
}

SOURCES = {
    "inception": "Szegedy et al., 2015, as implemented in TF-Slim's inception_preprocessing.",
    "ultralytics": "Ultralytics 8's default.yaml for detection. The mosaic covers its scale and "
    "translation, and the rare Albumentations extras are left out.",
    "deit": "Touvron et al., 2021, table 9. Erasing fills with grey, not with noise.",
    "resnet50_v2": "torchvision's recipe for IMAGENET1K_V2. Set `size` to 224 to evaluate.",
    "simclr": "Chen et al., 2020, appendix A.",
    "deeplab": "Chen et al., 2017 (DeepLabv3), section 4.1. A scale of 1 just fits the photo "
    "into the output, which for Pascal VOC is nearly its own size.",
    "flying_chairs": "Ilg et al., 2017 (FlowNet2), with the colour tables of LiteFlowNet.",
}
"""Where each preset that is a published recipe comes from."""

STARTER: dict[str, Any] = {
    "version": 3,
    "size": [224, 224],
    "steps": [
        _FLIP,
        {"op": "rotate", "p": 0.5, "degrees": [-10, 10]},
        {"op": "crop", "p": 0.8, "side": [0.7, 1.0]},
        *PRESETS["randaugment"]["steps"],
        {"op": "mixup", "alpha": 0.2, "mostly_own": True},
    ],
}
"""The policy that the app opens with."""
