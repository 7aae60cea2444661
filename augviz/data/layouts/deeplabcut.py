"""Read DeepLabCut's CSV, which has a row for each image under headers that name the body parts."""

import re

from augviz.data.layouts.named_labels import ImageAnnotation, Point, combine_files, index_of
from augviz.data.layouts.table_text import parsing_csv, rows_of
from augviz.data.metadata.conventions import numbers, split_of, split_within
from augviz.data.metadata.index import Index
from augviz.data.progress import track
from augviz.data.scanning.tree import FileTree
from augviz.data.storage.files import MAX_ANNOTATION_BYTES, File, UnreadableError, parsing

_HEADER = re.compile(rb"""(?i)(?:^|[\r\n])(?:\xef\xbb\xbf)?[ "]*bodyparts[ "]*([,;\t|])""")
_LEVELS = ("scorer", "individuals", "bodyparts", "coords")
_UNSEEN = ("", "nan")


def read(tree: FileTree) -> Index | None:
    found = {}
    for file in tree.annotations(".csv", ".tsv"):
        if header := _HEADER.search(file.head(2**18).replace(b"\0", b"")):
            with tree.log.skipping():
                found[file.name] = file, _annotations(tree, file, header[1].decode())
    return index_of(combine_files(tree.log, found), [], tree.log) if found else None


def _annotations(tree: FileTree, file: File, separator: str) -> list[ImageAnnotation]:
    with parsing_csv(file):
        rows = list(rows_of(file.text(MAX_ANNOTATION_BYTES), separator))
    header = {row[0].lower(): row for _, row in rows if row[0].lower() in _LEVELS}
    coords = [cell.lower() for cell in header.get("coords", ())]
    places = [n for n in range(len(coords)) if coords[n : n + 2] == ["x", "y"]]
    parts, animals = header.get("bodyparts", []), header.get("individuals", [""] * len(coords))
    if not places or min(len(parts), len(animals)) <= places[-1]:
        raise UnreadableError(file.name, "its 'coords' row needs an x and a y for each body part")
    start = next(line for line, row in rows if row[0].lower() == "coords")
    body = [(line, row) for line, row in rows if line > start and row[0].lower() not in _LEVELS]
    if "likelihood" in coords and all(row[0].isdecimal() for _, row in body):
        raise UnreadableError(file.name, "it holds a model's predictions for the frames of a video")
    annotations = []
    for line, row in track(body, f"Reading {file.base}", len(body)):
        with tree.log.skipping(), parsing(f"{file.name}, line {line}", "DeepLabCut's"):
            if len(row) < places[-1] + 2:
                raise ValueError("it has fewer cells than the header")
            points = [Point(parts[n], _place(*row[n : n + 2]), animals[n]) for n in places]
            seen = {point.group for point in points if point.place[2]}
            # Newer versions spread the path over three columns.
            path = "/".join(filter(None, row[: places[0]]))
            picture = tree.find(path, file.folder, split_within(file.name))
            annotation = ImageAnnotation(
                picture, split_of(picture, file), is_scored="likelihood" in coords
            )
            annotation.points = [point for point in points if point.group in seen]
            annotations += [annotation] if seen else []  # an unlabelled frame has an empty row
    return annotations


def _place(x: str, y: str) -> list[float]:
    if x.lower() in _UNSEEN or y.lower() in _UNSEEN:
        return [0, 0, 0]
    return [*numbers([x, y], "a body part"), 2]
