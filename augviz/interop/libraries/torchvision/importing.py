"""What each transform of torchvision becomes, by its attributes in either version.

timm, lightly and OpenCLIP add a few of their own to its pipelines.
"""

import math
from typing import Any

import numpy as np

from augviz.interop.importing import sizing
from augviz.interop.importing.draft import Draft, Missing, Turn
from augviz.interop.importing.shared_rules import ends, limited_blur, only, patch_grey
from augviz.ops.registry import Hook

_METHODS = {0: "nearest", 2: "bilinear", 3: "bicubic", "nearest-exact": "nearest"}
_BORDERS = {"symmetric": "reflect"}


def _method(interpolation: Any) -> str:
    return "any" if isinstance(interpolation, list) else _METHODS.get(interpolation, interpolation)


def shared(draft: Draft, turn: Turn, arguments: dict[str, Any]) -> None:
    """How it fills and samples, which many transforms take alike."""
    if "fill" in arguments:
        fill, mode = arguments["fill"], arguments.get("padding_mode", "constant")
        if isinstance(fill, dict):
            turn.wishes["mask_fill"] = fill.get("Mask", fill.get("others", 0))
            fill = fill.get("Image", fill.get("others"))
        elif mode == "constant" and np.size(fill or 0) == 1:
            turn.wishes["mask_fill"] = round(np.ravel(fill or 0)[0])
        turn.fills(draft.levels(fill or 0).tolist(), _BORDERS.get(mode, mode))
        turn.near("Its border is mirrored about the last pixel here.", mode in _BORDERS)
    if "interpolation" in arguments:
        turn.samples(_method(arguments["interpolation"]))


def _resize(
    draft: Draft,
    turn: Turn,
    size: Any,
    interpolation: Any,
    max_size: int | None = None,
    antialias: Any = True,
) -> None:
    if size is None and max_size:
        sizing.to_side(draft, turn, max_size, True, _method(interpolation))
    elif np.size(size) == 1:
        turn.near("Its max_size is left out.", max_size)
        sizing.to_side(draft, turn, sizing.size_of(size).height, False, _method(interpolation))
    else:
        sizing.resize(
            draft, turn, sizing.size_of(size), _method(interpolation), antialias is not False
        )


def _resized_crop(draft: Draft, turn: Turn, size: Any, scale: Any, ratio: Any) -> None:
    if scale[0] > 1 and not draft.size:  # no window fits, so it takes the central one
        draft.size = sizing.size_of(size)
        draft.settings["source_size"] = list(draft.size)
        return
    turn.step("resized_crop", area=np.minimum(scale, 1), aspect=ratio)
    sizing.stretch_to(draft, turn, sizing.size_of(size))


def _random_crop(draft: Draft, turn: Turn, size: Any, padding: Any) -> None:
    turn.near("All sides get its widest padding.", np.ptp(padding or 0))
    sizing.random_crop(draft, turn, sizing.size_of(size), int(np.max(padding or 0)))


def _rotation(turn: Turn, degrees: Any, expand: bool = False, center: Any = None) -> None:
    turn.step("rotate", degrees=degrees)
    turn.near("It turns about the centre, and the canvas keeps its size.", expand or center)


