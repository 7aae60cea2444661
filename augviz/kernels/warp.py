"""Resample a batch through a matrix a row, or through any function of a point.

As in Pillow, a point is inside or outside with nothing between, and taps near an edge are clamped
to it. So fill never bleeds into the picture.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from augviz.kernels import bits
from augviz.kernels.arrays import Array, Tensor, namespace
from augviz.kernels.control import in_bands
from augviz.kernels.pixels import Packed, Pixels, tie_break
from augviz.kernels.xla import barrier
from augviz.lazy import tf
from augviz.sizes import Size

EVERYWHERE = np.array([[-1e9, -1e9, 1e9, 1e9]])
"""The window that cuts nothing off."""
_MIRRORS = {"reflect": 0, "symmetric": 0.5}
"""How far beyond the outermost centres each such border folds. NumPy's pad has these names."""


class Transform(NamedTuple):
    """Part of the way from an output pixel back to its source: a matrix, then a window.

    A point outside `window` becomes fill, and one inside is clamped to `taps`. Both are [B, 4]:
    left, top, right, bottom.
    """

    matrix: Array
    window: Array
    taps: Array


def into_image(matrix: Array, size: Size) -> Transform:
    """The last transform, whose window is the source itself."""
    window = np.array([[0, 0, size.width, size.height]], np.float64)
    return Transform(matrix, window, outermost_centres(window))


def outermost_centres(window: Array) -> Array:
    return window + np.array([0.5, 0.5, -0.5, -0.5])


def folded(values: Array, low: Array, high: Array) -> Array:
    """Mirrored back and forth until they lie between two walls."""
    xp, offset, length = namespace(values, low), values - low, high - low
    period = xp.where(length > 0, 2 * length, 1 + 0 * length)
    back = high - xp.abs(offset - period * xp.floor(offset / period) - length)
    return xp.where((offset >= 0) & (offset <= length), values, back)


def warp(
    pixels: Pixels,
    transforms: Sequence[Transform],
    fill: Tensor,
    *,
    nearest: bool,
    projective: bool = False,
    upright: bool = False,
    size: Size | None = None,
    border: str = "constant",
    first: Callable[[Tensor, Tensor], tuple[Tensor, Tensor]] | None = None,
) -> Pixels:
    """Follow `transforms` from each pixel of an output of `size`, and read the source there.

    `upright` says that none turns or slants, so that all lines read the same columns. Under any
    `border` but "constant" there is no fill. `first` moves each point before the transforms do.
    """
    (height, width), nudge = pixels.size, tie_break(pixels.size)
    route = [[*map(_per_row, (t.matrix, t.window - nudge, t.taps))] for t in transforms]
    first_line, grey = tf.range(pixels.rows)[:, None, None] * height, pixels.plain(fill).settled()
    flat = pixels.settled().moved(lambda word: tf.reshape(word, [-1]))

    def index_of(column: Tensor, line: Tensor) -> Tensor:
        return (first_line + _to_index(line)) * width + _to_index(column)

    def follow(x: Tensor, y: Tensor) -> tuple[Tensor, ...]:
        x, y = map(barrier, first(x, y)) if first else (x, y)
        return _follow(route, x, y, projective, upright, _MIRRORS.get(border))

    def read_nearest(x: Tensor, y: Tensor) -> Pixels:
        x, y, inside_x, inside_y = follow(x, y)
        index = index_of(tf.floor(x + nudge), tf.floor(y + nudge))
        if border != "constant":
            read = flat.moved(partial(tf.gather, indices=barrier(index)))
            return read.valid_only(inside_x & inside_y).settled()
        index = barrier(tf.where(inside_x & inside_y, index, -1))
        return flat.moved(lambda word: tf.gather(word, index)).where(index >= 0, grey).settled()

    if nearest:
        return in_bands(pixels, size or pixels.size, read_nearest)
    # Each tap reads a shifted view at the same index, which a CPU then unpacks once for all four.
    length = pixels.rows * height * width
    padded = flat.moved(lambda word: tf.pad(word, [[0, width + 1]])).settled()
    blend = _blend_packed if isinstance(pixels, Packed) else _blend_floats

    def read_bilinear(x: Tensor, y: Tensor) -> Pixels:
        x, y, *inside = follow(x, y)
        inside_x, inside_y = inside if border == "constant" else (True, True)
        # Stored, because computed twice an index and its weights can round to different sides of a
        # pixel. A negative value marks fill.
        x, y = (
            barrier(tf.where(inside_x, x - 0.5, -1.0)),
            barrier(tf.where(inside_y, y - 0.5, -1.0)),
        )
        column, line = tf.floor(x), tf.floor(y)
        index = barrier(index_of(column, line))

        def tap(shift: int) -> Pixels:
            return padded.moved(lambda word: tf.gather(word[shift : shift + length], index))

        corners = [tap(shift) for shift in (0, 1, width, width + 1)]
        return blend(corners, x - column, y - line).where((x >= 0) & (y >= 0), grey).settled()

    return in_bands(pixels, size or pixels.size, read_bilinear)


