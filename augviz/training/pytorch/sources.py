"""Trace the samples of a PyTorch dataset through `Subset` and `ConcatDataset` to their sources."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from os import PathLike
from typing import Any

import numpy as np

from augviz.data import selection
from augviz.data.bit_depth import ValueRange
from augviz.data.dataset import Dataset, contents_of, is_held_out
from augviz.data.label_placement import painted_names
from augviz.data.metadata.conventions import flip_pairs
from augviz.errors import DataError
from augviz.policy import Policy
from augviz.policy.labels import with_flip_pairs
from augviz.policy.policy import changed
from augviz.training.damaged_files import DamagedFiles
from augviz.training.defaults import completed_by
from augviz.training.pytorch.joining import (
    class_names_of,
    coco_categories,
    disagreement,
    refuse_disagreement,
)
from augviz.training.pytorch.samples import tasks
from augviz.training.pytorch.samples.reader import LEVELS, SampleInfo

_DEEPEST_WRAPPER, _MOST_HELD = 4, 64
_FILE_LISTS = ("samples", "_samples", "images", "_images", "_image_files")
"""The attributes in which torchvision's datasets list paths, or (path, class) pairs."""


class SampleSources:
    """What is known about a dataset's samples without reading them.

    A source is an underlying dataset. An index counts in the outer dataset, and a number in a
    source.
    """

    def __init__(self, dataset: Any, depth: int = 0) -> None:
        """`depth` counts the user's own wrappers around this dataset, which cannot be traced."""
        self._dataset, self._sources, self._depth = dataset, list[Any](), depth
        self._source_of, self._numbers = self._traced(dataset)

    @property
    def is_held_out(self) -> bool:
        """Whether all samples were picked from validation and test splits."""

        def is_so(source: Any, numbers: np.ndarray) -> bool:
            if isinstance(source, Dataset):
                return is_held_out(source, numbers.tolist())
            within = self._within(source)
            return all(each.is_held_out for each in within) if within else _is_for_testing(source)

        return all(is_so(source, numbers) for source, _, numbers in self._each())

    def refuse_joining(self, *others: "SampleSources") -> None:
        """Raise `DataError` if these sources and those of the `others` cannot be joined."""
        refuse_disagreement([source for each in (self, *others) for source in each._sources])

    def known(self, value_range: ValueRange | None) -> list[SampleInfo]:
        """What each source knows of its samples. The user's `value_range` overrides a source's."""
        are_opened = [isinstance(source, Dataset) for source in self._sources]
        if all(are_opened) and value_range not in (None, LEVELS):
            raise DataError(
                "The images of open_dataset already run from 0 to 255. To choose their black and "
                "white, give 'value_range' to open_dataset."
            )
        stated = [getattr(_unwrapped(source), "value_range", None) for source in self._sources]
        return [
            SampleInfo(LEVELS if is_opened else value_range or own, self._first_class(source))
            for source, own, is_opened in zip(self._sources, stated, are_opened, strict=True)
        ]

    def place_of(self, index: int) -> int:
        """The position of the sample's source in the list that `known` returns."""
        return int(self._source_of[index])

    def image_id(self, index: int) -> int:
        """The id that a `CocoDetection` has for the sample, or else its index."""
        source = self._sources[self._source_of[index]]
        is_coco = coco_categories(source) and hasattr(source, "ids")
        return source.ids[self._numbers[index]] if is_coco else index

    def class_names(self, task: str | None) -> list[str]:
        """The class names, indexed by the samples' labels. Empty if the sources list none."""
        source = self._source_with_all_classes()
        if task == tasks.SEGMENTATION:
            return source.mask_names if isinstance(source, Dataset) else []
        names, is_coco = class_names_of(source), bool(coco_categories(source))
        if (
            names
            and (is_coco or task in tasks.OF_OBJECTS)
            and (self._first_class(source) or is_coco)
        ):
            return ["background", *names[1 - (self._first_class(source) or 0) :]]
        return names

    def selected(self, training: bool) -> np.ndarray:
        """The indices to train or to evaluate on."""
        is_taken = np.ones(len(self._numbers), bool)
        for source, is_own, numbers in self._each():
            if isinstance(source, Dataset):
                chosen = selection.selected(contents_of(source), training, numbers.tolist())
                is_taken[is_own] = np.isin(numbers, chosen)
            elif mixed := self._mixed_within(source):
                title = contents_of(mixed).collection.title
                raise DataError(
                    f"Your {type(source).__name__} holds the dataset {title}, "
                    f"which has the splits {', '.join(mixed.splits)}, and it hides which of them "
                    "a sample is from. Open it with one split, as in open_dataset(path, "
                    "split='train'). If your class picks the images itself, use split='all'."
                )
        return np.flatnonzero(is_taken)

    def validation_split(self) -> list[int]:
        """The indices of the dataset's own validation split, if training leaves one aside."""
        is_opened = isinstance(self._dataset, Dataset)
        return selection.validation_split(contents_of(self._dataset)) if is_opened else []

    def completed(self, policy: Policy) -> Policy:
        """Add what the policy needs from the dataset, such as its number of classes."""
        if isinstance(source := self._source_with_all_classes(), Dataset):
            return completed_by(source, policy)
        if categories := coco_categories(source):
            joints = max((each.get("keypoints") or () for each in categories.values()), key=len)
            return with_flip_pairs(policy, flip_pairs(joints))
        if policy.partners and not policy.num_classes and hasattr(source, "classes"):
            return changed(policy, num_classes=len(source.classes))
        return policy

    def keys(self) -> np.ndarray:
        """A number for each sample that looks random, and is the same in every run."""
        keys = np.zeros(len(self._numbers), np.int64)
        for place, (source, is_own, numbers) in enumerate(self._each()):
            if isinstance(source, Dataset):
                photos = contents_of(source).photos
                keys[is_own] = [photos[number].id for number in numbers]
            else:  # NumPy promises never to change the numbers of this generator.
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
        """The sample's file name, or "" if it is not known."""
        source, number = self._sources[self._source_of[index]], self._numbers[index]
        if isinstance(source, Dataset):
            return contents_of(source).photos[number].name
        with suppress(AttributeError, LookupError, TypeError):
            return str(source.coco.imgs[source.ids[number]]["file_name"])
        for name in _FILE_LISTS:
            with suppress(AttributeError, LookupError, TypeError):
                entry = getattr(source, name)[number]
                path = entry[0] if isinstance(entry, tuple) else entry
                if isinstance(path, str | PathLike):
                    return str(path)
        return ""

    def damaged_files(self, indices: np.ndarray) -> tuple[DamagedFiles, np.ndarray]:
        """Make a counter of damaged files for these samples, and give their numbers in it."""
        source, numbers = (None, indices)
        if len(self._sources) == 1:
            source, numbers = self._sources[0], self._numbers[indices]
        return DamagedFiles(source, np.unique(numbers).tolist()), numbers

    def _source_with_all_classes(self) -> Any:
        """The source whose classes cover those of all others, if there is one."""
        sources = list(map(_unwrapped, self._sources))
        if len({bool(class_names_of(each)) for each in sources}) > 1 or disagreement(sources):
            return None
        return max(
            sources, key=lambda s: (len(class_names_of(s)), len(getattr(s, "mask_names", ())))
        )

    def _first_class(self, source: Any) -> int | None:
        if isinstance(source, Dataset):
            return len(painted_names(source.class_names)) - len(source.class_names)
        if not coco_categories(source):
            return None
        # A file may list a category 0 that no object has, as Roboflow's do.
        files = (each.coco for each in self._sources if coco_categories(each))
        return int(any(each.catToImgs.get(0) for each in files))

    def _within(self, source: Any) -> list["SampleSources"]:
        held = _held_by(source) if self._depth < _DEEPEST_WRAPPER else []
        return [SampleSources(each, self._depth + 1) for each in held]

    def _mixed_within(self, wrapper: Any) -> Dataset | None:
        """Find a dataset inside the wrapper that mixes held-out images with others."""
        for within in self._within(wrapper):
            for source, _, numbers in within._each():
                if not isinstance(source, Dataset):
                    if mixed := within._mixed_within(source):
                        return mixed
                elif selection.mixes_splits(contents_of(source), numbers.tolist()):
                    return source
        return None

    def _each(self) -> Iterator[tuple[Any, np.ndarray, np.ndarray]]:
        """Yield each source, a mask of the samples that come from it, and their numbers in it."""
        for place, source in enumerate(self._sources):
            is_own = self._source_of == place
            yield source, is_own, self._numbers[is_own]

    def _traced(self, dataset: Any) -> np.ndarray:
        """[2, N]: the position of each sample's source in `_sources`, and its number there."""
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
    """The dataset inside a user's wrapper, which most often keeps it as `dataset`."""
    return getattr(source, "dataset", source)


