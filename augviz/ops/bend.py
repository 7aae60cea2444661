"""Ops that bend the picture. Each gives the source of any point, for pixels and labels alike."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from augviz.kernels import bits
from augviz.kernels.arrays import Tensor
from augviz.kernels.xla import barrier
from augviz.lazy import tf
from augviz.ops.drawn import Drawn, ends
from augviz.ops.params import Count
from augviz.ops.registry import Canvas, Kind, Story, Values, op
from augviz.ops.rng import Rng

_WAVES = 24
Point = tuple[Tensor, Tensor]


def _folds(amount: Any, sigma: Any) -> Iterator[str]:
    if ends(amount)[1] > ends(sigma)[0] / 2:
        yield "an amount above half of sigma folds the picture over, so parts of it show twice."


@op(
    Kind.BEND,
    amount=Drawn(
        0, 100, default=(0, 4), neutral=0, unit="pixels", help="A shift's standard deviation."
    ),
    sigma=Drawn(1, 1000, default=12, unit="pixels", help="Of the blur that smooths the shifts."),
    draw=lambda rng: {"grain": rng.word("grain")},
    advice=_folds,
    caption=lambda amount: f"rippled ±{amount:.1f} px" if amount >= 0.05 else "",
    story=Story(
        "Ripples",
        "Imitates soft tissue, crumpled paper or an unsteady hand.",
        "Harms labels that depend on straight lines or exact shape.",
        caption="rippled",
    ),
)
def elastic(x: Tensor, y: Tensor, amount: Tensor, sigma: Tensor, grain: Tensor) -> Point:
    """Shift each pixel by smooth random amounts, with the statistics of Gaussian-blurred noise."""
    # Waves with a Gaussian spectrum are such noise, and cost the same at any sigma.
    places = np.arange(6 * _WAVES, dtype=np.uint32).reshape(3, -1, 1, 1, 1)
    words = bits.scramble32(bits.scramble32(tf.constant(places + 1)) ^ grain)
    length, way, phase = tf.unstack((bits.to_float(bits.right(words, 9)) + 0.5) * 2.0**-23)
    rate, way = tf.sqrt(-tf.math.log(length)) / sigma, 2 * math.pi * way
    across = barrier(rate * tf.cos(way)) * x + barrier(2 * math.pi * phase)
    down = barrier(rate * tf.sin(way)) * y
    parts = (barrier(f(angle)) for angle in (across, down) for f in (tf.cos, tf.sin))
    waves = [a * c - b * d for a, b, c, d in zip(*map(tf.unstack, parts), strict=True)]
    height = amount * math.sqrt(2 / _WAVES)
    return x + height * sum(waves[:_WAVES]), y + height * sum(waves[_WAVES:])


def _draw_stretches(rng: Rng, amount: Tensor, cells: int) -> Values:
    each = (1 + amount[:, None] * (2 * rng.times(cells).uniform(axis) - 1) for axis in "xy")
    stretches = tf.stack(list(each), axis=1)
    return {"stretches": stretches / tf.reduce_mean(stretches, axis=-1, keepdims=True)}


@op(
    Kind.BEND,
    amount=Drawn(0, 0.9, default=0.3, neutral=0, unit="of a cell", help="The most stretch."),
    cells=Count(2, 32, default=5, help="Along each side."),
    draw=_draw_stretches,
    caption=lambda amount: f"cells stretched ±{amount:.0%}" if amount > 0.005 else "",
    story=Story(
        "Uneven stretch",
        "Imitates a subject of other proportions, or an uneven scan.",
        "Harms labels that rest on measurements.",
        caption="stretched unevenly",
    ),
)
def grid_distortion(x: Tensor, y: Tensor, canvas: Canvas, stretches: Tensor) -> Point:
    """Stretch each column and each line of a grid by its own amount. The frame stays."""

    def along(at: Tensor, side: int, own: Tensor) -> Tensor:
        cell = side / own.shape[1]
        return at + sum(
            (stretch - 1) * tf.clip_by_value(at - number * cell, 0, cell)
            for number, stretch in enumerate(tf.unstack(own[..., None, None], axis=1))
        )

    height, width = canvas.size
    return along(x, width, stretches[:, 0]), along(y, height, stretches[:, 1])


@op(
    Kind.BEND,
    k=Drawn(
        -0.4, 2, default=(-0.2, 0.2), neutral=0, help="Above 0 is barrel, below is pincushion."
    ),
    caption=lambda k: (
        f"{'barrel' if k > 0 else 'pincushion'} {abs(k):.2f}" if abs(k) > 0.005 else ""
    ),
    story=Story(
        "Another lens",
        "Imitates a wide-angle or a cheap zoom lens.",
        "Harms labels that depend on straight lines near the edge.",
        caption="bent by a lens",
    ),
)
def lens_distortion(x: Tensor, y: Tensor, canvas: Canvas, k: Tensor) -> Point:
    """Radial distortion by 1 + k r² + k r⁴, with r in sides, as in OpenCV's camera model."""
    height, width = canvas.size
    across, down = x - width / 2, y - height / 2
    square = tf.square(across / width) + tf.square(down / height)
    growth = k * (square + square * square)
    return x + across * growth, y + down * growth
