"""A JPEG file in place of its pixels, of which only the window that a crop reads is decoded."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from imagecodecs import Jpeg8Error, jpeg8_decode

from augviz.data import images
from augviz.data.files import File
from augviz.lazy import tf

_MARGIN = 8
"""A window's outer columns lack the neighbours from which their colour is interpolated."""


@dataclass(frozen=True)
class Undecoded:
    file: File
    header: images.Header
    dtype = np.dtype(np.uint8)

    @property
    def shape(self) -> tuple[int, ...]:
        return *self.header.size, 3

    def __array__(self, dtype: object = None, copy: object = None) -> np.ndarray:
        return np.array(images.decode(self.file))

    def __getitem__(self, window: tuple[slice, slice]) -> np.ndarray:
        """The very pixels that decoding all of it gives there."""
        (height, width), (y, x) = self.header.size, window
        swaps, across, down = images.TURNS[self.header.orientation]
        x = slice(width - x.stop, width - x.start) if across else x
        y = slice(height - y.stop, height - y.start) if down else y
        content = self.file.read(images.MAX_FILE_BYTES)
        # Of a small file, all is decoded in the time that a call to TensorFlow costs.
        decode = self._in_part if height * width > images.LARGE_PIXELS else self._whole
        with suppress(Jpeg8Error, tf.errors.InvalidArgumentError):
            if (stored := decode(content, *((x, y) if swaps else (y, x)))) is not None:
                upright = stored.swapaxes(0, 1) if swaps else stored
                return upright[:: -1 if down else 1, :: -1 if across else 1]
        return np.asarray(self)[window]  # or says what is wrong

    def _whole(self, content: bytes, y: slice, x: slice) -> np.ndarray | None:
        """Unlike Pillow, it runs little Python, for which threads would wait on each other."""
        if content.endswith(b"\xff\xd9") and (pixels := jpeg8_decode(content)).shape[2:] == (3,):
            return pixels[y, x]
        return None

    def _in_part(self, content: bytes, y: slice, x: slice) -> np.ndarray | None:
        with images.opened(self.file._replace(place=content)) as whole:
            if whole.format not in ("JPEG", "MPO") or whole.mode not in ("RGB", "L"):
                return None
        first, stop = max(x.start - _MARGIN, 0), min(x.stop + _MARGIN, whole.width)
        wider = np.array([y.start, first, y.stop - y.start, stop - first], np.int32)
        pixels = tf.io.decode_and_crop_jpeg(content, wider, 3, dct_method="INTEGER_ACCURATE")
        return np.asarray(pixels)[:, x.start - first : x.stop - first]
