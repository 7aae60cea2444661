"""Read mask files as class indices, and fit masks to a size."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from PIL import ImageOps

from augviz.data.decoding.images import opened, plain_grey_png
from augviz.data.metadata.index import spread
from augviz.data.metadata.numbering import MaskValues
from augviz.data.metadata.reading_log import ReadingLog
from augviz.data.progress import track
from augviz.data.storage.files import File, UnreadableError
from augviz.sizes import Size, centred, fit_layout, nearest_sources

IGNORED = 255
_MOST_COLOURS, _TONE_GAP, _VOC_CLASSES = 255, 32, 21
_MIDDLE = set(range(_TONE_GAP, 256 - _TONE_GAP))


def _voc_colour(index: int) -> int:
    """Return a class's colour in Pascal VOC's palette, as 0xRRGGBB.

    The bits of the index go to red, green and blue in turn, filling each from its top bit down.
    """
    return sum((index >> bit & 1) << (23 - 8 * (bit % 3) - bit // 3) for bit in range(8))


VOC_COLOURS = tuple(map(_voc_colour, range(256)))


class MaskEncoding(NamedTuple):
    """How the values in a dataset's mask files map to class indices."""

    is_binary: bool = False
    """The masks are black and white, and white is class 1."""
    colours: Sequence[int] = VOC_COLOURS
    """The colour of each class as 0xRRGGBB, for masks that are painted in colours or greys."""
    mapping: Mapping[int, int] = {}
    """Maps a stored value to its class. A value that is not listed is its own class."""

    def read(self, file: File) -> np.ndarray:
        """Read a mask file as an [H, W] array of class indices."""
        values, is_colour = values_of(file)
        if not is_colour and self.is_binary:
            if values.max() > 1 and (greys := _solid(values) & _MIDDLE):
                raise UnreadableError(
                    file.name, f"it has the grey {min(greys)}, and the others are black and white"
                )
            return (values > (127 if values.max() > 1 else 0)).astype(np.uint8)
        if not is_colour and self.colours is VOC_COLOURS and not self.mapping:
            return values
        found, places = np.unique(values, return_inverse=True)
        classes = found.tolist()
        if is_colour or self.colours is not VOC_COLOURS:
            colours = classes if is_colour else [grey * 0x010101 for grey in classes]
            if strays := set(colours) - set(self.colours):
                raise UnreadableError(
                    file.name,
                    f"its colour #{min(strays):06x} belongs to no class. Save masks as class "
                    "indices, or list the colours in labelmap.txt",
                )
            classes = [self.colours.index(colour) for colour in colours]
        table = np.array([self.mapping.get(each, each) for each in classes], np.int32)
        is_byte = table.min() >= 0 and table.max() <= 255
        return table.astype(np.uint8 if is_byte else np.int32)[places].reshape(values.shape)


def infer_encoding(
    files: Sequence[File], named_colours: Sequence[int], named: int, log: ReadingLog
) -> tuple[MaskEncoding, str]:
    """Infer the masks' encoding from a sample of each split. Return it with a notice for the user.

    `named` is the number of classes that have names. The notice may be empty.
    """
    values = log.numbering.masks = _values_in(files, named)
    is_settled = named_colours if values.colours else not _are_spread_out(values, named)
    values = values if is_settled else log.numbering.masks_of_all()
    greys, colours = values.greys, values.colours
    if colours and (named_colours or colours <= set(VOC_COLOURS)):
        is_voc = named_colours or colours <= {*VOC_COLOURS[:_VOC_CLASSES], VOC_COLOURS[IGNORED]}
        notice = (
            ""
            if is_voc
            else "No file names the masks' colours, so they are numbered by Pascal VOC's palette."
        )
        return MaskEncoding(colours=tuple(named_colours) or VOC_COLOURS), notice
    if colours:
        ordered = sorted(colours | {grey * 0x010101 for grey in greys})[:_MOST_COLOURS]
        listed = ", ".join(f"#{colour:06x}" for colour in ordered[:8]) + ", …" * (len(ordered) > 8)
        return MaskEncoding(
            colours=ordered
        ), f"The masks' colours are numbered in this order: {listed}."
    tones, is_binary = sorted(greys)[:_MOST_COLOURS], _are_binary(values, named)
    is_sure = _are_black_and_white(greys, values.solid)
    candidates = ["tones", "indices"] if _are_spread_out(values, named) else ["indices"]
    if not greys or log.choose("mask_values", candidates, is_sure) == "indices":
        return MaskEncoding(), ""
    if is_binary:
        return MaskEncoding(is_binary=True), "The masks are black and white: white is class 1."
    listed = ", ".join(map(str, tones[:8])) + ", …" * (len(tones) > 8)
    notice = f"The masks' greys are numbered in this order: {listed}."
    return MaskEncoding(colours=[tone * 0x010101 for tone in tones]), notice


def _values_in(files: Sequence[File], named: int) -> MaskValues:
    seen = MaskValues()
    for done, file in enumerate(track(tried := spread(files, 200), "Reading masks", len(tried))):
        with suppress(UnreadableError):
            values, is_colour = values_of(file)
            found, counts = (each.tolist() for each in np.unique(values, return_counts=True))
            if is_colour:
                seen.colours.update(found if len(found) <= _MOST_COLOURS else ())
            else:
                seen.firsts.add(tuple(grey for grey in found if grey)[:2])
                seen.greys.update(dict(zip(found, counts, strict=True)))
                seen.solid.update(_solid(values) if set(found) - seen.solid - {0, 255} else ())
        are_indices = seen.solid - {1} and not _are_tones(sorted(seen.solid), named)
        if done >= 10 and not seen.colours and are_indices:
            break
    return seen