def _affine(
    turn: Turn, degrees: Any, translate: Any, scale: Any, shear: Any, center: Any = None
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
    turn.step("affine", scale=scale, **{key: own for key, own in values.items() if any(own)})
    turn.near("It slants after it turns.", shear and any(degrees))
    turn.near("It acts about the centre.", center)


def _perspective(turn: Turn, distortion_scale: Any) -> None:
    turn.step("perspective", distortion_scale=np.minimum(distortion_scale, 0.65))
    turn.near("It is held to 0.65, past which a picture can fold.", np.max(distortion_scale) > 0.65)


def _elastic(turn: Turn, alpha: list[float], sigma: list[float]) -> None:
    turn.step("elastic", amount=alpha[0] / (4 * math.sqrt(3 * math.pi) * sigma[0]), sigma=sigma[0])
    turn.near("Its shifts have the same size and smoothness, and come from other noise.")


def _iou_crop(turn: Turn, min_scale: float, max_scale: float, max_aspect_ratio: float) -> None:
    turn.step("iou_crop", side=[min_scale, max_scale], aspect=max_aspect_ratio)
    turn.near("A box stays by min_visibility, and not by its centre.")


def _zoom_out(turn: Turn, side_range: list[float]) -> None:
    turn.step("scale_jitter", scale=np.divide(1, side_range)[::-1])
    turn.near("The picture's scale is uniform, and not the canvas's.")


def _scale_jitter(draft: Draft, turn: Turn, target_size: Any, scale_range: Any) -> None:
    turn.step("scale_jitter", scale=scale_range)
    turn.near("It also cuts or pads to its target size, anywhere.")
    sizing.stretch_to(draft, turn, sizing.size_of(target_size))


def _jitter(turn: Turn, brightness: Any, contrast: Any, saturation: Any, hue: Any) -> None:
    turn.step(
        "enhance",
        brightness=brightness or 1,
        contrast=contrast or 1,
        saturation=saturation or 1,
        hue=hue or 0,
    )


def _photometric(turn: Turn, brightness: Any, contrast: Any, saturation: Any, hue: Any) -> None:
    """Each part has the chance for itself."""
    for op, factor in (
        ("brightness", brightness),
        ("contrast", contrast),
        ("saturation", saturation),
    ):
        turn.step(op, factor=factor)
    turn.step("hue", shift=hue)
    turn.step("channel_shuffle")
    turn.near("Contrast always comes before saturation.")


def _grey(turn: Turn, num_output_channels: int = 3) -> None:
    turn.step("grayscale")
    turn.near("The image keeps its channels.", num_output_channels != 3)


def _erasing(draft: Draft, turn: Turn, scale: Any, ratio: Any, value: Any) -> None:
    turn.step("random_erasing", area=scale, aspect=ratio, value=patch_grey(draft, turn, value))


def _rand_augment(turn: Turn, num_ops: int, magnitude: int, num_magnitude_bins: int) -> None:
    turn.step(
        "rand_augment",
        table="torchvision",
        num_layers=num_ops,
        magnitude=magnitude * 30 / (num_magnitude_bins - 1),
    )


def _aug_mix(
    turn: Turn,
    severity: int,
    mixture_width: int,
    chain_depth: int,
    alpha: float,
    all_ops: bool = True,
) -> None:
    depth = chain_depth if chain_depth > 0 else None
    turn.step(
        "aug_mix", severity=severity, mixture_width=mixture_width, chain_depth=depth, alpha=alpha
    )
    turn.near("It has the colour ops too.", not all_ops)


def _mix(op: str) -> Hook:
    def rule(draft: Draft, turn: Turn, alpha: float, num_classes: int | None) -> None:
        turn.step(op, alpha=alpha)
        turn.near("It draws for each image, and not for a batch.")
        draft.settings |= {"num_classes": num_classes} if num_classes else {}

    return rule


def _noise(draft: Draft, turn: Turn, sigma: Any, mean: float = 0, clip: bool = True) -> None:
    gain = np.mean(draft.scale[0])
    turn.step("noise", sigma=np.multiply(sigma, 255 if gain == 1 else gain))
    turn.near("It is about 0, and clipped.", mean or not clip)


def _to_unit(draft: Draft) -> None:
    if draft.is_in_levels:
        draft.rescale(std=255)


def _to_pillow(draft: Draft) -> None:
    draft.scale = 1, 0
    draft.settings.pop("output_range", None)


def _normalize(draft: Draft, turn: Turn, mean: Any, std: Any) -> None:
    if draft.is_in_levels and np.max(std) <= 1 and any(each.missing for each in draft.turns):
        turn.near("What is missing before it is taken to give values from 0 to 1.")
        _to_unit(draft)
    draft.rescale(mean, std)


def _trivial_augment(turn: Turn, num_magnitude_bins: int) -> None:
    turn.step("trivial_augment")
    turn.near("It has 31 strengths.", num_magnitude_bins != 31)


def _to_dtype(draft: Draft, dtype: Any, scale: bool = True) -> None:
    if "float" in str(dtype):
        draft.rescale(std=255 if scale and draft.is_in_levels else 1)


RULES: dict[str, Hook] = {
    **dict.fromkeys(("ToImage", "PILToTensor", "ToPureTensor", "Identity", "RGB"), lambda: None),
    **dict.fromkeys(
        ("ClampBoundingBoxes", "SanitizeBoundingBoxes", "ConvertBoundingBoxFormat"), lambda: None
    ),
    "ToTensor": _to_unit,
    "ToPILImage": _to_pillow,
    **dict.fromkeys(("ToDtype", "ConvertImageDtype"), _to_dtype),
    "Normalize": _normalize,
    "RandomHorizontalFlip": only("horizontal_flip"),
    "RandomVerticalFlip": only("vertical_flip"),
    "Resize": _resize,
    "RandomResizedCrop": _resized_crop,
    "RandomCrop": _random_crop,
    "CenterCrop": lambda draft, turn, size: sizing.centre_crop(draft, turn, sizing.size_of(size)),
    "Pad": lambda draft, turn, padding: sizing.pad(draft, turn, *np.resize(padding, 4).tolist()),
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
    "RandomPosterize": lambda turn, bits: turn.step("posterize", bits=bits),
    "RandomSolarize": lambda draft, turn, threshold: turn.step(
        "solarize", threshold=draft.levels(threshold)
    ),
    "RandomAdjustSharpness": lambda turn, sharpness_factor: turn.step(
        "sharpness", factor=sharpness_factor
    ),
    "GaussianBlur": lambda turn, kernel_size, sigma: limited_blur(
        turn, ends(sigma), min(kernel_size)
    ),
    "GaussianNoise": _noise,
    "JPEG": lambda turn, quality: turn.step("jpeg_compression", quality=quality),
    "RandomErasing": _erasing,
    "RandAugment": _rand_augment,
    "TrivialAugmentWide": _trivial_augment,
    "AutoAugment": lambda turn, policy: turn.step("auto_augment", policy=policy),
    "AugMix": _aug_mix,
    "MixUp": _mix("mixup"),
    "CutMix": _mix("cutmix"),
}


def _timm_layers(
    turn: Turn,
    ops: list[str],
    num_layers: int,
    magnitude: float,
    magnitude_std: float,
    prob: float,
    kwargs: Any,
) -> None:
    if len(ops) != 15 or prob != 0.5:
        raise Missing("Only timm's usual ops, each at a chance of a half, have one.")
    table, is_uniform = "timm" if "ColorIncreasing" in ops else "timm_classic", magnitude_std > 100
    spread = None if is_uniform else magnitude_std
    turn.step(
        "rand_augment",
        table=table,
        num_layers=num_layers,
        magnitude=magnitude,
        up_to_magnitude=is_uniform or None,
        magnitude_std=spread,
    )
    turn.fills(kwargs["fillcolor"])
    turn.samples(_method(kwargs["resample"]))


def _timm_erasing(
    draft: Draft,
    turn: Turn,
    probability: float,
    min_area: float,
    max_area: float,
    log_aspect_ratio: Any,
    mode: str = "",
    max_count: int = 1,
) -> None:
    turn.step(
        "random_erasing",
        p=probability,
        area=[min_area, max_area],
        aspect=np.exp(log_aspect_ratio),
        value=patch_grey(draft, turn, 0),
    )
    turn.near("It is one patch of grey.", mode != "const" or max_count > 1)


TIMM_RULES: dict[str, Hook] = {
    "RandomResizedCropAndInterpolation": _resized_crop,
    "RandAugment": _timm_layers,
    "RandomErasing": _timm_erasing,
    **dict.fromkeys(("ToTensor", "MaybeToTensor"), _to_unit),
    **dict.fromkeys(("ToNumpy", "MaybePILToTensor"), lambda: None),
}


def _lightly_turn(turn: Turn, prob: float, angle: float) -> None:
    turn.step("rotate", degrees=angle, p=prob)
    turn.fills(0)


LIGHTLY_RULES: dict[str, Hook] = {
    "ToTensor": _to_unit,
    "GaussianBlur": lambda turn, prob, sigmas: prob and turn.step("blur", sigma=sigmas, p=prob),
    "RandomRotate": _lightly_turn,
    "RandomSolarization": lambda turn, prob, threshold: (
        prob and turn.step("solarize", threshold=threshold, p=prob)
    ),
}
OPEN_CLIP_RULES: dict[str, Hook] = {"MaybeToTensor": _to_unit, "MaybeConvertMode": lambda: None}
