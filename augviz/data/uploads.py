"""Turn uploaded files into a collection."""

import secrets
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import partial
from pathlib import PurePosixPath

from augviz.data import archives, images
from augviz.data.collection import Collection
from augviz.data.conventions import mask_depth
from augviz.data.files import File, UnreadableError
from augviz.data.listing import ANNOTATIONS, BUNDLES, is_hidden, kind_of
from augviz.data.opening import unpacked, without_top_folder
from augviz.data.options import Options
from augviz.data.tree import Tree
from augviz.errors import DataError

MAX_UPLOAD_BYTES = 500 * 10**6
TOO_MUCH = (
    f"Uploads are limited to {MAX_UPLOAD_BYTES // 10**6} MB in all. "
    "For more, give the folder at launch: augviz app FOLDER."
)


@dataclass(frozen=True)
class Uploads:
    """All that one tab has sent. It is read as one folder, so labels may follow their images."""

    files: dict[str, File] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)
    size: int = 0
    key: str = field(default_factory=partial(secrets.token_urlsafe, 16), compare=False)
    """Whoever has it, from a link, may see them."""

    def adding(self, sent: Iterable[tuple[str, bytes]]) -> "Uploads":
        """With these files too, each a name and its content."""
        files, skipped, size = dict(self.files), dict(self.skipped), self.size
        new = [File(name, len(content), content) for name, content in sent]
        for file in without_top_folder([file for file in new if not is_hidden(file.name)]):
            if file == files.get(file.name):
                continue
            if (size := size + file.size) > MAX_UPLOAD_BYTES:
                raise DataError(TOO_MUCH)
            try:
                inner = unpacked(file, skipped) if kind_of(file.name) in archives.KINDS else [file]
            except UnreadableError as error:
                inner, skipped[error.name] = [], error.reason
            for each in inner:
                name = _free_name(each, files)
                files[name] = each._replace(name=name)
        return Uploads(files, skipped, size)

    @property
    def has_images(self) -> bool:
        return any(kind_of(name) in images.SUFFIXES | BUNDLES for name in self.files)

    @property
    def can_stand_alone(self) -> bool:
        """It holds more than labels or masks for images that came earlier."""
        names = (name for name in self.files if kind_of(name) in images.SUFFIXES | BUNDLES)
        return not all(mask_depth(name.rpartition(".")[0]) for name in names)

    def opened(self, options: Options | None = None) -> Collection:
        return Collection("your upload", Tree(self.files.values(), skipped=self.skipped), options)


def _free_name(file: File, taken: dict[str, File]) -> str:
    """Cameras reuse names, so another picture gets a number. New labels replace the old."""
    name, path, copies = file.name, PurePosixPath(file.name), 1
    while name in taken and file.suffix not in ANNOTATIONS and not _same(taken[name], file):
        copies += 1
        name = str(path.with_stem(f"{path.stem} ({copies})"))
    return name


def _same(one: File, other: File) -> bool:
    return one.size == other.size and one.read(MAX_UPLOAD_BYTES) == other.read(MAX_UPLOAD_BYTES)
