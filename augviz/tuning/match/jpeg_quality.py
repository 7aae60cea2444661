"""How strongly a photo has been compressed as a JPEG.

JPEG rounds each frequency of a block to a multiple of some step. A JPEG file states its steps. The
multiples also show in the pixels, even after the photo is saved again as PNG or at a high quality.
"""

from functools import cache
from io import BytesIO

import numpy as np
import scipy
from PIL import Image

UNCOMPRESSED = 100
_QUALITIES = np.arange(3, 101)
_HIGHEST_SHOWN = 92
"""Above it, the steps are lost in the rounding to whole levels."""
_FREQUENCIES = [1, 2, 3, 8, 9, 10, 16, 17, 24]
"""The lowest ones, of a block's 64. They are seldom rounded to zero."""
_MOST_BLOCKS = 256
_LEAST_AGREEMENT, _LEAST_EVIDENCE = 0.6, 3.0


def stated_by(image: Image.Image) -> int:
    """The quality at which libjpeg has the steps that are nearest to this file's."""
    if not (tables := getattr(image, "quantization", None)):
        return UNCOMPRESSED
    step = np.mean(np.take(tables[min(tables)], _FREQUENCIES))
    return int(_QUALITIES[::-1][np.abs(_steps().mean(axis=1) - step)[::-1].argmin()])


def shown_by(image: np.ndarray, was_transposed: bool = False) -> int:
    """Of uint8 [H, W, 3] at its own size. `was_transposed` says that its EXIF tag turned it."""
    luma = np.asarray(Image.fromarray(image).convert("L"))
    luma = luma.T if was_transposed else luma
    rows, columns = (side // 8 for side in luma.shape)
    if not rows * columns:
        return UNCOMPRESSED
    chosen = np.unique(np.linspace(0, rows * columns - 1, _MOST_BLOCKS).astype(int))
    grid = luma[: 8 * rows, : 8 * columns].reshape(rows, 8, columns, 8)
    blocks = grid[chosen // columns, :, chosen % columns].astype(np.float32)
    # Clipping at black or white moves a block off its multiples.
    blocks = blocks[(blocks.min(axis=(1, 2)) > 0) & (blocks.max(axis=(1, 2)) < 255)]
    values = scipy.fft.dctn(blocks, axes=(1, 2), norm="ortho").reshape(-1, 64)[:, _FREQUENCIES]
    multiples = values / _steps()[_QUALITIES <= _HIGHEST_SHOWN, None]
    counts = (is_counted := np.abs(multiples) > 0.25).sum(axis=(1, 2))
    agreement = (np.cos(np.float32(2 * np.pi) * multiples) * is_counted).sum(axis=(1, 2))
    evidence = agreement / np.sqrt(np.maximum(counts, 1))
    evidence[(agreement < _LEAST_AGREEMENT * counts) | (evidence < _LEAST_EVIDENCE)] = 0
    if not evidence.any():
        return UNCOMPRESSED
    # The steps of a higher quality may divide the true ones, so the lowest that fits is taken.
    evidence[np.argmax(evidence > 0) + 6 :] = 0
    return int(_QUALITIES[np.flatnonzero(evidence == evidence.max())[-1]])


def after_shrinking(quality: np.ndarray, shrink: np.ndarray) -> np.ndarray:
    """The quality that does as much damage to a photo that is `shrink` times smaller."""
    percent = np.where(quality < 50, 5000 / quality, 200 - 2 * quality)  # libjpeg's scale
    percent = percent / np.maximum(shrink, 1) ** 1.5
    return np.where(percent > 100, 5000 / np.maximum(percent, 1), 100 - percent / 2)


@cache
def _steps() -> np.ndarray:
    """[qualities, frequencies], as libjpeg writes them."""

    def table(quality: int) -> list[int]:
        Image.new("L", (8, 8)).save(file := BytesIO(), "JPEG", quality=quality)
        with Image.open(file) as saved:
            return saved.quantization[0]  # type: ignore[attr-defined]

    return np.array([table(int(each)) for each in _QUALITIES], np.float32)[:, _FREQUENCIES]
