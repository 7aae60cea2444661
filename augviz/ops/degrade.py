"""Ops that lower an image's quality: blur, noise, low resolution and compression."""

import math
from collections.abc import Iterator
from operator import methodcaller
from typing import Any

import numpy as np

from augviz.backends.images import Images
from augviz.maths import xp
from augviz.maths.hashing import as_share, scramble32
from augviz.maths.matrices import affine
from augviz.maths.sampling import EVERYWHERE, Transform, into_image, outermost_centres
from augviz.maths.xp import Array
from augviz.ops.drawn import Distribution, Drawn, ends
from augviz.ops.params import Choice
from augviz.ops.registry import Canvas, LayDescription, op
from augviz.ops.windows import edges_of

_MAX_SIGMA, _MAX_REACH, _MAX_MEDIAN = 10, 20, 4


def _highest(value: Any, bound: int) -> int:
    return max(math.ceil(bound if isinstance(value, Distribution) else ends(value)[1]), 1)


def _most(values: Array, bound: int) -> int:
    """Return the largest drawn value, or `bound` in a graph, where the values are not yet known."""
    return math.ceil(values.max()) if xp.is_known(values) else bound


def _too_blurred(canvas: Canvas, sigma: Any) -> Iterator[str]:
    if (most := ends(sigma)[1]) > min(canvas.size) / 20:
        yield f"a sigma of {most:g} pixels wipes out most detail at {canvas.size}."


@op(
    sigma=Drawn(
        0,
        _MAX_SIGMA,
        default=(0.1, 2),
        neutral=0,
        unit="pixels",
        help="The standard deviation of the Gaussian filter.",
    ),
    bounds=lambda sigma: {"most_sigma": _highest(sigma, _MAX_SIGMA)},
    advice=_too_blurred,
    caption=lambda sigma: f"blurred {sigma:.1f} px" if sigma >= 0.05 else "",
    description=LayDescription(
        "Out of focus",
        "Imitates a missed focus or a dirty lens.",
        "Harms labels of small things and fine print.",
        caption="out of focus",
    ),
)
def blur(images: Images, sigma: Array, most_sigma: int) -> Images:
    """Blur the image with a Gaussian filter. The image is mirrored at its edges."""
    distance, sigma = np.arange(3.0 * _most(sigma, most_sigma) + 1), sigma[:, None]
    bell = xp.exp(-0.5 * (distance / xp.maximum(sigma, 1e-3)) ** 2)
    weights = xp.where(xp.ceil(3 * sigma) >= distance, bell, 0.0)
    return images.blurred(weights / (2 * xp.sum(weights, axis=1, keepdims=True) - 1))


def _too_noisy(sigma: Any) -> Iterator[str]:
    if (most := ends(sigma)[1]) > 80:
        yield f"a sigma of {most:g} levels is more than most pictures' own contrast."


@op(
    sigma=Drawn(
        0,
        255,
        default=(0, 25),
        neutral=0,
        unit="levels",
        help="The standard deviation of the noise.",
    ),
    draw=lambda rng: {"grain": rng.word("grain")},
    advice=_too_noisy,
    colour="adds",
    caption=lambda sigma: f"noise ±{sigma:.0f}" if sigma > 0.5 else "",
    description=LayDescription(
        "Grain",
        "Imitates a photo taken in dim light.",
        "Harms labels of faint texture, such as hairline cracks.",
        caption="grainy",
    ),
)
def noise(images: Images, sigma: Array, grain: Array) -> Images:
    """Add Gaussian noise to every channel of every pixel."""

    def noisy(level: Array, sigma: Array, grain: Array, *, place: Array, channel: Array) -> Array:
        word = scramble32((scramble32(place) ^ grain) + channel * np.uint32(0x3C6EF372))
        return level + sigma * xp.normal_quantile(as_share(word))

    return images.map_levels(noisy, sigma, grain)


def _reach(length: Any) -> Any:
    return length // 2


