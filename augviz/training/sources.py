"""Trace the samples of a PyTorch dataset through `Subset` and `ConcatDataset` to their sources."""

from collections.abc import Iterator
from contextlib import suppress
from os import PathLike
from typing import Any

import numpy as np

from augviz.data.dataset import Dataset, contents_of
from augviz.errors import DataError
from augviz.policy import Policy
from augviz.policy.policy import changed
from augviz.training.feed.files import completed_by
from augviz.training.feed.selection import is_held_out, selected, validation_split
from augviz.training.losses import Losses


class Sources:
    """What is known of a dataset's samples without reading them. An index is one of its own."""

    def __init__(self, dataset: Any) -> None:
        self._dataset, self._sources = dataset, list[Any]()
        self._source_of, self._numbers = self._traced(dataset)

    @property
    def is_held_out(self) -> bool:
        """Whether all samples were picked from validation and test splits."""
        return all(
            isinstance(source, Dataset) and is_held_out(source, numbers.tolist())
            for source, _, numbers in self._each()
        )

    @property
    def has_opened(self) -> bool:
        """Whether any sample comes from `open_dataset`."""
        return any(isinstance(source, Dataset) for source in self._sources)

    @property
    def value_range(self) -> Any:
        """Black and white, if the sources state them."""
        stated = (getattr(_unwrapped(source), "value_range", None) for source in self._sources)
        return next((each for each in stated if each is not None), None)

    def selected(self, training: bool) -> np.ndarray:
        """The indices to train or to evaluate on."""
        is_taken = np.ones(len(self._numbers), bool)
        for source, is_own, numbers in self._each():
            if isinstance(source, Dataset):
                is_taken[is_own] = np.isin(numbers, selected(source, training, numbers.tolist()))
        return np.flatnonzero(is_taken)

    def validation_split(self) -> list[int]:
        """The indices of the dataset's own validation split, if training leaves one aside."""
        return validation_split(self._dataset) if isinstance(self._dataset, Dataset) else []

    def completed(self, policy: Policy) -> Policy:
        """The policy with what only the dataset knows, such as its number of classes."""
        first, *others = map(_unwrapped, self._sources)
        if any(_naming(other) != _naming(first) for other in others):
            return policy
        if isinstance(first, Dataset):
            return completed_by(first, policy)
        if policy.partners and not policy.num_classes and hasattr(first, "classes"):
            return changed(policy, num_classes=len(first.classes))
        return policy

    def keys(self) -> np.ndarray:
        """A number for each sample that looks random, and is the same in every run."""
        keys = np.zeros(len(self._numbers), np.int64)
        for place, (source, is_own, numbers) in enumerate(self._each()):
            if isinstance(source, Dataset):
                photos = contents_of(source).photos
                keys[is_own] = [photos[number].id for number in numbers]
            else:  # NumPy promises never to change the numbers of this generator
                drawn = np.random.RandomState(place).randint(2**62, size=len(source), dtype="i8")
                keys[is_own] = drawn[numbers]
        return keys

    def classes(self) -> np.ndarray:
        """Each sample's class, or -1 if its source lists none. torchvision calls them targets."""
        classes = np.full(len(self._numbers), -1)
        for source, is_own, numbers in self._each():
            own = source.labels if isinstance(source, Dataset) else getattr(source, "targets", ())
            with suppress(TypeError, ValueError):
                if (own := np.asarray(own)).shape == (len(source),) and own.dtype.kind in "iu":
                    classes[is_own] = own[numbers]
        return classes

    def file_name(self, index: int) -> str:
        """Empty if it is not known."""
        source, number = self._sources[self._source_of[index]], self._numbers[index]
        if isinstance(source, Dataset):
            return contents_of(source).photos[number].name
        with suppress(AttributeError, LookupError, TypeError):  # ImageFolder has (path, class)
            pair = source.samples[number]
            if isinstance(pair, tuple) and isinstance(pair[0], str | PathLike):
                return str(pair[0])
        return ""

    def losses(self, indices: np.ndarray) -> tuple[Losses, np.ndarray]:
        """The judge of damaged files among these samples, and its number for each of them."""
        source, numbers = (None, indices)
        if len(self._sources) == 1:
            source, numbers = self._sources[0], self._numbers[indices]
        return Losses(source, np.unique(numbers).tolist()), numbers

    def _each(self) -> Iterator[tuple[Any, np.ndarray, np.ndarray]]:
        """Each source, whether each sample is one of its own, and their numbers in it."""
        for place, source in enumerate(self._sources):
            is_own = self._source_of == place
            yield source, is_own, self._numbers[is_own]

    def _traced(self, dataset: Any) -> np.ndarray:
        """[2, N]: the place of each sample's source in `_sources`, and its number there."""
        from torch.utils.data import ConcatDataset, Subset

        count = len(dataset)
        if isinstance(dataset, ConcatDataset) and sum(map(len, dataset.datasets)) == count:
            return np.hstack([self._traced(each) for each in dataset.datasets])
        if isinstance(dataset, Subset) and hasattr(dataset.dataset, "__len__"):
            indices, length = np.asarray(dataset.indices), len(dataset.dataset)
            if indices.shape == (count,) and indices.dtype.kind in "iu":
                if ((indices >= -length) & (indices < length)).all():
                    return self._traced(dataset.dataset)[:, indices]
                if isinstance(dataset.dataset, Dataset):
                    raise DataError(f"The Subset has indices beyond its {length:,} samples.")
        if not any(dataset is source for source in self._sources):
            self._sources.append(dataset)
        place = next(place for place, source in enumerate(self._sources) if source is dataset)
        return np.stack([np.full(count, place), np.arange(count)])


def _unwrapped(source: Any) -> Any:
    """A user's own wrapper most often keeps its dataset under this name."""
    return getattr(source, "dataset", source)


def _naming(source: Any) -> list[Any]:
    if isinstance(source, Dataset):
        return [source.class_names, source.mask_names, source.flip_pairs]
    return list(getattr(source, "classes", ()))
