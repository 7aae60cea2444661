"""The fused resize: take whole photos through the fused steps to the working size in one pass.

The visible part of a photo is first resized with antialiasing, along the photo's own axes, into a
*tile*. If the output's axes are the same as the photo's, the tile's pixels are the output's pixels.
If the output is rotated or sheared, it is interpolated from a tile of higher resolution.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from augviz.backends.images import Images
from augviz.engine.draws import Draw, Draws, reached, transform_chain
from augviz.engine.plan import Plan, PlannedStep
from augviz.maths import xp
from augviz.maths.clipping import CORNERS, planes_of
from augviz.maths.matrices import IDENTITY, affine, fitting_each, inverse, product
from augviz.maths.sampling import EVERYWHERE, Filter, Tile, Transform, into_image, outermost_centres
from augviz.maths.xp import Array
from augviz.ops import Kind
from augviz.ops.registry import call
from augviz.runtime.caching import cached_property
from augviz.sizes import Size

_FOR_CROPS = Filter(bits=16)
"""The filter with which torchvision resizes uint8 tensors. It is also faster than Pillow's."""
_ON_THE_EDGE = 1e-6
"""A point within this many pixels of a boundary belongs to the later pixel, on any device."""
_FINER = math.sqrt(2)
"""How much finer a rotated output's tile is. The two passes then blur as much as one would."""
_FAR, _NOWHERE = 1e9, np.zeros((1, 4))


class Shown(NamedTuple):
    """The part of the output that shows the photo and not fill, as `Images.within` takes it."""

    planes: Array
    spared: Array


def fused_steps(plan: Plan, draws: Draws) -> Iterator[tuple[PlannedStep, Draw]]:
    """Yield each fused step, with `applied` narrowed to the rows that get the fused resize."""
    for step in plan.fused_steps:
        for each, draw in reached(step, draws.of(step), draws.is_resized):
            if each.is_fused and xp.may_hold(draw.applied):
                yield each, draw