def _follow(
    route: list[list[list[Tensor]]],
    x: Tensor,
    y: Tensor,
    projective: bool,
    upright: bool,
    mirror: float | None,
) -> tuple[Tensor, ...]:
    """Where points end, and whether each coordinate stayed within every window."""
    inside_x = inside_y = tf.constant(True)
    for (xx, xy, x0, yx, yy, y0, wx, wy, w0), window, taps in route:
        if upright:
            to_x, to_y = xx * x + x0, yy * y + y0
        else:
            to_x, to_y = xx * x + (xy * y + x0), yx * x + (yy * y + y0)
        if projective:
            depth = wx * x + (wy * y + w0)
            to_x, to_y = to_x / depth, to_y / depth
        left, top, right, bottom = window
        inside_x &= (to_x >= left) & (to_x < right)
        inside_y &= (to_y >= top) & (to_y < bottom)
        left, top, right, bottom = taps
        if mirror is not None:
            to_x = folded(to_x, left - mirror, right + mirror)
            to_y = folded(to_y, top - mirror, bottom + mirror)
        x, y = _clamp(to_x, left, right), _clamp(to_y, top, bottom)
    return x, y, inside_x, inside_y


def _per_row(numbers: Array) -> list[Tensor]:
    flat = tf.reshape(tf.cast(numbers, tf.float32), [numbers.shape[0], -1, 1, 1])
    return list(tf.unstack(barrier(flat), axis=1))


def _clamp(values: Tensor, low: Tensor, high: Tensor) -> Tensor:
    # Comparisons become one instruction each; XLA's minimum and maximum also look for NaN.
    values = tf.where(values > low, values, low)
    return tf.where(values < high, values, high)


def _to_index(whole: Tensor) -> Tensor:
    return tf.bitcast(bits.nearest_whole(whole), tf.int32)


def _blend_floats(corners: list[Pixels], across: Tensor, down: Tensor) -> Pixels:
    def blend(*taps: Tensor) -> Tensor:
        a, b, c, d = (-tap for tap in taps)  # one reader each, as below
        top, bottom = a + (b - a) * across, c + (d - c) * across
        return (top - bottom) * down - top

    return corners[0].holding(map(blend, *(corner.words for corner in corners)))


def _blend_packed(corners: list[Pixels], across: Tensor, down: Tensor) -> Pixels:
    """Blend in fixed point. Across, red and blue share a multiplication; one rounding ends it."""
    like = corners[0]
    assert isinstance(like, Packed)
    # The mask changes nothing, but XLA fuses a gather into the blend only if it has one reader.
    a, b, c, d = (corner.words[0] & 0xFFFFFF for corner in corners)
    rightward, downward = bits.nearest_whole(across * 2**8), bits.nearest_whole(down * 2**12)

    def line(start: Tensor, end: Tensor) -> list[Tensor]:
        def lanes(mask: int) -> Tensor:
            return bits.left(start & mask, 8) + ((end & mask) - (start & mask)) * rightward

        red_blue, green = lanes(0xFF00FF), lanes(0x00FF00)
        return [red_blue & 0xFFFF, bits.right(green, 8), bits.right(red_blue, 16)][: like.channels]

    return like.with_levels(
        bits.right(bits.left(top, 12) + (bottom - top) * downward + 2**19, 20)
        for top, bottom in zip(line(a, b), line(c, d), strict=True)
    )
