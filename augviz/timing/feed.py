"""Time the feed that training would use, from the files to its batches."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from itertools import cycle, islice

import numpy as np

from augviz.data.collection import Collection
from augviz.data.dataset import Dataset
from augviz.environment import CORES
from augviz.errors import DataError, PolicyError
from augviz.interop.subjects import Subject
from augviz.policy import Policy
from augviz.timing.measure import interleaved
from augviz.timing.report import Report
from augviz.training.dataset import augment_dataset

_MOST_PHOTOS, _MOST_BATCHES, _PASSES = 256, 256, 3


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
    if not isinstance(subject, Policy) or not report.device.startswith("CPU"):
        return report
    # A pass takes about a second, and gives every core a few batches.
    rate = report.delivered
    rows = int(np.clip(rate / (2 * CORES), 1, report.batch_size))
    count = rows * int(np.clip(rate / rows, 2 * CORES, _MOST_BATCHES))
    first = collection.shuffled(0)[0]
    alike = (
        photo
        for photo in collection.shuffled(0)
        if photo.split == first.split and bool(photo.class_name) == bool(first.class_name)
    )
    photos = list(islice(cycle(islice(alike, _MOST_PHOTOS)), count))
    try:
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            feed = augment_dataset(Dataset(collection, photos), subject, batch_size=rows, seed=0)
            seconds = interleaved([lambda _: sum(1 for _ in feed)], _PASSES, interrupted)[1]
    except (DataError, PolicyError):  # a preview is more lenient, as with no size for mixed photos
        return report
    return replace(report, feed_per_second=round(count / float(np.median(seconds)), 1))