class PhotoResize:
    """The geometry that takes one batch from its photos to the working size."""

    def __init__(self, plan: Plan, draws: Draws) -> None:
        self._plan, self._draws, self._fused = plan, draws, list(fused_steps(plan, draws))
        self._fit = fitting_each(draws.size_after_fused, plan.source, plan.fit)
        gated = []
        for step, draw in self._fused:
            acts = draw.applied[:, None]
            if len(step.path) > 1 or xp.may_hold(~draws.is_resized):
                window = draw.window and [xp.where(acts, each, EVERYWHERE) for each in draw.window]
                draw = Draw(None, {}, (), xp.where(acts[..., None], draw.matrix, IDENTITY), window)
            gated.append(draw)
        self.chain = transform_chain(
            [*gated, Draw(None, {}, matrix=self._fit)], draws.size_before_fused
        )
        """The chain of transforms from the working size back to the photo."""

    def resize_photos(
        self, images: Images, fill: float, has_border: bool, is_filled: bool
    ) -> Images:
        """Resample one layer.

        Without `is_filled`, the empty parts show a mirror image.
        """
        plan, (tile, to_tile, to_photo) = self._plan, self._tiling
        border = plan.border if has_border and not plan.has_source_size else "constant"
        is_smooth = plan.has_source_size or plan.interpolation != "nearest"
        if plan.has_source_size or (is_smooth and not images.format.is_discrete):
            filters, choice = self._filters()
            filters = (Filter("nearest"),) if images.format.is_discrete else filters
            images = images.through(_Resampling(filters, self._max_tile_size), (tile, choice))
            taps = outermost_centres(xp.concatenate([0 * tile.count, tile.count], axis=1))
            transform = Transform(to_tile, EVERYWHERE, taps)
        else:
            is_smooth, transform = False, into_image(to_photo, self._draws.size_before_fused)
            if border != "constant":  # the border starts where the tile ends
                corners, step = tile.region[:, :1] + tile.box, tile.box[:, 1] - tile.box[:, 0]
                inwards = (step / tile.count)[:, None] * np.array([[0.5], [-0.5]])
                transform = transform._replace(taps=xp.reshape(corners + inwards, [-1, 4]))
        if border == "constant":
            border = "edge" if is_filled or not is_smooth else "symmetric"
        placing = _Placing(plan.source, fill, not is_smooth, border, self._is_projective)
        return images.through(placing, (transform, self.shown(has_border) if is_filled else None))

    def shown(self, has_border: bool) -> Shown:
        """Return the part that is not fill.

        A border extends it up to the padding of `fit`.
        """
        spared = _NOWHERE
        if has_border and self._plan.border != "constant":
            canvas = into_image(IDENTITY, self._draws.size_after_fused).window
            spared = xp.concatenate(_bounds(canvas, inverse(self._fit)), axis=1)
        return Shown(self._planes, spared)

    @cached_property
    def _planes(self) -> Array:
        so_far, parts = IDENTITY, []
        for matrix, window, _ in self.chain:
            so_far = product(matrix, so_far)
            parts.append(product(planes_of(window - _ON_THE_EDGE), so_far))
        return xp.concatenate(parts, axis=1)

    @property
    def _is_projective(self) -> bool:
        return any(step.op.projective for step in self._plan.all_steps if step.is_fused)

    @property
    def _max_tile_size(self) -> Size:
        """An upper bound on the size of any tile."""
        ops = (step.op for step in self._plan.all_steps if step.is_fused)
        if all(op.upright or op.kind is not Kind.MATRIX for op in ops):
            return self._plan.source
        side = math.ceil(_FINER * math.hypot(*self._plan.source)) + 8
        return Size(side, side)

    def _filters(self) -> tuple[tuple[Filter, ...], Array]:
        """Return the filters, and each row's choice among them.

        A plain resize matches Pillow and a crop matches torchvision, unless a step names its own
        filter.
        """
        steps = [step for step in self._plan.all_steps if step.is_fused]
        named = {s: call(s.op.resampling, s.settings) for s in steps if s.op.resampling}
        for_crops = (_FOR_CROPS for step in steps if step.op.kind is Kind.WINDOW)
        filters = tuple(dict.fromkeys([Filter(), *for_crops, *named.values()]))
        choice = xp.zeros_like(xp.asarray(self._draws.is_resized, np.int32))
        for step, draw in sorted(self._fused, key=lambda pair: pair[0] in named):
            if step in named:
                choice = xp.where(draw.applied, filters.index(named[step]), choice)
            elif step.op.kind is Kind.WINDOW:
                cuts = draw.applied & xp.any(abs(draw.matrix - IDENTITY) > 1e-9, axis=(1, 2))
                choice = xp.where(cuts, filters.index(_FOR_CROPS), choice)
        return filters, choice

    @cached_property
    def _tiling(self) -> tuple[Tile, Array, Array]:
        """The tile, and the matrices from the output to the tile and to the photo."""
        working_size, photo = self._plan.source, self.chain[-1].window[:, 2:]
        to_photo, low, high = _seen(self.chain, working_size, self._plan.border == "reflect")
        to_photo, footprint, is_aligned = _at_centre(to_photo, working_size)

        margin = xp.where(is_aligned, 0.0, xp.maximum(footprint, 1.0))
        first = xp.clip(xp.floor(low - margin + _ON_THE_EDGE), 0.0, photo - 1)
        stop = xp.clip(xp.ceil(high + margin - _ON_THE_EDGE), first + 1, photo)
        length = stop - first
        fine = xp.minimum(xp.ceil(length * _FINER / footprint - _ON_THE_EDGE), length)

        # Count the output pixels that lie wholly on the photo. A cut one copies its neighbour.
        phase = to_photo[:, :2, 2]
        skipped = xp.ceil((low - phase) / footprint - _ON_THE_EDGE)
        whole = xp.floor((high - phase) / footprint + _ON_THE_EDGE) - skipped
        count = xp.clip(
            xp.where(is_aligned, whole, fine), 1.0, np.array(self._max_tile_size[::-1], float)
        )
        start = xp.where(is_aligned, phase + skipped * footprint, first)
        step = xp.where(is_aligned, footprint, length / count)

        scale, shift = 1 / step, -start / step
        back = affine(scale[:, 0], 0, shift[:, 0], 0, scale[:, 1], shift[:, 1])
        to_tile = product(back, to_photo)
        # Pillow takes float32 corners, which hold these steps exactly. The odd half avoids ties.
        start, end = (
            xp.floor((at - first) * 256 + 0.5001) / 256 for at in (start, start + step * count)
        )
        start = xp.clip(start, 0.0, length - 1 / 256)
        box = xp.concatenate([start, xp.clip(end, start + 1 / 256, length)], axis=1)
        region = xp.concatenate([first, stop], axis=1)
        tile = Tile(xp.reshape(region, [-1, 2, 2]), xp.reshape(box, [-1, 2, 2]), count)
        return tile, xp.where(is_aligned[..., None], xp.rint(to_tile), to_tile), to_photo


