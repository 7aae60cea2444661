"""Time the feed that training would use, from the files to its batches."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from itertools import cycle, islice

import numpy as np

import augviz
from augviz.data.collection import Collection
from augviz.data.dataset import Dataset
from augviz.errors import DataError, PolicyError
from augviz.interop.subjects import Subject
from augviz.policy import Policy
from augviz.runtime.environment import CORES
from augviz.timing.measure import interleaved
from augviz.timing.report import Report

_MOST_PHOTOS, _MOST_BATCHES = 256, 1024
_SECONDS = 5
"""Of the pass that is timed, beside which its start counts for little."""


def with_feed(
    report: Report,
    subject: Subject,
    collection: Collection,
    interrupted: Callable[[float], bool] = lambda progress: False,
) -> Report:
    """The report with the rate of `augment_dataset`, where that is what would run.

    The feed fuses the steps, decodes only what a crop reads and overlaps its stages, so it can be
    several times as fast as the report's parts add up to.
    """
    if not isinstance(subject, Policy) or report.is_on_gpu:
        return report
    rate = report.delivered
    rows = int(np.clip(rate / (2 * CORES), 1, report.batch_size))  # so that every core gets batches
    count = rows * int(np.clip(_SECONDS * rate / rows, 2 * CORES, _MOST_BATCHES))
    first = collection.shuffled(0)[0]
    alike = (
        photo
        for photo in collection.shuffled(0)
        if photo.split == first.split and bool(photo.class_name) == bool(first.class_name)
    )
    photos = list(islice(cycle(islice(alike, _MOST_PHOTOS)), count))
    try:
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            feed = augviz.augment_dataset(  # only now is TensorFlow imported
                Dataset(collection, photos),
                subject,
                batch_size=rows,
                seed=0,
                training=True,
                backend=report.backend,
            )
            passes = feed.take(1), feed  # the first warms up
            _, seconds = interleaved([lambda turn: sum(1 for _ in passes[turn])], 1, interrupted)
    except (DataError, PolicyError):  # a preview is more lenient, as with no size for mixed photos
        return report
    return replace(report, feed_per_second=round(count / seconds.item(), 1))
