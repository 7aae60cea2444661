"""What every written layout has."""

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
"""Each path within the output's folder, with its content."""

_UNSAFE = re.compile(r'[\\/:*?"<>|\x00-\x1f]|^[. ]|[. ]$')


class Written(NamedTuple):
    """An image that is in the output."""

    file: str
    split: str
    record: Any
    """What its layout's `record` gave."""


class Layout:
    title: ClassVar[str]
    holds: ClassVar[frozenset[str]]
    """The kinds of label that it can hold."""
    image_format: ClassVar[str | None] = None
    """The only one that its readers look for, if there is such a one."""

    def __init__(self, collection: Collection) -> None:
        self.collection, self.index = collection, collection.index

    @property
    def kinds(self) -> frozenset[str]:
        """Those of the dataset's labels that are written."""
        return self.holds & set(self.collection.kinds)

    def objection(self, policy: Policy) -> str:
        """Why it cannot hold this dataset's labels under the policy. Empty if it can."""
        return ""

    def folder(self, photo: Photo, split: str) -> str:
        """Of its image. It ends with a slash, unless it is the output's own."""
        raise NotImplementedError

    def sidecars(self, stem: str, file: str, split: str, labels: Annotation) -> Files:
        """The files that label one image."""
        return iter(())

    def record(self, labels: Annotation) -> Any:
        """What `shared_files` needs to know of one image, as JSON data."""
        return None

    def shared_files(self, written: Iterable[Written]) -> Files:
        """Those that speak of all images."""
        return iter(())


def as_part(name: str) -> str:
    """A class's or split's name as that of a folder, on any system."""
    return _UNSAFE.sub("_", name) or "_"


def as_lines(names: Iterable[str]) -> bytes:
    return "".join(f"{' '.join(name.splitlines())}\n" for name in names).encode(errors="replace")


def as_png(mask: np.ndarray) -> bytes:
    """With more than 255 classes it has 16 bits, and 65535 stands for no label."""
    is_byte = mask.dtype == np.uint8 or 0 <= mask.min() <= mask.max() < 256
    values = np.ascontiguousarray(mask).astype(np.uint8 if is_byte else np.uint16, copy=False)
    return bytes(png_encode(values, level=1, strategy=PNG.STRATEGY.RLE, filter=PNG.FILTER.NONE))
