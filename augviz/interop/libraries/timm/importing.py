"""Rules for the transforms that timm adds to a torchvision pipeline."""

from typing import Any

import numpy as np

from augviz.interop.importing.draft import Draft, Fragment, Untranslatable
from augviz.interop.importing.shared_rules import patch_grey
from augviz.interop.libraries.torchvision.importing import (
    interpolation_name,
    resized_crop,
    to_unit_range,
)
from augviz.ops.registry import Hook


def _rand_augment(
    fragment: Fragment,
    ops: list[str],
    num_layers: int,
    magnitude: float,
    magnitude_std: float,
    prob: float,
    kwargs: Any,
) -> None:
    if len(ops) != 15 or prob != 0.5:
        raise Untranslatable(
            "It can only be translated with timm's usual ops, each at a probability of 0.5."
        )
    table, is_uniform = "timm" if "ColorIncreasing" in ops else "timm_classic", magnitude_std > 100
    spread = None if is_uniform else magnitude_std
    fragment.step(
        "rand_augment",
        table=table,
        num_layers=num_layers,
        magnitude=magnitude,
        up_to_magnitude=is_uniform or None,
        magnitude_std=spread,
    )
    fragment.set_fill(kwargs["fillcolor"])
    fragment.set_interpolation(interpolation_name(kwargs["resample"]))


def _erasing(
    draft: Draft,
    fragment: Fragment,
    probability: float,
    min_area: float,
    max_area: float,
    log_aspect_ratio: Any,
    mode: str = "",
    max_count: int = 1,
) -> None:
    fragment.step(
        "random_erasing",
        p=probability,
        area=[min_area, max_area],
        aspect=np.exp(log_aspect_ratio),
        value=patch_grey(draft, fragment, 0),
    )
    fragment.differs(
        "The policy erases a single patch, and fills it with grey.",
        mode != "const" or max_count > 1,
    )


RULES: dict[str, Hook] = {
    "RandomResizedCropAndInterpolation": resized_crop,
    "RandAugment": _rand_augment,
    "RandomErasing": _erasing,
    **dict.fromkeys(("ToTensor", "MaybeToTensor"), to_unit_range),
    **dict.fromkeys(("ToNumpy", "MaybePILToTensor"), lambda: None),
}
