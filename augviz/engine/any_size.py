"""The first fit, for sizes that are known only when the graph runs.

It gives the uint8 pixels of `kernels.resample.fit` and so of Pillow. Only the weighted sum is
compiled, on arrays padded to a few sizes, however many a dataset has.
"""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

import numpy as np

from augviz.kernels.arrays import Tensor
from augviz.kernels.resample import PILLOW_BITS
from augviz.lazy import tf
from augviz.sizes import Size

_TAPS_A_PASS = 4
_SHORTEST_BUCKET = 256


class FitLayout(NamedTuple):
    """`sizes.fit_layout` on tensors. Each is (height, width)."""

    given: Tensor
    kept: Tensor
    scaled: Tensor
    target: Size

    @classmethod
    def of(cls, given: Tensor, target: Size, fit: str) -> FitLayout:
        wanted = tf.constant(target, tf.int32)
        kept = _largest_inside(given, shaped_like=wanted) if fit == "crop" else given
        scaled = _largest_inside(wanted, shaped_like=given) if fit == "pad" else wanted
        return cls(given, kept, scaled, target)

    @property
    def cut(self) -> Tensor:
        return (self.given - self.kept) // 2

    @property
    def margin(self) -> Tensor:
        return (self.target - self.scaled) // 2

    @property
    def frames(self) -> Tensor:
        """As `objects.fitted` takes them."""
        given, kept, scaled, cut, margin = (
            tf.cast(tf.reverse(sides, [0]), tf.float64)
            for sides in (*self[:3], self.cut, self.margin)
        )
        return tf.stack([0 * given, given, scaled / kept, margin - scaled / kept * cut])


def fit_images(images: Tensor, layout: FitLayout, fill: float) -> Tensor:
    """[B, H, W, C]. `fill` is on the images' own scale."""

    def resampled() -> Tensor:
        kept, scaled = _kept(images, layout), layout.scaled
        rows, height, width, channels = tf.unstack(tf.shape(kept))
        # Across first, as in Pillow. A filter runs down a matrix, which also transposes fastest.
        lines = tf.transpose(tf.reshape(kept, [rows * height, -1]))
        lines = _filtered(tf.reshape(lines, [width, -1]), scaled[1], layout.target.width)
        lines = tf.transpose(tf.reshape(lines, [-1, rows * height]))
        lines = tf.transpose(tf.reshape(lines, [rows, height, -1]), [1, 0, 2])
        lines = _filtered(tf.reshape(lines, [height, -1]), scaled[0], layout.target.height)
        lines = tf.transpose(tf.reshape(lines, [scaled[0], rows, -1]), [1, 0, 2])
        return _placed(tf.reshape(lines, [rows, scaled[0], scaled[1], channels]), layout, fill)

    def unchanged() -> Tensor:
        # Under a caller's jit_compile, a branch must have the right shape even if it is not taken.
        corner = images[:, : layout.target.height, : layout.target.width]
        return _placed(corner, layout._replace(scaled=tf.shape(corner)[1:3]), fill)

    fitted = tf.cond(tf.reduce_all(layout.given == layout.target), unchanged, resampled)
    return tf.ensure_shape(fitted, [images.shape[0], *layout.target, images.shape[3]])


def fit_masks(masks: Tensor, layout: FitLayout, fill: int) -> Tensor:
    """[B, H, W, C], by the nearest pixel."""
    masks = _kept(masks, layout)
    for axis in (0, 1):
        source, target = layout.kept[axis], layout.scaled[axis]
        centres = (tf.cast(tf.range(target), tf.float32) + 0.5) * tf.cast(
            _ratio(source, target), tf.float32
        )
        masks = tf.gather(masks, tf.minimum(tf.cast(centres, tf.int32), source - 1), axis=axis + 1)
    return tf.ensure_shape(
        _placed(masks, layout, fill), [masks.shape[0], *layout.target, masks.shape[3]]
    )


def fit_flow(flow: Tensor, valid: Tensor | None, layout: FitLayout) -> tuple[Tensor, Tensor]:
    """[B, H, W, 2] and bool [B, H, W]. The vectors are scaled as the frames are."""
    valid = tf.ones(tf.shape(flow)[:3], tf.bool) if valid is None else valid
    is_valid = fit_masks(tf.cast(valid, tf.uint8)[..., None], layout, 0)[..., 0] > 0
    return fit_masks(flow, layout, 0) * tf.cast(layout.frames[2], tf.float32), is_valid


