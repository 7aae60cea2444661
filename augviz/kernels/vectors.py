"""Carry a field of optical flow through the warps of its two frames."""

import numpy as np

from augviz.kernels import bits
from augviz.kernels.arrays import Tensor
from augviz.kernels.matrices import product
from augviz.kernels.pixels import coordinates, tie_break
from augviz.kernels.xla import barrier
from augviz.lazy import tf
from augviz.sizes import Size

UNKNOWN = 1e9
"""From here up, as in .flo files, a value stands for no flow."""


def packed(flow: Tensor) -> Tensor:
    """A vector in each uint64, so that one load fetches it. Outside XLA this copies nothing."""
    return tf.bitcast(flow, tf.uint64)


def unpacked(words: Tensor) -> Tensor:
    return tf.bitcast(words, tf.float32)


def joined(u: Tensor, v: Tensor) -> Tensor:
    low, high = (tf.cast(tf.bitcast(part, tf.uint32), tf.uint64) for part in (u, v))
    return low | bits.left(high, 32)


def carry(
    flow: Tensor, back: Tensor, forward: Tensor, size: Size, projective: bool
) -> tuple[Tensor, Tensor, Tensor]:
    """The new flow's two planes, and the flat index of the source pixel that each came from.

    `flow` is packed. `back` sends a point of output A to its source, and `forward` one of source B
    to its output. Each vector is that of the nearest source pixel, so none blends two motions.
    """
    rows, (height, width) = tf.shape(flow)[0], flow.shape[1:3]
    (x, y), nudge = coordinates(size), tie_break(Size(height, width))

    def lines(matrices: Tensor, *point: Tensor | float) -> list[Tensor]:
        entries = barrier(tf.cast(matrices, tf.float32))[..., None, None]
        return [sum(entries[:, n, m] * part for m, part in enumerate(point)) for n in range(3)]

    across, down, depth = lines(back, x, y, 1.0)
    across, down = (across / depth, down / depth) if projective else (across, down)
    line, column = _pixel(down + nudge, height), _pixel(across + nudge, width)
    index = barrier((tf.range(rows)[:, None, None] * height + line) * width + column)
    words = barrier(tf.gather(tf.reshape(flow, [-1]), index))
    u, v = (tf.bitcast(tf.cast(bits.right(words, by), tf.uint32), tf.float32) for by in (0, 32))
    # As a difference from the identity, a short vector loses no digits to a large coordinate.
    drift = lines(product(forward, back) - np.eye(3), x, y, 1.0)
    own = lines(forward, u * depth, v * depth) if projective else lines(forward, u, v)
    u, v, bend = (one + other for one, other in zip(drift, own, strict=True))
    if projective:
        u, v = (u - x * bend) / (1 + bend), (v - y * bend) / (1 + bend)
    return u, v, index


def in_view(planes: Tensor, back: Tensor, size: Size) -> Tensor:
    """[B, H, W]: where an output shows the region of its source that [B, sides, 3] planes bound."""
    x, y = coordinates(size)
    own = tf.unstack(barrier(tf.cast(product(planes, back), tf.float32))[..., None, None], axis=1)
    inside = tf.constant(True)
    for plane in own:
        inside &= plane[:, 0] * x + (plane[:, 1] * y + plane[:, 2]) > -1e-3
    return inside


def _pixel(position: Tensor, length: int) -> Tensor:
    whole = tf.floor(tf.minimum(tf.where(position > 0, position, 0.0), length - 1.0))
    return tf.bitcast(bits.nearest_whole(whole), tf.int32)
