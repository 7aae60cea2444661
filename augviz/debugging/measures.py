"""Compute each flag's measure, by comparing outputs with their source images.

Fill does not count as white or black, but an output that is all fill is blank. A mixed output is
compared with the weighted mean of the sources in it.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from augviz.data.annotations.masks import IGNORED
from augviz.data.samples import Fitting, Instances, Sample
from augviz.debugging.class_confidence import ClassConfidence
from augviz.debugging.flags import FLAGS
from augviz.pipeline import Pipeline, Result
from augviz.sizes import Size, fit_layout

_MOST_CELLS, _FEWEST_CELLS = 32, 8
_BLACK, _WHITE = 15, 240
_CLEARLY = 0.2
_KINDS = ("boxes", "keypoints", "masks", "flow")
_GREY = np.array([0.299, 0.587, 0.114], np.float32)


class Measurements(NamedTuple):
    """The measurements of a batch of B outputs."""

    measures: np.ndarray
    """[B, flags]: each flag's measure. An optical flow pair gets that of its worse frame."""
    losses: np.ndarray
    """[B, 4]: the shares that are lost of the boxes, joints, mask foreground and valid flow."""
    is_b_worse: np.ndarray
    unmeasured: list[str]
    """The flags that cannot be measured on these outputs. Their measure is 0."""


