"""A CSV file with a column of images and a column of labels."""

import csv
import io
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from augviz.data.files import MAX_ANNOTATION_BYTES, File, UnreadableError, suffix_of
from augviz.data.images import SUFFIXES
from augviz.data.index import MAX_CLASSES, Index, Photo
from augviz.data.layouts.conventions import split_named, split_of, split_within
from augviz.data.layouts.names import numbered
from augviz.data.progress import track
from augviz.data.tree import Tree
from augviz.errors import shorten

_LABELS = ("label", "class", "classname", "category", "target", "labels", "classid", "labelid", "y")
_SPLITS = ("split", "set", "subset", "partition", "dataset", "usage")
_FILES = ("file", "filename", "filepath", "path", "image", "imagepath", "imageid", "img", "id")
_NOT_CLASSES = {"xmin", "x1", "bbox", "box", "boxes", "encodedpixels", "rle", "predictionstring"}
_SAMPLED_ROWS = 200

Rows = Iterator[tuple[int, list[str]]]


def read(tree: Tree) -> Index | None:
    photos: dict[str, Photo] = {}
    files = sorted(tree.annotations(".csv", ".tsv"), key=lambda f: split_within(f.name) != "train")
    title = None
    for file in files[:20]:
        if file is tree.chosen or "submission" not in file.name.lower():
            with tree.skipping():
                own_title, found = _read_table(tree, file)
                title = own_title if title is None and found else title
                if own_title != title:  # a test set's table may hold other facts, and no labels
                    found = {name: photo._replace(class_name="") for name, photo in found.items()}
                photos = found | photos
    labels = {photo.class_name for photo in photos.values()} - {""}
    is_in_folders = len({folder for folder in tree.folders if not split_named(folder)}) > 1
    if not labels or (title not in _LABELS and is_in_folders and _are_notes(labels, photos, tree)):
        return None
    if all(label.isdecimal() and int(label[:9]) < MAX_CLASSES for label in labels):
        # Numbers stand for themselves, even where some do not occur.
        names = numbered([], 1 + max(map(int, labels)))
        plain = {label: str(int(label)) for label in labels} | {"": ""}
        return Index([p._replace(class_name=plain[p.class_name]) for p in photos.values()], names)
    return Index(list(photos.values()), sorted(labels))


def _are_notes(labels: set[str], photos: dict[str, Photo], tree: Tree) -> bool:
    """A column in which hardly a value repeats should not override class folders."""
    return not tree.chosen and 2 * len(labels) > len(photos)


def _read_table(tree: Tree, file: File) -> tuple[str, dict[str, Photo]]:
    """The title of its column of labels, and its photos."""
    text = file.text(MAX_ANNOTATION_BYTES)
    if "\0" in text:
        raise UnreadableError(file.name, "it is not UTF-8 text. Save it as UTF-8")
    try:
        shape = _shape(tree, text)
        return _photos(tree, file, _rows(text, shape[0]), *shape[1:]) if shape else ("", {})
    except csv.Error as error:
        raise UnreadableError(file.name, f"it is not a CSV table ({error})") from None


def _rows(text: str, separator: str) -> Rows:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    for row in reader:
        if any(cells := [_plain(cell.strip()) for cell in row]):
            yield reader.line_num, cells


def _plain(cell: str) -> str:
    """A data frame writes 3 as 3.0 in a column that has gaps."""
    whole, point, decimals = cell.partition(".")
    return whole if point and whole.isdecimal() and not decimals.strip("0") else cell


