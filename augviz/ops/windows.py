"""Helpers that draw random rectangles, for the ops that crop, erase and paste."""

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
    """Return a rectangle as drawn values, including `cover`, its share of the canvas."""
    cover = width * height / size.area
    return {"left": left, "top": top, "width": width, "height": height, "cover": cover}


def edges_of(left: Array, top: Array, width: Array, height: Array) -> Array:
    """Return the left, top, right and bottom edges as [B, 4]."""
    return xp.columns((left, top, left + width, top + height))


def is_photo(canvas: Canvas) -> Array:
    """Return, for each row, whether it is a whole photo that is not yet at the policy's size."""
    (height, width), output = canvas.size, canvas.output or canvas.size
    return (height != output.height) | (width != output.width)


def centred_corner(size: Size, within: Size) -> list[Array]:
    """Return the corner that centres `size` in `within`, like `sizes.centred` but for arrays."""
    halves = ((outer - inner) / 2 for inner, outer in zip(size, within, strict=True))
    return [xp.sign(half) * xp.floor(abs(half)) for half in halves]


def anywhere(rng: Rng, size: Size, width: Array, height: Array) -> Values:
    """Place a rectangle at a uniformly random whole-pixel position inside the canvas."""
    left, top = rng.below("x", size.width - width + 1), rng.below("y", size.height - height + 1)
    return rectangle(size, left, top, width, height)


def around_a_pixel(rng: Rng, size: Size, half_width: Array, half_height: Array) -> Values:
    """Centre a rectangle on a random pixel, and clip it to the canvas."""
    x, y = rng.below("x", size.width), rng.below("y", size.height)
    left, right = xp.maximum(x - half_width, 0), xp.minimum(x + half_width, size.width)
    top, bottom = xp.maximum(y - half_height, 0), xp.minimum(y + half_height, size.height)
    return rectangle(size, left, top, right - left, bottom - top)


def first_that_fits(fits: Array, *options: tuple[Array, Array]) -> list[Array]:
    """Return each option's value at the first try that fits.

    An option is a pair: its [..., N] tries, and the value to use if none of them fits.
    """
    is_first = fits & (xp.cumsum(xp.asarray(fits, np.int32), axis=-1) == 1)
    is_found = xp.any(fits, axis=-1)
    firsts = ((xp.sum(xp.where(is_first, tries, 0.0), axis=-1), own) for tries, own in options)
    return [xp.where(is_found, first, otherwise) for first, otherwise in firsts]


def as_rectangles(left: Array, top: Array, width: Array, height: Array) -> Array:
    """Return the edges as [B, 1, 4], which is the shape that `Images.covered` takes."""
    return edges_of(left, top, width, height)[:, None]


def for_tries(size: Size) -> Size:
    """Return the size with sides that broadcast against [B, N] tries."""
    return Size(*map(xp.column, size))


def shorter_side(size: Size) -> Array:
    return xp.minimum(*size)
