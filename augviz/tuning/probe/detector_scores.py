"""Measure what a policy does to a user's detector, by mAP, or to their segmenter, by mIoU."""

import io
from collections.abc import Mapping, Sequence
from contextlib import redirect_stdout
from typing import Any, NamedTuple

import numpy as np
import scipy
from pycocotools import mask as coco_mask
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from augviz.data.annotations.masks import IGNORED, resized
from augviz.data.loading.crowds import FIRST_CROWD
from augviz.data.metadata.index import LabelNames
from augviz.maths.confidence import UPPER_TAIL
from augviz.policy import Policy
from augviz.runtime.lazy import keras
from augviz.sizes import Size
from augviz.tuning.models.own_model import Model, sole_array
from augviz.tuning.probe.affinity import augmented
from augviz.tuning.probe.verdicts import Baseline, Kept, KeptShares, ProbeScores
from augviz.tuning.splits.splits import Split

BOXES, MASKS = "bounding_boxes", "segmentation_masks"
_GROUPS = 5
_LEAST_SKILL, _FAILS_BELOW = 0.03, 0.7


class _Scores(NamedTuple):
    by_class: np.ndarray
    """The scores [1 + groups, classes]: on all images, then with each group left out in turn.

    A class that is absent from those images has NaN.
    """
    by_image: np.ndarray


