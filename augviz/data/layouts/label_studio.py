"""Read Label Studio's JSON and JSON-MIN exports. Coordinates are percentages of the image."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from augviz.data.annotations.boxes import corners
from augviz.data.decoding.images import SUFFIXES
from augviz.data.layouts.class_columns import CLASS_FIELDS, class_column
from augviz.data.layouts.named_labels import (
    UNNAMED,
    ImageAnnotation,
    Point,
    Shape,
    combine_files,
    ellipse,
    index_of,
    turned,
)
from augviz.data.metadata.conventions import numbers, split_of, split_within, stated_size
from augviz.data.metadata.index import Index, ParsedObject
from augviz.data.progress import track
from augviz.data.scanning.tree import FileTree
from augviz.data.storage.files import (
    MAX_ANNOTATION_BYTES,
    File,
    UnreadableError,
    parsing,
    suffix_of,
)
from augviz.sizes import Size

Record = dict[str, Any]
_MOST_FILES = 50
_SIGNS = (b'"original_width"', b'"from_name"', b'"annotation_id"', b'"result"', b'"total_annot')
_ABOUT_THE_TASK = ("id", "annotator", "annotation_id", "created_at", "updated_at", "lead_time")


class _Choices(NamedTuple):
    annotation: ImageAnnotation
    control: str
    names: list[str]


def read(tree: FileTree) -> Index | None:
    found, choices = {}, list[_Choices]()
    for file in tree.annotations(".json")[:_MOST_FILES]:
        head = file.head(2**18).lower()
        if file is tree.chosen or any(sign in head for sign in _SIGNS):
            with tree.log.skipping():
                document = file.json(MAX_ANNOTATION_BYTES)
                if annotations := _annotations(tree, file, document, choices):
                    found[file.name] = file, annotations
    if not found:
        return None
    _set_tags(tree, choices)
    return index_of(combine_files(tree.log, found), [], tree.log)


def _set_tags(tree: FileTree, choices: list[_Choices]) -> None:
    """Take image classes from one control only. Others may rate the image's quality, say."""
    columns = defaultdict[str, list[str]](list)
    for each in choices:
        columns[each.control] += each.names
    control = class_column(tree.log, columns, "choice")
    for annotation, own, names in choices:
        if own == control:
            annotation.tags += names
        else:
            tree.log.unused[f"values of '{own}'"] += 1


def _annotations(
    tree: FileTree, file: File, document: Any, choices: list[_Choices]
) -> list[ImageAnnotation]:
    """Read a file's tasks. Choices that apply to a whole image are appended to `choices`."""
    tasks, annotations = (
        document if isinstance(document, list) else [document],
        dict[object, ImageAnnotation](),
    )
    for number, task in enumerate(track(tasks, f"Reading {file.base}", len(tasks)), start=1):
        with tree.log.skipping(), parsing(f"{file.name}, task {number}", "Label Studio's"):
            if not isinstance(task, dict) or not (reference := _reference(task)):
                continue
            if (results := _results(tree, task)) is None:
                continue
            picture = tree.find(reference, file.folder, split_within(file.name))
            annotation = ImageAnnotation(picture, split_of(picture, file))
            # A shape and its class may be two results with one id.
            regions: dict[Any, Record] = {}
            for place, result in enumerate(results):
                regions.setdefault(result.get("id") or place, {}).update(
                    result | result.get("value", {})
                )
            for key, region in regions.items():
                is_attribute = "choices" in region and "original_width" in region
                tree.log.unused["choices about a region"] += is_attribute
                if "choices" in region and not is_attribute:
                    names = list(map(str, region["choices"]))
                    choices.append(
                        _Choices(annotation, str(region.get("from_name", "choice")), names)
                    )
                elif not _add(annotation, region, key):
                    tree.log.unused[f"results of the type {region.get('type')}"] += 1
            # JSON-MIN repeats a task for each of its annotations, and the last one counts.
            repeated = number if "data" in task else picture.name
            tree.log.unused["further annotations of a task"] += repeated in annotations
            annotations[repeated] = annotation
    return list(annotations.values())


def _reference(task: Record) -> str:
    texts = [value for value in task.get("data", task).values() if isinstance(value, str)]
    return next((t for t in texts if {suffix_of(t), suffix_of(t.partition("?")[0])} & SUFFIXES), "")


