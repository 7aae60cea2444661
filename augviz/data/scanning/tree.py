"""`FileTree`: all files of a dataset sorted by kind, as the input of every layout's reader."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from copy import copy
from operator import attrgetter
from typing import NamedTuple

from augviz.data.decoding import images
from augviz.data.metadata.index import Index
from augviz.data.metadata.reading_log import ReadingLog
from augviz.data.options import Options
from augviz.data.scanning.image_lookup import ImageFinder
from augviz.data.scanning.listing import OTHER_IMAGES, kind_of
from augviz.data.storage.files import File, UnreadableError, suffix_of


class MaskSet(NamedTuple):
    """A set of mask files that follow one naming rule."""

    name: str = ""
    of: Mapping[str, File] = {}
    """Maps a photo's name to its mask file."""


class FileTree:
    """The files of a dataset. `pictures` holds the photos, and `find` looks one up by path."""

    def __init__(
        self,
        files: Iterable[File],
        *,
        elsewhere: Iterable[File] | None = None,
        chosen: File | None = None,
        skipped: Mapping[str, str] | None = None,
        stated: Index | None = None,
    ) -> None:
        """Sort the files into images and other files.

        `elsewhere` holds the images if the user gave their folder separately. `chosen` is the
        annotation file that the user named. If a `stated` index is given, it is used as it is and
        no layout is tried.
        """
        self.stated = stated
        self.chosen, self.log = chosen, ReadingLog(Options(), dict(skipped or {}))
        self.files: list[File] = []
        self._by_kind: dict[str, list[File]] = defaultdict(list)
        own = self._group_by_kind(files)
        # If the images are elsewhere, image files next to the annotations may still be masks.
        self._set_pictures(
            *((own, []) if elsewhere is None else (self._group_by_kind(elsewhere), own))
        )
        self.masks, self.other_masks = MaskSet(), list[MaskSet]()

    def with_new_log(self, options: Options | None = None) -> "FileTree":
        """Return a copy with its own log, for one attempt at reading the files."""
        tree = copy(self)
        tree.log = self.log.copy()
        tree.log.options = options or self.log.options
        return tree

    def set_apart(self, names: set[str]) -> None:
        """Move these images from `pictures` to `other_pictures`, because they are not photos."""
        if names:
            apart = [file for file in self.pictures if file.name in names]
            kept = [file for file in self.pictures if file.name not in names]
            self._set_pictures(kept, self.other_pictures + apart)

    def restricted_to(self, files: Iterable[File]) -> "FileTree":
        """Return a copy that has all the images, and only these other files."""
        tree = self.with_new_log(Options())
        tree._by_kind = defaultdict(list)
        for file in files:
            tree._by_kind[kind_of(file.name)].append(file)
        return tree

    def find_any(self, reference: str, near: str, split: str) -> File:
        """Find an image that may not be a photo, such as a mask. See `ImageFinder.find`."""
        with suppress(UnreadableError):
            return self._others.find(reference, near, split)
        if (file := self.find(reference, near, split)).suffix != suffix_of(reference):
            raise UnreadableError(reference, "there is no such image in the dataset's folder")
        return file

    def files_of_kind(self, *kinds: str) -> list[File]:
        return [file for kind in kinds for file in self._by_kind.get(kind, ())]

    def annotations(self, *kinds: str) -> list[File]:
        """Return the files of these kinds, or only the file that the user named if it is one."""
        is_chosen = self.chosen is not None and kind_of(self.chosen.name) in kinds
        return [self.chosen] if self.chosen and is_chosen else self.files_of_kind(*kinds)

    def _set_pictures(self, pictures: list[File], others: list[File]) -> None:
        self.pictures, self.folders = pictures, {file.folder for file in pictures}
        self.other_pictures = others
        """The images that are not photos, such as masks."""
        finder, self._others = ImageFinder(pictures), ImageFinder(others)
        self.find, self.has_stem = finder.find, finder.has_stem

    def _group_by_kind(self, files: Iterable[File]) -> list[File]:
        """Record the files by kind, and return the images among them."""
        pictures = []
        for file in sorted(files, key=attrgetter("name")):
            self.files.append(file)
            if (kind := kind_of(file.name)) in images.SUFFIXES:
                pictures.append(file)
            elif kind in OTHER_IMAGES:
                self.log.skipped[file.name] = f"augviz does not read {kind} files"
            else:
                self._by_kind[kind].append(file)
        return pictures
