"""Rectangles drawn at random, shared by the ops that crop, erase and paste."""

import numpy as np

from augviz.kernels.arrays import Array, Tensor
from augviz.kernels.pixels import Pixels
from augviz.lazy import tf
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


def rectangle(size: Size, left: Tensor, top: Tensor, width: Tensor, height: Tensor) -> Values:
    """A rectangle's draws, with `cover`, its share of the canvas."""
    cover = width * height / size.area
    return {"left": left, "top": top, "width": width, "height": height, "cover": cover}


def edges_of(left: Array, top: Array, width: Array, height: Array) -> Array:
    """[B, 4]: left, top, right, bottom."""
    sides = zip((left, top, left + width, top + height), np.eye(4), strict=True)
    return sum(side[:, None] * unit for side, unit in sides)


def is_photo(canvas: Canvas) -> Tensor:
    """For each row of a step that leads, whether its canvas is not yet of the policy's size."""
    return tf.reduce_any(tf.stack(canvas.size) != tf.stack(canvas.output), axis=0)


def centred_corner(size: Size, within: Size) -> list[Tensor]:
    """`sizes.centred`, for sides that may be tensors."""
    halves = ((outer - inner) / 2 for inner, outer in zip(size, within, strict=True))
    return [tf.cast(tf.cast(half, tf.int64), tf.float64) for half in halves]


def anywhere(rng: Rng, size: Size, width: Tensor, height: Tensor) -> Values:
    """A rectangle of whole pixels, placed uniformly within the canvas."""
    left, top = rng.below("x", size.width - width + 1), rng.below("y", size.height - height + 1)
    return rectangle(size, left, top, width, height)


def around_a_pixel(rng: Rng, size: Size, half_width: Tensor, half_height: Tensor) -> Values:
    """A rectangle centred on any pixel, and clipped to the canvas."""
    x, y = rng.below("x", size.width), rng.below("y", size.height)
    left, right = tf.maximum(x - half_width, 0), tf.minimum(x + half_width, size.width)
    top, bottom = tf.maximum(y - half_height, 0), tf.minimum(y + half_height, size.height)
    return rectangle(size, left, top, right - left, bottom - top)


def first_that_fits(fits: Tensor, tries: Tensor, otherwise: Tensor | float) -> Tensor:
    """The first of [..., TRIES] values at which `fits` holds."""
    is_first = fits & tf.equal(tf.cumsum(tf.cast(fits, tf.int32), axis=-1), 1)
    first = tf.reduce_sum(tries * tf.cast(is_first, tries.dtype), axis=-1)
    return tf.where(tf.reduce_any(fits, axis=-1), first, tf.cast(otherwise, tries.dtype))


def covered(pixels: Pixels, left: Tensor, top: Tensor, width: Tensor, height: Tensor) -> Tensor:
    """[B, H, W], true within each row's rectangle."""
    x, y = pixels.coordinates()
    return (x >= left) & (x < left + width) & (y >= top) & (y < top + height)
