"""Work out where each pixel of an output came from, without knowing the pipeline.

The pipeline is run with the same draws on stripes that spell out each pixel's position in Gray
code, as a 3D scanner's projector does. Each pattern is compared with its inverse, so no change of
colour matters, and a pixel that is the same for both is fill.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from augviz.debugging.checks.context import CheckContext, Outcome
from augviz.pipeline import Changes
from augviz.sizes import Size

_DARK, _LIGHT = 40, 160
"""These two levels still differ after solarizing at 128."""
_MOST_BITS, _MOST_SAMPLED_SIDE, _FITTED_POINTS = 5, 160, 1000


class PixelMap(NamedTuple):
    """Where the pixels of an output came from on its source image."""

    places: np.ndarray
    """[h, w, 2]: the x and y on the source that each sampled output pixel came from."""
    is_known: np.ndarray
    stride: int
    """The distance between the output pixels that are sampled."""
    cell: float
    """The map's resolution, in source pixels."""
    matrix: np.ndarray
    """A perspective matrix from the output to the source, fitted to the middle of the picture."""
    fit: float
    """The share of known pixels that follow the matrix. Distortion or a mirrored border lowers it.
    """

    @property
    def is_mirrored(self) -> bool:
        return bool(np.linalg.det(self.matrix[:2, :2]) < 0)

    @property
    def scale(self) -> float:
        """How many source pixels one output pixel spans."""
        return float(np.linalg.norm(self.matrix[:2, :2], 2))

    @property
    def block(self) -> float:
        """The side of the blocks that pixelation has left, in source pixels, or 0 if none."""
        are_known = self.is_known[:, 1:] & self.is_known[:, :-1]
        steps = np.linalg.norm(np.diff(self.places, axis=1), axis=2)[are_known]
        usual = float(np.mean(steps[steps > 0])) if steps.any() else 0
        return usual if usual > 1.25 * max(self.cell, self.scale * self.stride) else 0

    @property
    def centres(self) -> np.ndarray:
        return _centres(self.is_known.shape, self.stride)

    @property
    def readings(self) -> list[np.ndarray]:
        """The usable estimates of `places`: the matrix's, which is finer, and the decoded one."""
        by_matrix = [projected(self.matrix, self.centres)] * (self.fit > 0.5)
        return by_matrix + [self.places] * (self.fit < 0.97)

    def sampled(self, values: np.ndarray) -> np.ndarray:
        return values[:: self.stride, :: self.stride]

    def at(self, points: np.ndarray) -> np.ndarray:
        """[readings, N, 2]: where these output points lie on the source, or NaN if unknown."""
        column, row = ((points - 0.5) / self.stride).round().astype(int).T
        height, width = self.is_known.shape
        is_inside = (column >= 0) & (column < width) & (row >= 0) & (row < height)
        where = row.clip(0, height - 1), column.clip(0, width - 1)
        read = np.where((is_inside & self.is_known[where])[:, None], self.places[where], np.nan)
        return np.array(
            [projected(self.matrix, points)] * (self.fit > 0.5) + [read] * (self.fit < 0.97)
        )


