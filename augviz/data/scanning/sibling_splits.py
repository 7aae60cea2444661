"""Find a dataset's other splits, when only one of its folders or files was opened."""

import os
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from augviz.data.metadata.conventions import split_named, splits_among, without_roles

_LEVELS = 3
"""How many of a path's last parts may name the split, as in train/images or images/train."""


def other_splits(path: Path, images: Path | None) -> list[tuple[Path, Path | None]]:
    """Return the path and the image folder that would open each sibling split.

    For train/ that is val/. For train.json with train/, it is val.json with val/.
    """
    path, images = absolute(path), images and absolute(images)
    paths, folders = _beside(path), _beside(images) if images else {}
    return [
        (other, folder)
        for split in sorted(paths.keys() | folders.keys())
        for other in paths.get(split, [path])
        for folder in folders.get(split, [images])
        if (other, folder) != (path, images)
    ]


def dataset_around(path: Path) -> Path | None:
    """Return the dataset's root for a path inside it, such as images/ or images/train/."""
    levels = [absolute(path), *absolute(path).parents][:_LEVELS]
    return next((level.parent for level in reversed(levels) if is_part(level.name)), None)


def is_part(folder: str) -> bool:
    """Whether a folder's name only describes a part of a dataset, as train_masks does."""
    rest = without_roles(folder)
    return bool(folder) and (rest in ("", "imagesets") or bool(split_named(rest)))


def absolute(path: Path) -> Path:
    """Make a path absolute without resolving links, since a split often links to another name."""
    return Path(os.path.normpath(path.absolute()))


def _beside(path: Path) -> dict[str, list[Path]]:
    """Return the paths that differ from this one only in their split, grouped by split."""
    found = defaultdict[str, list[Path]](list)
    for level in [path, *path.parents][:_LEVELS]:
        with suppress(OSError):
            names = sorted(splits_among(each.name for each in level.parent.iterdir()))
            # Two passes are needed, since train2017 is related to train2014 only through val2017.
            alike = {level.name}
            for _ in range(2):
                alike |= {n for n in names if any(splits_among([n, own]) for own in alike)}
            for name, split in splits_among(alike).items():
                if (other := level.with_name(name) / path.relative_to(level)).exists():
                    found[split].append(other)
    return {split: sorted(set(own)) for split, own in found.items()}
