"""`Images` for the Numba back end. Each method adds an instruction, and `array` runs them all."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Protocol, Self

import numpy as np

from augviz.backends.images import Format, Formula, Images, Shifts
from augviz.backends.numba import fills, filters, formulas, resample, tones, warp
from augviz.backends.numba.coordinates import BORDERS
from augviz.backends.numba.formulas import LoopSpec, loop_address
from augviz.backends.numba.memory import address_of, addresses_of, empty_batch
from augviz.backends.numba.program import Instruction, Measured, Program, Writes, kernel_address
from augviz.backends.numba.recording import PendingBatch
from augviz.backends.numba.tape import Unrecordable
from augviz.maths import xp
from augviz.maths.sampling import Filter, Tile, Transform
from augviz.runtime.threads import map_on_all_cores
from augviz.sizes import Size

_BYTES, _FLOATS = np.dtype(np.uint8), np.dtype(np.float32)


class Undecoded(Protocol):
    """An image file that stands in for its pixels.

    The thread that augments the image decodes only the part that is needed.
    """

    @property
    def shape(self) -> tuple[int, ...]: ...

    def decoded(self, region: Sequence[int] | None) -> tuple[np.ndarray, tuple[int, int]]:
        """Decode at least the `region`. Return the pixels, and the (x, y) of the top left one."""


def load(pixels: Any, format: Format, _: object = None) -> "NumbaImages":
    if not isinstance(pixels, list):
        pixels = (
            pixels if type(pixels) is PendingBatch else np.ascontiguousarray(pixels, format.dtype)
        )
        return NumbaImages(pixels, format, Size(*pixels.shape[1:3]))
    pixels = [p if hasattr(p, "decoded") else np.ascontiguousarray(p, format.dtype) for p in pixels]
    return NumbaImages(pixels, format, Size(*np.array([each.shape[:2] for each in pixels]).T))


class NumbaImages(Images):
    """A source batch, and the instructions that have yet to be run on it."""

    def __init__(self, source: Any, format: Format, size: Size) -> None:
        self.format = self._source_format = format
        self._source, self._size, self._source_size = source, size, size
        self._max_bytes: Any = 0
        """The most bytes that each image takes after any instruction."""
        self._instructions: tuple[Instruction, ...] = ()
        self._rows: np.ndarray | None = None
        """Flags for the rows that further instructions act on. None means all rows."""
        self._rows_back = 0
        """If these images are partners, how many rows earlier in the source each one lies."""
        self._regions: Any = None
        """The part of each source that is read, if the first instruction reads only a part."""

    def array(self) -> Any:
        source, output = self._source, self._empty()
        channels, item = self._source_format.channels, self._source_format.dtype.itemsize
        has_files = isinstance(source, list) and any(hasattr(each, "decoded") for each in source)
        places = 0 if has_files else _addresses(source), *self._source_size, channels, item
        program = Program((*places, _addresses(output), self._max_bytes), self._instructions)
        if type(source) is PendingBatch:
            flat = (xp.reshape(xp.asarray(each, float), [1, -1]) for each in program.numbers)
            source.recording.later(program.run, xp.concatenate(list(flat), axis=1))
        elif has_files:
            params = program.params(len(source))
            map_on_all_cores(partial(self._run_decoded, program, params), range(len(source)))
        else:
            program.run(program.params(len(source)))
        return output

    def _empty(self) -> Any:
        """Allocate the output: one array, or a list of arrays if the images differ in size."""
        source, sides, (dtype, channels, _) = self._source, self._size, self.format
        if not all(map(xp.is_known, sides)):
            raise Unrecordable
        if type(sides.height) is not int and any(np.ptp(side) for side in sides):
            each = zip(*np.broadcast_arrays(*sides), strict=True)
            return [np.empty((int(height), int(width), channels), dtype) for height, width in each]
        shape = *(side if type(side) is int else int(np.max(side)) for side in sides), channels
        if type(source) is PendingBatch:
            return source.recording.empty(shape, dtype)
        return empty_batch(len(source), shape, dtype)

    def _run_decoded(self, program: Program, params: np.ndarray, row: int) -> None:
        pixels = self._source[row]
        if hasattr(pixels, "decoded"):
            region = None if self._regions is None else self._regions[row].ravel().astype(int)
            pixels, corner = pixels.decoded(region)
            if region is not None:
                params[row, program.columns[0] :][:4] -= (*corner, *corner)
        params[row, :3] = address_of(pixels), *pixels.shape[:2]
        program.run(params[row : row + 1])

    def through(self, render: Callable[..., Images], values: Any, partners: int = 0) -> Images:
        own = self.stored() if partners else self
        return render(own, [own._with(_rows_back=back + 1) for back in range(partners)], values)

    def select(self, index: Any, branches: Sequence[Callable[[Self], Self] | None]) -> Self:
        rows, result, numbers = self._rows, self, list(range(len(branches)))
        if xp.is_known(index):
            used = index[rows] if type(rows) is np.ndarray and len(index) == len(rows) else index
            numbers = sorted(map(int, set(used.tolist())))
        for number in numbers:
            if branch := branches[number]:
                own = index == number if rows is None else rows & (index == number)
                result = branch(result._with(_rows=own) if len(numbers) > 1 else result)
        return result._with(_rows=rows) if len(numbers) > 1 else result

    def repeated(self, times: int, change: Callable[[Any, Self], Self]) -> Self:
        images = self
        for turn in range(times):
            images = change(turn, images)
        return images

    def map_levels(
        self,
        formula: Formula,
        *values: Any,
        others: Sequence[Self] = (),
        into: Format | None = None,
        by_table: bool = False,
    ) -> Self:
        into, stored = into or self.format, [other.stored() for other in others]
        loop, numbers = self._formula("levels", formula, values, into, len(others))
        is_by_channel = "place" in formula.__code__.co_varnames or max([1, *numbers[4::2]]) > 1
        head = loop, len(values), self.format.channels if is_by_channel else 1, len(others)
        is_tabled = by_table and self.format.dtype == _BYTES
        kernel = formulas.map_levels_by_table if is_tabled else formulas.map_levels
        writes = Writes.IN_PLACE if into.dtype == self.format.dtype else Writes.APART
        addresses = [_addresses(other._source, other._rows_back) for other in stored]
        return self._append(kernel, writes, (*head, *addresses, *numbers), into, keeps=stored)

    def map_pixels(self, formula: Formula, *values: Any, into: Format | None = None) -> Self:
        into = into or self.format
        loop, numbers = self._formula("pixels", formula, values, into)
        writes = Writes.IN_PLACE if into[:2] == self.format[:2] else Writes.APART
        return self._append(formulas.map_pixels, writes, (loop, len(values), 0, *numbers), into)

    def measure(self, how: str, count: int, formula: Formula, *values: Any) -> list[Any]:
        loop, numbers = self._formula(how, formula, values, Format(_FLOATS, count))
        numbers = [count, *[0] * count, loop, len(values), how == "mean", *numbers]
        return self._measured(formulas.measure, numbers, [(1 + n, 1) for n in range(count)])

    def extremes(self) -> tuple[Any, Any]:
        channels = self.format.channels
        numbers = [*[0] * 2 * channels, *self._limits]
        low, high = self._measured(tones.extremes, numbers, [(0, channels), (channels, channels)])
        return low, high

    def map_images(self, function: Callable[..., Any], *values: Any) -> Self:
        def changed(image: np.ndarray, *own: Any) -> Any:
            return np.asarray(function(image, *own), _FLOATS)

        return self._map_in_python(
            _FLOATS, changed, values, map
        )  # the function may not be thread-safe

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
        fields, kept = [], []
        for pair in shifts:
            down, across = (self._for_each_row(factors) for factors in pair)
            fields += [_addresses(down), _addresses(across), *down.shape[1:3], across.shape[2]]
            kept += [down, across]
        head = self._stored_value(fill), nearest or self.format.is_discrete
        numbers = [*head, BORDERS.index(border), len(fields), *fields]
        numbers += [part for transform in chain for part in transform]
        return self._append(warp.warp, Writes.APART, numbers, size=size, keeps=kept)

    def resampled(self, tile: Tile, filters: Sequence[Filter], choice: Any, max_size: Size) -> Self:
        size, known = (
            Size(*xp.unstack(tile.count)[::-1]),
            [(resample.number_of(f), f.bits) for f in filters],
        )
        settings = xp.reshape(xp.take(np.array(known), choice), [-1, 2])
        kernel = resample.resample
        if all(each.method == "nearest" for each in filters):
            kernel = resample.resample_nearest
        elif self.format.dtype == _BYTES and all(each.bits for each in filters):
            kernel = resample.resample_levels
        numbers = tile.region, tile.box, settings, *self._limits
        result = self._append(kernel, Writes.APART, numbers, size=size)
        if not self._instructions and self._rows is None and isinstance(self._source, list):
            result._regions = np.broadcast_to(tile.region, (len(self._source), 2, 2))
        return result

    def tiled(
        self, others: Sequence[Self], tiles: Sequence[Transform], fill: float, nearest: bool
    ) -> Self:
        stored = [each.stored() for each in (self, *others)]
        numbers = [self._stored_value(fill), nearest or self.format.is_discrete]
        for images, tile in zip(stored, tiles, strict=True):
            numbers += [_addresses(images._source, images._rows_back), *tile]
        return stored[0]._append(warp.tile, Writes.APART, numbers, keeps=stored)

    def within(self, planes: Any, spared: Any, fill: float) -> Self:
        numbers = self._stored_value(fill), spared, planes
        return self._append(fills.fill_outside, Writes.OVER, numbers)

    def covered(self, rectangles: Any, cover: Any) -> Self:
        other = cover.stored() if isinstance(cover, NumbaImages) else None
        shown = (
            (_addresses(other._source, other._rows_back), 0)
            if other
            else (0, self._stored_value(cover))
        )
        return self._append(fills.cover, Writes.OVER, (*shown, rectangles), keeps=other)

    def blurred(self, weights: Any) -> Self:
        return self._append(filters.blur, Writes.APART, (*self._limits, weights))

    def filtered(self, offsets: Any, weights: Any, reach: int, keeps_edge: bool = False) -> Self:
        numbers = *self._limits, reach, keeps_edge, offsets, weights
        return self._append(filters.sum_taps, Writes.APART, numbers)

    def median(self, radius: int) -> Self:
        return self._append(filters.MEDIANS[radius], Writes.APART, ())

    def equalized(self) -> Self:
        return self._in_bytes(lambda own: own._append(tones.equalize, Writes.IN_PLACE, ()))

    def equalized_in_tiles(self, limit: Any, tiles: int) -> Self:
        return self._append(tones.equalize_in_tiles, Writes.OVER, (limit, tiles))

    def compressed(self, quality: Any) -> Self:
        from imagecodecs import jpeg8_decode, jpeg8_encode

        def saved(image: np.ndarray, quality: float) -> np.ndarray:
            jpeg8_decode(jpeg8_encode(image, int(quality)), out=image)
            return image

        return self._map_in_python(_BYTES, saved, [quality], map_on_all_cores)

    def _with(self, **fields: Any) -> Self:
        other = object.__new__(type(self))
        other.__dict__ = self.__dict__ | fields
        return other

    def _append(
        self,
        kernel: Any,
        writes: Writes,
        numbers: Sequence[Any],
        into: Format | None = None,
        size: Size | None = None,
        keeps: Any = None,
    ) -> Self:
        """Return these images with one more instruction, which calls `kernel`."""
        into, rows = into or self.format, self._rows
        address = kernel_address(kernel, self.format.dtype, into.dtype)
        instruction = Instruction(address, writes, numbers, into, rows, size, keeps)
        result = self._with(_instructions=(*self._instructions, instruction), format=into)
        if size and not (
            type(size.height) is type(self._size.height) is int and size == self._size
        ):
            pairs: Any = zip(size, self._size, strict=True)
            result._size = size if rows is None else Size(*(xp.where(rows, *p) for p in pairs))
        if result._size is not self._size or into is not self.format or not self._instructions:
            result._max_bytes = xp.maximum(self._max_bytes, _bytes_for(result._size, into))
        return result

    def _formula(
        self, kind: str, formula: Formula, values: Sequence[Any], into: Format, others: int = 0
    ) -> tuple[int, list[Any]]:
        """Return the address of a formula's loop, and its values in the layout that `formulas`
        reads.
        """
        numbers: list[Any] = [*self._limits, *(into.value_range or (0, 255))]
        words = []
        for value in values:
            is_array = hasattr(value, "shape")
            length = value.shape[1] if is_array and value.ndim == 2 else 1
            numbers += [value.count if type(value) is Measured else length, value]
            words.append(is_array and value.dtype == np.uint32)
        return loop_address(
            formula, LoopSpec(kind, self.format, into, tuple(words), others)
        ), numbers

    def _measured(self, kernel: Any, numbers: Any, parts: Sequence[tuple[int, int]]) -> list[Any]:
        instruction = self._append(kernel, Writes.NOTHING, numbers)._instructions[-1]
        return [Measured(instruction, len(self._instructions), *part) for part in parts]

    def stored(self) -> Self:
        if not self._instructions and not isinstance(self._source, list):
            return self
        return self._holding(self.array())

    def _holding(self, pixels: Any) -> Self:
        return self._with(**vars(load(pixels, self.format)) | {"_rows": self._rows})

    def _map_in_python(
        self, dtype: np.dtype, change: Callable[..., Any], values: Sequence[Any], mapping: Any
    ) -> Self:
        """Call `change(image, *values)` in Python on each image, converted to levels of `dtype`."""
        own, levels, pixels = (
            self.format,
            Format(dtype, self.format.channels, (0, 255)),
            self.array(),
        )

        def converted(image: np.ndarray, source: Format, target: Format) -> np.ndarray:
            is_ready = source == target and dtype == _BYTES
            return (
                image
                if is_ready
                else load(image[None], source).map_levels(_identity, into=target).array()[0]
            )

        def replace_all(pixels: Any, rows: np.ndarray, *values: np.ndarray) -> None:
            def replace(row: int) -> None:
                given = (each[row % len(each)] for each in values)
                result = change(converted(pixels[row], own, levels), *given)
                pixels[row][...] = converted(result, levels, own)

            list(mapping(replace, [row for row in range(len(pixels)) if rows[row % len(rows)]]))

        _now_or_on_replay(
            replace_all, pixels, np.ones(1) if self._rows is None else self._rows, *values
        )
        return self._holding(pixels)

    def _in_bytes(self, change: Callable[[Self], Self]) -> Self:
        if self.format.dtype == _BYTES:
            return change(self)
        levels = self.map_levels(_identity, into=Format(_BYTES, self.format.channels, (0, 255)))
        return change(levels).map_levels(_identity, into=self.format)

    def _for_each_row(self, values: Any) -> Any:
        shape, source = (*values.shape[1:], 1), self._source
        is_pending = type(source) is PendingBatch
        whole = (
            source.recording.empty(shape, _FLOATS)
            if is_pending
            else empty_batch(len(source), shape, _FLOATS)
        )
        _now_or_on_replay(np.copyto, whole, values[..., None])
        return whole

    def _stored_value(self, level: Any) -> Any:
        return xp.rint(level) if self.format.dtype == _BYTES else self.format.value_of(level)

    @property
    def _limits(self) -> tuple[float, float]:
        return self.format.value_range or (-np.inf, np.inf)


def _identity(level: Any) -> Any:
    return level


def _now_or_on_replay(function: Callable[..., None], batch: Any, *arrays: Any) -> None:
    """Call the function now or, if the batch is a placeholder, whenever its recording runs."""
    if type(batch) is PendingBatch:
        batch.recording.later(function, batch, *arrays)
    else:
        function(batch, *arrays)


def _addresses(batch: Any, back: int = 0) -> Any:
    """Return the address of each row's image, or of the image `back` rows before it."""
    return (
        batch.addresses(back)
        if type(batch) is PendingBatch
        else xp.rows_before(addresses_of(batch), back)
    )


def _bytes_for(size: Size, format: Format) -> Any:
    return size.height * size.width * (format.channels * format.dtype.itemsize)
