"""Group the images that are copies of one another, or neighbouring frames of one video.

A fixed threshold is not enough: two different trousers in Fashion-MNIST are closer than a photo and
its cropped copy. So the two images must also be much closer to each other than to the rest.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
import scipy

SIDE = 16
"""Thumbnails are compared at this side, so larger ones add nothing."""

# Distances run from 0 to 2. One of 0.1 is a correlation of 0.995, and one of 0.35 is 0.94.
_SAME, _ALIKE, _RELATED = 0.1, 0.35, 0.7
_OF_AVERAGE, _OF_NEXT, _OF_OTHERS = 0.1, 0.4, 0.65
"""How close a pair must be, as a share of three other distances.

They are the distances to the average image, to the next nearest image and to distant frames.
"""
_NEIGHBOURS, _SHORTEST_PAN, _ROWS_AT_ONCE = 12, 6, 512

Links = tuple[np.ndarray, np.ndarray]


def groups_of(thumbnails: np.ndarray, names: Sequence[str] = ()) -> np.ndarray:
    """Return a group number for each uint8 image in [N, H, W, 3]. A unique image has its own group.

    Copies are found even after resizing, compression, a change of exposure or a slight crop. File
    `names` with consecutive numbers also join the frames of a video, but only if they look alike.
    """
    if (count := len(thumbnails)) < 2:
        return np.zeros(count, np.int64)
    images = _Images(thumbnails)
    links = [_identical(thumbnails), *_copies(images), *_frames(images, names)]
    first, second = map(np.concatenate, zip(*links, strict=True))
    graph = scipy.sparse.coo_array((np.ones(len(first), bool), (first, second)), (count, count))
    return scipy.sparse.csgraph.connected_components(graph, directed=False)[1].astype(np.int64)


class _Images:
    """The images as unit vectors of fine brightness and coarse colour, independent of exposure."""

    def __init__(self, thumbnails: np.ndarray) -> None:
        small = _shrunk(thumbnails, SIDE)
        # Blur makes a small shift nearly linear.
        small = scipy.ndimage.gaussian_filter(small, (0, 0.6, 0.6, 0))
        small -= small.mean(axis=(1, 2), keepdims=True)
        grey = small.mean(axis=3, keepdims=True)
        self._shape, colour = grey.shape[1:3], 2 * _shrunk(small - grey, SIDE // 4)
        vectors = np.hstack([each.reshape(len(small), -1) for each in (grey, colour)])
        lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
        self.vectors = vectors / np.where(lengths > 1, lengths, np.inf)
        self._is_flat = lengths[:, 0] <= 1

    def apart(self, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
        return _distances(np.sum(self.vectors[rows] * self.vectors[others], axis=1))

    def aligned(self, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
        """Return the distance of each pair, after compensating for a small shift and zoom."""
        first, second = self.vectors[rows], self.vectors[others]
        squares, (height, width) = np.sum((first - second) ** 2, axis=1), self._shape
        if min(height, width) > 1 and len(rows):
            first, second = first[:, : height * width], second[:, : height * width]
            down, across = np.gradient((first + second).reshape(-1, height, width), axis=(1, 2))
            y, x = (np.linspace(-1, 1, side, dtype=np.float32) for side in self._shape)
            moves = np.stack([down, across, down * y[:, None] + across * x], axis=1)
            moves = moves.reshape(len(rows), 3, -1)
            pulls = moves @ (first - second)[..., None]
            amounts = np.linalg.solve(moves @ moves.transpose(0, 2, 1) + 1e-3 * np.eye(3), pulls)
            squares = squares - np.sum(amounts * pulls, axis=(1, 2))
        is_flat = self._is_flat[rows] | self._is_flat[others]  # a flat image resembles nothing
        return np.where(is_flat, 2, np.sqrt(np.maximum(squares, 0)))


def _shrunk(images: np.ndarray, side: int) -> np.ndarray:
    for axis in (1, 2):
        edges = np.unique(np.linspace(0, images.shape[axis], side + 1).astype(int))
        widths = np.diff(edges).astype(np.float32).reshape(-1, *[1] * (3 - axis))
        images = np.add.reduceat(images, edges[:-1], axis, np.float32) / widths
    return images


def _distances(correlations: np.ndarray) -> np.ndarray:
    return np.sqrt(np.maximum(2 - 2 * correlations, 0))


def _identical(thumbnails: np.ndarray) -> Links:
    seen: dict[bytes, int] = {}
    firsts = [seen.setdefault(image.tobytes(), row) for row, image in enumerate(thumbnails)]
    return np.arange(len(firsts)), np.array(firsts)


def _copies(images: _Images) -> Iterator[Links]:
    vectors = images.vectors
    count = min(_NEIGHBOURS, len(vectors) - 1)
    reach = np.minimum(_SAME, _OF_AVERAGE * _distances(vectors @ vectors.mean(axis=0)))
    # A large cluster may be a small class and not copies, so it has to be tighter to count.
    limits = np.maximum(_ALIKE / np.sqrt(np.arange(1, count)), _SAME)
    for start in range(0, len(vectors), _ROWS_AT_ONCE):
        rows = np.arange(start, min(start + _ROWS_AT_ONCE, len(vectors)))
        alike = vectors[rows] @ vectors.T
        alike[rows - start, rows] = -1
        nearest = np.argpartition(alike, -count, axis=1)[:, -count:]
        # A still camera gives more copies than the neighbours we examine, so no gap would show.
        is_same = alike > 1 - reach[rows, None] ** 2 / 2
        own, other = np.nonzero(is_same & (is_same.sum(axis=1, keepdims=True) >= count - 1))
        yield rows[own], other

        distances = images.aligned(rows.repeat(count), nearest.ravel()).reshape(-1, count)
        ranked = np.sort(distances, axis=1)
        is_gap = (ranked[:, :-1] < _OF_NEXT * ranked[:, 1:]) & (ranked[:, :-1] < limits)
        last = np.max(np.where(is_gap, ranked[:, :-1], -1), axis=1, initial=-1)
        # The frames of a slow pan show no gap either, but they are nearly equal once aligned.
        own, place = np.nonzero(distances <= np.maximum(last, reach[rows] / 2)[:, None])
        yield rows[own], nearest[own, place]


def _frames(images: _Images, names: Sequence[str]) -> Iterator[Links]:
    for series in _series(names):
        yield from _shots(images, series, images.aligned(series[:-1], series[1:]), _RELATED)


def _shots(images: _Images, series: np.ndarray, steps: np.ndarray, limit: float) -> Iterator[Links]:
    """Cut the series where the picture jumps, and keep the stretches that behave like a video."""
    cuts = np.flatnonzero(steps > limit) + 1
    for start, end in zip([0, *cuts], [*cuts, len(series)], strict=True):
        if end - start < 3:  # two similar photos can have consecutive numbers by chance
            continue
        rows, own = series[start:end], steps[start : end - 1]
        if _drifts(images, rows) or _stands_apart(images, rows, float(np.median(own))):
            # A step far above the usual one is a cut to another video that looks similar.
            is_smooth = own <= max(3 * np.median(own), _ALIKE)
            yield rows[:-1][is_smooth], rows[1:][is_smooth]
        elif limit > _ALIKE:
            yield from _shots(images, rows, own, _ALIKE)


def _drifts(images: _Images, rows: np.ndarray) -> bool:
    """Whether consecutive images are much more alike than distant ones, as in a panning video.

    Numbered photos of one class are alike too, but no more so for being next to each other.
    """
    if len(rows) < _SHORTEST_PAN:
        return False
    distant = images.apart(rows, np.roll(rows, len(rows) // 2))
    step = np.quantile(images.apart(rows[:-1], rows[1:]), 0.75)
    return bool(step < _OF_OTHERS * np.median(distant))


def _stands_apart(images: _Images, rows: np.ndarray, step: float) -> bool:
    """Whether these images are closer to each other than to the rest, as from a still camera."""
    if step > _ALIKE or len(rows) == len(images.vectors):
        return False
    some = rows[:: -(-len(rows) // 4)]
    alike = images.vectors[some] @ images.vectors.T
    alike[:, rows] = -2
    return bool(step < _OF_NEXT * np.median(images.aligned(some, alike.argmax(axis=1))))


def _series(names: Sequence[str]) -> Iterator[np.ndarray]:
    """Yield the rows of each series of names that differ only in their last number, in order."""
    found = defaultdict(list)
    for row, name in enumerate(names):
        if parts := re.fullmatch(r"(.*?)(\d{1,18})([^\d/]*(?:\.\w+)?)", name):
            found[parts[1], parts[3]].append((int(parts[2]), row))
    for numbered in found.values():
        if len(numbered) > 1:
            yield np.array([row for _, row in sorted(numbered)])
