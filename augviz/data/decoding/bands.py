"""Give all images of a dataset the same bands (channels) and the same bit depth."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from os import PathLike
from typing import NamedTuple

import numpy as np
from PIL import Image

from augviz.data import bit_depth
from augviz.data.decoding import images
from augviz.data.decoding.images import Header
from augviz.data.decoding.jpegs import Undecoded
from augviz.data.metadata.index import ArrayRow, spread
from augviz.data.metadata.reading_log import ReadingLog
from augviz.data.options import Options
from augviz.data.storage.files import File, UnreadableError, checked_path
from augviz.errors import DataError

Source = File | ArrayRow
_SAMPLE_SIZE = 8


class PixelFormat(NamedTuple):
    """The bands, depth and value range in which all images of a dataset are read."""

    options: Options = Options()
    bands: int = 3
    """The number of bands in the files. Grey counts as three, and alpha is not counted."""
    is_deep: bool = False
    """Whether examples are float32 instead of uint8."""
    unclear_is_alpha: bool = True
    ranges: Mapping[str, bit_depth.ValueRange] = {}
    """Black and white for each `bit_depth.kind_of`. All images share them, so dark ones stay dark.
    """

    @property
    def kept(self) -> Sequence[int]:
        """The indices of the bands that an example holds."""
        chosen = self.options.bands or range(self.bands)
        return [*chosen] * 3 if len(chosen) == 1 else chosen

    @property
    def shown(self) -> Sequence[int]:
        """The indices of the three bands that are displayed."""
        return ([*(self.options.shown_bands or self.kept)] * 3)[:3]

    @property
    def is_rgb(self) -> bool:
        return len(self.kept) == 3

    @property
    def keeps_plain_rgb(self) -> bool:
        """Whether the decoded pixels of an RGB file can serve as an example unchanged."""
        return self.bands == 3 and list(self.kept) == [0, 1, 2] and not self.is_deep

    def bands_in(self, header: Header) -> int:
        count = header.bands - self._has_alpha(header)
        return 3 if count == 1 else count

    def require_fit(self, name: str, header: Header) -> None:
        if (count := self.bands_in(header)) != self.bands:
            raise UnreadableError(name, f"it has {count} bands, and the others have {self.bands}")

    def is_as_decoded(self, source: Source, header: Header) -> bool:
        """Whether the RGB image that Pillow decodes can be displayed unchanged."""
        is_plain = self.bands == 3 and list(self.shown) == [0, 1, 2]
        return is_plain and header.is_ordinary and isinstance(source, File)

    def example(self, source: Source, header: Header) -> np.ndarray:
        """Decode an image for training, as [H, W, C] with levels from 0 to 255."""
        levels = self._levels(source, header, self.kept)
        return (
            levels.astype(np.float32, copy=False) if self.is_deep else bit_depth.to_8_bits(levels)
        )

    def picture(self, source: Source, header: Header) -> np.ndarray:
        """Decode an image for display, as [H, W, 3] of uint8."""
        return bit_depth.to_8_bits(self._levels(source, header, self.shown))

    def _has_alpha(self, header: Header) -> bool:
        if header.last_band == "unclear":
            return self.unclear_is_alpha
        said = self.options.fourth_band if header.bands == 4 else None
        return (said or header.last_band) == "alpha"

    def range_of(self, dtype: np.dtype) -> bit_depth.ValueRange | None:
        return self.options.value_range or self.ranges.get(bit_depth.kind_of(dtype))

    def measured(self, values: np.ndarray, header: Header) -> np.ndarray:
        """Return the values without the alpha band, and with NaN in place of the no-data value."""
        values = values[..., : values.shape[-1] - self._has_alpha(header)]
        if header.nodata is None:
            return values
        is_missing = (
            np.isclose(values, header.nodata, 1e-6, 0)
            if values.dtype.kind == "f"
            else values == header.nodata
        )
        return np.where(is_missing, np.float32("nan"), values)

    def _scaled(self, source: Source, values: np.ndarray, header: Header) -> np.ndarray:
        measured, value_range = self.measured(values, header), self.range_of(values.dtype)
        if self.options.value_range:  # the user has asked to clip values outside this range
            return bit_depth.to_levels(measured, value_range)
        low, high = bit_depth.extremes(measured, default=value_range or (0, 1))
        if not self.ranges:  # a single image that belongs to no dataset
            value_range = bit_depth.range_for(low, high, bit_depth.kind_of(values.dtype))
        if not (value_range and value_range[0] <= low and high <= value_range[1]):
            raise UnreadableError(
                source.name if isinstance(source, File) else f"row {source.number}",
                f"its values run from {low:g} to {high:g}, beyond those that the dataset had when "
                "it was opened. Open it again",
            )
        return bit_depth.to_levels(measured, value_range)

    def _levels(self, source: Source, header: Header, bands: Sequence[int]) -> np.ndarray:
        has_alpha = self._has_alpha(header)
        if isinstance(source, File) and header.is_plain_jpeg and self.bands == 3:
            values = np.asarray(Undecoded(source, header))
        elif isinstance(source, File) and header.is_ordinary and self.bands == 3:
            values = np.array(images.decode(source))
        elif (values := _values(source)).dtype == np.uint8:
            if has_alpha:
                values = np.array(images.as_rgb(Image.fromarray(values)))
        else:
            alpha, values = values[..., -1:], self._scaled(source, values, header)
            if has_alpha:
                values = 255 + (values - 255) * np.float32(alpha / _opaque(alpha)).clip(0)
        if values.shape[2] == 1:
            return values.repeat(len(bands), axis=2)
        is_whole = list(bands) == list(range(values.shape[2]))
        return np.ascontiguousarray(values if is_whole else values[..., list(bands)])


def header_of(source: Source) -> Header:
    if isinstance(source, File):
        return images.read_header(source)
    return images.array_header(source.images)


def pixel_format_of(seen: Sequence[tuple[Source, Header]], log: ReadingLog) -> PixelFormat:
    """Choose the pixel format that suits most of the images in `seen`."""
    pixel_format = PixelFormat(log.options)
    if unclear := [source for source, header in seen if header.last_band == "unclear"]:
        is_alpha = all(map(_ends_in_alpha, spread(unclear, _SAMPLE_SIZE)))
        taken = log.choose("fourth_band", ("alpha", "data")[:: 1 if is_alpha else -1])
        pixel_format = pixel_format._replace(unclear_is_alpha=taken == "alpha")
    elif seen and all(header.bands == 4 for _, header in seen):
        is_alpha = seen[0][1].last_band == "alpha"
        log.choose("fourth_band", ("alpha", "data")[:: 1 if is_alpha else -1], is_sure=True)
    counts = Counter(pixel_format.bands_in(header) for _, header in seen)
    pixel_format = pixel_format._replace(bands=max(counts, key=counts.__getitem__, default=3))
    if (highest := max([*pixel_format.kept, *pixel_format.shown])) >= pixel_format.bands:
        raise DataError(
            f"There is no band {highest}: the images have {pixel_format.bands}, counted from 0."
        )
    return pixel_format


def read_image(path: str | PathLike[str]) -> np.ndarray:
    """Read an image file as the app shows it: upright uint8 [H, W, 3]. Raises `DataError`."""
    advice = "An image that is already in memory can go to `apply` as it is."
    file = File.at(checked_path(path, "read_image takes the path of a file", advice), str(path))
    header = images.read_header(file)
    return pixel_format_of([(file, header)], ReadingLog(Options())).picture(file, header)


def _values(source: Source) -> np.ndarray:
    return images.read_values(source) if isinstance(source, File) else source.images[source.number]


def _opaque(alpha: np.ndarray) -> float:
    """Return the alpha value that means opaque.

    The maximum of the type is preferred, so that an image that is half transparent everywhere stays
    half transparent.
    """
    most = float(alpha.max())
    if alpha.dtype.kind == "f":
        return max(most, 1)
    # Alpha with fewer bits than its type, such as 12 of 16, peaks at a power of two minus one.
    is_all_ones = most and not int(most) & (int(most) + 1) and most < 2**15 - 1
    return most if is_all_ones else max(most, bit_depth.SIXTEEN_BITS[1] if most > 255 else 255)


def _ends_in_alpha(source: Source) -> bool:
    """Guess whether the last band is alpha: most of its values are fully transparent or opaque."""
    with suppress(UnreadableError):
        last = _values(source)[..., -1]
        opaque = (1, 255, 65535)
        return bool(last.max() in (0, *opaque) and np.isin(last, (0, last.max())).mean() > 0.5)
    return True