def _are_spread_out(values: MaskValues, named: int) -> bool:
    return _are_binary(values, named) or _are_tones(sorted(values.greys)[:_MOST_COLOURS], named)


def _are_binary(values: MaskValues, named: int) -> bool:
    are_of_two_tools = values.firsts - {()} == {(1,), (255,)} and named <= 2
    return are_of_two_tools or _are_black_and_white(values.greys, values.solid)


def _solid(values: np.ndarray) -> set[int]:
    """Return the greys that fill a block of 2x2 pixels. The greys of a soft edge rarely do."""
    corner = values[:-1, :-1]
    is_block = (
        (corner == values[1:, :-1]) & (corner == values[:-1, 1:]) & (corner == values[1:, 1:])
    )
    return set(np.unique(corner[is_block & (corner > 0)]).tolist()) - {255}


def _are_black_and_white(pixels: Counter[int], solid: set[int]) -> bool:
    """Whether the masks are black and white, with other greys only on antialiased edges."""
    others = {grey: count for grey, count in pixels.items() if grey not in (0, 255)}
    middle = others.keys() & _MIDDLE
    are_rare = 5 * max(others.values(), default=0) < pixels[255]
    are_classes = len(middle) == 1 or 0 < len(middle & solid) == len(middle) < 8
    return are_rare and not are_classes and 127 < max(others, default=128) < 255


def _are_tones(greys: list[int], named: int) -> bool:
    """Whether the greys were spread out for the eye, such as 0, 85, 170, and are not indices."""
    inner = [grey for grey in greys if grey not in (0, 255)]
    gaps = np.diff([0, *inner])
    return bool(inner) and named <= inner[-1] < 255 and gaps.min() >= _TONE_GAP


def looks_like_mask(file: File, is_named: bool) -> bool | None:
    """Guess from its pixels whether a file is a mask. Return None if it cannot be read.

    If its path already calls it a mask (`is_named`), it only has to differ from a colour photo.
    """
    try:
        with opened(file) as image:
            is_lossy = image.format == "JPEG"
            values = np.asarray(image if image.mode[0] in "PIF" else image.convert("RGB"))
    except UnreadableError:
        return None
    values = np.atleast_3d(values[:: len(values) // 256 + 1]).astype(np.int64, copy=False)
    is_grey = np.ptp(values, axis=-1).max() <= 8 * is_lossy
    values = values @ 256 ** np.arange(values.shape[2])
    count, flatness = len(np.unique(values)), np.mean(np.diff(values, prepend=values[:, :1]) == 0)
    if is_named:
        return bool(is_grey or (not is_lossy and (count <= 32 or flatness > 0.8)))
    return bool(not is_lossy and count <= 32 and flatness > 0.7)


def values_of(file: File) -> tuple[np.ndarray, bool]:
    """Return a mask file's values as [H, W], and whether they are 0xRRGGBB colours."""
    if (values := plain_grey_png(file)) is not None:
        return values, False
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
        if values.dtype == np.uint8:
            return values, False
        is_void = ~np.isfinite(values) | (values < -1) | (values == 65535)
        void = IGNORED if values.max(where=~is_void, initial=0) <= IGNORED else -1
        return np.where(is_void, void, values).astype(np.int32), False
    red, green, blue = np.moveaxis(values, -1, 0)
    if is_lossy:
        if np.mean((values > 64) & (values < 192)) > 0.05 or np.ptp(values, axis=-1).max() > 64:
            raise UnreadableError(file.name, "JPEG blurs a mask's classes. Save masks as PNG")
        return (red >= 128) * np.uint8(255), False
    if image.mode in ("1", "L") or (np.array_equal(red, green) and np.array_equal(red, blue)):
        return red.copy(), False
    return red.astype(np.int32) << 16 | green.astype(np.int32) << 8 | blue, True


def placed(patch: np.ndarray, left: int, top: int, size: Size) -> np.ndarray:
    """Paste an object's cropped mask into an empty mask of the whole image."""
    whole, patch = np.zeros(size, bool), patch[max(-top, 0) :, max(-left, 0) :]
    window = whole[max(top, 0) :, max(left, 0) :][: patch.shape[0], : patch.shape[1]]
    window[:] = patch[: window.shape[0], : window.shape[1]]
    return whole


def classes_in(mask: np.ndarray) -> tuple[int, ...]:
    """Return the classes that occur in a mask, without the values that mean "no label"."""
    changes = mask.ravel()[1:][mask.ravel()[1:] != mask.ravel()[:-1]]  # leaves far fewer to sort
    values = np.unique(np.append(changes, mask.flat[0])).tolist()
    return tuple(value for value in values if 0 <= value < 65535 and value != IGNORED)


def resized(mask: np.ndarray, size: Size) -> np.ndarray:
    if mask.shape == size:
        return mask
    return mask[np.ix_(*map(nearest_sources, mask.shape, size))]


def fit_mask(mask: np.ndarray, size: Size, mode: str, fill: int) -> np.ndarray:
    """Fit a mask to `size` as int32, with exactly the values that the engine's own fit gives."""
    kept, scaled = fit_layout(Size(*mask.shape), size, mode)
    top, left = centred(kept, Size(*mask.shape))
    inner = resized(mask[top : top + kept.height, left : left + kept.width], scaled)
    (top, left), canvas = centred(scaled, size), np.full(size, fill, np.int32)
    canvas[top : top + scaled.height, left : left + scaled.width] = inner
    return canvas
