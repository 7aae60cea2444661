"""`Collection`: an opened dataset, as the app, the commands and `Dataset` use it."""

import os
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from hashlib import sha256
from itertools import count
from typing import Any, NamedTuple, Protocol

import numpy as np
from cachetools import LRUCache, cached

from augviz.data.annotations import masks
from augviz.data.bit_depth import ValueRange
from augviz.data.decoding import flow, images, range_scan
from augviz.data.decoding.bands import PixelFormat, Source, header_of
from augviz.data.decoding.format_survey import FormatSurvey, OtherSplit
from augviz.data.decoding.images import Header
from augviz.data.label_placement import painted_names, place_labels
from augviz.data.layouts.names import numbered, similar_name_warnings
from augviz.data.metadata import fingerprints
from augviz.data.metadata.conventions import split_named
from augviz.data.metadata.index import LabelNames, ParsedLabels, Photo, checked_on_opening
from augviz.data.metadata.numbering import Numbering
from augviz.data.metadata.reading_log import Choice
from augviz.data.options import Options
from augviz.data.progress import track
from augviz.data.recognition.recognise import recognise
from augviz.data.samples import Labels, Motion, Sample
from augviz.data.scanning.tree import FileTree
from augviz.data.storage.files import File, Stamp, UnreadableError
from augviz.errors import DataError, and_more, shorten, unknown
from augviz.runtime.caching import cached_property
from augviz.sizes import Size
from augviz.text import folded

_OPTIONS_THAT_KEEP_RANGE = {"split", "bands", "shown_bands", "label_frame", "depth"}
"""The options that can change without changing the dataset's measured value range."""
_SERIALS = count()
Ranges = Mapping[str, ValueRange]


# One pool for each process, because a forked process inherits the pool without its threads.
@cached({}, key=os.getpid, lock=threading.Lock())
def decoding_pool() -> ThreadPoolExecutor:
    """Return the thread pool that reads and decodes images."""
    return ThreadPoolExecutor(min(4, os.cpu_count() or 1), "augviz-decode")


class PhotoFilter(NamedTuple):
    """Selects photos by class, split and name. An empty field matches every photo."""

    class_name: str = ""
    split: str = ""
    name: str = ""
    """Any part of the photo's name, in any letter case."""


class Place(Protocol):
    """Where the files of a collection are on disk."""

    def tree(self) -> FileTree: ...

    def files(self) -> list[File]: ...

    @property
    def name(self) -> str: ...

    def other_splits(self, options: Options) -> Sequence[OtherSplit]: ...