def _ratio(whole: Tensor, part: Tensor) -> Tensor:
    # A plain division by a constant is rewritten as a product, and ties then round the other way.
    return tf.math.divide_no_nan(tf.cast(whole, tf.float64), tf.cast(part, tf.float64))


def _largest_inside(frame: Tensor, shaped_like: Tensor) -> Tensor:
    sides = tf.cast(shaped_like, tf.float64) * tf.reduce_min(_ratio(frame, shaped_like))
    return tf.maximum(tf.cast(tf.round(sides), tf.int32), 1)


def _kept(images: Tensor, layout: FitLayout) -> Tensor:
    (top, left), (height, width) = tf.unstack(layout.cut), tf.unstack(layout.kept)
    return images[:, top : top + height, left : left + width]


def _placed(images: Tensor, layout: FitLayout, fill: float) -> Tensor:
    margins = tf.stack([layout.margin, layout.target - layout.scaled - layout.margin], axis=1)
    grey = tf.cast(round(fill) if images.dtype.is_integer else np.float64(fill), images.dtype)
    return tf.pad(images, tf.pad(margins, [[1, 1], [0, 0]]), constant_values=grey)


def _filtered(lines: Tensor, target: Tensor, longest: int) -> Tensor:
    """An antialiased bilinear resize of a matrix to `target` lines, which is at most `longest`."""
    source, length = tf.unstack(tf.shape(lines))
    scale = _ratio(source, target)
    reach = tf.maximum(scale, 1)
    centres = (np.arange(longest) + 0.5) * scale
    taps = tf.cast(tf.range(_bucket(2 * reach, _TAPS_A_PASS)), tf.float64)[:, None]
    index = tf.floor(centres - reach + 0.5) + taps
    weight = tf.maximum(1 - tf.abs(index + 0.5 - centres) * (1 / reach), 0)
    weight = tf.where((index >= 0) & (index < tf.cast(source, tf.float64)), weight, 0)
    weight = tf.math.divide_no_nan(weight, tf.reduce_sum(weight, axis=0))
    weight = (
        tf.cast(weight * 2**PILLOW_BITS + 0.5, tf.int32)
        if lines.dtype == tf.uint8
        else tf.cast(weight, tf.float32)
    )
    index = tf.clip_by_value(tf.cast(index, tf.int32), 0, source - 1)
    margins = [[0, _bucket(side, _SHORTEST_BUCKET) - side] for side in (source, length)]
    summed = _compiled_sum(lines.dtype, index.dtype, weight.dtype)
    return summed(tf.pad(lines, margins), index, weight)[:target, :length]


def _bucket(length: Tensor, shortest: int) -> Tensor:
    """The first doubling of `shortest` that holds `length`."""
    buckets = shortest * 2.0 ** np.arange(22)
    return tf.cast(
        tf.reduce_min(tf.where(tf.cast(length, tf.float64) <= buckets, buckets, np.inf)), tf.int32
    )


@cache
def _compiled_sum(*types: tf.DType) -> tf.types.experimental.ConcreteFunction:
    """Traced once. XLA compiles it for each shape that it then meets."""
    jitted = tf.function(_summed, jit_compile=True, autograph=False)
    return jitted.get_concrete_function(*(tf.TensorSpec([None, None], each) for each in types))


def _summed(lines: Tensor, index: Tensor, weight: Tensor) -> Tensor:
    """For each column of `index` and `weight`, the weighted sum of the lines that it names."""

    def add_taps(tap: Tensor, sums: Tensor) -> tuple[Tensor, Tensor]:
        for _ in range(_TAPS_A_PASS):
            tapped = tf.gather(lines, tf.gather(index, tap))
            sums += tf.cast(tapped, weight.dtype) * tf.gather(weight, tap)[:, None]
            tap += 1
        return tap, sums

    start = 0, tf.zeros([tf.shape(index)[1], tf.shape(lines)[1]], weight.dtype)
    sums = tf.while_loop(lambda tap, _: tap < tf.shape(index)[0], add_taps, start)[1]
    if lines.dtype == tf.uint8:
        sums = tf.minimum(tf.bitwise.right_shift(sums + 2 ** (PILLOW_BITS - 1), PILLOW_BITS), 255)
    return tf.cast(sums, lines.dtype)
