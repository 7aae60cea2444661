"""A case is all that a pipeline needs to make one output again. Load one from a dataset."""

from collections.abc import Collection as Set
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from augviz.data.collection import Collection
from augviz.data.loading.previews import load_samples
from augviz.data.metadata.index import LabelNames, Photo
from augviz.data.samples import Sample
from augviz.errors import DataError, shorten
from augviz.pipeline import Pipeline


class Pick(NamedTuple):
    """One row of a batch: a photo, with the epoch and the id that fix its draws."""

    photo: Photo
    epoch: int
    id: int


@dataclass(frozen=True)
class Case:
    """The inputs of one output: its source image, its mix partners and the seed."""

    seed: int
    samples: tuple[Sample, ...]
    """The sample in question, and then the rows before it in its batch, nearest first."""
    kinds: tuple[str, ...]
    naming: LabelNames
    step: int = 0

    def rows(self, partners: int, layers: Set[str]) -> list[Sample]:
        """The samples in batch order. The last known one stands in for any missing partner."""
        last = len(self.samples) - 1
        rows = (self.samples[min(back, last)] for back in range(partners, -1, -1))
        return [row._replace(labels=row.labels.only(layers)) for row in rows]


def load_case(
    pipeline: Pipeline,
    collection: Collection,
    seed: int,
    picks: Sequence[Pick],
    kinds: Set[str],
    step: int = 0,
) -> Case:
    """Load the picked photo and as many of its partners as the pipeline can mix in."""
    picks = picks[: 1 + pipeline.partners]
    photos = [pick.photo for pick in picks]
    loaded = load_samples(collection, photos, pipeline.fitting, {*kinds, *pipeline.needs})
    if loaded is None:
        name = next(pick.photo.name for pick in picks if pick.photo.name in collection.skipped)
        raise DataError(f"Cannot read {name}: {collection.skipped[name]}.")
    pairs = zip(loaded.samples, picks, strict=True)
    samples = tuple(sample._replace(epoch=pick.epoch, id=pick.id) for sample, pick in pairs)
    return Case(seed, samples, tuple(kinds), collection.naming, step)


def read_number(text: str, what: str) -> int:
    """Parse a 64-bit integer that the user typed. `what` names it in the error."""
    try:
        return int(np.int64(int(text)))
    except (ValueError, OverflowError):
        raise DataError(
            f"The {what} must be a whole number of 64 bits; got {shorten(text)}."
        ) from None


def find_pick(collection: Collection, text: str, epoch: int) -> Pick:
    """Find a photo by its id, by its file name, or by the user's own id and a file name."""
    number, _, name = (text := text.strip()).partition(" ")
    is_number = number.removeprefix("-").isdecimal()
    if is_number and not name and (photo := collection.by_id.get(read_number(number, "id"))):
        return Pick(photo, epoch, photo.id)
    if photo := _named(collection, text):
        return Pick(photo, epoch, photo.id)
    if not is_number or name:
        if is_number and (photo := _named(collection, name.strip())):
            return Pick(photo, epoch, read_number(number, "id"))
        missing = name.strip() if is_number else text
        raise DataError(f"No image in {collection.title} is called {shorten(missing)}.")
    raise DataError(
        f"No image in {collection.title} has the id {number}. Ids come from open_dataset on the "
        f"same folder. If you numbered the samples yourself, add the file: "
        f"“{number} {collection.photos[0].name}”."
    )


def _named(collection: Collection, name: str) -> Photo | None:
    """Find a photo by its path in the dataset, by a unique ending of it, or by a longer path."""
    path = name.replace("\\", "/")
    photos = collection.index.photos
    found = [photo for photo in photos if photo.name == path] or [
        photo for photo in photos if f"/{photo.name}".lower().endswith(f"/{path}".lower())
    ]
    within = (photo for photo in photos if path.endswith(f"/{photo.name}"))
    found = found or sorted(within, key=lambda photo: len(photo.name))[-1:]
    if len(found) > 1:
        raise DataError(
            f"{len(found):,} images are called {shorten(name)}. Give the folder too, as in "
            f"“{found[0].name}”."
        )
    return found[0] if found else None
