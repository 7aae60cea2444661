"""Ops that cover parts of the picture. Labels stay as they are."""

import numpy as np

from augviz.backends.images import Images
from augviz.maths import xp
from augviz.maths.xp import Array
from augviz.ops.drawn import Drawn
from augviz.ops.registry import Canvas, Story, Values, op
from augviz.ops.rng import Rng
from augviz.ops.windows import (
    RECTANGLE,
    TRIES,
    anywhere,
    around_a_pixel,
    as_rectangles,
    edges_of,
    first_that_fits,
    for_tries,
    shorter_side,
)
from augviz.text import counted

_MAX_HOLES = 32


def _draw_square(rng: Rng, canvas: Canvas, side: Array) -> Values:
    half = xp.floor(side * shorter_side(canvas.size) / 2 + 1e-6)
    return around_a_pixel(rng, canvas.size, half, half)


def _hidden(cover: float) -> str:
    return f"{max(cover, 0.01):.0%} hidden" if cover > 0 else ""


@op(
    side=Drawn(0, 1, default=0.3, neutral=0, unit="of the shorter side", help="The square's side."),
    draw=_draw_square,
    caption=_hidden,
    readings=RECTANGLE,
    hides=as_rectangles,
    story=Story(
        "A grey patch",
        "Imitates something in the way.",
        "Harms a label when the patch hides its whole subject.",
    ),
)
def cutout(
    images: Images, canvas: Canvas, left: Array, top: Array, width: Array, height: Array
) -> Images:
    """Cover a square with fill. Its centre is anywhere, so it may overhang the edge."""
    return images.covered(as_rectangles(left, top, width, height), canvas.fill)


def _draw_patch(rng: Rng, canvas: Canvas, area: Array, aspect: Array) -> Values:
    room = for_tries(canvas.size)
    heights, widths = (xp.rint(xp.sqrt(area * room.area * r)) for r in (aspect, 1 / aspect))
    fits = (widths < room.width) & (heights < room.height)
    width, height, aspect = first_that_fits(fits, (widths, 0.0), (heights, 0.0), (aspect, 1.0))
    patch = anywhere(rng, canvas.size, width, height)
    return patch | {"area": patch["cover"], "aspect": aspect}


@op(
    area=Drawn(
        0, 1, default=(0.02, 0.33), neutral=0, tries=TRIES, unit="of the area", help="Share erased."
    ),
    aspect=Drawn(0.05, 20, default=(0.3, 3.3), log=True, tries=TRIES, help="Height over width."),
    value=Drawn(0, 255, default=0, unit="levels", help="The patch's grey."),
    draw=_draw_patch,
    caption=_hidden,
    readings=RECTANGLE,
    hides=as_rectangles,
    story=Story(
        "An erased strip",
        "Imitates something of any shape in the way.",
        "Harms a label when the strip hides its whole subject.",
    ),
)
def random_erasing(
    images: Images, value: Array, left: Array, top: Array, width: Array, height: Array
) -> Images:
    """Cover a rectangle that lies wholly inside the image, or nothing if ten tries find none."""
    return images.covered(as_rectangles(left, top, width, height), value)


def _hole_side(help: str) -> Drawn:
    return Drawn(0, 1, default=(0.1, 0.2), tries=_MAX_HOLES, unit="of the side", help=help)


def _draw_holes(rng: Rng, canvas: Canvas, holes: Array, height: Array, width: Array) -> Values:
    is_used, room = holes[:, None] > np.arange(_MAX_HOLES, dtype=float), for_tries(canvas.size)
    heights = xp.where(is_used, xp.floor(height * room.height + 1e-6), 0.0)
    widths = xp.where(is_used, xp.floor(width * room.width + 1e-6), 0.0)
    each = anywhere(rng.times(_MAX_HOLES), room, widths, heights)
    rectangles = edges_of(each["left"], each["top"], widths, heights)
    return {"rectangles": rectangles, "height": height[:, 0], "width": width[:, 0]}


@op(
    holes=Drawn(0, _MAX_HOLES, default=(1, 8), neutral=0, whole=True, help="How many."),
    height=_hole_side("Drawn for each hole."),
    width=_hole_side("The same."),
    value=Drawn(0, 255, default=0, unit="levels", help="The holes' grey."),
    draw=_draw_holes,
    caption=lambda holes: counted(round(holes), "hole") if holes else "",
    hides=lambda rectangles: rectangles,
    story=Story(
        "Scattered holes",
        "Imitates dirt, or several small things in the way.",
        "Harms labels of things as small as a hole.",
    ),
)
def coarse_dropout(images: Images, value: Array, rectangles: Array) -> Images:
    """Cover several rectangles, each wholly inside the image."""
    return images.covered(rectangles, value)
