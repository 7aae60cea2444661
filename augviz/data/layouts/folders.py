"""Read plain images and class folders, either of which may lie in a folder for each split."""

import os
from contextlib import suppress
from functools import partial
from pathlib import Path

from augviz.data.decoding import images
from augviz.data.metadata.conventions import is_shard, split_named, split_within, splits_among
from augviz.data.metadata.index import Index, Photo
from augviz.data.scanning.listing import is_hidden, kind_of
from augviz.data.scanning.tree import FileTree
from augviz.text import composed

_OUTER, _INNER = "outer folders", "inner folders"


def read_classes(tree: FileTree) -> Index | None:
    places = _places(tree)
    paths = [parts for parts, _ in places.values() if parts]
    # Skip folders that hold everything, such as data/, because they are not classes.
    level = 0
    while len({parts[level] for parts in paths if parts[level:]}) == 1 and any(
        parts[level + 1 :] for parts in paths
    ):
        level += 1
    readings = {
        _OUTER: {
            key: "".join(parts[level:][:1] or parts[-1:]) for key, (parts, _) in places.items()
        },
        _INNER: {key: "".join(parts[-1:]) for key, (parts, _) in places.items()},
    }
    classes = readings[_OUTER]
    if classes != readings[_INNER]:
        classes = readings[tree.log.choose("labels_from", readings)]
    photos = [Photo(f.name, f, classes[f.folder], places[f.folder][1]) for f in tree.pictures]
    own, is_alike = sorted(set(classes.values()) - {""}), partial(_has_folders, tree.folders)
    names = tree.log.numbering.of("classes", own, is_alike=is_alike)
    return Index(photos, names) if names else None


def read_flat(tree: FileTree) -> Index | None:
    places = _places(tree)
    return Index([Photo(file.name, file, "", places[file.folder][1]) for file in tree.pictures])


def _has_folders(names: set[str], path: Path) -> bool:
    """Whether `path` has exactly these subfolders, each with an image.

    This check avoids listing a sibling split in full, which is slow for one like ImageNet's.
    """

    def has_image(folder: Path) -> bool:
        with os.scandir(folder) as entries:
            return any(
                kind_of(e.name) in images.SUFFIXES and not is_hidden(e.name) for e in entries
            )

    with suppress(OSError):
        folders = [each for each in path.iterdir() if each.is_dir() and not is_hidden(each.name)]
        return {each.name for each in folders} == names and all(map(has_image, folders))
    return False


def _places(tree: FileTree) -> dict[str, tuple[list[str], str]]:
    """Map each folder to the parts of its path that may name a class, and to its split."""
    paths = {
        folder: [part for part in composed(folder).split("/") if part and not is_shard(part)]
        for folder in tree.folders
    }
    filled = list(filter(None, paths.values()))
    levels = range(max(map(len, filled), default=0))
    level = next((n for n in levels if _are_splits({"".join(p[n : n + 1]) for p in filled})), None)
    siblings = splits_among({parts[level] for parts in filled}) if level is not None else {}
    places = {}
    for folder, parts in paths.items():
        split = split_within(folder) if is_shard(folder) else ""
        if parts and level is not None:
            own, is_shared = parts[level], len({tuple(p[:level]) for p in filled[:1000]}) == 1
            parts = [part for part in parts[level * is_shared :] if part != own]
            split = split_named(own) or siblings.get(own, own)
        if parts[-1:] == ["images"] and (parts[:-1] or split or len(filled) == 1):
            parts = parts[:-1]
        places[folder] = parts, split
    return places


def _are_splits(names: set[str]) -> bool:
    """Whether sibling folders are splits and not classes.

    Next to "bus", "train" is a class. Next to "train" and "test", even "extra" is a split.
    """
    siblings = splits_among(names)
    known = [split for name in names if (split := split_named(name) or siblings.get(name))]
    return "" not in names and (len(known) == len(names) or len(set(known)) > 1)
