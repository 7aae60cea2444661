"""Rules for the Albumentations transforms that move pixels: flips, warps, crops and resizes."""

import math
from typing import Any

import numpy as np

from augviz.interop.importing import sizing
from augviz.interop.importing.draft import Draft, Fragment, Untranslatable
from augviz.interop.importing.shared_rules import ends, one_of, only, span
from augviz.ops.registry import Hook
from augviz.sizes import Size

INTERPOLATIONS = {
    0: "nearest",
    1: "bilinear",
    2: "bicubic",
    3: "area",
    4: "lanczos",
    5: "bilinear",
    6: "nearest",
}
"""Our name for each of OpenCV's interpolation flags."""
_WHOLE_PIXELS = "The policy also shifts by fractions of a pixel."


def _by_axis(value: Any, otherwise: float) -> list[list[float]]:
    both = value if isinstance(value, dict) else dict.fromkeys("xy", value)
    return [ends(otherwise if both.get(axis) is None else both[axis]) for axis in "xy"]


def _affine(
    draft: Draft,
    fragment: Fragment,
    scale: Any = None,
    rotate: Any = None,
    shear: Any = None,
    translate_percent: Any = None,
    translate_px: Any = None,
    keep_ratio: bool = False,
    balanced_scale: bool = False,
    fit_output: bool = False,
) -> None:
    if fit_output:
        raise Untranslatable(
            "With fit_output it changes the size by chance, and a batch has one size."
        )
    x, y = _by_axis(translate_percent, 0)
    if translate_percent is None and np.any(pixels := _by_axis(translate_px, 0)):
        fragment.differs(
            "The policy converts its shift from pixels as if the image's side were 224.",
            not draft.size,
        )
        x, y = np.divide(pixels, np.reshape((draft.size or (224, 224))[::-1], (2, 1))).tolist()
    fragment.differs(_WHOLE_PIXELS, translate_percent is not None and np.any([x, y]))
    across, down = _by_axis(scale, 1)
    fragment.differs(
        "The policy scales both axes by the same factor.",
        across != down or (across[0] < across[1] and not keep_ratio),
    )
    fragment.differs(
        "The policy draws the scale uniformly, and ignores balanced_scale.", balanced_scale
    )
    shear_x, shear_y = np.tan(np.radians(_by_axis(shear, 0))).tolist()
    values = {"degrees": ends(rotate or 0), "x": x, "y": y, "shear_x": shear_x, "shear_y": shear_y}
    fragment.step("affine", scale=across, **{key: own for key, own in values.items() if any(own)})


def _shift_scale_rotate(
    fragment: Fragment, given: dict[str, Any], scale_limit: Any, rotate_limit: Any
) -> None:
    x, y = (span(given.get(f"shift_limit_{axis}") or given.get("shift_limit", 0)) for axis in "xy")
    scale = np.add(span(scale_limit), 1)
    fragment.step("affine", scale=scale, degrees=span(rotate_limit), x=x, y=y)
    fragment.differs("The policy scales both axes by the same factor.", scale[0] < scale[1])
    fragment.differs(_WHOLE_PIXELS, np.any([x, y]))


def _rotate(fragment: Fragment, limit: Any, crop_border: bool = False) -> None:
    fragment.step("rotate", degrees=span(limit))
    fragment.differs("The policy fills the corners, and does not crop them away.", crop_border)


def _mirror_and_turn(fragment: Fragment) -> None:
    fragment.step("horizontal_flip", p=0.5)
    fragment.step("rotate90")


def _flip(fragment: Fragment) -> None:
    flips: list[Any] = [
        {"op": "horizontal_flip"},
        {"op": "vertical_flip"},
        {"op": "rotate90", "turns": 2},
    ]
    fragment.steps += one_of(flips, [1, 1, 1])


def _perspective(fragment: Fragment, scale: Any, fit_output: bool = False) -> None:
    fragment.step("perspective", distortion_scale=np.minimum(np.multiply(ends(scale), 4), 0.65))
    fragment.differs(
        "The policy moves the corners by a uniform draw, and shrinks the picture into its frame."
    )


def _random_scale(fragment: Fragment, scale_limit: Any) -> None:
    fragment.step("zoom", factor=np.add(span(scale_limit), 1))
    fragment.differs("The policy zooms within the frame, so the image keeps its size.")


def _resized_crop(
    draft: Draft,
    fragment: Fragment,
    scale: Any,
    ratio: Any,
    size: Any = None,
    height: int = 0,
    width: int = 0,
    area_for_downscale: Any = None,
) -> None:
    fragment.step("resized_crop", area=span(scale), aspect=span(ratio))
    fragment.differs("The policy shrinks the image with antialiasing.", not area_for_downscale)
    sizing.stretch_to(draft, fragment, sizing.size_of(size or [height, width]))


def _safe_crop(draft: Draft, fragment: Fragment, height: int, width: int) -> None:
    fragment.step("iou_crop")
    fragment.differs("The policy's crop keeps the centre of one box, and may cut the other boxes.")
    sizing.stretch_to(draft, fragment, Size(height, width))


