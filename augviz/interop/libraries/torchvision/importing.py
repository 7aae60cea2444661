"""Rules that translate torchvision transforms into steps, for both version 1 and version 2."""

import math
from typing import Any

import numpy as np

from augviz.interop.importing import sizing
from augviz.interop.importing.draft import Draft, Fragment
from augviz.interop.importing.shared_rules import ends, limited_blur, may_pad, only, patch_grey
from augviz.ops.registry import Hook

_METHODS = {0: "nearest", 2: "bilinear", 3: "bicubic", "nearest-exact": "nearest"}
_BORDERS = {"symmetric": "reflect"}


def interpolation_name(interpolation: Any) -> str:
    return "any" if isinstance(interpolation, list) else _METHODS.get(interpolation, interpolation)


def common_arguments(draft: Draft, fragment: Fragment, arguments: dict[str, Any]) -> None:
    """Read the fill and interpolation, unless the transform never pads or is a `resize` step."""
    is_resize = any(
        step["op"] == "resize" and step is not draft.redundant_resize for step in fragment.steps
    )
    if may_pad(arguments) and not is_resize:
        fill_and_interpolation(draft, fragment, arguments)


def fill_and_interpolation(draft: Draft, fragment: Fragment, arguments: dict[str, Any]) -> None:
    """Read the fill and interpolation, which many transforms take in the same way."""
    if "fill" in arguments:
        fill, mode = arguments["fill"], arguments.get("padding_mode", "constant")
        if isinstance(fill, dict):
            fragment.shared_settings["mask_fill"] = fill.get("Mask", fill.get("others", 0))
            fill = fill.get("Image", fill.get("others"))
        elif mode == "constant" and np.size(fill or 0) == 1:
            fragment.shared_settings["mask_fill"] = round(np.ravel(fill or 0)[0])
        fragment.set_fill(draft.levels(fill or 0).tolist(), _BORDERS.get(mode, mode))
        fragment.differs("The policy mirrors the border about the last pixel.", mode in _BORDERS)
    if "interpolation" in arguments:
        fragment.set_interpolation(interpolation_name(arguments["interpolation"]))


def _resize(
    draft: Draft,
    fragment: Fragment,
    size: Any,
    interpolation: Any,
    max_size: int | None = None,
    antialias: Any = True,
) -> None:
    if size is None and max_size:
        sizing.to_side(draft, fragment, max_size, True, interpolation_name(interpolation))
    elif np.size(size) == 1:
        fragment.differs("Its max_size is left out.", max_size)
        sizing.to_side(
            draft, fragment, sizing.size_of(size).height, False, interpolation_name(interpolation)
        )
    else:
        sizing.resize(
            draft,
            fragment,
            sizing.size_of(size),
            interpolation_name(interpolation),
            antialias is not False,
        )


def resized_crop(draft: Draft, fragment: Fragment, size: Any, scale: Any, ratio: Any) -> None:
    if scale[0] > 1 and not draft.size:  # no crop fits, so torchvision takes the central one
        draft.size = sizing.size_of(size)
        draft.settings["source_size"] = list(draft.size)
        return
    fragment.step("resized_crop", area=np.minimum(scale, 1), aspect=ratio)
    sizing.stretch_to(draft, fragment, sizing.size_of(size))


def _random_crop(draft: Draft, fragment: Fragment, size: Any, padding: Any) -> None:
    fragment.differs(
        "The policy pads every side by the widest of its paddings.", np.ptp(padding or 0)
    )
    sizing.random_crop(draft, fragment, sizing.size_of(size), int(np.max(padding or 0)))


def _rotation(fragment: Fragment, degrees: Any, expand: bool = False, center: Any = None) -> None:
    fragment.step("rotate", degrees=degrees)
    fragment.differs(
        "The policy rotates about the centre, and the image keeps its size.", expand or center
    )


def _affine(
    fragment: Fragment, degrees: Any, translate: Any, scale: Any, shear: Any, center: Any = None
) -> None:
    x, y = ([-each, each] for each in translate or (0, 0))
    slopes = np.tan(np.radians([*(shear or (0, 0)), 0, 0])).tolist()
    values = {
        "degrees": [-degrees[1], -degrees[0]],
        "x": x,
        "y": y,
        "shear_x": slopes[:2],
        "shear_y": slopes[2:4],
    }
    fragment.step("affine", scale=scale, **{key: own for key, own in values.items() if any(own)})
    fragment.differs("The policy shears after it rotates.", shear and any(degrees))
    fragment.differs("The policy transforms about the image's centre.", center)


