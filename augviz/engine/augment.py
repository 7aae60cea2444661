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
    """Flip, rotate and crop each image at random, and optionally blend it with another by mixup.

    This is a shortcut that needs no policy. Each image gets its own draws, and its flips, rotation
    and crop are applied in one resampling. Mixup blends it with the image before it in the batch.

    The arguments are those of a widely copied TensorFlow 1 function. Unlike in that function, flips
    are exact, crops stay inside the image, each label is mixed by its own image's weight, empty
    corners are mid grey, and the output is always scaled to run from -1 to 1.

    Args:
        images: A [B, H, W, C] batch, uint8 or float: B images of H by W pixels with C channels.
        labels: [B] class ids, [B, classes] rows of numbers such as one-hot vectors, or None.
        resize: The (height, width) to stretch the images to first, with antialiasing. With None,
            they keep their size.
        horizontal_flip: Whether to mirror each image left to right with a probability of 0.5.
        vertical_flip: Whether to flip each image upside down with a probability of 0.5.
        rotate: The largest rotation in either direction, in degrees.
        crop_probability: The probability that an image is cropped and scaled back to its size.
        crop_min_percent: The side of the smallest crop, as a fraction (0 to 1) of the image's side.
        crop_max_percent: The side of the largest crop, as such a fraction.
        mixup: The alpha of the beta distribution that mixup draws its weights from. 0 turns it off.
        num_classes: The number of classes. It turns class ids into one-hot rows, which mixup needs.
        value_range: The values of black and white in float images. The default is (0, 1).
        seed: A whole number that makes the result repeatable. With None, every call gets new draws.

    Returns:
        The pair `(images, labels)`. The images are float32 [B, height, width, C], from -1 to 1.
        The labels are float32 [B, num_classes] if `num_classes` is given. Otherwise they keep
        their shape, or stay None.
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
