"""Find the values of black and white for a dataset by scanning all its 16-bit and float images."""

import math
import os
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np

from augviz.data import bit_depth
from augviz.data.bit_depth import ValueRange
from augviz.data.decoding import images
from augviz.data.decoding.bands import PixelFormat, Source
from augviz.data.metadata.index import ArrayRow, Photo
from augviz.data.progress import track
from augviz.data.storage.files import File, UnreadableError
from augviz.text import listed

_NOTHING = math.inf, -math.inf
_USUAL_IN_ARRAYS = (0, 1), (-1, 1), (0, 255)
"""Arrays often hold 8-bit photos that were scaled to one of these ranges for a network."""
_VALUES_AT_ONCE = 2**22


def sources_of(photos: Iterable[Photo]) -> list[Source]:
    """Return the source of every image, including the second frames of a flow dataset."""
    return [source for p in photos for source in (p.source, *(p.motion or ())[:1])]


class Extremes:
    """Tracks the least and the greatest value of each dtype over all images that are added."""

    def __init__(self, pixel_format: PixelFormat) -> None:
        self._form = pixel_format
        self._by_type: dict[np.dtype, ValueRange] = {}
        self._has_arrays = False

    def add(self, sources: Sequence[Source]) -> None:
        for array in _deep_arrays(sources):
            self._has_arrays = True
            header = images.array_header(array)
            if self._form.bands_in(header) == self._form.bands:
                for block in _blocks(array):
                    self._widen(array.dtype, _ends(self._form.measured(block, header)))
        files = [source for source in sources if isinstance(source, File)]
        # Use a separate pool, because the caller may be a thread of the shared decoding pool.
        with ThreadPoolExecutor(min(8, os.cpu_count() or 1), "augviz-measure") as pool:
            batches = (files[start : start + 64] for start in range(0, len(files), 64))
            found = (each for batch in batches for each in pool.map(self._of_file, batch))
            for each in track(found, "Finding the range of values", len(files)):
                if each:
                    self._widen(*each)

    @property
    def ranges(self) -> dict[str, ValueRange]:
        """The value range for each `bit_depth.kind_of`.

        Integers and floats share one range, unless the floats lie between -1 and 1.
        """
        ends: dict[str, ValueRange] = {}
        for dtype, own in self._by_type.items():
            kind = bit_depth.kind_of(dtype)
            ends[kind] = _joined(ends.get(kind, _NOTHING), own)
        low, high = ends.get(bit_depth.FLOATS, _NOTHING)
        if len(ends) > 1 and (low < -1 or high > 1):
            return dict.fromkeys(ends, self._range(_joined(*ends.values()), bit_depth.INTEGERS))
        return {kind: self._range(own, kind) for kind, own in sorted(ends.items())}

    def _range(self, ends: ValueRange, kind: str) -> ValueRange:
        low, high = (0, 1) if ends == _NOTHING else ends
        for black, white in _USUAL_IN_ARRAYS * self._has_arrays:
            if black <= low and white / 2 <= high <= white:
                return black, white
        return bit_depth.range_for(low, high, kind)

    def _of_file(self, file: File) -> tuple[np.dtype, ValueRange] | None:
        with suppress(UnreadableError):  # a bad file is reported when it is used
            header = images.read_header(file)
            self._form.require_fit(file.name, header)
            is_settled = self._by_type.get(np.dtype(np.uint16)) == bit_depth.SIXTEEN_BITS
            if header.is_deep and not (is_settled and header.is_uint16):
                values = images.read_values(file)
                return values.dtype, _ends(self._form.measured(values, header))
        return None

    def _widen(self, dtype: np.dtype, ends: ValueRange) -> None:
        dtype = dtype.newbyteorder("=")
        ends = _joined(self._by_type.get(dtype, _NOTHING), ends)
        # Once uint16 values reach the upper half, the range is final and no more need decoding.
        is_full = dtype == np.uint16 and ends[1] >= bit_depth.SIXTEEN_BITS[1] / 2
        self._by_type[dtype] = bit_depth.SIXTEEN_BITS if is_full else ends


def has_fine_values(sources: Sequence[Source], pixel_format: PixelFormat) -> bool:
    """Whether any array would lose something if it were rounded to 256 levels."""
    for array in _deep_arrays(sources):
        for block in _blocks(array):
            levels = bit_depth.to_levels(block, pixel_format.range_of(array.dtype))
            if np.abs(levels - np.rint(levels)).max() > 0.01:
                return True
    return False


def notice_of(ranges: Iterable[ValueRange], others: Sequence[str]) -> list[str]:
    """Tell the user about each range that was measured, since other data would get another one.

    `others` are the titles of the sibling splits that were measured too.
    """
    beside = f" (with {listed(others)})" if others else ""
    return [
        f"Black is {low:.9g} and white is {high:.9g}, the extremes of all images{beside}. Give "
        "these as value_range (--value-range) to read other data on the same scale, or to open "
        "this without measuring it."
        for low, high in dict.fromkeys(ranges)
        if (low, high) not in (bit_depth.SIXTEEN_BITS, *_USUAL_IN_ARRAYS)
    ]


def _deep_arrays(sources: Sequence[Source]) -> list[np.ndarray]:
    arrays = {id(each.images): each.images for each in sources if isinstance(each, ArrayRow)}
    return [array for array in arrays.values() if array.dtype != np.uint8]


def _blocks(array: np.ndarray) -> Iterator[np.ndarray]:
    """Yield an array in blocks of images, since a memory-mapped one may not fit into memory."""
    rows = max(1, _VALUES_AT_ONCE // array[0].size)
    return (array[start : start + rows] for start in range(0, len(array), rows))


def _ends(values: np.ndarray) -> ValueRange:
    return bit_depth.extremes(values, default=_NOTHING)


def _joined(*ends: ValueRange) -> ValueRange:
    return min(low for low, _ in ends), max(high for _, high in ends)
