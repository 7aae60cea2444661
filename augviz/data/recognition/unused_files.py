"""Give a reason for each file that was not used, and offer other layouts that would use it."""

import re
from contextlib import suppress
from itertools import islice

from augviz.data.decoding.images import SUFFIXES
from augviz.data.layouts import LAYOUTS
from augviz.data.metadata.index import Index, spread
from augviz.data.scanning.listing import ANNOTATIONS, BUNDLES, kind_of
from augviz.data.scanning.tree import FileTree
from augviz.data.storage.files import File
from augviz.errors import DataError

_SPEAKS_OF_IMAGES = re.compile(rb'\.(jpe?g|png|tiff?|bmp|webp)\b|"(x_?min|bbox|points)"', re.I)
_OF_LABELS = (ANNOTATIONS - {".txt", ".yaml", ".yml", ".names", ".labels"}) | BUNDLES
_UNLABELLED = ("classes", "flat")
_MOST_OPENED, _MOST_TRIED, _MOST_TRIED_BYTES = 200, 20, 20 * 10**6


def explain_unused_files(tree: FileTree, layout: str, index: Index) -> None:
    log = tree.log
    used = {photo.name for photo in index.photos} | log.taken
    used |= {file.name for photo in index.photos for file in photo.motion or ()}
    for each in (tree.masks, *tree.other_masks):
        reason = (
            "the masks come from elsewhere" if index.has_masks else "the outlines are used instead"
        )
        if each is tree.masks and index.has_masks:
            reason = "its photo is left out"
        spare = [mask for mask in each.of.values() if mask.name not in used]
        log.leave_out(spare, f"it is a mask of {each.name}, and {reason}", are_labels=True)
    known = (used, log.skipped, log.left_out)
    rest = [file for file in tree.files if not any(file.name in names for names in known)]
    label_files = [file for file in rest if kind_of(file.name) in ANNOTATIONS | BUNDLES]
    pictures = [file for file in rest if file.suffix in SUFFIXES]
    log.leave_out(rest, "it is neither an image nor labels that augviz reads")
    log.leave_out(pictures, "no usable annotation names it")
    if pictures and not tree.chosen and not index.has_flow:
        index.notices.append(
            f"Images left out, as no usable annotation names them: {len(pictures):,}."
        )
    if tree.chosen:
        log.leave_out(label_files, f"{tree.chosen.name} was asked for")
        return
    labels = _likely_labels(tree, label_files, layout)
    others = _other_layouts(tree, layout, labels)
    reason = "it does not hold labels for these images in a known layout"
    if others:
        reason = f"the dataset is read as {LAYOUTS[layout].title}"
    log.leave_out(labels, reason, are_labels=True)
    if tree.masks.of and not index.has_masks:
        others.append("masks")
    log.choose("layout", [layout, *others], is_sure=not others)


def _likely_labels(tree: FileTree, label_files: list[File], layout: str) -> list[File]:
    """Return the unused files that probably hold labels.

    If the dataset already has labels, a file counts only if it is named after an image, mentions
    images or boxes, or is a container such as Parquet.
    """
    beside = [file for file in label_files if tree.has_stem(file.stem)]
    others = [file for file in label_files if not tree.has_stem(file.stem)]
    opened = {file.name for file in islice(others, _MOST_OPENED)}

    def counts(file: File) -> bool:
        kind = kind_of(file.name)
        if kind in BUNDLES or (kind in _OF_LABELS and layout in _UNLABELLED):
            return True
        return file.name in opened and bool(_SPEAKS_OF_IMAGES.search(file.head(2**16)))

    return beside + list(filter(counts, others))


def _other_layouts(tree: FileTree, layout: str, labels: list[File]) -> list[str]:
    found = []
    for name, other in LAYOUTS.items():
        own = [f for f in labels if kind_of(f.name) in other.kinds and f.size < _MOST_TRIED_BYTES]
        if own and name not in (layout, "masks"):
            with suppress(DataError):
                index = other.read(tree.restricted_to(spread(own, _MOST_TRIED)))
                found += [name] if index and index.photos else []
    return found
