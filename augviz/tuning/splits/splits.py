"""Divide a labelled dataset into training, validation and test images, and load them."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from hashlib import sha256
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from augviz.data.annotations.masks import IGNORED
from augviz.data.collection import Collection
from augviz.data.loading.crowds import with_crowd_boxes
from augviz.data.loading.previews import load_samples
from augviz.data.metadata.index import ArrayRow, LabelNames, Photo, spread
from augviz.data.progress import track
from augviz.data.samples import Fitting, Labels, Sample, stacked
from augviz.data.sources.opening import fashion
from augviz.data.storage.files import File
from augviz.errors import DataError, and_more, shorten
from augviz.sizes import Size
from augviz.tuning.options import USUAL_SIDE, OwnModel
from augviz.tuning.splits.photo_groups import near_duplicate_groups
from augviz.tuning.splits.regrouping import regrouped

NOTHING_LEARNT = (
    "The model does no better than always naming one class, so these figures say little."
)
MORE_TRAINING = "Give it more epochs, more images or a larger side."
FEWEST_IMAGES = 10
MOST_CLASSES = 200
DATA_DIGITS = 12
_MOST = {"train": 5000, "val": 1000, "test": 2000}
_MOST_FOR_DETECTOR = 200
_MOST_PIXELS = 1000 * 256 * 256
_HELD_OUT = 5
"""One image in this many goes to each held-out split that the dataset does not already have."""
_UNCOMPRESSED = (".bmp", ".dib", ".tif", ".tiff", ".ppm", ".pgm", ".pnm", ".pbm", ".pfm")
"""In these formats, images of one size have files of one length, so we also hash some content."""
_SAMPLED: WeakKeyDictionary[Collection, dict[str, bytes]] = WeakKeyDictionary()


class Split(NamedTuple):
    """The loaded images of one split, with their labels and ids."""

    images: np.ndarray
    labels: np.ndarray
    ids: np.ndarray
    spatial: Mapping[str, Any] = {}
    """The boxes and masks of a dataset without image classes, under the keys that `apply` takes."""

    @property
    def interleaved_by_class(self) -> "Split":
        """The same images with the classes interleaved, so that any prefix is balanced."""
        turns = np.zeros(len(self.labels))
        for label in np.unique(self.labels):
            turns[self.labels == label] = np.arange(np.sum(self.labels == label))
        order = np.argsort(turns, kind="stable")
        return Split(self.images[order], self.labels[order], self.ids[order])

    @property
    def by_guessing(self) -> float:
        """The accuracy of always predicting the commonest class, plus two standard errors."""
        share = np.bincount(self.labels).max() / len(self.labels)
        return float(share + 2 * np.sqrt(share * (1 - share) / len(self.labels)))


class Splits(NamedTuple):
    train: Split
    validation: Split
    test: Split
    class_names: list[str]
    notes: list[str]
    naming: LabelNames | None = None

    @property
    def size(self) -> Size:
        return Size(*self.validation.images.shape[1:3])

    @property
    def fill_settings(self) -> dict[str, int]:
        """The `fill` setting that matches the images' background, if their edges are one flat grey.

        Any other fill would stand out against that background. Otherwise the result is empty.
        """
        images = self.validation.images
        edges = np.concatenate([images[:, [0, -1]].ravel(), images[:, :, [0, -1]].ravel()])
        counts = np.bincount(edges)
        return {"fill": int(counts.argmax())} if counts.max() > len(edges) / 2 else {}


Load = Callable[[Size], Splits]


class Partition(NamedTuple):
    """The split that each photo belongs to, before any images are loaded.

    The assignment depends only on the photos' names, their classes and which of them look alike.
    """

    collection: Collection
    parts: dict[str, list[Photo]]
    class_names: list[str]
    notes: list[str]
    earlier_parts: dict[str, list[Photo]] | None = None
    """The splits that earlier releases made, if those separated near-duplicates."""

    @property
    def earlier(self) -> "Partition | None":
        """The partition of earlier releases, whose identity finds the searches that they stored."""
        parts = self.earlier_parts
        return self._replace(parts=parts, earlier_parts=None) if parts else None

    @property
    def identity(self) -> str:
        """A digest that is the same wherever the same data is opened.

        Its first `DATA_DIGITS` characters do not depend on the grouping of near-duplicates, so a
        stored search is still listed if a later release groups them differently.
        """
        if earlier := self.earlier:
            names = [[photo.name for photo in part] for part in self.parts.values()]
            return earlier.identity + sha256(repr(names).encode()).hexdigest()[:8]
        photos = [photo for part in self.parts.values() for photo in part]
        named = [(photo.name, photo.class_name) for photo in photos]
        options: object = self.collection.options.value_range or (
            sorted(self.collection.pixel_format.ranges.items()) or None
        )
        if list(shown := self.collection.pixel_format.shown) != [0, 1, 2]:
            options = options, shown
        digest = sha256(repr((self.collection.fingerprint, named, options)).encode())
        for photo in spread(photos, 64):
            if isinstance(
                photo.source, ArrayRow
            ):  # an array's rows have no file size to identify them
                digest.update(photo.source.images[photo.source.number].tobytes())
        sampled = _SAMPLED.setdefault(self.collection, {})  # the app asks at every rerun
        for name, source in ((photo.name, photo.source) for photo in photos):
            if isinstance(source, File) and source.suffix in _UNCOMPRESSED:
                sampled[name] = sampled.get(name) or _digest_of_middle(source)
                digest.update(sampled[name])
        return digest.hexdigest()[:DATA_DIGITS]

    def training_size(self, side: int | None = None) -> Size:
        own = self.collection.shared_size
        if side is None and own and min(own) >= 8 and max(own) <= USUAL_SIDE:
            return own
        return Size(side or USUAL_SIDE, side or USUAL_SIDE)

    def load(self, size: Size) -> Splits:
        known = len(self.collection.skipped)
        most = max(100, _MOST_PIXELS // size.area)
        parts = [self._read(name, photos[:most], size) for name, photos in self.parts.items()]
        lost = len(self.collection.skipped) - known
        notes = self.notes + ([f"Unreadable images that were left out: {lost:,}."] if lost else [])
        return Splits(parts[0], parts[1], parts[2], self.class_names, notes, self.collection.naming)

    def _read(self, name: str, photos: list[Photo], size: Size) -> Split:
        numbers = {each: number for number, each in enumerate(self.class_names)}
        batches = [photos[start : start + 50] for start in range(0, len(photos), 50)]
        samples, kept, collection = list[Sample](), [], self.collection
        kinds = set() if numbers else {"boxes", "masks"}.intersection(collection.kinds)
        unlabelled = -1 if collection.mask_classes > IGNORED else IGNORED
        fitting = Fitting(size, "pad", 0, unlabelled) if kinds else Fitting(size)
        for batch in track(batches, f"Reading {name} images, in fifties", len(batches)):
            while batch := [p for p in batch if p.name not in self.collection.skipped]:
                if loaded := load_samples(collection, batch, fitting, kinds):
                    pairs = zip(batch, loaded.samples, strict=True)
                    samples += [with_crowd_boxes(collection, *pair, fitting) for pair in pairs]
                    kept += batch
                    break
        if photos and not kept:
            raise DataError(f"None of the {name} images of {self.collection.title} can be read.")
        labels = np.array([numbers.get(p.class_name, 0) for p in kept], np.int32)
        images, marks = stacked(samples) if kept else (np.zeros((0, *size, 3), np.uint8), Labels())
        return Split(images, labels, np.array([p.id for p in kept], np.int64), marks.as_keys(kinds))


def _digest_of_middle(file: File) -> bytes:
    with suppress(Exception), file.open() as stream:  # damage is reported when it is decoded
        stream.seek(max(0, file.size // 2 - 2**13))
        return sha256(stream.read(2**14)).digest()
    return b""


def labelled(collection: Collection) -> Collection:
    """Return the dataset, or Fashion-MNIST for the built-in photos, which have no classes."""
    return fashion() if collection.is_built_in else collection


def for_judge(collection: Collection, model: OwnModel | None) -> Partition:
    return for_trained_model(collection, model.classes) if model else for_training(collection)


def for_training(collection: Collection) -> Partition:
    """Split a dataset for training. Its own val and test splits are kept if it has them.

    A missing split is taken from the other images. Near-duplicates and the frames of one video stay
    in one split.
    """
    classes = _by_class(collection, collection.index.photos)
    brought = {photo.split for photos in classes.values() for photo in photos}
    own = brought & {"val", "test"} if brought - {"val", "test"} else set()
    rest = {name: [p for p in photos if p.split not in own] for name, photos in classes.items()}
    tiny = [name for name in classes if len(rest[name]) < FEWEST_IMAGES]
    names = [name for name in classes if name not in tiny]
    too_few = f"fewer than {FEWEST_IMAGES} images to train on"
    if len(names) < 2:
        raise DataError(
            f"{collection.title} needs two classes that are large enough, and "
            f"{and_more(shorten(tiny[0]), len(tiny))} {'have' if tiny[1:] else 'has'} {too_few}."
        )
    if len(names) > MOST_CLASSES:
        raise DataError(
            f"A judge is fitted on up to {MOST_CLASSES} classes, and {collection.title} has "
            f"{len(names):,}. Open a folder with some of them, or probe your own --model."
        )
    dealt: dict[str, list[list[Photo]]] = {split: [] for split in _MOST}
    for name in names:
        pool, share = rest[name], len(rest[name]) // _HELD_OUT
        for split in ("test", "val"):
            taken = 0 if split in own else min(share, -(-_MOST[split] // len(names)))
            brings = [photo for photo in classes[name] if photo.split == split and split in own]
            dealt[split].append(brings + pool[:taken])
            pool = pool[taken:]
        dealt["train"].append(pool)
    parts = {split: _evenly(groups, _MOST[split]) for split, groups in dealt.items()}
    if empty := [split for split, photos in parts.items() if not photos]:
        raise DataError(f"The {empty[0]} split of {collection.title} has none of its main classes.")
    notes = [f"Left out, with {too_few}: {and_more(shorten(n), len(tiny))}." for n in tiny[:1]]
    photo_groups = near_duplicate_groups(
        collection, [photo for part in parts.values() for photo in part]
    )
    together, remarks = regrouped(parts, photo_groups, own)
    if together is parts:
        return Partition(collection, parts, names, notes + remarks)
    mixed = {split: sorted(photos, key=_mixed_order) for split, photos in together.items()}
    return Partition(collection, mixed, names, notes + remarks, parts)


def for_trained_model(collection: Collection, known: Sequence[str] = ()) -> Partition:
    """Choose held-out images for the user's trained model, from its `known` classes if given."""
    photos = sorted(collection.photos, key=lambda photo: photo.id)
    if {"boxes", "masks"} & set(collection.kinds) and not any(p.class_name for p in photos):
        return _held_out(collection, {"": photos}, _MOST_FOR_DETECTOR, [])
    classes = _by_class(collection, collection.of_split())
    others = [name for name in classes if known and name not in known]
    classes = {name: photos for name, photos in classes.items() if name not in others}
    lacking = [f"--model-classes lacks {and_more(shorten(n), len(others))}" for n in others[:1]]
    if len(classes) < 2:
        raise DataError(f"{lacking[0]}, which leaves fewer than two classes.")
    return _held_out(collection, classes, _MOST["val"], [f"{each}: left out." for each in lacking])


