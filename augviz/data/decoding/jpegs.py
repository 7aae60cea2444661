"""A plain JPEG in place of its pixels, so that no more of it is decoded than a crop reads."""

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
"""Lines. The last ones lack the neighbours from which their colour is interpolated."""
_END = b"\xff\xd9"
_MARKER = re.compile(rb"\xff[^\x00\xd0-\xd7\xff]")
"""Within a scan. The other pairs are stuffing, restarts and fill."""
_BASELINE, _TAGS, _SCAN = 0xC0, 0xE1, 0xDA
_HEAD_BYTES = 2048

WindowDecoder = Callable[[bytes, slice, slice, Size], np.ndarray | None]
"""From a file's content, some lines, some columns and the stored size, to those pixels."""


class _Segments(NamedTuple):
    size: Size
    """As it is stored."""
    size_at: int
    scan_at: int
    has_tags: bool


def _segments(content: bytes) -> _Segments | None:
    """None unless it is a baseline JPEG of 8 bits, in grey or in three channels."""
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
    """Most files for training have no tags, and Pillow takes a fifth of their decoding to tell."""
    found = _segments(file.head(_HEAD_BYTES)) if file.is_on_disk else None
    if found and not found.has_tags:
        return images.Header(found.size, is_plain_jpeg=True)
    return images.read_header(file)


@dataclass(frozen=True)
class Undecoded:
    file: File
    header: images.Header
    window_decoder: WindowDecoder | None = None
    """For large photos. Without one, only the lines below a window are spared."""
    dtype, ndim = np.dtype(np.uint8), 3

    @property
    def shape(self) -> tuple[int, ...]:
        return *self.header.size, 3

    def __array__(self, dtype: object = None, copy: object = None) -> np.ndarray:
        return self.decoded(None)[0]

    def decoded(self, region: Sequence[int] | None) -> tuple[np.ndarray, tuple[int, int]]:
        """At least that region, with the very pixels that Pillow gives, and its x and y."""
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
        """Its pixels before any turn, and whether they are just that window."""
        swaps, found = images.TURNS[self.header.orientation][0], _segments(content)
        if not found or found.size != self.header.size[:: -1 if swaps else 1]:
            return None
        # A decoder that stops early misses the stray markers for which a whole file is refused.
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
        """It also says what is wrong with a damaged file."""
        if (pixels := np.array(images.decode(self.file))).shape != self.shape:
            raise UnreadableError(self.file.name, "its size has changed")
        return pixels


def _contiguous(pixels: np.ndarray) -> np.ndarray:
    """NumPy would copy a mirrored or turned view three bytes at a time, at five times the cost."""
    if pixels.strides[1] == pixels.shape[2]:
        return np.ascontiguousarray(pixels)
    copy = np.empty(pixels.shape, pixels.dtype)
    for channel in range(pixels.shape[2]):
        copy[..., channel] = pixels[..., channel]
    return copy
