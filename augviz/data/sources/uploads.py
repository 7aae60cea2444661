"""Turn uploaded files into a collection."""

import secrets
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from hashlib import file_digest
from pathlib import PurePosixPath
from typing import ClassVar, NamedTuple

from augviz.data.collection import Collection, Ranges
from augviz.data.decoding import images
from augviz.data.metadata.conventions import mask_depth
from augviz.data.options import Options
from augviz.data.scanning import archives
from augviz.data.scanning.listing import ANNOTATIONS, BUNDLES, is_hidden, kind_of
from augviz.data.scanning.tree import FileTree
from augviz.data.sources.opening import unpacked, without_top_folder
from augviz.data.storage.files import File, UnreadableError, describe
from augviz.errors import DataError

MAX_UPLOAD_BYTES = 500 * 10**6
TOO_MUCH = (
    f"Uploads are limited to {MAX_UPLOAD_BYTES // 10**6} MB in all. "
    "For more, give the folder at launch: augviz app FOLDER."
)


class Batch(NamedTuple):
    """The files of one upload, each as a name and its content."""

    name: str
    files: tuple[tuple[str, bytes], ...]


@dataclass(frozen=True)
class Uploads:
    """Everything that one browser tab has uploaded.

    The files are read as one folder, so labels may be uploaded after their images.
    """

    TITLE: ClassVar = "your upload"

    files: dict[str, File] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)
    size: int = 0
    batches: tuple[Batch, ...] = field(default=(), compare=False, repr=False)
    key: str = field(default_factory=partial(secrets.token_urlsafe, 16), compare=False)
    """A secret that links carry. Anyone who has it may see these uploads."""

    @classmethod
    def of(cls, batches: Iterable[Batch], key: str) -> "Uploads":
        uploads = cls()
        for batch in batches:
            uploads = uploads.adding(batch.files, batch.name)
        return replace(uploads, key=key)

    def adding(self, sent: Iterable[tuple[str, bytes]], batch_name: str = "") -> "Uploads":
        """Return these uploads plus new files, each given as a name and its content."""
        batch = Batch(batch_name or secrets.token_hex(8), tuple(sent))
        files, skipped, size = dict(self.files), dict(self.skipped), self.size
        arrived = list[File]()
        new = [File(name, len(content), content) for name, content in batch.files]
        for file in without_top_folder([file for file in new if not is_hidden(file.name)]):
            if file == files.get(file.name):
                continue
            if (size := size + file.size) > MAX_UPLOAD_BYTES:
                raise DataError(TOO_MUCH)
            try:
                inner = unpacked(file, skipped) if kind_of(file.name) in archives.KINDS else [file]
            except UnreadableError as error:
                inner, skipped[error.name] = [], error.reason
            arrived += inner
        labels = [file for file in arrived if _is_label(file)]
        for each in arrived:
            name = each.name if _is_label(each) else _free_name(each, files)
            if name != each.name and _is_image(each) and labels:
                raise DataError(
                    f"Another image is already called {each.name}, so it is unclear which of them "
                    "the labels belong to. Rename the new files, or let the upload replace the "
                    "earlier images."
                )
            files[name] = each._replace(name=name)
        return Uploads(files, skipped, size, (*self.batches, batch))

    @property
    def has_images(self) -> bool:
        return any(map(_is_image, self.files.values()))

    @property
    def can_stand_alone(self) -> bool:
        """Whether there are photos, and not only labels or masks for photos uploaded earlier."""
        return any(_is_image(file) and not _is_label(file) for file in self.files.values())

    def opened(self, options: Options | None = None, ranges: Ranges | None = None) -> Collection:
        tree = FileTree(self.files.values(), skipped=self.skipped)
        return Collection(self.TITLE, tree, options, known_ranges=ranges)


def _is_image(file: File) -> bool:
    return kind_of(file.name) in images.SUFFIXES | BUNDLES


def _is_label(file: File) -> bool:
    """Whether a file holds labels or a mask. A new upload of it replaces the old one."""
    is_mask = _is_image(file) and mask_depth(file.name.rpartition(".")[0])
    return bool(is_mask) or file.suffix in ANNOTATIONS


def _free_name(file: File, taken: dict[str, File]) -> str:
    """Return an unused name such as "a (2).jpg" if another image has this one, as cameras cause."""
    name, path, copies = file.name, PurePosixPath(file.name), 1
    while name in taken and not _same(taken[name], file):
        copies += 1
        name = str(path.with_stem(f"{path.stem} ({copies})"))
    return name


def _same(one: File, other: File) -> bool:
    return one.size == other.size and _digest(one) == _digest(other)


def _digest(file: File) -> bytes:
    try:
        with file.open() as stream:
            return file_digest(stream, "sha256").digest()  # type: ignore[call-overload]
    except Exception as error:  # each decompressor has its own errors
        raise UnreadableError(file.name, describe(error)) from None
