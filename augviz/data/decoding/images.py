"""Decode image files, apply their EXIF orientation, and fit images to a size."""

import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import BytesIO
from typing import IO, NamedTuple

import numpy as np
from imagecodecs import PngError, png_decode
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError
from pillow_heif import register_heif_opener

from augviz.data.decoding import tiffs
from augviz.data.storage.files import File, UnreadableError, describe
from augviz.sizes import Size, centred, fit_layout

register_heif_opener()

MAX_PIXELS = 200_000_000
MAX_RASTER_BYTES = 2 * 10**9
LARGE_PIXELS = 10**6
"""A photo with more pixels than this may be decoded at reduced size for a preview."""
MAX_FILE_BYTES = 1_000 * 10**6
TURNS = {1: (0, 0, 0), 2: (0, 1, 0), 3: (0, 1, 1), 4: (0, 0, 1)}
"""For each EXIF orientation: whether to swap the axes, and then whether to mirror x and y."""
TURNS |= {5: (1, 0, 0), 6: (1, 1, 0), 7: (1, 1, 1), 8: (1, 0, 1)}
# The formats are listed because Pillow would otherwise pass PostScript files to an interpreter.
_FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "TIFF", "BMP", "GIF", "PPM")
SUFFIXES = frozenset(s for s, format in Image.registered_extensions().items() if format in _FORMATS)
SUFFIXES |= {".mpo"}
_NO_TIFF = SUFFIXES - {".tif", ".tiff"}
_SEARCHED_BYTES = _BUFFERED_BYTES = 50 * 10**6
_LAST_BYTES = {"JPEG": b"\xff\xd9", "PNG": b"IEND\xaeB`\x82"}
_DEEP_PNG_BANDS = {"RGB;16B": 3, "RGBA;16B": 4, "LA;16B": 2}

# Pillow refuses images above twice its limit. Raise that to ours, whose error names the file.
Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS and max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS // 2)
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning, module="PIL")


class Header(NamedTuple):
    """What is known about an image without decoding its pixels."""

    size: Size
    """The size after the EXIF orientation is applied."""
    orientation: int = 1
    """The EXIF orientation, from 1 to 8."""
    is_deep: bool = False
    bands: int = 3
    last_band: str = "data"
    """"data", "alpha" or "unclear". Some writers mark any fourth band as alpha, or mark none."""
    is_ordinary: bool = True
    """Whether Pillow can read all of the image's bands and bits."""
    nodata: float | None = None
    is_plain_jpeg: bool = False
    """Whether the file is an RGB or grey JPEG that is not progressive."""
    is_uint16: bool = False


def array_header(batch: np.ndarray) -> Header:
    """Return the header that every image of an [N, H, W, C] array shares."""
    _, height, width, bands = batch.shape
    last = "unclear" if bands == 4 else "data"
    return Header(Size(height, width), 1, batch.dtype != np.uint8, bands, last, is_ordinary=False)


def decode(file: File) -> Image.Image:
    """Decode a file with Pillow, as an upright RGB image."""
    with opened(file) as image:
        ImageOps.exif_transpose(image, in_place=True)
        return as_rgb(image)


def read_values(file: File) -> np.ndarray:
    """Decode a file as upright [H, W, C], keeping all of its bands and bits."""
    with _raster(file) as raster:
        if raster:
            return upright(raster.values(), _checked(raster.orientation))
    with opened(file) as image:
        header = _header(image)
        if header.is_deep and header.bands > 1:
            return upright(png_decode(file.read(MAX_FILE_BYTES)), header.orientation)
        ImageOps.exif_transpose(image, in_place=True)
        mode = "RGBA" if header.bands == 4 else "RGB"
        return np.atleast_3d(np.asarray(image if header.is_deep else image.convert(mode)))


