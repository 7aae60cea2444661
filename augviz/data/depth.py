"""Bring 16-bit and floating-point values to levels from 0 to 255."""

import math

import numpy as np

ValueRange = tuple[float, float]
"""The values of black and of white."""


def to_levels(values: np.ndarray, value_range: ValueRange | None) -> np.ndarray:
    """As float32, so that what lies between two levels is kept."""
    low, high = value_range or own_range(values)
    scaled = (values.astype(np.float32) - np.float32(low)) * 255 / np.float32(high - low or 1)
    return np.nan_to_num(scaled).clip(0, 255)


def to_8_bits(levels: np.ndarray) -> np.ndarray:
    return levels if levels.dtype == np.uint8 else np.rint(levels).astype(np.uint8)


def own_range(values: np.ndarray) -> ValueRange:
    """The type's usual range where the values use it, and otherwise their own."""
    low, high = extremes(values)
    white = 1 if values.dtype.kind == "f" else 65535
    is_usual = low >= 0 and high <= white and (high >= white / 2 or low == high)
    return (0, white) if is_usual else (low, high)


def with_headroom(value_range: ValueRange, is_whole: bool) -> ValueRange:
    """For values of which only some were seen: up to the next power of two, as sensors count."""
    low, high = value_range
    if value_range in ((0, 1), (0, 65535)) or low == high:
        return value_range
    if not 0 <= low <= high / 2:
        return low - (high - low) / 2, high + (high - low) / 2
    return 0, 2 ** math.ceil(math.log2(high + is_whole)) - is_whole


def extremes(values: np.ndarray) -> ValueRange:
    finite = values[np.isfinite(values)] if values.dtype.kind == "f" else values
    return (float(finite.min()), float(finite.max())) if finite.size else (0, 1)
