"""What each transform of Albumentations becomes. A rule names the arguments that it reads.

Some have other names in version 1, whose files are still about.
"""

import math
from typing import Any

import numpy as np

from augviz.interop.importing import sizing
from augviz.interop.importing.draft import Draft, Missing, Turn
from augviz.interop.importing.shared_rules import ends, limited_blur, one_of, only, patch_grey, span
from augviz.ops.registry import Hook
from augviz.sizes import Size

_METHODS = {
    0: "nearest",
    1: "bilinear",
    2: "bicubic",
    3: "area",
    4: "lanczos",
    5: "bilinear",
    6: "nearest",
}
_WHOLE_PIXELS = "It shifts by fractions of a pixel too."
_BORDERS = {0: "constant", 1: "edge", 2: "reflect", 3: "reflect", 4: "reflect"}


def shared(draft: Draft, turn: Turn, arguments: dict[str, Any], pads: bool) -> None:
    """How it fills and samples, which many transforms take alike."""
    mode = arguments.get("border_mode", arguments.get("mode"))
    if pads and isinstance(mode, int):
        turn.fills(
            arguments.get("fill", arguments.get("value", arguments.get("cval"))), _BORDERS[mode]
        )
        turn.near("Its border is mirrored about the last pixel here.", mode in (2, 3))
        turn.near("What its border mirrors gets no boxes here.", mode > 1 and draft.has_boxes)
        if mode == 0 and isinstance(level := arguments.get("fill_mask"), int | float):
            turn.wishes["mask_fill"] = round(level)
    turn.near(
        "A turned box is the one around its corners.", arguments.get("rotate_method") == "ellipse"
    )
    if pads and "interpolation" in arguments:
        turn.samples(_METHODS[arguments["interpolation"]])


def _by_axis(value: Any, otherwise: float) -> list[list[float]]:
    both = value if isinstance(value, dict) else dict.fromkeys("xy", value)
    return [ends(otherwise if both.get(axis) is None else both[axis]) for axis in "xy"]


