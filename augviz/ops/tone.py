"""Ops that remap levels, channel by channel."""

from functools import partial

from augviz.kernels import adaptive, statistics
from augviz.kernels.arrays import Tensor
from augviz.kernels.pixels import Pixels
from augviz.lazy import tf
from augviz.ops.drawn import Drawn, is_always
from augviz.ops.params import Count
from augviz.ops.registry import Story, op
from augviz.text import counted


def _below(level: Tensor, threshold: Tensor) -> Tensor:
    # The margin keeps a float such as 128/255, a hair short once scaled, at level 128.
    return level < threshold - 1e-3


@op(
    caption="contrast stretched",
    story=Story(
        "Full range",
        "Imitates a camera's automatic levels.",
        "Harms labels that depend on true brightness, such as day and night.",
    ),
)
def autocontrast(pixels: Pixels) -> Pixels:
    """Stretch each channel to span black to white. A flat channel stays as it is."""

    def stretch(level: Tensor) -> Tensor:
        low, high = statistics.extremes(level)
        return tf.where(high > low, (level - low) * (255 / (high - low)), level)

    return pixels.map(stretch)


@op(
    caption="equalized",
    story=Story(
        "Evened-out tones",
        "Imitates strong automatic enhancement.",
        "Harms labels that depend on true tones, as in medical scans.",
        caption="tones evened out",
    ),
)
def equalize(pixels: Pixels) -> Pixels:
    """Flatten each channel's histogram, exactly as Pillow's ImageOps.equalize does."""
    counts = tf.stack([statistics.histogram(plane) for plane in pixels.planes])
    darker = tf.cumsum(counts, axis=-1, exclusive=True)
    step = tf.reduce_max(tf.where(counts > 0, darker, 0), axis=-1, keepdims=True) // 255
    tables = tf.where(step > 0, (darker + step // 2) // tf.maximum(step, 1), tf.range(256))
    return statistics.looked_up(pixels, tf.unstack(tf.cast(tables, tf.float32)))


@op(
    caption="inverted",
    story=Story(
        "Negative",
        "Imitates light print on dark, or a scan of the other polarity.",
        "Harms nearly every label that depends on colour.",
    ),
)
def invert(pixels: Pixels) -> Pixels:
    """Make a negative."""
    return pixels.map(lambda level: 255 - level)


@op(
    bits=Drawn(0, 8, default=4, neutral=8, whole=True, unit="bits", help="Kept of each channel."),
    caption=lambda bits: f"posterized to {counted(round(bits), 'bit')}" if bits < 8 else "",
    story=Story(
        "Fewer shades",
        "Imitates a cheap sensor or heavy compression.",
        "Harms labels that depend on faint differences of tone.",
        caption="fewer shades",
    ),
)
def posterize(pixels: Pixels, bits: Tensor) -> Pixels:
    """Keep only the top bits of each level, which turns gradients into bands."""
    band = tf.cast(tf.bitwise.right_shift(256, tf.cast(bits, tf.int32)), tf.float32)
    banded = pixels.map(lambda level: tf.floor((level + 0.5) * (1 / band)) * band)
    return banded.where(bits < 8, pixels)


_THRESHOLD = "The lowest level that is {}."


@op(
    threshold=Drawn(
        0, 256, default=128, neutral=256, unit="levels", help=_THRESHOLD.format("inverted")
    ),
    caption=lambda threshold: f"solarized above {threshold:.0f}" if threshold < 256 else "",
    story=Story(
        "Reversed highlights",
        "Imitates an overloaded sensor, but mostly teaches shape over colour.",
        "Harms labels that depend on colour or brightness.",
        caption="highlights reversed",
    ),
)
def solarize(pixels: Pixels, threshold: Tensor) -> Pixels:
    """Invert every level at or above the threshold."""
    return pixels.map(lambda level: tf.where(_below(level, threshold), level, 255 - level))


@op(
    addition=Drawn(0, 255, default=55, neutral=0, unit="levels", help="Added to dark levels."),
    threshold=Drawn(0, 256, default=128, unit="levels", help=_THRESHOLD.format("left alone")),
    idle=lambda threshold: "no level is below a threshold of 0" if is_always(threshold, 0) else "",
    caption=lambda addition: f"shadows lifted by {addition:.0f}" if addition >= 0.5 else "",
    story=Story(
        "Lifted shadows",
        "Imitates haze, or glare on the lens.",
        "Harms labels whose evidence lies in the dark parts.",
        caption="shadows lifted",
    ),
)
def solarize_add(pixels: Pixels, addition: Tensor, threshold: Tensor) -> Pixels:
    """Lift the levels below the threshold."""
    return pixels.map(lambda level: tf.where(_below(level, threshold), level + addition, level))


@op(
    gamma=Drawn(0.05, 10, default=(0.7, 1.5), neutral=1, help="Above 1 darkens."),
    caption=lambda gamma: f"gamma {gamma:.2f}" if abs(gamma - 1) > 0.005 else "",
    story=Story(
        "Lighter or darker midtones",
        "Imitates other cameras and screens.",
        "Harms labels that depend on calibrated brightness.",
        caption="midtones shifted",
    ),
)
def gamma(pixels: Pixels, gamma: Tensor) -> Pixels:
    """Bend the midtones, keeping black and white."""
    # A logarithm and an exponential are vectorised on a CPU, and a power is not.
    return statistics.curved(
        pixels, lambda level: 255 * tf.exp(gamma * tf.math.log(tf.nn.relu(level) / 255))
    )


@op(
    gain=Drawn(0, 10, default=(0.8, 1.2), neutral=1, help="Multiplies each level."),
    offset=Drawn(-255, 255, default=(-51, 51), neutral=0, unit="levels", help="Then added."),
    caption=lambda gain, offset: f"levels ×{gain:.2f} {offset:+.0f}",
    story=Story(
        "Other exposure",
        "Imitates a sensor with another gain and black level.",
        "Harms a label when its subject is lost in white or black.",
        caption="exposure changed",
    ),
)
def levels(pixels: Pixels, gain: Tensor, offset: Tensor) -> Pixels:
    """Scale and shift every level, as Albumentations' RandomBrightnessContrast does."""
    return pixels.map(lambda level: level * gain + offset)


@op(
    title="CLAHE",
    clip_limit=Drawn(1, 256, default=(1, 4), neutral=1, help="The most that contrast may grow."),
    grid=Count(1, 32, default=8, help="Tiles along each side."),
    rests=False,  # clipped counts are shared out once, which leaves some contrast
    caption=lambda clip_limit: f"local contrast up to ×{clip_limit:.1f}",
    story=Story(
        "Local contrast",
        "Imitates the enhancement that scanners and medical viewers apply.",
        "Harms labels that depend on true tones, and brings out noise.",
        caption="local contrast raised",
    ),
    needs_rgb=True,
)
def clahe(pixels: Pixels, clip_limit: Tensor, grid: int) -> Pixels:
    """Equalize lightness tile by tile, with a limit on contrast, as OpenCV does."""
    equalised = partial(adaptive.equalised, limit=clip_limit, tiles=grid)
    if len(pixels.planes) == 1:
        return pixels.map(equalised)
    return pixels.with_planes(adaptive.with_lightness(pixels.planes, equalised))
