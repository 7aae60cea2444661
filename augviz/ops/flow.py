"""FlowNet2's augmentation of a pair of frames, as Caffe does it.

Its formulas count pixels by their index, where the rest of augviz puts a centre at index + 0.5.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from augviz.kernels import chromatic
from augviz.kernels.arrays import Tensor
from augviz.kernels.control import when
from augviz.kernels.matrices import affine
from augviz.kernels.pixels import Pixels
from augviz.kernels.warp import into_image, warp
from augviz.kernels.xla import barrier
from augviz.lazy import tf
from augviz.ops.coefficients import (
    CHROMATIC,
    COLUMNS,
    EIGEN,
    NEUTRAL,
    SPATIAL,
    Coefficients,
    Schedule,
    combined,
    discount,
    sample,
)
from augviz.ops.degrade import noise
from augviz.ops.pair_values import FALLBACKS, READOUT, advice, caption
from augviz.ops.params import REQUIRED, Dimensions
from augviz.ops.registry import Canvas, Story, Values, op
from augviz.ops.rng import Rng
from augviz.sizes import Size

TRIES = 49  # Caffe makes a fiftieth, and discards it
_SPATIAL, _COLOUR = slice(len(SPATIAL)), slice(len(SPATIAL), None)
Sides = tuple[int, int]


def _crop_size(source: Size, size: Sides) -> Size:
    if size[0] > source.height or size[1] > source.width:
        raise ValueError(f"its crop of {Size(*size)} is larger than the {source} frames")
    return Size(*size)


def _entries(values: Tensor, source: Size, size: Sides) -> list[Tensor]:
    """The six numbers that send an output index to its source, from the spatial columns."""
    dx, dy, angle, zoom, squeeze, mirror = tf.unstack(values[..., _SPATIAL], axis=-1)
    (height, width), cos, sin = size, barrier(tf.cos(angle)), barrier(tf.sin(angle))
    side = 1 - 2 * (tf.round(mirror) % 2)

    def line(x: Tensor, y: Tensor, shift: Tensor, scale: Tensor, centre: float) -> list[Tensor]:
        return [x / scale, y / scale, (shift - x * width / 2 - y * height / 2) / scale + centre]

    across = line(cos * side, -sin, dx * width, zoom * squeeze, source.width / 2)
    return across + line(sin * side, cos, dy * height, zoom / squeeze, source.height / 2)


def _first_that_fits(
    tries: Tensor, otherwise: Tensor, source: Size, size: Sides
) -> Sequence[Tensor]:
    """From [B, TRIES, columns]. Also tells for which rows none did."""
    xx, xy, x0, yx, yy, y0 = (entry[..., None] for entry in _entries(barrier(tries), source, size))
    across, down = np.array([[0, 1, 0, 1], [0, 0, 1, 1]]) * (np.array([[size[1]], [size[0]]]) - 1.0)
    x, y = xx * across + xy * down + x0, yx * across + yy * down + y0
    fits = tf.reduce_all((x >= 0) & (x < source.width - 1) & (y >= 0) & (y < source.height - 1), -1)
    first = barrier(tf.reduce_min(tf.where(fits, tf.range(TRIES), TRIES), axis=-1))
    choices = tf.concat([tries, otherwise[:, None]], axis=1)
    return tf.gather(choices, first, batch_dims=1), tf.equal(first, TRIES)


def _draw_pair(
    rng: Rng,
    canvas: Canvas,
    size: Sides,
    a: Tensor,
    b: Tensor,
    schedule_a: Tensor,
    schedule_b: Tensor,
    training_step: Tensor,
) -> Values:
    drawn, base = dict[str, Any](), tf.constant(np.tile(NEUTRAL, (*rng.shape, 1)))
    for frame, numbers, schedule in (("a", a, schedule_a), ("b", b, schedule_b)):
        own, factor = rng.fork(frame), barrier(discount(schedule, training_step))
        tries = sample(own.fork("spatial").times(TRIES), numbers, _SPATIAL, factor)
        tries = combined(base[:, None, _SPATIAL], tries, _SPATIAL)
        spatial, fell_back = _first_that_fits(tries, base[:, _SPATIAL], canvas.size, size)
        colour = combined(base[:, _COLOUR], sample(own, numbers, _COLOUR, factor), _COLOUR)
        drawn[frame] = base = barrier(tf.concat([spatial, colour], axis=-1))
        drawn[f"fallback_{frame}"] = fell_back
    listed = tf.broadcast_to((a[:, -1] > 0) | (b[:, -1] > 0), base.shape)
    return drawn | {"listed": listed, "grain": rng.word("grain"), "frame": 0}


def _placement(canvas: Canvas, size: Sides, a: Tensor, b: Tensor, frame: Tensor) -> Tensor:
    values = tf.cast(tf.where(tf.reshape(frame, [-1, 1]) > 0, b, a), tf.float64)
    xx, xy, x, yx, yy, y = _entries(values, canvas.size, size)
    return affine(xx, xy, x + (1 - xx - xy) / 2, yx, yy, y + (1 - yx - yy) / 2)


def _spread(reach: float, **more: Any) -> dict[str, Any]:
    return {"rand_type": "gaussian_bernoulli", "spread": reach, **more}


@op(
    size=Dimensions(
        default=REQUIRED, suggested=(192, 192), help="The crop that both frames come out as."
    ),
    a=Coefficients(
        default={},
        suggested={"rotate": _spread(0.1), "zoom": _spread(0.1, exp=True, mean=0.2)},
        help="Frame A's draws.",
    ),
    b=Coefficients(
        default={}, suggested={"translate": _spread(0.03)}, help="Frame B's, on top of A's."
    ),
    schedule_a=Schedule(help="Scales A's spreads as training goes on."),
    schedule_b=Schedule(help="The same for B's."),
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
    story=Story(
        "Two frames, moved and relit",
        "Imitates a camera that moves and adjusts between two frames.",
        "Harms labels that depend on true colour or size.",
        caption="moved and relit, and the next frame nearly alike",
    ),
    needs_rgb=True,
)
def flow_pair(
    pixels: Pixels, canvas: Canvas, size: Sides, a: Tensor, b: Tensor, frame: Tensor, grain: Tensor
) -> Pixels:
    """Warp, crop and recolour two frames, B a little differently from A, as FlowNet2 does."""
    transform = into_image(_placement(canvas, size, a, b, frame), pixels.size)
    last = [max(side - 0.55, 0.5) for side in pixels.size[::-1]]
    transform = transform._replace(taps=tf.constant([[0.5, 0.5, *last]], tf.float64))
    nearest = pixels.is_discrete or canvas.interpolation == "nearest"
    result = warp(pixels, [transform], canvas.fill, nearest=nearest, size=Size(*size))
    if pixels.is_discrete:
        return result

    values = barrier(tf.where(frame[:, 0] > 0, b, a))
    by = dict(zip(COLUMNS, tf.unstack(values[..., None, None], axis=1), strict=True))

    def staged(names: Any, change: Callable[[Pixels], Pixels], given: Pixels) -> Pixels:
        # At neutral values a stage would still darken a little.
        is_used = tf.reduce_any((values != NEUTRAL) & np.isin(list(COLUMNS), list(names)), axis=1)
        return when(is_used, lambda: change(given), given)

    result = staged(
        EIGEN, lambda own: _from_unit(own, chromatic.eigen(_unit(own), _unit(pixels), by)), result
    )
    result = staged(
        CHROMATIC, lambda own: _from_unit(own, chromatic.chromatic(_unit(own), by)), result
    )
    own_grain = tf.where(frame > 0, ~grain, grain)
    return staged(["noise"], lambda own: noise(own, 255 * by["noise"], own_grain), result)


def _unit(pixels: Pixels) -> list[Tensor]:
    """Red, green and blue from 0 to 1, of a greyscale image too."""
    planes = [tf.nn.relu(plane) * (1 / 255) for plane in pixels.planes]
    return planes * (3 // len(planes))


def _from_unit(like: Pixels, colours: list[Tensor]) -> Pixels:
    planes = colours if len(like.planes) == 3 else [sum(colours) / 3]
    return like.with_planes(255 * plane for plane in planes)