def _resize(
    draft: Draft,
    fragment: Fragment,
    height: int,
    width: int,
    interpolation: int = 1,
    area_for_downscale: Any = None,
) -> None:
    sizing.resize(
        draft,
        fragment,
        Size(height, width),
        INTERPOLATIONS[interpolation],
        bool(area_for_downscale),
    )
    fragment.differs(
        "The policy takes the nearest pixel, whereas OpenCV takes the one up and to the left.",
        interpolation == 0,
    )


def _to_side(is_longer: bool) -> Hook:
    def rule(draft: Draft, fragment: Fragment, max_size: Any, max_size_hw: Any = None) -> None:
        if max_size_hw and is_longer and all(max_size_hw):
            fragment.step("letterbox", size=Size(*max_size_hw))
            draft.size = Size(*max_size_hw)
            return
        sides = [side for side in np.ravel(max_size or max_size_hw) if side]
        fragment.differs("The policy always uses the largest of its sizes.", len(set(sides)) > 1)
        fragment.differs("The policy shrinks the image with antialiasing.")
        sizing.to_side(draft, fragment, int(max(sides)), is_longer)

    return rule


def _pad_if_needed(
    draft: Draft,
    fragment: Fragment,
    min_height: int | None,
    min_width: int | None,
    position: str = "center",
    pad_height_divisor: int = 0,
    pad_width_divisor: int = 0,
) -> None:
    if not (min_height and min_width):
        if not (own := draft.size):
            raise Untranslatable(
                "It pads a photo of any size, and a batch has one. Resize before it."
            )
        min_height = min_height or math.ceil(own.height / pad_height_divisor) * pad_height_divisor
        min_width = min_width or math.ceil(own.width / pad_width_divisor) * pad_width_divisor
    fragment.differs("The policy always puts the picture in the middle.", position != "center")
    sizing.at_least(draft, fragment, Size(min_height, min_width))


def _crop_and_pad(draft: Draft, fragment: Fragment, px: Any, keep_size: bool) -> None:
    if keep_size or np.shape(px) not in ((), (4,)) or px is None:
        raise Untranslatable(
            "It can only be translated with fixed margins in pixels and without keep_size."
        )
    top, right, bottom, left = np.broadcast_to(px, 4).tolist()
    sizing.pad(draft, fragment, left, top, right, bottom)


def _pad(draft: Draft, fragment: Fragment, padding: Any) -> None:
    sizing.pad(draft, fragment, *np.resize(padding, 4).tolist())


def _elastic(
    fragment: Fragment,
    alpha: float,
    sigma: float,
    noise_distribution: str = "uniform",
    alpha_affine: Any = 0,
) -> None:
    # Albumentations divides its Gaussian noise by its largest value, which is about 4.7.
    deviation = 3**-0.5 if noise_distribution == "uniform" else 1 / 4.7
    fragment.step(
        "elastic", amount=alpha * deviation / (2 * math.sqrt(math.pi) * sigma), sigma=sigma
    )
    fragment.differs(
        "The policy's shifts have the same size and smoothness, but come from different noise."
    )
    fragment.differs("Its alpha_affine is left out.", alpha_affine)


def _grid(fragment: Fragment, num_steps: int, distort_limit: Any, normalized: bool = False) -> None:
    fragment.step("grid_distortion", amount=max(map(abs, span(distort_limit))), cells=num_steps)
    fragment.differs("The policy keeps the edges of the image in place.", not normalized)


def _optical(fragment: Fragment, distort_limit: Any, mode: Any = "camera") -> None:
    fragment.step("lens_distortion", k=np.clip(span(distort_limit), -0.4, 2))
    fragment.differs(
        "The policy uses the camera model, with k no lower than -0.4.",
        mode == "fisheye" or span(distort_limit)[0] < -0.4,
    )


RULES: dict[str, Hook] = {
    "HorizontalFlip": only("horizontal_flip"),
    "VerticalFlip": only("vertical_flip"),
    "Flip": _flip,
    "RandomRotate90": only("rotate90"),
    "Transpose": only("transpose"),
    **dict.fromkeys(("D4", "SquareSymmetry"), _mirror_and_turn),
    "Rotate": _rotate,
    "Affine": _affine,
    "ShiftScaleRotate": _shift_scale_rotate,
    "Perspective": _perspective,
    "RandomScale": _random_scale,
    "RandomResizedCrop": _resized_crop,
    "RandomSizedBBoxSafeCrop": _safe_crop,
    "RandomCrop": lambda draft, fragment, height, width: sizing.random_crop(
        draft, fragment, Size(height, width)
    ),
    "CenterCrop": lambda draft, fragment, height, width: sizing.centre_crop(
        draft, fragment, Size(height, width)
    ),
    "Resize": _resize,
    "LongestMaxSize": _to_side(is_longer=True),
    "SmallestMaxSize": _to_side(is_longer=False),
    "PadIfNeeded": _pad_if_needed,
    "CropAndPad": _crop_and_pad,
    "Pad": _pad,
    "ElasticTransform": _elastic,
    "GridDistortion": _grid,
    "OpticalDistortion": _optical,
}
