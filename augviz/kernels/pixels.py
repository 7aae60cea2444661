"""The pixel stores, behind one interface.

An op reads `planes`, a float32 [B, H, W] tensor a channel on the scale 0 to 255, and hands its
result to `with_planes`. XLA fuses the unpacking and packing into the op's own loop.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import reduce
from operator import or_
from typing import ClassVar, NamedTuple, Self

import numpy as np

from augviz.kernels import bits
from augviz.kernels.arrays import Array, Tensor
from augviz.kernels.xla import barrier
from augviz.lazy import tf
from augviz.sizes import Size


@dataclass(frozen=True)
class Pixels(ABC):
    """A batch of images between steps. `words` are the stored tensors, each [B, H, W]."""

    words: tuple[Tensor, ...]
    is_discrete: ClassVar[bool] = False
    """Whether no value lies between two others, so that resampling takes the nearest."""

    @property
    def rows(self) -> int:
        return int(self.words[0].shape[0])

    @property
    def size(self) -> Size:
        return Size(*self.words[0].shape[1:])

    @property
    @abstractmethod
    def planes(self) -> list[Tensor]:
        """Each channel's levels."""

    @abstractmethod
    def with_planes(self, planes: Iterable[Tensor]) -> Self:
        """Store new levels, saturating at 0 and 255."""

    @abstractmethod
    def snap(self, levels: Tensor) -> Tensor:
        """Round to what this store can hold."""

    @abstractmethod
    def to_images(self) -> Tensor:
        """The batch as [B, H, W, C]."""

    def holding(self, words: Iterable[Tensor]) -> Self:
        return replace(self, words=tuple(words))

    def map(self, tone: Callable[[Tensor], Tensor]) -> Self:
        """Apply one function to the levels of each channel."""
        return self.with_planes(map(tone, self.planes))

    def moved(self, move: Callable[[Tensor], Tensor]) -> Self:
        """Rearrange whole pixels, without unpacking them."""
        return self.holding(map(move, self.words))

    def settled(self) -> Self:
        return self.moved(barrier)

    def plain(self, level: Tensor) -> Self:
        """One grey level, in a form that broadcasts against these pixels."""
        return self.with_planes([level] * len(self.planes))

    def where(self, condition: Tensor, otherwise: Pixels) -> Self:
        pairs = zip(self.words, otherwise.words, strict=True)
        return self.holding(tf.where(condition, own, other) for own, other in pairs)

    def within(self, spans: Tensor, fill: Tensor) -> Self:
        """Fill outside `spans`, which is [B, H, 2]: each line's first column, and its stop."""
        return self.where(in_spans(spans, self.size), self.plain(fill).settled())

    def valid_only(self, where: Tensor) -> Self:
        """With every other pixel marked as not the source's. Images have no such mark."""
        return self

    def coordinates(self) -> tuple[Tensor, Tensor]:
        return coordinates(self.size)


@dataclass(frozen=True)
class Packed(Pixels):
    """uint8 images with a pixel's channels in one uint32, so that one load fetches them all."""

    channels: int

    @property
    def levels(self) -> list[Tensor]:
        """Each channel as uint32."""
        return [bits.right(self.words[0], 8 * channel) & 255 for channel in range(self.channels)]

    def with_levels(self, levels: Iterable[Tensor]) -> Self:
        return self.holding([reduce(or_, (bits.left(v, 8 * c) for c, v in enumerate(levels)))])

    @property
    def planes(self) -> list[Tensor]:
        return [bits.to_float(level) for level in self.levels]

    def with_planes(self, planes: Iterable[Tensor]) -> Self:
        return self.with_levels(bits.nearest_whole(_saturate(plane)) for plane in planes)

    def snap(self, levels: Tensor) -> Tensor:
        return tf.floor(levels + 0.5)

    def to_images(self) -> Tensor:
        return tf.bitcast(self.words[0], tf.uint8)[..., : self.channels]


@dataclass(frozen=True)
class Floats(Pixels):
    """float32 channels kept in the caller's own range, so that what no op touches stays exact."""

    black: float
    white: float

    @property
    def planes(self) -> list[Tensor]:
        return [(word - self.black) * (255 / (self.white - self.black)) for word in self.words]

    def with_planes(self, planes: Iterable[Tensor]) -> Self:
        step = (self.white - self.black) / 255
        values = (plane * step + self.black for plane in planes)
        return self.holding(tf.minimum(tf.maximum(v, self.black), self.white) for v in values)

    def snap(self, levels: Tensor) -> Tensor:
        return levels

    def to_images(self) -> Tensor:
        return tf.stack(self.words, axis=-1)


