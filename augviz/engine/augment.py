"""`augment`: flips, rotation, cropping and mixup in one call, with no policy to write."""

from collections.abc import Sequence
from typing import Any

from augviz.engine.apply import apply
from augviz.errors import PolicyError
from augviz.maths.xp import Array
from augviz.ops.params import Dimensions, Number, Toggle
from augviz.policy import Policy
from augviz.policy.fields import read_fields
from augviz.policy.steps import as_sentence
from augviz.runtime.autograph import unconverted

_ARGUMENTS = {
    "resize": Dimensions(),
    "horizontal_flip": Toggle(),
    "vertical_flip": Toggle(),
    "rotate": Number(0, 360, default=0, unit="degrees"),
    "crop_probability": Number(0, 1, default=0),
    "crop_min_percent": Number(0.01, 1, default=0.6, unit="of the side"),
    "crop_max_percent": Number(0.01, 1, default=1, unit="of the side"),
    "mixup": Number(0, 100, default=0),
}


@unconverted
def augment(
    images: Any,
    labels: Any = None,
    *,
    resize: Sequence[int] | None = None,
    horizontal_flip: bool = False,
    vertical_flip: bool = False,
    rotate: float = 0,
    crop_probability: float = 0,
    crop_min_percent: float = 0.6,
    crop_max_percent: float = 1,
    mixup: float = 0,
    num_classes: int | None = None,
    value_range: Sequence[float] | None = None,
    seed: Any = None,
) -> tuple[Array, Any]:
    """Flip, rotate and crop each image in one resampling, then mix it with the one before.

    It has the arguments of a widely copied TensorFlow 1 function. Unlike there, flips are exact,
    crops stay inside, labels mix by row, fill is mid grey and the output is always scaled.

    Args:
        images: A batch [B, H, W, C], uint8 or float.
        labels: Class ids, rows of numbers, or None.
        resize: (height, width) to stretch to first, with antialiasing.
        horizontal_flip: Mirror half of the images.
        vertical_flip: Flip half of the images upside down.
        rotate: The largest turn either way, in degrees.
        crop_probability: The chance that an image is cropped.
        crop_min_percent: The smallest window, as a fraction of the side.
        crop_max_percent: The largest window.
        mixup: The alpha of mixup. 0 is off.
        num_classes: Turns class ids into one-hot rows, which mixup needs.
        value_range: Black and white of float images. By default (0, 1).
        seed: Fixes the draws. None draws afresh.

    Returns:
        The images as float32 from -1 to 1, and the labels.
    """
    arguments = locals()
    try:
        read_fields({name: arguments[name] for name in _ARGUMENTS}, _ARGUMENTS)
    except ValueError as error:
        raise PolicyError(as_sentence(error)) from None
    if crop_min_percent > crop_max_percent:
        raise PolicyError("'crop_min_percent' must not be above 'crop_max_percent'.")
    steps = [
        {"op": "horizontal_flip", "p": 0.5 if horizontal_flip else 0},
        {"op": "vertical_flip", "p": 0.5 if vertical_flip else 0},
        {"op": "rotate", "p": 1 if rotate else 0, "degrees": [-rotate, rotate]},
        {"op": "crop", "p": crop_probability, "side": [crop_min_percent, crop_max_percent]},
        {"op": "mixup", "alpha": mixup},
    ]
    policy = Policy.preset(
        "none",
        steps=steps,
        size=resize,
        source_size=resize,
        fit="stretch",
        num_classes=num_classes,
        output_range=[-1, 1],
    )
    batch = apply(policy, {"images": images, "labels": labels}, seed=seed, value_range=value_range)
    return batch["images"], batch["labels"]
