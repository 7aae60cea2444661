"""Rules for the Albumentations transforms that change values: colour, blur, noise and dropout."""

import math
from typing import Any

import numpy as np

from augviz.interop.importing.draft import Draft, Fragment, Untranslatable
from augviz.interop.importing.shared_rules import ends, limited_blur, only, patch_grey, span
from augviz.interop.libraries.albumentations.geometry_rules import INTERPOLATIONS
from augviz.ops.registry import Hook


def _brightness_contrast(
    fragment: Fragment,
    brightness_limit: Any,
    contrast_limit: Any,
    brightness_by_max: bool = True,
    ensure_safe_range: bool = False,
) -> None:
    offset = np.multiply(span(brightness_limit), 255 if brightness_by_max else 115)
    fragment.step("levels", gain=np.add(span(contrast_limit), 1).clip(0), offset=offset)
    fragment.differs("The policy assumes that the image's mean is 115.", not brightness_by_max)
    fragment.differs("The policy ignores ensure_safe_range, so levels may clip.", ensure_safe_range)


def _hsv(
    fragment: Fragment, hue_shift_limit: Any, sat_shift_limit: Any, val_shift_limit: Any
) -> None:
    saturation, value = (
        np.divide(span(own), 128) + 1 for own in (sat_shift_limit, val_shift_limit)
    )
    hue = np.divide(span(hue_shift_limit), 180).clip(-0.5, 0.5)
    fragment.step("hsv_jitter", hue=hue, saturation=saturation.clip(0), value=value.clip(0))
    fragment.differs(
        "The policy multiplies saturation and value, by as much as a mid-range pixel would shift."
    )


def _jitter(fragment: Fragment, brightness: Any, contrast: Any, saturation: Any, hue: Any) -> None:
    factors = {"brightness": brightness, "contrast": contrast, "saturation": saturation}
    fragment.step(
        "enhance", hue=span(hue), **{k: np.clip(span(v, 1), 0, None) for k, v in factors.items()}
    )
    fragment.differs(
        "OpenCV keeps a hue in steps of 2°, and augviz does not round it.", np.any(hue)
    )


def _clahe(fragment: Fragment, clip_limit: Any, tile_grid_size: list[int]) -> None:
    fragment.step("clahe", clip_limit=np.clip(ends(clip_limit), 1, None), grid=max(tile_grid_size))
    fragment.differs(
        "OpenCV rounds the lightness and colour to 8 bits, which moves a level or two."
    )
    fragment.differs(
        "The policy uses the same number of tiles across and down.", len(set(tile_grid_size)) > 1
    )


def _compression(
    fragment: Fragment,
    quality_range: Any = None,
    quality_lower: int = 0,
    quality_upper: int = 0,
    compression_type: Any = "jpeg",
) -> None:
    fragment.step(
        "jpeg_compression", quality=np.clip(quality_range or [quality_lower, quality_upper], 1, 100)
    )
    fragment.differs(
        "The policy compresses the channels as RGB, whereas Albumentations takes them as BGR."
    )
    fragment.differs("The policy uses JPEG, and not WebP.", compression_type in ("webp", 1))


def _kernels(blur_limit: Any) -> list[float]:
    return span(blur_limit) if isinstance(blur_limit, list) else [3, blur_limit]


def _motion_blur(
    fragment: Fragment,
    blur_limit: Any,
    angle_range: Any = None,
    allow_shifted: bool = True,
    direction_range: Any = None,
) -> None:
    low, high = _kernels(blur_limit)
    fragment.step(
        "motion_blur",
        length=[low - 1, high + 0.99],
        degrees=np.negative(angle_range or [0, 360])[::-1],
    )
    fragment.differs(
        "The policy's streak is even, and centred on each pixel.",
        allow_shifted or any(direction_range or ()),
    )


def _box_blur(fragment: Fragment, blur_limit: Any) -> None:
    fragment.step("blur", sigma=np.sqrt((np.square(_kernels(blur_limit)) - 1) / 12))
    fragment.differs("The policy uses a Gaussian blur of the same width.")


def _gaussian_blur(fragment: Fragment, blur_limit: Any, sigma_limit: Any) -> None:
    sigmas, kernels = ends(sigma_limit), ends(blur_limit)
    if not any(sigmas):  # OpenCV then derives sigma from the kernel's size
        sigmas = [0.3 * (side / 2 - 1.5) + 0.8 for side in kernels]
    limited_blur(fragment, sigmas, kernels[1] or math.inf)


def _defocus(fragment: Fragment, radius: Any) -> None:
    fragment.step("blur", sigma=np.divide(ends(radius), 2))
    fragment.differs("The policy uses a Gaussian blur of the same width.")


def _noise(
    fragment: Fragment,
    std_range: Any = None,
    var_limit: Any = None,
    mean_range: Any = (),
    per_channel: bool = True,
    noise_scale_factor: float = 1,
) -> None:
    fragment.step(
        "noise", sigma=np.sqrt(ends(var_limit)) if var_limit else np.multiply(std_range, 255)
    )
    is_plain = per_channel and noise_scale_factor == 1 and not any(mean_range) and not var_limit
    fragment.differs(
        "The policy draws zero-mean noise for each channel of each pixel, with a uniform sigma.",
        not is_plain,
    )


