"""What datasets mean by the names of their folders, files and joints."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np

from augviz.data.files import File
from augviz.errors import shorten
from augviz.sizes import Size

_SPLIT = r"(train|val|test)(?:ing|id|idation)?\d*"
_ROLES = (
    r"(?:jpeg)?images?|imgs?|photos?|rgb|leftimg8bit|frames?|originals?|"
    r"labels?|labelids|annotations?|anns?|annot|dir|masks?|gt|gtfine|ground[ _-]?truths?|"
    r"seg|segs|segmentations?|segmentationclass|segmentationobject|trimaps?|targets?"
)
MASK_WORDS = r"masks?|labels?|annotations?|anns?|gt|gtfine|ground.?truths?|segs?|segmentations?"
_MASK_FOLDER = re.compile(
    rf"(?<![a-z])(?:{MASK_WORDS}|trimaps?|targets?|segmentation(?:class|object))(?![a-z])"
)
_ROLE = re.compile(rf"(?:^|[ _.-])(?:{_ROLES})(?=$|[ _.-])")


@lru_cache(maxsize=4096)
def split_named(folder: str) -> str:
    """The split that a folder's whole name stands for, such as val for valid or val2017."""
    if folder.lower() in ("dev", "eval", "evaluation"):
        return "val"
    found = re.fullmatch(rf"(?:seg_)?{_SPLIT}(?:[ _-]?(?:images?|set|data))?", folder.lower())
    return found[1] if found else ""


def split_of(picture: File, note: File | None = None) -> str:
    """By the picture's folders, or else by a word in the path of the file that labels it."""
    by_folder = next(filter(None, map(split_named, picture.folder.split("/"))), "")
    return by_folder or (split_within(note.name) if note else "")


@lru_cache(maxsize=4096)
def split_within(name: str) -> str:
    found = re.findall(rf"(?<![a-z]){_SPLIT}(?![a-z])", name.lower())
    return found[-1] if found else ""


@lru_cache(maxsize=4096)
def without_roles(folder: str) -> str:
    """What images/train and labels/train, or train_images and train_masks, have in common."""
    parts = (_ROLE.sub("", part).strip(" _.-") for part in folder.lower().split("/"))
    return "/".join(filter(None, parts))


def pairing_key(file: File) -> tuple[str, str]:
    """The same for an image and for the file that labels it."""
    return without_roles(file.folder), file.stem.lower()


@lru_cache(maxsize=4096)
def holds_masks(folder: str) -> bool:
    return bool(_MASK_FOLDER.search(folder.lower()))


def photos_by_key(pictures: Iterable[File]) -> dict[tuple[str, str], File]:
    """By `pairing_key`, and without the masks that share a photo's."""
    masks_first = sorted(pictures, key=lambda file: not holds_masks(file.folder))
    return {pairing_key(file): file for file in masks_first}


def flip_pairs(joints: Sequence[str]) -> tuple[tuple[int, int], ...]:
    """From names such as left_eye and right_eye, LEar and REar, or hip.l and hip.r."""

    def words(name: str) -> str:
        return " ".join(re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+", name)).lower()

    places = {words(name): number for number, name in enumerate(joints)}
    pairs = []
    for name, number in places.items():
        other = re.sub(r"\bl\b", "r", name.replace("left", "right"))
        if other != name and other in places:
            pairs.append((number, places[other]))
    is_disjoint = len({number for pair in pairs for number in pair}) == 2 * len(pairs)
    return tuple(pairs) if is_disjoint else ()


def numbers(values: Iterable[object], what: str) -> np.ndarray:
    """Raises ValueError naming the first value that is no finite number."""
    try:
        array = np.array(values, np.float64)
        if np.all(np.abs(array) < 1e9):
            return array
    except (TypeError, ValueError, OverflowError):
        pass
    listed = values if isinstance(values, list | np.ndarray) else [values]
    stray = next((v for v in listed if not re.fullmatch(r"\s*-?\d{1,9}\.?\d*\s*", str(v))), values)
    advice = (
        ". Write decimals with a point" if re.fullmatch(r"-?\d+,\d+", str(stray).strip()) else ""
    )
    raise ValueError(f"{what} holds {shorten(stray)}, which is not a number{advice}")


def stated_size(height: object, width: object, what: str) -> Size | None:
    """Tools that do not know an image's size leave it out, or write 0."""
    sides = numbers([height or 0, width or 0], what)
    return Size(*map(int, sides)) if sides.min() >= 1 else None
