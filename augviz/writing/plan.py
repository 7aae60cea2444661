"""Decide every file's name and draw before any is written, so that all machines agree on them."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from augviz.data.collection import Collection
from augviz.data.metadata.index import Photo
from augviz.data.storage.files import File
from augviz.errors import DataError, PolicyError, unknown
from augviz.pipeline.from_policy.defaults import for_dataset
from augviz.policy import Policy
from augviz.policy.labels import leaves_joints_unpaired, objection, with_flip_pairs
from augviz.policy.policy import changed, without_scaling
from augviz.text import counted, folded, listed
from augviz.writing.layouts import LAYOUTS, usual_for
from augviz.writing.layouts.base import safe_name

MOST_COPIES = 1000
TRAINING = "train"
_MOST_GROWTH = 20
"""Balancing gives a photo at most this many times the usual number of copies."""
_GROUP_PHOTOS, _GROUP_PIXELS = 16, 60 * 10**6


@dataclass(frozen=True)
class WriteOptions:
    """The options of `augviz write` that decide which files are made."""

    copies: int = 1
    layout: str | None = None
    seed: int = 0
    balances: bool = False
    copies_of: Mapping[str, int] = field(default_factory=dict)
    """Maps a class to the number of copies for photos that show it, overriding `copies`."""
    keeps_originals: bool = False
    format: str | None = None
    """"jpg" or "png". By default, JPEG photos are written as JPEG and all others as PNG."""


class Entry(NamedTuple):
    """One source photo, with the folder, the stem and the number of its copies."""

    photo: Photo
    split: str
    folder: str
    stem: str
    copies: int
    keeps_original: bool


class Plan:
    """Everything that a run will write, divided into groups of photos."""

    def __init__(self, collection: Collection, policy: Policy, order: WriteOptions) -> None:
        """Raises `DataError` or `PolicyError` if the layout cannot hold the result."""
        self.collection, self.order = collection, order
        self.layout_name = (order.layout or usual_for(collection)).lower()
        if self.layout_name not in LAYOUTS:
            raise DataError(f"There is an {unknown('layout to write', order.layout, LAYOUTS)}")
        self.layout = LAYOUTS[self.layout_name](collection)
        self.kinds = self.layout.kinds
        self.policy = self._completed(policy)
        self._require_possible()
        entries = list(self._entries())
        training = [each for each in entries if each.copies]
        if not any(each.split == TRAINING for each in entries):
            raise DataError(
                f"{collection.title} has no training images. The images of "
                f"{listed(sorted({each.split for each in entries}))} are never augmented."
            )
        self.groups = [
            *self._grouped(training),
            *self._grouped([e for e in entries if not e.copies]),
        ]
        """The units of work. An op that mixes images takes its partners from the same group."""
        self.total = sum(each.copies + each.keeps_original for each in entries)
        self.remarks = list(self._remarks(policy, len(entries)))

    def describe(self) -> dict[str, Any]:
        """Return the plan as JSON data. Two runs that agree on it write the same files."""
        data = {"name": self.collection.title, "images": self.collection.fingerprint}
        data |= {"labels": self.collection.label_fingerprint}
        asked = vars(self.order) | {
            "layout": self.layout_name,
            "copies_of": dict(self.order.copies_of),
        }
        reading = {"reading": self.collection.options.given, "groups": len(self.groups)}
        kinds = sorted(self.kinds)
        return {"policy": self.policy.to_dict(), "data": data | reading, **asked, "kinds": kinds}

    def _completed(self, policy: Policy) -> Policy:
        policy = for_dataset(without_scaling(policy), self.collection)
        policy = changed(policy, views=1) if policy.views > 1 else policy
        pairs = self.collection.index.joints.flip_pairs
        return with_flip_pairs(policy, pairs) if "keypoints" in self.kinds else policy

    def _require_possible(self) -> None:
        collection, policy, index = self.collection, self.policy, self.collection.index
        if index.has_flow or policy.paired_steps:
            raise DataError("Pairs of frames with optical flow cannot be written as files.")
        if collection.pixel_format.is_deep or not collection.pixel_format.is_rgb:
            raise DataError(
                "Files are written with three channels of 8 bits, and these images have more. "
                "Train on them with augment_dataset, which keeps all of that."
            )
        if why := self.layout.objection(policy):
            raise DataError(f"Cannot write {self.layout.title}. {why}")
        for kind, name in (("masks", "mask"), ("boxes", "objects")):
            if kind in self.kinds and (why := objection(policy, name)):
                raise PolicyError(why)
        if (
            "keypoints" in self.kinds
            and leaves_joints_unpaired(policy)
            and not index.joints.has_no_sides
        ):
            raise PolicyError(
                "The policy flips, but nothing says which joints are left and right. Give it "
                "'flip_pairs', or [] if no joint has a side."
            )
        if policy.partners and not (policy.start_size or collection.shared_size):
            raise PolicyError("The policy mixes images of different sizes. Give it a 'size'.")
        for name in self.order.copies_of:
            if name not in collection.class_names:
                raise DataError(
                    f"The data has an {unknown('class', name, collection.class_names or ['none'])}"
                )

    def _entries(self) -> Iterator[Entry]:
        """Give each photo a unique name and its number of copies, in an order set by the seed."""
        collection, order = self.collection, self.order
        # Unreadable photos are included, or a second run might assign different names.
        has_training = TRAINING in collection.splits
        photos = [each for each in collection.of_split() if each.split or not has_training]
        photos.sort(key=lambda photo: photo.name)
        copies = self._copies([each for each in photos if each.split in ("", TRAINING)])
        taken, entries = defaultdict[str, set[str]](set), []
        for photo in photos:
            split, own = photo.split or TRAINING, copies.get(photo.name, 0)
            folder = self.layout.folder(photo, split)
            keeps_original = split != TRAINING or order.keeps_originals
            for stem in _stems_for(photo):
                names = {folded(name) for name in stems_of(stem, own, keeps_original)}
                if taken[folded(folder)].isdisjoint(names):
                    taken[folded(folder)] |= names
                    entries.append(Entry(photo, split, folder, stem, own, keeps_original))
                    break
        places = np.random.default_rng(order.seed).permutation(len(entries))
        return (entries[place] for place in places)

    def _copies(self, photos: list[Photo]) -> dict[str, int]:
        """Return the number of copies for each photo, which is what its rarest class needs."""
        order, collection = self.order, self.collection
        if not (order.balances or order.copies_of):
            return {photo.name: order.copies for photo in photos}
        if collection.index.has_masks and not collection.index.has_boxes:
            collection.check(photos)  # this reads the classes in each mask
        names = collection.class_names
        classes = [
            {photo.class_name}
            if photo.class_name
            else {names[n] for n in collection.classes_in(photo)}
            for photo in photos
        ]
        counts = Counter(name for own in classes for name in own)
        most = max(counts.values(), default=1)
        wanted = {
            name: order.copies * min(most / own, _MOST_GROWTH) for name, own in counts.items()
        }
        wanted = (wanted if order.balances else {}) | dict(order.copies_of)
        means = [
            max((wanted.get(name, order.copies) for name in own), default=order.copies)
            for own in classes
        ]
        # Rounding carries over from photo to photo, so that a class gets its share exactly.
        owed, copies = defaultdict[float, float](float), {}
        for photo, mean in zip(photos, means, strict=True):
            copies[photo.name] = math.floor(owed[mean] + mean + 1e-6)
            owed[mean] += mean - copies[photo.name]
        return copies

    def _grouped(self, entries: list[Entry]) -> list[list[Entry]]:
        area = int(np.percentile(self.collection.areas, 90))
        most = int(np.clip(_GROUP_PIXELS // area, 2 * self.policy.partners + 2, _GROUP_PHOTOS))
        groups = -(-len(entries) // most)
        return [entries[first::groups] for first in range(groups)]

    def _remarks(self, given: Policy, planned: int) -> Iterator[str]:
        collection = self.collection
        if lost := sorted(collection.first_layers - self.layout.holds - {"boxes"}):
            yield f"The layout has no place for the {listed(lost)}, so they are left out."
        if given.is_scaled:
            yield "Files hold values from 0 to 255, so normalise them when you train."
        if unlisted := len(collection.of_split()) - planned:
            yield f"{counted(unlisted, 'image')} that belong to no split are left out."
        if any(photo.has_crowds for photo in collection.photos):
            yield "Crowds are left out of the augmented copies' labels."
        if "masks" in self.kinds and collection.mask_classes > 2:
            yield "Masks are written as class numbers, even if yours were painted in colours."
        if "outlines" in self.kinds:
            yield "Objects in the augmented copies are polygons, which have no holes."
        if not collection.splits:
            yield "The data has no splits. Hold images out before you write, or copies will leak."


def stems_of(stem: str, copies: int, keeps_original: bool) -> list[str]:
    """Return the file stems of the copies in order of epoch, and then that of the original."""
    return [f"{stem}_aug{number}" for number in range(copies)] + [stem] * keeps_original


def _stems_for(photo: Photo) -> Iterator[str]:
    """Yield candidate stems: the photo's own, and then longer ones in case that is taken."""
    path = photo.name.rpartition(".")[0] if isinstance(photo.source, File) else photo.name
    *folders, stem = (safe_name(each) for each in (path or photo.name).split("/"))
    yield stem[:200]
    yield "_".join([*folders, stem])[-200:]
    yield from (f"{stem[:200]}_{number}" for number in count(2))