def _perspective(fragment: Fragment, distortion_scale: Any) -> None:
    fragment.step("perspective", distortion_scale=np.minimum(distortion_scale, 0.65))
    fragment.differs(
        "The policy limits the distortion to 0.65, above which a picture can fold.",
        np.max(distortion_scale) > 0.65,
    )


def _elastic(fragment: Fragment, alpha: list[float], sigma: list[float]) -> None:
    fragment.step(
        "elastic", amount=alpha[0] / (4 * math.sqrt(3 * math.pi) * sigma[0]), sigma=sigma[0]
    )
    fragment.differs(
        "The policy's shifts have the same size and smoothness, but come from different noise."
    )


def _iou_crop(
    fragment: Fragment, min_scale: float, max_scale: float, max_aspect_ratio: float
) -> None:
    fragment.step("iou_crop", side=[min_scale, max_scale], aspect=max_aspect_ratio)
    fragment.differs("The policy keeps a box by min_visibility, and not by its centre.")


def _zoom_out(fragment: Fragment, side_range: list[float]) -> None:
    fragment.step("scale_jitter", scale=np.divide(1, side_range)[::-1])
    fragment.differs(
        "The policy draws the picture's scale uniformly, and torchvision the canvas's."
    )


def _scale_jitter(draft: Draft, fragment: Fragment, target_size: Any, scale_range: Any) -> None:
    fragment.step("scale_jitter", scale=scale_range)
    fragment.differs("The policy also crops or pads to the target size, at a random position.")
    sizing.stretch_to(draft, fragment, sizing.size_of(target_size))


def _jitter(fragment: Fragment, brightness: Any, contrast: Any, saturation: Any, hue: Any) -> None:
    fragment.step(
        "enhance",
        brightness=brightness or 1,
        contrast=contrast or 1,
        saturation=saturation or 1,
        hue=hue or 0,
    )


def _photometric(
    fragment: Fragment, brightness: Any, contrast: Any, saturation: Any, hue: Any
) -> None:
    """Add a step for each adjustment, since torchvision draws whether to apply each one."""
    for op, factor in (
        ("brightness", brightness),
        ("contrast", contrast),
        ("saturation", saturation),
    ):
        fragment.step(op, factor=factor)
    fragment.step("hue", shift=hue)
    fragment.step("channel_shuffle")
    fragment.differs("The policy always changes contrast before saturation.")


def _grey(fragment: Fragment, num_output_channels: int = 3) -> None:
    fragment.step("grayscale")
    fragment.differs("The image keeps its channels.", num_output_channels != 3)


def _erasing(draft: Draft, fragment: Fragment, scale: Any, ratio: Any, value: Any) -> None:
    fragment.step(
        "random_erasing", area=scale, aspect=ratio, value=patch_grey(draft, fragment, value)
    )


def _rand_augment(
    fragment: Fragment, num_ops: int, magnitude: int, num_magnitude_bins: int
) -> None:
    fragment.step(
        "rand_augment",
        table="torchvision",
        num_layers=num_ops,
        magnitude=magnitude * 30 / (num_magnitude_bins - 1),
    )


def _aug_mix(
    fragment: Fragment,
    severity: int,
    mixture_width: int,
    chain_depth: int,
    alpha: float,
    all_ops: bool = True,
) -> None:
    depth = chain_depth if chain_depth > 0 else None
    fragment.step(
        "aug_mix", severity=severity, mixture_width=mixture_width, chain_depth=depth, alpha=alpha
    )
    fragment.differs("The policy includes the colour ops too.", not all_ops)


def _mix(op: str) -> Hook:
    def rule(draft: Draft, fragment: Fragment, alpha: float, num_classes: int | None) -> None:
        fragment.step(op, alpha=alpha)
        fragment.differs("The policy draws for each image, and not once for a batch.")
        draft.settings |= {"num_classes": num_classes} if num_classes else {}

    return rule


