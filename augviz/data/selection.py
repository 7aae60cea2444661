"""Choose the images of an `open_dataset` result to use, and whether to augment them."""

import os
import warnings
from collections.abc import Sequence
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import NamedTuple

from augviz.data.collection import Collection
from augviz.data.metadata.conventions import split_named, split_within, splits_among
from augviz.data.metadata.index import Photo
from augviz.data.scanning.sibling_splits import other_splits
from augviz.errors import DataError, and_more, shorten
from augviz.text import listed

_HELD_OUT = ("val", "test")


class Contents(NamedTuple):
    """What the rest of augviz can know about a `Dataset` without decoding an image."""

    collection: Collection
    photos: list[Photo]
    split: str | None
    """The split that was asked for."""


def selected(contents: Contents, training: bool, among: Sequence[int] | None = None) -> list[int]:
    """The indices of the images to use, out of all or of `among`. All have a class, or none has."""
    photos = contents.photos
    among = range(len(photos)) if among is None else among
    splits = _splits(contents, training, among)
    return _with_a_class(contents, [number for number in among if photos[number].split in splits])


def picks_held_out(
    contents: Contents, paths: tuple[str, str | None] | None, among: Sequence[int] | None
) -> bool:
    """Whether the user picked validation or test images, by split name, by path or as a subset.

    A dataset that happens to have no other images, such as COCO's val2017 alone, does not count.
    """
    _, photos, asked = contents
    splits = {photo.split for photo in photos}
    picked = splits if among is None else {photos[number].split for number in among}
    if asked == "all" or any(_role(split) == "train" for split in picked):
        return False
    if (asked or picked != splits) and all(map(names_held_out, picked)):
        return True
    return bool(paths and lies_beside_training(*paths))


def names_held_out(split: str) -> bool:
    return _role(split) in _HELD_OUT


def lies_beside_training(path: str | PathLike[str], images: str | None = None) -> bool:
    """Whether the path names validation or test images, and the same path for training exists."""
    own = Path(os.path.normpath(Path(path).absolute())), Path(images) if images else None
    for others in other_splits(*own):
        names = (
            zip(a.parts, b.parts, strict=False) for a, b in zip(own, others, strict=True) if a and b
        )
        for mine, theirs in chain(*names):
            roles = splits_among([mine, theirs])
            if roles.get(mine) in _HELD_OUT and roles.get(theirs) == "train":
                return True
    return False


def mixes_splits(contents: Contents, among: Sequence[int]) -> bool:
    """Whether these images mix a held-out split with another, although no split was asked for."""
    _, photos, asked = contents
    splits = {photos[number].split for number in among}
    return not asked and len(splits) > 1 and any(map(names_held_out, splits))


def validation_split(contents: Contents) -> list[int]:
    """The indices of the validation images that training leaves aside. The list may be empty."""
    _, photos, asked = contents
    splits = {photo.split for photo in photos}
    own = set() if asked or len(splits) == 1 else {each for each in splits if _role(each) == "val"}
    return _with_a_class(contents, [n for n, photo in enumerate(photos) if photo.split in own])


def _with_a_class(contents: Contents, numbers: list[int]) -> list[int]:
    photos = contents.photos
    classified = [number for number in numbers if photos[number].class_name]
    if classified and (count := len(numbers) - len(classified)):
        first = next(photos[number].name for number in numbers if not photos[number].class_name)
        strays = and_more(shorten(first), count)
        if count > len(classified):
            raise DataError(
                f"Most images have no class: {strays}. Give them one, or for no labels at all, "
                "open the dataset with layout='flat'."
            )
        warnings.warn(f"Left out, with no class: {strays}.", stacklevel=6)
    return classified or numbers


def _splits(contents: Contents, training: bool, among: Sequence[int]) -> set[str]:
    collection, photos, asked = contents
    splits = {photos[number].split for number in among}
    if asked or len(splits) <= 1:
        return splits
    trained = {"train"} & splits or {split for split in splits if _role(split) not in _HELD_OUT}
    if trained and training:
        return trained
    if trained and len(set(among)) < len(photos):
        # This is the validation part of a random split. Test images must not leak into it.
        return {split for split in splits if _role(split) != "test"}
    names = listed([name or "no split" for name in sorted(splits)])
    raise DataError(
        f"{collection.title} has images of {names}. "
        f"Say which to {'train' if training else 'evaluate'} on, as in "
        f"open_dataset(path, split={max(splits)!r}), or take them together with split='all'."
    )


def _role(split: str) -> str:
    """Normalise a split's name, such as "Validation" or "test-dev", to train, val or test."""
    return "train" if "train" in split.lower() else split_named(split) or split_within(split)
