"""Floats in another range than the stated one, where no error can be raised.

`apply` asserts their range, but XLA drops assertions. Clipped to white, such images would train
without a sign. So the usual ranges are made to work, and any other gives NaN.
"""

from collections.abc import Sequence
from typing import NamedTuple

from augviz.engine.inputs import black_and_white, lie_near
from augviz.engine.labels.spatial import Spatial
from augviz.engine.runner import Output
from augviz.kernels.arrays import Tensor
from augviz.lazy import tf

_USUAL = ((0.0, 1.0), (-1.0, 1.0), (0.0, 255.0))


class UnstatedRange(NamedTuple):
    """An image's values are `black + span * v`, where v is in the range that the steps expect."""

    black: Tensor
    span: Tensor
    poison: Tensor
    """0, or NaN if no range holds the images."""

    @classmethod
    def of(cls, images: Tensor, stated: Sequence[float] | None) -> "UnstatedRange":
        ranges = _USUAL if stated is None else (black_and_white(images.dtype, stated),)
        found = tf.constant([0, 1, float("nan")])
        for low, high in reversed(ranges):
            own = [low, high - low, 0.0] if stated is None else [0.0, 1.0, 0.0]
            found = tf.where(lie_near(images, low, high), own, found)
        return cls(*tf.unstack(tf.cast(found, images.dtype)))

    def taken(self, images: Tensor) -> Tensor:
        return (images - self.black) / self.span

    def within(self, spatial: Spatial) -> Spatial:
        if (pair := spatial.pair) and pair.images_b is not None:
            return spatial._replace(pair=pair._replace(images_b=self.taken(pair.images_b)))
        return spatial

    def returned(self, output: Output, is_scaled: bool) -> Output:
        def back(images: Tensor) -> Tensor:
            images = images if is_scaled else images * self.span + self.black
            return images + tf.cast(self.poison, images.dtype)

        spatial = output.spatial
        if (pair := spatial.pair) and pair.images_b is not None:
            spatial = spatial._replace(pair=pair._replace(images_b=back(pair.images_b)))
        return output._replace(images=back(output.images), spatial=spatial)
