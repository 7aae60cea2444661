"""Assign splits from lists such as ImageSets/Main/val.txt, and from folders such as DIV2K_valid."""

import re
from collections import defaultdict
from contextlib import suppress

from augviz.data.metadata.conventions import split_named, splits_among
from augviz.data.metadata.index import Index
from augviz.data.scanning.tree import FileTree
from augviz.data.storage.files import MAX_ANNOTATION_BYTES, File, UnreadableError
from augviz.text import folded

_SPLIT_PRIORITY = ("", "trainval", "train", "test", "val")
"""Later splits win. An image in two lists is held out, so that it cannot leak into training."""
_LIST = re.compile(r"[ _-]?(list|files|ids|names|aug)$")


def assign_splits(tree: FileTree, index: Index) -> None:
    if named := splits_among({part for folder in tree.folders for part in folder.split("/")}):
        for number, photo in enumerate(index.photos):
            own = (named[part] for part in photo.name.split("/")[:-1] if part in named)
            index.photos[number] = photo._replace(split=photo.split or next(own, ""))
    _apply_lists(tree, index)


def _apply_lists(tree: FileTree, index: Index) -> None:
    log, by_folder = tree.log, defaultdict[str, list[File]](list)
    for file in tree.files_of_kind(".txt"):
        if _split_of_list(file) and file.name not in log.taken:
            by_folder[f"{file.folder}/" if file.folder else "./"].append(file)
    task = "segmentation" if index.has_masks else "main"
    folders = sorted(by_folder, key=lambda folder: (task not in folder.lower(), folder))
    if not folders:
        return
    is_sure = sum(task in folder.lower() for folder in folders) == 1
    # Lists in separate folders for each split or year are combined.
    groups = defaultdict[str, list[File]](list)
    for folder in folders:
        last = folder.rstrip("/").rpartition("/")[2]
        groups["./" if split_named(last) or last == "." else f"{last}/"] += by_folder[folder]
    taken = log.choose("splits_from", groups, is_sure)
    splits: dict[str, str] = {}
    for name, files in groups.items():
        if name != taken:
            log.leave_out(files, f"the splits come from {taken}")
    for file in sorted(groups[taken], key=lambda f: _SPLIT_PRIORITY.index(_split_of_list(f))):
        with log.skipping():
            split = _split_of_list(file).replace("trainval", "train")
            names = listed_in(tree, file, split)
            # Ignore a held-out list that merely repeats the images listed so far.
            if split == "train" or set(names) != splits.keys():
                splits |= dict.fromkeys(names, split)
    if splits:
        index.photos = [
            photo._replace(split=max(photo.split, splits.get(photo.name, ""), key=_priority))
            for photo in index.photos
        ]
        if unlisted := sum(not photo.split for photo in index.photos):
            index.notices.append(f"Images that no list in {taken} gives a split: {unlisted:,}.")


def listed_in(tree: FileTree, file: File, split: str) -> list[str]:
    """Return the names of the photos in a list. A line may name a folder of video frames."""
    names, missing, with_more = [], 0, 0
    in_folder = defaultdict[str, list[str]](list)
    for picture in tree.pictures:
        in_folder[folded(picture.folder.rpartition("/")[2])].append(picture.name)
    lines = [line for line in map(str.strip, file.text(MAX_ANNOTATION_BYTES).splitlines()) if line]
    for line in lines:
        for reference in dict.fromkeys((line, re.split(r"[\s,;]", line)[0])):
            with suppress(UnreadableError):
                names.append(tree.find(reference, file.folder, split).name)
                with_more += bool(re.fullmatch(r"[\s,;]+\d[\d\s,;.]*", line[len(reference) :]))
                break
        else:
            names += (frames := in_folder.get(folded(line), []))
            missing += not frames
    if names:
        tree.log.take(file)
        tree.log.unused[f"numbers after the names in {file.name}"] += with_more
    if names and missing:
        tree.log.skipped[file.name] = f"{missing:,} of its lines name no image that is here"
    return names


def _split_of_list(file: File) -> str:
    stem = _LIST.sub("", file.stem.lower())
    return "trainval" if stem == "trainval" else split_named(stem)


def _priority(split: str) -> int:
    return _SPLIT_PRIORITY.index(split) if split in _SPLIT_PRIORITY else 1
