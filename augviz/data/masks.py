"""Read mask files as class indices, and fit masks to a size."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from PIL import ImageOps

from augviz.data.files import File, UnreadableError
from augviz.data.images import opened
from augviz.data.index import spread
from augviz.data.progress import track
from augviz.sizes import Size, centred, fit_layout, nearest_sources

IGNORED = 255
_MOST_COLOURS = 255


def _voc_colour(index: int) -> int:
    """The index's bits are dealt out to red, green and blue in turn, from the top bit down."""
    return sum((index >> bit & 1) << (23 - 8 * (bit % 3) - bit // 3) for bit in range(8))


VOC_COLOURS = tuple(map(_voc_colour, range(256)))


class MaskCode(NamedTuple):
    """What the values in a dataset's mask files mean."""

    is_binary: bool = False
    """White is class 1."""
    colours: Sequence[int] = VOC_COLOURS
    """Each class as 0xRRGGBB, for masks that are pictures in colour."""

    def read(self, file: File) -> np.ndarray:
        values, is_colour = _values(file)
        if not is_colour and self.is_binary:
            return (values > 127).astype(np.uint8)
        if not is_colour and self.colours is VOC_COLOURS:
            return values
        found, places = np.unique(values if is_colour else values * np.int32(0x010101), False, True)
        if strays := set(found.tolist()) - set(self.colours):
            raise UnreadableError(
                file.name,
                f"its colour #{min(strays):06x} belongs to no class. Save masks as class indices, "
                "or list the colours in labelmap.txt",
            )
        classes = np.array([self.colours.index(colour) for colour in found], np.uint8)
        return classes[places].reshape(values.shape)


def work_out_code(files: Sequence[File], named_colours: Sequence[int]) -> tuple[MaskCode, str]:
    """The code that some masks spread over the dataset agree on, and a notice about it."""
    greys: Counter[int] = Counter()
    colours: set[int] = set()
    for done, file in enumerate(track(tried := spread(files, 200), "Reading masks", len(tried))):
        with suppress(UnreadableError):
            values, is_colour = _values(file)
            found, counts = (each.tolist() for each in np.unique(values, return_counts=True))
            if is_colour:
                colours.update(found if len(found) <= _MOST_COLOURS else ())
            else:
                greys.update(dict(zip(found, counts, strict=True)))
        if done >= 10 and not colours and set(greys) - {0, 255} and not _are_two_tones(greys):
            break
    if not colours:
        is_binary = _are_two_tones(greys)
        return MaskCode(is_binary), (
            "The masks are black and white: white is class 1." if is_binary else ""
        )
    if named_colours or colours <= set(VOC_COLOURS):
        return MaskCode(colours=tuple(named_colours) or VOC_COLOURS), ""
    ordered = sorted(colours | {grey * 0x010101 for grey in greys})[:_MOST_COLOURS]
    listed = ", ".join(f"#{colour:06x}" for colour in ordered[:8]) + (
        ", …" if len(ordered) > 8 else ""
    )
    return MaskCode(colours=ordered), f"The masks' colours are numbered in this order: {listed}."


def _are_two_tones(pixels: Counter[int]) -> bool:
    """Whether greys other than black and white are no more than the soft edges between them."""
    others = {grey: count for grey, count in pixels.items() if grey not in (0, 255)}
    are_rare = 5 * max(others.values(), default=0) < pixels[255]
    return are_rare and 127 < max(others, default=128) < 255


def _values(file: File) -> tuple[np.ndarray, bool]:
    """[H, W], and whether the values are colours rather than indices."""
    with opened(file) as image:
        is_lossy = image.format == "JPEG"
        ImageOps.exif_transpose(image, in_place=True)
        values = np.asarray(image if image.mode[0] in "PIF" else image.convert("RGB"))
        if image.mode in ("RGBA", "LA") and np.ptp(alpha := np.asarray(image)[..., -1]):
            if not np.ptp(values[alpha > 0], axis=0).any():
                return alpha.copy(), False
            values = values * (alpha[..., None] > 0)
    if image.mode == "PA":
        return values[..., 0], False
    if values.ndim == 2:
        if values.max() == 65535 and not np.any(values % 65535):
            return (values > 0) * np.uint8(255), False
        if values.dtype.kind == "f" and values.max() <= 1 and np.any(values % 1):
            return (values >= 0.5) * np.uint8(255), False
        return values if values.dtype == np.uint8 else values.astype(np.int32), False
    red, green, blue = np.moveaxis(values, -1, 0)
    if is_lossy:
        if np.mean((values > 64) & (values < 192)) > 0.05 or np.ptp(values, axis=-1).max() > 64:
            raise UnreadableError(file.name, "JPEG smears a mask's classes. Save masks as PNG")
        return (red >= 128) * np.uint8(255), False
    if image.mode in ("1", "L") or (np.array_equal(red, green) and np.array_equal(red, blue)):
        return red.copy(), False
    return red.astype(np.int32) << 16 | green.astype(np.int32) << 8 | blue, True


def classes_in(mask: np.ndarray) -> tuple[int, ...]:
    changes = mask.ravel()[1:][mask.ravel()[1:] != mask.ravel()[:-1]]  # far fewer to sort
    values = np.unique(np.append(changes, mask.flat[0])).tolist()
    return tuple(value for value in values if 0 <= value < 65535 and value != IGNORED)


def resized(mask: np.ndarray, size: Size) -> np.ndarray:
    if mask.shape == size:
        return mask
    return mask[np.ix_(*map(nearest_sources, mask.shape, size))]


def fit_mask(mask: np.ndarray, size: Size, mode: str, fill: int) -> np.ndarray:
    """Bring a mask to `size` as int32, with the very values that the engine's own fit gives."""
    kept, scaled = fit_layout(Size(*mask.shape), size, mode)
    top, left = centred(kept, Size(*mask.shape))
    inner = resized(mask[top : top + kept.height, left : left + kept.width], scaled)
    (top, left), canvas = centred(scaled, size), np.full(size, fill, np.int32)
    canvas[top : top + scaled.height, left : left + scaled.width] = inner
    return canvas
