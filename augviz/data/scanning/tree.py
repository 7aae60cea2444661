"""All the files of a dataset, by kind, as a layout's reader is given them."""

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
from augviz.data.scanning.image_lookup import Finder
from augviz.data.scanning.listing import OTHER_IMAGES, kind_of
from augviz.data.storage.files import File, UnreadableError, suffix_of


class MaskSet(NamedTuple):
    """Mask files that are named after their photos in one way."""

    name: str = ""
    of: Mapping[str, File] = {}
    """By the photo's name."""


class Tree:
    def __init__(
        self,
        files: Iterable[File],
        *,
        elsewhere: Iterable[File] | None = None,
        chosen: File | None = None,
        skipped: Mapping[str, str] | None = None,
        stated: Index | None = None,
    ) -> None:
        """`elsewhere` is a folder of images given apart, and `chosen` the annotation file named.

        A `stated` index is taken as it is, and no layout is looked for.
        """
        self.stated = stated
        self.chosen, self.log = chosen, ReadingLog(Options(), dict(skipped or {}))
        self.files: list[File] = []
        self._notes: dict[str, list[File]] = defaultdict(list)
        own = self._sort_out(files)
        # Masks may lie with the annotations, when the images do not.
        self._set_pictures(*((own, []) if elsewhere is None else (self._sort_out(elsewhere), own)))
        self.masks, self.spare_masks = MaskSet(), list[MaskSet]()

    def anew(self, options: Options | None = None) -> "Tree":
        """For one attempt at reading it, with an account of its own."""
        tree = copy(self)
        tree.log = self.log.copy()
        tree.log.options = options or self.log.options
        return tree

    def set_apart(self, names: set[str]) -> None:
        """These pictures are no photos."""
        if names:
            apart = [file for file in self.pictures if file.name in names]
            kept = [file for file in self.pictures if file.name not in names]
            self._set_pictures(kept, self.other_pictures + apart)

    def narrowed(self, notes: Iterable[File]) -> "Tree":
        """With only these files beside the pictures."""
        tree = self.anew(Options())
        tree._notes = defaultdict(list)
        for file in notes:
            tree._notes[kind_of(file.name)].append(file)
        return tree

    def find_any(self, reference: str, near: str, split: str) -> File:
        """As `find`, for a picture that is no photo."""
        with suppress(UnreadableError):
            return self._others.find(reference, near, split)
        if (file := self.find(reference, near, split)).suffix != suffix_of(reference):
            raise UnreadableError(reference, "there is no such image in the dataset's folder")
        return file

    def beside(self, *kinds: str) -> list[File]:
        return [file for kind in kinds for file in self._notes.get(kind, ())]

    def annotations(self, *kinds: str) -> list[File]:
        """As `beside`, but a chosen file stands in for all of its kind."""
        is_chosen = self.chosen is not None and kind_of(self.chosen.name) in kinds
        return [self.chosen] if self.chosen and is_chosen else self.beside(*kinds)

    def _set_pictures(self, pictures: list[File], others: list[File]) -> None:
        self.pictures, self.folders = pictures, {file.folder for file in pictures}
        self.other_pictures = others
        """Those that are no photos."""
        finder, self._others = Finder(pictures), Finder(others)
        self.find, self.has_stem = finder.find, finder.has_stem

    def _sort_out(self, files: Iterable[File]) -> list[File]:
        """Put all else aside, and give the pictures."""
        pictures = []
        for file in sorted(files, key=attrgetter("name")):
            self.files.append(file)
            if (kind := kind_of(file.name)) in images.SUFFIXES:
                pictures.append(file)
            elif kind in OTHER_IMAGES:
                self.log.skipped[file.name] = f"augviz does not read {kind} files"
            else:
                self._notes[kind].append(file)
        return pictures
