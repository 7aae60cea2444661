"""Find the layout of a dataset's files by trying each reader in turn."""

import re
from typing import NamedTuple

from augviz.data.annotations.units import are_in_fractions
from augviz.data.layouts import LAYOUTS, paired
from augviz.data.layouts.names import stated_mask_folder
from augviz.data.metadata.index import Index
from augviz.data.metadata.numbering import Numbering
from augviz.data.metadata.reading_log import ReadingLog
from augviz.data.options import Options
from augviz.data.recognition import unused_files
from augviz.data.recognition.mask_sets import set_masks_apart
from augviz.data.scanning.listing import ANNOTATIONS, BUNDLES, kind_of
from augviz.data.scanning.split_lists import assign_splits
from augviz.data.scanning.tree import FileTree
from augviz.errors import DataError, unknown

_WITHOUT_MASKS = ("flow", "classes", "flat")
"""If the user asks for one of these layouts, no image is treated as a mask."""


class Found(NamedTuple):
    """The layout that was recognised, with its index and its log."""

    layout: str
    contents: Index
    log: ReadingLog


def recognise(
    given: FileTree, title: str, options: Options, numbering: Numbering | None = None
) -> Found:
    """Read the files with the first layout that yields an image, or with the one asked for."""
    if given.stated:
        return Found("flat", given.stated, given.with_new_log(options).log)
    names, faults, lost = _layouts_to_try(given, options.layout), dict[str, str](), list[str]()
    plain, with_masks_apart = given.with_new_log(options), None
    plain.log.numbering = numbering or Numbering()
    for name in names:
        if name != "flow" and not with_masks_apart:
            with_masks_apart = plain.with_new_log()
            if options.layout not in _WITHOUT_MASKS:
                set_masks_apart(with_masks_apart, stated_mask_folder(plain.with_new_log()))
        tree, index = (with_masks_apart or plain).with_new_log(), None
        with tree.log.skipping():
            index = LAYOUTS[name].read(tree)
        skipped = tree.log.skipped
        if index and index.photos:
            if "masks" in names and name != "masks" and _masks_tell_more(tree, name, index):
                continue
            if name == "jsonl" and "classes" in names and _has_only_folders(tree, index):
                continue
            index.notices[:0] = lost
            for key, reason in faults.items():
                if _is_annotation(key) and key not in tree.log.taken:
                    skipped.setdefault(key, reason)
            return _completed(tree, name, index)
        faults |= skipped
        new = skipped.keys() - given.log.skipped
        if missing := [key for key in new if not _is_annotation(key)]:
            lost.append(
                f"It also looks like {LAYOUTS[name].title}, but none of those images is usable. "
                f"{min(missing)}: {skipped[min(missing)]}."
            )
    raise DataError(_failure_message(given, title, names, faults))


def _layouts_to_try(tree: FileTree, layout: str | None) -> list[str]:
    if layout and layout not in LAYOUTS:
        raise DataError(f"There is an {unknown('layout', layout, LAYOUTS)}")
    if layout or not tree.chosen:
        return [layout] if layout else list(LAYOUTS)
    return [name for name in LAYOUTS if kind_of(tree.chosen.name) in LAYOUTS[name].kinds]


def _masks_tell_more(tree: FileTree, layout: str, index: Index) -> bool:
    """Whether the masks are better labels than what this layout found.

    They are if they cover more images than its boxes do, or if it only found a table of metadata.
    """
    is_of_facts = layout == "csv" and not index.has_boxes
    is_masked = index.has_masks or (index.has_outlines and not tree.log.options.masks)
    return not is_masked and len(tree.masks.of) > (0 if is_of_facts else len(index.photos))


def _has_only_folders(tree: FileTree, index: Index) -> bool:
    """Whether nothing labels the images but the folders that they lie in."""
    is_bare = not (index.class_names or index.has_boxes or index.has_masks or tree.chosen)
    return is_bare and bool(LAYOUTS["classes"].read(tree.with_new_log()))


def _completed(tree: FileTree, layout: str, index: Index) -> Found:
    log = tree.log
    index.in_fractions = are_in_fractions(index.photos)
    if index.in_fractions:
        index.notices.append("The coordinates run from 0 to 1, so they are read as fractions.")
    if crowded := sum(photo.has_crowds for photo in index.photos):
        index.notices.append(f"Crowds are not trained on. Images that have some: {crowded:,}.")
    if not index.has_masks and (log.options.masks or not index.has_outlines):
        paired.add_masks(tree, index)
    if log.numbering.is_shared:
        index.notices.append("Its labels are numbered together with those of the other splits.")
    assign_splits(tree, index)
    unused_files.explain_unused_files(tree, layout, index)
    log.require_options_used()
    return Found(layout, index, log)


def _is_annotation(name: str) -> bool:
    return kind_of(re.split(", (?:line|task) ", name)[0]) in ANNOTATIONS | BUNDLES


def _failure_message(tree: FileTree, title: str, names: list[str], faults: dict[str, str]) -> str:
    advice = ""
    if tree.chosen and tree.chosen.suffix in ANNOTATIONS:
        advice = (
            " If the images lie elsewhere, name their folder with --images (in Python, images=)."
        )
    if tree.chosen and tree.chosen.suffix in (".yaml", ".yml"):
        advice = (
            " If they lie elsewhere, --images (images=) names the folder with images and labels."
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