@dataclass(frozen=True)
class _Resampling:
    filters: tuple[Filter, ...]
    max_size: Size

    def __call__(self, images: Images, _: Any, values: tuple[Tile, Array]) -> Images:
        return images.resampled(values[0], self.filters, values[1], self.max_size)


@dataclass(frozen=True)
class _Placing:
    working_size: Size
    fill: float
    nearest: bool
    border: str
    projective: bool

    def __call__(self, images: Images, _: Any, values: tuple[Transform, Shown | None]) -> Images:
        (transform, shown), border = values, self.border
        how: Any = {"nearest": self.nearest, "projective": self.projective, "border": border}
        images = images.warped([transform], self.working_size, self.fill, **how)
        return images if shown is None else images.within(*shown, self.fill)


def _seen(
    chain: Sequence[Transform], working_size: Size, reflects: bool
) -> tuple[Array, Array, Array]:
    """Return the chain's combined matrix, and bounds on the part of the photo that it shows."""
    *cuts, (so_far, photo, _) = chain
    low, high = photo[:, :2], photo[:, 2:]
    for matrix, window, _ in reversed(cuts):
        first, last = _bounds(window, so_far)
        low, high, so_far = xp.maximum(low, first), xp.minimum(high, last), product(so_far, matrix)
    first, last = _bounds(np.array([[0.0, 0, working_size.width, working_size.height]]), so_far)
    if reflects:  # points beyond an edge read their mirror image inside the photo
        pixel = xp.maximum(xp.sum(abs(so_far[:, :2, :2] / so_far[:, 2:, 2:]), axis=-1), 1.0)
        first, last = (
            xp.minimum(first, 2 * high - last - pixel),
            xp.maximum(last, 2 * low - first + pixel),
        )
    return so_far, xp.maximum(low, first), xp.minimum(high, last)


def _bounds(window: Array, matrix: Array) -> tuple[Array, Array]:
    """Return a window's bounds after a matrix. They are unlimited if it crosses the horizon."""
    corners = xp.take(window, CORNERS.T, axis=1)
    moved = product(matrix[:, :, :2], corners) + matrix[:, :, 2:]
    is_whole = xp.all(moved[:, 2:] > 0, axis=2)
    points = moved[:, :2] / xp.maximum(moved[:, 2:], 1e-30)
    return xp.where(is_whole, xp.min(points, 2), -_FAR), xp.where(is_whole, xp.max(points, 2), _FAR)


def _at_centre(matrix: Array, working_size: Size) -> tuple[Array, Array, Array]:
    """Measure a matrix at the centre of the output.

    Return the matrix scaled to a depth of 1 there, the extent of one output pixel on the photo, and
    whether the output's axes are parallel to the photo's.
    """
    centre = product(matrix, np.array([[working_size.width / 2], [working_size.height / 2], [1]]))
    matrix, centre = matrix / centre[:, 2:], centre / centre[:, 2:]
    slopes = abs(matrix[:, :2, :2] - centre[:, :2] * matrix[:, 2:, :2])
    footprint = xp.maximum(xp.hypot(slopes[..., 0], slopes[..., 1]), 1e-9)
    skew = xp.min(slopes, axis=-1) / footprint + abs(matrix[:, 2, :2])
    return matrix, footprint, xp.max(skew, axis=1, keepdims=True) < 1e-10
