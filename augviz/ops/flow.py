"""The `flow_pair` op: FlowNet2's augmentation of two video frames, A and B, as Caffe does it.

The formulas here put a pixel at its index, as Caffe does. The rest of augviz puts a pixel's centre
at index + 0.5.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from augviz.backends.images import Images
from augviz.maths import chromatic, xp
from augviz.maths.matrices import affine
from augviz.maths.sampling import into_image
from augviz.maths.xp import Array
from augviz.ops.coefficients import (
    CHROMATIC,
    COLUMNS,
    EIGEN,
    NEUTRAL,
    SPATIAL,
    Coefficients,
    Schedule,
    combined,
    distributions_of,
    sample,
    spread_factor,
)
from augviz.ops.degrade import noise
from augviz.ops.pair_values import FALLBACKS, READOUT, advice, caption
from augviz.ops.params import REQUIRED, Dimensions
from augviz.ops.registry import Canvas, LayDescription, Values, op
from augviz.ops.rng import Rng
from augviz.ops.windows import first_that_fits
from augviz.sizes import Size

TRIES = 49  # Caffe makes a fiftieth try, but discards it
_SPATIAL, _COLOUR = slice(len(SPATIAL)), slice(len(SPATIAL), None)
Sides = tuple[int, int]


def _crop_size(source: Size, size: Sides) -> Size:
    if size[0] > source.height or size[1] > source.width:
        raise ValueError(f"its crop of {Size(*size)} is larger than the {source} frames")
    return Size(*size)


def _entries(values: Array, source: Size, size: Sides) -> list[Array]:
    """Return the six matrix entries that map an output index to its source."""
    dx, dy, angle, zoom, squeeze, mirror = xp.unstack(values[..., _SPATIAL])
    (height, width), cos, sin = size, xp.barrier(xp.cos(angle)), xp.barrier(xp.sin(angle))
    side = 1 - 2 * (xp.rint(mirror) % 2)

    def line(x: Array, y: Array, shift: Array, scale: Array, centre: float) -> list[Array]:
        return [x / scale, y / scale, (shift - x * width / 2 - y * height / 2) / scale + centre]

    across = line(cos * side, -sin, dx * width, zoom * squeeze, source.width / 2)
    return across + line(sin * side, cos, dy * height, zoom / squeeze, source.height / 2)


def _first_that_fits(tries: Array, otherwise: Array, source: Size, size: Sides) -> Sequence[Array]:
    """Pick the first of the [B, TRIES, columns] tries whose crop lies inside the source.

    The second result is true for the rows in which no try fitted, which get `otherwise`.
    """
    xx, xy, x0, yx, yy, y0 = (
        entry[..., None] for entry in _entries(xp.barrier(tries), source, size)
    )
    across, down = np.array([[0, 1, 0, 1], [0, 0, 1, 1]]) * (np.array([[size[1]], [size[0]]]) - 1.0)
    x, y = xx * across + xy * down + x0, yx * across + yy * down + y0
    fits = xp.all((x >= 0) & (x < source.width - 1) & (y >= 0) & (y < source.height - 1), -1)
    options = zip(xp.unstack(tries), xp.unstack(otherwise), strict=True)
    return xp.columns(first_that_fits(fits, *options)), ~xp.any(fits, axis=-1)


def _draw_pair(
    rng: Rng,
    canvas: Canvas,
    size: Sides,
    a: Any,
    b: Any,
    schedule_a: Any,
    schedule_b: Any,
    training_step: Array,
) -> Values:
    drawn, base = dict[str, Any](), rng.constant(0)[:, None] + NEUTRAL
    a, b = distributions_of(a), distributions_of(b)
    for frame, numbers, schedule in (("a", a, schedule_a), ("b", b, schedule_b)):
        own, factor = rng.fork(frame), xp.barrier(spread_factor(schedule, training_step))
        tries = sample(own.fork("spatial").times(TRIES), numbers, _SPATIAL, factor)
        tries = combined(base[:, None, _SPATIAL], tries, _SPATIAL)
        spatial, fell_back = _first_that_fits(tries, base[:, _SPATIAL], canvas.size, size)
        colour = combined(base[:, _COLOUR], sample(own, numbers, _COLOUR, factor), _COLOUR)
        drawn[frame] = base = xp.barrier(xp.concatenate([spatial, colour], axis=-1))
        drawn[f"fallback_{frame}"] = fell_back
    listed = 0 * base + a[:, -1] + b[:, -1] > 0
    return drawn | {"listed": listed, "grain": rng.word("grain"), "frame": 0}


def _placement(canvas: Canvas, size: Sides, a: Array, b: Array, frame: Array) -> Array:
    values = xp.where(frame[:, None] > 0, b, a)
    xx, xy, x, yx, yy, y = _entries(values, canvas.size, size)
    return affine(xx, xy, x + (1 - xx - xy) / 2, yx, yy, y + (1 - yx - yy) / 2)


def _spread(reach: float, **more: Any) -> dict[str, Any]:
    return {"rand_type": "gaussian_bernoulli", "spread": reach, **more}


@op(
    size=Dimensions(
        default=REQUIRED,
        suggested=(192, 192),
        help="The height and width that both frames are cropped to.",
    ),
    a=Coefficients(
        default={},
        suggested={"rotate": _spread(0.1), "zoom": _spread(0.1, exp=True, mean=0.2)},
        help="The distributions that frame A's geometry and colour are drawn from.",
    ),
    b=Coefficients(
        default={},
        suggested={"translate": _spread(0.03)},
        help="The distributions of frame B's further changes, which are applied on top of A's.",
    ),
    schedule_a=Schedule(
        help="The schedule that scales the spreads of A's distributions as training goes on."
    ),
    schedule_b=Schedule(
        help="The schedule that scales the spreads of B's distributions as training goes on."
    ),
    resizes=_crop_size,
    placement=_placement,
    draw=_draw_pair,
    evaluation=lambda size: {"op": "crop_or_pad", "size": size},
    caption=caption,
    readout=READOUT,
    fallbacks=FALLBACKS,
    advice=advice,
    example={"size": (160, 192)},
    is_paired=True,
    interpolates=True,
    description=LayDescription(
        "Two frames, moved and relit",
        "Imitates a camera that moves and adjusts between two frames.",
        "Harms labels that depend on true colour or size.",
        caption="moved and relit, and the next frame nearly alike",
    ),
    needs_rgb=True,
)
def flow_pair(
    images: Images, canvas: Canvas, size: Sides, a: Array, b: Array, frame: Array, grain: Array
) -> Images:
    """Warp, crop and recolour the two frames of an optical flow pair, as FlowNet2 does.

    The second frame, B, is changed slightly differently from the first frame, A.
    """
    transform = into_image(_placement(canvas, size, a, b, frame), canvas.size)
    last = [max(side - 0.55, 0.5) for side in canvas.size[::-1]]
    route = [transform._replace(taps=np.array([[0.5, 0.5, *last]]))]
    result = images.warped(
        route, Size(*size), canvas.fill, nearest=canvas.interpolation == "nearest"
    )
    if images.format.is_discrete:
        return result

    values = xp.barrier(xp.where(frame[:, None] > 0, b, a))
    by = dict(zip(COLUMNS, xp.unstack(values), strict=True))

    def staged(names: Any, change: Callable[[Images], Images], given: Images) -> Images:
        # A stage is skipped at neutral values, where it would still darken the image a little.
        is_used = (values != NEUTRAL) & np.isin(list(COLUMNS), list(names))
        return given.when(xp.any(is_used, axis=1), change)

    def along_axes(own: Images) -> Images:
        centre = images.measure("mean", 3, lambda levels: chromatic.along_axes(_unit(levels)))
        extents = images.measure("max", 3, _extents)
        turn = xp.cos(by["col_rotate"]), xp.sin(by["col_rotate"])
        return own.map_pixels(_eigen, *centre, *extents, *turn, *(by[name] for name in EIGEN))

    def recoloured(own: Images) -> Images:
        return own.map_pixels(_chromatic, *(by[name] for name in CHROMATIC))

    result = staged(CHROMATIC, recoloured, staged(EIGEN, along_axes, result))
    own_grain = xp.where(frame > 0, grain ^ np.uint32(2**32 - 1), grain)
    return staged(["noise"], lambda own: noise(own, 255 * by["noise"], own_grain), result)


def _extents(levels: list[Array]) -> list[Array]:
    return [abs(each) for each in chromatic.along_axes(_unit(levels))]


def _eigen(levels: list[Array], *values: Array) -> list[Array]:
    by = dict(zip(("col_cos", "col_sin", *EIGEN), values[6:], strict=True))
    return _as_levels(chromatic.eigen(_unit(levels), values[:3], values[3:6], by), len(levels))


def _chromatic(levels: list[Array], *values: Array) -> list[Array]:
    by = dict(zip(CHROMATIC, values, strict=True))
    return _as_levels(chromatic.chromatic(_unit(levels), by), len(levels))


def _unit(levels: list[Array]) -> list[Array]:
    """Convert pixel values to red, green and blue from 0 to 1. Grey is repeated three times."""
    return [xp.maximum(level, 0.0) * (1 / 255) for level in levels] * (3 // len(levels))


def _as_levels(colours: list[Array], channels: int) -> list[Array]:
    return [255 * colour for colour in (colours if channels == 3 else [sum(colours) / 3])]
