"""Read the splits that an Ultralytics YAML file gives as folders or as lists of images."""

import re
from typing import Any

from augviz.data.metadata.index import Index
from augviz.data.scanning.split_lists import listed_in
from augviz.data.scanning.tree import FileTree
from augviz.text import composed, folded


def stated_splits(tree: FileTree, settings: dict[str, Any], index: Index) -> dict[str, str]:
    """Return the split of each image that the YAML file names.

    An image that is in two splits is held out, unless that would leave nothing to train on.
    """
    # These are the keys of Ultralytics' check_det_dataset, and "valid", which others write.
    val = next((key for key in ("val", "validation", "valid") if key in settings), "val")
    keys = {"train": "train", "test": "test", "minival": "val", val: "val"}
    splits: dict[str, str] = {}
    training = set[str]()
    for key, split in keys.items():
        given, names = settings.get(key) or [], set[str]()
        for path in given if isinstance(given, list) else [given]:
            if isinstance(path, str) and path not in ("null", "~"):
                names.update(found := _images_at(tree, path, str(settings.get("path", "")), split))
                if not found and tree.folders != {""}:
                    index.notices.append(f"The YAML file's {key} images, {path}, are not here.")
        splits |= dict.fromkeys(names - training if names >= training else names, split)
        training = names if key == "train" else training
    return splits


def _images_at(tree: FileTree, path: str, root: str, split: str) -> list[str]:
    """Return the images at a path. Only its end is matched, as it may be from another machine."""
    tail = "/" + re.sub(r"^(\.*/)+", "", _with_slashes(path))
    if tail.lower().endswith(".txt"):
        lists = [
            f for f in tree.files_of_kind(".txt") if tail.lower().endswith(f"/{folded(f.base)}")
        ]
        lists = [file for file in lists if tail.endswith(f"/{composed(file.name)}")] or lists
        return [name for file in lists for name in listed_in(tree, file, split)]
    folders = {folder: f"/{composed(folder)}" for folder in tree.folders}
    top = f"/{_with_slashes(root).rpartition('/')[2]}/"
    folders = {key: own for key, own in folders.items() if own.startswith(top)} or folders
    found = {key for key, own in folders.items() if f"{tail}/" in f"{own}/" or tail.endswith(own)}
    return [file.name for file in tree.pictures if file.folder in found]


def _with_slashes(path: str) -> str:
    return composed(path).replace("\\", "/").rstrip("/")
