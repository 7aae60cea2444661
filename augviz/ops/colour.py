"""Ops on brightness, contrast and colour. The four with a `factor` follow Pillow's ImageEnhance."""

from collections.abc import Iterable
from functools import partial
from itertools import permutations
from typing import Any

import numpy as np

from augviz.kernels import hsv, statistics
from augviz.kernels.arrays import Tensor
from augviz.kernels.control import repeat, select
from augviz.kernels.convolution import neighbourhood_sums
from augviz.kernels.pixels import Pixels
from augviz.kernels.xla import barrier, slice_at
from augviz.lazy import tf
from augviz.ops.drawn import Drawn
from augviz.ops.params import Number
from augviz.ops.registry import Story, Values, op
from augviz.ops.rng import Rng


def _enhancer(noun: str, at_zero: str) -> dict[str, Any]:
    return {
        "factor": Drawn(0, 10, default=(0.6, 1.4), neutral=1, help=f"0 gives {at_zero}."),
        "caption": lambda factor: f"{noun} {factor - 1:+.0%}" if abs(factor - 1) > 0.005 else "",
    }


def _away_from(bases: Iterable[Tensor], pixels: Pixels, factor: Tensor) -> Pixels:
    pairs = zip(bases, pixels.planes, strict=False)
    return pixels.with_planes(base + (level - base) * factor for base, level in pairs)


def _luma(planes: list[Tensor]) -> Tensor:
    if len(planes) == 1:
        return planes[0]
    return 0.299 * planes[0] + 0.587 * planes[1] + 0.114 * planes[2]


@op(
    **_enhancer("brightness", "black"),
    story=Story(
        "Brighter or darker",
        "Imitates other lighting and exposure.",
        "Harms a label when its subject is lost in white or black.",
    ),
)
def brightness(pixels: Pixels, factor: Tensor) -> Pixels:
    """Scale every level."""
    return pixels.map(lambda level: level * factor)


@op(
    **_enhancer("contrast", "flat grey"),
    story=Story(
        "Harsher or flatter", "Imitates hard sunlight, or fog.", "Harms labels of faint things."
    ),
    needs_rgb=True,
)
def contrast(pixels: Pixels, factor: Tensor) -> Pixels:
    """Scale each level's distance from the image's mean grey."""
    return _away_from([pixels.snap(statistics.mean(_luma(pixels.planes)))] * 3, pixels, factor)


@op(
    **_enhancer("colour", "greyscale"),
    colour="needs",
    story=Story(
        "Richer or paler colours",
        "Imitates other cameras and faded prints.",
        "Harms labels that depend on colour, such as ripeness.",
    ),
    needs_rgb=True,
)
def saturation(pixels: Pixels, factor: Tensor) -> Pixels:
    """Scale each pixel's distance from its own grey."""
    return _away_from([_luma(pixels.planes)] * 3, pixels, factor)


@op(
    **_enhancer("sharpness", "a light blur"),
    story=Story(
        "Crisper or softer",
        "Imitates other lenses and a phone's sharpening.",
        "Harms labels that depend on fine texture.",
    ),
)
def sharpness(pixels: Pixels, factor: Tensor) -> Pixels:
    """Scale each pixel's distance from its neighbours. The outermost pixels stay."""
    pairs = zip(neighbourhood_sums(pixels), pixels.planes, strict=True)
    smooth = [(around + 4 * level) * (1 / 13) for around, level in pairs]
    (x, y), (height, width) = pixels.coordinates(), pixels.size
    interior = (x > 1) & (x < width - 1) & (y > 1) & (y < height - 1)
    return _away_from(smooth, pixels, factor).where(interior, pixels)


def _hue_shift(reach: float) -> Drawn:
    return Drawn(-0.5, 0.5, default=(-reach, reach), neutral=0, unit="turns", help="Hue shift.")


