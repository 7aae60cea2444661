"""Work out a dataset's bands, bit depth and value range from its images."""

import threading
from collections.abc import Callable, Mapping, Sequence
from typing import Protocol

from augviz.data.bit_depth import ValueRange
from augviz.data.decoding import range_scan
from augviz.data.decoding.bands import PixelFormat, Source, pixel_format_of
from augviz.data.decoding.images import Header
from augviz.data.metadata.index import Index, Photo, checked_on_opening, spread
from augviz.data.metadata.numbering import Split
from augviz.data.metadata.reading_log import ReadingLog
from augviz.data.storage.files import File

_COMPARED = 32
_ALWAYS_8_BITS = (".jpg", ".jpeg")
ReadHeaders = Callable[[Sequence[Photo]], list[tuple[Source, Header]]]
"""Returns the source and the header of each photo that can be read."""


class OtherSplit(Split, Protocol):
    """A split next to the opened one, whose images must get the same value range."""

    title: str

    @property
    def photos(self) -> list[Photo]: ...


class FormatSurvey:
    """Chooses one pixel format for all splits of a dataset, so that their examples match.

    The value range needs a scan of every image. That scan runs only when the first deep image
    (16-bit or float) is seen, which may be long after the dataset was opened.
    """

    def __init__(
        self,
        index: Index,
        log: ReadingLog,
        read_headers: ReadHeaders,
        other_splits: Callable[[], Sequence[OtherSplit]],
        known_ranges: Mapping[str, ValueRange],
    ) -> None:
        self._index, self._options, self._other_splits = index, log.options, other_splits
        self._lock = threading.Lock()
        seen = read_headers(spread(index.photos, _COMPARED))
        self.pixel_format = pixel_format_of(seen, log)._replace(ranges=known_ranges)
        self._choose_depth(read_headers)

    def format_for(self, header: Header) -> PixelFormat:
        """Return the pixel format, after measuring the dataset if this is its first deep image."""
        if header.is_deep and not (self.pixel_format.ranges or self._options.value_range):
            with self._lock:
                if not self.pixel_format.ranges:
                    self._measure()
        return self.pixel_format

    def _choose_depth(self, read_headers: ReadHeaders) -> None:
        """Measure any deep images, and switch to float32 if 8 bits would lose detail."""
        photos = self._index.photos
        unsure = [p for p in photos if getattr(p.source, "suffix", "") not in _ALWAYS_8_BITS]
        seen = read_headers(checked_on_opening(unsure))
        if not (deep := [(source, header) for source, header in seen if header.is_deep]):
            return
        pixel_format = self.format_for(deep[0][1])
        if self._options.depth == "full" and not self._index.has_flow:
            has_files = any(isinstance(source, File) for source, _ in deep)
            is_deep = has_files or range_scan.has_fine_values(
                range_scan.sources_of(photos), pixel_format
            )
            self.pixel_format = pixel_format._replace(is_deep=is_deep)

    def _measure(self) -> None:
        extremes, others = range_scan.Extremes(self.pixel_format), list[str]()
        extremes.add(range_scan.sources_of(self._index.photos))
        for split in self._other_splits():
            extremes.add(range_scan.sources_of(split.photos))
            if split.photos and split.title not in others:
                others.append(split.title)
        self.pixel_format = self.pixel_format._replace(ranges=extremes.ranges)
        self._index.notices += range_scan.notice_of(self.pixel_format.ranges.values(), others)
