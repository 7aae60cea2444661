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
from augviz.interop.augmentations import Augmentation
from augviz.policy import Policy
from augviz.runtime.environment import CORES
from augviz.timing.measure import interleaved
from augviz.timing.report import Report

_MOST_PHOTOS, _MOST_BATCHES = 256, 1024
_SECONDS = 5
"""The length of the timed pass. It is long enough that the feed's start-up hardly counts."""


def with_feed(
    report: Report,
    subject: Augmentation,
    collection: Collection,
    interrupted: Callable[[float], bool] = lambda progress: False,
) -> Report:
    """Add the measured rate of `augment_dataset` to a report on a policy that runs on a CPU.

    The feed fuses the steps, decodes only what a crop reads and overlaps its stages, so it can be
    several times as fast as the sum of the report's parts suggests.
    """
    if not isinstance(subject, Policy) or report.is_on_gpu:
        return report
    rate = report.delivered
    # small enough that every core gets batches
    rows = int(np.clip(rate / (2 * CORES), 1, report.batch_size))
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
            feed = augviz.augment_dataset(  # this is the first use that imports TensorFlow
                Dataset(collection, photos),
                subject,
                batch_size=rows,
                seed=0,
                training=True,
                backend=report.backend,
            )
            passes = feed.take(1), feed  # the first pass only warms up
            _, seconds = interleaved([lambda turn: sum(1 for _ in passes[turn])], 1, interrupted)
    # training refuses some cases that a preview allows, such as mixed sizes without a `size`
    except (DataError, PolicyError):
        return report
    return replace(report, feed_per_second=round(count / seconds.item(), 1))
