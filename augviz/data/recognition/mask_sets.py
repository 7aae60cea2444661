"""Tell masks from photos, first by their names and then by the pixels of a sample."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

from augviz.data.annotations.masks import looks_like_mask
from augviz.data.metadata.conventions import (
    MASK_WORDS,
    mask_depth,
    split_of,
    without_roles,
    without_splits,
)
from augviz.data.metadata.index import spread
from augviz.data.progress import track
from augviz.data.scanning.tree import FileTree, MaskSet
from augviz.data.storage.files import File
from augviz.text import composed, folded

NONE = "none"
_SAYS_MASK = re.compile(rf"(?<![a-z])(?:{MASK_WORDS})(?![a-z])|^_l$", re.IGNORECASE)
_IMAGE_AFFIX = re.compile(
    r"[ _.-](?:image|img|rgb|sat|leftimg8bit|training|test|input|source|0000)$|"
    r"^(?:image|img|input)[ _.-]"
)
_SEPARATOR = re.compile(r"[ _.-]")
_NO_CLASSES = re.compile(r"inst|object|colou?r|panoptic|rgb|depth|disparity|vis|overlay")
_LOSSY = (".jpg", ".jpeg", ".heic", ".avif")
_MOST_NAMESAKES, _MOST_GUESSES, _SAMPLE_SIZE, _IN_ITS_NAME = 8, 12, 6, 99


class _NamingRule(NamedTuple):
    """A rule by which masks are named after their photos, such as masks/ and *_gt."""

    folder: str
    pattern: str
    is_named_as_mask: bool

    def __str__(self) -> str:
        return f"{self.folder}/{self.pattern}".removeprefix("/").removesuffix("*")


Pairs = dict[str, tuple[File, File]]
"""Maps a photo's name to the photo and its mask."""


def set_masks_apart(tree: FileTree, stated_folder: str) -> None:
    """Find the masks among the tree's images, separate them from the photos, and choose a set.

    `stated_folder` is the folder of masks that a YAML file names, if any.
    """
    log = tree.log
    if (wanted := folded(log.options.masks or "")) == NONE:
        return
    hints = [folded(hint).strip("*/") for hint in (wanted, stated_folder) if hint.strip("*/")]
    found = _confirmed(tree, _candidates(tree, hints), wanted)
    masks = {mask.name for pairs in found.values() for _, mask in pairs.values()}
    found = {
        naming: kept
        for naming, pairs in found.items()
        if (kept := {name: pair for name, pair in pairs.items() if name not in masks})
    }
    strays = _orphan_masks(tree, found, masks)
    log.leave_out(strays, "it looks like a mask, and no photo has its name", are_labels=True)
    tree.set_apart(masks | {file.name for file in strays})
    sets = _merged(found, stated_folder)
    is_sure = not sets or (
        all(naming.is_named_as_mask for naming in found)
        and all(_NO_CLASSES.search(each.name.lower()) for each in sets[1:])
    )
    taken = log.choose("masks", [*(each.name for each in sets), NONE], is_sure)
    tree.masks = next((each for each in sets if each.name == taken), MaskSet())
    tree.other_masks = [each for each in sets if each.name != taken]


def _candidates(tree: FileTree, hints: list[str]) -> dict[_NamingRule, Pairs]:
    photos, found = _Photos(tree.pictures, hints), defaultdict[_NamingRule, Pairs](dict)
    files = tree.pictures + tree.other_pictures
    for file in track(files, "Looking for masks", len(files)):
        for stem, pattern in _photo_stems(composed(file.stem)):
            if not photos.has(stem):
                continue
            is_marked = _SAYS_MASK.search(pattern.strip("*"))
            rank = _IN_ITS_NAME if is_marked else photos.rank(file)
            if photo := photos.of(file, stem, rank):
                shared = folded(without_splits(photo.folder)).split("/")
                parts = composed(without_splits(file.folder)).split("/")
                folder = "/".join(part for part in parts if part.lower() not in shared)
                pattern += file.suffix if (folder, pattern) == ("", "*") else ""
                naming = _NamingRule(folder, pattern, rank > photos.rank(photo))
                found[naming].setdefault(photo.name, (photo, file))
                if naming.is_named_as_mask:
                    break
    return found


def _photo_stems(stem: str) -> Iterator[tuple[str, str]]:
    """Yield each stem that a mask's photo may have, with the pattern of the mask's name.

    For example, a_mask yields ("a", "*_mask").
    """
    yield stem.lower(), "*"
    places = [found.start() for found in _SEPARATOR.finditer(stem)]
    for place in reversed(places[-3:]):
        if not stem[place + 1 :].isdecimal():
            yield stem[:place].lower(), f"*{stem[place:]}"
    if places and stem[: places[0]].isalpha():
        yield stem[places[0] + 1 :].lower(), f"{stem[: places[0] + 1]}*"


