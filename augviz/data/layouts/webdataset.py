"""Read WebDataset: tar shards in which a sample's files share their name up to the first dot."""

from collections import defaultdict
from typing import Any

from augviz.data.layouts.records import Record, index_of_records
from augviz.data.metadata.conventions import is_shard, split_within
from augviz.data.metadata.index import Index
from augviz.data.progress import track
from augviz.data.scanning.tree import FileTree
from augviz.data.storage.files import MAX_SIDECAR_BYTES, File
from augviz.text import composed


def read(tree: FileTree) -> Index | None:
    label_files = tree.files_of_kind(".cls")
    label_files += [
        file for file in tree.files_of_kind(".json", ".txt") if label_files or is_shard(file.name)
    ]
    by_key = defaultdict(list)
    for label_file in label_files:
        by_key[_key(label_file)].append(label_file)
    if not any(_key(picture) in by_key for picture in tree.pictures):
        return None
    records = []
    for picture in track(tree.pictures, "Reading samples", len(tree.pictures)):
        own = by_key.get(_key(picture), [])
        with tree.log.skipping():
            fields = {
                key: value
                for label_file in reversed(own)
                for key, value in _fields(label_file).items()
            }
            records.append(Record(picture, split_within(picture.folder), fields))
            tree.log.take(*own)
    return index_of_records(tree, records)


def _key(file: File) -> tuple[str, str]:
    return composed(file.folder), composed(file.base.partition(".")[0])


def _fields(label_file: File) -> dict[str, Any]:
    name = label_file.base.split(".")[1]
    if label_file.suffix != ".json":
        return {name: label_file.text().strip()}
    document = label_file.json(MAX_SIDECAR_BYTES)
    if name.lower() == "json":
        return document if isinstance(document, dict) else {"objects": document}
    return {name: document}