def _noise(
    draft: Draft, fragment: Fragment, sigma: Any, mean: float = 0, clip: bool = True
) -> None:
    gain = np.mean(draft.scale[0])
    fragment.step("noise", sigma=np.multiply(sigma, 255 if gain == 1 else gain))
    fragment.differs(
        "The policy's noise has a mean of 0, and the result is clipped.", mean or not clip
    )


def to_unit_range(draft: Draft) -> None:
    """Record that values now run from 0 to 1, as after ToTensor."""
    if draft.is_in_levels:
        draft.rescale(std=255)


def _to_pillow(draft: Draft) -> None:
    draft.scale = 1, 0
    draft.settings.pop("output_range", None)


def _normalize(draft: Draft, fragment: Fragment, mean: Any, std: Any) -> None:
    if draft.is_in_levels and np.max(std) <= 1 and any(each.missing for each in draft.fragments):
        fragment.differs(
            "The policy assumes that the missing transform before it gives values from 0 to 1."
        )
        to_unit_range(draft)
    draft.rescale(mean, std)


def _trivial_augment(fragment: Fragment, num_magnitude_bins: int) -> None:
    fragment.step("trivial_augment")
    fragment.differs("The policy has 31 magnitude bins.", num_magnitude_bins != 31)


def _to_dtype(draft: Draft, dtype: Any, scale: bool = True) -> None:
    if "float" in str(dtype):
        draft.rescale(std=255 if scale and draft.is_in_levels else 1)


RULES: dict[str, Hook] = {
    **dict.fromkeys(("ToImage", "PILToTensor", "ToPureTensor", "Identity", "RGB"), lambda: None),
    **dict.fromkeys(
        ("ClampBoundingBoxes", "SanitizeBoundingBoxes", "ConvertBoundingBoxFormat"), lambda: None
    ),
    "ToTensor": to_unit_range,
    "ToPILImage": _to_pillow,
    **dict.fromkeys(("ToDtype", "ConvertImageDtype"), _to_dtype),
    "Normalize": _normalize,
    "RandomHorizontalFlip": only("horizontal_flip"),
    "RandomVerticalFlip": only("vertical_flip"),
    "Resize": _resize,
    "RandomResizedCrop": resized_crop,
    "RandomCrop": _random_crop,
    "CenterCrop": lambda draft, fragment, size: sizing.centre_crop(
        draft, fragment, sizing.size_of(size)
    ),
    "Pad": lambda draft, fragment, padding: sizing.pad(
        draft, fragment, *np.resize(padding, 4).tolist()
    ),
    "RandomRotation": _rotation,
    "RandomAffine": _affine,
    "RandomPerspective": _perspective,
    "ElasticTransform": _elastic,
    "RandomIoUCrop": _iou_crop,
    "RandomZoomOut": _zoom_out,
    "ScaleJitter": _scale_jitter,
    "ColorJitter": _jitter,
    "RandomPhotometricDistort": _photometric,
    **dict.fromkeys(("Grayscale", "RandomGrayscale"), _grey),
    "RandomChannelPermutation": only("channel_shuffle"),
    "RandomInvert": only("invert"),
    "RandomAutocontrast": only("autocontrast"),
    "RandomEqualize": only("equalize"),
    "RandomPosterize": lambda fragment, bits: fragment.step("posterize", bits=bits),
    "RandomSolarize": lambda draft, fragment, threshold: fragment.step(
        "solarize", threshold=draft.levels(threshold)
    ),
    "RandomAdjustSharpness": lambda fragment, sharpness_factor: fragment.step(
        "sharpness", factor=sharpness_factor
    ),
    "GaussianBlur": lambda fragment, kernel_size, sigma: limited_blur(
        fragment, ends(sigma), min(kernel_size)
    ),
    "GaussianNoise": _noise,
    "JPEG": lambda fragment, quality: fragment.step("jpeg_compression", quality=quality),
    "RandomErasing": _erasing,
    "RandAugment": _rand_augment,
    "TrivialAugmentWide": _trivial_augment,
    "AutoAugment": lambda fragment, policy: fragment.step("auto_augment", policy=policy),
    "AugMix": _aug_mix,
    "MixUp": _mix("mixup"),
    "CutMix": _mix("cutmix"),
}