class DetectorScorer:
    """Measures how a policy changes a detector's mAP or a segmenter's mIoU on held-out images."""

    def __init__(self, model: Model, part: Split, naming: LabelNames) -> None:
        self._model = model
        outputs, _ = next(model(part.images[:1]))
        self._is_detector = sole_array(outputs) is None
        key, self._what = (BOXES, "objects") if self._is_detector else (MASKS, "pixels")
        if key not in part.spatial:
            kind = "boxes" if self._is_detector else "masks"
            raise model.refusal(f"seems to give {kind}, and the dataset has none")
        self._part = part._replace(spatial={key: part.spatial[key]})
        self._names = naming.classes if self._is_detector else naming.masks
        places = {name: number for number, name in enumerate(self._names)}
        order = model.given.classes
        self._labels = np.array([places.get(name, -1) for name in order] or range(len(self._names)))
        self._clean = self._scores(part.images, self._part.spatial)
        self._classes = np.flatnonzero(self._holds(self._part.spatial).any(axis=0))
        if not len(self._classes):
            raise model.refusal("has nothing to find in the held-out images")
        if (score := self.baseline.score) <= self._by_guessing + _LEAST_SKILL:
            raise model.refusal(
                f"reaches an {self.baseline.metric} of {score:.1%} on the clean images, which is "
                "no better than guessing. Check --model-range, --model-normalize and "
                "--model-classes, whose first line is for the label 0, such as background"
            )

    @property
    def baseline(self) -> Baseline:
        holds, scores = self._holds(self._part.spatial), self._clean.by_class[0]
        rows_of = {self._names[n]: np.flatnonzero(holds[:, n]).tolist() for n in self._classes}
        classes = [
            {"name": self._names[n], "images": int(holds[:, n].sum()), "accuracy": float(scores[n])}
            for n in self._classes
        ]
        return Baseline(
            "mAP" if self._is_detector else "mIoU", float(_mean(scores)), classes, rows_of
        )

    def __call__(self, policy: Policy) -> ProbeScores:
        examples = augmented(policy, self._part)
        before, after = self._clean, self._scores(np.asarray(examples["images"]), examples)
        own = [_kept(before.by_class[:, n], after.by_class[:, n]) for n in self._classes]
        overall = _kept(_mean(before.by_class), _mean(after.by_class)) or Kept(0, 0, 1)
        rows = np.flatnonzero(after.by_image < _FAILS_BELOW * before.by_image)
        failures = {
            int(row): f"{after.by_image[row]:.0%} of {self._what}, from {before.by_image[row]:.0%}"
            for row in rows
        }
        return ProbeScores(len(after.by_image), KeptShares(overall, own), None, failures)

    @property
    def _by_guessing(self) -> float:
        """The mIoU of predicting the commonest class for every pixel, or 0 for a detector."""
        if self._is_detector:
            return 0
        masks = self._part.spatial[MASKS]
        counts = np.bincount(masks[self._is_labelled(masks)])
        return float(counts.max() / counts.sum() / np.count_nonzero(counts))

    def _is_labelled(self, masks: np.ndarray) -> np.ndarray:
        return (
            (masks >= 0)
            & (masks < len(self._names))
            & ((masks != IGNORED) | (len(self._names) > IGNORED))
        )

    def _holds(self, labels: Mapping[str, Any]) -> np.ndarray:
        """Return booleans [images, classes] that say which classes each image contains."""
        rows = labels[BOXES]["labels"] if self._is_detector else labels[MASKS]
        return np.array([np.isin(np.arange(len(self._names)), np.unique(row)) for row in rows])

    def _scores(self, images: np.ndarray, labels: Mapping[str, Any]) -> _Scores:
        groups = np.arange(len(images)) % _GROUPS
        subsets = [np.flatnonzero(groups != left_out) for left_out in range(-1, _GROUPS)]
        if self._is_detector:
            found = [
                each
                for outputs, count in self._model(images)
                for each in self._detections(outputs, count)
            ]
            return _average_precisions(found, labels[BOXES], len(self._names), subsets)
        masks = np.asarray(labels[MASKS]).reshape(images.shape[:3])
        predicted = (
            each for outputs, count in self._model(images) for each in self._masks(outputs)[:count]
        )
        tables = np.array([self._confusion(*pair) for pair in zip(masks, predicted, strict=True)])
        sums = np.array([tables[rows].sum(axis=0) for rows in subsets])
        hits, truths = np.diagonal(sums, axis1=1, axis2=2)[:, :-1], sums.sum(axis=2)[:, :-1]
        unions = truths + sums.sum(axis=1)[:, :-1] - hits
        right = np.trace(tables, axis1=1, axis2=2) / tables.sum(axis=(1, 2)).clip(1)
        return _Scores(np.where(truths > 0, hits / unions.clip(1), np.nan), right)

    def _confusion(self, truth: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        """Return one image's confusion matrix. The last column is for classes the dataset lacks."""
        count, predicted = len(self._names) + 1, resized(predicted, Size(*truth.shape))
        where, metric = self._is_labelled(truth), keras.metrics.MeanIoU(count, dtype="float64")
        if not where.any():
            return np.zeros((count, count))
        metric.update_state(truth[where], predicted[where] % count)
        return np.asarray(metric.total_cm)

    def _masks(self, outputs: Any) -> np.ndarray:
        scores, count = sole_array(outputs), len(self._labels)
        assert scores is not None
        if scores.ndim == 4 and 1 in (scores.shape[1], scores.shape[3]) and count == 2:
            cut = 0.5 * (scores.min() >= 0 and scores.max() <= 1)
            scores = scores.squeeze(1 if scores.shape[1] == 1 else 3) > cut
        elif scores.ndim == 4 and (self._model.given.classes == () or count in scores.shape[1::2]):
            scores = scores.argmax(axis=3 if scores.shape[3] <= scores.shape[1] else 1)
        if scores.ndim != 3:
            raise self._model.refusal(
                f"gives {list(scores.shape[1:])} for an image, and must give a class or {count} "
                "scores for each pixel"
            )
        return self._in_dataset(scores.astype(int))

    def _detections(self, outputs: Any, count: int) -> list[np.ndarray]:
        """Return an array [N, 6] for each image: left, top, right, bottom, score and class."""
        try:
            if isinstance(outputs, Mapping):
                outputs = [
                    {key: part[row] for key, part in outputs.items()} for row in range(count)
                ]
            return [self._rows(each) for each in outputs[:count]]
        except (KeyError, IndexError, TypeError, ValueError, AttributeError, StopIteration):
            raise self._model.refusal(
                "must give 'boxes', 'scores' and 'labels' for each image, or an array of masks"
            ) from None

    def _rows(self, found: Mapping[str, np.ndarray]) -> np.ndarray:
        # TensorFlow's Object Detection API gives relative boxes with y first, and classes from 1.
        if "detection_boxes" in found:
            boxes = found["detection_boxes"][:, [1, 0, 3, 2]] * np.tile(self._model.size[::-1], 2)
            scores, labels = found["detection_scores"], found["detection_classes"] - 1
        else:
            boxes, scores = (
                found["boxes"],
                next(found[k] for k in ("scores", "confidence") if k in found),
            )
            labels = next(found[key] for key in ("labels", "classes") if key in found)
        return np.column_stack([boxes.reshape(-1, 4), scores, self._in_dataset(labels.astype(int))])

    def _in_dataset(self, labels: np.ndarray) -> np.ndarray:
        is_known = (labels >= 0) & (labels < len(self._labels))
        return np.where(is_known, self._labels[labels * is_known], -1)


def _average_precisions(
    found: list[np.ndarray], truth: Mapping[str, Any], classes: int, subsets: Sequence[np.ndarray]
) -> _Scores:
    """Return COCO's AP, averaged over IoU 0.5 to 0.95. Detections inside a crowd are ignored."""
    boxes, labels = np.asarray(truth["boxes"], np.float64), np.asarray(truth["labels"])
    real = [
        np.column_stack([b, 1 + 0 * own, own])[own >= 0]
        for b, own in zip(boxes, labels, strict=True)
    ]
    by_class = []
    with redirect_stdout(io.StringIO()):
        evaluation = COCOeval(_as_coco(real, classes), _as_coco(found, classes), "bbox")
        evaluation.params.areaRng, evaluation.params.maxDets = [[0, 1e10]], [100]
        evaluation.evaluate()
        whole = evaluation.evalImgs
        for rows in subsets:
            wanted = set(rows.tolist())
            evaluation.evalImgs = [e if e and e["image_id"] in wanted else None for e in whole]
            evaluation.accumulate()
            by_class.append(evaluation.eval["precision"][..., 0, 0].mean(axis=(0, 1)))
    objects = (rows[rows[:, 5] < FIRST_CROWD] for rows in real)
    recalls = [_recall(*pair) for pair in zip(objects, found, strict=True)]
    return _Scores(np.where(np.array(by_class) < 0, np.nan, by_class), np.array(recalls))


def _recall(real: np.ndarray, found: np.ndarray) -> float:
    if not len(real) or not len(found):
        return float(not len(real))
    overlaps = coco_mask.iou(_with_sides(real), _with_sides(found), [0] * len(found))
    return float(((overlaps >= 0.5) & (real[:, 5:] == found[:, 5])).any(axis=1).mean())


def _with_sides(rows: np.ndarray) -> np.ndarray:
    return np.hstack([rows[:, :2], rows[:, 2:4] - rows[:, :2]]).astype(np.float64)


def _as_coco(images: list[np.ndarray], classes: int) -> COCO:
    annotations = [
        {"image_id": id, "bbox": box, "area": box[2] * box[3], "score": score}
        | {"category_id": int(label) - FIRST_CROWD * is_crowd, "iscrowd": int(is_crowd)}
        for id, rows in enumerate(images)
        for box, (score, label) in zip(_with_sides(rows).tolist(), rows[:, 4:], strict=True)
        for is_crowd in [bool(label >= FIRST_CROWD)]
    ]
    coco = COCO()
    coco.dataset = {
        "images": [{"id": id} for id in range(len(images))],
        "categories": [{"id": id} for id in range(classes)],
        "annotations": [each | {"id": id} for id, each in enumerate(annotations, start=1)],
    }
    coco.createIndex()
    return coco


def _mean(by_class: np.ndarray) -> np.ndarray:
    return np.nansum(by_class, axis=-1) / np.isfinite(by_class).sum(axis=-1).clip(1)


def _kept(before: np.ndarray, after: np.ndarray) -> Kept | None:
    """Return the share of the score kept, with a jackknife interval over the groups of images."""
    if not before[0] > 0 or np.isnan(after[0]):
        return None
    share, *others = (np.nan_to_num(after) / np.where(before > 0, before, np.inf)).tolist()
    reach = scipy.special.stdtrit(_GROUPS - 1, UPPER_TAIL) * np.sqrt((_GROUPS - 1) * np.var(others))
    return Kept(share, max(0, share - reach), share + reach)