def _affine(
    draft: Draft,
    turn: Turn,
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
        raise Missing("With fit_output it changes the size by chance, and a batch has one size.")
    x, y = _by_axis(translate_percent, 0)
    if translate_percent is None and np.any(pixels := _by_axis(translate_px, 0)):
        turn.near("Its shift in pixels is taken for a side of 224.", not draft.size)
        x, y = np.divide(pixels, np.reshape((draft.size or (224, 224))[::-1], (2, 1))).tolist()
    turn.near(_WHOLE_PIXELS, translate_percent is not None and np.any([x, y]))
    across, down = _by_axis(scale, 1)
    turn.near(
        "Both axes get one scale.", across != down or (across[0] < across[1] and not keep_ratio)
    )
    turn.near("Its scale is uniform.", balanced_scale)
    shear_x, shear_y = np.tan(np.radians(_by_axis(shear, 0))).tolist()
    values = {"degrees": ends(rotate or 0), "x": x, "y": y, "shear_x": shear_x, "shear_y": shear_y}
    turn.step("affine", scale=across, **{key: own for key, own in values.items() if any(own)})


def _shift_scale_rotate(
    turn: Turn, given: dict[str, Any], scale_limit: Any, rotate_limit: Any
) -> None:
    x, y = (span(given.get(f"shift_limit_{axis}") or given.get("shift_limit", 0)) for axis in "xy")
    scale = np.add(span(scale_limit), 1)
    turn.step("affine", scale=scale, degrees=span(rotate_limit), x=x, y=y)
    turn.near("Both axes get one scale.", scale[0] < scale[1])
    turn.near(_WHOLE_PIXELS, np.any([x, y]))


def _rotate(turn: Turn, limit: Any, crop_border: bool = False) -> None:
    turn.step("rotate", degrees=span(limit))
    turn.near("The corners are filled, and not cropped away.", crop_border)


def _mirror_and_turn(turn: Turn) -> None:
    turn.step("horizontal_flip", p=0.5)
    turn.step("rotate90")


def _flip(turn: Turn) -> None:
    flips: list[Any] = [
        {"op": "horizontal_flip"},
        {"op": "vertical_flip"},
        {"op": "rotate90", "turns": 2},
    ]
    turn.steps += one_of(flips, [1, 1, 1])


def _perspective(turn: Turn, scale: Any, fit_output: bool = False) -> None:
    turn.step("perspective", distortion_scale=np.minimum(np.multiply(ends(scale), 4), 0.65))
    turn.near("The corners move by a uniform draw, and the picture shrinks into its frame.")


def _random_scale(turn: Turn, scale_limit: Any) -> None:
    turn.step("zoom", factor=np.add(span(scale_limit), 1))
    turn.near("The canvas keeps its size.")


def _resized_crop(
    draft: Draft,
    turn: Turn,
    scale: Any,
    ratio: Any,
    size: Any = None,
    height: int = 0,
    width: int = 0,
    area_for_downscale: Any = None,
) -> None:
    turn.step("resized_crop", area=span(scale), aspect=span(ratio))
    turn.near("It shrinks with antialiasing.", not area_for_downscale)
    sizing.stretch_to(draft, turn, sizing.size_of(size or [height, width]))


def _safe_crop(draft: Draft, turn: Turn, height: int, width: int) -> None:
    turn.step("iou_crop")
    turn.near("Its window keeps the centre of one box, and not every box.")
    sizing.stretch_to(draft, turn, Size(height, width))


def _resize(
    draft: Draft,
    turn: Turn,
    height: int,
    width: int,
    interpolation: int = 1,
    area_for_downscale: Any = None,
) -> None:
    sizing.resize(
        draft, turn, Size(height, width), _METHODS[interpolation], bool(area_for_downscale)
    )
    turn.near(
        "It takes the nearest pixel, and OpenCV the one up and to the left.", interpolation == 0
    )


def _to_side(is_longer: bool) -> Hook:
    def rule(draft: Draft, turn: Turn, max_size: Any, max_size_hw: Any = None) -> None:
        if max_size_hw and is_longer and all(max_size_hw):
            turn.step("letterbox", size=Size(*max_size_hw))
            draft.size = Size(*max_size_hw)
            return
        sides = [side for side in np.ravel(max_size or max_size_hw) if side]
        turn.near("It always takes the largest of its sizes.", len(set(sides)) > 1)
        turn.near("It shrinks with antialiasing.")
        sizing.to_side(draft, turn, int(max(sides)), is_longer)

    return rule


def _pad_if_needed(
    draft: Draft,
    turn: Turn,
    min_height: int | None,
    min_width: int | None,
    position: str = "center",
    pad_height_divisor: int = 0,
    pad_width_divisor: int = 0,
) -> None:
    if not (min_height and min_width):
        if not (own := draft.size):
            raise Missing("It pads a photo of any size, and a batch has one. Resize before it.")
        min_height = min_height or math.ceil(own.height / pad_height_divisor) * pad_height_divisor
        min_width = min_width or math.ceil(own.width / pad_width_divisor) * pad_width_divisor
    turn.near("The picture lies in the middle.", position != "center")
    sizing.at_least(draft, turn, Size(min_height, min_width))


def _crop_and_pad(draft: Draft, turn: Turn, px: Any, keep_size: bool) -> None:
    if keep_size or np.shape(px) not in ((), (4,)) or px is None:
        raise Missing("Only fixed margins in pixels, without keep_size, have one.")
    top, right, bottom, left = np.broadcast_to(px, 4).tolist()
    sizing.pad(draft, turn, left, top, right, bottom)


def _pad(draft: Draft, turn: Turn, padding: Any) -> None:
    sizing.pad(draft, turn, *np.resize(padding, 4).tolist())


def _elastic(
    turn: Turn,
    alpha: float,
    sigma: float,
    noise_distribution: str = "uniform",
    alpha_affine: Any = 0,
) -> None:
    # Its Gaussian noise is divided by its largest value, which is about 4.7.
    deviation = 3**-0.5 if noise_distribution == "uniform" else 1 / 4.7
    turn.step("elastic", amount=alpha * deviation / (2 * math.sqrt(math.pi) * sigma), sigma=sigma)
    turn.near("Its shifts have the same size and smoothness, and come from other noise.")
    turn.near("Its alpha_affine is left out.", alpha_affine)


def _grid(turn: Turn, num_steps: int, distort_limit: Any, normalized: bool = False) -> None:
    turn.step("grid_distortion", amount=max(map(abs, span(distort_limit))), cells=num_steps)
    turn.near("The frame stays in place.", not normalized)


def _optical(turn: Turn, distort_limit: Any, mode: Any = "camera") -> None:
    turn.step("lens_distortion", k=np.clip(span(distort_limit), -0.4, 2))
    turn.near(
        "It follows the camera's model, down to a k of -0.4.",
        mode == "fisheye" or span(distort_limit)[0] < -0.4,
    )


def _brightness_contrast(
    turn: Turn,
    brightness_limit: Any,
    contrast_limit: Any,
    brightness_by_max: bool = True,
    ensure_safe_range: bool = False,
) -> None:
    offset = np.multiply(span(brightness_limit), 255 if brightness_by_max else 115)
    turn.step("levels", gain=np.add(span(contrast_limit), 1).clip(0), offset=offset)
    turn.near("The image's mean is taken to be 115.", not brightness_by_max)
    turn.near("Levels may clip.", ensure_safe_range)


def _hsv(turn: Turn, hue_shift_limit: Any, sat_shift_limit: Any, val_shift_limit: Any) -> None:
    saturation, value = (
        np.divide(span(own), 128) + 1 for own in (sat_shift_limit, val_shift_limit)
    )
    hue = np.divide(span(hue_shift_limit), 180).clip(-0.5, 0.5)
    turn.step("hsv_jitter", hue=hue, saturation=saturation.clip(0), value=value.clip(0))
    turn.near("Saturation and value are scaled, by as much as a middling pixel's would shift.")


def _jitter(turn: Turn, brightness: Any, contrast: Any, saturation: Any, hue: Any) -> None:
    factors = {"brightness": brightness, "contrast": contrast, "saturation": saturation}
    turn.step(
        "enhance", hue=span(hue), **{k: np.clip(span(v, 1), 0, None) for k, v in factors.items()}
    )
    turn.near("OpenCV keeps a hue in steps of 2°, and augviz does not round it.", np.any(hue))


def _clahe(turn: Turn, clip_limit: Any, tile_grid_size: list[int]) -> None:
    turn.step("clahe", clip_limit=np.clip(ends(clip_limit), 1, None), grid=max(tile_grid_size))
    turn.near("OpenCV rounds the lightness and colour to 8 bits, which moves a level or two.")
    turn.near("Both sides get as many tiles.", len(set(tile_grid_size)) > 1)


def _compression(
    turn: Turn,
    quality_range: Any = None,
    quality_lower: int = 0,
    quality_upper: int = 0,
    compression_type: Any = "jpeg",
) -> None:
    turn.step(
        "jpeg_compression", quality=np.clip(quality_range or [quality_lower, quality_upper], 1, 100)
    )
    turn.near("It takes the channels as RGB, where Albumentations takes them as BGR.")
    turn.near("It is JPEG, and not WebP.", compression_type in ("webp", 1))


def _kernels(blur_limit: Any) -> list[float]:
    return span(blur_limit) if isinstance(blur_limit, list) else [3, blur_limit]


def _motion_blur(
    turn: Turn,
    blur_limit: Any,
    angle_range: Any = None,
    allow_shifted: bool = True,
    direction_range: Any = None,
) -> None:
    low, high = _kernels(blur_limit)
    turn.step(
        "motion_blur",
        length=[low - 1, high + 0.99],
        degrees=np.negative(angle_range or [0, 360])[::-1],
    )
    turn.near(
        "Here the streak is even, and centred on each pixel.",
        allow_shifted or any(direction_range or ()),
    )


def _box_blur(turn: Turn, blur_limit: Any) -> None:
    turn.step("blur", sigma=np.sqrt((np.square(_kernels(blur_limit)) - 1) / 12))
    turn.near("It is a Gaussian of the same spread.")


def _gaussian_blur(turn: Turn, blur_limit: Any, sigma_limit: Any) -> None:
    sigmas, kernels = ends(sigma_limit), ends(blur_limit)
    if not any(sigmas):  # OpenCV then takes it from the kernel's side
        sigmas = [0.3 * (side / 2 - 1.5) + 0.8 for side in kernels]
    limited_blur(turn, sigmas, kernels[1] or math.inf)


def _defocus(turn: Turn, radius: Any) -> None:
    turn.step("blur", sigma=np.divide(ends(radius), 2))
    turn.near("It is a Gaussian of the same spread.")


def _noise(
    turn: Turn,
    std_range: Any = None,
    var_limit: Any = None,
    mean_range: Any = (),
    per_channel: bool = True,
    noise_scale_factor: float = 1,
) -> None:
    turn.step("noise", sigma=np.sqrt(ends(var_limit)) if var_limit else np.multiply(std_range, 255))
    is_plain = per_channel and noise_scale_factor == 1 and not any(mean_range) and not var_limit
    turn.near(
        "Every channel of every pixel draws apart, about 0, at a uniform sigma.", not is_plain
    )


def _downscale(
    turn: Turn,
    scale_range: Any = None,
    scale_min: float = 0,
    scale_max: float = 0,
    interpolation_pair: Any = None,
) -> None:
    methods = {_METHODS[each] for each in (interpolation_pair or {"": 0}).values()}
    method = "nearest" if methods == {"nearest"} else "bilinear"
    turn.step("downscale", scale=scale_range or [scale_min, scale_max], method=method)
    turn.near("It samples bilinear both ways.", methods != {method})


def _rgb_shift(turn: Turn, r_shift_limit: Any, g_shift_limit: Any, b_shift_limit: Any) -> None:
    """Limits that lie within 1 of 0 are shares of 255."""
    spans = map(span, (r_shift_limit, g_shift_limit, b_shift_limit))
    red, green, blue = (np.multiply(e, 255 if np.abs(e).max() <= 1 else 1) for e in spans)
    turn.step("rgb_shift", red=red, green=green, blue=blue)


def _dropout(draft: Draft, turn: Turn, given: dict[str, Any]) -> None:
    def limits(name: str, old: str) -> Any:
        most = given.get(
            f"max_{old}", given.get("num_holes" if old == "holes" else f"max_{old[0]}_size")
        )
        return given.get(name) or [given.get(f"min_{old}") or most, most]

    sides = [limits(f"hole_{axis}_range", axis) for axis in ("height", "width")]
    if sides[0][1] >= 1:
        turn.near("Its pixels are taken for a side of 224.", not draft.size)
        sides = np.divide(sides, np.reshape(draft.size or (224, 224), (2, 1))).clip(0, 1).tolist()
    value = patch_grey(draft, turn, given.get("fill", given.get("fill_value")))
    turn.step(
        "coarse_dropout",
        holes=limits("num_holes_range", "holes"),
        height=sides[0],
        width=sides[1],
        value=value,
    )
    turn.near("Masks and boxes stay as they are.", given.get("fill_mask") is not None)


def _erasing(draft: Draft, turn: Turn, scale: Any, ratio: Any, fill: Any = 0) -> None:
    aspect = np.divide(1, ratio)[::-1]
    turn.step("random_erasing", area=scale, aspect=aspect, value=patch_grey(draft, turn, fill))
    turn.near("The patch's shape is uniform in its logarithm.")


def _sharpen(turn: Turn, alpha: Any) -> None:
    turn.step("sharpness", factor=np.minimum(1 + 13 * np.array(ends(alpha)), 10))
    turn.near("It has the same edges, and keeps the brightness.")


def _grey(turn: Turn, method: str = "weighted_average", num_output_channels: int = 3) -> None:
    turn.step("grayscale")
    turn.near(
        "It weighs the channels as luma, and keeps three.",
        method != "weighted_average" or num_output_channels != 3,
    )


def _solarize(turn: Turn, threshold_range: Any = None, threshold: Any = None) -> None:
    turn.step(
        "solarize",
        threshold=np.ceil(np.multiply(threshold_range, 255))
        if threshold_range
        else ends(threshold),
    )


def _equalize(turn: Turn) -> None:
    turn.step("equalize")
    turn.near("It is Pillow's, for each channel. Albumentations' is a few levels off that.")


def _autocontrast(turn: Turn, cutoff: float = 0, method: str = "cdf") -> None:
    turn.step("autocontrast")
    turn.near("It stretches each channel evenly, from end to end.", cutoff or method != "pil")


def _normalize(
    draft: Draft, mean: Any, std: Any, max_pixel_value: float = 255, normalization: str = "standard"
) -> None:
    if normalization != "standard":
        raise Missing("It scales each image by its own values.")
    draft.rescale(np.multiply(mean, max_pixel_value), np.multiply(std, max_pixel_value))


RULES: dict[str, Hook] = {
    **dict.fromkeys(("NoOp", "ToTensorV2", "ToRGB"), lambda: None),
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
    "RandomCrop": lambda draft, turn, height, width: sizing.random_crop(
        draft, turn, Size(height, width)
    ),
    "CenterCrop": lambda draft, turn, height, width: sizing.centre_crop(
        draft, turn, Size(height, width)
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
    "RandomBrightnessContrast": _brightness_contrast,
    "HueSaturationValue": _hsv,
    "ColorJitter": _jitter,
    "RandomGamma": lambda turn, gamma_limit: turn.step("gamma", gamma=np.divide(gamma_limit, 100)),
    "CLAHE": _clahe,
    "RGBShift": _rgb_shift,
    "ChannelShuffle": only("channel_shuffle"),
    "ToGray": _grey,
    "InvertImg": only("invert"),
    "Posterize": lambda turn, num_bits: turn.step("posterize", bits=num_bits),
    "Solarize": _solarize,
    "Equalize": _equalize,
    "AutoContrast": _autocontrast,
    "Sharpen": _sharpen,
    "Blur": _box_blur,
    "GaussianBlur": _gaussian_blur,
    "Defocus": _defocus,
    "MotionBlur": _motion_blur,
    "MedianBlur": lambda turn, blur_limit: turn.step(
        "median_blur", radius=np.floor_divide(_kernels(blur_limit), 2)
    ),
    "GaussNoise": _noise,
    "Downscale": _downscale,
    **dict.fromkeys(("ImageCompression", "JpegCompression"), _compression),
    **dict.fromkeys(("CoarseDropout", "Cutout"), _dropout),
    "Erasing": _erasing,
    "Normalize": _normalize,
    "ToFloat": lambda draft, max_value=None: draft.rescale(std=max_value or 255),
}
