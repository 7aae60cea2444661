"""`Images` for the TensorFlow back end."""

import inspect
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Self

import numpy as np
import tensorflow as tf

from augviz.backends import Backend
from augviz.backends.images import Format, Formula, Images, Shifts
from augviz.backends.tensorflow import filters, jpeg, resample, tones, warp
from augviz.backends.tensorflow.compiling import run_compiled
from augviz.maths import xp
from augviz.maths.sampling import Filter, Tile, Transform
from augviz.maths.xp import Array, Tensor
from augviz.runtime.autograph import unconverted
from augviz.runtime.caching import cached_property
from augviz.sizes import Size

_PADDING_STEPS = 2
"""How many padded sizes there are for each doubling of a side.

A batch of mixed sizes is padded up to one of these sizes, so that few shapes have to be compiled.
"""


def load(pixels: Any, format: Format, backend: Backend) -> "TensorImages":
    if isinstance(pixels, list):
        pixels = _padded([np.asarray(each) for each in pixels], backend.schedule != "eager")
    stored = tf.convert_to_tensor(pixels)
    stored = stored if stored.dtype == format.dtype else tf.cast(stored, format.dtype)
    # The kernels define no gradient, so a GradientTape that watches the input would fail.
    return TensorImages(format, backend, tf.stop_gradient(stored))


def _padded(photos: Sequence[np.ndarray], is_rounded: bool) -> np.ndarray:
    sizes = np.array([each.shape[:2] for each in photos])
    sides = sizes.max(axis=0)
    if is_rounded and (sizes != sides).any():
        sides = np.ceil(2 ** (np.ceil(np.log2(sides) * _PADDING_STEPS) / _PADDING_STEPS)).astype(
            int
        )
    batch = np.zeros((len(photos), *sides, photos[0].shape[2]), photos[0].dtype)
    for row, photo in zip(batch, photos, strict=True):
        row[: len(photo), : photo.shape[1]] = photo
    return batch


@dataclass(frozen=True)
class _Stage:
    render: Callable[..., Images]
    format: Format
    backend: Backend = field(compare=False)

    def __call__(self, batches: Sequence[Tensor], values: Any) -> Tensor:
        own, *earlier = (TensorImages(self.format, self.backend, each) for each in batches)
        # Unpack the partners now. Tensors made inside one branch cannot be read in another.
        return self.render(own, [each.stored() for each in earlier], values).array()


