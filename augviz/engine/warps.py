"""Resample once for a whole group of geometric steps, through one of a small family of warps.

One general warp would not do. It would read four pixels where a mirror needs one, and its sums
would round another way, which stored policies' pixels would show.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache, partial
from itertools import combinations_with_replacement
from typing import NamedTuple

from augviz.engine.records import Draw
from augviz.kernels.arrays import Array, Tensor
from augviz.kernels.control import select
from augviz.kernels.matrices import affine, product
from augviz.kernels.pixels import Pixels
from augviz.kernels.warp import Transform, into_image, warp
from augviz.lazy import tf
from augviz.ops import Kind, Op
from augviz.sizes import Size

_LARGEST_FORESEEN = 4
"""Steps of a group. That reaches every warp with up to three crops."""


class Warp(NamedTuple):
    """All that compiles of a group. Which steps it has, and in what order, is in its matrices."""

    nearest: bool
    upright: bool
    projective: bool
    crops: int
    has_shortcut: bool
    """A row that drew only a mirror or a shift by whole pixels takes one tap in place of four."""

    @classmethod
    def of(cls, ops: Sequence[Op], interpolation: str) -> "Warp":
        nearest = interpolation == "nearest" or all(op.whole_pixels for op in ops)
        upright = all(op.upright or op.kind is Kind.WINDOW for op in ops)
        projective = any(op.projective for op in ops)
        crops = sum(op.kind is Kind.WINDOW for op in ops)
        has_shortcut = len(ops) > 1 and not (nearest or projective or crops)
        return cls(nearest, upright, projective, crops, has_shortcut)

    def move(
        self, pixels: Pixels, transforms: Sequence[Transform], fill: Tensor, border: str
    ) -> Pixels:
        read = partial(
            warp,
            pixels,
            transforms,
            fill,
            projective=self.projective,
            upright=self.upright,
            border=border,
        )
        if pixels.rows > 1 or not self.has_shortcut:
            return read(nearest=self.nearest)
        matrix = transforms[0].matrix
        is_whole = tf.reduce_all(tf.abs(matrix - tf.round(matrix)) < 1e-9)
        is_whole &= tf.reduce_all(tf.reduce_sum(tf.abs(matrix[:, :2, :2]), axis=2) == 1)
        return select(pixels, is_whole, [partial(read, nearest=n) for n in (False, True)])


def transforms_of(draws: Sequence[Draw], source: Size) -> list[Transform]:
    """The way back from a group's output to its input. Each crop ends a transform."""
    transforms: list[Transform] = []
    pending: list[Array] = []
    for draw in reversed(draws):
        pending.insert(0, draw.matrix)
        if draw.window is not None:
            transforms.append(Transform(product(*pending), draw.window[:, 0], draw.window[:, 1]))
            pending = []
    return [*transforms, into_image(product(*pending or [affine()]), source)]


@lru_cache(maxsize=256)
def warps_among(ops: frozenset[tuple[Op, int]], interpolation: str) -> list[Warp]:
    """Those that any order and subset of some steps may need. Each op comes with its count."""
    counts = Counter(dict(ops))
    groups: Iterable[tuple[Op, ...]] = (
        group
        for length in range(1, _LARGEST_FORESEEN + 1)
        for group in combinations_with_replacement(counts, length)
        if Counter(group) <= counts
    )
    return sorted({Warp.of(group, interpolation) for group in groups})
