"""Read DOTA's text files, one per image. A line has a box's four corners in pixels and a class."""

import re

from augviz.data.layouts import sidecars
from augviz.data.layouts.named_labels import ImageAnnotation, index_of
from augviz.data.layouts.names import read_names
from augviz.data.metadata.conventions import cells_of, numbers
from augviz.data.metadata.index import Index, spread
from augviz.data.progress import track
from augviz.data.scanning.tree import FileTree
from augviz.data.storage.files import File, UnreadableError

_A_ROW = re.compile(rb"(?m)^\W*(?:-?\d[\d.,]*[ \t;,]+){8}(?![eE][-+]?\d)[^\d\s.,;#-]")
_HEADER = re.compile(r"\s*(imagesource|gsd|acquisition[ _]dates?)\s*:", re.IGNORECASE)


def read(tree: FileTree) -> Index | None:
    label_files = [file for file in tree.annotations(".txt") if tree.has_stem(file.stem)]
    if not any(_A_ROW.search(label_file.head(4096)) for label_file in spread(label_files, 20)):
        return None
    annotations, pairs = [], sidecars.paired(tree, tree.annotations(".txt"))
    for picture, label_file in track(pairs, "Reading labels", len(pairs)):
        if label_file:
            with tree.log.skipping():
                annotations.append(_annotation(picture, label_file))
    index = index_of(annotations, read_names(tree).classes, tree.log)
    index.has_boxes = True
    return index


def _annotation(picture: File, label_file: File) -> ImageAnnotation:
    annotation = ImageAnnotation(picture)
    for number, line in enumerate(label_file.text().splitlines(), start=1):
        if (cells := cells_of(line)) and not _HEADER.match(line):
            # A trailing number is the difficulty flag, and no part of the class name.
            words = cells[8:-1] if cells[9:] and cells[-1].isdecimal() else cells[8:]
            try:
                if not words:
                    raise ValueError("there are not eight numbers and a class")
                points = numbers(cells[:8], "it").reshape(4, 2)
            except ValueError as error:
                raise UnreadableError(label_file.name, f"in line {number}, {error}") from None
            annotation.add_polygon(" ".join(words), points, is_turned_box=True)
    return annotation