def _held_by(wrapper: Any) -> list[Any]:
    """The datasets among a wrapper's attributes, whether alone or in short lists."""
    import torch

    def items(value: Any) -> Sequence[Any]:
        return value if isinstance(value, list | tuple) and len(value) <= _MOST_HELD else [value]

    kinds = Dataset, torch.utils.data.Dataset
    values = (each for value in getattr(wrapper, "__dict__", {}).values() for each in items(value))
    held = [each for each in values if isinstance(each, kinds) or each is _unwrapped(wrapper)]
    return [each for each in held if each is not wrapper and hasattr(each, "__len__")]


def _is_for_testing(source: Any) -> bool:
    """Whether this is a validation or test split of one of torchvision's own datasets.

    Other classes are not trusted, since their `train=False` may mean something else.
    """
    if not type(source).__module__.startswith("torchvision."):
        return False
    for name in ("split", "_split", "image_set"):
        if isinstance(split := getattr(source, name, None), str) and selection.names_held_out(
            split
        ):
            return True
    if isinstance(is_training := getattr(source, "train", None), bool):
        return not is_training
    root = getattr(source, "root", "")
    is_of_images = type(source).__name__ in ("ImageFolder", "DatasetFolder", "CocoDetection")
    return bool(is_of_images and root) and selection.lies_beside_training(root)
