"""FlowNet2's two colour augmentations. Colours are red, green and blue planes from 0 to 1."""

from collections.abc import Mapping, Sequence

import numpy as np

from augviz.maths import xp
from augviz.maths.lab import mixed, power
from augviz.maths.xp import Array

# The published axes are for Caffe's blue, green and red.
_AXES = np.array([[0.51, 0.56, 0.65], [0.79, 0.01, -0.62], [0.35, -0.83, 0.44]])[:, ::-1]
_FAINT = 0.01


def chromatic(colours: Sequence[Array], by: Mapping[str, Array]) -> list[Array]:
    """Change the colour balance, gamma, brightness and contrast by the coefficients in `by`."""
    gained = [by[f"color_{name}"] * level for name, level in zip("rgb", colours, strict=True)]
    balance = sum(colours) / (sum(gained) + _FAINT)
    bent = (power(_unit(level * balance), by["gamma"]) + by["brightness"] for level in gained)
    return [_unit(0.5 + (level - 0.5) * by["contrast"]) for level in bent]


def along_axes(colours: Sequence[Array]) -> list[Array]:
    """Project colours on the three eigenvectors that FlowNet2 uses."""
    return mixed(_AXES, colours)


def eigen(
    colours: Sequence[Array],
    centre: Sequence[Array],
    extents: Sequence[Array],
    by: Mapping[str, Array],
) -> list[Array]:
    """Change colours along FlowNet2's eigenvectors, by the coefficients in `by`.

    `centre` and `extents` set the scale. They are measured along those axes before the image is
    warped.
    """
    units = [xp.where(extent > _FAINT, extent, 1.0) for extent in extents]
    longest = _length(extents)

    names = ("ladd_{}", "col_{}_1", "col_{}_2")
    light, one, other = (
        (xp.where(extent > _FAINT, _bent((e - mean) / unit, name, by), e - mean) + mean / unit)
        for e, mean, extent, unit, name in zip(
            mixed(_AXES, colours), centre, extents, units, names, strict=True
        )
    )
    colour = _length([one, other])
    gain = xp.where(
        colour > _FAINT, _positive(_bent(colour, "sat_{}", by, rising=True)) / colour, 1.0
    )
    cos, sin = by["col_cos"], by["col_sin"]
    one, other = (cos * one - sin * other) * units[1], (sin * one + cos * other) * units[2]
    light *= units[0]
    wanted = longest * _positive(
        _bent(_length([light, one, other]) / longest, "lmult_{}", by, rising=True)
    )

    axes = [xp.barrier(axis) for axis in (light, one * gain, other * gain)]
    length = _length(axes)
    is_lit, stretch = (longest > _FAINT) & (length > _FAINT), xp.barrier(wanted / length)
    axes = [
        xp.where(is_lit, xp.minimum(e * stretch, most), e)
        for e, most in zip(axes, extents, strict=True)
    ]
    return [_unit(level) for level in mixed(_AXES.T, axes)]


def _bent(values: Array, name: str, by: Mapping[str, Array], rising: bool = False) -> Array:
    exponent, add, mult = (by[name.format(part)] for part in ("pow", "add", "mult"))
    curved = power(values, exponent) if rising else xp.sign(values) * power(abs(values), exponent)
    return (curved + add) * mult


def _length(parts: Sequence[Array]) -> Array:
    return xp.sqrt(sum(part * part for part in parts))


def _unit(values: Array) -> Array:
    return xp.minimum(xp.maximum(values, 0.0), 1.0)


def _positive(values: Array) -> Array:
    return xp.maximum(values, 0.0)
