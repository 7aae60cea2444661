"""Convert 16-bit and floating-point ("deep") pixel values to levels from 0 to 255."""

import numpy as np

ValueRange = tuple[float, float]
"""The stored values that stand for black and for white."""
SIXTEEN_BITS: ValueRange = 0, 65535
INTEGERS, FLOATS = "integers", "floats"


def to_levels(values: np.ndarray, value_range: ValueRange | None) -> np.ndarray:
    """Scale values to the range from 0 to 255. The result is float32, so nothing is rounded."""
    low, high = value_range or range_for(*extremes(values), kind_of(values.dtype))
    # Compute in a wider type if needed. In float32, values with a large offset would lose their
    # differences.
    exact = np.result_type(values.dtype, np.float32).type
    scaled = (values.astype(exact) - exact(low)) * 255 / exact(high - low or 1)
    return np.nan_to_num(scaled).clip(0, 255).astype(np.float32, copy=False)


def to_8_bits(levels: np.ndarray) -> np.ndarray:
    return levels if levels.dtype == np.uint8 else np.rint(levels).astype(np.uint8)


def kind_of(dtype: np.dtype) -> str:
    """Return `INTEGERS` or `FLOATS`. Booleans count as floats, because their white is also 1."""
    return INTEGERS if dtype.kind in "iu" else FLOATS


def range_for(low: float, high: float, kind: str) -> ValueRange:
    """Choose black and white for values that run from `low` to `high`.

    The result is the usual range (0 to 65535, or 0 to 1) if the values fit into it and reach its
    upper half or are constant. Otherwise it is `low` and `high` themselves.
    """
    white = SIXTEEN_BITS[1] if kind == INTEGERS else 1
    is_usual = low >= 0 and high <= white and (high >= white / 2 or low == high)
    return (0, white) if is_usual else (low, high)


def extremes(values: np.ndarray, default: ValueRange = (0, 1)) -> ValueRange:
    """Return the least and the greatest finite value, or `default` if none is finite."""
    if values.size and np.isfinite([low := values.min(), high := values.max()]).all():
        return float(low), float(high)
    finite = values[np.isfinite(values)]
    return (float(finite.min()), float(finite.max())) if finite.size else default
