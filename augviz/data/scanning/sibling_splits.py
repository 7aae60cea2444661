"""Find a dataset's other splits, when only one of its folders or files was opened."""

import os
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from augviz.data.metadata.conventions import split_named, splits_among, without_roles

_LEVELS = 3
"""Of a path's last parts, any of which may name the split, as in train/images or images/train."""


def other_splits(path: Path, images: Path | None) -> list[tuple[Path, Path | None]]:
    """What would open each, such as val/ for train/, or val.json with val/ for train.json."""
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
    """The folder that holds labels/ and data.yaml, for a path in images/ or images/train/."""
    levels = [absolute(path), *absolute(path).parents][:_LEVELS]
    return next((level.parent for level in reversed(levels) if is_part(level.name)), None)


def is_part(folder: str) -> bool:
    """Whether its name says only what part of a dataset it holds, as train_masks does."""
    rest = without_roles(folder)
    return bool(folder) and (rest in ("", "imagesets") or bool(split_named(rest)))


def absolute(path: Path) -> Path:
    """Links are not resolved, since a split is often a link to a folder of another name."""
    return Path(os.path.normpath(path.absolute()))


def _beside(path: Path) -> dict[str, list[Path]]:
    """By split, the paths that differ from this one only in the split that they name."""
    found = defaultdict[str, list[Path]](list)
    for level in [path, *path.parents][:_LEVELS]:
        with suppress(OSError):
            names = sorted(splits_among(each.name for each in level.parent.iterdir()))
            # Twice, since train2017 is paired with train2014 only by way of val2017.
            alike = {level.name}
            for _ in range(2):
                alike |= {n for n in names if any(splits_among([n, own]) for own in alike)}
            for name, split in splits_among(alike).items():
                if (other := level.with_name(name) / path.relative_to(level)).exists():
                    found[split].append(other)
    return {split: sorted(set(own)) for split, own in found.items()}
