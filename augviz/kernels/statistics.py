"""Per-image histograms and summaries of a plane, and look-ups by level."""

from collections.abc import Callable, Sequence
from functools import reduce

from augviz.kernels import bits
from augviz.kernels.arrays import Tensor
from augviz.kernels.pixels import Packed, Pixels
from augviz.kernels.xla import barrier
from augviz.lazy import tf

Combine = Callable[[Tensor, Tensor], Tensor]
_BANDS, _FEW = 8, 2048


def histogram(plane: Tensor) -> Tensor:
    """int32 [B, 256] counts of each level."""
    rows, bins = plane.shape[0], tf.reshape(_bins(plane), [-1])
    counts = tf.math.unsorted_segment_sum(tf.ones_like(bins), bins, rows * 256)
    return tf.reshape(counts, [rows, 256])


def looked_up(pixels: Pixels, tables: Sequence[Tensor]) -> Pixels:
    """Replace each level by its entry in that channel's [B, 256] table of levels."""
    if not isinstance(pixels, Packed):
        pairs = zip(tables, pixels.planes, strict=False)
        return pixels.with_planes(_entries(table, _bins(plane)) for table, plane in pairs)
    whole = (bits.nearest_whole(tf.clip_by_value(table, 0.0, 255.0)) for table in tables)
    bins = (_in_rows(level) for level in pixels.levels)
    return pixels.with_levels(map(_entries, whole, bins))


def curved(pixels: Pixels, curve: Callable[[Tensor], Tensor]) -> Pixels:
    """`pixels.map` for a costly curve. Whole levels need it worked out only 256 times."""
    if not isinstance(pixels, Packed):
        return pixels.map(curve)
    return looked_up(pixels, [curve(tf.range(256.0)[None, None])] * pixels.channels)


def mean(plane: Tensor) -> Tensor:
    """[B, 1, 1] means."""
    total = _reduced(plane, tf.add, tf.reduce_sum)
    return barrier(total * (1 / (plane.shape[1] * plane.shape[2])))


def extremes(plane: Tensor) -> tuple[Tensor, Tensor]:
    """[B, 1, 1] lowest and highest levels."""
    lowest = _reduced(plane, lambda a, b: tf.where(a < b, a, b), tf.reduce_min)
    highest = _reduced(plane, lambda a, b: tf.where(a > b, a, b), tf.reduce_max)
    return barrier(lowest), barrier(highest)


def _reduced(plane: Tensor, combine: Combine, finish: Callable[..., Tensor]) -> Tensor:
    """Bands of lines are first laid over each other.

    That fuses with the unpacking and is vectorised, and it keeps a float32 sum from drifting. XLA
    hands a large reduction to a library, on another thread.
    """
    spare = []
    while plane.shape[1] >= _BANDS and plane.shape[1] * plane.shape[2] > _FEW:
        height = plane.shape[1] // _BANDS
        if plane.shape[1] % _BANDS:
            spare.append(plane[:, height * _BANDS :])
        bands = (plane[:, n * height : (n + 1) * height] for n in range(_BANDS))
        plane = barrier(reduce(combine, bands))
    return finish(tf.concat([plane, *spare], axis=1), axis=[1, 2], keepdims=True)


def _bins(plane: Tensor) -> Tensor:
    return _in_rows(bits.nearest_whole(tf.clip_by_value(plane, 0.0, 255.0)))


def _in_rows(levels: Tensor) -> Tensor:
    return tf.bitcast(levels, tf.int32) + 256 * tf.range(levels.shape[0])[:, None, None]


def _entries(table: Tensor, bins: Tensor) -> Tensor:
    return tf.gather(barrier(tf.reshape(table, [-1])), bins)
