"""Tell a table's column of classes from its columns of measurements or captions."""

import re
from collections.abc import Mapping, Sequence

from augviz.data.metadata.conventions import as_word
from augviz.data.metadata.reading_log import ReadingLog

CLASS_FIELDS = (
    *("label", "class", "classname", "labelname", "category", "categoryname", "target", "labels"),
    *("classes", "categories", "classid", "labelid", "categoryid", "finelabel", "cls", "y"),
)
TEXT_FIELDS = ("text", "caption", "captions", "prompt", "description", "txt", "sentence", "alttext")
_NUMBER = re.compile(r"[-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d+)?", re.IGNORECASE)
_MISSING = ("", "nan", "na", "n/a", "null", "none")
_MOST_WORDS = 4


def are_fractions(cells: Sequence[str]) -> bool:
    """Whether all cells are numbers and some have decimals, as coordinates and scores do."""
    given = {cell for cell in set(cells) if cell.lower() not in _MISSING}
    return all(map(_NUMBER.fullmatch, given)) and any(
        float(cell.replace(",", ".")) % 1 for cell in given
    )


def may_hold_classes(title: str, cells: Sequence[str]) -> bool:
    """Whether a column could hold classes, and not captions, measurements or coordinates."""
    if are_fractions(cells) or re.search(r"[ _.-][xy]$", title.lower()):
        return False
    cells = cells[:1000]
    if all(cell.startswith("{") for cell in cells):  # JSON objects
        return False
    words = sum(len(cell.split()) for cell in cells) / max(len(cells), 1)
    are_sentences = words > _MOST_WORDS and 2 * len(set(cells)) > len(cells)
    return as_word(title) in CLASS_FIELDS or not (as_word(title) in TEXT_FIELDS or are_sentences)


def class_column(log: ReadingLog, columns: Mapping[str, Sequence[str]], *usual: str) -> str:
    """Return the title of the column that holds the classes, or "" if there is none.

    `usual` adds the titles that are common for one tool to those in `CLASS_FIELDS`.
    """
    titles = [title for title, cells in columns.items() if cells and may_hold_classes(title, cells)]
    named = [
        title for word in (*CLASS_FIELDS, *usual) for title in titles if as_word(title) == word
    ]
    others = [title for title in titles if title not in named]
    others.sort(key=lambda title: all(map(str.isdecimal, columns[title])))
    return log.choose("labels_from", named + others, len(named) == 1) if titles else ""


def holds_ids(title: str) -> bool | None:
    """Return True if a title implies class ids, False if it implies names, and otherwise None."""
    word = as_word(title)
    return True if word.endswith(("id", "ids", "cls")) else False if "name" in word else None
