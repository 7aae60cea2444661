"""The conventions that datasets follow in naming folders, files, fields and keypoints."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

import numpy as np

from augviz.data.storage.files import File
from augviz.errors import shorten
from augviz.sizes import Size
from augviz.text import folded

_SPLIT = r"(train|val|test)(?:ing|id|idation)?\d*"
_IMAGE_WORDS = r"(?:jpeg|png)?images?|imgs?|photos?|rgb|leftimg8bit|frames?|originals?"
MASK_WORDS = (
    r"masks?|labels?|label(?:train)?ids|annotations?|anns?|annots?|gt|gtfine|gtcoarse|"
    r"ground[ _-]?truths?|segs?|segmentations?|segmentation(?:class|object)[a-z]*|trimaps?|"
    r"targets?|panoptic|semantic|instances?|(?:1st_|2nd_)?manual"
)
_IMAGE_FOLDER = re.compile(rf"(?<![a-z])(?:{_IMAGE_WORDS})(?![a-z])")
_MASK_FOLDER = re.compile(rf"(?<![a-z])(?:{MASK_WORDS})(?![a-z])")
_ROLE = re.compile(rf"(?:^|[ _.-])(?:{_IMAGE_WORDS}|{MASK_WORDS}|labeltxt|dir)(?=$|[ _.-])")
_GLUED = re.compile(r"(?<=[a-z])(?=(?:annots?|masks?|labels?|images?)$)")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
CROWD_FIELDS = ("iscrowd", "isgroupof", "groupof")
"""The names of the crowd flag in COCO and Open Images."""
_SHORT_SPLITS = {"tr": "train", "te": "test", "ts": "test"}
_SHARD = re.compile(r"(?:^|[/_.-])\d+(?:-of-\d+)?\.(?:tar|tgz|tar\.gz)(?:/|$)", re.IGNORECASE)


@lru_cache(maxsize=4096)
def split_named(folder: str) -> str:
    """Return the split that a whole name stands for, such as "val" for val2017, or else ""."""
    if folder.lower() in ("dev", "eval", "evaluation"):
        return "val"
    found = re.fullmatch(rf"(?:seg_)?{_SPLIT}(?:[ _-]?(?:images?|set|data))?", folder.lower())
    return found[1] if found else ""


def split_of(picture: File, label_file: File | None = None) -> str:
    """Return an image's split from its folders, or else from the path of its annotation file."""
    by_folder = next(filter(None, map(split_named, picture.folder.split("/"))), "")
    return by_folder or (split_within(label_file.name) if label_file else "")


@lru_cache(maxsize=4096)
def split_within(name: str) -> str:
    """Return the last split that is a word of a name, such as "val" in instances_val.json."""
    found = re.findall(rf"(?<![a-z]){_SPLIT}(?![a-z])", folded(_HUMP.sub("_", name)))
    return found[-1] if found else ""


def splits_among(folders: Iterable[str]) -> dict[str, str]:
    """Map folders that differ only by a split, as DIV2K_train and DIV2K_valid do, to that split."""
    alike = defaultdict[tuple[str, ...], dict[str, str]](dict)
    for folder in folders:
        words = re.split(r"[ _.-]+", folded(_HUMP.sub("_", folder)))
        for place, word in enumerate(words):
            if split := split_named(word) or _SHORT_SPLITS.get(word):
                alike[*words[:place], "*", *words[place + 1 :]][folder] = split
    groups = (own for own in alike.values() if len(set(own.values())) > 1)
    return {folder: split for own in groups for folder, split in own.items()}


@lru_cache(maxsize=4096)
def without_roles(folder: str) -> str:
    """Drop words such as "images" and "masks", so that images/train and labels/train match."""
    parts = (_ROLE.sub("", part).strip(" _.-") for part in _parts(folder))
    return "/".join(filter(None, parts))


