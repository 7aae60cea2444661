"""A round trip through baseline JPEG with 4:2:0 colour, which matches libjpeg bit for bit.

All the arithmetic is in integers, as libjpeg's is. Entropy coding is lossless, so it is left out.
"""

import numpy as np
import tensorflow as tf

from augviz.maths.xla import barrier
from augviz.maths.xp import Tensor

# The quantisers of ITU-T T.81, annex K.
_LUMA = np.array(
    [
        [16, 11, 10, 16, 24, 40, 51, 61],
        [12, 12, 14, 19, 26, 58, 60, 55],
        [14, 13, 16, 24, 40, 57, 69, 56],
        [14, 17, 22, 29, 51, 87, 80, 62],
        [18, 22, 37, 56, 68, 109, 103, 77],
        [24, 35, 55, 64, 81, 104, 113, 92],
        [49, 64, 78, 87, 103, 121, 120, 101],
        [72, 92, 95, 98, 112, 100, 103, 99],
    ]
)
_CHROMA = np.pad(
    [[17, 18, 24, 47], [18, 21, 26, 66], [24, 26, 56, 99], [47, 66, 99, 99]],
    (0, 4),
    constant_values=99,
)
# The first half of each cosine basis vector, in 13 bits, rounded as in libjpeg's "slow" DCT.
_HALVES = np.array(
    [
        [8192, 8192, 8192, 8192],
        [11363, 9633, 6437, 2260],
        [10703, 4433, -4433, -10703],
        [9633, -2259, -11362, -6436],
        [8192, -8192, -8192, 8192],
        [6437, -11362, 2261, 9633],
        [4433, -10704, 10704, -4433],
        [2260, -6436, 9633, -11363],
    ]
)
_DCT = np.hstack([_HALVES, _HALVES[:, ::-1] * (-1) ** np.arange(8)[:, None]])


def round_trip(levels: list[Tensor], quality: Tensor) -> list[Tensor]:
    """Encode and decode an int32 [B, H, W] plane per channel. `quality` is int32 [B, 1, 1]."""
    scale = tf.where(quality < 50, 5000 // quality, 200 - 2 * quality)
    if len(levels) == 1:
        return [_quantised(levels[0], _LUMA, scale)]
    red, green, blue = levels
    luma = _quantised(_shifted(19595 * red + 38470 * green + 7471 * blue, 16), _LUMA, scale)
    differences = [
        32768 * blue - 11059 * red - 21709 * green,
        32768 * red - 27439 * green - 5329 * blue,
    ]
    halves = _halved(_shifted(tf.concat(differences, axis=0) - 1, 16) + 128)
    halves = _quantised(halves, _CHROMA, tf.tile(scale, [2, 1, 1]))
    cb, cr = tf.split(barrier(_doubled(halves, *red.shape[1:]) - 128), 2)
    parts = 91881 * cr, -22554 * cb - 46802 * cr, 116130 * cb
    return [luma + _shifted(part, 16) for part in parts]


def _shifted(values: Tensor, places: int) -> Tensor:
    return tf.bitwise.right_shift(values + (1 << places - 1), places)


def _padded(plane: Tensor, down: int, across: int) -> Tensor:
    """Repeat the last line and column until the sides are multiples of `down` and `across`."""
    for axis, multiple in ((1, down), (2, across)):
        if spare := -(side := plane.shape[axis]) % multiple:
            plane = tf.gather(plane, np.arange(side + spare).clip(max=side - 1), axis=axis)
    return plane


def _halved(plane: Tensor) -> Tensor:
    plane = barrier(_padded(plane, 2, 16))
    lines = plane[:, ::2] + plane[:, 1::2]
    bias = 1 + np.arange(plane.shape[2] // 2, dtype=np.int32) % 2
    return tf.bitwise.right_shift(lines[..., ::2] + lines[..., 1::2] + bias, 2)


def _doubled(plane: Tensor, height: int, width: int) -> Tensor:
    """Upsample chroma with a triangle filter, except where libjpeg finds the image too narrow."""
    for axis, side in ((1, height), (2, width)):
        near = np.arange(side) // 2
        far = (near + (np.arange(side) % 2 * 2 - 1) * (width > 4)).clip(0, near[-1])
        plane = barrier(plane)
        plane = 3 * tf.gather(plane, near, axis=axis) + tf.gather(plane, far, axis=axis)
    return _shifted(plane - np.arange(width, dtype=np.int32) % 2, 4)


def _quantised(plane: Tensor, table: np.ndarray, scale: Tensor) -> Tensor:
    (height, width), plane = plane.shape[1:], _padded(plane, 8, 8) - 128
    down, across = (side // 8 for side in plane.shape[1:])
    # In the layout [column, line, B, blocks], each pass adds up long contiguous runs.
    blocks = tf.reshape(plane, [-1, down, 8, across, 8])
    spread = tf.reshape(tf.transpose(blocks, [4, 2, 0, 1, 3]), [8, 8, -1, down * across])
    spectrum = _along(_along(spread, _DCT, 0, 11), _DCT, 1, 15)
    steps = table.T.astype(np.int32)[..., None, None] * scale[:, 0]
    steps = barrier(tf.cast(tf.clip_by_value((steps + 50) // 100, 1, 255), tf.float32))
    # Integer division is far slower. Adding 0.5 keeps the float quotient from rounding wrongly.
    counts = tf.floor((tf.cast(tf.abs(spectrum), tf.float32) + 4 * steps + 0.5) / (8 * steps))
    spectrum = tf.sign(spectrum) * tf.cast(counts * steps, tf.int32)
    spread = tf.clip_by_value(_along(_along(spectrum, _DCT.T, 1, 11), _DCT.T, 0, 18) + 128, 0, 255)
    blocks = tf.reshape(barrier(spread), [8, 8, -1, down, across])
    lines = tf.reshape(tf.transpose(blocks, [2, 3, 1, 4, 0]), [-1, *plane.shape[1:]])
    return lines[:, :height, :width]


def _along(spread: Tensor, matrix: np.ndarray, axis: int, places: int) -> Tensor:
    weights = matrix.T.astype(np.int32).reshape(8, 8, *[1] * (3 - axis))
    parts = tf.split(barrier(spread), 8, axis=axis)
    return _shifted(sum(part * own for part, own in zip(parts, weights, strict=True)), places)
