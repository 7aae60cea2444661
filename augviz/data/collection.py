"""An opened dataset: its photos, and what is learnt about them as they are read."""

import os
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cached_property
from hashlib import sha256
from typing import NamedTuple

import numpy as np
from cachetools import LRUCache, cached
from PIL import Image

from augviz.data import depth, flow, images, masks
from augviz.data.files import File, UnreadableError
from augviz.data.images import Header
from augviz.data.index import Marks, Naming, Photo, Row, spread
from augviz.data.labels import painted_names, place_labels
from augviz.data.layouts.names import numbered
from augviz.data.options import Options
from augviz.data.progress import track
from augviz.data.recognise import recognise
from augviz.data.samples import Labels, Motion, Sample
from augviz.data.tree import Tree
from augviz.errors import DataError, and_more
from augviz.sizes import Size

_CHECKED_IN_FULL = 1000
"""Up to this many images, each is looked at on opening. Of more, `_CHECKED_OF_MANY` are."""
_CHECKED_OF_MANY = 200


@cached({}, key=os.getpid, lock=threading.Lock())  # a fork inherits a pool without its threads
def readers() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(min(4, os.cpu_count() or 1), "augviz-decode")


class Filter(NamedTuple):
    """Each is empty to let everything through."""

    class_name: str = ""
    split: str = ""
    name: str = ""
    """Any part of it, in any case."""


