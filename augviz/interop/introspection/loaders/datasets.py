"""Fetch samples from PyTorch and Hugging Face datasets, DataLoaders and Keras's PyDataset."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any

from augviz.interop.introspection.kinds import is_a
from augviz.interop.introspection.loaders.base import Fetch, Filtered, Loader
from augviz.interop.introspection.outputs import collated_row, first_row

_MOST_STREAMED = 12
"""This is small because reaching a sample of a stream means reading all those before it."""


class Indexed(Loader):
    """A dataset that is read by index, with the `collate_fn` of its DataLoader, if any."""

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
        if self._collate:  # two copies, since some collate functions mix or pair rows
            return collated_row(sample, self._collate([copy.deepcopy(sample) for _ in range(2)]))
        return sample

    def _sample(self, fetch: Fetch) -> Any:
        return self.dataset[fetch.number]


class Streamed(Indexed):
    """A dataset that can only be iterated over."""

    function_name = "__iter__"

    def __len__(self) -> int:
        return _MOST_STREAMED

    def _sample(self, fetch: Fetch) -> Any:
        # A fixed seed fixes the shuffle, so that an index always means the same photo.
        fetch.generators.reseed(0)
        samples = iter(self.dataset)
        with fetch.reading.paused():
            passed = len(list(islice(samples, fetch.number)))
        fetch.reading.after_first = lambda: fetch.generators.reseed(fetch.seed)
        if passed < fetch.number or (sample := next(samples, None)) is None:
            raise Filtered
        return sample


@contextmanager
def in_epoch(dataset: Any, epoch: int) -> Iterator[None]:
    """Call the dataset's `set_epoch` for this block, since its draws may depend on the epoch."""
    tell = None if is_a(dataset, "datasets") else getattr(dataset, "set_epoch", None)
    earlier = getattr(dataset, "epoch", 0)
    if tell:
        tell(epoch)
    try:
        yield
    finally:
        if tell:
            tell(earlier if isinstance(earlier, int) else 0)
