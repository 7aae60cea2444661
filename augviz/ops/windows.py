"""Rectangles drawn at random, shared by the ops that crop, erase and paste."""

import numpy as np

from augviz.maths import xp
from augviz.maths.xp import Array
from augviz.ops.registry import Canvas, Reading, Values
from augviz.ops.rng import Rng
from augviz.sizes import Size

TRIES = 10

RECTANGLE = {
    "left": Reading("pixels", True, lambda canvas, width: (0, canvas.size.width - width)),
    "top": Reading("pixels", True, lambda canvas, height: (0, canvas.size.height - height)),
    "width": Reading("pixels", True),
    "height": Reading("pixels", True),
    "cover": Reading("of the canvas"),
}


def rectangle(size: Size, left: Array, top: Array, width: Array, height: Array) -> Values:
    """A rectangle's draws, with `cover`, its share of the canvas."""
    cover = width * height / size.area
    return {"left": left, "top": top, "width": width, "height": height, "cover": cover}


def edges_of(left: Array, top: Array, width: Array, height: Array) -> Array:
    """[B, 4]: left, top, right, bottom."""
    return xp.columns((left, top, left + width, top + height))


def is_photo(canvas: Canvas) -> Array:
    """For each row of a step on a whole photo, whether it still lacks the policy's size."""
    (height, width), output = canvas.size, canvas.output or canvas.size
    return (height != output.height) | (width != output.width)


def centred_corner(size: Size, within: Size) -> list[Array]:
    """`sizes.centred`, for sides that may be arrays."""
    halves = ((outer - inner) / 2 for inner, outer in zip(size, within, strict=True))
    return [xp.sign(half) * xp.floor(abs(half)) for half in halves]


def anywhere(rng: Rng, size: Size, width: Array, height: Array) -> Values:
    """A rectangle of whole pixels, placed uniformly within the canvas."""
    left, top = rng.below("x", size.width - width + 1), rng.below("y", size.height - height + 1)
    return rectangle(size, left, top, width, height)


def around_a_pixel(rng: Rng, size: Size, half_width: Array, half_height: Array) -> Values:
    """A rectangle centred on any pixel, and clipped to the canvas."""
    x, y = rng.below("x", size.width), rng.below("y", size.height)
    left, right = xp.maximum(x - half_width, 0), xp.minimum(x + half_width, size.width)
    top, bottom = xp.maximum(y - half_height, 0), xp.minimum(y + half_height, size.height)
    return rectangle(size, left, top, right - left, bottom - top)


def first_that_fits(fits: Array, *options: tuple[Array, Array]) -> list[Array]:
    """Each option is [..., N] tries and a value for when none fits. Gives the first that does."""
    is_first = fits & (xp.cumsum(xp.asarray(fits, np.int32), axis=-1) == 1)
    is_found = xp.any(fits, axis=-1)
    firsts = ((xp.sum(xp.where(is_first, tries, 0.0), axis=-1), own) for tries, own in options)
    return [xp.where(is_found, first, otherwise) for first, otherwise in firsts]


def as_rectangles(left: Array, top: Array, width: Array, height: Array) -> Array:
    """[B, 1, 4], as `Images.covered` takes them."""
    return edges_of(left, top, width, height)[:, None]


def for_tries(size: Size) -> Size:
    """With sides that broadcast against [B, N]."""
    return Size(*map(xp.column, size))


def shorter_side(size: Size) -> Array:
    return xp.minimum(*size)
