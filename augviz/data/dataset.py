"""`open_dataset` and `Dataset`: the public way to read a dataset's examples from Python."""

import logging
import operator
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from augviz.data.collection import Collection, stamp_of_photo
from augviz.data.decoding import jpegs
from augviz.data.holdout import for_validation
from augviz.data.loading.shared_cache import PhotoCache
from augviz.data.metadata.index import Photo
from augviz.data.options import Options
from augviz.data.progress import to_terminal, watching
from augviz.data.samples import Sample
from augviz.data.selection import Contents, picks_held_out, selected, validation_split
from augviz.data.sources.opening import open_path
from augviz.data.storage.files import File, UnreadableError, checked_path
from augviz.data.summary import described
from augviz.errors import DataError, and_more, shorten

_NO_OPTIONS = ("path", "images", "cache_gb")
_IN_MEMORY = (
    "Data that is already in memory needs no opening: give arrays to `augviz.apply`, a PyTorch "
    "dataset to `augviz.TorchDataset`, and a tf.data.Dataset to `augviz.augment_dataset`. Or save "
    'the arrays with numpy.savez("data.npz", images=images, labels=labels), and open that file. '
    "For several files, give the folder that holds them."
)


def open_dataset(
    path: str | PathLike[str],
    *,
    images: str | PathLike[str] | None = None,
    split: str | None = None,
    layout: str | None = None,
    labels_from: str | None = None,
    splits_from: str | None = None,
    masks: str | None = None,
    mask_values: str | None = None,
    box_format: str | None = None,
    label_frame: str = "upright",
    bands: Sequence[int] | None = None,
    fourth_band: str | None = None,
    value_range: Sequence[float] | None = None,
    depth: str = "full",
    cache_gb: float = 0,
) -> "Dataset":
    """Index a dataset as it lies on disk. Images are decoded when they are asked for.

    It warns of files that it skipped, of labels that it did not use, and of each choice that the
    files leave open. `describe` tells how it was read.

    Args:
        path: An image, a folder, an archive, an annotation file, or a file of arrays or records.
        images: The folder of the images, if they do not lie in or below the annotations' own.
        split: Keep only the images of one split, such as "train", "val" or "test".
            With "all", `augment_dataset` takes every split, and not only the training one.
        layout: Such as "coco" or "classes". By default it is recognised.
        labels_from: The file, folder or column of labels, where there are several. A part of its
            name will do.
        splits_from: The folder of lists such as train.txt, where there are several.
        masks: The folder or suffix of the masks, such as "gt" or "_labelIds", or "none".
        mask_values: Whether a mask's greys are class "indices", or "tones" to be numbered.
        box_format: "xyxy", "xywh", "cxcywh" or "yxyx", for tables, records and COCO files.
        label_frame: Whether labels were drawn on the "upright" photo or on the "stored" one, for
            photos with an EXIF turn whose size cannot tell.
        bands: The bands to keep, counted from 0. By default all.
        fourth_band: Whether it is "alpha" or "data".
        value_range: Black and white of 16-bit and float images. Values beyond it are clipped. By
            default it is found from every image of every split, so that none is clipped.
        depth: With "full", those come as float32 from 0 to 255. With "8-bit", as uint8.
        cache_gb: Keep up to so many gigabytes of decoded photos in memory, which spares later
            epochs their decoding. A loader's workers share them.

    Raises:
        DataError: An argument is wrong, nothing there can be read, or it is past a limit.
    """
    given = {key: value for key, value in locals().items() if key not in _NO_OPTIONS}
    if isinstance(cache_gb, bool) or not isinstance(cache_gb, Real) or not 0 <= cache_gb < 10**5:
        raise DataError(f"'cache_gb' must be a number of gigabytes; got {shorten(cache_gb)}.")
    own = checked_path(path, "open_dataset takes the path of a folder or a file", _IN_MEMORY)
    elsewhere = None
    if images is not None:
        elsewhere = str(checked_path(images, "'images' takes the path of a folder").absolute())
    data = opened(Origin(str(own.absolute()), elsewhere, Options.of(given).given))
    data._cache = PhotoCache(len(data), int(cache_gb * 10**9)) if cache_gb else None
    collection, skipped = data._collection, data._collection.skipped
    told = [*map(str, collection.open_choices), *collection.similar_class_warnings]
    for notice in collection.index.notices:
        logging.getLogger("augviz").warning("%s: %s", collection.title, notice)
    if skipped:
        name = min(skipped)
        told.append(f"Skipped {and_more(name, len(skipped))}: {skipped[name]}. See `skipped`.")
    for text in told + collection.log.unused_labels:
        warnings.warn(f"{collection.title}: {text}", stacklevel=2)
    data._warn_about_labels()
    return data


