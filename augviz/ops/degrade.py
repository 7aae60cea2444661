"""Ops that lose information."""

import math
from collections.abc import Iterator
from typing import Any

from augviz.kernels import bits, convolution
from augviz.kernels.arrays import Tensor
from augviz.kernels.pixels import Pixels
from augviz.lazy import tf
from augviz.ops.drawn import Distribution, Drawn, ends
from augviz.ops.registry import Canvas, Story, Values, op
from augviz.ops.rng import Rng
from augviz.ops.windows import RECTANGLE, TRIES, anywhere, around_a_pixel, covered, first_that_fits


def _blur_turns(sigma: Any) -> Values:
    most = convolution.MAX_SIGMA if isinstance(sigma, Distribution) else ends(sigma)[1]
    return {"most_sigma": max(math.ceil(most), 1)}


def _too_blurred(canvas: Canvas, sigma: Any) -> Iterator[str]:
    if (most := ends(sigma)[1]) > min(canvas.size) / 20:
        yield f"a sigma of {most:g} pixels wipes out most detail at {canvas.size}."


@op(
    sigma=Drawn(
        0, convolution.MAX_SIGMA, default=(0.1, 2), neutral=0, unit="pixels", help="Blur radius."
    ),
    turns=_blur_turns,
    advice=_too_blurred,
    caption=lambda sigma: f"blurred {sigma:.1f} px" if sigma >= 0.05 else "",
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


def _too_noisy(sigma: Any) -> Iterator[str]:
    if (most := ends(sigma)[1]) > 80:
        yield f"a sigma of {most:g} levels is more than most pictures' own contrast."


@op(
    sigma=Drawn(0, 255, default=(0, 25), neutral=0, unit="levels", help="Standard deviation."),
    draw=lambda rng: {"grain": rng.word("grain")},
    advice=_too_noisy,
    colour="adds",
    caption=lambda sigma: f"noise ±{sigma:.0f}" if sigma > 0.5 else "",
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


def _draw_square(rng: Rng, canvas: Canvas, side: Tensor) -> Values:
    half = tf.floor(side * min(canvas.size) / 2 + 1e-6)
    return around_a_pixel(rng, canvas.size, half, half)


def _hidden(cover: float) -> str:
    return f"{max(cover, 0.01):.0%} hidden" if cover > 0 else ""


@op(
    side=Drawn(0, 1, default=0.3, neutral=0, unit="of the shorter side", help="The square's side."),
    draw=_draw_square,
    caption=_hidden,
    readings=RECTANGLE,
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


def _draw_patch(rng: Rng, canvas: Canvas, area: Tensor, aspect: Tensor) -> Values:
    size = canvas.size
    heights, widths = (tf.round(tf.sqrt(area * size.area * r)) for r in (aspect, 1 / aspect))
    fits = (widths < size.width) & (heights < size.height)
    width, height = first_that_fits(fits, widths, 0), first_that_fits(fits, heights, 0)
    patch = anywhere(rng, size, width, height)
    return patch | {"area": patch["cover"], "aspect": first_that_fits(fits, aspect, 1)}


@op(
    area=Drawn(
        0, 1, default=(0.02, 0.33), neutral=0, tries=TRIES, unit="of the area", help="Share erased."
    ),
    aspect=Drawn(0.05, 20, default=(0.3, 3.3), log=True, tries=TRIES, help="Height over width."),
    value=Drawn(0, 255, default=0, unit="levels", help="The patch's grey."),
    draw=_draw_patch,
    caption=_hidden,
    readings=RECTANGLE,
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
