"""Read TFRecords of `tf.train.Example`, as TFDS and the Object Detection API write them.

TensorFlow's reader can neither seek to one record nor continue past a damaged one, so this module
parses the record framing itself.
"""

import re
import struct
from collections.abc import Iterator
from functools import partial
from itertools import zip_longest
from typing import Any

import google_crc32c
import numpy as np

from augviz.data.annotations import masks
from augviz.data.layouts.records import Record, index_of_records
from augviz.data.metadata.conventions import as_word, says_mask, split_within
from augviz.data.metadata.index import Index
from augviz.data.progress import track
from augviz.data.scanning.tree import FileTree
from augviz.data.storage.file_slices import Part, pinned, seekable
from augviz.data.storage.files import File, UnreadableError
from augviz.sizes import Size

_HEADER = struct.Struct("<QI")
_PICTURE = re.compile(rb"\xff\xd8\xff|\x89PNG|GIF8|BM.{4}\0{4}|RIFF|II\*\0|MM\0\*", re.DOTALL)
_SIDES = [f"image/object/bbox/{side}" for side in ("ymin", "xmin", "ymax", "xmax")]
_ITEM = re.compile(r"item\s*:?\s*\{(.*?)\}", re.DOTALL | re.IGNORECASE)
_ABOUT_THE_IMAGE = re.compile(r"image/(?!class/(label|text)$)")


def read(tree: FileTree) -> Index | None:
    if not (files := tree.annotations(".tfrecord")):
        return None
    records, by_id = [], _label_map(tree)
    for file in files:
        with tree.log.skipping():
            for name, features in track(_examples(tree, file), f"Reading {file.base}"):
                with tree.log.skipping():
                    records.append(_record(name, features, by_id))
                    tree.log.take(file)
    names = (
        {"objectslabel": list(dict.fromkeys(by_id[id] for id in sorted(by_id)))} if by_id else {}
    )
    for file in tree.files_of_kind(".txt"):
        if file.base.endswith(".labels.txt"):
            with tree.log.skipping():
                names[as_word(file.base.removesuffix(".labels.txt"))] = file.text().split("\n")
                tree.log.take(file)
    names = {key: [name.strip() for name in own if name.strip()] for key, own in names.items()}
    tree.log.take(
        *(f for f in tree.files_of_kind(".json") if f.stem in ("features", "dataset_info"))
    )
    return index_of_records(tree, records, names, "yxyx") if records else None


def _label_map(tree: FileTree) -> dict[int, str]:
    names = {}
    for file in tree.files_of_kind(".pbtxt"):
        with tree.log.skipping():
            for item in _ITEM.findall(file.text()):
                found = re.findall(r"""(\w+)\s*:\s*(?:"([^"]*)"|'([^']*)'|(\d{1,9}))""", item)
                fields = {key.lower(): "".join(values) for key, *values in found}
                if fields.get("id", "").isdecimal() and "name" in fields:
                    names[int(fields["id"])] = fields.get("display_name", fields["name"])
                    tree.log.take(file)
    return names


def _examples(tree: FileTree, given: File) -> Iterator[tuple[str, dict[str, list[Any]]]]:
    """Yield each record's name and features, with a `File` in place of each encoded image."""
    from google.protobuf.message import DecodeError
    from tensorflow.core.example.example_pb2 import Example

    file, number = pinned(seekable(given)), -1
    with file.open() as stream:
        while header := stream.read(_HEADER.size):
            name = f"{file.name}/{(number := number + 1)}"
            length, check = _HEADER.unpack(header.ljust(_HEADER.size))
            start = stream.tell()
            if check != _masked_crc(header[:8]) or start + length + 4 > file.size:
                where = (
                    f"cut short or damaged after {number:,} records" if number else "no TFRecord"
                )
                raise UnreadableError(file.name, f"it is {where}")
            content, check = stream.read(length), int.from_bytes(stream.read(4), "little")
            try:
                if check != _masked_crc(content):
                    raise DecodeError
                features = Example.FromString(content).features.feature
            except DecodeError:
                tree.log.skipped[name] = "the record is damaged"
                continue

            def as_value(
                value: Any, key: str, name: str = name, at: int = start, own: bytes = content
            ) -> Any:
                if isinstance(value, bytes) and _PICTURE.match(value):
                    return File(
                        f"{name}/{key}", len(value), Part(file, at + own.find(value), len(value))
                    )
                return value[:1000].decode(errors="replace") if isinstance(value, bytes) else value

            kinds = {key: own.WhichOneof("kind") for key, own in features.items()}
            lists = {key: getattr(features[key], kind).value for key, kind in kinds.items() if kind}
            yield name, {key: [as_value(v, key) for v in lists[key]] for key in sorted(lists)}


def _masked_crc(content: bytes) -> int:
    crc = google_crc32c.value(content)
    return ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF


def _record(name: str, features: dict[str, list[Any]], by_id: dict[int, str]) -> Record:
    pictured = {k: v for k, v in features.items() if v and isinstance(v[0], File)}
    shapes = pictured.pop("image/object/mask", [])
    picture = next((own[0] for key, own in pictured.items() if not says_mask(key)), None)
    if not picture:
        raise UnreadableError(name, "the record holds no encoded image")
    mask = next((own[0] for key, own in pictured.items() if says_mask(key)), None)
    fields: dict[str, Any] = {}
    for key, values in features.items():
        group, _, inner = key.partition("/")
        if key in pictured or _ABOUT_THE_IMAGE.match(key):
            continue
        if group == "image":
            fields["label"] = values  # image/class/text sorts later, so it overrides the id
        elif inner:
            fields.setdefault(group, {})[inner] = values
        else:
            fields[key] = values
    if _SIDES[0] in features:
        fields["objects"] = _detected(name, features, by_id)
        fields["objects"]["segmentation"] = [partial(_pixels, shape) for shape in shapes]
    if features.get("image/object/keypoint/x"):
        fields["keypoints"] = True
    return Record(picture._replace(name=name), split_within(name), fields, mask)


def _detected(name: str, features: dict[str, list[Any]], by_id: dict[int, str]) -> dict[str, Any]:
    """Convert the Object Detection API's features to the field names that TFDS uses."""
    sides = [features.get(side, []) for side in _SIDES]
    if len(set(map(len, sides))) > 1:
        raise UnreadableError(name, "its lists of box coordinates differ in length")
    ids, texts = (features.get(f"image/object/class/{key}", []) for key in ("label", "text"))
    for id, text in zip(ids, texts, strict=False):
        by_id.setdefault(id, text)
    labels = [by_id.get(id, id) for id in ids] or texts
    flags = (features.get(f"image/object/{key}", []) for key in ("is_crowd", "group_of"))
    crowds = [any(pair) for pair in zip_longest(*flags)]
    return {"bbox": list(zip(*sides, strict=True)), "label": labels or None, "iscrowd": crowds}


def _pixels(file: File, size: Size) -> np.ndarray:
    return masks.resized(masks.values_of(file)[0], size) > 0