class Origin(NamedTuple):
    """The arguments with which another process can open the same dataset."""

    path: str
    images: str | None
    options: dict[str, Any]
    skipped: list[str] | None = None
    """The photos skipped at the first opening. A copy omits exactly these, so indices agree."""
    ranges: dict[str, Any] | None = None
    """The value ranges of deep images, so that a copy has the same scale without measuring."""
    parts: Sequence[tuple[Any, int]] = ()
    """For each call of `split` that led here, its argument and which of its results this is."""


def opened(origin: Origin) -> "Dataset":
    """Open the dataset that an `Origin` describes."""
    path, images, options, skipped, ranges, parts = origin
    known = {kind: (low, high) for kind, (low, high) in (ranges or {}).items()}
    with watching(to_terminal) if sys.stderr and sys.stderr.isatty() else nullcontext():
        elsewhere = Path(images) if images else None
        collection = open_path(Path(path), elsewhere, Options.of(options), known)
    without = set(collection.skipped if skipped is None else skipped)
    photos = [photo for photo in collection.of_split() if photo.name not in without]
    origin = origin._replace(skipped=sorted(without), ranges=dict(collection.pixel_format.ranges))
    dataset = Dataset(collection, photos, origin._replace(parts=()))
    for validation, which in parts:
        dataset = dataset.split(validation)[which]
    return dataset


def _unpickled(origin: Origin, ids: np.ndarray, class_names: list[str]) -> "Dataset":
    """Reopen a dataset with the original's images and order, so that each index means the same."""
    collection = opened(origin._replace(parts=()))._collection
    if lost := sum(id not in collection.by_id for id in ids.tolist()):
        raise DataError(
            f"{origin.path} has lost {lost:,} of its images since it was opened. Open it again."
        )
    if collection.index.class_names != class_names:
        raise DataError(f"{origin.path} has other classes than when it was opened. Open it again.")
    return Dataset(collection, [collection.by_id[id] for id in ids.tolist()], origin)


class Dataset:
    """A sequence of examples. Each is a dict with the keys that `apply` takes and no batch axis."""

    def __init__(
        self, collection: Collection, photos: list[Photo], origin: Origin | None = None
    ) -> None:
        self._collection, self._photos, self._origin = collection, photos, origin
        is_classified = any(photo.class_name for photo in collection.index.photos)
        names = collection.class_names if is_classified else []
        self._labels = {name: number for number, name in enumerate(names)}
        self._told: set[str] = set()
        self._cache: PhotoCache | None = None
        self._cache_rows: Sequence[int] = range(len(photos))
        self._is_held_out: bool | None = None  # Only a part that `split` made knows this.

    def split(self, validation: float | Sequence[int] | None = None) -> tuple["Dataset", "Dataset"]:
        """Split the images into a training part and a validation part.

        No image is in both parts, and the parts are the same in every run. `augment_dataset` and
        `TorchDataset` do not augment the validation part. A part can be split again.

        Args:
            validation: The share of the training images to validate on, such as 0.2. It is taken
                evenly from each class. You can also give the indices of the images to validate on.
                By default the dataset's own validation split is used, or 0.2 if it has none.

        Returns:
            The pair (training part, validation part). Both have all of the dataset's class names.
        """
        contents = contents_of(self)
        usable = np.array(selected(contents, training=True), int)
        if validation is not None or not (aside := validation_split(contents)):
            among = np.arange(len(self)) if np.asarray(validation).ndim else usable
            keys = np.array([self._photos[number].id for number in among], np.int64)
            aside = among[for_validation(keys, np.array(self.labels)[among], validation)].tolist()
        if not (rest := np.setdiff1d(usable, aside).tolist()):
            raise DataError("'validation' lists every training image, and leaves none to train on.")
        given = np.asarray(validation).tolist()
        return self._part(rest, is_held_out(self), (given, 0)), self._part(aside, True, (given, 1))

    def describe(self) -> dict[str, Any]:
        """Return how the dataset was read, as `augviz describe --json` prints it."""
        return described(self._collection, None if self._is_held_out is None else self._photos)

    @property
    def mask_names(self) -> list[str]:
        """The class name of each value in the masks."""
        return self._collection.mask_names if self._collection.mask_classes else []

    @property
    def value_range(self) -> tuple[int, int]:
        """The values of black and white in the examples. `apply` needs these for float images."""
        return 0, 255

    @property
    def class_names(self) -> list[str]:
        """The name of each class index."""
        return self._collection.class_names

    @property
    def labels(self) -> list[int]:
        """Each image's class index, or -1 for an image without a class."""
        return [self._labels.get(photo.class_name, -1) for photo in self._photos]

    @property
    def file_names(self) -> list[str]:
        """Each image's name, which for a file is its path within the dataset."""
        return [photo.name for photo in self._photos]

    @property
    def splits(self) -> list[str]:
        """The names of all splits in the files, whichever one was opened."""
        return list(self._collection.splits)

    @property
    def flip_pairs(self) -> list[list[int]]:
        """The pairs of keypoints that a flip should swap, for a policy's `flip_pairs`."""
        return [list(pair) for pair in self._collection.index.joints.flip_pairs]

    @property
    def skipped(self) -> dict[str, str]:
        """Maps each file that cannot be read to the reason."""
        return dict(self._collection.skipped)

    @property
    def left_out(self) -> dict[str, str]:
        """Maps each file that is not damaged but was not used to the reason."""
        return dict(self._collection.log.left_out)

    def __len__(self) -> int:
        return len(self._photos)

    def __getitem__(self, number: int) -> dict[str, Any]:
        """Return one example. Raises `DataError` if its file turns out to be damaged."""
        example = example_of(self, number)
        return example | {"images": np.require(example["images"], requirements="W")}

    def __iter__(self) -> Iterator[dict[str, Any]]:
        """Yield the examples. A damaged file gives a warning and is added to `skipped`."""
        for number in range(len(self)):
            try:
                yield self[number]
            except UnreadableError as error:
                warnings.warn(str(error), stacklevel=2)

    def __repr__(self) -> str:
        collection = self._collection
        return f"<{len(self):,} images of {collection.title}, layout {collection.layout}>"

    def __reduce__(self) -> tuple[Any, ...]:
        ids = np.array([photo.id for photo in self._photos], np.int64)
        return (
            _unpickled,
            (self._origin, ids, self._collection.index.class_names),
            {key: vars(self)[key] for key in ("_cache", "_cache_rows", "_is_held_out")},
        )

    def _part(self, numbers: list[int], held_out: bool, call: tuple[Any, int]) -> "Dataset":
        origin = self._origin and self._origin._replace(parts=[*self._origin.parts, call])
        part = Dataset(self._collection, [self._photos[number] for number in numbers], origin)
        part._cache, part._cache_rows = self._cache, [self._cache_rows[n] for n in numbers]
        part._is_held_out, part._told = held_out, self._told
        return part

    def _warn_about_labels(self) -> None:
        for warning, names in list(self._collection.label_warnings.items()):
            if warning not in self._told:
                self._told.add(warning)
                warnings.warn(f"{min(names)}, and perhaps others: {warning}.", stacklevel=3)


