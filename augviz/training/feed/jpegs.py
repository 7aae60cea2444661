"""A JPEG file in place of its pixels, of which only the window that a crop reads is decoded."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from imagecodecs import Jpeg8Error, jpeg8_decode
from PIL import Image

from augviz.data import images
from augviz.data.files import File
from augviz.lazy import tf

Span = tuple[int, int]
_MARGIN = 8
"""A window's outer columns lack the neighbours from which their colour is interpolated."""
_TURNED_BY = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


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

    def window(self, left: int, top: int, right: int, bottom: int) -> Image.Image:
        """The very pixels that decoding all of it gives there."""
        (height, width), orientation = self.header.size, self.header.orientation
        swaps, across, down = images.TURNS[orientation]
        x = (width - right, width - left) if across else (left, right)
        y = (height - bottom, height - top) if down else (top, bottom)
        content = self.file.read(images.MAX_FILE_BYTES)
        # Of a small file, all is decoded in the time that a call to TensorFlow costs.
        decode = self._in_part if height * width > images.LARGE_PIXELS else self._whole
        with suppress(Jpeg8Error, tf.errors.InvalidArgumentError):
            if image := decode(content, *((y, x) if swaps else (x, y))):
                return image.transpose(_TURNED_BY[orientation]) if orientation > 1 else image
        return images.decode(self.file).crop((left, top, right, bottom))  # or says what is wrong

    def _whole(self, content: bytes, x: Span, y: Span) -> Image.Image | None:
        """Unlike Pillow, it runs little Python, for which threads would wait on each other."""
        if content.endswith(b"\xff\xd9") and (pixels := jpeg8_decode(content)).shape[2:] == (3,):
            return images.window_of(pixels, x[0], y[0], x[1], y[1])
        return None

    def _in_part(self, content: bytes, x: Span, y: Span) -> Image.Image | None:
        with images.opened(self.file._replace(place=content)) as whole:
            if whole.format not in ("JPEG", "MPO") or whole.mode not in ("RGB", "L"):
                return None
        first, stop = max(x[0] - _MARGIN, 0), min(x[1] + _MARGIN, whole.width)
        wider = np.array([y[0], first, y[1] - y[0], stop - first], np.int32)
        pixels = tf.io.decode_and_crop_jpeg(content, wider, 3, dct_method="INTEGER_ACCURATE")
        return images.window_of(np.asarray(pixels), x[0] - first, 0, x[1] - first, y[1] - y[0])
