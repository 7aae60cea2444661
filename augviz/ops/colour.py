"""Ops that change brightness, contrast and colour.

The four ops with a `factor` parameter follow Pillow's ImageEnhance.
"""

from collections.abc import Sequence
from functools import cache, partial
from itertools import permutations
from operator import methodcaller
from typing import Any

import numpy as np

from augviz.backends.images import Images
from augviz.maths import hsv, xp
from augviz.maths.xp import Array
from augviz.ops.drawn import Drawn
from augviz.ops.params import Number
from augviz.ops.registry import Hook, LayDescription, Values, op
from augviz.ops.rng import Rng


def _enhancer(noun: str, at_zero: str) -> dict[str, Any]:
    return {
        "factor": Drawn(
            0,
            10,
            default=(0.6, 1.4),
            neutral=1,
            help=f"The factor on {noun}. 1 changes nothing, and 0 gives {at_zero}.",
        ),
        "caption": lambda factor: f"{noun} {factor - 1:+.0%}" if abs(factor - 1) > 0.005 else "",
    }


def _away_from(base: Array, level: Array, factor: Array) -> Array:
    return base + (level - base) * factor


def _luma(channels: Sequence[Array]) -> Array:
    if len(channels) == 1:
        return channels[0]
    return 0.299 * channels[0] + 0.587 * channels[1] + 0.114 * channels[2]


@op(
    **_enhancer("brightness", "black"),
    description=LayDescription(
        "Brighter or darker",
        "Imitates other lighting and exposure.",
        "Harms a label when its subject is lost in white or black.",
        lambda factor: "brighter" if factor > 1 else "darker",
    ),
)
def brightness(images: Images, factor: Array) -> Images:
    """Make the image brighter or darker by multiplying every pixel value by a factor."""
    return images.map_levels(lambda level, factor: level * factor, factor)


@op(
    **_enhancer("contrast", "flat grey"),
    description=LayDescription(
        "Harsher or flatter",
        "Imitates hard sunlight, or fog.",
        "Harms labels of faint things.",
        lambda factor: "harsher light" if factor > 1 else "flatter light",
    ),
    needs_rgb=True,
)
def contrast(images: Images, factor: Array) -> Images:
    """Change the contrast by scaling each pixel value's distance from the image's mean grey."""

    def spread(level: Array, grey: Array, factor: Array, is_whole: Array) -> Array:
        return _away_from(xp.where(is_whole > 0, xp.floor(grey + 0.5), grey), level, factor)

    (grey,) = images.measure("mean", 1, lambda channels: [_luma(channels)])
    return images.map_levels(spread, grey, factor, float(images.format.dtype == np.uint8))


@op(
    **_enhancer("colour", "greyscale"),
    colour="needs",
    description=LayDescription(
        "Richer or paler colours",
        "Imitates other cameras and faded prints.",
        "Harms labels that depend on colour, such as ripeness.",
        lambda factor: "richer colours" if factor > 1 else "paler colours",
    ),
    needs_rgb=True,
)
def saturation(images: Images, factor: Array) -> Images:
    """Make colours richer or paler by scaling each pixel's distance from its own grey."""

    def saturated(channels: Sequence[Array], factor: Array) -> list[Array]:
        return [_away_from(_luma(channels), level, factor) for level in channels]

    return images.map_pixels(saturated, factor)


_NEIGHBOURS = np.array([[(x, y) for y in (-1, 0, 1) for x in (-1, 0, 1)]])
_MIDDLE = np.eye(9)[4]
_SMOOTHING = (1 + 4 * _MIDDLE) / 13


@op(
    **_enhancer("sharpness", "a light blur"),
    description=LayDescription(
        "Crisper or softer",
        "Imitates other lenses and a phone's sharpening.",
        "Harms labels that depend on fine texture.",
        lambda factor: "crisper" if factor > 1 else "softer",
    ),
)
def sharpness(images: Images, factor: Array) -> Images:
    """Sharpen or soften the image by scaling each pixel's difference from its neighbours.

    The outermost pixels are left unchanged.
    """
    weights = _away_from(_SMOOTHING, _MIDDLE, factor[:, None])
    return images.filtered(_NEIGHBOURS, weights, reach=1, keeps_edge=True)


def _hue_shift(reach: float) -> Drawn:
    return Drawn(
        -0.5,
        0.5,
        default=(-reach, reach),
        neutral=0,
        unit="turns",
        help="The shift of the hue, where 1 is a full turn of the colour wheel.",
    )


@op(
    shift=_hue_shift(0.1),
    colour="needs",
    caption=lambda shift: f"hue {360 * shift:+.0f}°" if abs(360 * shift) > 0.5 else "",
    description=LayDescription(
        "Shifted colours",
        "Imitates tinted light and a wrong white balance.",
        "Harms labels that name a colour, such as traffic lights.",
        caption="colours shifted",
    ),
    needs_rgb=True,
)
def hue(images: Images, shift: Array) -> Images:
    """Shift every hue around the colour wheel, as tf.image.adjust_hue does."""
    return images.map_pixels(hsv.shift_hue, shift)


