"""Measure outputs against their sources, for each of the flags."""

from typing import NamedTuple

import numpy as np

from augviz.analysis.coverage import coverage
from augviz.analysis.flags import FLAGS
from augviz.data.masks import IGNORED
from augviz.engine.labels.spatial import Spatial
from augviz.engine.runner import Output, Runner

_MOST_CELLS, _FEWEST_CELLS = 32, 8
_BLACK, _WHITE = 15, 240
_CLEARLY = 0.2
_GREY = np.array([0.299, 0.587, 0.114], np.float32)


class Judged(NamedTuple):
    measures: np.ndarray
    """[B, flags]. A pair is as bad as its worse frame."""
    is_b_worse: np.ndarray


class Judge:
    """It reads one pixel in each cell of a grid, which tells a share to within a few percent."""

    def __init__(self, sources: np.ndarray, given: Spatial, mask_fill: int) -> None:
        self._shape = sources.shape
        self._cells = int(np.clip(min(sources.shape[1:3]) // 2, _FEWEST_CELLS, _MOST_CELLS))
        self._mask_fill = mask_fill
        self._objects = 0 if given.objects is None else given.objects.classes.shape[1]
        self._pixels = self._sampled(sources)
        self._tones = _tones(self._pixels, np.ones(self._pixels.shape[:2], np.float32))
        second = self._sampled(np.asarray(given.pair.images_b)) if given.pair else None
        self._tones_b = None if second is None else _tones(second, np.ones(second.shape[:2], "f"))
        self._labels = self._count_labels(given, sources)

    def measure(self, runner: Runner, output: Output, origins: np.ndarray) -> Judged:
        """`origins` numbers each row's source."""
        images, table = output.images, output.table
        pixels = self._sampled(images)
        cover = coverage(runner.plan, runner.parts, table, self._cells).reshape(len(images), -1)
        shown, expected = cover.mean(axis=1), self._tones[:, origins]
        for share in output.shares:
            expected = share * expected + (1 - share) * np.roll(expected, 1, axis=1)
        spoilt = _spoilt(_tones(pixels, cover), expected, shown)
        is_b_worse = np.zeros(len(images), bool)
        if output.spatial.pair and self._tones_b is not None:
            second = _tones(self._sampled(np.asarray(output.spatial.pair.images_b)), cover)
            others = _spoilt(second, self._tones_b[:, origins], shown)
            is_b_worse = (others - spoilt).max(axis=0) > _CLEARLY
            spoilt = np.maximum(spoilt, others)
        if images.shape[1:] == self._shape[1:]:
            own = self._pixels[origins]
            is_same = np.maximum(pixels, own) - np.minimum(pixels, own) <= 1
            same = (is_same[..., 0] & is_same[..., 1] & is_same[..., 2]).mean(axis=1)
        else:  # resampled, so only the draws can tell
            same = ~np.any(
                [np.zeros_like(shown), *(part.acts(table) for part in runner.parts)], axis=0
            )
        measures = {
            "mostly_fill": 1 - shown,
            **dict(zip(("blown_out", "crushed", "blank"), spoilt, strict=True)),
            "object_lost": self.losses(output, origins).max(axis=0),
            "unchanged": same,
        }
        return Judged(np.stack([measures[name] for name in FLAGS], axis=1).clip(0, 1), is_b_worse)

    def losses(self, output: Output, origins: np.ndarray) -> np.ndarray:
        """[4, B]: the share that is gone of each kind of label."""
        had = self._labels[:, origins]
        kept = self._count_labels(output.spatial, output.images)
        return np.where(had > 0, 1 - kept / had.clip(1e-9), 0)

    def _sampled(self, images: np.ndarray) -> np.ndarray:
        rows, height, width, channels = images.shape
        shares = (np.arange(self._cells) + 0.5) / self._cells
        places = (shares * height).astype(int)[:, None] * width + (shares * width).astype(int)
        return images.reshape(rows, -1, channels).take(places.ravel(), axis=1)

    def _count_labels(self, spatial: Spatial, images: np.ndarray) -> np.ndarray:
        """[4, B]: a row's own boxes and joints in view, its mask's foreground and its flow."""
        rows, height, width, _ = images.shape
        boxes = joints = area = flow = np.zeros(rows)
        if spatial.pair:
            flow = np.asarray(spatial.pair.valid)[:, ::2, ::2].mean(axis=(1, 2))
        if spatial.objects is not None:
            corners, classes, _, points = (
                np.asarray(p)[:, : self._objects] for p in spatial.objects
            )
            frame = np.array([width, height])
            in_view = ((corners[..., :2] < frame) & (corners[..., 2:] > 0)).all(axis=-1)
            boxes = (in_view & (classes >= 0)).sum(axis=1)
            in_view = (abs(points[..., :2] - frame / 2) <= frame / 2 + 1e-3).all(axis=-1)
            joints = (in_view & (points[..., 2] > 0)).sum(axis=(1, 2))
        if "mask" in spatial.maps:
            unlabelled = {IGNORED, self._mask_fill}
            area = np.array(
                [_foreground(mask, unlabelled) for mask in np.asarray(spatial.maps["mask"])]
            )
        return np.stack([boxes, joints, area, flow])


def _spoilt(tones: np.ndarray, expected: np.ndarray, shown: np.ndarray) -> np.ndarray:
    """[3, B]: the shares that have turned white and black, and the contrast that is lost."""
    contrast = expected[2]
    blank = np.where(contrast < 1, 0, 1 - tones[2] / contrast.clip(1))
    return np.vstack([(tones[:2] - expected[:2]) * shown, blank])


def _foreground(mask: np.ndarray, unlabelled: set[int]) -> float:
    others = sum(np.count_nonzero(mask == value) for value in unlabelled if value > 0)
    return float(np.count_nonzero(mask > 0) - others) / mask.size


def _tones(pixels: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """[3, B]: the shares that are white and black, and the contrast, of what is not fill."""
    grey = pixels.astype(np.float32) @ _GREY
    total = weights.sum(axis=1).clip(1e-6)

    def mean(values: np.ndarray) -> np.ndarray:
        return np.vecdot(values, weights) / total

    # Unlike a standard deviation, this hardly feels a few cells of fill that the grid missed.
    contrast = mean(abs(grey - mean(grey)[:, None]))
    return np.stack([mean(grey >= _WHITE), mean(grey <= _BLACK), contrast])
