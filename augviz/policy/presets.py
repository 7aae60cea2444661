"""Ready-made policies. Users' programs name them, so a change to one needs an upgrade step."""

from typing import Any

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

STARTER: dict[str, Any] = {
    "version": 2,
    "size": [224, 224],
    "steps": [
        _FLIP,
        {"op": "rotate", "p": 0.5, "degrees": [-10, 10]},
        {"op": "crop", "p": 0.8, "side": [0.7, 1.0]},
        *PRESETS["randaugment"]["steps"],
        {"op": "mixup", "alpha": 0.2, "mostly_own": True},
    ],
}
"""What the app opens on."""