def plain_grey_png(file: File) -> np.ndarray | None:
    """Decode an 8-bit grey PNG without metadata as [H, W], and return None for any other file.

    Most masks are such files, and Pillow takes three times as long to decode them.
    """
    content = file.read(_SEARCHED_BYTES) if file.suffix == ".png" and file.size < 10**7 else b""
    area = int.from_bytes(content[16:20]) * int.from_bytes(content[20:24])
    is_grey = content[12:16] == b"IHDR" and content[24:26] == b"\x08\x00" and area <= MAX_PIXELS
    if is_grey and b"tRNS" not in content and not _has_tags(BytesIO(content)):
        with suppress(PngError):
            return png_decode(content)
    return None


def upright(values: np.ndarray, orientation: int) -> np.ndarray:
    """Apply an EXIF orientation to an array, as a view."""
    swaps, across, down = TURNS[orientation]
    return (values.swapaxes(0, 1) if swaps else values)[
        :: -1 if down else 1, :: -1 if across else 1
    ]


def read_header(file: File) -> Header:
    """Read an image's header. Raises `UnreadableError` if the file's start or end shows damage."""
    with _raster(file) as raster:
        if raster:
            orientation, is_deep = _checked(raster.orientation), raster.dtype != np.uint8
            size = Size(*raster.size[::-1]) if orientation > 4 else raster.size
            last = "unclear" if raster.says_alpha and raster.bands in (2, 4) else "data"
            header = Header(size, orientation, is_deep, raster.bands, last, False, raster.nodata)
            return header._replace(is_uint16=raster.dtype == np.uint16)
    with opened(file) as image:
        ending = _LAST_BYTES.get(image.format or "")
        is_whole, header = not ending or _reaches(ending, image, file), _header(image)
        if not is_whole:
            image.draft(None, (1, 1))
            image.load()  # the file is probably truncated, and decoding raises if it is
        return header


def _reaches(ending: bytes, image: Image.Image, file: File) -> bool:
    """Whether the file holds its end marker. Phones append their own data after that marker."""
    stream = image.fp  # type: ignore[attr-defined]
    pixels_start = stream.tell()
    stream.seek(max(pixels_start, file.size - len(ending)))
    if stream.read() == ending:
        return True
    stream.seek(pixels_start)
    return ending in stream.read(_SEARCHED_BYTES)


def decode_reduced(file: File, size: Size, mode: str) -> tuple[Image.Image, bool]:
    """Decode with only as much detail as a fit to `size` needs.

    Returns the image, and whether it was decoded at full size.
    """
    with opened(file) as image:
        whole, stored = _header(image).size, image.size
        kept, scaled = fit_layout(whole, size, mode)
        share = max(scaled.height / kept.height, scaled.width / kept.width)
        # Only JPEG is drafted, because a HEIC file would return its thumbnail.
        if whole.area > LARGE_PIXELS and image.format in ("JPEG", "MPO"):
            image.draft(None, (math.ceil(stored[0] * share), math.ceil(stored[1] * share)))
        is_exact = image.size == stored
        ImageOps.exif_transpose(image, in_place=True)
        return as_rgb(image), is_exact


@contextmanager
def opened(file: File) -> Iterator[Image.Image]:
    """Open a file with Pillow. Any failure inside the block becomes an `UnreadableError`."""
    with _reading(file) as stream, Image.open(stream, formats=_FORMATS) as image:
        if image.width * image.height > MAX_PIXELS:
            raise Image.DecompressionBombError
        yield image


@contextmanager
def _raster(file: File) -> Iterator[tiffs.Raster | None]:
    _check_size(file)
    if file.suffix in _NO_TIFF or file.head(4) not in tiffs.MAGIC:
        yield None
        return
    with _reading(file) as stream, tiffs.raster_in(stream) as raster:
        if raster and raster.size.area > MAX_PIXELS:
            raise Image.DecompressionBombError
        if raster and raster.bytes > MAX_RASTER_BYTES:
            raise UnreadableError(
                file.name, f"it unpacks to more than {MAX_RASTER_BYTES // 10**9} GB"
            )
        yield raster


def _check_size(file: File) -> None:
    """Refuse huge files, which some decoders read whole. A TIFF on disk is read in parts."""
    if file.size > MAX_FILE_BYTES and not (file.is_on_disk and file.head(4) in tiffs.MAGIC):
        file.require_at_most(MAX_FILE_BYTES)


