"""A third store, for what lies over an image pixel by pixel: its mask, and where it is valid."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple, Self

from augviz.kernels.arrays import Array, Tensor
from augviz.kernels.pixels import Pixels
from augviz.lazy import tf
from augviz.sizes import Size


@dataclass(frozen=True)
class Maps(Pixels):
    """A word for each of `names`. Values are moved, and never interpolated.

    They are a "mask" and a "valid" map, or else "coverage" alone: the share that is not fill.
    """

    names: tuple[str, ...]
    is_discrete = True

    @property
    def planes(self) -> list[Tensor]:
        return list(self.words)

    def with_planes(self, planes: Iterable[Tensor]) -> Self:
        return self.holding(planes)

    def snap(self, levels: Tensor) -> Tensor:
        return levels

    def to_images(self) -> Tensor:
        return self.words[0][..., None]

    def plain(self, level: Tensor) -> Self:
        """Fill: `level` in the mask, and not valid."""
        fills = {"mask": level, "valid": 0, "coverage": 0}
        pairs = zip(self.names, self.words, strict=True)
        return self.holding(tf.cast(fills[name], word.dtype) for name, word in pairs)

    @property
    def valid(self) -> Tensor:
        return self.words[self.names.index("valid")] > 0

    def valid_only(self, where: Tensor) -> Self:
        pairs = zip(self.names, self.words, strict=True)
        return self.holding(
            word if name == "mask" else word * tf.cast(where, word.dtype) for name, word in pairs
        )


class MapFormat(NamedTuple):
    """What a `Format` is to images."""

    names: tuple[str, ...]
    dtypes: tuple[tf.DType, ...]

    @classmethod
    def of(cls, maps: Mapping[str, Array]) -> MapFormat:
        return cls(tuple(maps), tuple(tf.as_dtype(each.dtype) for each in maps.values()))

    def holding(self, words: Iterable[Tensor]) -> Maps:
        return Maps(tuple(words), self.names)

    def word_specs(self, rows: int, size: Size) -> list[tf.TensorSpec]:
        return [tf.TensorSpec([rows, *size], dtype) for dtype in self.dtypes]
