"""Read a CSV file that has a column of images, and columns of classes or of boxes."""

from augviz.data.layouts import table_boxes
from augviz.data.layouts.class_columns import CLASS_FIELDS, holds_ids, may_hold_classes
from augviz.data.layouts.named_labels import combine_files, index_of
from augviz.data.layouts.names import Names, class_list, is_name_list, read_names
from augviz.data.layouts.table_text import Table, read_table
from augviz.data.metadata.conventions import split_named, split_within
from augviz.data.metadata.index import Index, Photo
from augviz.data.scanning.tree import FileTree
from augviz.data.storage.files import UnreadableError
from augviz.errors import shorten
from augviz.text import composed

_UNREAD = {"encodedpixels", "rle", "predictionstring", "segmentation"}
_NO_LABELS = ("id", "index", "unnamed0", "width", "height")
_MOST_FILES = 50


def read(tree: FileTree) -> Index | None:
    files = sorted(tree.annotations(".csv", ".tsv"), key=lambda f: split_within(f.name) != "train")
    tables, boxed, title = [], {}, ""
    for file in files[:_MOST_FILES]:
        if file is tree.chosen or "submission" not in file.name.lower():
            with tree.log.skipping():
                table = read_table(tree, file)
                # VIA's reader takes the tables that have this column.
                if not table or "regionshapeattributes" in table.words:
                    continue
                if columns := table_boxes.box_columns(table):
                    boxed[file.name] = file, table_boxes.annotations_of(tree, table, columns)
                    title = title if columns.classes is None else table.titles[columns.classes]
                elif _UNREAD & set(table.words):
                    raise UnreadableError(
                        file.name, "its masks or regions are in a form that is not read"
                    )
                else:
                    tables.append(table)
    if not boxed:
        return _of_classes(tree, tables)
    annotations, listed = combine_files(tree.log, boxed), read_names(tree)
    index = index_of(annotations, listed.classes, tree.log, _are_ids(title, listed))
    index.has_boxes = True
    return index


def _are_ids(title: str, listed: Names) -> bool | None:
    by_title = holds_ids(title)
    return listed.states_ids or None if by_title is None else by_title


def _of_classes(tree: FileTree, tables: list[Table]) -> Index | None:
    photos: dict[str, Photo] = {}
    first_title, written = None, ""
    for table in tables:
        columns = _label_columns(tree, table)
        title = table.words[columns[0]] if len(columns) == 1 else ""
        written = written or ("name" if columns[1:] else title)  # one-hot titles are names
        title = "label" if title in CLASS_FIELDS or columns[1:] else title
        first_title = title if first_title is None and columns else first_title
        # A test set's table may have other columns and no labels.
        photos = _photos(tree, table, columns if title == first_title else []) | photos
        tree.log.take(table.file)
    labels = {photo.class_name for photo in photos.values()} - {""}
    is_in_folders = len({folder for folder in tree.folders if not split_named(folder)}) > 1
    # A column in which hardly a value repeats should not override class folders.
    are_notes = first_title != "label" and is_in_folders and 2 * len(labels) > len(photos)
    is_asked_for = tree.chosen or tree.log.options.layout or tree.log.options.labels_from
    if not labels or (are_notes and not is_asked_for):
        return None
    has_list = all(map(str.isdecimal, labels)) and not any(is_name_list(t.file) for t in tables)
    listed = read_names(tree) if has_list else Names([], [], {})
    are_ids = _are_ids(written, listed)
    names, number_of = class_list(labels, listed.classes, tree.log.numbering, are_ids)
    plain = {label: names[number] for label, number in number_of.items()} | {"": ""}
    return Index([p._replace(class_name=plain[p.class_name]) for p in photos.values()], names)


def _photos(tree: FileTree, table: Table, labels: list[int]) -> dict[str, Photo]:
    photos: dict[str, Photo] = {}
    for where, row, picture, split in table.entries(tree):
        with tree.log.skipping():
            marked = [table.titles[n] for n in labels if row[n] == "1"] if labels[1:] else None
            if marked and marked[1:]:
                raise UnreadableError(where, "it marks several classes, and an image can have one")
            label = composed("".join([row[n] for n in labels] if marked is None else marked))
            photo = Photo(picture.name, picture, label, split)
            if (earlier := photos.setdefault(photo.name, photo)).class_name != label:
                raise UnreadableError(
                    where, f"{picture.name} already has the label {shorten(earlier.class_name)}"
                )
    return photos


def _label_columns(tree: FileTree, table: Table) -> list[int]:
    """Return the label column, or a column for each class if the table is one-hot encoded."""
    has_titles = any(table.titles)
    free = [n for n in table.free if table.words[n] not in _NO_LABELS]
    free = [n for n in free if table.words[n] or not has_titles]
    if {"x", "y"} <= set(table.words):  # the coordinates of a point
        free = [n for n in free if table.words[n] not in ("x", "y")]
    usable = [n for n in free if may_hold_classes(table.titles[n], table.cells(n))]
    named = [n for word in CLASS_FIELDS for n in usable if table.words[n] == word]
    is_one_hot = has_titles and all(row[n] in "01" for row in table.rows for n in free)
    if not named and len(free) > 1 and is_one_hot:
        return free
    others = [n for n in usable if n not in named]
    others.sort(key=lambda n: all(row[n].replace(".", "").isdecimal() for row in table.rows[:99]))
    columns = {table.titles[n] or f"column {n + 1}": n for n in named + others}
    if not columns:
        return []
    return [columns[tree.log.choose("labels_from", columns, is_sure=len(named) == 1)]]
