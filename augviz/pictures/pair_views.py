"""Pictures of an optical flow pair: its two frames, its flow, and how well they agree."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
import scipy
from PIL import Image

from augviz.data.samples import Motion
from augviz.pictures.overlays import LEFT, RIGHT, UNLABELLED, Overlay, Shape
from augviz.runtime.lazy import matplotlib
from augviz.sizes import Size

Aspect = Literal["a", "b", "flicker", "flow", "warped", "error"]
"""The ways to show a pair."""

WORST_ERROR = 64
"""The error, in pixel values, at the bright end of the colour map."""
_UNKNOWN, _UNKNOWN_KEY = np.array((110, 116, 130), np.uint8), "#6e7482"
_ARROWS_ACROSS = 12
# The Middlebury colour wheel: red, yellow, green, cyan, blue and magenta, with the number of steps
# from each hue to the next.
_HUES = np.array([[1, 0, 0], [1, 1, 0], [0, 1, 0], [0, 1, 1], [0, 0, 1], [1, 0, 1], [1, 0, 0]])
_STEPS = np.cumsum([0, 15, 6, 4, 11, 13, 6])
_WHEEL = np.stack([np.interp(np.linspace(0, 54, 360), _STEPS, hue) for hue in _HUES.T], axis=1)


class Tiles(NamedTuple):
    images: np.ndarray
    overlay: Overlay
    """For a pair, the overlay's tint is the picture that alternates with `images`."""
    errors: Sequence[float] = ()
    """Each row's mean difference between frame A and frame B warped back, if that is shown."""


def pair_tiles(images: np.ndarray, motion: Motion, aspect: Aspect, reach: float) -> Tiles:
    """Make the tiles for a batch of pairs.

    `reach` is the flow's length at the colour wheel's rim.
    """
    second, flow, valid = motion
    if aspect in ("a", "b"):
        return Tiles(images if aspect == "a" else second, Overlay([], None, {}))
    if aspect == "flicker":
        return Tiles(images, Overlay([], _as_sheet(second), {}))
    if aspect == "flow":
        arrows = [[_arrows(*own)] for own in zip(flow, valid, strict=True)]
        painted = np.where(valid[..., None], coloured(flow, reach), _UNKNOWN)
        return Tiles(painted, Overlay(arrows, None, {"no flow": _UNKNOWN_KEY}))
    back, known = map(np.stack, zip(*map(warped_back, second, flow, valid), strict=True))
    gaps = np.abs(back - images).mean(axis=-1)
    errors = [
        float(gap[own].mean()) if own.any() else 0 for gap, own in zip(gaps, known, strict=True)
    ]
    if aspect == "warped":
        shown = np.where(known[..., None], back.round().astype(np.uint8), images)
        return Tiles(images, Overlay([], _as_sheet(shown), {}), errors)
    heat = matplotlib.colormaps["inferno"](gaps / WORST_ERROR, bytes=True)[..., :3]
    painted = np.where(known[..., None], heat, _UNKNOWN)
    return Tiles(painted, Overlay([], None, {"no flow, or it leaves B": _UNKNOWN_KEY}), errors)


def warped_back(
    second: np.ndarray, flow: np.ndarray, valid: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Sample frame B where each pixel of A flows to. Also return where that is valid."""
    height, width = valid.shape
    y, x = np.indices(valid.shape, np.float32) + np.moveaxis(flow, -1, 0)[::-1]
    planes = [
        scipy.ndimage.map_coordinates(plane, [y, x], np.float32, order=1)
        for plane in np.moveaxis(second, -1, 0)
    ]
    return np.dstack(planes), valid & (x >= 0) & (x <= width - 1) & (y >= 0) & (y <= height - 1)


def coloured(flow: np.ndarray, reach: float) -> np.ndarray:
    """Colour a flow field.

    Hue shows direction, white is no motion, and flow past `reach` is darker.
    """
    u, v = flow[..., 0], flow[..., 1]
    turn = (np.arctan2(-v, -u) / np.pi + 1) / 2
    hue = _WHEEL.astype(np.float32)[(turn * (len(_WHEEL) - 1)).round().astype(np.intp)]
    length = np.hypot(u, v)[..., None] / np.float32(reach)
    return (255 * np.where(length <= 1, 1 - length * (1 - hue), 0.75 * hue)).astype(np.uint8)


def as_numbers(flow: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """Encode flow for the browser as two 24-bit pictures, x and then y.

    The unit is 1/256 of a pixel, and 0 marks invalid flow.
    """
    steps = (np.moveaxis(flow, -1, 0) * 256 + 2**23).round().clip(1, 2**24 - 1).astype(np.int32)
    return ((steps * valid)[..., None] >> np.array([16, 8, 0])).astype(np.uint8)


def wheel_radius_of(motions: Sequence[Motion]) -> int:
    """Choose the flow's length at the colour wheel's rim.

    It is computed from the sources, so that the colours hold still while a policy is tuned.
    """
    vectors = np.concatenate([flow[::4, ::4][valid[::4, ::4]] for _, flow, valid in motions])
    longest = np.percentile(np.hypot(*vectors.T), 99) if len(vectors) else 0
    return int(np.ceil(max(1.5 * longest, 0.06 * motions[0].valid.shape[1])))


def windows(matrices: Sequence[np.ndarray], source: Size, output: Size) -> list[Shape]:
    """Return the outlines of a pair's two outputs on their sources, given each frame's matrix."""
    corners = np.array([[0, 0, 1], [1, 0, 1], [1, 1, 1], [0, 1, 1]]) * (*output[::-1], 1)

    def outline(name: str, colour: str, forward: np.ndarray) -> Shape:
        points = corners @ np.linalg.inv(forward).T
        ring = (points[:, :2] / points[:, 2:]).round(2).ravel().tolist()
        return Shape(name, colour, [0, 0, *source[::-1]], [ring], [], [])

    return [outline("B", RIGHT, matrices[1]), outline("A", LEFT, matrices[0])] if matrices else []


WINDOW_KEYS = {"A's window": LEFT, "B's window": RIGHT}


def _arrows(flow: np.ndarray, valid: np.ndarray) -> Shape:
    """Return flow arrows at their true length.

    Sparse flow is read at each cell's first valid pixel.
    """
    height, width = valid.shape
    pitch, lines = max(4, round(np.sqrt(height * width * 4 / 3) / _ARROWS_ACROSS)), []
    for top, left in np.ndindex(height // pitch, width // pitch):
        corner = np.array([top, left]) * pitch + pitch // 2
        near = np.argwhere(valid[corner[0] :, corner[1] :][: pitch // 2, : pitch // 2])
        if len(near):
            y, x = corner + near[0]
            start, vector = complex(x + 0.5, y + 0.5), complex(*flow[y, x])
            barb = vector * min(0.4, 0.2 * pitch / max(abs(vector), 1e-6))
            tip = start + vector
            for end in (start, tip - barb * (0.9 + 0.45j), tip - barb * (0.9 - 0.45j)):
                lines.append([round(part, 1) for part in (tip.real, tip.imag, end.real, end.imag)])
    return Shape("", UNLABELLED, [0, 0, width, height], [], lines, [])


def _as_sheet(images: np.ndarray) -> Image.Image:
    return Image.fromarray(images.reshape(-1, *images.shape[2:]))
