"""Ops that lose information."""

import math
from typing import Any

import tensorflow as tf
from tensorflow import Tensor

from augviz.kernels import bits, convolution
from augviz.kernels.pixels import Pixels
from augviz.ops.dice import Dice
from augviz.ops.drawn import Distribution, Drawn, ends
from augviz.ops.registry import Canvas, Story, Values, op
from augviz.ops.windows import TRIES, anywhere, around_a_pixel, covered, first_that_fits


def _blur_turns(sigma: Any) -> Values:
    most = convolution.MAX_SIGMA if isinstance(sigma, Distribution) else ends(sigma)[1]
    return {"most_sigma": max(math.ceil(most), 1)}


@op(
    sigma=Drawn(
        0, convolution.MAX_SIGMA, default=(0.1, 2), neutral=0, unit="pixels", help="Blur radius."
    ),
    turns=_blur_turns,
    caption=lambda sigma: f"blurred {sigma:.1f} px" * (sigma >= 0.05),
    story=Story(
        "Out of focus",
        "Imitates a missed focus or a dirty lens.",
        "Harms labels of small things and fine print.",
        caption="out of focus",
    ),
)
def blur(pixels: Pixels, sigma: Tensor, most_sigma: int | None = None) -> Pixels:
    """Gaussian blur, mirrored at the edges."""
    return convolution.gaussian(pixels, sigma, most_sigma)


@op(
    sigma=Drawn(0, 255, default=(0, 25), neutral=0, unit="levels", help="Standard deviation."),
    draw=lambda dice: {"grain": dice.word("grain")},
    caption=lambda sigma: f"noise ±{sigma:.0f}" * (sigma > 0.5),
    story=Story(
        "Grain",
        "Imitates a photo taken in dim light.",
        "Harms labels of faint texture, such as hairline cracks.",
        caption="grainy",
    ),
)
def noise(pixels: Pixels, sigma: Tensor, grain: Tensor) -> Pixels:
    """Add Gaussian noise to every channel of every pixel."""
    place = tf.reshape(tf.bitcast(tf.range(pixels.size.area), tf.uint32), [1, *pixels.size])
    pixel_key = bits.scramble32(place) ^ grain

    def noisy(channel: int, level: Tensor) -> Tensor:
        word = bits.scramble32(pixel_key + tf.constant(channel * 0x3C6EF372, tf.uint32))
        return level + sigma * tf.math.ndtri((bits.to_float(bits.right(word, 9)) + 0.5) * 2.0**-23)

    return pixels.with_planes(noisy(*numbered) for numbered in enumerate(pixels.planes))


def _draw_square(dice: Dice, canvas: Canvas, side: Tensor) -> Values:
    half = tf.floor(side * min(canvas.size) / 2 + 1e-6)
    return around_a_pixel(dice, canvas.size, half, half)


def _hidden(cover: float) -> str:
    return f"{max(cover, 0.01):.0%} hidden" * (cover > 0)


@op(
    side=Drawn(0, 1, default=0.3, neutral=0, unit="of the shorter side", help="The square's side."),
    draw=_draw_square,
    caption=_hidden,
    hides=True,
    story=Story(
        "A grey patch",
        "Imitates something in the way.",
        "Harms a label when the patch hides its whole subject.",
    ),
)
def cutout(
    pixels: Pixels, canvas: Canvas, left: Tensor, top: Tensor, width: Tensor, height: Tensor
) -> Pixels:
    """Cover a square with fill. Its centre is anywhere, so it may overhang the edge."""
    return pixels.plain(canvas.fill).where(covered(pixels, left, top, width, height), pixels)


def _draw_patch(dice: Dice, canvas: Canvas, area: Tensor, aspect: Tensor) -> Values:
    size = canvas.size
    heights, widths = (tf.round(tf.sqrt(area * size.area * r)) for r in (aspect, 1 / aspect))
    fits = (widths < size.width) & (heights < size.height)
    width, height = first_that_fits(fits, widths, 0), first_that_fits(fits, heights, 0)
    patch = anywhere(dice, size, width, height)
    return patch | {"area": patch["cover"], "aspect": first_that_fits(fits, aspect, 1)}


@op(
    area=Drawn(
        0, 1, default=(0.02, 0.33), neutral=0, tries=TRIES, unit="of the area", help="Share erased."
    ),
    aspect=Drawn(0.05, 20, default=(0.3, 3.3), log=True, tries=TRIES, help="Height over width."),
    value=Drawn(0, 255, default=0, unit="levels", help="The patch's grey."),
    draw=_draw_patch,
    caption=_hidden,
    hides=True,
    story=Story(
        "An erased strip",
        "Imitates something of any shape in the way.",
        "Harms a label when the strip hides its whole subject.",
    ),
)
def random_erasing(
    pixels: Pixels, value: Tensor, left: Tensor, top: Tensor, width: Tensor, height: Tensor
) -> Pixels:
    """Cover a rectangle that lies wholly inside the image, or nothing if ten tries find none."""
    return pixels.plain(value).where(covered(pixels, left, top, width, height), pixels)
