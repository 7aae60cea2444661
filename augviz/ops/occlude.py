"""Ops that cover parts of the picture. Labels stay as they are."""

import numpy as np

from augviz.kernels.arrays import Tensor
from augviz.kernels.pixels import Pixels
from augviz.kernels.xla import barrier
from augviz.lazy import tf
from augviz.ops.drawn import Drawn
from augviz.ops.registry import Canvas, Story, Values, op
from augviz.ops.rng import Rng
from augviz.ops.windows import RECTANGLE, TRIES, anywhere, around_a_pixel, covered, first_that_fits
from augviz.text import counted

_MAX_HOLES = 32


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
    hides=covered,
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
    hides=covered,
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


def _hole_side(help: str) -> Drawn:
    return Drawn(0, 1, default=(0.1, 0.2), tries=_MAX_HOLES, unit="of the side", help=help)


def _draw_holes(rng: Rng, canvas: Canvas, holes: Tensor, height: Tensor, width: Tensor) -> Values:
    is_used = tf.cast(tf.range(_MAX_HOLES, dtype=tf.float64) < holes[:, None], tf.float64)
    heights = is_used * tf.floor(height * canvas.size.height + 1e-6)
    widths = is_used * tf.floor(width * canvas.size.width + 1e-6)
    each = anywhere(rng.times(_MAX_HOLES), canvas.size, widths, heights)
    spans = tf.stack([each[key] for key in ("left", "width", "top", "height")], axis=1)
    return {"spans": spans, "height": height[:, 0], "width": width[:, 0]}


def _in_holes(pixels: Pixels, spans: Tensor) -> Tensor:
    """Each hole is a bit of every column and line that it crosses."""
    flags = (1 << np.arange(_MAX_HOLES)).astype(np.uint32)
    left, width, top, height = tf.unstack(spans[:, :, None, None], axis=1)

    def crossing(at: Tensor, start: Tensor, length: Tensor) -> Tensor:
        is_within = (at[..., None] >= start) & (at[..., None] < start + length)
        return barrier(tf.reduce_sum(tf.cast(is_within, tf.uint32) * flags, axis=-1))

    x, y = pixels.coordinates()
    return (crossing(x, left, width) & crossing(y, top, height)) > 0


@op(
    holes=Drawn(0, _MAX_HOLES, default=(1, 8), neutral=0, whole=True, help="How many."),
    height=_hole_side("Drawn for each hole."),
    width=_hole_side("The same."),
    value=Drawn(0, 255, default=0, unit="levels", help="The holes' grey."),
    draw=_draw_holes,
    caption=lambda holes: counted(round(holes), "hole") if holes else "",
    hides=_in_holes,
    story=Story(
        "Scattered holes",
        "Imitates dirt, or several small things in the way.",
        "Harms labels of things as small as a hole.",
    ),
)
def coarse_dropout(pixels: Pixels, value: Tensor, spans: Tensor) -> Pixels:
    """Cover several rectangles, each wholly inside the image."""
    return pixels.plain(value).where(_in_holes(pixels, spans), pixels)