def contents_of(dataset: Dataset) -> Contents:
    split = dataset._collection.options.split if dataset._is_held_out is None else "all"
    return Contents(dataset._collection, dataset._photos, split)


def is_held_out(dataset: Dataset, among: Sequence[int] | None = None) -> bool:
    """Whether these images, or all of them, are for evaluation and so are not to be augmented."""
    if dataset._is_held_out is not None:
        return dataset._is_held_out
    return picks_held_out(contents_of(dataset), dataset._origin and dataset._origin[:2], among)


def refuse_both_parts(given: object) -> None:
    if isinstance(given, tuple) and given and isinstance(given[0], Dataset):
        raise DataError(
            "`split` returns two datasets. Write train, val = data.split(), and pass one of them."
        )


def origin_of(dataset: Dataset) -> Origin | None:
    return dataset._origin


def sample_of(dataset: Dataset, number: int, is_lazy: bool = False) -> tuple[Sample, int]:
    """Return a sample and its class index, which is -1 if it has no class.

    With `is_lazy`, the image may be an `Undecoded` JPEG instead of an array.
    """
    collection, cache = dataset._collection, dataset._cache
    photo, row = dataset._photos[number := operator.index(number)], dataset._cache_rows[number]
    stamp = hash(stamp_of_photo(photo)) if cache else 0
    image: Any = cache.get(row, stamp) if cache else None
    if (
        image is None
        and is_lazy
        and isinstance(photo.source, File)
        and collection.pixel_format.keeps_plain_rgb
    ):
        with collection.noting(photo):
            header = collection.header(photo, jpegs.read_header)
        if header.is_plain_jpeg and not (cache and cache.would_take(row, 3 * header.size.area)):
            image = jpegs.Undecoded(photo.source, header)
    sample = collection.sample(photo, image)
    if cache and image is None:
        cache.put(row, stamp, sample.image)
    dataset._warn_about_labels()
    return sample, dataset._labels.get(photo.class_name, -1)


def example_of(dataset: Dataset, number: int, is_lazy: bool = False) -> dict[str, Any]:
    """Return one example as a dict. Its image may be read-only, or lazy as in `sample_of`."""
    sample, label = sample_of(dataset, number, is_lazy)
    example = {"images": sample.image} | sample.labels.as_keys(dataset._collection.kinds)
    if dataset._labels:
        example["labels"] = np.int32(label)
    return example | {"ids": np.int64(sample.id)}
