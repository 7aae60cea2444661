"""Bring 16-bit and floating-point pictures to 8 bits."""

from typing import IO

import numpy as np
from PIL import Image

ValueRange = tuple[float, float]
"""The values of black and of white."""


def to_8_bits(values: np.ndarray, value_range: ValueRange | None) -> np.ndarray:
    low, high = value_range or own_range(values)
    scaled = np.nan_to_num((values.astype(np.float32) - low) / (high - low or 1)).clip(0, 1)
    return np.rint(scaled * 255).astype(np.uint8)


def own_range(values: np.ndarray) -> ValueRange:
    """The type's usual range where the values use it, and otherwise their own."""
    low, high = extremes(values)
    white = 1 if values.dtype.kind == "f" else 65535
    is_usual = low >= 0 and high <= white and (high >= white / 2 or low == high)
    return (0, white) if is_usual else (low, high)


def extremes(values: np.ndarray) -> ValueRange:
    finite = values[np.isfinite(values)] if values.dtype.kind == "f" else values
    return (float(finite.min()), float(finite.max())) if finite.size else (0, 1)


def is_deep_colour(image: Image.Image) -> bool:
    """Whether a file that is not loaded yet holds 16 bits a channel, of which Pillow keeps 8."""
    modes = {_raw_mode(tile.args) for tile in getattr(image, "tile", ())}
    return bool(modes) and modes <= {f"RGB;16{order}" for order in "BLN"}


def low_bytes(stream: IO[bytes]) -> Image.Image:
    """The other 8 bits, which Pillow gives when told that the bytes lie the other way round."""
    image = Image.open(stream, formats=("PNG", "TIFF"))

    def swapped(args: object) -> object:
        mode = "RGB;16L" if _raw_mode(args) == "RGB;16B" else "RGB;16B"
        return (mode, *args[1:]) if isinstance(args, tuple) else mode

    image.tile = [tile._replace(args=swapped(tile.args)) for tile in image.tile]  # type: ignore[arg-type]
    return image


def _raw_mode(args: object) -> object:
    return args[0] if isinstance(args, tuple) and args else args
