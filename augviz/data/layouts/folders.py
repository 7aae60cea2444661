"""Images alone, or in a folder for each class, perhaps within a folder for each split."""

from functools import cache

from augviz.data.index import Index, Photo
from augviz.data.layouts.conventions import split_named
from augviz.data.tree import Tree


def read_classes(tree: Tree) -> Index | None:
    photos = _photos(tree)
    names = sorted({photo.class_name for photo in photos} - {""})
    return Index(photos, names) if names else None


def read_flat(tree: Tree) -> Index | None:
    return (
        Index([photo._replace(class_name="") for photo in _photos(tree)]) if tree.pictures else None
    )


def _photos(tree: Tree) -> list[Photo]:
    folders = [folder.split("/") for folder in tree.folders if folder]
    levels = (0, 1) if len({parts[0] for parts in folders}) == 1 else (0,)
    level = next((n for n in levels if _are_splits({"".join(p[n : n + 1]) for p in folders})), None)

    @cache
    def class_and_split(folder: str) -> tuple[str, str]:
        parts, split = folder.split("/"), ""
        if folder and level is not None:
            own = parts[level]
            parts, split = [p for p in parts[level + 1 :] if p != own], split_named(own) or own
        if parts[-1:] == ["images"] and (parts[:-1] or split or len(folders) == 1):
            parts = parts[:-1]
        return "".join(parts[-1:]), split

    return [Photo(file.name, file, *class_and_split(file.folder)) for file in tree.pictures]


def _are_splits(names: set[str]) -> bool:
    """Beside "bus", "train" is a class. Beside "test", it makes a split even of "extra"."""
    known = [split for split in map(split_named, names) if split]
    return "" not in names and (len(known) == len(names) or len(set(known)) > 1)