def _held_out(
    collection: Collection, classes: dict[str, list[Photo]], most: int, notes: list[str]
) -> Partition:
    brought = {photo.split for photos in classes.values() for photo in photos}
    split = next((name for name in ("val", "test") if name in brought), "")
    groups = [[p for p in photos if split in ("", p.split)] for photos in classes.values()]
    if (count := sum(map(len, groups))) < FEWEST_IMAGES:
        raise DataError(f"A probe needs {FEWEST_IMAGES} held-out images, and there are {count}.")
    parts = {"train": [], "val": _evenly(groups, most), "test": []}
    unsure = "These images are of no val or test split, so the model may have been trained on them."
    return Partition(collection, parts, list(filter(None, classes)), [unsure] * (not split) + notes)


def _by_class(collection: Collection, photos: list[Photo]) -> dict[str, list[Photo]]:
    found = defaultdict(list)
    for photo in sorted(photos, key=lambda photo: photo.id):
        found[photo.class_name].append(photo)
    classes = {name: found[name] for name in collection.class_names if name and name in found}
    if not classes:
        raise DataError(
            f"The images of {collection.title} have no class each. This needs a folder for each "
            "class, a CSV of labels, or arrays with labels."
        )
    if len(classes) == 1:
        only = shorten(next(iter(classes)))
        raise DataError(f"{collection.title} has only the class {only}. This needs two or more.")
    return classes


def _evenly(groups: Sequence[list[Photo]], most: int) -> list[Photo]:
    """Choose up to `most` photos in the groups' proportions, at least one of each, and shuffle."""
    ranked = [(n / len(group), p.id, p) for group in groups for n, p in enumerate(group)]
    chosen = [photo for *_, photo in sorted(ranked, key=lambda each: each[:2])[:most]]
    return sorted(chosen, key=_mixed_order)


def _mixed_order(photo: Photo) -> int:
    return photo.id % 2**24
