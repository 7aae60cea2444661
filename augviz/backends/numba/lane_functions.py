"""The functions of `xp`, implemented for `Lanes`.

`exp` and `log` are written out as series, because LLVM would call the C library once per lane.
"""

import math
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from augviz.backends.numba.lanes import Lanes, alike

Lanes.functions = sys.modules[__name__]
_ROUNDING = 1.5 * 2**23
"""Adding this to a small float32 leaves the nearest integer in the low bits of the sum."""


def where(condition: Lanes, one: Any, other: Any) -> Lanes:
    one, other = alike(one, other)
    count = max(condition.count, one.count)
    condition, one, other = (each.spread(count) for each in (condition, one, other))
    return one.holding(one.builder.select(condition.value, one.value, other.value))


def minimum(one: Any, other: Any) -> Lanes:
    one, other = alike(one, other)
    return where(one < other, one, other)


def maximum(one: Any, other: Any) -> Lanes:
    one, other = alike(one, other)
    return where(one > other, one, other)


def floor(values: Lanes) -> Lanes:
    return values.call("floor")


def rint(values: Lanes) -> Lanes:
    return values.call("rint")


def sqrt(values: Lanes) -> Lanes:
    return values.call("sqrt")


def sign(values: Lanes) -> Lanes:
    return (values > 0).astype(values.dtype) - (values < 0).astype(values.dtype)


def right_shift(values: Lanes, places: int) -> Lanes:
    return values >> places


def asarray(values: Lanes, dtype: Any) -> Lanes:
    return values.astype(dtype)


def barrier(values: Lanes) -> Lanes:
    return values


def nearest_whole(values: Lanes) -> Lanes:
    """Round float32 values below 2**22 to int32. Halves go to the even number."""
    return (values + _ROUNDING).view(np.int32) - np.float32(_ROUNDING).view(np.int32)


def exp(values: Lanes) -> Lanes:
    """Compute a whole power of two, and multiply it by a Taylor series for the remainder."""
    doublings = minimum(maximum(values * math.log2(math.e), -126), 127)
    whole = nearest_whole(doublings)
    series = [math.log(2) ** n / math.factorial(n) for n in range(7)]
    rest = _polynomial(series, doublings - whole.astype(np.float32))
    return rest * ((whole + 127) << 23).view(np.float32)


def log(values: Lanes) -> Lanes:
    """Take the exponent from the float's bits, and add an artanh series for a mantissa near 1."""
    lowest = np.float32(math.sqrt(0.5)).view(np.int32)
    exponent = (values.view(np.int32) - lowest) >> 23
    mantissa = (values.view(np.int32) - (exponent << 23)).view(np.float32)
    ratio = (mantissa - 1) / (mantissa + 1)
    series = ratio * _polynomial([2 / n for n in (1, 3, 5, 7)], ratio * ratio)
    return where(values > 0, exponent.astype(np.float32) * math.log(2) + series, -np.inf)


def normal_quantile(shares: Lanes) -> Lanes:
    """Invert the normal distribution function, by the method of Giles (2010).

    The result is x = 2·share - 1 times a smooth function of w = -log(1 - x²).
    """
    root = sqrt(maximum(-log(4 * shares * (1 - shares)), 0))
    return (2 * shares - 1) * _polynomial(_quantile_series(), root * 0.5 - 1)


def _quantile_series() -> list[float]:
    """Fit that function's polynomial for √w up to 4, which a share of 23 bits cannot exceed."""
    from scipy.special import ndtri

    places = np.cos(np.pi * (np.arange(200) + 0.5) / 200)
    x = np.sqrt(-np.expm1(-((2 * places + 2) ** 2)))
    return np.polynomial.polynomial.polyfit(places, ndtri((1 + x) / 2) / x, 13).tolist()


def _polynomial(coefficients: Sequence[float], values: Lanes) -> Lanes:
    total: Any = coefficients[-1]
    for coefficient in coefficients[-2::-1]:
        total = total * values + coefficient
    return total
