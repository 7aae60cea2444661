"""Read TIFF files that have more bands or bits than Pillow supports."""

import logging
import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any, NamedTuple

import numpy as np
from tifffile import EXTRASAMPLE, PHOTOMETRIC, TiffFile

from augviz.sizes import Size

MAGIC = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_ALPHAS = (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA)
_PLAIN = (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.RGB)

# Silence tifffile's log. Faults are raised as errors that name the file.
logging.getLogger("tifffile").addHandler(logging.NullHandler())


class Raster(NamedTuple):
    """The first image of an open TIFF file."""

    size: Size
    """The size before the orientation is applied."""
    bands: int
    dtype: np.dtype[Any]
    orientation: int
    says_alpha: bool
    source: Any
    """The tifffile series or page that holds the first image."""
    band_axis: int | None

    @property
    def bytes(self) -> int:
        return math.prod(self.source.shape) * self.dtype.itemsize

    def values(self) -> np.ndarray:
        """Return the pixels as [H, W, C], before the orientation is applied."""
        values = self.source.asarray(maxworkers=1)
        values = (
            values[..., None] if self.band_axis is None else np.moveaxis(values, self.band_axis, -1)
        )
        values = values[(0,) * (values.ndim - 3)]
        is_negative = self.source.keyframe.photometric == PHOTOMETRIC.MINISWHITE
        return ~values if is_negative and values.dtype.kind == "u" else values

    @property
    def nodata(self) -> float | None:
        """The value that GDAL writes for pixels where nothing was measured."""
        with suppress(TypeError, ValueError):
            return float(self.source.keyframe.tags.valueof("GDAL_NODATA"))
        return None


@contextmanager
def raster_in(stream: IO[bytes]) -> Iterator[Raster | None]:
    """Open a TIFF as a `Raster`, or yield None if it is an ordinary image that Pillow can read."""
    with TiffFile(stream, name="image") as tiff:
        series, page = tiff.series[0], tiff.pages.first
        source: Any = series
        axis = next((series.axes.index(name) for name in "SC" if name in series.axes), None)
        if series.kind == "shaped" and series.ndim == 3 and axis is None:
            axis = 0 if series.shape[0] < series.shape[2] else 2
        elif axis is None or series.axes[axis] == "S":  # other pages are separate images
            source, axis = page, page.axes.index("S") if "S" in page.axes else None
        bands = 1 if axis is None else source.shape[axis]
        is_rgb = source is page and bands == 3 and page.photometric == PHOTOMETRIC.RGB
        if page.photometric not in _PLAIN or (page.bitspersample <= 8 and (bands == 1 or is_rgb)):
            yield None
            return
        size = Size(*[side for n, side in enumerate(source.shape) if n != axis][-2:])
        says_alpha = any(extra in _ALPHAS for extra in page.extrasamples)
        orientation = int(page.tags.valueof("Orientation", 1))
        yield Raster(size, bands, np.dtype(source.dtype), orientation, says_alpha, source, axis)