class Collection:
    """The photos of an opened dataset in a fixed order, and the means to read each of them.

    A photo that turns out to be unreadable is moved from `photos` to `skipped`, with the reason.
    """

    is_built_in = False
    earlier_fingerprints: frozenset[str] = frozenset()
    """The fingerprints that this dataset had before its files changed on disk."""

    def __init__(
        self,
        title: str,
        tree: FileTree,
        options: Options | None = None,
        place: Place | None = None,
        known_ranges: Ranges | None = None,
    ) -> None:
        """`known_ranges` are value ranges from an earlier opening, which saves measuring again."""
        self.title, self.tree, self.options = title, tree, options or Options()
        self.place = place
        self.serial = next(_SERIALS)
        """A unique number for cache keys. Python reuses an `id` once its object is gone."""
        numbering = Numbering(place.name, place.other_splits(self.options)) if place else None
        self.layout, self.index, self.log = recognise(tree, title, self.options, numbering)
        self.log.numbering.others = ()  # frees the other splits' indexes
        self.skipped = self.log.skipped
        self.splits = sorted({photo.split for photo in self.index.photos} - {""})
        """All splits in the files, whichever one was asked for."""
        self.photos = self.of_split()
        self.headers: dict[str, Header] = {}
        self._stamped_headers: dict[str, tuple[Stamp, Header]] = {}
        self._in_masks: dict[str, tuple[int, ...]] = {}
        self.label_warnings: dict[str, set[str]] = {}
        """Maps each warning about labels to the names of the images that caused it."""
        self._lock = threading.Lock()
        self._shuffled = cached(LRUCache(4), lock=threading.Lock())(self._shuffle)
        empty = [p for p in self.photos if isinstance(p.source, File) and not p.source.size]
        self._skip({photo.name: "the file is empty" for photo in empty})
        self._survey = FormatSurvey(
            self.index, self.log, self._with_headers, self._other_splits, known_ranges or {}
        )
        self.check(checked_on_opening(self.photos))
        self._require_photos()

    def reopened(self, options: Options) -> "Collection":
        """Open the same files again with other options."""
        changed = {name for name, _ in options.given.items() ^ self.options.given.items()}
        known = self.pixel_format.ranges if changed <= _OPTIONS_THAT_KEEP_RANGE else {}
        other = Collection(self.title, self.tree, options, self.place, known)
        other.index.notices += range_scan.notice_of(known.values(), ())
        other.is_built_in, other.earlier_fingerprints = self.is_built_in, self.earlier_fingerprints
        return other

    def has_files_of(self, other: "Collection") -> bool:
        """Whether both were opened from the same folder or upload, perhaps at different times."""
        return self.tree is other.tree or (self.place is not None and self.place is other.place)

    @property
    def pixel_format(self) -> PixelFormat:
        """The bands, depth and value range in which all images are read."""
        return self._survey.pixel_format

    @property
    def class_names(self) -> list[str]:
        names = self.index.class_names
        return self._covering_masks(names) if self.index.mask_names is None else names

    @property
    def mask_names(self) -> list[str]:
        if self.index.mask_names is not None:
            return self._covering_masks(self.index.mask_names)
        return self.class_names if self.index.has_masks else painted_names(self.class_names)

    @property
    def mask_classes(self) -> int:
        return len(self.mask_names) if "masks" in self.kinds else 0

    @property
    def naming(self) -> LabelNames:
        return LabelNames(self.class_names, self.mask_names, self.index.joints)

    @property
    def kinds(self) -> list[str]:
        """The kinds of spatial label that the dataset has, such as "boxes" and "masks"."""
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
        """The kinds of label to draw by default. Masks painted from outlines would repeat them."""
        return frozenset(self.kinds) - (set() if self.index.has_masks else {"masks"})

    @property
    def first_layers(self) -> frozenset[str]:
        """The kinds of label that are shown on opening. The built-in samples start with none."""
        return frozenset() if self.is_built_in else self.usual_layers

    @property
    def notices(self) -> list[str]:
        """Messages about the whole dataset, followed by warnings about the labels read so far."""
        notices = self.index.notices + self.log.unused_labels + self.similar_class_warnings
        for warning, names in list(self.label_warnings.items()):
            notices.append(f"{and_more(min(list(names)), len(names))}: {warning}.")
        return notices

    @property
    def open_choices(self) -> list[Choice]:
        """The choices that the files leave open and the user has not made."""
        return [choice for choice in self.log.choices.values() if choice.is_open]

    @cached_property
    def similar_class_warnings(self) -> list[str]:
        """Up to three warnings about class names that differ only in case, spaces or encoding."""
        return similar_name_warnings(self.index.class_names)

    @cached_property
    def shared_size(self) -> Size | None:
        """The size of the images, if all images whose headers were read have the same one."""
        sizes = {header.size for header in list(self.headers.values())}
        return sizes.pop() if len(sizes) == 1 else None

    @property
    def areas(self) -> list[int]:
        """The number of pixels in each image whose header was read."""
        return [header.size.area for header in list(self.headers.values())] or [1]

    @cached_property
    def smallest_size(self) -> Size:
        """The least height and the least width among the images whose headers were read."""
        sizes = (header.size for header in list(self.headers.values()))
        return Size(*map(min, zip(*sizes, strict=True)))

    @cached_property
    def by_id(self) -> dict[int, Photo]:
        """Every photo by its id, including photos that have been skipped."""
        return {photo.id: photo for photo in self.index.photos}

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the images' names and file sizes, which is the same on any machine."""
        return fingerprints.of_images(self.index)

    @cached_property
    def label_fingerprint(self) -> str:
        """A hash of each photo's classes and split, and of the label files' names and sizes."""
        return fingerprints.of_labels(self.index, self.log, self.tree.files)

    def of_split(self) -> list[Photo]:
        """Return the photos of the split that was asked for, including skipped photos."""
        if (split := self.options.split) in (None, "all"):
            return self.index.photos
        named = (own for own in self.splits if folded(own) in (folded(split), split_named(split)))
        if not (found := next(named, None)):
            if not self.splits:
                raise DataError(f"{self.title} has no splits, so there is no {shorten(split)}.")
            raise DataError(f"{self.title} has an {unknown('split', split, self.splits)}")
        return [photo for photo in self.index.photos if photo.split == found]

    def classes_in(self, photo: Photo) -> Sequence[int]:
        """Return the class of each object, or else the classes in the mask if it has been read."""
        is_apart = self.index.mask_names is not None
        return photo.objects or (() if is_apart else self._in_masks.get(photo.name, ()))

    def check(self, photos: Sequence[Photo], decode: bool = False) -> None:
        """Read these photos' headers and labels, and skip the photos that are unreadable.

        With `decode`, the pixels are read too.
        """

        def fault(photo: Photo) -> dict[str, str]:
            try:
                self._fitting_header(photo)
                if decode:
                    self.picture(photo)
                self._check_motion(photo)
                if photo.parse_labels or (decode and photo.motion):
                    self.labels(photo, paint=False)
            except UnreadableError as error:
                return {photo.name: _reason(photo, error)}
            return {}

        # Submit small batches, so that a preview does not have to queue behind the whole dataset.
        batches = (photos[start : start + 32] for start in range(0, len(photos), 32))
        results = (result for batch in batches for result in decoding_pool().map(fault, batch))
        faults: dict[str, str] = {}
        for result in track(results, "Checking images", len(photos)):
            faults |= result
        self._skip(faults)

    def shuffled(self, seed: int, only: PhotoFilter | None = None) -> list[Photo]:
        """Return the photos in an order that depends only on the seed and their names."""
        self._require_photos()
        known = len(self._in_masks) if only and only.class_name else 0
        return self._shuffled(seed, only or PhotoFilter(), (len(self.photos), known))

    def header(self, photo: Photo, read: Callable[[Any], Header] = header_of) -> Header:
        self.headers[photo.name] = header = self._current_header(photo, read)
        return header

    def is_as_decoded(self, photo: Photo) -> bool:
        return self.pixel_format.is_as_decoded(photo.source, self.header(photo))

    def picture(self, photo: Photo) -> np.ndarray:
        """Return the photo for display, as [H, W, 3] of uint8."""
        header = self._fitting_header(photo)
        return self._survey.format_for(header).picture(photo.source, header)

    def sample(self, photo: Photo, image: Any = None) -> Sample:
        """Return the photo at its own size with all its labels. A given `image` saves decoding."""
        with self.noting(photo):
            if image is None:
                header = self._fitting_header(photo)
                image = self._survey.format_for(header).example(photo.source, header)
            labels = self.labels(photo, paint=True).only(self.kinds) if self.kinds else Labels()
        return Sample(image, labels, photo.id, 0, photo.name, photo.label)

    def labels(self, photo: Photo, paint: bool) -> Labels:
        """Read a photo's labels. With `paint`, a missing mask is painted from the outlines."""
        parsed, header = (
            photo.parse_labels() if photo.parse_labels else ParsedLabels(),
            self.header(photo),
        )
        labels, messages = place_labels(
            photo.name, parsed, self.index, header, self.options.label_frame, paint
        )
        for warning in messages:
            self.label_warnings.setdefault(warning, {photo.name}).add(photo.name)
        if parsed.mask is not None and photo.name not in self._in_masks:
            self._in_masks[photo.name] = masks.classes_in(parsed.mask)
        if photo.motion:
            self._check_motion(photo)
            header = images.read_header(photo.motion[0])
            second = self._survey.format_for(header).picture(photo.motion[0], header)
            return labels._replace(motion=Motion(second, *flow.read_flow(photo.motion[1])))
        return labels

    @contextmanager
    def noting(self, photo: Photo) -> Iterator[None]:
        """If the block raises `UnreadableError`, list the photo as skipped and raise it again."""
        try:
            yield
        except UnreadableError as error:
            self._skip({photo.name: _reason(photo, error)})
            raise

    def _current_header(self, photo: Photo, read: Callable[[Any], Header] = header_of) -> Header:
        """Return the cached header, or read it again if the file has changed on disk."""
        stamp, known = stamp_of_photo(photo), self._stamped_headers.get(photo.name)
        if not known or known[0] != stamp:
            self._stamped_headers[photo.name] = known = stamp, read(photo.source)
        return known[1]

    def _fitting_header(self, photo: Photo) -> Header:
        self.pixel_format.require_fit(photo.name, header := self.header(photo))
        return header

    def _covering_masks(self, names: list[str]) -> list[str]:
        """Extend `names` with numbers, so that every mask value seen so far has a name."""
        found = {value for values in list(self._in_masks.values()) for value in values}
        return numbered(names, 1 + max(found, default=-1))

    def _with_headers(self, photos: Sequence[Photo]) -> list[tuple[Source, Header]]:
        def read(photo: Photo) -> tuple[Source, Header] | None:
            with suppress(UnreadableError):
                return photo.source, self._current_header(photo)
            return None

        return list(filter(None, decoding_pool().map(read, photos)))

    def _other_splits(self) -> Sequence[OtherSplit]:
        return self.place.other_splits(self.options) if self.place else ()

    def _check_motion(self, photo: Photo) -> None:
        if photo.motion:
            flow.check_pair(self.header(photo).size, *photo.motion)

    def _skip(self, faults: dict[str, str]) -> None:
        if faults:
            with self._lock:
                self.skipped = self.skipped | faults
                self.photos = [photo for photo in self.photos if photo.name not in faults]

    def _require_photos(self) -> None:
        if not self.photos:
            causes = "".join(f" {name}: {why}." for name, why in list(self.skipped.items())[:5])
            raise DataError(f"No image in {self.title} can be read.{causes}")

    def _shuffle(self, seed: int, only: PhotoFilter, _state: object) -> list[Photo]:
        if not any(only):
            return sorted(self.photos, key=lambda p: sha256(f"{seed}/{p.name}".encode()).digest())
        wanted = {n for n, name in enumerate(self.class_names) if name == only.class_name}
        part = folded(only.name.strip())
        return [
            photo
            for photo in self.shuffled(seed)
            if only.split in ("", photo.split)
            and part in folded(photo.name)
            and (
                only.class_name in ("", photo.class_name)
                or not wanted.isdisjoint(self.classes_in(photo))
            )
        ]


def stamp_of_photo(photo: Photo) -> Stamp:
    """Return a value that changes whenever the photo's file changes on disk."""
    return photo.source.stamp if isinstance(photo.source, File) else ()


def _reason(photo: Photo, error: UnreadableError) -> str:
    return error.reason if error.name == photo.name else f"{error.name}: {error.reason}"
