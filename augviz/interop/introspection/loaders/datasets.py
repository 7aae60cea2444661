"""PyTorch's and Hugging Face's datasets, with or without a DataLoader, and Keras's PyDataset."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any

from augviz.interop.introspection.kinds import is_a
from augviz.interop.introspection.loaders.base import Fetch, Filtered, Loader
from augviz.interop.introspection.outputs import collated_row, first_row

_MOST_STREAMED = 12
"""Each is reached by starting again and passing the ones before it."""


class Indexed(Loader):
    function_name = "__getitem__"

    def __init__(self, dataset: Any, loader: Any = None) -> None:
        self.dataset, self.loader = dataset, loader
        self.is_batched = is_a(dataset, "keras", "PyDataset")
        self.title = "Keras" if self.is_batched else "PyTorch"
        self.title = "Hugging Face" if is_a(dataset, "datasets") else self.title
        collate = getattr(loader, "collate_fn", None)
        is_plain = getattr(collate, "__module__", "").startswith("torch.utils.data")
        self._collate = (
            None if is_plain or getattr(loader, "batch_sampler", None) is None else collate
        )
        self.stacks_samples = is_plain and (loader.batch_size or 0) > 1
        self.roots = {"dataset": dataset, "collate_fn": self._collate}

    def __len__(self) -> int:
        return len(self.dataset)

    def fetch(self, fetch: Fetch) -> Any:
        with in_epoch(self.dataset, fetch.epoch):
            sample = self._sample(fetch)
        if self.is_batched:
            return first_row(sample)
        if self._collate:  # twice, since some mix or pair up a batch's rows
            return collated_row(sample, self._collate([copy.deepcopy(sample) for _ in range(2)]))
        return sample

    def _sample(self, fetch: Fetch) -> Any:
        return self.dataset[fetch.number]


class Streamed(Indexed):
    """A dataset that can only be gone through."""

    function_name = "__iter__"

    def __len__(self) -> int:
        return _MOST_STREAMED

    def _sample(self, fetch: Fetch) -> Any:
        # Its shuffle is held, so that an index always means one photo.
        fetch.generators.hold(0)
        samples = iter(self.dataset)
        with fetch.reading.paused():
            passed = len(list(islice(samples, fetch.number)))
        fetch.reading.after_first = lambda: fetch.generators.hold(fetch.seed)
        if passed < fetch.number or (sample := next(samples, None)) is None:
            raise Filtered
        return sample


@contextmanager
def in_epoch(dataset: Any, epoch: int) -> Iterator[None]:
    """A dataset that is told the epoch may take its draws from that."""
    tell = None if is_a(dataset, "datasets") else getattr(dataset, "set_epoch", None)
    earlier = getattr(dataset, "epoch", 0)
    if tell:
        tell(epoch)
    try:
        yield
    finally:
        if tell:
            tell(earlier if isinstance(earlier, int) else 0)
