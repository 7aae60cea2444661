"""Run a DataLoader's real workers on one sample, and see whether they repeat each other's draws."""

import sys
import warnings
from collections.abc import Collection as Set
from collections.abc import Iterator
from functools import cache
from itertools import islice, pairwise
from typing import Any

from augviz.interop.introspection.loaders.datasets import Indexed, Streamed, in_epoch
from augviz.interop.introspection.outputs import digest_of
from augviz.interop.introspection.reachable import reachable
from augviz.interop.introspection.seeding import Generators
from augviz.pipeline.received import Repeat

_FETCHES, _FEWEST_CHANGES = 24, 5
"""Two sequences that change at least `_FEWEST_CHANGES` times are not equal by chance."""
_OUTPUT = ""


def repeats_of(source: Indexed, index: int, telling: Set[str]) -> Iterator[Repeat]:
    """Yield each generator, or the output, that repeats between workers or between epochs.

    `telling` names the generators that the output depends on.
    """
    loader, is_streamed = source.loader, isinstance(source, Streamed)
    workers = min(loader.num_workers, 2)
    shared = ("worker_init_fn", "persistent_workers", "multiprocessing_context", "generator")
    with warnings.catch_warnings(action="ignore"):
        probe = sys.modules["torch.utils.data"].DataLoader(
            source.dataset,
            sampler=None if is_streamed else [index] * (workers * _FETCHES),
            num_workers=workers,
            collate_fn=_fingerprint,
            **{name: getattr(loader, name, None) for name in shared},
        )
        epochs = []
        for epoch in range(2):
            with in_epoch(source.dataset, epoch):
                epochs.append(list(islice(probe, workers * _FETCHES)))

    for name in (*telling, _OUTPUT):
        first, beside, later = (
            [marks.get(name) for own, marks in epochs[epoch] if own == worker]
            for epoch, worker in ((0, 0), (0, 1), (1, 0))
        )
        if sum(a != b for a, b in pairwise(first)) >= min(_FEWEST_CHANGES, max(len(first) - 1, 1)):
            # A stream's outputs follow its photos, so equal epochs are no fault.
            is_epochs = first == later and bool(name or not is_streamed)
            if first == beside or is_epochs:
                is_copied = is_streamed and not name
                yield Repeat(name, first == beside, is_epochs, is_copied)


def _fingerprint(batch: list[Any]) -> tuple[int, dict[str, int]]:
    """Return the worker's number, with digests of the sample and of each generator's state."""
    worker = sys.modules["torch.utils.data"].get_worker_info().id
    return worker, _workers_generators().digests() | {_OUTPUT: digest_of(batch[0])}


@cache
def _workers_generators() -> Generators:
    """Find the generators inside the worker, since a `worker_init_fn` may have replaced some."""
    return Generators(
        reachable({"dataset": sys.modules["torch.utils.data"].get_worker_info().dataset})
    )
