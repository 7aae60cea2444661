"""Ops that lose information."""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any

from augviz.kernels import bits, convolution, jpeg
from augviz.kernels.arrays import Tensor
from augviz.kernels.control import select
from augviz.kernels.matrices import affine
from augviz.kernels.pixels import Pixels
from augviz.kernels.warp import EVERYWHERE, Transform, into_image, outermost_centres, warp
from augviz.lazy import tf
from augviz.ops.drawn import Distribution, Drawn, ends
from augviz.ops.params import Choice
from augviz.ops.registry import Canvas, Story, op
from augviz.ops.windows import edges_of


def _highest(value: Any, bound: int) -> int:
    return max(math.ceil(bound if isinstance(value, Distribution) else ends(value)[1]), 1)


def _too_blurred(canvas: Canvas, sigma: Any) -> Iterator[str]:
    if (most := ends(sigma)[1]) > min(canvas.size) / 20:
        yield f"a sigma of {most:g} pixels wipes out most detail at {canvas.size}."


@op(
    sigma=Drawn(
        0, convolution.MAX_SIGMA, default=(0.1, 2), neutral=0, unit="pixels", help="Blur radius."
    ),
    turns=lambda sigma: {"most_sigma": _highest(sigma, convolution.MAX_SIGMA)},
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


def _reach(length: Any) -> Any:
    return length // 2


@op(
    length=Drawn(
        0,
        2 * convolution.MAX_REACH + 1,
        default=(3, 9),
        neutral=0,
        unit="pixels",
        help="Of the line. It goes to the nearest odd number.",
    ),
    degrees=Drawn(-360, 360, default=(0, 180), unit="degrees", help="Counter-clockwise."),
    turns=lambda length: {"most_length": _highest(length, 2 * convolution.MAX_REACH)},
    caption=lambda length: f"smeared {2 * _reach(length) + 1:.0f} px" if length >= 2 else "",
    story=Story(
        "Camera shake",
        "Imitates a camera or a subject that moved.",
        "Harms labels of small things and fine print.",
        caption="shaken",
    ),
)
def motion_blur(
    pixels: Pixels, length: Tensor, degrees: Tensor, most_length: int | None = None
) -> Pixels:
    """Average along a line through each pixel, mirrored at the edges."""
    most = most_length and max(_reach(most_length), 1)
    return convolution.streak(pixels, _reach(length), degrees * (math.pi / 180), most)


_MAX_MEDIAN = 4


@op(
    radius=Drawn(
        0, _MAX_MEDIAN, default=(1, 2), neutral=0, whole=True, unit="pixels", help="1 is 3×3."
    ),
    turns=lambda radius: {"most_radius": _highest(radius, _MAX_MEDIAN)},
    caption=lambda radius: "median of {0:.0f}×{0:.0f}".format(2 * radius + 1) if radius else "",
    story=Story(
        "Smoothed detail",
        "Imitates strong noise reduction.",
        "Harms labels of specks and thin lines, which it removes.",
        caption="detail smoothed away",
    ),
)
def median_blur(pixels: Pixels, radius: Tensor, most_radius: int = _MAX_MEDIAN) -> Pixels:
    """Take each channel's median over a square, as OpenCV does."""
    medians = (partial(convolution.median, pixels, n + 1) for n in range(most_radius))
    return select(pixels, radius, [lambda: pixels, *medians])


@op(
    scale=Drawn(0.02, 1, default=(0.25, 0.5), neutral=1, help="Of the sides, while it is small."),
    method=Choice(("nearest", "bilinear"), default="nearest", help="Filter, both ways."),
    caption=lambda scale: f"at {scale:.0%} of its resolution" if scale < 0.995 else "",
    story=Story(
        "Low resolution",
        "Imitates a distant subject, or a cheap camera.",
        "Harms labels of small things and fine texture.",
    ),
)
def downscale(pixels: Pixels, scale: Tensor, method: str) -> Pixels:
    """Shrink with no antialiasing and enlarge again, as Albumentations does."""
    size, scale, nearest = pixels.size, tf.cast(scale[:, 0, 0], tf.float64), method == "nearest"
    height, width = (tf.maximum(tf.round(side * scale), 1) for side in size)

    def scaling(across: Tensor, down: Tensor) -> Tensor:
        lag = 0.5 * nearest  # OpenCV's nearest goes by a pixel's corner
        return affine(xx=across, x=-lag * across, yy=down, y=-lag * down)

    taps = outermost_centres(edges_of(0 * width, 0 * width, width, height))
    there = into_image(scaling(1 / scale, 1 / scale), size)
    back = Transform(scaling(width / size.width, height / size.height), EVERYWHERE, taps)
    for way in (there, back):
        pixels = warp(pixels, [way], 0.0, nearest=nearest, upright=True, border="edge")
    return pixels


@op(
    title="JPEG compression",
    quality=Drawn(1, 100, default=(30, 90), neutral=100, whole=True, help="As libjpeg counts it."),
    rests=False,  # colour still has half the resolution
    caption="JPEG quality {quality:.0f}",
    story=Story(
        "Compression",
        "Imitates pictures that were saved small, or sent through a chat app.",
        "Harms labels that depend on fine texture or faint colour.",
        caption="compressed",
    ),
    needs_rgb=True,
)
def jpeg_compression(pixels: Pixels, quality: Tensor) -> Pixels:
    """Save as JPEG and open again, with the very pixels that Pillow and OpenCV give."""
    levels = (bits.nearest_whole(tf.clip_by_value(plane, 0.0, 255.0)) for plane in pixels.planes)
    whole = [tf.bitcast(level, tf.int32) for level in levels]
    done = jpeg.round_trip(whole, tf.cast(quality, tf.int32))
    return pixels.with_planes(tf.cast(level, tf.float32) for level in done)