def _parts(folder: str) -> list[str]:
    """Split a path into lower-case parts. Words are separated, as in trainannot and labelsTr."""
    parts = folded(re.sub(r"(?<=s)(?=T[rs]\b)", "_", folder)).split("/")
    return [_GLUED.sub("_", p) if p.startswith(("train", "val", "test")) else p for p in parts]


def pairing_key(file: File) -> tuple[str, str]:
    """Return a key that is the same for an image and for the file that labels it."""
    return without_roles(file.folder), folded(file.stem)


@lru_cache(maxsize=4096)
def mask_depth(folder: str) -> int:
    """Return the depth of the folder, such as masks/, that marks a path as holding masks.

    The result is 0 if there is no such folder, or if a deeper one is named for images.
    """
    for depth, part in reversed(list(enumerate(_parts(folder), start=1))):
        if (is_masks := bool(_MASK_FOLDER.search(part))) or _IMAGE_FOLDER.search(part):
            return depth * is_masks
    return 0


def says_mask(field: str) -> bool:
    return bool(_MASK_FOLDER.search(field.lower()))


def for_any_split(path: str) -> str:
    """Replace the split in a path with a star, so that instances_val.json is instances_*.json."""
    return re.sub(rf"(?<![a-z]){_SPLIT}(?![a-z])", "*", path, flags=re.IGNORECASE)


@lru_cache(maxsize=4096)
def without_splits(path: str) -> str:
    """Remove the split from a path, so that the paths of different splits can be compared."""
    plain = re.sub(rf"(?<![a-z]){_SPLIT}(?=annot|mask|label|[^a-z]|$)[ _-]?", "", path, flags=re.I)
    return "/".join(filter(None, (part.strip(" _-") for part in plain.split("/"))))


def is_shard(name: str) -> bool:
    """Whether a path is, or lies in, a numbered tar archive such as WebDataset writes."""
    return bool(_SHARD.search(name))


def as_word(title: str) -> str:
    """Normalise a column or field title by dropping its letter case and punctuation."""
    return "".join(filter(str.isalnum, folded(title))) or title


def is_crowd(fields: Mapping[str, object]) -> bool:
    """Whether an object's fields flag it as a crowd, in any tool's spelling."""
    flags = (value for key, value in fields.items() if as_word(key) in CROWD_FIELDS)
    return any(str(flag).strip().lower() in ("1", "1.0", "true", "yes") for flag in flags)


def flip_pairs(joints: Sequence[str]) -> tuple[tuple[int, int], ...]:
    """Find left and right pairs in names such as left_eye and right_eye, LEar or hip.l."""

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
    """Convert values to an array. Raises ValueError that names `what` and the first bad value."""
    if isinstance(values, list) and all(isinstance(value, str) for value in values):
        # Accept decimal commas, which European locales write.
        values = [value.replace(",", ".") for value in values]
    try:
        array = np.array(values, np.float64)
        if (abs(array) < 1e9).all():
            return array
    except (TypeError, ValueError, OverflowError):
        pass
    listed = values if isinstance(values, list | np.ndarray) else [values]
    stray = next(
        (v for v in listed if not re.fullmatch(r"\s*-?(\d{1,9}\.?|\.\d)\d*\s*", str(v))), values
    )
    raise ValueError(f"{what} holds {shorten(stray)}, which is not a number")


def cells_of(line: str) -> list[str]:
    """Split a line at spaces, semicolons or commas. With another separator, a comma is decimal."""
    is_decimal = (
        "," in line and re.search(r"\d,\d", line) and re.search(r"[^,\s][\s;]+[^,\s]", line)
    )
    return re.findall(r"[^\s;]+" if is_decimal else r"[^\s;,]+", line)


def stated_size(height: object, width: object, what: str) -> Size | None:
    """Return the image size that a file states, or None if the tool omitted it or wrote 0."""
    sides = numbers([height or 0, width or 0], what)
    return Size(*map(int, sides)) if sides.min() >= 1 else None
