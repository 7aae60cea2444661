"""Label Studio's JSON, in full or as JSON-MIN. Places are in percent of the side."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from augviz.data.conventions import numbers, split_of, split_within, stated_size
from augviz.data.files import MAX_ANNOTATION_BYTES, File, UnreadableError, parsing, suffix_of
from augviz.data.images import SUFFIXES
from augviz.data.index import Index, Thing
from augviz.data.layouts.sheets import (
    UNNAMED,
    Point,
    Shape,
    Sheet,
    corners,
    ellipse,
    index_of,
    of_several,
    turned,
)
from augviz.data.progress import track
from augviz.data.tree import Tree
from augviz.sizes import Size

Record = dict[str, Any]
_MOST_FILES = 50
_SIGNS = (b'"original_width"', b'"from_name"', b'"annotation_id"', b'"result"', b'"total_annot')


def read(tree: Tree) -> Index | None:
    found = {}
    for file in tree.annotations(".json")[:_MOST_FILES]:
        head = file.head(2**18).lower()
        if file is tree.chosen or any(sign in head for sign in _SIGNS):
            with tree.account.skipping():
                document = file.json(MAX_ANNOTATION_BYTES)
                if sheets := _sheets(tree, file, document):
                    found[file.name] = file, sheets
    return index_of(of_several(tree.account, found), [], tree.account) if found else None


def _sheets(tree: Tree, file: File, document: Any) -> list[Sheet]:
    tasks, sheets = document if isinstance(document, list) else [document], []
    for number, task in enumerate(track(tasks, f"Reading {file.base}", len(tasks)), start=1):
        with tree.account.skipping(), parsing(f"{file.name}, task {number}", "Label Studio's"):
            if not isinstance(task, dict) or not (reference := _reference(task)):
                continue
            if (results := _results(tree, task)) is None:
                continue
            picture = tree.find(reference, file.folder, split_within(file.name))
            sheet = Sheet(picture, split_of(picture, file))
            # A shape and its class may be two results with one id.
            regions: dict[Any, Record] = {}
            for place, result in enumerate(results):
                regions.setdefault(result.get("id") or place, {}).update(
                    result | result.get("value", {})
                )
            for key, region in regions.items():
                is_attribute = "choices" in region and "original_width" in region
                tree.account.unused["choices about a region"] += is_attribute
                if not _add(sheet, region, key):
                    tree.account.unused[f"results of the type {region.get('type')}"] += 1
            sheets.append(sheet)
    return sheets


def _reference(task: Record) -> str:
    texts = [value for value in task.get("data", task).values() if isinstance(value, str)]
    return next((t for t in texts if {suffix_of(t), suffix_of(t.partition("?")[0])} & SUFFIXES), "")


def _results(tree: Tree, task: Record) -> list[Record] | None:
    """Of the annotation that is marked as the truth, or else of the last. None if there is none."""
    if "data" not in task:
        return (
            list(_of_short_form(task)) if "annotation_id" in task or "annotator" in task else None
        )
    given = task.get("annotations") or task.get("completions") or []
    kept = [each for each in given if not each.get("was_cancelled")]
    tree.account.unused["further annotations of a task"] += max(0, len(kept) - 1)
    tree.account.unused["predictions of a model"] += len(task.get("predictions") or ())
    if not kept:
        return None
    return max(reversed(kept), key=lambda each: bool(each.get("ground_truth")))["result"]


def _of_short_form(task: Record) -> Iterator[Record]:
    for key, value in task.items():
        if isinstance(value, list):
            yield from (each for each in value if isinstance(each, dict))
        elif isinstance(value, dict) and "choices" in value:
            yield value
        elif key in ("choice", "label", "class", "category") and isinstance(value, str):
            yield {"choices": [value]}


def _add(sheet: Sheet, region: Record, key: Any) -> bool:
    names = [own for field, own in region.items() if field.endswith("labels") and own]
    name = str(names[0][0]) if names else UNNAMED
    if "original_width" not in region:
        sheet.tags += map(str, region.get("choices", ()))
        return "choices" in region
    sheet.size = stated_size(region["original_height"], region["original_width"], "its size")
    if not sheet.size:
        raise ValueError("a region's 'original_width' or 'original_height' is 0")
    scale = np.array(sheet.size[::-1]) / 100

    def pair(*keys: str) -> np.ndarray:
        return numbers([region[key] for key in keys], "a region") * scale

    (angle,) = numbers([region.get("rotation") or 0], "a rotation")
    if "rle" in region:
        pixels = partial(_brushed, sheet.picture.name, bytes(region["rle"]))
        sheet.shapes.append(Shape(name, Thing(0, pixels=pixels), key))
    elif len(region.get("points", ())) > 2 and region.get("closed", True):
        sheet.add_polygon(name, numbers(region["points"], "'points'").reshape(-1, 2) * scale, key)
    elif "radiusx" in region:
        points = ellipse(centre := pair("x", "y"), list(pair("radiusx", "radiusy")))
        sheet.add_polygon(name, turned(points, angle, centre), key)
    elif "height" in region:
        box = [*(start := pair("x", "y")), *(start + pair("width", "height"))]
        if angle % 360:
            sheet.add_polygon(name, turned(corners(box), angle, start), key, is_turned_box=True)
        else:
            sheet.add_box(name, box, key)
    elif "x" in region:
        sheet.points.append(Point(name, [*pair("x", "y"), 2], region.get("parentid")))
    else:
        return False
    return True


def _brushed(name: str, code: bytes, size: Size) -> np.ndarray:
    """RGBA values in a stream of bits: their count, the width of one, four widths of a run's
    length, and then runs that either repeat one value or list their own."""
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
