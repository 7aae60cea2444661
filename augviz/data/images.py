"""Decode an image file to upright 8-bit RGB, and fit it to a size."""

import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from os import PathLike
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError
from pillow_heif import register_heif_opener

from augviz.data import depth
from augviz.data.depth import ValueRange
from augviz.data.files import File, UnreadableError, describe
from augviz.sizes import Size, centred, fit_layout

register_heif_opener()

MAX_PIXELS = 89_000_000  # just under the size at which Pillow starts to warn
LARGE_PIXELS = 10**6
"""Above this, a quick look at a photo may skip detail."""
MAX_FILE_BYTES = 1_000 * 10**6
# Named, because Pillow would otherwise also hand PostScript to an interpreter.
_FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "TIFF", "BMP", "GIF", "PPM")
SUFFIXES = frozenset(s for s, format in Image.registered_extensions().items() if format in _FORMATS)
SUFFIXES |= {".mpo"}
_SEARCHED_BYTES = 50 * 10**6
_LAST_BYTES = {"JPEG": b"\xff\xd9", "PNG": b"IEND\xaeB`\x82"}

# A file that is too large is refused below, with its name.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning, module="PIL")


class Header(NamedTuple):
    size: Size
    """When upright."""
    orientation: int = 1
    """The EXIF tag, from 1 to 8."""
    is_deep: bool = False


def read_image(path: str | PathLike[str]) -> np.ndarray:
    """Read an image file as the app shows it: upright uint8 [H, W, 3]. Raises `DataError`."""
    return np.array(decode(File.at(Path(path), str(path))))


def decode(file: File, value_range: ValueRange | None = None) -> Image.Image:
    with opened(file) as image:
        return _upright_rgb(image, file, value_range)


def read_header(file: File) -> Header:
    """Raises what `decode` would, as far as the first and last bytes tell."""
    with opened(file) as image:
        header = _header(image)
        if (ending := _LAST_BYTES.get(image.format or "")) and not _reaches(ending, image, file):
            image.draft(None, (1, 1))
            image.load()  # most likely cut short, and then this says so
        return header


def _reaches(ending: bytes, image: Image.Image, file: File) -> bool:
    """Phones append data of their own, so a picture may end before its file does."""
    stream = image.fp  # type: ignore[attr-defined]
    pixels_start = stream.tell()
    stream.seek(max(pixels_start, file.size - len(ending)))
    if stream.read() == ending:
        return True
    stream.seek(pixels_start)
    return ending in stream.read(_SEARCHED_BYTES)


def decode_fitted(
    file: File, size: Size, mode: str, fill: int, value_range: ValueRange | None, quick: bool
) -> tuple[np.ndarray, bool]:
    """The image at `size`, and whether that is exact. `quick` lets a large JPEG skip detail."""
    with opened(file) as image:
        whole = _header(image).size
        kept, scaled = fit_layout(whole, size, mode)
        share = max(scaled.height / kept.height, scaled.width / kept.width)
        stored = image.size
        if quick and whole.area > LARGE_PIXELS:
            image.draft(None, (math.ceil(stored[0] * share), math.ceil(stored[1] * share)))
        is_exact = image.size == stored or image.format not in ("JPEG", "MPO")
        return fit_image(_upright_rgb(image, file, value_range), size, mode, fill), is_exact


@contextmanager
def opened(file: File) -> Iterator[Image.Image]:
    try:
        with _stream(file) as stream, Image.open(stream, formats=_FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            yield image
            return
    except Image.DecompressionBombError:
        reason = f"it has more than {MAX_PIXELS // 10**6} megapixels"
    except UnidentifiedImageError:
        reason = "it is not an image of a known format" if file.size else "the file is empty"
    except Exception as error:  # each decoder has its own errors for a damaged file
        reason = describe(error)
    raise UnreadableError(file.name, reason)


def _stream(file: File) -> IO[bytes]:
    # Decoders seek, and an archive's entry would be unpacked again each time.
    return file.open() if isinstance(file.place, str) else BytesIO(file.read(MAX_FILE_BYTES))


def _header(image: Image.Image) -> Header:
    # Asked for its tags, a PNG without any would be decoded in search of them.
    has_tags = image.format != "PNG" or "exif" in image.info
    tag = image.getexif().get(ExifTags.Base.Orientation) if has_tags else 1
    orientation = tag if isinstance(tag, int) and 1 <= tag <= 8 else 1
    size = Size(image.height, image.width)
    if orientation > 4 and image.format != "TIFF":  # whose size Pillow has turned already
        size = Size(*size[::-1])
    return Header(size, orientation, image.mode[0] in "IF" or depth.is_deep_colour(image))


def _upright_rgb(image: Image.Image, file: File, value_range: ValueRange | None) -> Image.Image:
    is_deep_colour = depth.is_deep_colour(image) and not image.has_transparency_data
    ImageOps.exif_transpose(image, in_place=True)
    if is_deep_colour and (value_range or np.asarray(image).max() < 128):
        with _stream(file) as stream:
            low = np.asarray(ImageOps.exif_transpose(depth.low_bytes(stream)))
        return Image.fromarray(
            depth.to_8_bits(np.asarray(image, np.uint16) << 8 | low, value_range)
        )
    if image.mode[0] in "IF":
        image = Image.fromarray(depth.to_8_bits(np.asarray(image), value_range))
    return as_rgb(image)


def as_rgb(image: Image.Image) -> Image.Image:
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")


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
