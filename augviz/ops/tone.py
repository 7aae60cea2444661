"""Ops that remap pixel values, one channel at a time."""

import numpy as np

from augviz.backends.images import Images
from augviz.maths import lab, xp
from augviz.maths.xp import Array
from augviz.ops.drawn import Drawn, is_always
from augviz.ops.params import Count
from augviz.ops.registry import LayDescription, op
from augviz.text import counted


def _same(channels: list[Array]) -> list[Array]:
    return channels


def _below(level: Array, threshold: Array) -> Array:
    # A float such as 128/255 falls a hair short of 128 once it is scaled, hence the margin.
    return level < threshold - 1e-3


@op(
    caption="contrast stretched",
    description=LayDescription(
        "Full range",
        "Imitates a camera's automatic levels.",
        "Harms labels that depend on true brightness, such as day and night.",
        "darks darker and lights lighter",
    ),
)
def autocontrast(images: Images) -> Images:
    """Stretch each channel's values to span black to white.

    A constant channel is left unchanged.
    """

    def stretched(level: Array, low: Array, high: Array) -> Array:
        return xp.where(high > low, (level - low) * (255 / (high - low)), level)

    return images.map_levels(stretched, *images.extremes())


@op(
    caption="equalized",
    description=LayDescription(
        "Evened-out tones",
        "Imitates strong automatic enhancement.",
        "Harms labels that depend on true tones, as in medical scans.",
        caption="tones evened out",
    ),
)
def equalize(images: Images) -> Images:
    """Flatten each channel's histogram, exactly as Pillow's ImageOps.equalize does."""
    return images.equalized()


@op(
    caption="inverted",
    description=LayDescription(
        "Negative",
        "Imitates light print on dark, or a scan of the other polarity.",
        "Harms nearly every label that depends on colour.",
        "made a negative",
    ),
)
def invert(images: Images) -> Images:
    """Invert every pixel value, which makes a negative."""
    return images.map_levels(lambda level: 255 - level)


@op(
    bits=Drawn(
        0,
        8,
        default=4,
        neutral=8,
        whole=True,
        unit="bits",
        help="The number of bits that are kept in each channel.",
    ),
    caption=lambda bits: f"posterized to {counted(round(bits), 'bit')}" if bits < 8 else "",
    description=LayDescription(
        "Fewer shades",
        "Imitates a cheap sensor or heavy compression.",
        "Harms labels that depend on faint differences of tone.",
        caption="fewer shades",
    ),
)
def posterize(images: Images, bits: Array) -> Images:
    """Keep only the highest bits of each pixel value, which turns gradients into bands."""

    def banded(level: Array, band: Array) -> Array:
        return xp.floor((level + 0.5) * (1 / band)) * band

    bands = xp.take(2.0 ** np.arange(8, -1, -1), xp.asarray(bits, np.int32))
    return images.when(bits < 8, lambda own: own.map_levels(banded, bands))


_THRESHOLD = "The lowest pixel value that is {}."


@op(
    threshold=Drawn(
        0, 256, default=128, neutral=256, unit="levels", help=_THRESHOLD.format("inverted")
    ),
    caption=lambda threshold: f"solarized above {threshold:.0f}" if threshold < 256 else "",
    description=LayDescription(
        "Reversed highlights",
        "Imitates an overloaded sensor, but mostly teaches shape over colour.",
        "Harms labels that depend on colour or brightness.",
        caption="highlights reversed",
    ),
)
def solarize(images: Images, threshold: Array) -> Images:
    """Invert every pixel value that is at or above the threshold."""

    def solarized(level: Array, threshold: Array) -> Array:
        return xp.where(_below(level, threshold), level, 255 - level)

    return images.map_levels(solarized, threshold)


@op(
    addition=Drawn(
        0,
        255,
        default=55,
        neutral=0,
        unit="levels",
        help="The amount that is added to the values below the threshold.",
    ),
    threshold=Drawn(0, 256, default=128, unit="levels", help=_THRESHOLD.format("left alone")),
    idle=lambda threshold: "no level is below a threshold of 0" if is_always(threshold, 0) else "",
    caption=lambda addition: f"shadows lifted by {addition:.0f}" if addition >= 0.5 else "",
    description=LayDescription(
        "Lifted shadows",
        "Imitates haze, or glare on the lens.",
        "Harms labels whose evidence lies in the dark parts.",
        caption="shadows lifted",
    ),
)
def solarize_add(images: Images, addition: Array, threshold: Array) -> Images:
    """Add an amount to every pixel value that is below the threshold."""

    def lifted(level: Array, addition: Array, threshold: Array) -> Array:
        return xp.where(_below(level, threshold), level + addition, level)

    return images.map_levels(lifted, addition, threshold)


@op(
    gamma=Drawn(
        0.05,
        10,
        default=(0.7, 1.5),
        neutral=1,
        help="The exponent of the curve. Above 1 darkens the image, and below 1 lightens it.",
    ),
    caption=lambda gamma: f"gamma {gamma:.2f}" if abs(gamma - 1) > 0.005 else "",
    description=LayDescription(
        "Lighter or darker midtones",
        "Imitates other cameras and screens.",
        "Harms labels that depend on calibrated brightness.",
        caption="midtones shifted",
    ),
)
def gamma(images: Images, gamma: Array) -> Images:
    """Apply a gamma curve, which changes the midtones and leaves black and white unchanged."""

    def curved(level: Array, gamma: Array) -> Array:
        return 255 * lab.power(xp.maximum(level, 0.0) * (1 / 255), gamma)

    return images.map_levels(curved, gamma, by_table=True)


@op(
    gain=Drawn(
        0,
        10,
        default=(0.8, 1.2),
        neutral=1,
        help="The factor that every pixel value is multiplied by.",
    ),
    offset=Drawn(
        -255,
        255,
        default=(-51, 51),
        neutral=0,
        unit="levels",
        help="The amount that is added to every pixel value after the gain.",
    ),
    caption=lambda gain, offset: f"levels ×{gain:.2f} {offset:+.0f}",
    description=LayDescription(
        "Other exposure",
        "Imitates a sensor with another gain and black level.",
        "Harms a label when its subject is lost in white or black.",
        caption="exposure changed",
    ),
)
def levels(images: Images, gain: Array, offset: Array) -> Images:
    """Scale and shift every pixel value, as Albumentations' RandomBrightnessContrast does."""
    return images.map_levels(lambda level, gain, offset: level * gain + offset, gain, offset)


@op(
    title="CLAHE",
    clip_limit=Drawn(
        1,
        256,
        default=(1, 4),
        neutral=1,
        help="The largest factor by which local contrast may grow.",
    ),
    grid=Count(1, 32, default=8, help="The number of tiles along each side."),
    # the clipped counts are redistributed only once, so even a limit of 1 adds some contrast
    is_noop_at_neutral=False,
    caption=lambda clip_limit: f"local contrast up to ×{clip_limit:.1f}",
    description=LayDescription(
        "Local contrast",
        "Imitates the enhancement that scanners and medical viewers apply.",
        "Harms labels that depend on true tones, and brings out noise.",
        caption="local contrast raised",
    ),
    needs_rgb=True,
)
def clahe(images: Images, clip_limit: Array, grid: int) -> Images:
    """Equalize lightness tile by tile, with a limit on contrast, as OpenCV's CLAHE does."""
    to_lab, from_lab = (lab.to_lab, lab.from_lab) if images.format.channels == 3 else (_same, _same)
    lightness = images.map_pixels(to_lab, into=images.format.unscaled)
    return lightness.equalized_in_tiles(clip_limit, grid).map_pixels(from_lab, into=images.format)
