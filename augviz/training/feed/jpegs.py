"""A plain JPEG in place of its pixels, of which only the window that a crop reads is decoded."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from imagecodecs import Jpeg8Error, jpeg8_decode

from augviz.data import images
from augviz.data.files import File, UnreadableError
from augviz.lazy import tf

_MARGIN = 8
"""A window's outer columns lack the neighbours from which their colour is interpolated."""
_END = b"\xff\xd9"
_IS_MARKER = ~np.isin(np.arange(256), [0, *range(0xD0, 0xD8), 0xFF])
"""By the byte after 0xFF. The others are stuffing, restarts and fill."""


@dataclass(frozen=True)
class Undecoded:
    file: File
    header: images.Header
    dtype = np.dtype(np.uint8)

    @property
    def shape(self) -> tuple[int, ...]:
        return *self.header.size, 3

    @property
    def _stored_size(self) -> tuple[int, ...]:
        return self.header.size[:: -1 if images.TURNS[self.header.orientation][0] else 1]

    def __array__(self, dtype: object = None, copy: object = None) -> np.ndarray:
        if (pixels := np.array(images.decode(self.file))).shape != self.shape:
            raise UnreadableError(self.file.name, "its size has changed")
        return pixels

    def __getitem__(self, window: tuple[slice, slice]) -> np.ndarray:
        """The very pixels that decoding all of it gives there."""
        (height, width), (y, x) = self.header.size, window
        swaps, across, down = images.TURNS[self.header.orientation]
        x = slice(width - x.stop, width - x.start) if across else x
        y = slice(height - y.stop, height - y.start) if down else y
        content = self.file.read(images.MAX_FILE_BYTES)
        # Of a small file, all is decoded in the time that a call to TensorFlow costs.
        is_large = height * width > images.LARGE_PIXELS
        decode = self._in_part if is_large and self._is_one_sound_scan(content) else self._whole
        with suppress(Jpeg8Error, tf.errors.InvalidArgumentError):
            if (stored := decode(content, *((x, y) if swaps else (y, x)))) is not None:
                upright = stored.swapaxes(0, 1) if swaps else stored
                return upright[:: -1 if down else 1, :: -1 if across else 1]
        return np.asarray(self)[window]  # or says what is wrong

    def _whole(self, content: bytes, y: slice, x: slice) -> np.ndarray | None:
        """Unlike Pillow, it runs little Python, for which threads would wait on each other."""
        if not content.endswith(_END):
            return None
        pixels = jpeg8_decode(content)
        return pixels[y, x] if pixels.shape == (*self._stored_size, 3) else None

    def _is_one_sound_scan(self, content: bytes) -> bool:
        """A decoder that stops early misses the stray markers for which a whole file is refused."""
        with images.opened(self.file._replace(place=content)) as image:
            if image.size[::-1] != self._stored_size:
                return False
            scan = np.frombuffer(content, np.uint8, offset=image.fp.tell())  # type: ignore[attr-defined]
        codes = scan[1:][np.flatnonzero(scan[:-1] == 0xFF)]
        return codes[_IS_MARKER[codes]][:1].tobytes() == _END[1:]

    def _in_part(self, content: bytes, y: slice, x: slice) -> np.ndarray | None:
        first, stop = max(x.start - _MARGIN, 0), min(x.stop + _MARGIN, self._stored_size[1])
        wider = np.array([y.start, first, y.stop - y.start, stop - first], np.int32)
        pixels = tf.io.decode_and_crop_jpeg(content, wider, 3, dct_method="INTEGER_ACCURATE")
        return np.asarray(pixels)[:, x.start - first : x.stop - first]