class _Photos:
    def __init__(self, pictures: list[File], hints: list[str]) -> None:
        self._hints, self._by_stem = hints, defaultdict[str, list[File]](list)
        for file in pictures:
            stem = folded(file.stem)
            for own in {stem, _IMAGE_AFFIX.sub("", stem)}:
                self._by_stem[own].append(file)
        self._by_place: dict[str, dict[tuple[int, str], list[File]]] = {}

    def has(self, stem: str) -> bool:
        return stem in self._by_stem

    def rank(self, file: File) -> int:
        """Score how clearly a file's path marks it as a mask. A path with no sign scores 0."""
        is_hinted = self._hints and any(hint in folded(file.name) for hint in self._hints)
        return _IN_ITS_NAME if is_hinted else mask_depth(file.folder)

    def of(self, mask: File, stem: str, rank: int) -> File | None:
        """Return the photo with this stem whose folder is nearest to the mask's, if only one is."""
        may_be_unmarked = mask.suffix not in _LOSSY
        if self._by_stem[stem] == [mask] or not (rank or may_be_unmarked):
            return None
        if stem not in self._by_place:
            self._by_place[stem] = defaultdict(list)
            for file in self._by_stem[stem]:
                for place in _places(file.folder):
                    self._by_place[stem][place].append(file)
        # Try files of lower rank first, however far away, since a nearby file may be another mask.
        for limit, place in product(range(rank, rank + 1 + may_be_unmarked), _places(mask.folder)):
            if len(files := self._by_place[stem].get(place, [])) > _MOST_NAMESAKES:
                continue
            files = [
                file
                for file in files
                if file is not mask and self.rank(file) < limit
                if len({split_of(file), split_of(mask)} - {""}) < 2
            ]
            lowest = min(map(self.rank, files), default=0)
            files = [file for file in files if self.rank(file) == lowest]
            if len({without_roles(file.folder) for file in files}) == 1:
                return min(files, key=lambda file: (file.suffix not in _LOSSY, len(file.stem)))
        return None


def _places(folder: str) -> Iterator[tuple[int, str]]:
    """Yield ever looser keys for a folder, ending with one that all folders share."""
    plain = without_roles(folder)
    return enumerate((plain, without_splits(plain), plain.rpartition("/")[2], ""))


def _confirmed(
    tree: FileTree, found: dict[_NamingRule, Pairs], wanted: str
) -> dict[_NamingRule, Pairs]:
    in_folder = Counter(file.folder for file in tree.pictures)

    def holds(naming: _NamingRule, pairs: Pairs) -> bool:
        if wanted and naming.is_named_as_mask and wanted in str(naming).lower():
            return True
        photos, masks = map(list, zip(*pairs.values(), strict=True))
        if naming.is_named_as_mask:
            return _look_like_masks(masks, is_named=True)
        beside = sum(in_folder[folder] for folder in {photo.folder for photo in photos})
        return 8 * len(pairs) >= beside and _look_like_masks(masks) and not _look_like_masks(photos)

    ordered = sorted(found, key=lambda naming: -len(found[naming]))
    guesses = [naming for naming in ordered if not naming.is_named_as_mask][:_MOST_GUESSES]
    tried = [naming for naming in ordered if naming.is_named_as_mask][
        : 10 * _MOST_GUESSES
    ] + guesses
    return {naming: found[naming] for naming in tried if holds(naming, found[naming])}


def _look_like_masks(files: list[File], is_named: bool = False) -> bool:
    verdicts = [looks_like_mask(file, is_named) for file in spread(files, _SAMPLE_SIZE)]
    return verdicts.count(True) + is_named > verdicts.count(False)


def _orphan_masks(tree: FileTree, found: dict[_NamingRule, Pairs], masks: set[str]) -> list[File]:
    """Return the masks that have no photo, so that they are not mistaken for photos."""
    photos = {name for pairs in found.values() for name in pairs}
    with_photos = {name.rpartition("/")[0] for name in photos}
    patterns = defaultdict[str, set[str]](set)
    for naming, pairs in found.items():
        for _, mask in pairs.values():
            patterns[mask.folder].add(naming.pattern if mask.folder in with_photos else "*")
    strays, unpaired = [], []
    for file in tree.pictures:
        if file.name in masks or file.name in photos:
            continue
        if any(_fits(file, pattern) for pattern in patterns.get(file.folder, ())):
            strays.append(file)
        elif mask_depth(file.folder) and file.folder not in with_photos:
            unpaired.append(file)
    is_part = 0 < len(unpaired) < len(tree.pictures)
    return strays + (unpaired if is_part and _look_like_masks(unpaired) else [])


def _fits(file: File, pattern: str) -> bool:
    start, _, end = pattern.partition("*")
    stem = composed(file.stem)
    return stem.startswith(start) and (stem.endswith(end) or file.suffix == end)


def _merged(found: dict[_NamingRule, Pairs], stated_folder: str) -> list[MaskSet]:
    """Return the sets of masks, most likely first. Sets that share no photo are merged."""

    def sort_key(naming: _NamingRule) -> tuple[object, ...]:
        name = str(naming).lower()
        is_stated, is_other = folded(stated_folder) in name, bool(_NO_CLASSES.search(name))
        is_for_training = "trainid" in name.replace("_", "")
        return (
            not is_stated,
            not naming.is_named_as_mask,
            is_other,
            not is_for_training,
            -len(found[naming]),
        )

    sets: dict[str, dict[str, File]] = {}
    for naming in sorted(found, key=sort_key):
        own = {name: mask for name, (_, mask) in found[naming].items()}
        apart = (name for name, masks in sets.items() if masks.keys().isdisjoint(own))
        name = next(apart, str(naming))
        sets[name] = own | sets.get(name, {})
    return [MaskSet(name, masks) for name, masks in sets.items()]