@op(
    caption="greyscale",
    colour="removes",
    description=LayDescription(
        "Black and white",
        "Imitates a monochrome or night camera.",
        "Harms every label that only colour tells apart.",
        caption="black and white",
    ),
    needs_rgb=True,
)
def grayscale(images: Images) -> Images:
    """Convert the image to greyscale, keeping its number of channels."""
    return images.map_pixels(lambda channels: [_luma(channels)] * len(channels))


_INCEPTION_ORDERS = ("BSHC", "SBCH", "CHBS", "HSCB")


def _jittered(brightness: float, saturation: float, hue: float, contrast: float) -> str:
    tones = f"levels {brightness:+.0f}, contrast {contrast - 1:+.0%}"
    return f"hue {360 * hue:+.0f}°, colour {saturation - 1:+.0%}, {tones}"


def _draw_order(rng: Rng, order: int | None) -> Values:
    return {"order": rng.below("order", len(_INCEPTION_ORDERS)) if order is None else order}


def _in_order(letters: str, channels: list[Array], *values: Array) -> list[Array]:
    brightness, saturation, hue, contrast, *means = values
    for letter in letters:
        if letter == "B":
            channels = [level + brightness for level in channels]
        elif letter == "S":
            channels = hsv.scale_saturation(channels, saturation)
        elif letter == "H":
            channels = hsv.shift_hue(channels, hue)
        else:
            channels = [_away_from(*pair, contrast) for pair in zip(means, channels, strict=True)]
    return channels


@op(
    brightness=Drawn(
        -255,
        255,
        default=(-32, 32),
        neutral=0,
        unit="levels",
        help="The amount that is added to every pixel value.",
    ),
    saturation=Drawn(0, 10, default=(0.5, 1.5), neutral=1, help="The factor on HSV saturation."),
    hue=_hue_shift(0.2),
    contrast=Drawn(
        0,
        10,
        default=(0.5, 1.5),
        neutral=1,
        help="The factor on each value's distance from its channel's mean.",
    ),
    order=Number(
        0,
        3,
        whole=True,
        help="A fixed order for brightness (B), saturation (S), hue (H) and contrast (C): 0 is "
        "BSHC, 1 is SBCH, 2 is CHBS and 3 is HSCB. By default the order is random.",
    ),
    draw=_draw_order,
    caption=_jittered,
    description=LayDescription(
        "Other light and colour",
        "Imitates the same scene on another day, with another camera.",
        "Harms labels that depend on exact colour.",
        caption="light and colour changed",
    ),
    needs_rgb=True,
)
def color_jitter(
    images: Images,
    brightness: Array,
    saturation: Array,
    hue: Array,
    contrast: Array,
    order: Array,
) -> Images:
    """Change brightness, saturation, hue and contrast, as Inception's preprocessing does.

    The changes run in one of Inception's four orders, and values are clipped once at the end.
    """

    def jittered(letters: str, own: Images) -> Images:
        values = brightness, saturation, hue, contrast
        before_contrast = partial(_in_order, letters.partition("C")[0])
        means = own.measure("mean", own.format.channels, before_contrast, *values)
        return own.map_pixels(partial(_in_order, letters), *values, *means)

    return images.select(order, [partial(jittered, letters) for letters in _INCEPTION_ORDERS])


def _factor(reach: float, help: str) -> Drawn:
    return Drawn(0, 10, default=(round(1 - reach, 6), 1 + reach), neutral=1, help=help)


@cache
def _orders(count: int) -> np.ndarray:
    return np.array(list(permutations(range(count))), np.float64)


def _any_order(rng: Rng, count: int) -> Array:
    return xp.take(_orders(count), xp.asarray(rng.below("order", len(_orders(count))), np.int32))


def _enhanced(brightness: float, contrast: float, saturation: float, hue: float) -> str:
    factors = {"brightness": brightness, "contrast": contrast, "colour": saturation}
    parts = [f"{noun} {by - 1:+.0%}" for noun, by in factors.items() if abs(by - 1) > 0.005]
    return ", ".join(parts + [f"hue {360 * hue:+.0f}°"] * (abs(360 * hue) > 0.5))


_ENHANCERS = brightness, contrast, saturation, hue


def _enhanced_by(kernel: Hook, amount: Array, images: Images) -> Images:
    return kernel(images, amount)


