"""FlowNet2's two colour stages. Colours are red, green and blue planes from 0 to 1."""

from collections.abc import Mapping, Sequence

import numpy as np

from augviz.kernels import statistics
from augviz.kernels.arrays import Tensor
from augviz.kernels.xla import barrier
from augviz.lazy import tf

# The published axes are for Caffe's blue, green and red.
_AXES = np.array([[0.51, 0.56, 0.65], [0.79, 0.01, -0.62], [0.35, -0.83, 0.44]])[:, ::-1]
_FAINT = 0.01


def chromatic(colours: Sequence[Tensor], by: Mapping[str, Tensor]) -> list[Tensor]:
    gained = [by[f"color_{name}"] * level for name, level in zip("rgb", colours, strict=True)]
    balance = sum(colours) / (sum(gained) + _FAINT)
    bent = (_power(_unit(level * balance), by["gamma"]) + by["brightness"] for level in gained)
    return [_unit(0.5 + (level - 0.5) * by["contrast"]) for level in bent]


def eigen(
    colours: Sequence[Tensor], source: Sequence[Tensor], by: Mapping[str, Tensor]
) -> list[Tensor]:
    """`source` is the picture before it was warped, whose mean and extent set the scale."""
    centre = _turned(_AXES, [statistics.mean(plane) for plane in source])
    extents = [
        barrier(tf.reduce_max(tf.abs(e), [1, 2], keepdims=True)) for e in _turned(_AXES, source)
    ]
    units = [tf.where(extent > _FAINT, extent, 1.0) for extent in extents]
    longest = _length(extents)

    names = ("ladd_{}", "col_{}_1", "col_{}_2")
    light, one, other = (
        (tf.where(extent > _FAINT, _bent((e - mean) / unit, name, by), e - mean) + mean / unit)
        for e, mean, extent, unit, name in zip(
            _turned(_AXES, colours), centre, extents, units, names, strict=True
        )
    )
    colour = _length([one, other])
    gain = tf.where(
        colour > _FAINT, tf.nn.relu(_bent(colour, "sat_{}", by, rising=True)) / colour, 1.0
    )
    cos, sin = (barrier(f(by["col_rotate"])) for f in (tf.cos, tf.sin))
    one, other = (cos * one - sin * other) * units[1], (sin * one + cos * other) * units[2]
    light *= units[0]
    wanted = longest * tf.nn.relu(
        _bent(_length([light, one, other]) / longest, "lmult_{}", by, rising=True)
    )

    axes = [barrier(axis) for axis in (light, one * gain, other * gain)]
    length = _length(axes)
    is_lit, stretch = (longest > _FAINT) & (length > _FAINT), barrier(wanted / length)
    axes = [
        tf.where(is_lit, tf.minimum(e * stretch, most), e)
        for e, most in zip(axes, extents, strict=True)
    ]
    return [_unit(level) for level in _turned(_AXES.T, axes)]


def _bent(values: Tensor, name: str, by: Mapping[str, Tensor], rising: bool = False) -> Tensor:
    power, add, mult = (by[name.format(part)] for part in ("pow", "add", "mult"))
    curved = _power(values, power) if rising else tf.sign(values) * _power(tf.abs(values), power)
    return (curved + add) * mult


def _power(values: Tensor, exponent: Tensor) -> Tensor:
    # A logarithm and an exponential are vectorised on a CPU, and a power is not.
    return tf.exp(exponent * tf.math.log(values))


def _turned(matrix: np.ndarray, planes: Sequence[Tensor]) -> list[Tensor]:
    return [sum(float(w) * plane for w, plane in zip(line, planes, strict=True)) for line in matrix]


def _length(parts: Sequence[Tensor]) -> Tensor:
    return tf.sqrt(sum(part * part for part in parts))


def _unit(values: Tensor) -> Tensor:
    return tf.minimum(tf.maximum(values, 0.0), 1.0)
