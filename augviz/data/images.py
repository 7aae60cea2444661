"""Decode an image file to upright 8-bit RGB, and fit it to a size."""

from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from os import PathLike
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError
from pillow_heif import register_heif_opener

from augviz.errors import DataError
from augviz.sizes import Size, centred, fit_layout

register_heif_opener()

MAX_PIXELS = 89_000_000  # just under the size at which Pillow starts to warn
# Named, because Pillow would otherwise also hand PostScript to an interpreter.
_FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "TIFF", "BMP", "GIF", "PPM")
SUFFIXES = frozenset(s for s, format in Image.registered_extensions().items() if format in _FORMATS)
SUFFIXES |= {".mpo"}


class UnreadableImageError(DataError):
    def __init__(self, name: str, reason: str) -> None:
        super().__init__(name, reason)
        self.reason = reason

    def __str__(self) -> str:
        return f"Cannot read {self.args[0]}: {self.reason}."


def read_image(path: str | PathLike[str]) -> np.ndarray:
    """Read an image file as the app shows it: upright uint8 [H, W, 3]. Raises `DataError`."""
    return np.array(decode(Path(path), str(path)))


def decode(source: Path | bytes, name: str) -> Image.Image:
    with _opened(source, name) as image:
        return _as_rgb(ImageOps.exif_transpose(image))


def check_header(source: Path | bytes, name: str) -> None:
    """Raise what `decode` would, as far as the first bytes tell."""
    with _opened(source, name):
        return


@contextmanager
def _opened(source: Path | bytes, name: str) -> Iterator[Image.Image]:
    try:
        file = BytesIO(source) if isinstance(source, bytes) else source
        with Image.open(file, formats=_FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            yield image
            return
    except Image.DecompressionBombError:
        reason = f"it has more than {MAX_PIXELS // 10**6} megapixels"
    except UnidentifiedImageError:
        is_empty = not (len(source) if isinstance(source, bytes) else source.stat().st_size)
        reason = "the file is empty" if is_empty else "it is not an image of a known format"
    except Exception as error:  # each decoder has its own errors for a damaged file
        reason = getattr(error, "strerror", None) or f"the file is damaged ({str(error).strip()})"
    raise UnreadableImageError(name, reason)


def _as_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):
        image = Image.fromarray(_to_8_bits(np.asarray(image)))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")


def _to_8_bits(values: np.ndarray) -> np.ndarray:
    """Scale by the type's usual range where the values use it, and otherwise by their own."""
    is_float, values = values.dtype.kind == "f", values.astype(np.float32)
    finite = values[np.isfinite(values)]
    low, high = (float(finite.min()), float(finite.max())) if finite.size else (0, 1)
    white = 1 if is_float else 65535
    if low >= 0 and high <= white and (high >= white / 2 or low == high):
        low, high = 0, white
    scaled = np.nan_to_num((values - low) / (high - low or 1)).clip(0, 1)
    return np.rint(scaled * 255).astype(np.uint8)


def fit_image(image: Image.Image, size: Size, mode: str, fill: int) -> np.ndarray:
    """Bring an image to `size`, with the very pixels that the engine's own fit gives."""
    source = Size(image.height, image.width)
    kept, scaled = fit_layout(source, size, mode)
    top, left = centred(kept, source)
    image = image.crop((left, top, left + kept.width, top + kept.height))
    # Across first: the order decides the rounding, and Pillow picks its own for tall images.
    for width, height in ((scaled.width, kept.height), (scaled.width, scaled.height)):
        image = image.resize((width, height), Image.Resampling.BILINEAR)
    canvas = Image.new("RGB", (size.width, size.height), (fill,) * 3)
    canvas.paste(image, centred(scaled, size)[::-1])
    return np.asarray(canvas)
