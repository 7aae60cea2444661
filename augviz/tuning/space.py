"""The policies that a search tries, and those that they have to beat."""

from typing import Any

import optuna

from augviz.ops.registry import Values
from augviz.policy.presets import PRESETS

_GEOMETRY = ["rotate", "shear_x", "shear_y", "translate_x", "translate_y"]
_COLOUR = ["brightness", "saturation", "contrast", "sharpness", "autocontrast"]
OP_SETS = {
    "geometry": _GEOMETRY,
    "colour": _COLOUR,
    "geometry and colour": _GEOMETRY + _COLOUR,
    "all but reversals": [*_GEOMETRY, *_COLOUR, "equalize", "posterize"],
    "all": None,
}

NONE, FLIP_CROP = "No augmentation", "Flip and crop"
BASELINES: dict[str, list[Values]] = {
    NONE: [],
    FLIP_CROP: PRESETS["flip_crop"]["steps"],
    "TrivialAugment": PRESETS["trivial_augment"]["steps"],
}
_PLAIN = {"flip": True, "shift": 0.1, "crop": 1.0, "layers": 0, "alpha": 0.0}
FIRST_GUESSES: list[Values] = [
    _PLAIN,
    _PLAIN | {"layers": 1, "magnitude": 4, "ops": "geometry and colour"},
    _PLAIN | {"flip": False, "crop": 0.8, "shift": 0.05},
]


def suggest(trial: optuna.Trial) -> list[Values]:
    """Always the same five steps, idle ones at p 0, so that a search compiles once."""
    flips = trial.suggest_categorical("flip", [True, False])
    side = round(trial.suggest_float("crop", 0.5, 1, step=0.05), 2)
    shift = round(trial.suggest_float("shift", 0, 0.2, step=0.025), 3)
    layers = trial.suggest_int("layers", 0, 3)
    table: dict[str, Any] = {"num_layers": layers}
    if layers:
        table["magnitude"] = trial.suggest_int("magnitude", 1, 10)
        ops = OP_SETS[trial.suggest_categorical("ops", list(OP_SETS))]
        table |= {"ops": ops} if ops else {}
    alpha = trial.suggest_categorical("alpha", [0.0, 0.1, 0.2, 0.5, 1.0])
    steps: list[tuple[Values, object]] = [
        ({"op": "horizontal_flip", "p": 0.5}, flips),
        ({"op": "crop", "side": [side, 1]}, side < 1),
        ({"op": "translate", "x": [-shift, shift], "y": [-shift, shift]}, shift),
        ({"op": "rand_augment", **table}, layers),
        ({"op": "mixup", "alpha": alpha}, alpha),
    ]
    return [step if acts else step | {"p": 0} for step, acts in steps]


def acting(steps: list[Values]) -> list[Values]:
    return [step for step in steps if step.get("p", 1) and step.get("enabled", True)]


def in_words(params: dict[str, Any]) -> str:
    """What `suggest` chose."""
    layers = params["layers"]
    parts = {
        "flip": params["flip"],
        f"crop from {params['crop']:.0%}": params["crop"] < 0.99,
        f"shift {100 * params['shift']:.3g}%": params["shift"],
        f"{layers} × magnitude {params.get('magnitude')} ({params.get('ops')})": layers,
        f"mixup {params['alpha']:g}": params["alpha"],
    }
    return ", ".join(words for words, acts in parts.items() if acts) or "nothing"
