"""The fit to a policy's `source_size`, for sizes that are known only when the graph runs."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from augviz.kernels.arrays import Tensor
from augviz.kernels.separable import Axis, resampled
from augviz.lazy import tf
from augviz.sizes import Size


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

    def scaled() -> Tensor:
        kept, (height, width) = _kept(images, layout), tf.unstack(layout.scaled)
        sides = (tf.unstack(tf.cast(each, tf.float64)) for each in (layout.kept, layout.scaled))
        axes = [Axis(0 * own, own, 0 * own, own, new) for own, new in zip(*sides, strict=True)]
        rows, old_height, old_width, channels = tf.unstack(tf.shape(kept))
        # All rows share their taps, so they pass for further channels.
        deep = tf.reshape(tf.transpose(kept, [1, 2, 0, 3]), [old_height, old_width, -1])
        deep = tf.reshape(resampled(deep, axes, (height, width)), [height, width, rows, channels])
        return _placed(tf.transpose(deep, [2, 0, 1, 3]), layout, fill)

    def unchanged() -> Tensor:
        # Under a caller's jit_compile, a branch must have the right shape even if it is not taken.
        corner = images[:, : layout.target.height, : layout.target.width]
        return _placed(corner, layout._replace(scaled=tf.shape(corner)[1:3]), fill)

    fitted = tf.cond(tf.reduce_all(layout.given == layout.target), unchanged, scaled)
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
