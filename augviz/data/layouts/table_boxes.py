"""Read a CSV table that has one box in each row."""

import re
from typing import NamedTuple

from augviz.data.layouts import box_formats
from augviz.data.layouts.class_columns import CLASS_FIELDS, are_fractions
from augviz.data.layouts.named_labels import UNNAMED, ImageAnnotation
from augviz.data.layouts.records import BOX_FIELDS, SCORE_FIELDS
from augviz.data.layouts.table_text import Table
from augviz.data.metadata.conventions import CROWD_FIELDS, is_crowd, numbers, stated_size
from augviz.data.scanning.tree import FileTree
from augviz.data.storage.files import UnreadableError, parsing

_LEFT, _TOP = "xmin|minx|x0|x1|left|xtl|x", "ymin|miny|y0|y1|top|ytl|y"
_WIDTH, _HEIGHT = "w|width", "h|height"
_TITLES = {
    "xyxy": (_LEFT, _TOP, "xmax|maxx|x2|x1|right|xbr", "ymax|maxy|y2|y1|bottom|ybr"),
    "cxcywh": ("cx|xc|xcenter|centerx|xcentre", "cy|yc|ycenter|centery|ycentre", _WIDTH, _HEIGHT),
    "xywh": (_LEFT, _TOP, _WIDTH, _HEIGHT),
}
_NUMBER = re.compile(r"-?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?")
_SAMPLE_SIZE = 200


class BoxColumns(NamedTuple):
    columns: list[int]
    """The indices of four columns, or of one column that holds all four numbers."""
    format: str
    classes: int | None


def box_columns(table: Table) -> BoxColumns | None:
    if not any(table.titles):
        return _without_titles(table)
    titled = (table.column(word) for word in (*CLASS_FIELDS[:-1], "name", "species"))
    classes = next((n for n in titled if n is not None and not are_fractions(table.cells(n))), None)
    for format, titles in _TITLES.items():
        columns: list[int] = []
        for names in titles:
            words = (
                f"{of}{name}" for of in ("bbox", "box", "roi", "") for name in names.split("|")
            )
            found = (n for word in words if (n := table.column(word)) not in (None, *columns))
            columns += [n for n in found if n is not None][:1]
        if len(columns) == 4:
            # Tables converted from YOLO often call the centre x and y.
            is_loose = format == "xywh" and table.words[columns[0]] == "x"
            return BoxColumns(columns, "?" * is_loose + format, classes)
    if (column := table.column(*BOX_FIELDS)) is None:
        return None
    return BoxColumns([column], box_formats.usual_for([table.words[column]]), classes)


def _without_titles(table: Table) -> BoxColumns | None:
    """Find the box columns in a table without a header, such as "a.jpg,10,5,30,15,bolt"."""
    rows, free = table.rows[:_SAMPLE_SIZE], table.free
    cells = {n: [row[n].replace(",", ".") for row in rows if row[n]] for n in free}
    numeric = [n for n in free if all(map(_NUMBER.fullmatch, cells[n]))]
    if len(numeric) < 4 or {cell for n in numeric for cell in cells[n]} <= {"0", "1"}:
        return None
    classes = next((n for n in free if n not in numeric), None)
    if classes is None and len(numeric) > 4:
        ends = (n for n in (numeric[4], numeric[0]) if all(map(str.isdecimal, cells[n])))
        classes = min(ends, key=lambda n: max(map(float, cells[n]), default=0), default=None)
    return BoxColumns([n for n in numeric if n != classes][:4], "?xyxy", classes)


def annotations_of(tree: FileTree, table: Table, found: BoxColumns) -> list[ImageAnnotation]:
    """Collect the boxes by image. An image with a faulty row is skipped, as it lacks an object."""
    annotations, faulty, log = dict[str, ImageAnnotation](), set[str](), tree.log
    sides = [table.column(f"image{side}", f"img{side}", side) for side in ("height", "width")]
    score = table.column(*SCORE_FIELDS)
    flags = {word: n for n, word in enumerate(table.words) if word in CROWD_FIELDS}
    for where, row, picture, split in table.entries(tree):
        annotation = annotations.setdefault(picture.name, ImageAnnotation(picture, split))
        cells = [row[n] for n in found.columns]
        cells = cells if len(cells) == 4 else _NUMBER.findall(cells[0])
        name = UNNAMED if found.classes is None else row[found.classes] or UNNAMED
        try:
            crowd = is_crowd({word: row[n] for word, n in flags.items()})
            with parsing(where, "a table's"), annotation.adding(crowd):
                if len(cells) % 4:
                    raise ValueError("its box is not four numbers")
                for box in numbers(cells, "its box").reshape(-1, 4) if any(cells) else ():
                    annotation.add_box(name, box.tolist())
                if None not in sides and set(sides).isdisjoint(found.columns):
                    height, width = (row[n] for n in sides if n is not None)
                    annotation.size = stated_size(height, width, "its size")
        except UnreadableError as error:
            faulty.add(picture.name)
            log.skipped[picture.name] = f"{error.name}: {error.reason}"
        annotation.is_scored |= score is not None and row[score] not in ("", "0", "1")
    kept = [annotation for name, annotation in annotations.items() if name not in faulty]
    box_formats.settle(kept, log, found.format)
    return kept
