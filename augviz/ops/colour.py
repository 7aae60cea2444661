"""Ops on brightness, contrast and colour. The four with a `factor` follow Pillow's ImageEnhance."""

from collections.abc import Iterable
from functools import partial
from typing import Any

from augviz.kernels import hsv, statistics
from augviz.kernels.arrays import Tensor
from augviz.kernels.control import select
from augviz.kernels.convolution import neighbourhood_sums
from augviz.kernels.pixels import Pixels
from augviz.kernels.xla import barrier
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


def _grey(pixels: Pixels) -> Tensor:
    planes = pixels.planes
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
)
def contrast(pixels: Pixels, factor: Tensor) -> Pixels:
    """Scale each level's distance from the image's mean grey."""
    return _away_from([pixels.snap(statistics.mean(_grey(pixels)))] * 3, pixels, factor)


@op(
    **_enhancer("colour", "greyscale"),
    colour="needs",
    story=Story(
        "Richer or paler colours",
        "Imitates other cameras and faded prints.",
        "Harms labels that depend on colour, such as ripeness.",
    ),
)
def saturation(pixels: Pixels, factor: Tensor) -> Pixels:
    """Scale each pixel's distance from its own grey."""
    return _away_from([_grey(pixels)] * 3, pixels, factor)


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
)
def grayscale(pixels: Pixels) -> Pixels:
    """Remove all colour, keeping the number of channels."""
    return pixels.plain(_grey(pixels))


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