def _downscale(
    fragment: Fragment,
    scale_range: Any = None,
    scale_min: float = 0,
    scale_max: float = 0,
    interpolation_pair: Any = None,
) -> None:
    methods = {INTERPOLATIONS[each] for each in (interpolation_pair or {"": 0}).values()}
    method = "nearest" if methods == {"nearest"} else "bilinear"
    fragment.step("downscale", scale=scale_range or [scale_min, scale_max], method=method)
    fragment.differs(
        "The policy uses bilinear interpolation in both directions.", methods != {method}
    )


def _rgb_shift(
    fragment: Fragment, r_shift_limit: Any, g_shift_limit: Any, b_shift_limit: Any
) -> None:
    """Albumentations reads limits between -1 and 1 as fractions of 255."""
    spans = map(span, (r_shift_limit, g_shift_limit, b_shift_limit))
    red, green, blue = (np.multiply(e, 255 if np.abs(e).max() <= 1 else 1) for e in spans)
    fragment.step("rgb_shift", red=red, green=green, blue=blue)


def _dropout(draft: Draft, fragment: Fragment, given: dict[str, Any]) -> None:
    def limits(name: str, old: str) -> Any:
        most = given.get(
            f"max_{old}", given.get("num_holes" if old == "holes" else f"max_{old[0]}_size")
        )
        return given.get(name) or [given.get(f"min_{old}") or most, most]

    sides = [limits(f"hole_{axis}_range", axis) for axis in ("height", "width")]
    if sides[0][1] >= 1:
        fragment.differs(
            "The policy converts its sizes from pixels as if the image's side were 224.",
            not draft.size,
        )
        sides = np.divide(sides, np.reshape(draft.size or (224, 224), (2, 1))).clip(0, 1).tolist()
    value = patch_grey(draft, fragment, given.get("fill", given.get("fill_value")))
    fragment.step(
        "coarse_dropout",
        holes=limits("num_holes_range", "holes"),
        height=sides[0],
        width=sides[1],
        value=value,
    )
    fragment.differs(
        "The policy leaves masks and boxes unchanged.", given.get("fill_mask") is not None
    )


def _erasing(draft: Draft, fragment: Fragment, scale: Any, ratio: Any, fill: Any = 0) -> None:
    aspect = np.divide(1, ratio)[::-1]
    fragment.step(
        "random_erasing", area=scale, aspect=aspect, value=patch_grey(draft, fragment, fill)
    )
    fragment.differs("The policy draws the logarithm of the patch's aspect ratio uniformly.")


def _sharpen(fragment: Fragment, alpha: Any) -> None:
    fragment.step("sharpness", factor=np.minimum(1 + 13 * np.array(ends(alpha)), 10))
    fragment.differs("The policy sharpens edges as strongly, but keeps the brightness.")


def _grey(
    fragment: Fragment, method: str = "weighted_average", num_output_channels: int = 3
) -> None:
    fragment.step("grayscale")
    fragment.differs(
        "The policy uses luma weights, and keeps three channels.",
        method != "weighted_average" or num_output_channels != 3,
    )


def _solarize(fragment: Fragment, threshold_range: Any = None, threshold: Any = None) -> None:
    fragment.step(
        "solarize",
        threshold=np.ceil(np.multiply(threshold_range, 255))
        if threshold_range
        else ends(threshold),
    )


def _equalize(fragment: Fragment) -> None:
    fragment.step("equalize")
    fragment.differs(
        "The policy equalizes each channel as Pillow does. Albumentations differs by a few levels."
    )


def _autocontrast(fragment: Fragment, cutoff: float = 0, method: str = "cdf") -> None:
    fragment.step("autocontrast")
    fragment.differs(
        "The policy stretches each channel linearly, from its lowest value to its highest.",
        cutoff or method != "pil",
    )


def _normalize(
    draft: Draft, mean: Any, std: Any, max_pixel_value: float = 255, normalization: str = "standard"
) -> None:
    if normalization != "standard":
        raise Untranslatable("It scales each image by its own values.")
    draft.rescale(np.multiply(mean, max_pixel_value), np.multiply(std, max_pixel_value))


RULES: dict[str, Hook] = {
    **dict.fromkeys(("NoOp", "ToTensorV2", "ToRGB"), lambda: None),
    "RandomBrightnessContrast": _brightness_contrast,
    "HueSaturationValue": _hsv,
    "ColorJitter": _jitter,
    "RandomGamma": lambda fragment, gamma_limit: fragment.step(
        "gamma", gamma=np.divide(gamma_limit, 100)
    ),
    "CLAHE": _clahe,
    "RGBShift": _rgb_shift,
    "ChannelShuffle": only("channel_shuffle"),
    "ToGray": _grey,
    "InvertImg": only("invert"),
    "Posterize": lambda fragment, num_bits: fragment.step("posterize", bits=num_bits),
    "Solarize": _solarize,
    "Equalize": _equalize,
    "AutoContrast": _autocontrast,
    "Sharpen": _sharpen,
    "Blur": _box_blur,
    "GaussianBlur": _gaussian_blur,
    "Defocus": _defocus,
    "MotionBlur": _motion_blur,
    "MedianBlur": lambda fragment, blur_limit: fragment.step(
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
