"""Which images of an `open_dataset` result a feed takes."""

import warnings

from augviz.data.dataset import Dataset, contents_of
from augviz.errors import DataError, and_more, shorten
from augviz.text import listed


def selected(dataset: Dataset, training: bool) -> list[int]:
    """Their numbers in the dataset. Either all have a class, or none has."""
    photos = contents_of(dataset).photos
    splits = _splits(dataset, training)
    numbers = [number for number, photo in enumerate(photos) if photo.split in splits]
    classified = [number for number in numbers if photos[number].class_name]
    if classified and (count := len(numbers) - len(classified)):
        first = next(photos[number].name for number in numbers if not photos[number].class_name)
        strays = and_more(shorten(first), count)
        if count > len(classified):
            raise DataError(
                f"Most images have no class: {strays}. Give them one, or for no labels at all, "
                "open the dataset with layout='flat'."
            )
        warnings.warn(f"Left out, with no class: {strays}.", stacklevel=5)
    return classified or numbers


def _splits(dataset: Dataset, training: bool) -> set[str]:
    collection, photos, asked = contents_of(dataset)
    splits = {photo.split for photo in photos}
    if asked or len(splits) == 1:
        return splits
    if training and (own := {"train"} & splits or splits - {"val", "test"}):
        return own
    names = listed([name or "no split" for name in sorted(splits)])
    raise DataError(
        f"{collection.title} has images of {names}. "
        f"Say which to {'train' if training else 'evaluate'} on, as in "
        f"open_dataset(path, split={max(splits)!r}), or take them together with split='all'."
    )