@op(
    shift=_hue_shift(0.1),
    colour="needs",
    caption=lambda shift: f"hue {360 * shift:+.0f}°" if abs(360 * shift) > 0.5 else "",
    story=Story(
        "Shifted colours",
        "Imitates tinted light and a wrong white balance.",
        "Harms labels that name a colour, such as traffic lights.",
        caption="colours shifted",
    ),
    needs_rgb=True,
)
def hue(pixels: Pixels, shift: Tensor) -> Pixels:
    """Turn the colour wheel, as tf.image.adjust_hue does."""
    return pixels.with_planes(hsv.shift_hue(pixels.planes, shift))


@op(
    caption="greyscale",
    colour="removes",
    story=Story(
        "Black and white",
        "Imitates a monochrome or night camera.",
        "Harms every label that only colour tells apart.",
        caption="black and white",
    ),
    needs_rgb=True,
)
def grayscale(pixels: Pixels) -> Pixels:
    """Remove all colour, keeping the number of channels."""
    return pixels.plain(_luma(pixels.planes))


_INCEPTION_ORDERS = ("BSHC", "SBCH", "CHBS", "HSCB")


def _jittered(brightness: float, saturation: float, hue: float, contrast: float) -> str:
    tones = f"levels {brightness:+.0f}, contrast {contrast - 1:+.0%}"
    return f"hue {360 * hue:+.0f}°, colour {saturation - 1:+.0%}, {tones}"


def _draw_order(rng: Rng, order: Tensor) -> Values:
    return {"order": tf.where(order < 0, rng.below("order", len(_INCEPTION_ORDERS)), order)}


@op(
    brightness=Drawn(-255, 255, default=(-32, 32), neutral=0, unit="levels", help="Added."),
    saturation=Drawn(0, 10, default=(0.5, 1.5), neutral=1, help="Scales HSV saturation."),
    hue=_hue_shift(0.2),
    contrast=Drawn(0, 10, default=(0.5, 1.5), neutral=1, help="Scales about each channel's mean."),
    order=Number(0, 3, whole=True, help=f"Fixes the order: {', '.join(_INCEPTION_ORDERS)}."),
    draw=_draw_order,
    caption=_jittered,
    story=Story(
        "Other light and colour",
        "Imitates the same scene on another day, with another camera.",
        "Harms labels that depend on exact colour.",
        caption="light and colour changed",
    ),
    needs_rgb=True,
)
def color_jitter(
    pixels: Pixels,
    brightness: Tensor,
    saturation: Tensor,
    hue: Tensor,
    contrast: Tensor,
    order: Tensor,
) -> Pixels:
    """Inception's four colour changes, in one of its four orders, clipped once at the end."""

    def spread(plane: Tensor) -> Tensor:
        mean = statistics.mean(plane)
        return mean + (plane - mean) * contrast

    def in_order(letters: str) -> Pixels:
        planes = pixels.planes
        for letter in letters:
            if letter == "B":
                planes = [plane + brightness for plane in planes]
            elif letter == "S":
                planes = hsv.scale_saturation(planes, saturation)
            elif letter == "H":
                planes = hsv.shift_hue(planes, hue)
            else:
                planes = [spread(barrier(plane)) for plane in planes]
        return pixels.with_planes(planes)

    return select(pixels, order, [partial(in_order, letters) for letters in _INCEPTION_ORDERS])


def _factor(reach: float, help: str) -> Drawn:
    return Drawn(0, 10, default=(round(1 - reach, 6), 1 + reach), neutral=1, help=help)


def _any_order(rng: Rng, count: int) -> Tensor:
    orders = np.array(list(permutations(range(count))), np.float64)
    return tf.gather(orders, tf.cast(rng.below("order", len(orders)), tf.int32))


def _enhanced(brightness: float, contrast: float, saturation: float, hue: float) -> str:
    factors = {"brightness": brightness, "contrast": contrast, "colour": saturation}
    parts = [f"{noun} {by - 1:+.0%}" for noun, by in factors.items() if abs(by - 1) > 0.005]
    return ", ".join(parts + [f"hue {360 * hue:+.0f}°"] * (abs(360 * hue) > 0.5))


