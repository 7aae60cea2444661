"""All that it takes to make one output again, and how to find it in a dataset."""

from collections.abc import Collection as Set
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from augviz.analysis.inspection.replay import Replay, Rows
from augviz.analysis.sources import (
    as_spatial,
    carried,
    in_levels,
    largest_canvas,
    load_sources,
    working_size,
)
from augviz.data.collection import Collection
from augviz.data.index import Naming, Photo
from augviz.data.labels import Labels
from augviz.engine.labels.spatial import Spatial
from augviz.errors import DataError, shorten
from augviz.policy import Policy
from augviz.policy.policy import partners_of


class Pick(NamedTuple):
    """A row of a batch."""

    photo: Photo
    epoch: int
    id: int


class Sample(NamedTuple):
    name: str
    label: str
    epoch: int
    id: int
    image: np.ndarray
    """At the size that the steps start from, as the labels are."""
    labels: Labels | None


@dataclass(frozen=True)
class Case:
    policy: Policy
    seed: int
    samples: tuple[Sample, ...]
    """The one in question, then the rows before it in its batch, nearest first."""
    kinds: tuple[str, ...]
    naming: Naming
    step: int = 0

    @property
    def rows(self) -> list[Sample]:
        """In the order of the batch. The last known row stands in for any that is missing."""
        last = len(self.samples) - 1
        return [self.samples[min(back, last)] for back in range(partners_of(self.policy), -1, -1)]

    def given(self, layers: Set[str]) -> Spatial:
        labels = [sample.labels for sample in self.rows if sample.labels]
        return as_spatial(labels, set(layers).intersection(self.kinds))

    def replay(self, layers: Set[str]) -> tuple[Replay, list[str]]:
        """Also says why any of the layers cannot be taken along."""
        _, _, epochs, ids, images, _ = zip(*self.rows, strict=True)
        spatial, refusals = carried(self.policy, self.given(layers))
        rows = Rows(np.stack(images), epochs, ids, spatial, self.step)
        return Replay(in_levels(self.policy), rows, self.seed), refusals


def load_case(
    policy: Policy, collection: Collection, seed: int, picks: Sequence[Pick], kinds: Set[str]
) -> Case:
    largest_canvas(policy, working_size(policy, collection))
    picks = picks[: 1 + partners_of(policy)]
    loaded = load_sources(policy, collection, [pick.photo for pick in picks], kinds)
    if loaded is None:
        name = next(pick.photo.name for pick in picks if pick.photo.name in collection.skipped)
        raise DataError(f"Cannot read {name}: {collection.skipped[name]}.")
    samples = (
        Sample(photo.name, photo.label, epoch, id, image, own)
        for (photo, epoch, id), image, own in zip_longest(picks, loaded.images, loaded.labels)
    )
    return Case(policy, seed, tuple(samples), tuple(kinds), collection.naming)


def read_number(text: str, what: str) -> int:
    try:
        return int(np.int64(int(text)))
    except (ValueError, OverflowError):
        raise DataError(
            f"The {what} must be a whole number of 64 bits; got {shorten(text)}."
        ) from None


def find_pick(collection: Collection, text: str, epoch: int) -> Pick:
    """`text` is an id from `open_dataset`, a file's name, or another id and then a name."""
    number, _, name = (text := text.strip()).partition(" ")
    is_number = number.removeprefix("-").isdecimal()
    if is_number and not name and (photo := collection.by_id.get(read_number(number, "id"))):
        return Pick(photo, epoch, photo.id)
    if not is_number or name:
        if photo := _named(collection, text):
            return Pick(photo, epoch, photo.id)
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
    """By its path in the dataset, by an ending that no other has, or by a longer path."""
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
