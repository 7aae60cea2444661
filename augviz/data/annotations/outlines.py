"""Turn an object's polygons or pixels into a ring: one closed outline of `POINTS` points.

If an object has several parts, the ring goes from the first part to each other one and back along
the same line, so the connections enclose no area.
"""

import heapq
from collections.abc import Sequence

import numpy as np
from contourpy import contour_generator

POINTS = 64
_MOST_PARTS = 8


def trace(pixels: np.ndarray) -> list[np.ndarray]:
    """Return the outer contours of a boolean [H, W] mask, in continuous coordinates."""
    lines, columns = (np.flatnonzero(pixels.any(axis=axis)) for axis in (1, 0))
    if not len(lines):
        return []
    part = np.pad(pixels[lines[0] : lines[-1] + 1, columns[0] : columns[-1] + 1], 1)
    borders = contour_generator(z=part.astype(np.float32), line_type="Separate").lines(0.5)
    corner = np.array([columns[0], lines[0]]) - 0.5
    rings = [np.asarray(border)[:-1] + corner for border in borders]
    return [ring for ring in rings if _area(ring) > 0]  # the contour of a hole has negative area


def as_ring(polygons: Sequence[np.ndarray]) -> np.ndarray:
    """Join polygons into one [POINTS, 2] ring that has exactly their bounding box.

    A ring that needs fewer points is padded by repeating its last point.
    """
    parts = [part if _area(part) >= 0 else part[::-1] for part in polygons]
    if len(parts) > _MOST_PARTS:
        parts = [_hull(np.concatenate(parts))]
    if len(parts) == 1:
        (ring,) = _simplified(parts, POINTS)
    else:
        first, *others = _simplified(parts, POINTS - 2 * len(parts) + 1)
        trips = [piece for part in others for piece in (part, part[:1], first[:1])]
        ring = np.concatenate([first, first[:1], *trips])
    return ring[np.minimum(np.arange(POINTS), len(ring) - 1)]


def parts_of(rings: np.ndarray) -> list[list[list[float]]]:
    """Split each of [N, P, 2] rings into the polygons that `as_ring` joined, as x, y, x, y, ..."""
    points = np.ascontiguousarray(rings, np.float64).view(complex)[..., 0]
    is_new = np.pad(points[:, 1:] != points[:, :-1], [(0, 0), (1, 0)], constant_values=True)
    comes_back = ((points == points[:, :1]) & is_new).sum(axis=1) > 1
    every = []
    for ring, keeps, has_parts in zip(points, is_new, comes_back, strict=True):
        rest, parts = ring[keeps], []
        while len(rest) > 2:
            returns = np.flatnonzero(rest[1:] == rest[0]) if has_parts else np.empty(0, int)
            end = returns[0] + 1 if len(returns) else len(rest)
            parts.append(rest[:end].view(float).tolist())
            rest = rest[end + (2 if len(parts) > 1 else 1) :]
        every.append(parts)
    return every


def _area(ring: np.ndarray) -> float:
    x, y = ring.T
    return float(x @ np.roll(y, -1) - y @ np.roll(x, -1)) / 2


def _hull(points: np.ndarray) -> np.ndarray:
    """Approximate the convex hull by the furthest point in each of `POINTS` directions."""
    angles = np.linspace(0, 2 * np.pi, POINTS, endpoint=False)
    return points[(points @ np.stack([np.cos(angles), np.sin(angles)])).argmax(axis=0)]


def _simplified(parts: list[np.ndarray], budget: int) -> list[np.ndarray]:
    """Reduce the polygons to `budget` points in all, in the manner of Douglas and Peucker.

    Start from each part's outermost points, and keep adding the point that lies furthest from the
    simplified outline.
    """
    if sum(map(len, parts)) <= budget:
        return parts
    kept = [sorted({*part.argmin(axis=0), *part.argmax(axis=0)}) for part in parts]
    gaps: list[tuple[float, int, int, int, int]] = []

    def note_gap(number: int, start: int, end: int) -> None:
        if end - start > 1:
            points = parts[number].take(range(start, end + 1), axis=0, mode="wrap")
            (across, down), offsets = points[-1] - points[0], points[1:-1] - points[0]
            length = np.hypot(across, down)
            errors = np.abs(offsets @ (down, -across)) / length if length else np.hypot(*offsets.T)
            heapq.heappush(gaps, (-errors.max(), number, start, start + 1 + errors.argmax(), end))

    for number, places in enumerate(kept):
        for start, end in zip(places, [*places[1:], places[0] + len(parts[number])], strict=True):
            note_gap(number, start, end)
    while gaps and sum(map(len, kept)) < budget:
        _, number, start, worst, end = heapq.heappop(gaps)
        kept[number].append(worst % len(parts[number]))
        note_gap(number, start, worst)
        note_gap(number, worst, end)
    return [part[sorted(places)] for part, places in zip(parts, kept, strict=True)]
