"""Ops that cover parts of the image. They leave the labels unchanged."""

import numpy as np

from augviz.backends.images import Images
from augviz.maths import xp
from augviz.maths.xp import Array
from augviz.ops.drawn import Drawn
from augviz.ops.registry import Canvas, LayDescription, Values, op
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
    side=Drawn(
        0, 1, default=0.3, neutral=0, unit="of the shorter side", help="The side of the square."
    ),
    draw=_draw_square,
    caption=_hidden,
    readings=RECTANGLE,
    hides=as_rectangles,
    description=LayDescription(
        "A grey patch",
        "Imitates something in the way.",
        "Harms a label when the patch hides its whole subject.",
    ),
)
def cutout(
    images: Images, canvas: Canvas, left: Array, top: Array, width: Array, height: Array
) -> Images:
    """Cover a random square with the policy's fill. The square may extend past the edge."""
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
        0,
        1,
        default=(0.02, 0.33),
        neutral=0,
        tries=TRIES,
        unit="of the area",
        help="The share of the image's area that is erased.",
    ),
    aspect=Drawn(
        0.05,
        20,
        default=(0.3, 3.3),
        log=True,
        tries=TRIES,
        help="The rectangle's height divided by its width.",
    ),
    value=Drawn(
        0, 255, default=0, unit="levels", help="The grey value that the rectangle is filled with."
    ),
    draw=_draw_patch,
    caption=_hidden,
    readings=RECTANGLE,
    hides=as_rectangles,
    description=LayDescription(
        "An erased strip",
        "Imitates something of any shape in the way.",
        "Harms a label when the strip hides its whole subject.",
    ),
)
def random_erasing(
    images: Images, value: Array, left: Array, top: Array, width: Array, height: Array
) -> Images:
    """Cover a random rectangle that lies wholly inside the image.

    If none of ten tries fits, the image is left unchanged.
    """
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
    holes=Drawn(0, _MAX_HOLES, default=(1, 8), neutral=0, whole=True, help="The number of holes."),
    height=_hole_side("The height of a hole, which is drawn separately for each hole."),
    width=_hole_side("The width of a hole, which is drawn separately for each hole."),
    value=Drawn(
        0, 255, default=0, unit="levels", help="The grey value that the holes are filled with."
    ),
    draw=_draw_holes,
    caption=lambda holes: counted(round(holes), "hole") if holes else "",
    hides=lambda rectangles: rectangles,
    description=LayDescription(
        "Scattered holes",
        "Imitates dirt, or several small things in the way.",
        "Harms labels of things as small as a hole.",
    ),
)
def coarse_dropout(images: Images, value: Array, rectangles: Array) -> Images:
    """Cover several random rectangles, each of which lies wholly inside the image."""
    return images.covered(rectangles, value)
