"""Read Parquet and Arrow files with embedded images, as Hugging Face stores its datasets."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from typing import IO, Any, NamedTuple

from cachetools import LRUCache, cached

from augviz.data.layouts.json_lines import record_from_paths
from augviz.data.layouts.records import Record, index_of_records
from augviz.data.metadata.conventions import as_word, says_mask, split_within
from augviz.data.metadata.index import Index
from augviz.data.progress import track
from augviz.data.scanning.tree import FileTree
from augviz.data.storage.file_slices import seekable
from augviz.data.storage.files import File, UnreadableError, describe
from augviz.data.storage.spill import Spill

_KEPT_BYTES = 2**28
_SAVED_BESIDE = ("dataset_info", "dataset_dict", "state")


class _Table:
    """A Parquet or Arrow file. It is read by row group, the smallest unit that Parquet allows."""

    def __init__(self, file: File) -> None:
        import pyarrow as pa
        from pyarrow import parquet

        self.file = seekable(file)
        self._batches, self._facts = [], None
        self._unpacked, self._spill = set[tuple[int, str]](), Spill()
        if file.suffix == ".parquet":
            reader = parquet.ParquetFile(self._source())
            self.schema, self._facts = reader.schema_arrow, reader.metadata
            self.groups = reader.num_row_groups
        else:
            is_file = file.head(6) == b"ARROW1"
            whole = (pa.ipc.open_file if is_file else pa.ipc.open_stream)(self._source()).read_all()
            self.schema, self._batches = whole.schema, whole.to_batches()
            self.groups = len(self._batches)

    def read(self, group: int, columns: list[str]) -> Any:
        from pyarrow import parquet

        if self._facts is None:
            return self._batches[group].select(columns)
        reader = parquet.ParquetFile(self._source(), metadata=self._facts)
        return reader.read_row_group(group, columns, use_threads=False)

    def content(self, group: int, name: str, row: int) -> bytes:
        """Return the encoded image in a cell, or empty bytes if the cell has none."""
        spilled = self._spill.get((group, name), row)
        return _content(_column(self, group, name)[row].as_py()) if spilled is None else spilled

    def unpack(self, group: int, name: str) -> Any:
        """Read one column of a row group, and save it to disk if it was read before.

        A second read means that the group was evicted from the cache, as happens when a large
        dataset is shuffled. Without the copy on disk, each row would cost a read of its whole
        group.
        """
        column = self.read(group, [name]).column(0)
        if (group, name) in self._unpacked and self._spill.has_room_for(column.nbytes):
            self._spill.put((group, name), list(map(_content, column.to_pylist())))
        self._unpacked.add((group, name))
        return column

    def _source(self) -> Any:
        import pyarrow as pa

        if isinstance(place := self.file.place, str):
            return pa.memory_map(place)
        return pa.BufferReader(place) if isinstance(place, bytes) else self.file.open()


@cached(
    LRUCache(_KEPT_BYTES, lambda column: min(column.nbytes, _KEPT_BYTES)),
    condition=threading.Condition(),
)
def _column(table: _Table, group: int, name: str) -> Any:
    return table.unpack(group, name)


def _content(value: Any) -> bytes:
    return (value.get("bytes") if isinstance(value, dict) else value) or b""


class _Cell(NamedTuple):
    table: _Table
    group: int
    row: int
    column: str

    def open(self) -> IO[bytes]:
        if not (content := self.table.content(self.group, self.column, self.row)):
            raise UnreadableError(self.table.file.name, f"its row holds nothing in '{self.column}'")
        return BytesIO(content)


def read(tree: FileTree) -> Index | None:
    found = list[tuple[File, list[Record], dict[str, list[str]]]]()
    files = tree.annotations(".parquet", ".arrow")
    caches = [file for file in files if file.base.startswith("cache-") and file is not tree.chosen]
    tree.log.leave_out(caches, "it is a cache of rows that other files hold")
    files = [file for file in files if file.name not in tree.log.left_out]
    for file in track(files, "Reading tables", len(files)):
        with tree.log.skipping(), _reading(file):
            table = _Table(file)
            if own := list(_records(tree, table)):
                stated = json.loads((table.schema.metadata or {}).get(b"huggingface", "{}"))
                features = stated.get("info", {}).get("features", {})
                found.append((file, own, _class_names("", features)))
    if not found:
        return None
    # Each configuration of a dataset numbers its classes differently, so only one is read.
    named = {repr(names): (file.name, names) for file, _, names in reversed(found) if names}
    by_file = dict(sorted(named.values(), key=lambda each: each[0]))
    taken = tree.log.choose("labels_from", by_file) if len(by_file) > 1 else ""
    names: dict[str, list[str]] = by_file.get(taken) or next(iter(by_file.values()), {})
    records = []
    for file, own, its_names in found:
        if its_names in ({}, names):
            records += own
            tree.log.take(file)
        else:
            reason = f"its classes are not those of {taken}"
            tree.log.leave_out([file], reason, are_labels=True)
    tree.log.take(*(f for f in tree.files_of_kind(".json") if f.stem in _SAVED_BESIDE))
    return index_of_records(tree, records, names)


@contextmanager
def _reading(file: File) -> Iterator[None]:
    from pyarrow import ArrowException

    try:
        yield
    except (ArrowException, OSError, ValueError, AttributeError) as error:
        raise UnreadableError(file.name, describe(error)) from None


def _records(tree: FileTree, table: _Table) -> Iterator[Record]:
    file, number = table.file, 0
    pictured = [field.name for field in table.schema if _holds_files(field.type)]
    mask_column = next(filter(says_mask, pictured[1:] + pictured[:1] * (len(pictured) > 1)), None)
    image_column = next((name for name in pictured if name != mask_column), None)
    others = [name for name in table.schema.names if name not in pictured]
    split = split_within(file.name)
    for group in range(table.groups):
        # If images are the only column, read their paths to learn how many rows there are.
        is_struct = image_column and "struct" in str(table.schema.field(image_column).type)
        extra = f"{image_column}.path" if is_struct and file.suffix == ".parquet" else image_column
        rows = table.read(group, others or [str(extra)])
        fields = rows.to_pylist() if others else [{}] * rows.num_rows
        for row, own in enumerate(fields):
            name, number = f"{file.name}/{number}", number + 1
            if not image_column:
                with tree.log.skipping():
                    yield from filter(None, [record_from_paths(tree, file, own)])
                continue
            picture = File(name, -1, _Cell(table, group, row, image_column))
            mask = mask_column and File(
                f"{name}/{mask_column}", -1, _Cell(table, group, row, mask_column)
            )
            yield Record(picture, split, own, mask or None)
    for name in set(pictured) - {image_column, mask_column}:
        tree.log.unused[f"pictures in '{name}'"] += number


def _holds_files(kind: Any) -> bool:
    from pyarrow import types

    if types.is_struct(kind):
        return kind.get_field_index("bytes") >= 0
    return bool(types.is_binary(kind) or types.is_large_binary(kind))


def _class_names(path: str, feature: Any) -> dict[str, list[str]]:
    """Return the names of each ClassLabel feature, keyed by `as_word` of its path."""
    if isinstance(feature, list):
        return _class_names(path, feature[0]) if feature else {}
    if not isinstance(feature, dict):
        return {}
    if feature.get("_type") == "ClassLabel":
        return {as_word(path): list(map(str, feature.get("names") or ()))}
    inner = (_class_names(path + key * (key != "feature"), own) for key, own in feature.items())
    return {key: names for each in inner for key, names in each.items()}