@contextmanager
def _reading(file: File) -> Iterator[IO[bytes]]:
    try:
        _check_size(file)
        # Decoders seek, and each seek unpacks a zip entry again, so small entries are buffered.
        # Large ones are streamed, because their header may already rule them out.
        is_streamed = file.is_on_disk or file.size > _BUFFERED_BYTES
        with file.open() if is_streamed else BytesIO(file.read(_BUFFERED_BYTES)) as stream:
            yield stream
            return
    except Image.DecompressionBombError:
        reason = f"it has more than {MAX_PIXELS // 10**6} megapixels"
    except UnidentifiedImageError:
        reason = "it is not an image of a known format" if file.size else "the file is empty"
    except Exception as error:  # each decoder has its own errors for a damaged file
        reason = describe(error)
    raise UnreadableError(file.name, reason)


def _header(image: Image.Image) -> Header:
    is_png = image.format == "PNG"
    deep_bands = _DEEP_PNG_BANDS.get(image.tile[0].args) if is_png and image.tile else None  # type: ignore[attr-defined]
    deep_bands = deep_bands or int(image.mode[0] in "IF")
    # Pillow would decode a PNG that has no EXIF data in full, in search of some.
    has_tags = not is_png or _has_tags(image.fp)  # type: ignore[attr-defined]
    orientation = _checked(image.getexif().get(ExifTags.Base.Orientation) if has_tags else 1)
    size = Size(image.height, image.width)
    if orientation > 4 and image.format != "TIFF":  # Pillow has already swapped a TIFF's sides
        size = Size(*size[::-1])
    bands = deep_bands or 3 + image.has_transparency_data
    last = "data" if bands % 2 else "alpha"
    is_jpeg = image.format in ("JPEG", "MPO") and image.mode in ("RGB", "L")
    is_plain = is_jpeg and "progressive" not in image.info
    is_deep = bool(deep_bands)
    return Header(
        size, orientation, is_deep, bands, last, not is_deep, None, is_plain, is_deep and is_png
    )


def _checked(tag: object) -> int:
    return tag if isinstance(tag, int) and tag in TURNS else 1


def _has_tags(png: IO[bytes]) -> bool:
    """Whether a PNG has EXIF or XMP data, which may be in any chunk, even after the pixels."""
    place = 8
    while png.seek(place) and len(start := png.read(40)) > 12:
        kind = start[4:8]
        if kind == b"eXIf" or (kind.endswith(b"Xt") and (b"exif" in start or b"xmp" in start)):
            return True
        place += 12 + int.from_bytes(start[:4])
    return False


def as_rgb(image: Image.Image) -> Image.Image:
    """Convert to RGB, with any transparency composited on white."""
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")


def fit_image(image: Image.Image, size: Size, mode: str, fill: int) -> np.ndarray:
    """Fit an image to `size`, with exactly the pixels that the engine's own fit gives."""
    source = Size(image.height, image.width)
    kept, scaled = fit_layout(source, size, mode)
    top, left = centred(kept, source)
    image = image.crop((left, top, left + kept.width, top + kept.height))
    # Resize the width first. The order affects rounding, and Pillow changes it for tall images.
    for width, height in ((scaled.width, kept.height), (scaled.width, scaled.height)):
        image = image.resize((width, height), Image.Resampling.BILINEAR)
    canvas = Image.new(image.mode, size[::-1], (fill,) * 3 if image.mode == "RGB" else fill)
    canvas.paste(image, centred(scaled, size)[::-1])
    return np.asarray(canvas)


def fit_values(values: np.ndarray, size: Size, mode: str, fill: int) -> np.ndarray:
    """Do what `fit_image` does, for an [H, W, C] array of uint8 or float32."""
    if values.dtype == np.uint8 and values.shape[2] == 3:
        return fit_image(Image.fromarray(values), size, mode, fill)
    bands = (Image.fromarray(band) for band in np.moveaxis(values, 2, 0))
    return np.dstack([fit_image(band, size, mode, fill) for band in bands])
