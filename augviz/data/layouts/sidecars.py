"""Pair each image with the text file that is named after it."""

from collections import defaultdict

from augviz.data.layouts.competing_files import Source, choose_label_sources
from augviz.data.layouts.names import is_name_list
from augviz.data.metadata.conventions import cells_of, pairing_key, split_of
from augviz.data.metadata.index import spread
from augviz.data.scanning.tree import FileTree
from augviz.data.storage.files import File


def paired(tree: FileTree, label_files: list[File]) -> list[tuple[File, File | None]]:
    """Return each image with its label file, or with None if it has none.

    Files match by folder and stem, or else by a stem that only one image of that split has.
    """
    by_key, by_stem = defaultdict(list), defaultdict(list)
    for file in tree.pictures:
        by_key[key := pairing_key(file)].append(file)
        by_stem[key[1]].append(file)
    folders, strays = defaultdict[str, dict[str, File]](dict), []
    loose = defaultdict[str, dict[str, File]](dict)
    for label_file in label_files:
        if exact := by_key.get(key := pairing_key(label_file)):
            folders[label_file.folder] |= {file.name: label_file for file in exact}
            continue
        namesakes = by_stem.get(key[1], [])[:10]
        if (
            len(
                own := [f for f in namesakes if len({split_of(f), split_of(label_file)} - {""}) < 2]
            )
            == 1
        ):
            loose[label_file.folder][own[0].name] = label_file
        elif "label" in label_file.folder.lower() and not is_name_list(label_file):
            strays.append(label_file)
    for folder, own_files in loose.items():
        folders[folder] = own_files | folders.get(folder, {})
    sources = [
        Source(f"{folder}/", list(own.values()), own, _are_scored(list(own.values())))
        for folder, own in folders.items()
    ]
    found: dict[str, File] = {}
    for name in reversed(choose_label_sources(tree.log, sources)):
        found |= folders[name.removesuffix("/")]
    for label_file in strays:
        if label_file.folder in folders:
            tree.log.skipped[label_file.name] = "it has no image"
    return [(file, found.get(file.name)) for file in tree.pictures]


def _are_scored(label_files: list[File]) -> bool:
    """Whether these label files are a detector's output, with a confidence after each box."""
    lines = (
        label_file.head(200).decode(errors="replace").partition("\n")[0]
        for label_file in spread(label_files, 5)
    )
    counts = {len(cells_of(line)) for line in lines} - {0}
    return bool(counts) and counts <= {6, 10}
