"""Find the layout that a tree of files has."""

from copy import copy
from typing import NamedTuple

from augviz.data.files import suffix_of
from augviz.data.index import Index
from augviz.data.layouts import LAYOUTS
from augviz.data.tree import ANNOTATIONS, ARRAYS, Tree
from augviz.errors import DataError, and_more


class Found(NamedTuple):
    layout: str
    contents: Index
    skipped: dict[str, str]


def recognise(tree: Tree, title: str, layout: str | None) -> Found:
    """The first layout that gives any image, of all or of those that were asked for."""
    names = list(LAYOUTS)
    if layout or tree.chosen:
        suffix = tree.chosen.suffix if tree.chosen else ""
        names = [layout] if layout else [n for n in names if suffix in LAYOUTS[n].suffixes]
    faults: dict[str, str] = {}
    notices: list[str] = []
    for name in names:
        attempt = copy(tree)
        attempt.skipped, index = dict(tree.skipped), None
        with attempt.skipping():
            index = LAYOUTS[name].read(attempt)
        if index and index.photos:
            index.notices[:0] = notices + _left_out(attempt, index)
            if name in ("classes", "flat") and not layout:
                index.notices += _unused(tree, faults)
            unread = {key: reason for key, reason in faults.items() if _is_annotation(key)}
            return Found(name, index, unread | attempt.skipped)
        faults |= attempt.skipped
        if lost := [
            key for key in attempt.skipped.keys() - tree.skipped if not _is_annotation(key)
        ]:
            notices.append(
                f"It also looks like {LAYOUTS[name].title}, but none of those images is usable. "
                f"{min(lost)}: {attempt.skipped[min(lost)]}."
            )
    raise DataError(_refusal(tree, title, names, faults))


def _is_annotation(name: str) -> bool:
    return suffix_of(name) in ANNOTATIONS | ARRAYS


def _unused(tree: Tree, faults: dict[str, str]) -> list[str]:
    files = tree.beside(".xml", ".json", ".csv", *sorted(ARRAYS))
    if not (names := [file.name for file in files if file.name not in faults]):
        return []
    unread = and_more(names[0], len(names))
    return [f"{unread}: not read, as no layout of labels for these images was recognised."]


def _left_out(tree: Tree, index: Index) -> list[str]:
    if index.has_masks or index.has_flow or len(index.photos) >= len(tree.pictures):
        return []
    count = len(
        {file.name for file in tree.pictures} - {p.name for p in index.photos} - set(tree.skipped)
    )
    return [f"Images left out, as no usable annotation names them: {count:,}."] if count else []


def _refusal(tree: Tree, title: str, names: list[str], faults: dict[str, str]) -> str:
    advice = ""
    if tree.chosen and tree.chosen.suffix in ANNOTATIONS:
        advice = (
            " If the images lie elsewhere, name their folder with --images (in Python, images=)."
        )
    if tree.chosen and tree.chosen.suffix in (".yaml", ".yml"):
        advice = (
            " If they lie elsewhere, --images (images=) names the folder that holds both kinds."
        )
    if tree.chosen and tree.chosen.name in faults:
        return f"Cannot read {tree.chosen.name}: {faults[tree.chosen.name]}."
    if faults:
        causes = "".join(f" {name}: {reason}." for name, reason in list(faults.items())[:3])
        return f"No image in {title} can be read.{causes}{advice}"
    if len(names) == len(LAYOUTS) or not names:
        return f"There are no images in {title}."
    needs = "; ".join(f"{LAYOUTS[name].title} needs {LAYOUTS[name].needs}" for name in names)
    return f"Cannot read {title}: {needs}.{advice}"