class Measurer:
    """Measures the outputs that are made from some source images.

    It reads one pixel in each cell of a grid, which gives a share to within a few percent.
    """

    def __init__(
        self,
        pipeline: Pipeline,
        sources: Sequence[Sample],
        class_confidence: ClassConfidence | None = None,
    ) -> None:
        self._class_confidence = class_confidence
        self._confidence = (
            class_confidence.confidence_in_own(sources) if class_confidence else np.zeros(0)
        )
        shortest = min(min(each.size) for each in sources)
        self._cells = int(np.clip(shortest // 2, _FEWEST_CELLS, _MOST_CELLS))
        self._unlabelled = {IGNORED, pipeline.framing.mask_fill if pipeline.framing else IGNORED}
        self._shapes = np.array([each.image.shape for each in sources])
        self._own = np.array([len(o.classes) if (o := s.labels.objects) else 0 for s in sources])
        self._pixels = self._sampled([each.image for each in sources])
        everywhere = np.ones(self._pixels.shape[:2], np.float32)
        self._tones = _tones(self._pixels, everywhere)
        second = _second_frames(sources)
        self._tones_b = _tones(self._sampled(second), everywhere) if second else None
        self._labels = self._count_labels(sources, self._own, is_source=True)
        self._labels[:, [kind in pipeline.dropped for kind in _KINDS]] = -1
        self._covers, spreads = np.transpose(
            [_fitted(each.size, pipeline.framing) for each in sources]
        )
        areas = self._labels[:, 2:]
        self._labels[:, 2:] = np.where(areas < 0, areas, areas * spreads[:, None])

    def measure(self, result: Result, origins: np.ndarray) -> Measurements:
        """Measure a batch. `origins` gives the index of each row's source."""
        outputs, coverage = result.samples, result.coverage()
        pixels = self._sampled([each.image for each in outputs])
        cover = np.ones(pixels.shape[:2]) if coverage is None else self._sampled(coverage)[..., 0]
        shown, expected = cover.mean(axis=1), self._tones[:, origins]
        for rows, shares in result.mixes():
            expected = np.vecdot(expected[:, rows], shares)
        spoilt = _spoilt(_tones(pixels, cover), expected, shown)
        is_b_worse = np.zeros(len(outputs), bool)
        if (second := _second_frames(outputs)) and self._tones_b is not None:
            others = _spoilt(_tones(self._sampled(second), cover), self._tones_b[:, origins], shown)
            is_b_worse = (others - spoilt).max(axis=0) > _CLEARLY
            spoilt = np.maximum(spoilt, others)
        had, kept = self._labels[origins], self._count_labels(outputs, self._own[origins])
        losses = np.where((had > 0) & (kept >= 0), 1 - kept / had.clip(1e-9), 0)
        measures = {
            "mostly_fill": 1 - shown / self._covers[origins],
            **dict(zip(("blown_out", "crushed", "blank"), spoilt, strict=True)),
            "object_lost": losses.max(axis=1),
            "class_lost": (
                self._class_confidence.lost(result, self._confidence[origins])
                if self._class_confidence
                else 0 * shown
            ),
            "unchanged": self._unchanged(result, pixels, origins)
            * (losses[:, :2].max(axis=1) == 0),
        }
        unknown = {"mostly_fill": coverage is None, "object_lost": outputs[0].labels.is_empty}
        unknown["class_lost"] = self._class_confidence is None
        table = np.stack([measures[name] for name in FLAGS], axis=1).clip(0, 1)
        return Measurements(table, losses, is_b_worse, [name for name in unknown if unknown[name]])

    def _unchanged(self, result: Result, pixels: np.ndarray, origins: np.ndarray) -> np.ndarray:
        own = self._pixels[origins]
        is_same = np.maximum(pixels, own) - np.minimum(pixels, own) <= 1
        same = (is_same[..., 0] & is_same[..., 1] & is_same[..., 2]).mean(axis=1)
        shapes = np.array([each.image.shape for each in result.samples])
        if (is_resized := (shapes != self._shapes[origins]).any(axis=1)).any():
            fired = sum((draws.times for draws in result.draws().values()), np.zeros(len(same)))
            # Resized pixels always differ, so ask whether any step ran.
            same = np.where(is_resized, fired == 0, same)
        return same

    def _sampled(self, images: Sequence[np.ndarray]) -> np.ndarray:
        """[B, cells, channels]: the pixel at the centre of each grid cell."""
        lines = (each.reshape(each.shape[0] * each.shape[1], -1) for each in images)
        places = (_centres(*each.shape[:2], self._cells) for each in images)
        return np.stack([own.take(at, axis=0) for own, at in zip(lines, places, strict=True)])

    def _count_labels(
        self, samples: Sequence[Sample], own: np.ndarray, is_source: bool = False
    ) -> np.ndarray:
        """[B, 4]: the amount of each kind of label, as in `losses`, or -1 if the kind is absent.

        All objects of a source count, even those that were cropped away to fit the size.
        """
        counts = np.full((len(samples), 4), -1.0)
        if objects := [each.labels.objects for each in samples if each.labels.objects]:
            frames = None if is_source else np.array([each.size[::-1] for each in samples])
            counts[:, :2] = _in_view(Instances.stacked(objects), own, frames)
        for row, (_, mask, motion) in enumerate(each.labels for each in samples):
            if mask is not None:
                counts[row, 2] = _foreground(mask, self._unlabelled)
            if motion:
                counts[row, 3] = motion.valid[::2, ::2].mean()
        return counts


@lru_cache(maxsize=256)
def _centres(height: int, width: int, cells: int) -> np.ndarray:
    shares = (np.arange(cells) + 0.5) / cells
    return ((shares * height).astype(int)[:, None] * width + (shares * width).astype(int)).ravel()


def _fitted(size: Size, framing: Fitting | None) -> tuple[float, float]:
    """The share of the frame that a photo covers when no step runs, and the same if uncropped."""
    if framing is None:
        return 1, 1
    kept, scaled = fit_layout(size, framing.size, framing.fit)
    cover = scaled.area / framing.size.area
    return cover, cover * size.area / kept.area


def _second_frames(samples: Sequence[Sample]) -> list[np.ndarray]:
    return [each.labels.motion.image for each in samples if each.labels.motion]


def _in_view(objects: Instances, own: np.ndarray, frames: np.ndarray | None) -> np.ndarray:
    """[B, 2]: how many boxes and joints of each row's first `own` objects are in view.

    `frames` holds each row's width and height. If it is None, everything is in view.
    """
    corners, classes, _, _, points = objects
    is_own = np.arange(classes.shape[1]) < own[:, None]
    boxes, joints = classes >= 0, points[..., 2] > 0
    if frames is not None:
        boxes &= ((corners[..., :2] < frames[:, None]) & (corners[..., 2:] > 0)).all(axis=-1)
        halves = frames[:, None, None] / 2
        joints &= (abs(points[..., :2] - halves) <= halves + 1e-3).all(axis=-1)
    return np.column_stack(
        [(boxes * is_own).sum(axis=1), (joints.sum(axis=2) * is_own).sum(axis=1)]
    )


def _spoilt(tones: np.ndarray, expected: np.ndarray, shown: np.ndarray) -> np.ndarray:
    """[3, B]: the shares that have turned white and black, and the share of contrast lost."""
    contrast = expected[2]
    blank = np.where(contrast < 1, 0, 1 - tones[2] / contrast.clip(1))
    return np.vstack([(tones[:2] - expected[:2]) * shown, blank])


def _foreground(mask: np.ndarray, unlabelled: set[int]) -> float:
    others = sum(np.count_nonzero(mask == value) for value in unlabelled if value > 0)
    return float(np.count_nonzero(mask > 0) - others) / mask.size


def _tones(pixels: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """[3, B]: the share of white, the share of black and the contrast, with fill left out."""
    grey = pixels.astype(np.float32) @ _GREY
    total = weights.sum(axis=1).clip(1e-6)

    def mean(values: np.ndarray) -> np.ndarray:
        return np.vecdot(values, weights) / total

    # Unlike a standard deviation, this hardly changes if a few cells of fill slip in.
    contrast = mean(abs(grey - mean(grey)[:, None]))
    return np.stack([mean(grey >= _WHITE), mean(grey <= _BLACK), contrast])