def _results(tree: FileTree, task: Record) -> list[Record] | None:
    """Return the results of the ground-truth annotation, or else of the last one, if any."""
    if "data" not in task:
        is_annotated = any(
            task.get(key) not in (None, "") for key in ("annotation_id", "annotator")
        )
        return list(_of_short_form(task)) if is_annotated else None
    given = task.get("annotations") or task.get("completions") or []
    kept = [each for each in given if not each.get("was_cancelled")]
    tree.log.unused["further annotations of a task"] += max(0, len(kept) - 1)
    tree.log.unused["predictions of a model"] += len(task.get("predictions") or ())
    if not kept:
        return None
    return max(reversed(kept), key=lambda each: bool(each.get("ground_truth")))["result"]


def _of_short_form(task: Record) -> Iterator[Record]:
    """Yield the results of a JSON-MIN task, whose keys are its data, its id and then controls."""
    keys = list(task)
    data = keys[: keys.index("id")] if "id" in keys and keys != sorted(keys) else []
    others = {*data, *_ABOUT_THE_TASK} - {*CLASS_FIELDS, "choice"}
    for key, value in task.items():
        if isinstance(value, list):
            yield from ({"from_name": key} | each for each in value if isinstance(each, dict))
        elif isinstance(value, dict) and "choices" in value:
            yield {"from_name": key} | value
        elif isinstance(value, str) and value and key not in others and not _reference({"": value}):
            yield {"from_name": key, "choices": [value]}


def _add(annotation: ImageAnnotation, region: Record, key: Any) -> bool:
    names = [own for field, own in region.items() if field.endswith("labels") and own]
    name = str(names[0][0]) if names else UNNAMED
    if "original_width" not in region:
        return False
    annotation.size = stated_size(region["original_height"], region["original_width"], "its size")
    if not annotation.size:
        raise ValueError("a region's 'original_width' or 'original_height' is 0")
    scale = np.array(annotation.size[::-1]) / 100

    def pair(*keys: str) -> np.ndarray:
        return numbers([region[key] for key in keys], "a region") * scale

    (angle,) = numbers([region.get("rotation") or 0], "a rotation")
    if "rle" in region:
        pixels = partial(_brushed, annotation.picture.name, bytes(region["rle"]))
        annotation.shapes.append(Shape(name, ParsedObject(0, pixels=pixels), key))
    elif len(region.get("points", ())) > 2 and region.get("closed", True):
        annotation.add_polygon(
            name, numbers(region["points"], "'points'").reshape(-1, 2) * scale, key
        )
    elif "radiusx" in region:
        points = ellipse(centre := pair("x", "y"), list(pair("radiusx", "radiusy")))
        annotation.add_polygon(name, turned(points, angle, centre), key)
    elif "height" in region:
        box = [*(start := pair("x", "y")), *(start + pair("width", "height"))]
        if angle % 360:
            annotation.add_polygon(
                name, turned(corners(box), angle, start), key, is_turned_box=True
            )
        else:
            annotation.add_box(name, box, key)
    elif "x" in region:
        annotation.points.append(Point(name, [*pair("x", "y"), 2], region.get("parentid")))
    else:
        return False
    return True


def _brushed(name: str, code: bytes, size: Size) -> np.ndarray:
    """Decode a brush mask from Label Studio's run-length encoding of RGBA values.

    The bit stream holds the number of values, the bit width of a value, and four bit widths for run
    lengths. Then come runs, each of which either repeats one value or lists its values.
    """
    bits, at = "".join(f"{byte:08b}" for byte in code), 0

    def take(count: int) -> int:
        nonlocal at
        at += count
        return int(bits[at - count : at], 2)

    try:
        if (total := take(32)) != 4 * size.area:
            raise ValueError
        word, widths = take(5) + 1, [take(4) + 1 for _ in range(4)]
        values, done = np.zeros(total, bool), 0
        while done < total:
            repeats = take(1)
            end = done + 1 + take(widths[take(2)])
            values[done:end] = (
                take(word) > 127 if repeats else [take(word) > 127 for _ in range(done, end)]
            )
            done = end
    except ValueError:
        raise UnreadableError(name, f"a brush's run lengths do not make a {size} mask") from None
    return values.reshape(*size, 4)[..., 3]
