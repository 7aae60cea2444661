"""What a layout's reader finds out, without decoding a picture."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from hashlib import sha256
from typing import NamedTuple, TypeVar

import numpy as np

from augviz.data.storage.files import File
from augviz.sizes import Size

T = TypeVar("T")
MAX_CLASSES, MAX_JOINTS = 100_000, 1000


class Thing(NamedTuple):
    """One object, as its file gives it."""

    label: int
    box: Sequence[float] | None = None
    """Left, top, right, bottom."""
    polygons: Sequence[np.ndarray] = ()
    """Each [P, 2]."""
    pixels: Callable[[Size], np.ndarray] | None = None
    """Which are its own, on an image of that size."""
    keypoints: np.ndarray | None = None


class Marks(NamedTuple):
    """One image's labels, as its files give them."""

    things: Sequence[Thing] = ()
    size: Size | None = None
    """Of the image that they were drawn on, if the file says."""
    in_shares: bool = False
    """Coordinates run from 0 to 1."""
    mask: np.ndarray | None = None
    ignored: Sequence[np.ndarray] = ()
    """Polygons within which the class is not known."""
    crowds: Sequence[Thing] = ()
    """Regions of many objects that were not labelled one by one. They are no training targets."""


class Row(NamedTuple):
    """One image of an array."""

    images: np.ndarray
    """[N, H, W, C]."""
    number: int


class Photo(NamedTuple):
    name: str
    """Its path within the dataset."""
    source: File | Row
    class_name: str = ""
    split: str = ""
    objects: tuple[int, ...] = ()
    """The class of each."""
    marks: Callable[[], Marks] | None = None
    motion: tuple[File, File] | None = None
    """The next frame, and the flow to it."""
    has_crowds: bool = False

    @property
    def id(self) -> int:
        """48 bits of its name's hash, so that adding files changes no other file's draws."""
        return int.from_bytes(sha256(self.name.encode()).digest()[:6], "big")

    @property
    def title(self) -> str:
        """What its tile calls it."""
        if self.motion:  # every scene of a film has the same file names
            return "/".join(self.name.split("/")[-3:])
        return (f"{self.class_name}/" if self.class_name else "") + self.name.rpartition("/")[2]

    @property
    def label(self) -> str:
        """What a caption calls it."""
        stem = self.source.stem if isinstance(self.source, File) else self.title
        return self.class_name or (f"#{int(stem)}" if stem.isdecimal() else stem)


class Joints(NamedTuple):
    names: tuple[str, ...] = ()
    flip_pairs: tuple[tuple[int, int], ...] = ()
    bones: tuple[tuple[int, int], ...] = ()
    has_no_sides: bool = False
    """The dataset says that a mirror swaps none, which is more than naming no pairs."""


class Naming(NamedTuple):
    """What the numbers in labels stand for."""

    classes: list[str]
    masks: list[str]
    joints: Joints


@dataclass
class Index:
    photos: list[Photo]
    class_names: list[str] = field(default_factory=list)
    has_boxes: bool = False
    has_outlines: bool = False
    is_oriented: bool = False
    """Every outline is the four corners of a turned box."""
    has_masks: bool = False
    """As files or arrays. Without them, a dataset with outlines gets masks painted from those."""
    mask_names: list[str] | None = None
    """If the masks number their classes apart from the objects."""
    has_flow: bool = False
    in_fractions: bool = False
    """Its format has pixels, and yet its coordinates run from 0 to 1."""
    joints: Joints = field(default_factory=Joints)
    notices: list[str] = field(default_factory=list)
    category_ids: dict[int, str] = field(default_factory=dict)
    """COCO's own, by the classes' numbers."""


def spread(items: Sequence[T], most: int) -> Sequence[T]:
    """Up to `most` items, taken evenly from all."""
    return items[:: -(-len(items) // most) or 1]