class TensorImages(Images):
    def __init__(self, format: Format, backend: Backend, stored: Any) -> None:
        """`stored` is [B, H, W, C], or a list of planes."""
        self.format, self._backend, self._stored = format, backend, stored

    @cached_property
    def _planes(self) -> list[Tensor]:
        """One [B, H, W] tensor per channel, in the format's own range. uint8 is held as float32."""
        if isinstance(self._stored, list):
            return self._stored
        wide = tf.cast(self._stored, tf.float32) if self.format.dtype == np.uint8 else self._stored
        return [xp.barrier(plane) for plane in tf.unstack(wide, self.format.channels, axis=-1)]

    @property
    def _levels(self) -> list[Tensor]:
        if self.format.value_range in (None, (0, 255)):
            return self._planes
        black, white = self.format.value_range or (0, 255)
        return [(plane - black) * (255 / (white - black)) for plane in self._planes]

    @property
    def _size(self) -> Size:
        return Size(*self._planes[0].shape[1:])

    @property
    def _is_whole(self) -> bool:
        return self.format.dtype == np.uint8 and not self.format.is_discrete

    def array(self) -> Tensor:
        if not isinstance(self._stored, list):
            return self._stored
        return tf.cast(tf.stack(self._planes, axis=-1), self.format.dtype)

    def stored(self) -> Self:
        return self._holding(self._planes)

    def through(self, render: Callable[..., Images], values: Any, partners: int = 0) -> Images:
        is_sized = self._stored[0].shape[-2:] if isinstance(self._stored, list) else None
        is_sized = None not in list(is_sized or self._stored.shape[1:])
        if self._backend.schedule == "eager" or not is_sized:  # each new size would compile
            rolled = (
                map(partial(xp.rows_before, back=n + 1), self._planes) for n in range(partners)
            )
            return render(self, [self._holding(planes) for planes in rolled], values)
        stage, routed = (
            _Stage(render, self.format, self._backend),
            self._backend.schedule == "routed",
        )
        result = run_compiled(stage, self.array(), values, partners, routed)
        format = self.format if result.dtype == self.format.dtype else self.format.unscaled
        return TensorImages(format, self._backend, result)

    def select(self, index: Array, branches: Sequence[Callable[[Self], Self] | None]) -> Self:
        def taken(number: int) -> list[Tensor]:
            branch = branches[number]
            return list((branch(self) if branch else self)._planes)

        planes, is_known = self._planes, not xp.is_tensor(index)
        numbers = sorted(map(int, set(index.tolist()))) if is_known else range(len(branches))
        index = tf.reshape(tf.cast(index, tf.int32), [-1, 1, 1])
        if not is_known and planes[0].shape[0] == 1:
            chosen = tf.switch_case(tf.reshape(index, []), [partial(taken, n) for n in numbers])
            return self._holding(tf.nest.flatten(chosen))
        result = taken(numbers[0])
        for number in numbers[1:]:
            result = list(map(partial(tf.where, index == number), taken(number), result))
        return self._holding(map(xp.barrier, result))

    def repeated(self, times: int, change: Callable[[Any, Self], Self]) -> Self:
        images = self
        if tf.executing_eagerly() or times < 2:
            for turn in range(times):
                images = change(turn, images)
            return images

        def once(turn: Tensor, *planes: Tensor) -> list[Tensor]:
            return [turn + 1, *change(turn, self._holding(planes))._planes]

        return self._holding(xp.iterated(once, times, tf.constant(0), *self._planes)[1:])

    def map_levels(
        self,
        formula: Formula,
        *values: Any,
        others: Sequence[Self] = (),
        into: Format | None = None,
        by_table: bool = False,
    ) -> Self:
        given = [_for_pixels(value) for value in values]

        def result(channel: int, *levels: Tensor) -> Tensor:
            own = (v[..., channel % v.shape[3]] if v.shape.rank == 4 else v for v in given)
            if "place" not in inspect.signature(formula).parameters:
                return formula(*levels, *own)
            place = np.arange(self._size.area, dtype=np.uint32).reshape(1, *self._size)
            numbers = {"place": tf.constant(place), "channel": tf.constant(channel, tf.uint32)}
            return formula(*levels, *own, **numbers)

        channels = range(self.format.channels)
        return self._with_levels(map(result, channels, *(e._levels for e in (self, *others))), into)

    def map_pixels(self, formula: Formula, *values: Any, into: Format | None = None) -> Self:
        return self._with_levels(self._results(formula, values), into)

    def measure(self, how: str, count: int, formula: Formula, *values: Any) -> list[Any]:
        # Reducing one axis at a time keeps a float32 sum accurate.
        reduce = tf.reduce_mean if how == "mean" else tf.reduce_max
        return [reduce(xp.barrier(reduce(each, 1)), 1) for each in self._results(formula, values)]

    def extremes(self) -> tuple[Any, Any]:
        low, high = (
            tf.stack([reduce(reduce(level, 1), 1) for level in self._levels], axis=1)
            for reduce in (tf.reduce_min, tf.reduce_max)
        )
        return low, high

    def map_images(self, function: Callable[..., Array], *values: Array) -> Self:
        given = tf.stack(self._levels, axis=-1), *(tf.cast(each, tf.float32) for each in values)
        if given[0].shape[0] == 1:
            images = function(*(each[0] for each in given))[None]
        elif tf.executing_eagerly():
            images = tf.stack(list(map(function, *given)))
        else:  # tf.vectorized_map could not compile an `if`, and would draw other random numbers
            on_row = unconverted(lambda own: function(*own))
            images = tf.map_fn(on_row, given, fn_output_signature=tf.float32)
        return self._with_levels(tf.unstack(tf.cast(images, tf.float32), axis=-1))

    def warped(
        self,
        chain: Sequence[Transform],
        size: Size,
        fill: float,
        *,
        nearest: bool = False,
        projective: bool = False,
        border: str = "constant",
        shifts: Shifts = (),
    ) -> Self:
        size = self._size if xp.is_tensor(size.height) else Size(*(int(np.max(n)) for n in size))
        nudge = warp.nudge_for(self._planes)
        x, y, is_inside = warp.source_points(chain, size, shifts, nudge, projective, border)
        result = self._read(x, y, nearest)
        return result._where(is_inside, fill) if border == "constant" else result

    def resampled(
        self, tile: Tile, filters: Sequence[Filter], choice: Array, max_size: Size
    ) -> Self:
        if not xp.is_tensor(tile.count):
            max_size = Size(*tile.count.max(axis=0)[::-1].astype(int).tolist())
        result = resample.resampled(self.array(), tile, filters, choice, max_size, self._is_whole)
        result = tf.cast(result, tf.float32) if result.dtype == tf.uint8 else result
        return self._with_values(tf.unstack(result, axis=-1))

    def tiled(
        self, others: Sequence[Self], tiles: Sequence[Transform], fill: float, nearest: bool
    ) -> Self:
        every = zip(*(each._planes for each in (self, *others)), strict=True)
        x, y, is_inside = warp.mosaic_points(tiles, self._size)
        stack = self._holding(tf.concat(planes, axis=1) for planes in every)
        return stack._read(x, y, nearest)._where(is_inside, fill)

    def within(self, planes: Array, spared: Array, fill: float) -> Self:
        return self._where(warp.in_region(planes, spared, self._size), fill)

    def covered(self, rectangles: Array, cover: Any) -> Self:
        return self._where(~warp.in_rectangles(rectangles, self._size), cover)

    def blurred(self, weights: Array) -> Self:
        return self._with_values(filters.blurred(plane, weights) for plane in self._planes)

    def filtered(
        self, offsets: Array, weights: Array, reach: int, keeps_edge: bool = False
    ) -> Self:
        result = self._with_values(filters.summed(p, offsets, weights, reach) for p in self._planes)
        inner = np.array([[[1, 1, self._size.width - 1, self._size.height - 1]]])
        return self.covered(inner, result) if keeps_edge else result

    def median(self, radius: int) -> Self:
        return self._with_levels(filters.median(p, radius, self._is_whole) for p in self._levels)

    def equalized(self) -> Self:
        return self._with_levels(map(tones.equalized, self._levels))

    def equalized_in_tiles(self, limit: Array, tiles: int) -> Self:
        first, *others = self._planes
        return self._holding([tones.equalized_in_tiles(first, _for_pixels(limit), tiles), *others])

    def compressed(self, quality: Array) -> Self:
        whole = [tf.cast(tf.round(xp.clip(level, 0.0, 255.0)), tf.int32) for level in self._levels]
        done = jpeg.round_trip(whole, tf.cast(_for_pixels(quality), tf.int32))
        return self._with_levels(tf.cast(level, tf.float32) for level in done)

    def _holding(self, planes: Iterable[Tensor], format: Format | None = None) -> Self:
        return type(self)(format or self.format, self._backend, list(planes))

    def _with_values(self, planes: Iterable[Tensor], into: Format | None = None) -> Self:
        into = into or self.format
        if into.value_range:
            planes = (xp.clip(plane, *into.value_range) for plane in planes)
            planes = map(tf.round, planes) if into.dtype == np.uint8 else planes
        return self._holding(planes, into)

    def _with_levels(self, levels: Iterable[Tensor], into: Format | None = None) -> Self:
        return self._with_values(map((into or self.format).value_of, levels), into)

    def _results(self, formula: Formula, values: Sequence[Any]) -> list[Tensor]:
        is_placed = "x" in inspect.signature(formula).parameters
        centres = dict(zip("xy", warp.centres(self._size), strict=True)) if is_placed else {}
        return formula(self._levels, *map(_for_pixels, values), **centres)

    def _read(self, x: Tensor, y: Tensor, nearest: bool) -> Self:
        nearest = nearest or self.format.is_discrete
        return self._holding(warp.read(self._planes, x, y, nearest, self._is_whole))

    def _where(self, condition: Tensor, otherwise: Any) -> Self:
        """Keep pixels where `condition` holds. Elsewhere show `otherwise`, a level or images."""
        if isinstance(otherwise, TensorImages):
            others = otherwise._planes
        elif self.format.is_discrete:
            others = [tf.constant(otherwise, self._planes[0].dtype)] * self.format.channels
        else:
            others = self._with_levels([_for_pixels(otherwise)])._planes * self.format.channels
        return self._holding(
            map(xp.barrier, map(partial(tf.where, condition), self._planes, others))
        )


def _for_pixels(value: Any) -> Tensor:
    """Cast and reshape a value to broadcast against planes. [B, C] becomes [B, 1, 1, C]."""
    value = tf.convert_to_tensor(value)
    value = value if value.dtype == tf.uint32 else tf.cast(value, tf.float32)
    return xp.barrier(value[:, None, None]) if value.shape.rank else value