class Collection:
    """Photos in a fixed order. One that proves unreadable moves to `skipped`, with its reason."""

    is_built_in = False

    def __init__(self, title: str, tree: Tree, options: Options | None = None) -> None:
        self.title, self.tree, self.options = title, tree, options or Options()
        self.layout, self.index, self.skipped = recognise(tree, title, self.options.layout)
        self.photos = self.index.photos
        self.headers: dict[str, Header] = {}
        self._in_masks: dict[str, tuple[int, ...]] = {}
        self.doubts: dict[str, set[str]] = {}
        """What was noticed about labels, each with the names of its images."""
        self._lock = threading.Lock()
        self._shuffled = cached(LRUCache(4), lock=threading.Lock())(self._shuffle)
        empty = [p for p in self.photos if isinstance(p.source, File) and not p.source.size]
        self._skip({photo.name: "the file is empty" for photo in empty})
        is_small = len(self.photos) <= _CHECKED_IN_FULL
        self.check(self.photos if is_small else spread(self.photos, _CHECKED_OF_MANY))
        self._require_photos()

    def reopened(self, options: Options) -> "Collection":
        other = Collection(self.title, self.tree, options)
        other.is_built_in = self.is_built_in
        return other

    @property
    def class_names(self) -> list[str]:
        found = {value for values in list(self._in_masks.values()) for value in values}
        return numbered(self.index.class_names, 1 + max(found, default=-1))

    @property
    def mask_names(self) -> list[str]:
        return self.class_names if self.index.has_masks else painted_names(self.class_names)

    @property
    def mask_classes(self) -> int:
        return len(self.mask_names) if "masks" in self.kinds else 0

    @property
    def naming(self) -> Naming:
        return Naming(self.class_names, self.mask_names, self.index.joints)

    @property
    def kinds(self) -> list[str]:
        """The labels that lie on the images."""
        index = self.index
        has = {
            "boxes": index.has_boxes,
            "outlines": index.has_outlines,
            "masks": index.has_masks or index.has_outlines,
            "keypoints": bool(index.joints.names),
            "flow": index.has_flow,
        }
        return [kind for kind in has if has[kind]]

    @property
    def usual_layers(self) -> frozenset[str]:
        """What to draw at first. Masks that were painted from outlines would only repeat them."""
        return frozenset(self.kinds) - (set() if self.index.has_masks else {"masks"})

    @property
    def first_layers(self) -> frozenset[str]:
        """A user's own labels show at once. Those of the samples wait to be asked for."""
        return frozenset() if self.is_built_in else self.usual_layers

    @property
    def notices(self) -> list[str]:
        """About the dataset as a whole, then about the labels that have been read so far."""
        notices = list(self.index.notices)
        for doubt, names in list(self.doubts.items()):
            notices.append(f"{and_more(min(list(names)), len(names))}: {doubt}.")
        return notices

    @cached_property
    def shared_size(self) -> Size | None:
        """The size of the images, if those that were looked at agree on one."""
        sizes = {header.size for header in list(self.headers.values())}
        return sizes.pop() if len(sizes) == 1 else None

    @property
    def areas(self) -> list[int]:
        """Of the images that were looked at."""
        return [header.size.area for header in list(self.headers.values())] or [1]

    @cached_property
    def smallest_size(self) -> Size:
        """The least height and width of those that were looked at."""
        sizes = (header.size for header in list(self.headers.values()))
        return Size(*map(min, zip(*sizes, strict=True)))

    @cached_property
    def by_id(self) -> dict[int, Photo]:
        """Photos that have since been skipped are here too."""
        return {photo.id: photo for photo in self.index.photos}

    @cached_property
    def fingerprint(self) -> str:
        """The same wherever the same files are opened, by their names and lengths."""
        lengths = ((p.name, getattr(p.source, "size", 0)) for p in self.index.photos)
        return sha256(repr(sorted(lengths)).encode()).hexdigest()[:12]

    def classes_in(self, photo: Photo) -> Sequence[int]:
        """The class of each object, or else each class in its mask if that has been read."""
        return photo.objects or self._in_masks.get(photo.name, ())

    def check(self, photos: Sequence[Photo], decode: bool = False) -> None:
        """Read these photos' headers and labels, or all of them, and skip the unreadable."""

        def fault(photo: Photo) -> dict[str, str]:
            try:
                if decode:
                    self.image(photo)
                self.header(photo)
                self._check_motion(photo)
                if photo.marks or (decode and photo.motion):
                    self.labels(photo, paint=False)
            except UnreadableError as error:
                return {photo.name: _reason(photo, error)}
            return {}

        # In batches, so that the grid's own reading does not queue behind a whole dataset.
        batches = (photos[start : start + 32] for start in range(0, len(photos), 32))
        results = (result for batch in batches for result in readers().map(fault, batch))
        faults: dict[str, str] = {}
        for result in track(results, "Checking images", len(photos)):
            faults |= result
        self._skip(faults)

    def shuffled(self, seed: int, only: Filter | None = None) -> list[Photo]:
        """The photos in an order that depends on the seed and their names alone."""
        self._require_photos()
        known = len(self._in_masks) if only and only.class_name else 0
        return self._shuffled(seed, only or Filter(), (len(self.photos), known))

    def header(self, photo: Photo) -> Header:
        if photo.name not in self.headers:
            source = photo.source
            self.headers[photo.name] = (
                Header(Size(*source.images.shape[1:3]), is_deep=source.images.dtype != np.uint8)
                if isinstance(source, Row)
                else images.read_header(source)
            )
        return self.headers[photo.name]

    def image(self, photo: Photo) -> Image.Image:
        if isinstance(source := photo.source, File):
            return images.decode(source, self.options.value_range)
        values = source.images[source.number]
        if values.dtype != np.uint8:
            values = depth.to_8_bits(values, self.options.value_range or source.value_range)
        return images.as_rgb(Image.fromarray(values[..., 0] if values.shape[2] == 1 else values))

    def sample(self, photo: Photo) -> Sample:
        """At its own size, with every kind of label."""
        with self.noting(photo):
            image = np.array(self.image(photo))
            labels = self.labels(photo, paint=True).only(self.kinds) if self.kinds else Labels()
        return Sample(image, labels, photo.id, 0, photo.name, photo.label)

    def labels(self, photo: Photo, paint: bool) -> Labels:
        marks, header = photo.marks() if photo.marks else Marks(), self.header(photo)
        labels, doubts = place_labels(
            photo.name, marks, self.index, header, self.options.label_frame, paint
        )
        for doubt in doubts:
            self.doubts.setdefault(doubt, {photo.name}).add(photo.name)
        if marks.mask is not None and photo.name not in self._in_masks:
            self._in_masks[photo.name] = masks.classes_in(marks.mask)
        if photo.motion:
            self._check_motion(photo)
            second = np.array(images.decode(photo.motion[0], self.options.value_range))
            return labels._replace(motion=Motion(second, *flow.read_flow(photo.motion[1])))
        return labels

    @contextmanager
    def noting(self, photo: Photo) -> Iterator[None]:
        """List the photo as skipped if it proves unreadable, and raise all the same."""
        try:
            yield
        except UnreadableError as error:
            self._skip({photo.name: _reason(photo, error)})
            raise

    def _check_motion(self, photo: Photo) -> None:
        if not photo.motion:
            return
        second, field = photo.motion
        sizes = images.read_header(second).size, flow.flow_size(field)
        for file, size in zip(photo.motion, sizes, strict=True):
            if size != (own := self.header(photo).size):
                raise UnreadableError(file.name, f"it is {size}, and the first frame is {own}")

    def _skip(self, faults: dict[str, str]) -> None:
        if faults:
            with self._lock:
                self.skipped = self.skipped | faults
                self.photos = [photo for photo in self.photos if photo.name not in faults]

    def _require_photos(self) -> None:
        if not self.photos:
            causes = "".join(f" {name}: {why}." for name, why in list(self.skipped.items())[:5])
            raise DataError(f"No image in {self.title} can be read.{causes}")

    def _shuffle(self, seed: int, only: Filter, _state: object) -> list[Photo]:
        if not any(only):
            return sorted(self.photos, key=lambda p: sha256(f"{seed}/{p.name}".encode()).digest())
        wanted = {n for n, name in enumerate(self.class_names) if name == only.class_name}
        part = only.name.strip().lower()
        return [
            photo
            for photo in self.shuffled(seed)
            if only.split in ("", photo.split)
            and part in photo.name.lower()
            and (
                only.class_name in ("", photo.class_name)
                or not wanted.isdisjoint(self.classes_in(photo))
            )
        ]


def _reason(photo: Photo, error: UnreadableError) -> str:
    return error.reason if error.name == photo.name else f"{error.name}: {error.reason}"
