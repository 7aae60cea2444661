"""The base class of the output layouts, and the helpers that they share."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, ClassVar, NamedTuple

import numpy as np
from imagecodecs import PNG, png_encode

from augviz.data.collection import Collection
from augviz.data.metadata.index import Photo
from augviz.policy import Policy
from augviz.writing.annotations import Annotation

Files = Iterator[tuple[str, bytes]]
"""Yields each file's path within the output folder, and its content."""

_UNSAFE = re.compile(r'[\\/:*?"<>|\x00-\x1f]|^[. ]|[. ]$')


class Written(NamedTuple):
    """An image that has been written."""

    file: str
    split: str
    record: Any
    """What the layout's `record` method returned for the image."""


class Layout:
    """Decides where images go and which label files are written."""

    title: ClassVar[str]
    holds: ClassVar[frozenset[str]]
    """The kinds of label that the layout can store."""
    image_format: ClassVar[str | None] = None
    """The image format to write, if the layout's usual readers look for only one."""
    editable_files: ClassVar[frozenset[str]] = frozenset()
    """The shared files that users edit by hand. A later run does not overwrite them."""

    def __init__(self, collection: Collection) -> None:
        self.collection, self.index = collection, collection.index

    @property
    def kinds(self) -> frozenset[str]:
        """The kinds of label that the dataset has and this layout writes."""
        return self.holds & set(self.collection.kinds)

    def objection(self, policy: Policy) -> str:
        """Say why the layout cannot store this dataset's labels under the policy, or return ""."""
        return ""

    def folder(self, photo: Photo, split: str) -> str:
        """Return the folder of a photo's images, ending in a slash, or "" for the top folder."""
        raise NotImplementedError

    def sidecars(self, stem: str, file: str, split: str, labels: Annotation) -> Files:
        """Yield the label files that belong to one image."""
        return iter(())

    def record(self, labels: Annotation) -> Any:
        """Return what `shared_files` needs to know about one image, as JSON data."""
        return None

    def shared_files(self, written: Iterable[Written]) -> Files:
        """Yield the files that describe all images, such as a list of classes."""
        return iter(())


def safe_name(name: str) -> str:
    """Make a class or split name safe as a folder name on any operating system."""
    return _UNSAFE.sub("_", name) or "_"


def as_lines(names: Iterable[str]) -> bytes:
    return "".join(f"{' '.join(name.splitlines())}\n" for name in names).encode(errors="replace")


def as_png(mask: np.ndarray) -> bytes:
    """Encode a mask as PNG. Above 255 classes it has 16 bits, and 65535 means "no label"."""
    is_byte = mask.dtype == np.uint8 or 0 <= mask.min() <= mask.max() < 256
    values = np.ascontiguousarray(mask).astype(np.uint8 if is_byte else np.uint16, copy=False)
    return bytes(png_encode(values, level=1, strategy=PNG.STRATEGY.RLE, filter=PNG.FILTER.NONE))
