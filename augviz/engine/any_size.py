"""The first fit, for sizes that are known only when the graph runs.

It compiles nothing, however many sizes a dataset has, and gives the uint8 pixels of
`kernels.resample.fit` and so of Pillow.
"""

from typing import NamedTuple

import numpy as np
import tensorflow as tf

from augviz.sizes import Size

_PILLOW_BITS = 22


class Layout(NamedTuple):
    """`sizes.fit_layout` on tensors. Each is (height, width)."""

    given: tf.Tensor
    kept: tf.Tensor
    scaled: tf.Tensor
    target: Size

    @classmethod
    def of(cls, given: tf.Tensor, target: Size, fit: str) -> "Layout":
        wanted = tf.constant(target, tf.int32)
        kept = _largest_inside(given, shaped_like=wanted) if fit == "crop" else given
        scaled = _largest_inside(wanted, shaped_like=given) if fit == "pad" else wanted
        return cls(given, kept, scaled, target)

    @property
    def cut(self) -> tf.Tensor:
        return (self.given - self.kept) // 2

    @property
    def margin(self) -> tf.Tensor:
        return (self.target - self.scaled) // 2

    @property
    def frames(self) -> tf.Tensor:
        """As `objects.fitted` takes them."""
        given, kept, scaled, cut, margin = (
            tf.cast(sides[::-1], tf.float64) for sides in (*self[:3], self.cut, self.margin)
        )
        return tf.stack([0 * given, given, scaled / kept, margin - scaled / kept * cut])


def fit_images(images: tf.Tensor, layout: Layout, fill: float) -> tf.Tensor:
    """[B, H, W, C]. `fill` is on the images' own scale."""

    def resampled() -> tf.Tensor:
        lines = _kept(images, layout)
        # Across first, as in Pillow. A filter runs along the first axis.
        lines = _filtered(tf.transpose(lines, [2, 1, 0, 3]), layout.scaled[1])
        lines = _filtered(tf.transpose(lines, [1, 0, 2, 3]), layout.scaled[0])
        return _placed(tf.transpose(lines, [2, 0, 1, 3]), layout, fill)

    fitted = tf.cond(tf.reduce_all(layout.given == layout.target), lambda: images, resampled)
    return tf.ensure_shape(fitted, [images.shape[0], *layout.target, images.shape[3]])


def fit_masks(masks: tf.Tensor, layout: Layout, fill: int) -> tf.Tensor:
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


def fit_flow(
    flow: tf.Tensor, valid: tf.Tensor | None, layout: Layout
) -> tuple[tf.Tensor, tf.Tensor]:
    """[B, H, W, 2] and bool [B, H, W]. The vectors are scaled as the frames are."""
    valid = tf.ones(tf.shape(flow)[:3], tf.bool) if valid is None else valid
    is_valid = fit_masks(tf.cast(valid, tf.uint8)[..., None], layout, 0)[..., 0] > 0
    return fit_masks(flow, layout, 0) * tf.cast(layout.frames[2], tf.float32), is_valid


def _ratio(whole: tf.Tensor, part: tf.Tensor) -> tf.Tensor:
    # A plain division by a constant is rewritten as a product, and ties then round the other way.
    return tf.math.divide_no_nan(tf.cast(whole, tf.float64), tf.cast(part, tf.float64))


def _largest_inside(frame: tf.Tensor, shaped_like: tf.Tensor) -> tf.Tensor:
    sides = tf.cast(shaped_like, tf.float64) * tf.reduce_min(_ratio(frame, shaped_like))
    return tf.maximum(tf.cast(tf.round(sides), tf.int32), 1)


def _kept(images: tf.Tensor, layout: Layout) -> tf.Tensor:
    (top, left), (height, width) = tf.unstack(layout.cut), tf.unstack(layout.kept)
    return images[:, top : top + height, left : left + width]


def _placed(images: tf.Tensor, layout: Layout, fill: float) -> tf.Tensor:
    margins = tf.stack([layout.margin, layout.target - layout.scaled - layout.margin], axis=1)
    grey = tf.cast(round(fill) if images.dtype.is_integer else np.float64(fill), images.dtype)
    return tf.pad(images, tf.pad(margins, [[1, 1], [0, 0]]), constant_values=grey)


def _filtered(lines: tf.Tensor, target: tf.Tensor) -> tf.Tensor:
    """An antialiased bilinear resize of the first axis, as a product with a sparse matrix."""
    source, shape = tf.shape(lines)[0], tf.shape(lines)
    scale = _ratio(source, target)
    reach = tf.maximum(scale, 1)
    centres = (tf.cast(tf.range(target), tf.float64)[:, None] + 0.5) * scale
    index = tf.floor(centres - reach + 0.5) + tf.range(tf.math.ceil(2 * reach), dtype=tf.float64)
    weight = tf.maximum(1 - tf.abs(index + 0.5 - centres) * (1 / reach), 0)
    weight = tf.where((index >= 0) & (index < tf.cast(source, tf.float64)), weight, 0)
    weight /= tf.reduce_sum(weight, axis=1, keepdims=True)

    taps = tf.where(weight > 0)
    places = tf.stack([taps[:, 0], tf.cast(tf.gather_nd(index, taps), tf.int64)], axis=1)
    weight, is_whole = tf.gather_nd(weight, taps), lines.dtype == tf.uint8
    weight = (
        tf.cast(weight * 2**_PILLOW_BITS + 0.5, tf.int32)
        if is_whole
        else tf.cast(weight, tf.float32)
    )
    matrix = tf.SparseTensor(places, weight, tf.cast(tf.stack([target, source]), tf.int64))
    sums = tf.sparse.sparse_dense_matmul(
        matrix, tf.cast(tf.reshape(lines, [source, -1]), weight.dtype)
    )
    if is_whole:
        sums = tf.minimum(tf.bitwise.right_shift(sums + 2 ** (_PILLOW_BITS - 1), _PILLOW_BITS), 255)
    return tf.reshape(tf.cast(sums, lines.dtype), [target, shape[1], shape[2], shape[3]])