@op(
    **{
        name: _factor(0.4, f"The factor on {name}, as in the {name} op.")
        for name in ("brightness", "contrast", "saturation")
    },
    hue=_hue_shift(0.1),
    draw=lambda rng: {"order": _any_order(rng, len(_ENHANCERS))},
    caption=_enhanced,
    description=LayDescription(
        "Other light and tint",
        "Imitates other lamps, exposures and cameras together.",
        "Harms labels that depend on exact colour.",
        caption="light and colour changed",
    ),
    needs_rgb=True,
)
def enhance(
    images: Images,
    brightness: Array,
    contrast: Array,
    saturation: Array,
    hue: Array,
    order: Array,
) -> Images:
    """Change brightness, contrast, saturation and hue in a random order, as torchvision's
    ColorJitter does.
    """
    amounts = brightness, contrast, saturation, hue
    changes = [partial(_enhanced_by, *pair) for pair in zip(_ENHANCERS, amounts, strict=True)]
    return images.repeated(4, lambda turn, own: own.select(xp.take(order, turn, axis=1), changes))


@op(
    title="HSV jitter",
    hue=_hue_shift(0.015),
    saturation=_factor(0.7, "The factor on HSV saturation."),
    value=_factor(
        0.4, "The factor on HSV value, which is the brightest channel. It stops at white."
    ),
    caption=lambda hue, saturation, value: _enhanced(value, 1, saturation, hue),
    description=LayDescription(
        "Other light, same hues",
        "Imitates brighter, duller and paler days.",
        "Harms labels that depend on how vivid a colour is.",
        caption="light and colour changed",
    ),
    needs_rgb=True,
)
def hsv_jitter(images: Images, hue: Array, saturation: Array, value: Array) -> Images:
    """Shift the hue, and scale saturation and value, as YOLO's training does."""
    return images.map_pixels(hsv.jitter, hue, saturation, value)


_CHANNELS = ("red", "green", "blue")
_ADDED = Drawn(
    -255,
    255,
    default=(-20, 20),
    neutral=0,
    unit="levels",
    help="The amount that is added to this channel.",
)


@op(
    title="RGB shift",
    **dict.fromkeys(_CHANNELS, _ADDED),
    caption="red {red:+.0f}, green {green:+.0f}, blue {blue:+.0f}",
    description=LayDescription(
        "A colour cast",
        "Imitates a wrong white balance.",
        "Harms labels that tell similar colours apart.",
        caption="with a colour cast",
    ),
    needs_rgb=True,
)
def rgb_shift(images: Images, red: Array, green: Array, blue: Array) -> Images:
    """Add a separate amount to each of red, green and blue.

    A greyscale image is shifted by the luma of the three amounts.
    """
    shifts = [red, green, blue] if images.format.channels == 3 else [_luma([red, green, blue])]
    return images.map_levels(lambda level, shift: level + shift, xp.columns(shifts))


def _cast(reach: float, help: str) -> Drawn:
    return Drawn(-1, 1, default=(-reach, reach), neutral=0, help=help)


@op(
    warmth=_cast(0.15, "At 0.1, red gains 10% and blue loses 10%."),
    tint=_cast(0.05, "At 0.1, green gains 10%, and red and blue lose 10%."),
    caption=lambda warmth, tint: f"warmth {warmth:+.0%}, tint {tint:+.0%}",
    colour="adds",
    description=LayDescription(
        "Warmer or cooler light",
        "Imitates another lamp, or a camera with another white balance.",
        "Harms labels that tell similar colours apart.",
        lambda warmth: "warmer light" if warmth > 0 else "cooler light",
    ),
    needs_rgb=True,
)
def white_balance(images: Images, warmth: Array, tint: Array) -> Images:
    """Multiply each channel by its own gain, as a camera does. Black stays black."""
    if images.format.channels != 3:
        return images
    gains = xp.columns([1 + warmth - tint, 1 + tint, 1 - warmth - tint])
    return images.map_levels(lambda level, gain: level * gain, gains)


def _shuffled(order: np.ndarray) -> str:
    names = "".join("RGB"[int(channel)] for channel in order)
    return f"channels as {names}" if names != "RGB" else ""


@op(
    draw=lambda rng: {"order": _any_order(rng, len(_CHANNELS))},
    colour="needs",
    caption=_shuffled,
    description=LayDescription(
        "Swapped colours",
        "Imitates nothing real, and teaches shape over colour.",
        "Harms every label that names a colour.",
        caption="colours swapped",
    ),
    needs_rgb=True,
)
def channel_shuffle(images: Images, order: Array) -> Images:
    """Put the red, green and blue channels in a random one of their six orders."""
    if images.format.channels != 3:
        return images
    first, second, third = xp.unstack(order)
    formulas = (partial(_reordered, each) for each in permutations(range(3)))
    branches = [methodcaller("map_pixels", formula) for formula in formulas]
    return images.select(2 * first + xp.asarray(second > third, np.float64), [None, *branches[1:]])


def _reordered(order: Sequence[int], channels: Sequence[Array]) -> list[Array]:
    return [channels[number] for number in order]