_ENHANCERS = brightness, contrast, saturation, hue


@op(
    **{name: _factor(0.4, f"As {name}.") for name in ("brightness", "contrast", "saturation")},
    hue=_hue_shift(0.1),
    draw=lambda rng: {"order": _any_order(rng, len(_ENHANCERS))},
    caption=_enhanced,
    story=Story(
        "Other light and tint",
        "Imitates other lamps, exposures and cameras together.",
        "Harms labels that depend on exact colour.",
        caption="light and colour changed",
    ),
    needs_rgb=True,
)
def enhance(
    pixels: Pixels,
    brightness: Tensor,
    contrast: Tensor,
    saturation: Tensor,
    hue: Tensor,
    order: Tensor,
) -> Pixels:
    """Brightness, contrast, saturation and hue in a random order, as torchvision's ColorJitter."""
    changes = list(zip(_ENHANCERS, (brightness, contrast, saturation, hue), strict=True))

    def change(turn: Tensor, own: Pixels) -> Pixels:
        branches = [partial(kernel, own, amount) for kernel, amount in changes]
        return select(own, slice_at(order, turn, 1, axis=1), branches)

    return repeat(None, change, pixels, len(changes))


@op(
    title="HSV jitter",
    hue=_hue_shift(0.015),
    saturation=_factor(0.7, "Scales HSV saturation."),
    value=_factor(0.4, "Scales the brightest channel, up to white."),
    caption=lambda hue, saturation, value: _enhanced(value, 1, saturation, hue),
    story=Story(
        "Other light, same hues",
        "Imitates brighter, duller and paler days.",
        "Harms labels that depend on how vivid a colour is.",
        caption="light and colour changed",
    ),
    needs_rgb=True,
)
def hsv_jitter(pixels: Pixels, hue: Tensor, saturation: Tensor, value: Tensor) -> Pixels:
    """Shift the hue, and scale saturation and value, as YOLO's training does."""
    planes = hsv.scale_saturation(hsv.shift_hue(pixels.planes, hue), saturation)
    return pixels.with_planes(hsv.scale_value(planes, value))


_CHANNELS = ("red", "green", "blue")
_ADDED = Drawn(-255, 255, default=(-20, 20), neutral=0, unit="levels", help="Added to it.")


@op(
    title="RGB shift",
    **dict.fromkeys(_CHANNELS, _ADDED),
    caption="red {red:+.0f}, green {green:+.0f}, blue {blue:+.0f}",
    story=Story(
        "A colour cast",
        "Imitates a wrong white balance.",
        "Harms labels that tell similar colours apart.",
        caption="with a colour cast",
    ),
    needs_rgb=True,
)
def rgb_shift(pixels: Pixels, red: Tensor, green: Tensor, blue: Tensor) -> Pixels:
    """Add an amount to each channel. A grey image gets the grey of the three."""
    shifts = [red, green, blue] if len(pixels.planes) == 3 else [_luma([red, green, blue])]
    return pixels.with_planes(map(tf.add, pixels.planes, shifts))


def _shuffled(order: np.ndarray) -> str:
    names = "".join("RGB"[int(channel)] for channel in order)
    return f"channels as {names}" if names != "RGB" else ""


@op(
    draw=lambda rng: {"order": _any_order(rng, len(_CHANNELS))},
    colour="needs",
    caption=_shuffled,
    story=Story(
        "Swapped colours",
        "Imitates nothing real, and teaches shape over colour.",
        "Harms every label that names a colour.",
        caption="colours swapped",
    ),
    needs_rgb=True,
)
def channel_shuffle(pixels: Pixels, order: Tensor) -> Pixels:
    """Put red, green and blue in any of their six orders."""
    if len(pixels.planes) == 1:
        return pixels
    red, green, blue = pixels.planes
    places = tf.unstack(order[..., None, None], axis=1)
    return pixels.with_planes(tf.where(n < 1, red, tf.where(n < 2, green, blue)) for n in places)
