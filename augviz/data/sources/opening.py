"""Open what a user names: an image, a folder, an archive or an annotation file."""

import os
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from augviz.data.collection import Collection, Ranges
from augviz.data.decoding import images
from augviz.data.metadata.conventions import is_shard, split_named, without_roles
from augviz.data.metadata.index import Photo
from augviz.data.metadata.numbering import Numbering
from augviz.data.options import Options
from augviz.data.progress import track
from augviz.data.recognition.recognise import Found, recognise
from augviz.data.scanning import archives
from augviz.data.scanning.listing import (
    ANNOTATIONS,
    BUNDLES,
    KNOWN,
    files_under,
    is_hidden,
    kind_of,
    printable,
)
from augviz.data.scanning.sibling_splits import absolute, other_splits
from augviz.data.scanning.tree import FileTree
from augviz.data.sources.rendered_pair import rendered_pair
from augviz.data.storage.files import File, UnreadableError
from augviz.data.storage.own_outputs import without_own_outputs
from augviz.errors import DataError
from augviz.runtime.bundled import SAMPLES
from augviz.runtime.caching import cached_property

_OTHER_ARCHIVES = (".gz", ".bz2", ".xz", ".7z", ".rar")


@cache
def samples() -> Collection:
    """Return the built-in sample photos."""
    collection = Collection("the built-in samples", FileTree(files_under(SAMPLES)))
    collection.is_built_in = True
    return collection


@cache
def sample_pair() -> Collection:
    return Collection("the built-in flow pair", FileTree(rendered_pair()))


@cache
def fashion() -> Collection:
    file = File.at(Path(__file__).with_name("fashion") / "fashion.npz", "fashion.npz")
    return Collection("the Fashion-MNIST sample", FileTree([], chosen=file))


def open_path(
    path: Path | None,
    elsewhere: Path | None = None,
    options: Options | None = None,
    ranges: Ranges | None = None,
) -> Collection:
    """Open a dataset, or the built-in samples if `path` is None.

    `elsewhere` is the folder of the images, if they are not in the annotations' folder.
    """
    if path is None:
        if elsewhere:
            raise DataError("--images goes with an annotation file. Give that as DATA.")
        return samples().reopened(options) if options and options.given else samples()
    place = OnDisk(path, elsewhere)
    return Collection(place.title, place.tree(), options, place, ranges)


@dataclass(frozen=True)
class OnDisk:
    """The path from which a dataset was opened, and its separate folder of images, if any."""

    path: Path
    elsewhere: Path | None

    @property
    def title(self) -> str:
        return printable(Path(os.path.realpath(self.path)).name)

    def tree(self) -> FileTree:
        """List the files as they are now."""
        return _tree(self.path, self.elsewhere, self.title)

    def files(self) -> list[File]:
        """Return the files that `tree` would look at, without opening archives."""
        roots = [self.path, self.elsewhere] if self.elsewhere else [self.path]
        if not self.path.is_dir() and _needs_its_folder(self.title):
            roots[0] = self.path.parent
        found = (
            files_under(root) if root.is_dir() else [File(printable(root.name), -1, str(root))]
            for root in roots
        )
        return [file for files in found for file in files]

    @property
    def name(self) -> str:
        """The absolute path, which distinguishes this split from its siblings."""
        return " ".join(str(absolute(each)) for each in (self.path, self.elsewhere) if each)

    def other_splits(self, options: Options) -> list["_Sibling"]:
        return [_Sibling(OnDisk(*own), options) for own in other_splits(self.path, self.elsewhere)]


class _Sibling:
    """A split next to the one that was opened. It is read when it is first needed."""

    def __init__(self, place: OnDisk, options: Options) -> None:
        self._place, self._options, self.path, self.name = place, options, place.path, place.name
        self.title = printable("/".join((place.elsewhere or place.path).parts[-2:]))

    @property
    def photos(self) -> list[Photo]:
        return self._found.contents.photos if self._found else []

    @property
    def numbering(self) -> Numbering:
        return self._found.log.numbering if self._found else Numbering()

    @cached_property
    def _found(self) -> Found | None:
        # An option such as labels_from may name a file that only the opened split has.
        for attempt in dict.fromkeys((self._options, Options())):
            with suppress(DataError):
                return recognise(self._place.tree(), self.path.name, attempt)
        return None


