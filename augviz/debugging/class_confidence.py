"""Measure the flag class_lost, by asking a classifier whether outputs still show their class."""

from collections.abc import Iterable, Sequence
from typing import Any, Protocol

import numpy as np
import scipy

from augviz.data.metadata.index import Photo
from augviz.data.samples import Fitting, Sample
from augviz.pipeline import Result
from augviz.sizes import Size

_PRESENT = 0.25


class Classifier(Protocol):
    @property
    def size(self) -> Size: ...

    @property
    def class_names(self) -> list[str]: ...

    def __call__(self, images: np.ndarray) -> Any:
        """Classify a batch. The result has an attribute `logits`."""


class ClassConfidence:
    """Measures how much confidence in the true class a judge loses under augmentation."""

    def __init__(self, name: str, judge: Classifier, photos: Iterable[Photo]) -> None:
        self.name, self._judge, self._fitting = name, judge, Fitting(judge.size)
        places = {name: number for number, name in enumerate(judge.class_names)}
        self._labels = {photo.name: places.get(photo.class_name, -1) for photo in photos}
        # The label -1, for no class, picks the last row, which is all 0.
        self._one_hot = np.eye(len(places) + 1, len(places))

    def confidence_in_own(self, sources: Sequence[Sample]) -> np.ndarray:
        """The confidence in each photo's own class. A misclassified photo has none to lose."""
        chances, own = self._chances(sources), self._classes(sources)
        return np.where(np.vecdot(chances, own) >= chances.max(axis=1), chances.max(axis=1), 0)

    def lost(self, result: Result, before: np.ndarray) -> np.ndarray:
        """The share of the confidence `before` that is lost. Any class in a mix counts as right."""
        classes = self._classes(result.samples)
        for rows, shares in result.mixes():
            classes = np.einsum("bpc,bp->bc", classes[rows], shares)
        is_present = classes >= _PRESENT * classes.max(axis=1, keepdims=True)
        after = np.vecdot(self._chances(result.samples), is_present)
        return np.where(before > 0, 1 - after / before.clip(1e-9), 0)

    def _classes(self, samples: Sequence[Sample]) -> np.ndarray:
        return self._one_hot[[self._labels.get(sample.name, -1) for sample in samples]]

    def _chances(self, samples: Sequence[Sample]) -> np.ndarray:
        images = np.stack([Sample(each.image).fitted(self._fitting).image for each in samples])
        return scipy.special.softmax(self._judge(images).logits, axis=1)
