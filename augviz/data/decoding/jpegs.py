"""Decode baseline JPEG files lazily, so that a crop decodes no more of a photo than it needs."""

import re
import struct
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from imagecodecs import Jpeg8Error, jpeg8_decode

from augviz.data.decoding import images
from augviz.data.storage.files import File, UnreadableError
from augviz.sizes import Size

_MARGIN = 2
"""Extra rows to decode, because the last rows lack the neighbours that chroma upsampling needs."""
_END = b"\xff\xd9"
_MARKER = re.compile(rb"\xff[^\x00\xd0-\xd7\xff]")
"""Matches a marker inside scan data. It skips byte stuffing, restart markers and fill bytes."""
_BASELINE, _TAGS, _SCAN = 0xC0, 0xE1, 0xDA
_HEAD_BYTES = 2048

WindowDecoder = Callable[[bytes, slice, slice, Size], np.ndarray | None]
"""Decodes a window of a JPEG, given the file's bytes, the rows, the columns and the stored size."""


class _Segments(NamedTuple):
    size: Size
    """The size before the EXIF orientation is applied."""
    size_at: int
    scan_at: int
    has_tags: bool


def _segments(content: bytes) -> _Segments | None:
    """Locate the segments of an 8-bit baseline JPEG of one or three channels, or return None."""
    at, starts, last = 2, dict[int, int](), len(content) - 10
    while _SCAN not in starts and at < last and content[at] == 0xFF:
        starts[content[at + 1]] = at + 4
        at += 2 + 256 * content[at + 2] + content[at + 3]
    if content[:2] != b"\xff\xd8" or _SCAN not in starts or not (frame := starts.get(_BASELINE)):
        return None
    size = Size(*struct.unpack_from(">HH", content, frame + 1))
    is_plain = content[frame] == 8 and content[frame + 5] in (1, 3)
    is_plain &= 0 < size.area <= images.MAX_PIXELS
    return _Segments(size, frame + 1, at, _TAGS in starts) if is_plain else None


def read_header(file: File) -> images.Header:
    """Read a header without Pillow if the file is a JPEG with no EXIF data, as most are.

    Pillow takes a fifth as long to read such a header as to decode the whole file.
    """
    found = _segments(file.head(_HEAD_BYTES)) if file.is_on_disk else None
    if found and not found.has_tags:
        return images.Header(found.size, is_plain_jpeg=True)
    return images.read_header(file)


@dataclass(frozen=True)
class Undecoded:
    """A JPEG that stands in for its array of pixels, and is decoded only on demand."""

    file: File
    header: images.Header
    window_decoder: WindowDecoder | None = None
    """Decodes windows of large photos. Without it, only the rows below a window are skipped."""
    dtype, ndim = np.dtype(np.uint8), 3

    @property
    def shape(self) -> tuple[int, ...]:
        return *self.header.size, 3

    def __array__(self, dtype: object = None, copy: object = None) -> np.ndarray:
        return self.decoded(None)[0]

    def decoded(self, region: Sequence[int] | None) -> tuple[np.ndarray, tuple[int, int]]:
        """Decode at least the region (left, top, right, bottom), exactly as Pillow would.

        Returns the pixels, and the x and y of their top left corner in the photo.
        """
        (height, width), content = self.header.size, self.file.read(images.MAX_FILE_BYTES)
        swaps, across, down = images.TURNS[self.header.orientation]
        left, top, right, bottom = (0, 0, width, height) if region is None else region
        x = slice(width - right, width - left) if across else slice(left, right)
        y = slice(height - bottom, height - top) if down else slice(top, bottom)
        if (stored := self._stored(content, *((x, y) if swaps else (y, x)))) is None:
            return self._by_pillow(), (0, 0)
        if self.header.orientation == 1 and not stored[1]:
            return stored[0], (0, 0)
        pixels = stored[0] if stored[1] else stored[0][(x, y) if swaps else (y, x)]
        return _contiguous(images.upright(pixels, self.header.orientation)), (left, top)

    def _stored(self, content: bytes, y: slice, x: slice) -> tuple[np.ndarray, bool] | None:
        """Return the stored, unrotated pixels, and whether they cover only the window.

        The result is None if the file must be left to Pillow.
        """
        swaps, found = images.TURNS[self.header.orientation][0], _segments(content)
        if not found or found.size != self.header.size[:: -1 if swaps else 1]:
            return None
        # A decoder that stops early would miss stray markers, for which a full decode fails.
        if not (marker := _MARKER.search(content, found.scan_at)) or marker[0] != _END:
            return None
        if self.window_decoder and found.size.area > images.LARGE_PIXELS:
            window = self.window_decoder(content, y, x, found.size)
            return None if window is None else (window, True)
        lines = min(int(y.stop) + _MARGIN, found.size.height).to_bytes(2)
        with suppress(Jpeg8Error):
            shorter = b"".join(
                [content[: found.size_at], lines, memoryview(content)[found.size_at + 2 :]]
            )
            return jpeg8_decode(shorter, outcolorspace="RGB"), False
        return None

    def _by_pillow(self) -> np.ndarray:
        """Decode the whole file with Pillow, which also explains what is wrong with a bad one."""
        if (pixels := np.array(images.decode(self.file))).shape != self.shape:
            raise UnreadableError(self.file.name, "its size has changed")
        return pixels


def _contiguous(pixels: np.ndarray) -> np.ndarray:
    """Copy a flipped or rotated view channel by channel, five times as fast as NumPy's own copy."""
    if pixels.strides[1] == pixels.shape[2]:
        return np.ascontiguousarray(pixels)
    copy = np.empty(pixels.shape, pixels.dtype)
    for channel in range(pixels.shape[2]):
        copy[..., channel] = pixels[..., channel]
    return copy
