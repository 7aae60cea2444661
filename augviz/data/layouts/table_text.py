"""Parse a CSV file, inferring its separator, its header and its column of images."""

import csv
import io
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import NamedTuple

from augviz.data.decoding.images import SUFFIXES
from augviz.data.layouts.class_columns import CLASS_FIELDS
from augviz.data.layouts.records import SPLIT_FIELDS
from augviz.data.metadata.conventions import as_word, split_named, split_of, split_within
from augviz.data.progress import track
from augviz.data.scanning.tree import FileTree
from augviz.data.storage.files import MAX_ANNOTATION_BYTES, File, UnreadableError, suffix_of
from augviz.text import composed

_FILES = (
    *("file", "filename", "filepath", "path", "image", "imagepath", "imagename"),
    *("imageid", "img", "id"),
)
_SEPARATORS, _SAMPLED_ROWS = ",;\t|", 200


class Table(NamedTuple):
    """A parsed CSV file. `images` and `splits` index columns, and `words` are normalised titles."""

    file: File
    titles: list[str]
    """The column titles as written. They are empty strings if there is no header."""
    words: list[str]
    lines: list[int]
    rows: list[list[str]]
    images: int
    splits: int | None

    def column(self, *words: str) -> int | None:
        """Return the column of the first of these titles that the table has."""
        return next((self.words.index(word) for word in words if word in self.words), None)

    def cells(self, column: int) -> list[str]:
        return [row[column] for row in self.rows]

    @property
    def free(self) -> list[int]:
        """The columns that are not empty and hold neither the images nor the splits."""
        others = (n for n in range(len(self.words)) if n not in (self.images, self.splits))
        return [n for n in others if any(row[n] for row in self.rows)]

    def entries(self, tree: FileTree) -> Iterator[tuple[str, list[str], File, str]]:
        """For each row whose image exists, yield its location, its cells, image and split."""
        numbered = zip(self.lines, self.rows, strict=True)
        for line, row in track(numbered, f"Reading {self.file.base}", len(self.rows)):
            where, picture = f"{self.file.name}, line {line}", None
            with tree.log.skipping():
                if not row[self.images]:
                    raise UnreadableError(where, "it names no image")
                picture = tree.find(
                    row[self.images], self.file.folder, split_within(self.file.name)
                )
            if picture:
                given = "" if self.splits is None else row[self.splits]
                yield (
                    where,
                    row,
                    picture,
                    split_named(given) or composed(given) or split_of(picture, self.file),
                )


def read_table(tree: FileTree, file: File) -> Table | None:
    text = file.text(MAX_ANNOTATION_BYTES)
    if "\0" in text:
        raise UnreadableError(file.name, "it is not UTF-8 text. Save it as UTF-8")
    with parsing_csv(file):
        if not (shape := _shape(tree, text)):
            return None
        separator, column, header_line = shape
        listed = list(rows_of(text, separator))
    titles = next((row for line, row in listed if line == header_line), [])
    body = {line: row for line, row in listed if line > header_line and row != titles}
    width = max(map(len, body.values()))
    titles, *rows = ([*row[:width], *[""] * (width - len(row))] for row in (titles, *body.values()))
    words = list(map(as_word, titles))
    splits = next((n for n, word in enumerate(words) if word in SPLIT_FIELDS), None)
    if not header_line and column and all(split_named(row[0]) for row in rows[:_SAMPLED_ROWS]):
        splits = 0
    return Table(file, titles, words, list(body), rows, column, splits)


@contextmanager
def parsing_csv(file: File) -> Iterator[None]:
    """Turn the csv module's errors into an `UnreadableError` that names the file."""
    try:
        yield
    except csv.Error as error:
        raise UnreadableError(file.name, f"it is not a CSV table ({error})") from None


def rows_of(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    """Yield the line number and the cells of each row that is not empty."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    for row in reader:
        if any(cells := [_plain(cell.strip()) for cell in row]):
            yield reader.line_num, cells


def _plain(cell: str) -> str:
    """Turn "3.0" into "3", since pandas writes integers as floats in a column that has gaps."""
    whole, point, decimals = cell.partition(".")
    return whole if point and whole.isdecimal() and not decimals.strip("0") else cell


def _shape(tree: FileTree, text: str) -> tuple[str, int, int] | None:
    """Return the separator, the column of images and the line number of the header.

    The separator and the column are those under which the most cells name images.
    """

    def names_an_image(cell: str) -> bool:
        base = cell.replace("\\", "/").rpartition("/")[2]
        is_whole_row = any(separator in base for separator in _SEPARATORS)
        is_here = tree.has_stem(base) or tree.has_stem(base.rpartition(".")[0])
        return tree.has_stem(base) or (
            suffix_of(base) in SUFFIXES and (is_here or not is_whole_row)
        )

    samples = {
        separator: list(islice(rows_of(text, separator), _SAMPLED_ROWS))
        for separator in _SEPARATORS
    }
    votes: Counter[tuple[str, int, bool]] = Counter()
    for separator, rows in samples.items():
        # Labels such as 1 and 2 may match file stems too, but they repeat and have no suffix.
        cells = {(n, cell, len(row) > 1) for _, row in rows for n, cell in enumerate(row)}
        titled = {n for _, row in rows[:5] for n, c in enumerate(row) if as_word(c) in CLASS_FIELDS}
        for column, cell, has_others in sorted(cells):
            if names_an_image(cell) and (column not in titled or "." in cell):
                votes[separator, column, has_others] += 1 + 9 * ("." in cell)
    if not votes:
        return None
    separator, column, _ = max(votes, key=lambda key: (key[2], votes[key]))
    rows = samples[separator]
    first = next(
        n for n, (_, row) in enumerate(rows) if row[column:] and names_an_image(row[column])
    )
    # A title may come before the header, and rows of missing images may come after it.
    above = [(line, list(map(as_word, row))) for line, row in rows[:first]]
    known = [each for each in above if {*CLASS_FIELDS, *_FILES} & set(each[1])]
    line, header = (known or above or [(0, [])])[-1]
    named = (header.index(name) for name in _FILES if name in header)
    is_close = (n for n in named if 2 * votes[separator, n, True] >= votes[separator, column, True])
    return separator, next(is_close, column), line