def _shape(tree: Tree, text: str) -> tuple[str, int, list[str], int] | None:
    """The separator and the column under which most cells name images; the header and its line."""

    def names_an_image(cell: str) -> bool:
        base = cell.replace("\\", "/").rpartition("/")[2]
        return tree.has_stem(base) or suffix_of(base) in SUFFIXES

    samples = {mark: list(islice(_rows(text, mark), _SAMPLED_ROWS)) for mark in ",;\t|"}
    votes: Counter[tuple[str, int, bool]] = Counter()
    for mark, rows in samples.items():
        # Labels such as 1 and 2 may be the stems of files too, but they repeat and have no suffix.
        cells = {(n, cell, len(row) > 1) for _, row in rows for n, cell in enumerate(row)}
        titled = {n for _, row in rows[:5] for n, cell in enumerate(row) if _word(cell) in _LABELS}
        for column, cell, has_others in cells:
            if names_an_image(cell) and (column not in titled or "." in cell):
                votes[mark, column, has_others] += 1 + ("." in cell)
    if not votes:
        return None
    mark, column, _ = max(votes, key=lambda key: (key[2], votes[key]))
    rows = samples[mark]
    first = next(
        n for n, (_, row) in enumerate(rows) if row[column:] and names_an_image(row[column])
    )
    # A title may stand above the header, and rows of missing images below it.
    above = [(line, [_word(cell) for cell in row]) for line, row in rows[:first]]
    known = [each for each in above if {*_LABELS, *_FILES} & set(each[1])]
    line, header = (known or above or [(0, [])])[-1]
    named = (header.index(name) for name in _FILES if name in header)
    column = next((n for n in named if votes[mark, n, True] >= votes[mark, column, True]), column)
    return mark, column, header, line


def _word(title: str) -> str:
    return "".join(filter(str.isalnum, title.lower())) or title


def _photos(
    tree: Tree, file: File, rows: Rows, column: int, header: list[str], header_line: int
) -> tuple[str, dict[str, Photo]]:
    listed = list(rows)
    titles = next((row for line, row in listed if line == header_line), [])
    body = [(line, row) for line, row in listed if line > header_line and row != titles]
    width = max(len(row) for _, row in body)
    body = [(line, row + [""] * (width - len(row))) for line, row in body]
    split = next((n for n, title in enumerate(header[:width]) if title in _SPLITS), None)
    labels = _label_columns(file, header, [row for _, row in body], {column, split})
    photos: dict[str, Photo] = {}
    for line, row in track(body, "Reading the table", len(body)):
        with tree.skipping():
            where = f"{file.name}, line {line}"
            if not row[column]:
                raise UnreadableError(where, "it names no image")
            picture = tree.find(row[column], file.folder, split_within(file.name))
            marked = [titles[n] for n in labels if row[n] == "1"] if labels[1:] else None
            if marked and marked[1:]:
                raise UnreadableError(where, "it marks several classes, and an image can have one")
            label = "".join([row[n] for n in labels] if marked is None else marked)
            given = "" if split is None else split_named(row[split]) or row[split]
            photo = Photo(picture.name, picture, label, given or split_of(picture, file))
            if (earlier := photos.setdefault(photo.name, photo)).class_name != label:
                raise UnreadableError(
                    where, f"{picture.name} already has the label {shorten(earlier.class_name)}"
                )
    title = "".join(header[labels[0] : labels[0] + 1]) if len(labels) == 1 else ""
    return ("label" if title in _LABELS or labels[1:] else title), photos


def _label_columns(
    file: File, header: list[str], rows: list[list[str]], taken: set[int | None]
) -> list[int]:
    """One column, or one for each class where they hold nothing but 0 and 1."""
    free = [n for n in range(len(rows[0])) if n not in taken and any(row[n] for row in rows)]
    titled = {header[n]: n for n in reversed(free) if n < len(header)}
    is_box_row = not header and len(free) >= 5
    if is_box_row or _NOT_CLASSES & set(titled):
        raise UnreadableError(file.name, "it lists boxes or masks, and a table gives only classes")
    if named := [titled[name] for name in _LABELS if name in titled]:
        return named[:1]
    free = [n for n in free if header[n : n + 1] not in ([""], ["id"], ["index"], ["unnamed0"])]
    is_one_hot = all(n < len(header) and row[n] in "01" for row in rows for n in free)
    if len(free) > 1 and not is_one_hot:
        raise UnreadableError(file.name, "several columns could hold the labels. Call one 'label'")
    return free
