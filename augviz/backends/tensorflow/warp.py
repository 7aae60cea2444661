"""Find the source point of each output pixel of a warp, and read [B, H, W] planes there."""

from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from augviz.backends.images import Shifts
from augviz.maths import xp
from augviz.maths.sampling import (
    ACROSS_BITS,
    DOWN_BITS,
    MIRRORS,
    Transform,
    clamped,
    followed,
    tie_break,
)
from augviz.maths.xp import Array, Tensor
from augviz.sizes import Size

Planes = list[Tensor]
Points = tuple[Tensor, Tensor, Tensor]
"""x and y in the source, and whether each point is inside it. All broadcast to [B, H, W]."""


def centres(size: Size) -> tuple[Tensor, Tensor]:
    y, x = (np.arange(side, dtype=np.float32) + 0.5 for side in size)
    return tf.constant(x[None, None, :]), tf.constant(y[None, :, None])


def nudge_for(planes: Planes) -> Tensor:
    return tie_break(*(tf.cast(side, tf.float32) for side in xp.shape(planes[0])[1:]))


def source_points(
    chain: Sequence[Transform],
    size: Size,
    shifts: Shifts,
    nudge: Tensor,
    projective: bool,
    border: str,
) -> Points:
    """Send the centre of each output pixel through the chain of transforms."""
    (x, y), is_inside = centres(size), tf.constant(True)
    if shifts:
        x, y = (
            xp.barrier(
                at + tf.einsum("brh,brw->bhw", *(tf.cast(each, tf.float32) for each in pair))
            )
            for at, pair in zip((x, y), shifts, strict=True)
        )
    for matrix, window, taps in chain:
        numbers = *_each(matrix), *(edge - nudge for edge in _each(window)), *_each(taps)
        x, y, is_within = followed(x, y, numbers, projective, MIRRORS.get(border))
        is_inside &= is_within
    return x, y, is_inside


def mosaic_points(tiles: Sequence[Transform], size: Size) -> Points:
    """Return the source points of a mosaic, whose images have been stacked one below the other."""
    (x, y), across, down, is_inside = centres(size), 0.0, 0.0, tf.constant(False)
    for number, tile in enumerate(tiles):
        numbers = [number for part in tile for number in _each(part)]
        # Neighbours meet on whole pixels, so no centre lies on an edge between two.
        own_x, own_y, shows = followed(x, y, numbers, projective=False)
        across = tf.where(shows, own_x, across)
        down = tf.where(shows, own_y + number * size.height, down)
        is_inside |= shows
    return across, down, is_inside


def _each(numbers: Array) -> list[Tensor]:
    count = int(np.prod(numbers.shape[1:]))
    flat = tf.reshape(tf.cast(numbers, tf.float32), [-1, count, 1, 1])
    return list(tf.unstack(xp.barrier(flat), axis=1))


def read(planes: Planes, x: Tensor, y: Tensor, nearest: bool, is_whole: bool) -> Planes:
    """Sample the planes at points. uint8 uses the Numba back end's weights, so both agree."""
    rows, height, width = xp.shape(planes[0])
    is_packed = is_whole and len(planes) == 3  # a float32 holds all three, and is read at once
    words = [planes[0] + planes[1] * 2**8 + planes[2] * 2**16] if is_packed else planes
    words = [xp.barrier(tf.reshape(word, [-1])) for word in words]
    shift = nudge_for(planes) if nearest else -0.5
    # The barrier stores each point. Computed twice, its index and weights could round differently.
    x, y = (
        xp.barrier(clamped(at + shift, 0.0, tf.cast(side - 1, tf.float32)))
        for at, side in ((x, width), (y, height))
    )
    column, line = tf.floor(x), tf.floor(y)
    first = (tf.range(rows)[:, None, None] * height + tf.cast(line, tf.int32)) * width
    index = xp.barrier(first + tf.cast(column, tf.int32))

    def tap(step: Tensor) -> Planes:
        found = [tf.gather(word, index + step) for word in words]
        return _unpacked(xp.barrier(found[0])) if is_packed else found

    if nearest:
        return tap(0)
    across, down = x - column, y - line
    right, below = tf.cast(across > 0, tf.int32), tf.cast(down > 0, tf.int32) * width
    if is_whole:
        across = tf.round(across * 2**ACROSS_BITS) * 2.0**-ACROSS_BITS
        down = tf.round(down * 2**DOWN_BITS) * 2.0**-DOWN_BITS

    def blend(a: Tensor, b: Tensor, c: Tensor, d: Tensor) -> Tensor:
        top, bottom = a + (b - a) * across, c + (d - c) * across
        level = top + (bottom - top) * down
        return tf.floor(level + 0.5) if is_whole else level

    return list(map(blend, tap(0), tap(right), tap(below), tap(below + right)))


def _unpacked(word: Tensor) -> Planes:
    upper, blue = tf.floor(word * 2.0**-8), tf.floor(word * 2.0**-16)
    return [word - upper * 2**8, upper - blue * 2**8, blue]


def in_region(planes: Array, spared: Array, size: Size) -> Tensor:
    """Return [B, H, W] flags for the pixels that `Images.within` keeps.

    On each line they run from the first pixel that is in the region or the rectangle to the last.
    """
    planes, spared = tf.cast(planes, tf.float64)[:, None], tf.cast(spared, tf.float64)[:, None]
    y, x = (np.arange(side) + 0.5 for side in size)
    slope, down, depth = tf.unstack(planes, axis=-1)
    reach = (depth + down * y[:, None]) / xp.maximum(abs(slope), 1e-30)
    low = xp.maximum(xp.max(xp.where(slope >= 0, -reach, 0.0), axis=-1), 0.0)
    high = xp.minimum(xp.min(xp.where(slope >= 0, size.width, reach), axis=-1), size.width)
    left, top, right, bottom = tf.unstack(spared, axis=-1)
    is_spared, is_empty = (top <= y) & (bottom > y) & (left < right), low >= high
    low = xp.where(is_spared & (is_empty | (left < low)), left, low)
    high = xp.where(is_spared & (is_empty | (right > high)), right, high)
    first, stop = (tf.cast(xp.ceil(end - 0.5), tf.float32)[..., None] for end in (low, high))
    return (xp.barrier(first) <= x.astype(np.float32)) & (xp.barrier(stop) > x.astype(np.float32))


def in_rectangles(rectangles: Array, size: Size) -> Tensor:
    """Return [B, H, W] flags for the pixels that lie in any of the [B, N, 4] rectangles."""
    left, top, right, bottom = tf.unstack(tf.cast(rectangles, tf.float32)[..., None], axis=2)
    y, x = (np.arange(side, dtype=np.float32) + 0.5 for side in size)
    lines, columns = (top <= y) & (bottom > y), (left <= x) & (right > x)
    if rectangles.shape[1] == 1:
        return lines[:, 0, :, None] & columns
    counts = tf.matmul(tf.cast(lines, tf.float32), tf.cast(columns, tf.float32), transpose_a=True)
    return counts > 0