@op(
    length=Drawn(
        0,
        2 * _MAX_REACH + 1,
        default=(3, 9),
        neutral=0,
        unit="pixels",
        help="The length of the line, which is rounded to the nearest odd number.",
    ),
    degrees=Drawn(
        -360,
        360,
        default=(0, 180),
        unit="degrees",
        help="The direction of the line, counter-clockwise from horizontal.",
    ),
    bounds=lambda length: {"most_length": _highest(length, 2 * _MAX_REACH)},
    caption=lambda length: f"smeared {2 * _reach(length) + 1:.0f} px" if length >= 2 else "",
    description=LayDescription(
        "Camera shake",
        "Imitates a camera or a subject that moved.",
        "Harms labels of small things and fine print.",
        caption="shaken",
    ),
)
def motion_blur(images: Images, length: Array, degrees: Array, most_length: int) -> Images:
    """Blur the image along a line, as a moving camera does. The image is mirrored at its edges."""
    most, reach = _most(_reach(length), _reach(most_length)), _reach(length)[:, None]
    steps, radians = np.arange(-most, most + 1.0), degrees[:, None] * (math.pi / 180)

    def pixels_at(steps: Array) -> Array:
        return xp.columns((xp.rint(steps * xp.cos(radians)), xp.rint(steps * -xp.sin(radians))))

    # If two points of the line round to the same pixel, that pixel counts once.
    offsets = pixels_at(steps)
    is_new = xp.any(offsets != pixels_at(steps - 1), axis=-1) | (reach == -steps)
    weights = xp.asarray(is_new & (reach >= abs(steps)), np.float64)
    return images.filtered(offsets, weights / xp.sum(weights, axis=1, keepdims=True), most)


@op(
    radius=Drawn(
        0,
        _MAX_MEDIAN,
        default=(1, 2),
        neutral=0,
        whole=True,
        unit="pixels",
        help="The radius of the square. A radius of 1 gives a square of 3×3 pixels.",
    ),
    bounds=lambda radius: {"most_radius": _highest(radius, _MAX_MEDIAN)},
    caption=lambda radius: "median of {0:.0f}×{0:.0f}".format(2 * radius + 1) if radius else "",
    description=LayDescription(
        "Smoothed detail",
        "Imitates strong noise reduction.",
        "Harms labels of specks and thin lines, which it removes.",
        caption="detail smoothed away",
    ),
)
def median_blur(images: Images, radius: Array, most_radius: int) -> Images:
    """Replace each value with the median of a square around it, as OpenCV's medianBlur does."""
    radii = range(1, 1 + _most(radius, most_radius))
    return images.select(radius, [None, *(methodcaller("median", each) for each in radii)])


@op(
    scale=Drawn(
        0.02,
        1,
        default=(0.25, 0.5),
        neutral=1,
        help="The factor by which the height and width are shrunk.",
    ),
    method=Choice(
        ("nearest", "bilinear"),
        default="nearest",
        help="The resampling filter, for both shrinking and enlarging.",
    ),
    caption=lambda scale: f"at {scale:.0%} of its resolution" if scale < 0.995 else "",
    description=LayDescription(
        "Low resolution",
        "Imitates a distant subject, or a cheap camera.",
        "Harms labels of small things and fine texture.",
    ),
)
def downscale(images: Images, canvas: Canvas, scale: Array, method: str) -> Images:
    """Shrink the image without antialiasing and enlarge it again, as Albumentations does."""
    size, nearest = canvas.size, method == "nearest"
    height, width = (xp.maximum(xp.rint(side * scale), 1) for side in size)

    def scaling(across: Array, down: Array) -> Array:
        lag = 0.5 * nearest  # OpenCV's nearest filter samples at a pixel's corner
        return affine(xx=across, x=-lag * across, yy=down, y=-lag * down)

    taps = outermost_centres(edges_of(0 * width, 0 * width, width, height))
    there = into_image(scaling(1 / scale, 1 / scale), size)
    back = Transform(scaling(width / size.width, height / size.height), EVERYWHERE, taps)
    for way in (there, back):
        images = images.warped([way], size, 0, nearest=nearest, border="edge")
    return images


@op(
    title="JPEG compression",
    quality=Drawn(
        1,
        100,
        default=(30, 90),
        neutral=100,
        whole=True,
        help="The JPEG quality, on libjpeg's scale. Lower values lose more detail.",
    ),
    is_noop_at_neutral=False,  # even at quality 100, colour is stored at half the resolution
    caption="JPEG quality {quality:.0f}",
    description=LayDescription(
        "Compression",
        "Imitates pictures that were saved small, or sent through a chat app.",
        "Harms labels that depend on fine texture or faint colour.",
        caption="compressed",
    ),
    needs_rgb=True,
)
def jpeg_compression(images: Images, quality: Array) -> Images:
    """Compress the image as a JPEG and decode it again, with exactly the pixels that Pillow and
    OpenCV give.
    """
    return images.compressed(quality)
