"""Find the steps that made no difference that a viewer could see."""

from collections.abc import Sequence

import numpy as np

from augviz.data.samples import Sample
from augviz.pipeline.protocol import Pipeline, Result

_FAINT_LEVELS = 4
"""A change is visible if pixel values differ by this much on average."""
_PLAIN_LEVELS, _SMALL_SHARE = 40, 0.002
"""A change is also visible if it exceeds this many pixel values on this share of the picture."""


def unseen_steps(
    pipeline: Pipeline, batch: Sequence[Sample], result: Result, seed: int, step: int, row: int
) -> set[str]:
    """Return the keys of the steps after which the row's picture looks as it did before."""
    keys = [trace.key for trace in result.trace(row) if trace.fired]
    runs = (pipeline.run(batch, seed, training_step=step, upto=key) for key in ("", *keys))
    pictures = [run.samples[row].image for run in runs]
    pairs = zip(keys, pictures, pictures[1:], strict=False)
    return {key for key, before, after in pairs if _look_alike(before, after)}


def _look_alike(one: np.ndarray, other: np.ndarray) -> bool:
    if one.shape != other.shape:
        return False
    change = np.abs(one.astype(np.float32) - other)
    return bool(change.mean() < _FAINT_LEVELS and np.mean(change > _PLAIN_LEVELS) < _SMALL_SHARE)