def pixel_map(
    context: CheckContext, draw: Outcome, changes: Changes | None = None
) -> PixelMap | None:
    """Map an output's pixels. None if the stripes are unreadable, or moved unlike the photo."""
    size, shape = draw.source.size, draw.received.values.shape
    bits = int(np.clip(np.log2(min(*size, *shape[:2])), 2, _MOST_BITS))
    outputs = context.in_place_of(draw.source, _patterns(size, bits), changes)
    if any(each.failure or each.values.shape != shape for each in outputs):
        return None
    stride = -(-max(shape[:2]) // _MOST_SAMPLED_SIDE)
    greys = np.array(
        [each.values[::stride, ::stride].mean(axis=2, dtype=np.float32) for each in outputs]
    )
    gaps = (greys[::2] - greys[1::2]).reshape(2, bits, *greys.shape[1:])
    strength = np.median(np.abs(gaps), axis=1).min(axis=0)
    is_known = strength > 0.25 * np.percentile(strength, 98)
    if is_known.mean() < 0.03:
        return None
    # An op that inverts colours flips every bit. The wrong decoding is the one that jumps about.
    cells = min((_decoded(sign * gaps > 0) for sign in (1, -1)), key=lambda c: _jumps(c, is_known))
    cell = np.array(size[::-1]) / 2**bits
    places, centres = (cells + 0.5) * cell, _centres(is_known.shape, stride)
    matrix, fit = _fitted(centres[is_known], places[is_known], cell)
    found = PixelMap(places, is_known, stride, float(cell.max()), matrix, fit)
    return found if _explains(found, draw) else None


def projected(matrix: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Apply a 3×3 perspective matrix to (x, y) points."""
    moved = points @ matrix[:, :2].T + matrix[:, 2]
    return moved[..., :2] / np.where(np.abs(moved[..., 2:]) < 1e-9, 1e-9, moved[..., 2:])


def looked_up(values: np.ndarray, places: np.ndarray) -> np.ndarray:
    """The values at these (x, y) positions, which are clipped to the array."""
    column, row = np.moveaxis(
        places.clip(0, np.subtract(values.shape[1::-1], 1)).astype(int), -1, 0
    )
    return values[row, column]


@lru_cache(maxsize=2)
def _patterns(size: Size, bits: int) -> list[np.ndarray]:
    """The stripe images for x and then y, coarsest first. Each is followed by its inverse."""
    patterns = []
    for side, axes in ((size.width, (1, -1, 1)), (size.height, (-1, 1, 1))):
        cells = ((np.arange(side) + 0.5) * 2**bits / side).astype(int)
        for bit in reversed(range(bits)):
            is_set = ((cells ^ (cells >> 1)) >> bit) & 1
            for levels in ((_DARK, _LIGHT), (_LIGHT, _DARK)):
                line = np.array(levels, np.uint8)[is_set].reshape(axes)
                patterns.append(np.ascontiguousarray(np.broadcast_to(line, (*size, 3))))
    return patterns


def _decoded(are_set: np.ndarray) -> np.ndarray:
    """Decode Gray code bits [2, bits, h, w] into cell coordinates [h, w, 2]."""
    binary = np.logical_xor.accumulate(are_set, axis=1)
    return np.einsum("abhw,b->hwa", binary, 2 ** np.arange(are_set.shape[1])[::-1])


def _jumps(cells: np.ndarray, is_known: np.ndarray) -> float:
    across = np.square(np.diff(cells, axis=1))[is_known[:, 1:] & is_known[:, :-1]]
    down = np.square(np.diff(cells, axis=0))[is_known[1:] & is_known[:-1]]
    return float(across.sum() + down.sum())


def _centres(shape: tuple[int, ...], stride: int) -> np.ndarray:
    return np.moveaxis(np.indices(shape)[::-1], 0, 2) * stride + 0.5


def _fitted(points: np.ndarray, places: np.ndarray, cell: np.ndarray) -> tuple[np.ndarray, float]:
    """Fit a perspective matrix. Also returns the share of points within one cell of it."""
    step = max(1, len(points) // _FITTED_POINTS) | 1
    points, places = points[::step], places[::step]
    (x, y), (u, v) = points.T, places.T
    zero, one = 0 * x, 0 * x + 1
    rows = np.stack(
        [
            np.stack([x, y, one, zero, zero, zero, -u * x, -u * y], axis=1),
            np.stack([zero, zero, zero, x, y, one, -v * x, -v * y], axis=1),
        ],
        axis=1,
    )
    distances = np.linalg.norm(points - np.median(points, axis=0), axis=1)
    kept = distances <= np.percentile(distances, 40)
    for unknowns in (6, 6, 6, 8, 8):
        own = rows[kept, :, :unknowns].reshape(-1, unknowns)
        units = np.abs(own).max(axis=0).clip(1e-9)
        own = own / units
        products = np.einsum("ni,nj->ij", own, own), np.einsum("ni,n->i", own, places[kept].ravel())
        solved = np.linalg.lstsq(*products)[0] / units
        matrix = np.append(np.pad(solved, (0, 8 - unknowns)), 1).reshape(3, 3)
        errors = np.abs((projected(matrix, points) - places) / cell).max(axis=1)
        kept = errors <= max(1, np.percentile(errors, 30))
    return matrix, float(np.mean(errors <= 1))


def _explains(found: PixelMap, draw: Outcome) -> bool:
    """Whether the photo, moved as the map says, looks like the real output."""
    expected = looked_up(draw.source.image, found.readings[0][found.is_known]).mean(axis=1)
    real = found.sampled(draw.received.values)[found.is_known].mean(axis=1, dtype=np.float64)
    if expected.std() < 2 or real.std() == 0:  # A flat picture has nothing to correlate.
        return bool(expected.std() < 2)
    return bool(abs(np.corrcoef(expected, real)[0, 1]) > 0.3)
