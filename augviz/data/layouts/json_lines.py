"""Read JSON Lines with one object for each image, such as Hugging Face's metadata.jsonl."""

import json
from collections.abc import Mapping
from typing import Any

from augviz.data.decoding.images import SUFFIXES
from augviz.data.layouts.records import Record, index_of_records
from augviz.data.metadata.conventions import as_word, says_mask, split_of, split_within
from augviz.data.metadata.index import Index
from augviz.data.progress import track
from augviz.data.scanning.tree import FileTree
from augviz.data.storage.files import MAX_ANNOTATION_BYTES, File, UnreadableError, suffix_of


def read(tree: FileTree) -> Index | None:
    records = []
    for file in tree.annotations(".jsonl", ".ndjson"):
        with tree.log.skipping():
            # str.splitlines would also break at characters that a JSON string may hold.
            lines = (
                file.text(MAX_ANNOTATION_BYTES)
                .replace("\r\n", "\n")
                .replace("\r", "\n")
                .split("\n")
            )
            for number, line in enumerate(track(lines, f"Reading {file.base}", len(lines)), 1):
                with tree.log.skipping():
                    if line.strip() and (
                        record := record_from_paths(tree, file, _parsed(file, number, line))
                    ):
                        records.append(record)
                        tree.log.take(file)
    return index_of_records(tree, records) if records else None


def _parsed(file: File, number: int, line: str) -> dict[str, Any]:
    try:
        fields = json.loads(line)
    except (ValueError, RecursionError):
        raise UnreadableError(f"{file.name}, line {number}", "it is not valid JSON") from None
    return fields if isinstance(fields, dict) else {}


def record_from_paths(tree: FileTree, label_file: File, fields: Mapping[str, Any]) -> Record | None:
    """Make a record from fields that give the path of an image and perhaps of a mask.

    The result is None if no field names an image.
    """
    paths = {
        key: value
        for key, value in fields.items()
        if isinstance(value, str) and (suffix_of(value) in SUFFIXES or as_word(key) == "filename")
    }
    mask_key = next(filter(says_mask, paths), None)
    keys = sorted(paths.keys() - {mask_key}, key=lambda key: (as_word(key) != "filename", key))
    if not keys:
        return None
    split = split_within(label_file.name)
    picture = tree.find(paths[keys[0]], label_file.folder, split)
    mask = tree.find_any(paths[mask_key], label_file.folder, split) if mask_key else None
    rest = {key: value for key, value in fields.items() if key not in (keys[0], mask_key)}
    return Record(picture, split_of(picture, label_file), rest, mask)
