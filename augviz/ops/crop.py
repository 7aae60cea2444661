"""Ops that choose a window of the image and resample it to fill the canvas.

What lies outside the window is gone for good: a later zoom or shift shows fill in its place.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from augviz.maths import xp
from augviz.maths.xp import Array
from augviz.ops.drawn import Drawn, middle
from augviz.ops.params import Number
from augviz.ops.registry import Canvas, Kind, LayDescription, Values, op
from augviz.ops.rng import Rng
from augviz.ops.windows import (
    RECTANGLE,
    TRIES,
    anywhere,
    edges_of,
    first_that_fits,
    for_tries,
    is_photo,
    rectangle,
)
from augviz.sizes import Size


class Window(NamedTuple):
    """The rectangle that a crop keeps, in pixels of the canvas that it is cut from."""

    left: Array
    top: Array
    width: Array
    height: Array
    whole_pixels: bool = True
    """If true, the window is cut out before it is resampled, so the filter reads nothing outside
    it. If false, its edges may lie within pixels.
    """
    onto: Size | None = None
    """The size that the window is resampled to. None means the size of the current canvas."""


def _side(default: object) -> Drawn:
    return Drawn(
        0.01,
        1,
        default=default,
        neutral=1,
        unit="of the side",
        help="The side of the window, as a share of the image's side.",
    )


def _cropped(cover: float) -> str:
    return f"cropped to {cover**0.5:.0%}" if cover < 0.99 else ""


def _draw_crop(rng: Rng, canvas: Canvas, side: Array, aspect: Array) -> Values:
    (height, width), kept = canvas.size, canvas.kept or canvas.size
    across = xp.minimum(side * xp.sqrt(aspect) * (kept.width / width), 1)
    down = xp.minimum(side / xp.sqrt(aspect) * (kept.height / height), 1)
    # The outermost samples must stay between the outermost pixel centres.
    left = (1 - across) * (0.5 + rng.uniform("x") * (width - 1))
    top = (1 - down) * (0.5 + rng.uniform("y") * (height - 1))
    return rectangle(kept, left, top, across * width, down * height)


@op(
    Kind.WINDOW,
    side=_side((0.6, 1)),
    aspect=Drawn(
        0.05,
        20,
        default=1,
        neutral=1,
        log=True,
        help="The window's width divided by its height, relative to that of the canvas.",
    ),
    draw=_draw_crop,
    readings={key: reading._replace(whole=False) for key, reading in RECTANGLE.items()},
    caption=_cropped,
    description=LayDescription(
        "Close-up", "Imitates tighter framing.", "Harms a label when the window misses its subject."
    ),
)
def crop(canvas: Canvas, left: Array, top: Array, width: Array, height: Array) -> Window:
    """Cut out a random window, and resize it to fill the canvas."""
    return Window(left, top, width, height, whole_pixels=False, onto=canvas.kept)


def _draw_resized_crop(
    rng: Rng, canvas: Canvas, area: Array, aspect: Array, limits: Values
) -> Values:
    size = canvas.size
    room = for_tries(size)
    widths, heights = (xp.rint(xp.sqrt(area * room.area * r)) for r in (aspect, 1 / aspect))
    fits = (widths > 0) & (widths <= room.width) & (heights > 0) & (heights <= room.height)
    # If no try fits, take the largest central window, with the tried aspect ratio that is nearest
    # to the canvas's own. That happens often on an oblong photo, so there the whole range of ratios
    # counts, as in torchvision.
    narrowest, widest = xp.min(aspect, -1), xp.max(aspect, -1)
    if canvas.output:
        (low, high), is_whole = limits["aspect"], is_photo(canvas)
        narrowest = xp.where(is_whole, xp.minimum(narrowest, low), narrowest)
        widest = xp.where(is_whole, xp.maximum(widest, high), widest)
    nearest = xp.clip(size.width / size.height, narrowest, widest)
    width, height = first_that_fits(
        fits,
        (widths, xp.clip(xp.rint(size.height * nearest), 1, size.width)),
        (heights, xp.clip(xp.rint(size.width / nearest), 1, size.height)),
    )
    window, found = anywhere(rng, size, width, height), xp.any(fits, axis=-1)
    return window | {
        "left": xp.where(found, window["left"], (size.width - width) // 2),
        "top": xp.where(found, window["top"], (size.height - height) // 2),
        "area": window["cover"],
        "aspect": width / height,
    }


@op(
    Kind.WINDOW,
    area=Drawn(
        0.001,
        1,
        default=(0.08, 1),
        neutral=1,
        tries=TRIES,
        unit="of the area",
        help="The share of the image's area that the window keeps.",
    ),
    aspect=Drawn(
        0.05,
        20,
        default=(0.75, 1.3333),
        log=True,
        tries=TRIES,
        help="The window's width divided by its height, in pixels.",
    ),
    draw=_draw_resized_crop,
    readings=RECTANGLE,
    is_noop_at_neutral=False,  # it still crops at area 1, because of its aspect ratio
    caption=lambda cover: f"cropped to {cover:.0%} of the area" if cover < 0.995 else "",
    description=LayDescription(
        "Close-up of any shape",
        "Imitates very different framing and lenses.",
        "Harms a label when a small window misses its subject, which is common.",
    ),
)
def resized_crop(canvas: Canvas, left: Array, top: Array, width: Array, height: Array) -> Window:
    """Stretch a window of random area and aspect ratio to fill the canvas, as ImageNet training
    does.
    """
    return Window(left, top, width, height, onto=canvas.output)


_OVERLAPS, _IOU_TRIES = np.array([0, 0.1, 0.3, 0.5, 0.7, 0.9]), 40


def _draw_iou_crop(rng: Rng, canvas: Canvas, side: Array, aspect: float, boxes: Array) -> Values:
    """Draw a minimum overlap, and return the first try that reaches it.

    The draw is among the overlaps that some try reaches, and the option of not cropping at all.
    """
    size, tries = canvas.size, rng.times(_IOU_TRIES)
    room = for_tries(size)
    shares = side[:, :_IOU_TRIES], side[:, _IOU_TRIES:]
    heights, widths = (xp.floor(part * n) for part, n in zip(shares, room, strict=True))
    lefts = xp.floor(tries.uniform("x") * (room.width - widths))
    tops = xp.floor(tries.uniform("y") * (room.height - heights))
    is_shaped = xp.maximum(widths, heights) <= aspect * xp.minimum(widths, heights)
    windows = edges_of(lefts, tops, widths, heights)
    best = xp.where(is_shaped & (widths * heights > 0), _best_overlap(windows, boxes), -1)

    met = xp.sum(xp.asarray(xp.max(best, 1)[:, None] >= _OVERLAPS, np.float64), 1)
    demand = rng.below("demand", met + 1)
    least = xp.take(
        np.append(_OVERLAPS, 2), xp.asarray(xp.where(demand < met, demand, 6), np.int32)
    )
    sides = zip((lefts, tops, widths, heights), (0, 0, size.width, size.height), strict=True)
    window = rectangle(size, *first_that_fits(best >= least[:, None], *sides))
    return window | {"side": xp.sqrt(window["cover"])}


def _best_overlap(windows: Array, boxes: Array) -> Array:
    """Return each window's highest IoU with a box whose centre it holds, or -1 if it holds none."""
    windows, boxes = xp.unstack(xp.barrier(windows)[:, :, None]), xp.unstack(boxes[:, None])
    holds, shared, own, whole = True, 1.0, 1.0, 1.0
    for low, high, start, end in ((*windows[axis::2], *boxes[axis::2]) for axis in (0, 1)):
        holds = (2 * low < start + end) & (start + end < 2 * high) & (end > start) & holds
        shared = shared * xp.maximum(xp.minimum(high, end) - xp.maximum(low, start), 0.0)
        own, whole = own * (end - start), whole * (high - low)
    overlaps = shared / xp.maximum(whole + own - shared, 1e-9)
    return xp.barrier(xp.max(xp.where(holds, overlaps, -1.0), axis=-1))


