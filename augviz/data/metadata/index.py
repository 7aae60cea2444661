"""`Index` and its parts: what a layout's reader learns about a dataset without decoding images."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from hashlib import sha256
from typing import NamedTuple, TypeVar

import numpy as np

from augviz.data.storage.files import File
from augviz.sizes import Size

T = TypeVar("T")
MAX_CLASSES, MAX_JOINTS = 100_000, 1000
_CHECKED_IN_FULL, _CHECKED_OF_MANY = 1000, 200


class ParsedObject(NamedTuple):
    """One object as its annotation file gives it, before it is aligned with the image."""

    label: int
    box: Sequence[float] | None = None
    """The left, top, right and bottom."""
    polygons: Sequence[np.ndarray] = ()
    """Each polygon has the shape [P, 2]."""
    pixels: Callable[[Size], np.ndarray] | None = None
    """Returns the object's mask for an image of the given size."""
    keypoints: np.ndarray | None = None


class ParsedLabels(NamedTuple):
    """One image's labels as its files give them. `place_labels` aligns them with the image."""

    objects: Sequence[ParsedObject] = ()
    size: Size | None = None
    """The size of the image that the labels were drawn on, if the file states it."""
    in_fractions: bool = False
    """Whether coordinates are fractions of the image's size, from 0 to 1."""
    mask: np.ndarray | None = None
    ignored: Sequence[np.ndarray] = ()
    """Polygons within which the class is not known."""
    crowds: Sequence[ParsedObject] = ()
    """Regions with many objects that were not labelled one by one. They are never trained on."""


class ArrayRow(NamedTuple):
    """One image within an array of images."""

    images: np.ndarray
    """The whole array, as [N, H, W, C]."""
    number: int


class Photo(NamedTuple):
    """One image of a dataset, with what is known about it before it is decoded."""

    name: str
    """The photo's path within the dataset."""
    source: File | ArrayRow
    class_name: str = ""
    split: str = ""
    objects: tuple[int, ...] = ()
    """The class index of each object."""
    parse_labels: Callable[[], ParsedLabels] | None = None
    motion: tuple[File, File] | None = None
    """In a flow dataset, the files of the next frame and of the flow to that frame."""
    has_crowds: bool = False

    @property
    def id(self) -> int:
        """48 bits of the name's hash, so that adding files does not change other files' draws."""
        return int.from_bytes(sha256(self.name.encode()).digest()[:6], "big")

    @property
    def title(self) -> str:
        """The name that is shown on the photo's tile."""
        if self.motion:  # the scenes of a film reuse the same file names
            return "/".join(self.name.split("/")[-3:])
        return (f"{self.class_name}/" if self.class_name else "") + self.name.rpartition("/")[2]

    @property
    def label(self) -> str:
        """The short name that captions use: the class, or else the file's stem."""
        stem = self.source.stem if isinstance(self.source, File) else self.title
        return self.class_name or (f"#{int(stem)}" if stem.isdecimal() else stem)


class Joints(NamedTuple):
    """A dataset's keypoints: their names, the pairs that a flip swaps, and the skeleton."""

    names: tuple[str, ...] = ()
    flip_pairs: tuple[tuple[int, int], ...] = ()
    bones: tuple[tuple[int, int], ...] = ()
    has_no_sides: bool = False
    """Whether the dataset states that a flip swaps no joints, and is not just silent about it."""


class LabelNames(NamedTuple):
    """The names behind the numbers in labels: object classes, mask values and keypoints."""

    classes: list[str]
    masks: list[str]
    joints: Joints


@dataclass
class Index:
    """What a layout's reader returns: the photos, the class names and the kinds of label."""

    photos: list[Photo]
    class_names: list[str] = field(default_factory=list)
    has_boxes: bool = False
    has_outlines: bool = False
    is_oriented: bool = False
    """Whether every outline is the four corners of an oriented box."""
    has_masks: bool = False
    """Whether there are mask files or arrays. If not, masks are painted from any outlines."""
    mask_names: list[str] | None = None
    """The names of the mask values, if the masks number their classes differently from objects."""
    has_flow: bool = False
    in_fractions: bool = False
    """Whether coordinates run from 0 to 1 although the format calls for pixels."""
    joints: Joints = field(default_factory=Joints)
    notices: list[str] = field(default_factory=list)
    category_ids: dict[int, str] = field(default_factory=dict)
    """Maps each class index to its category id in the COCO file."""


def spread(items: Sequence[T], most: int) -> Sequence[T]:
    """Return up to `most` items at even intervals."""
    return items[:: -(-len(items) // most) or 1]


def checked_on_opening(photos: Sequence[Photo]) -> Sequence[Photo]:
    """Return the photos to check when a dataset opens: all of a small one, some of a large one."""
    return photos if len(photos) <= _CHECKED_IN_FULL else spread(photos, _CHECKED_OF_MANY)
