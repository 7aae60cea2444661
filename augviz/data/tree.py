"""All the files of a dataset, by name.

A path that an annotation gives is only ever looked up among these names, and never opened, so it
cannot lead outside the dataset.
"""

import os
import posixpath
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from operator import attrgetter
from pathlib import Path

from augviz.data import images
from augviz.data.files import File, UnreadableError, suffix_of
from augviz.data.progress import track
from augviz.errors import DataError

MAX_FILES = 5_000_000
ANNOTATIONS = frozenset({".json", ".xml", ".txt", ".csv", ".tsv", ".yaml", ".yml", ".names"})
ARRAYS = frozenset({".npy", ".npz"})
_OTHER_IMAGES = {".jxl", ".jp2", ".exr", ".hdr", ".psd", ".svg", ".dcm", ".dng", ".cr2", ".nef"}
_NOTES = ANNOTATIONS | ARRAYS | {".flo"}
KNOWN = images.SUFFIXES | _NOTES | _OTHER_IMAGES


class Tree:
    def __init__(
        self,
        files: Iterable[File],
        *,
        elsewhere: Iterable[File] | None = None,
        chosen: File | None = None,
    ) -> None:
        """`elsewhere` is a folder of images given apart, and `chosen` the annotation file named."""
        self.chosen = chosen
        self.skipped: dict[str, str] = {}
        self._notes: dict[str, list[File]] = defaultdict(list)
        own = self._sort_out(files)
        self.pictures = own if elsewhere is None else self._sort_out(elsewhere)
        self.other_pictures = [] if elsewhere is None else own
        """Masks may lie with the annotations, when the images do not."""
        self.folders = {file.folder for file in self.pictures + self.other_pictures}

    def beside(self, *suffixes: str) -> list[File]:
        return [file for suffix in suffixes for file in self._notes.get(suffix, ())]

    def annotations(self, *suffixes: str) -> list[File]:
        """As `beside`, but a chosen file stands in for all of its kind."""
        is_chosen = self.chosen is not None and self.chosen.suffix in suffixes
        return [self.chosen] if self.chosen and is_chosen else self.beside(*suffixes)

    @contextmanager
    def skipping(self) -> Iterator[None]:
        """Note a file that cannot be read, and go on."""
        try:
            yield
        except UnreadableError as error:
            self.skipped[error.name] = error.reason

    def find(self, reference: str, near: str = "", split: str = "") -> File:
        """The image that an annotation in the folder `near` means.

        Paths are often from another machine, so one may be the tail of the other. The suffix may
        be missing or out of date.
        """
        if exactly := self._by_name.get(f"{near}/{reference}" if near else reference):
            return exactly
        wanted = posixpath.normpath(_plain(reference.strip().replace("\\", "/")))
        base = wanted.rpartition("/")[2]
        if base not in self._by_stem:
            wanted = wanted.removesuffix(suffix := suffix_of(base))
            base = base.removesuffix(suffix)
        else:
            suffix = ""
        found = self._by_stem.get(base, {})
        exact = found.get(posixpath.normpath(f"{_plain(near) or '.'}/{wanted}")) or found.get(
            wanted
        )
        matches = exact or [
            file
            for name, files in found.items()
            if f"/{name}".endswith(f"/{wanted}") or f"/{wanted}".endswith(f"/{name}")
            for file in files
        ]
        for prefer in (
            lambda file: file.suffix == suffix,
            lambda file: file.base == reference.replace("\\", "/").rpartition("/")[2],
            lambda file: "image" in file.folder.lower(),
            lambda file: file.name.startswith(f"{near.rpartition('/')[0]}/"),
            lambda file: split and split in file.folder.lower(),
        ):
            if len(matches) > 1:
                matches = list(filter(prefer, matches)) or matches
        if len(matches) == 1:
            return matches[0]
        if matches:
            raise UnreadableError(reference, f"it could be {matches[0].name} or {matches[1].name}")
        if wanted.startswith(("../", "/")) or wanted[1:3] == ":/":
            raise UnreadableError(reference, "its path leads outside the dataset's folder")
        raise UnreadableError(reference, "there is no such image in the dataset's folder")

    def has_stem(self, stem: str) -> bool:
        return _plain(stem) in self._by_stem

    @cached_property
    def _by_name(self) -> dict[str, File]:
        return {file.name: file for file in self.pictures}

    @cached_property
    def _by_stem(self) -> dict[str, dict[str, list[File]]]:
        """Pictures by their stem, then by their whole name without its suffix."""
        found: dict[str, dict[str, list[File]]] = {}
        for file in self.pictures:
            name = _plain(file.name).removesuffix(file.suffix)
            found.setdefault(name.rpartition("/")[2], {}).setdefault(name, []).append(file)
        return found

    def _sort_out(self, files: Iterable[File]) -> list[File]:
        """Put the annotations and arrays aside, and give the pictures."""
        pictures = []
        for file in sorted(files, key=attrgetter("name")):
            if (suffix := suffix_of(file.name)) in _NOTES:
                self._notes[suffix].append(file)
            elif suffix in _OTHER_IMAGES:
                self.skipped[file.name] = f"augviz does not read {suffix} files"
            else:
                pictures.append(file)
        return pictures


def _plain(name: str) -> str:
    # macOS stores accents apart from their letters, and neither it nor Windows minds case.
    return (name if name.isascii() else unicodedata.normalize("NFC", name)).lower()


def is_hidden(name: str) -> bool:
    """Whether a path is, or lies in, what a system or tool keeps beside people's files."""
    return name.startswith((".", "__MACOSX")) or "/." in name or "/__MACOSX" in name


def files_under(root: Path) -> list[File]:
    files = []
    for file in track(_walk(str(root), "", frozenset()), "Listing files"):
        files.append(file)
        if len(files) > MAX_FILES:
            raise DataError(f"{root} holds more than {MAX_FILES:,} files. Give a part of it.")
    return files


def _walk(folder: str, prefix: str, above: frozenset[str]) -> Iterator[File]:
    """Links are followed, but not back to a folder above."""
    if (real := os.path.realpath(folder)) in above:
        return
    try:
        with os.scandir(folder) as listing:
            found = [entry for entry in listing if not is_hidden(entry.name)]
    except OSError:
        return
    for entry in found:
        name = prefix + printable(entry.name)
        try:
            if entry.is_dir():
                yield from _walk(entry.path, f"{name}/", above | {real})
            elif suffix_of(name) in KNOWN and (entry.is_file() or entry.is_symlink()):
                yield File(name, entry.stat().st_size, entry.path)
        except OSError:  # a broken link, whose cause shows when it is read
            yield File(name, -1, entry.path)


def printable(name: str) -> str:
    return name if name.isascii() else os.fsencode(name).decode(errors="replace")