def _needs_its_folder(name: str) -> bool:
    return kind_of(name) in (ANNOTATIONS | BUNDLES) - {".npy", ".npz"}


def _tree(path: Path, elsewhere: Path | None, title: str) -> FileTree:
    chosen, files = None, list[File]()
    skipped: dict[str, str] = {}
    if os.path.isdir(path):  # noqa: PTH112 (Path raises for a name that is too long)
        files = _folder(path, skipped)
    elif (kind := kind_of((file := File.at(path, title)).name)) in archives.KINDS:
        files = unpacked(file, skipped)
    elif kind in ANNOTATIONS | BUNDLES:
        chosen = file._replace(name=printable(path.name))
        if _needs_its_folder(title):
            files = _folder(path.parent, skipped, opens_archives=kind in ANNOTATIONS)
    elif kind in _OTHER_ARCHIVES:
        raise UnreadableError(str(path), "only zip and tar archives can be read. Unpack it")
    else:
        images.read_header(file._replace(name=str(path)))
        files = [file]
    pictures = _images_in(elsewhere, skipped) if elsewhere else None
    return FileTree(files, elsewhere=pictures, chosen=chosen, skipped=skipped)


def _folder(path: Path, skipped: dict[str, str], opens_archives: bool = True) -> list[File]:
    """List a folder. If its only images are in archives, as in a download, list their entries."""
    files = without_own_outputs(files_under(path, skipped))
    has_images = any(kind_of(file.name) in images.SUFFIXES | BUNDLES for file in files)

    def is_opened(file: File) -> bool:
        if (kind := kind_of(file.name)) == ".tar":
            return not has_images or is_shard(file.name)
        return kind == ".zip" and not has_images and not file.folder

    packed = sorted(filter(is_opened, files)) if opens_archives else []
    files = [file for file in files if not is_opened(file)] if packed else files
    for archive in track(packed, "Listing archives", len(packed)):
        try:
            files += unpacked(archive, skipped, is_alone=len(packed) == 1 and not archive.folder)
        except UnreadableError as error:
            skipped[error.name] = error.reason
    return files


def unpacked(archive: File, skipped: dict[str, str], is_alone: bool = True) -> list[File]:
    """List an archive's files under the names that they had in the original folder."""
    entries, skipped_entries = archives.entries(archive)
    skipped |= skipped_entries
    files = []
    for file in without_top_folder([file for file in entries if not is_hidden(file.name)]):
        if is_shard(file.name) and not is_shard(archive.name):
            try:
                files += unpacked(file, skipped)
            except UnreadableError as error:
                skipped[error.name] = error.reason
        else:
            files.append(file)
    if is_shard(archive.name):  # different shards may reuse the same names
        return [file._replace(name=f"{archive.name}/{file.name}") for file in files]
    prefix = "" if is_alone else archive.name.rpartition(".")[0].removesuffix(".tar") + "/"
    return [file._replace(name=prefix + file.name.removeprefix(prefix)) for file in files]


def without_top_folder(files: list[File]) -> list[File]:
    """Drop a folder that wraps all files, so that it is not taken for a class.

    A folder with a meaning, such as images/ or train/, is kept.
    """
    known = (file.name for file in files if kind_of(file.name) in KNOWN or is_shard(file.name))
    tops = {name.partition("/")[0] if "/" in name else "" for name in known}
    top = tops.pop() if len(tops) == 1 else ""
    if not without_roles(top) or split_named(top):
        return files
    return [file._replace(name=file.name.removeprefix(f"{top}/")) for file in files]


def _images_in(path: Path, skipped: dict[str, str]) -> list[File]:
    if kind_of(path.name) in archives.KINDS:
        return unpacked(File.at(path, printable(path.name)), skipped)
    if not os.path.isdir(path):  # noqa: PTH112
        raise DataError(f"Cannot read the images in {path}: it is not a folder.")
    return without_own_outputs(files_under(path, skipped))
