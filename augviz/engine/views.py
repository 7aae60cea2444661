"""Make several views of each sample: augment the batch once per view, and join the results."""

import sys
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from augviz.maths import xp
from augviz.maths.xp import Array

LATER_VIEWS = "augviz_later_views"
"""The key under which a loader passes the resized pixels of every view after the first."""

Batch = dict[str, Any]


def view_epochs(epoch: Any, count: int) -> list[Any]:
    """Return the epoch that each view draws with. Any view can thus be reproduced as an epoch."""
    epoch = np.asarray(epoch) if isinstance(epoch, list | tuple) else epoch
    return [epoch * count + view for view in range(count)] if count > 1 else [epoch]


def in_views(
    batch: Batch, epoch: Array, count: int, augment: Callable[[Batch, Array], Batch]
) -> Batch:
    batch = dict(batch)
    resized: list[Batch] = [{}, *batch.pop(LATER_VIEWS, [{}] * (count - 1))]
    results = [
        augment(batch | own, at) for own, at in zip(resized, view_epochs(epoch, count), strict=True)
    ]
    for result in results:
        if replay := result.get("replay"):
            replay["epoch"] = replay["epoch"] + 0 * replay["ids"]
    return _joined(results, results[0]["images"].shape[0])


def _joined(parts: list[Any], rows: int | None) -> Any:
    """Concatenate the views' results. A value without a row for each image is kept only once."""
    first = parts[0]
    if isinstance(first, Mapping):
        return {key: _joined([part[key] for part in parts], rows) for key in first}
    if isinstance(first, list | tuple) and len(first) == rows:
        return [each for part in parts for each in part]
    sides = tuple(getattr(first, "shape", ()))
    if not sides or (None not in (sides[0], rows) and sides[0] != rows):
        return first
    return sys.modules["torch"].cat(parts) if hasattr(first, "detach") else xp.concatenate(parts)
