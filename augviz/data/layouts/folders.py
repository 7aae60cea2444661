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
    # "train" beside "bus" is a class. A level holds splits only if it holds nothing else.
    levels = (0, 1) if len({parts[0] for parts in folders}) == 1 else (0,)
    level = next(
        (n for n in levels if all(parts[n:] and split_named(parts[n]) for parts in folders)), None
    )

    @cache
    def class_and_split(folder: str) -> tuple[str, str]:
        parts, split = folder.split("/"), ""
        if folder and level is not None:
            parts, split = parts[level + 1 :], split_named(parts[level])
        if parts[-1:] == ["images"] and len(folders) > 1 and (parts[:-1] or split):
            parts = parts[:-1]
        return "".join(parts[-1:]), split

    return [Photo(file.name, file, *class_and_split(file.folder)) for file in tree.pictures]
