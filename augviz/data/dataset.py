"""`open_dataset`: a dataset's examples in the form that `apply` takes."""

import logging
import operator
import warnings
from collections.abc import Iterator, Sequence
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from augviz.data.collection import Collection
from augviz.data.files import UnreadableError
from augviz.data.index import Photo
from augviz.data.layouts.conventions import split_named
from augviz.data.opening import open_path
from augviz.data.options import Options
from augviz.data.samples import Sample
from augviz.errors import DataError, unknown


def open_dataset(
    path: str | PathLike[str],
    *,
    images: str | PathLike[str] | None = None,
    split: str | None = None,
    layout: str | None = None,
    value_range: Sequence[float] | None = None,
    label_frame: str = "upright",
) -> "Dataset":
    """Index a dataset as it lies on disk. Images are decoded when they are asked for.

    Args:
        path: An image, a folder, a zip archive, a NumPy file or an annotation file.
        images: The folder of the images, if they do not lie in or below the annotations' own.
        split: Keep only the images of one split, such as "train", "val" or "test".
            With "all", `augment_dataset` takes every split, and not only the training one.
        layout: Such as "coco" or "classes". By default it is recognised.
        value_range: Black and white of 16-bit and float images. By default each image's own.
        label_frame: Whether labels were drawn on the "upright" photo or on the "stored" one, for
            photos with an EXIF turn whose size cannot tell.

    Raises:
        DataError: Nothing there can be read, or it is past a limit.
    """
    options = Options(layout, value_range, label_frame)  # type: ignore[arg-type]
    return Dataset(Path(path), None if images is None else Path(images), options, split)


class Dataset:
    """A sequence of dicts, with `apply`'s keys and no batch axis."""

    def __init__(
        self, path: Path, images: Path | None, options: Options, split: str | None
    ) -> None:
        self._arguments = path.absolute(), images and images.absolute(), options, split
        self._collection = collection = open_path(path, images, options)
        if split and split not in self.splits:
            split = split_named(split) or split
        # This list stays as it is, so that numbers keep their meaning.
        self._photos = [photo for photo in collection.photos if split in (None, "all", photo.split)]
        if not self._photos:
            splits = self.splits or ["none"]
            raise DataError(f"{collection.title} has an {unknown('split', split, splits)}")
        for notice in collection.index.notices:
            logging.getLogger("augviz").warning("%s: %s", collection.title, notice)
        is_classified = any(photo.class_name for photo in collection.photos)
        names = collection.class_names if is_classified else []
        self._labels = {name: number for number, name in enumerate(names)}
        self._told: set[str] = set()
        self._warn_of_doubts()

    @property
    def class_names(self) -> list[str]:
        """The name of each class index."""
        return self._collection.class_names

    @property
    def labels(self) -> list[int]:
        """Each image's class index, which is -1 if it has none."""
        return [self._labels.get(photo.class_name, -1) for photo in self._photos]

    @property
    def splits(self) -> list[str]:
        """Those that its files have, whichever one was opened."""
        return sorted({photo.split for photo in self._collection.photos} - {""})

    @property
    def flip_pairs(self) -> list[list[int]]:
        """The keypoints that a mirror should swap, for a policy's key of that name."""
        return [list(pair) for pair in self._collection.index.joints.flip_pairs]

    @property
    def skipped(self) -> dict[str, str]:
        """Each file that was left out, with the reason."""
        return dict(self._collection.skipped)

    def __len__(self) -> int:
        return len(self._photos)

    def __getitem__(self, number: int) -> dict[str, Any]:
        """Raises `DataError` for a file whose damage shows only now."""
        sample, label = sample_of(self, number)
        example = {"images": sample.image} | sample.labels.as_keys(self._collection.kinds)
        if self._labels:
            example["labels"] = np.int32(label)
        return example | {"ids": np.int64(sample.id)}

    def __iter__(self) -> Iterator[dict[str, Any]]:
        """A file whose damage shows only now is passed over, and joins `skipped`."""
        for number in range(len(self)):
            try:
                yield self[number]
            except UnreadableError as error:
                warnings.warn(str(error), stacklevel=2)

    def __repr__(self) -> str:
        collection = self._collection
        return f"<{len(self):,} images of {collection.title}, layout {collection.layout}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(Dataset, *self._arguments), ()

    def _warn_of_doubts(self) -> None:
        for doubt, names in list(self._collection.doubts.items()):
            if doubt not in self._told:
                self._told.add(doubt)
                warnings.warn(f"{min(names)}, and perhaps others: {doubt}.", stacklevel=4)


class Contents(NamedTuple):
    """What is known without decoding."""

    collection: Collection
    photos: list[Photo]
    split: str | None
    """The one that was asked for."""


def contents_of(dataset: Dataset) -> Contents:
    return Contents(dataset._collection, dataset._photos, dataset._arguments[-1])


def sample_of(dataset: Dataset, number: int) -> tuple[Sample, int]:
    """And its class, which is -1 if it has none."""
    photo = dataset._photos[operator.index(number)]
    sample = dataset._collection.sample(photo)
    dataset._warn_of_doubts()
    return sample, dataset._labels.get(photo.class_name, -1)
