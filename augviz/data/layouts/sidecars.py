"""Pair each image with the text file that is named after it."""

from collections import defaultdict

from augviz.data.layouts.competing_files import Source, without_rivals
from augviz.data.layouts.names import is_name_list
from augviz.data.metadata.conventions import cells_of, pairing_key, split_of
from augviz.data.metadata.index import spread
from augviz.data.scanning.tree import Tree
from augviz.data.storage.files import File


def paired(tree: Tree, notes: list[File]) -> list[tuple[File, File | None]]:
    """Return each image with its label file, or with None if it has none.

    Files match by folder and stem, or else by a stem that only one image of that split has.
    """
    by_key, by_stem = defaultdict(list), defaultdict(list)
    for file in tree.pictures:
        by_key[key := pairing_key(file)].append(file)
        by_stem[key[1]].append(file)
    folders, strays = defaultdict[str, dict[str, File]](dict), []
    loose = defaultdict[str, dict[str, File]](dict)
    for note in notes:
        if exact := by_key.get(key := pairing_key(note)):
            folders[note.folder] |= {file.name: note for file in exact}
            continue
        namesakes = by_stem.get(key[1], [])[:10]
        if len(own := [f for f in namesakes if len({split_of(f), split_of(note)} - {""}) < 2]) == 1:
            loose[note.folder][own[0].name] = note
        elif "label" in note.folder.lower() and not is_name_list(note):
            strays.append(note)
    for folder, own_notes in loose.items():
        folders[folder] = own_notes | folders.get(folder, {})
    sources = [
        Source(f"{folder}/", list(own.values()), own, _are_scored(list(own.values())))
        for folder, own in folders.items()
    ]
    found: dict[str, File] = {}
    for name in reversed(without_rivals(tree.log, sources)):
        found |= folders[name.removesuffix("/")]
    for note in strays:
        if note.folder in folders:
            tree.log.skipped[note.name] = "it has no image"
    return [(file, found.get(file.name)) for file in tree.pictures]


def _are_scored(notes: list[File]) -> bool:
    """Whether these label files are a detector's output, with a confidence after each box."""
    lines = (
        note.head(200).decode(errors="replace").partition("\n")[0] for note in spread(notes, 5)
    )
    counts = {len(cells_of(line)) for line in lines} - {0}
    return bool(counts) and counts <= {6, 10}