@op(
    Kind.WINDOW,
    title="IoU crop",
    side=replace(
        _side((0.3, 1)),
        tries=2 * _IOU_TRIES,
        help="The window's height and width, each drawn separately as a share of the image's.",
    ),
    aspect=Number(
        1,
        20,
        default=2,
        help="The largest allowed ratio of the window's longer side to its shorter side.",
    ),
    draw=_draw_iou_crop,
    readings=RECTANGLE,
    caption=_cropped,
    description=LayDescription(
        "Close-up of an object",
        "Imitates tighter framing that stays on a subject.",
        "Harms the labels of other things, which it may cut.",
    ),
)
def iou_crop(canvas: Canvas, left: Array, top: Array, width: Array, height: Array) -> Window:
    """Stretch a random window that stays on an object to fill the canvas, as SSD's training does.

    The window holds the centre of a box, and overlaps that box by a randomly chosen minimum.
    """
    return Window(left, top, width, height, onto=canvas.output)


def _draw_central_crop(canvas: Canvas, side: Array) -> Values:
    height, width = canvas.size
    # The barrier stops XLA from fusing the product, so it is rounded exactly as in tf.image.
    top, left = (xp.floor((length - xp.barrier(length * side)) / 2) for length in canvas.size)
    return rectangle(canvas.size, left, top, width - 2 * left, height - 2 * top)


@op(
    Kind.WINDOW,
    side=_side(0.875),
    draw=_draw_central_crop,
    readings=RECTANGLE,
    evaluation=lambda side: {"side": middle(side)},
    caption=_cropped,
    description=LayDescription(
        "Trimmed edges",
        "Imitates a photographer who centres the subject.",
        "Harms labels of things near the edge.",
    ),
)
def central_crop(left: Array, top: Array, width: Array, height: Array) -> Window:
    """Enlarge the middle of the image, using the same window as tf.image.central_crop.

    This op also runs in evaluation, whatever its p.
    """
    return Window(left, top, width, height)
