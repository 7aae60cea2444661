"""Filter uint8 arrays with compiled libraries, to the very pixels of `kernels/separable.py`."""

import numpy as np
from cykooz_resizer import (
    CropBox,
    FilterType,
    ImageData,
    PixelType,
    ResizeAlg,
    ResizeOptions,
    Resizer,
)
from PIL import Image

from augviz.engine.chunks import spans
from augviz.kernels.resample import FOR_CROPS, Filter
from augviz.sizes import Size

Box = tuple[float, float, float, float]
_BAND_PIXELS = 2**17
"""Both libraries copy what they are given, which costs little while it stays in the cache."""


def filtered(pixels: np.ndarray, size: Size, box: Box, filter: Filter) -> np.ndarray:
    """Across first: the order decides the rounding, and each library would pick its own."""
    resize, (left, top, right, bottom) = LIBRARIES[filter], box
    bands = (pixels[lines] for lines in spans(len(pixels), -(-_BAND_PIXELS // pixels.shape[1])))
    narrow = np.concatenate(
        [
            resize(contiguous(band), Size(len(band), size.width), (left, 0, right, len(band)))
            for band in bands
        ]
    )
    return resize(narrow, size, (0, top, size.width, bottom))


def contiguous(pixels: np.ndarray) -> np.ndarray:
    """NumPy would copy a mirrored or turned view three bytes at a time, at five times the cost."""
    if pixels.strides[1] == pixels.shape[2]:
        return np.ascontiguousarray(pixels)
    copy = np.empty(pixels.shape, pixels.dtype)
    for channel in range(pixels.shape[2]):
        copy[..., channel] = pixels[..., channel]
    return copy


def _by_pillow(pixels: np.ndarray, size: Size, box: Box) -> np.ndarray:
    image = Image.fromarray(pixels if pixels.shape[2] == 3 else pixels[..., 0])
    return np.asarray(image.resize(size[::-1], Image.Resampling.BILINEAR, box)).reshape(*size, -1)


def _by_simd(pixels: np.ndarray, size: Size, box: Box) -> np.ndarray:
    (height, width, channels), (left, top, right, bottom) = pixels.shape, box
    kind = PixelType.U8x3 if channels == 3 else PixelType.U8
    options = ResizeOptions(
        ResizeAlg.convolution(FilterType.bilinear),
        crop_box=CropBox(left, top, right - left, bottom - top),
    )
    result = ImageData(size.width, size.height, kind)
    Resizer().resize(ImageData(width, height, kind, pixels.tobytes()), result, options)
    return np.frombuffer(result.get_buffer(), np.uint8).reshape(*size, channels)


LIBRARIES = {Filter(): _by_pillow, FOR_CROPS: _by_simd}