@dataclass(frozen=True)
class Bands(Floats):
    """uint8 images of more or fewer channels than a colour has."""

    def with_planes(self, planes: Iterable[Tensor]) -> Self:
        return super().with_planes(map(self.snap, planes))

    def snap(self, levels: Tensor) -> Tensor:
        return tf.floor(levels + 0.5)

    def to_images(self) -> Tensor:
        return tf.cast(self.snap(super().to_images()), tf.uint8)


class Format(NamedTuple):
    """What images are, but for their size. It decides their store."""

    channels: int
    dtype: tf.DType
    value_range: tuple[float, float]

    @property
    def is_packed(self) -> bool:
        return self.dtype == tf.uint8 and self.channels in (1, 3)

    def store(self, images: Tensor) -> Pixels:
        """Take in a [B, H, W, C] batch."""
        if self.is_packed:
            levels = tf.unstack(tf.cast(images, tf.uint32), axis=-1)
            return Packed((), self.channels).with_levels(levels).settled()
        return self.holding(tf.unstack(tf.cast(images, tf.float32), axis=-1)).settled()

    @property
    def stored(self) -> Format:
        """That of the store alone, which all types of float share."""
        return self if self.dtype == tf.uint8 else self._replace(dtype=tf.float32)

    def pack(self, images: np.ndarray, words: list[np.ndarray]) -> None:
        """`store` on the host, into contiguous words of as many rows."""
        if self.dtype == tf.uint8 and self.channels == 3:
            levels, packed = np.ascontiguousarray(images).reshape(-1), words[0].reshape(-1)
            packed[:-1] = _word_at_each_pixel(levels)
            packed[-1:].view(np.uint8)[:3] = levels[-3:]
            packed &= 0xFFFFFF
        else:
            for channel, word in enumerate(words):
                word[...] = images[..., channel]

    def unpack(self, words: list[np.ndarray], images: np.ndarray) -> None:
        """The reverse of `pack`, into contiguous images."""
        if self.dtype == tf.uint8 and self.channels == 3:
            levels, packed = images.reshape(-1), words[0].reshape(-1)
            _word_at_each_pixel(levels)[:] = packed[:-1]  # the next pixel covers the spare byte
            levels[-3:] = packed[-1:].view(np.uint8)[:3]
        else:
            is_rounded = self.dtype == tf.uint8 and not self.is_packed
            for channel, word in enumerate(words):
                images[..., channel] = word + 0.5 if is_rounded else word

    def holding(self, words: Iterable[Tensor]) -> Pixels:
        if self.is_packed:
            return Packed(tuple(words), self.channels)
        return (Bands if self.dtype == tf.uint8 else Floats)(tuple(words), *self.value_range)

    def word_specs(self, rows: int, size: Size) -> list[tf.TensorSpec]:
        dtypes = [tf.uint32] if self.is_packed else [tf.float32] * self.channels
        return [tf.TensorSpec([rows, *size], dtype) for dtype in dtypes]


def coordinates(size: Size) -> tuple[Tensor, Tensor]:
    """The x and y of pixel centres, shaped to broadcast against [B, H, W]."""
    y, x = (np.arange(side, dtype=np.float32) + 0.5 for side in size)
    return tf.constant(x[None, None, :]), tf.constant(y[None, :, None])


def in_spans(spans: Array, size: Size) -> Array:
    columns = np.arange(size.width, dtype=np.int32)
    return (spans[..., :1] <= columns) & (spans[..., 1:] > columns)


def tie_break(size: Size) -> float:
    """Sends a point on a pixel boundary to the later pixel, however a device rounds.

    It is a few times float32's error at the end of the longest side.
    """
    return 2.0**-21 * max(64, *size)


def _word_at_each_pixel(levels: np.ndarray) -> np.ndarray:
    """Overlapping words, for all but the last pixel. Bytes one by one take three times as long."""
    return np.ndarray(len(levels) // 3 - 1, np.uint32, levels, strides=(3,))


def _saturate(plane: Tensor) -> Tensor:
    return tf.minimum(tf.maximum(plane, 0.0), 255.0)
