"""Bring 16-bit and floating-point values to levels from 0 to 255."""

import numpy as np

ValueRange = tuple[float, float]
"""The values of black and of white."""
SIXTEEN_BITS: ValueRange = 0, 65535
INTEGERS, FLOATS = "integers", "floats"


def to_levels(values: np.ndarray, value_range: ValueRange | None) -> np.ndarray:
    """As float32, so that what lies between two levels is kept."""
    low, high = value_range or range_for(*extremes(values), kind_of(values.dtype))
    # In float32, wider values with a large offset would lose their differences.
    exact = np.result_type(values.dtype, np.float32).type
    scaled = (values.astype(exact) - exact(low)) * 255 / exact(high - low or 1)
    return np.nan_to_num(scaled).clip(0, 255).astype(np.float32, copy=False)


def to_8_bits(levels: np.ndarray) -> np.ndarray:
    return levels if levels.dtype == np.uint8 else np.rint(levels).astype(np.uint8)


def kind_of(dtype: np.dtype) -> str:
    """Booleans count as floats, whose white is 1 too."""
    return INTEGERS if dtype.kind in "iu" else FLOATS


def range_for(low: float, high: float, kind: str) -> ValueRange:
    """The usual range of that kind where values with these extremes use it, or else their own."""
    white = SIXTEEN_BITS[1] if kind == INTEGERS else 1
    is_usual = low >= 0 and high <= white and (high >= white / 2 or low == high)
    return (0, white) if is_usual else (low, high)


def extremes(values: np.ndarray, default: ValueRange = (0, 1)) -> ValueRange:
    """Of the finite values, or the default if there are none."""
    if values.size and np.isfinite([low := values.min(), high := values.max()]).all():
        return float(low), float(high)
    finite = values[np.isfinite(values)]
    return (float(finite.min()), float(finite.max())) if finite.size else default
