"""Ops that bend the image in ways that no matrix can describe.

Each op returns the shift from any output point to its source, and labels follow the same shift.

`x` is [B, 1, W] and `y` is [B, 1, H]. A shift is a sum of terms, and each term is a function of the
row times a function of the column. That makes it cheap to compute for a whole image.
"""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from augviz.backends.images import Shifts
from augviz.maths import xp
from augviz.maths.hashing import as_share, scramble32
from augviz.maths.xp import Array
from augviz.ops.drawn import Drawn, ends
from augviz.ops.params import Count
from augviz.ops.registry import Canvas, Kind, LayDescription, Values, op
from augviz.ops.rng import Rng

_WAVES = 24


def _folds(amount: Any, sigma: Any) -> Iterator[str]:
    if ends(amount)[1] > ends(sigma)[0] / 2:
        yield "an amount above half of sigma folds the picture over, so parts of it show twice."


@op(
    Kind.BEND,
    amount=Drawn(
        0,
        100,
        default=(0, 4),
        neutral=0,
        unit="pixels",
        help="The standard deviation of the shifts.",
    ),
    sigma=Drawn(
        1,
        1000,
        default=12,
        unit="pixels",
        help="The sigma of the blur that smooths the shifts. A larger one gives wider ripples.",
    ),
    draw=lambda rng: {"grain": rng.word("grain")},
    advice=_folds,
    caption=lambda amount: f"rippled ±{amount:.1f} px" if amount >= 0.05 else "",
    description=LayDescription(
        "Ripples",
        "Imitates soft tissue, crumpled paper or an unsteady hand.",
        "Harms labels that depend on straight lines or exact shape.",
        caption="rippled",
    ),
)
def elastic(x: Array, y: Array, amount: Array, sigma: Array, grain: Array) -> Shifts:
    """Shift each pixel by a smooth random amount, so that the image ripples.

    The shifts have the same statistics as Gaussian-blurred noise.
    """
    # A sum of waves with a Gaussian spectrum is such noise, and costs the same at any sigma.
    places = np.arange(6 * _WAVES, dtype=np.uint32).reshape(1, 3, -1, 1)
    shares = as_share(scramble32(grain[:, None, None, None] ^ scramble32(places + np.uint32(1))))
    length, way, phase = (shares[:, number] for number in range(3))
    x, y, sigma, amount = (xp.asarray(each, np.float32) for each in (x, y, sigma, amount))
    rate, way = xp.sqrt(-xp.log(length)) / sigma[:, None, None], 2 * math.pi * way
    across, down = rate * xp.cos(way) * x + 2 * math.pi * phase, rate * xp.sin(way) * y
    height = amount[:, None, None] * math.sqrt(2 / _WAVES)
    return [
        (
            height * xp.concatenate([xp.cos(down[:, own]), -xp.sin(down[:, own])], axis=1),
            xp.concatenate([xp.cos(across[:, own]), xp.sin(across[:, own])], axis=1),
        )
        for own in (slice(_WAVES), slice(_WAVES, None))
    ]


def _draw_stretches(rng: Rng, amount: Array, cells: int) -> Values:
    each = (1 + amount[:, None] * (2 * rng.times(cells).uniform(axis) - 1) for axis in "xy")
    stretches = xp.stack(list(each), axis=1)
    return {"stretches": cells * stretches / xp.sum(stretches, axis=-1, keepdims=True)}


@op(
    Kind.BEND,
    amount=Drawn(
        0,
        0.9,
        default=0.3,
        neutral=0,
        unit="of a cell",
        help="The most that a cell is stretched or squeezed.",
    ),
    cells=Count(2, 32, default=5, help="The number of grid cells along each side."),
    draw=_draw_stretches,
    caption=lambda amount: f"cells stretched ±{amount:.0%}" if amount > 0.005 else "",
    description=LayDescription(
        "Uneven stretch",
        "Imitates a subject of other proportions, or an uneven scan.",
        "Harms labels that rest on measurements.",
        caption="stretched unevenly",
    ),
)
def grid_distortion(x: Array, y: Array, canvas: Canvas, stretches: Array) -> Shifts:
    """Stretch each column and each row of a grid by its own amount. The image's edges stay put."""

    def along(at: Array, side: Array, own: Array) -> Array:
        cell = xp.reshape(side / own.shape[1], [-1, 1, 1])
        covered = xp.clip(at - cell * np.arange(own.shape[1], dtype=float)[:, None], 0.0, cell)
        return xp.sum((own[..., None] - 1) * covered, axis=1, keepdims=True)

    height, width = canvas.size
    across, down = along(x, width, stretches[:, 0]), along(y, height, stretches[:, 1])
    return [(1 + 0 * down, across), (down, 1 + 0 * across)]


@op(
    Kind.BEND,
    k=Drawn(
        -0.4,
        2,
        default=(-0.2, 0.2),
        neutral=0,
        help="The strength of the distortion. Above 0 gives a barrel, and below 0 a pincushion.",
    ),
    caption=lambda k: (
        f"{'barrel' if k > 0 else 'pincushion'} {abs(k):.2f}" if abs(k) > 0.005 else ""
    ),
    description=LayDescription(
        "Another lens",
        "Imitates a wide-angle or a cheap zoom lens.",
        "Harms labels that depend on straight lines near the edge.",
        caption="bent by a lens",
    ),
)
def lens_distortion(x: Array, y: Array, canvas: Canvas, k: Array) -> Shifts:
    """Bend the image as a lens does, with OpenCV's model of radial distortion.

    A point's radius r is scaled by 1 + k r² + k r⁴, where r is measured in image widths and
    heights.
    """
    height, width, k = (xp.reshape(each, [-1, 1, 1]) for each in (*canvas.size, k))
    across, down = x - width / 2 + 0 * k, y - height / 2 + 0 * k
    a, b = (across / width) ** 2, (down / height) ** 2
    # With r² = a + b, r² + r⁴ is (a + a²) + b (1 + 2a) + b².
    lines = k * xp.concatenate([1 + 0 * b, b, b * b], axis=1)
    columns = xp.concatenate([a + a * a, 1 + 2 * a, 1 + 0 * a], axis=1)
    return [(lines, columns * across), (lines * down, columns)]
