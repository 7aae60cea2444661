"""Read images paired with masks, as in images/ and masks/, or as a.jpg and a_mask.png."""

from collections.abc import Callable, Mapping
from functools import partial

import numpy as np

from augviz.data.annotations.masks import IGNORED, MaskEncoding, infer_encoding
from augviz.data.decoding.images import read_header
from augviz.data.layouts.names import Names, label_mapping, read_names
from augviz.data.layouts.yaml_splits import stated_splits
from augviz.data.metadata.conventions import split_of
from augviz.data.metadata.index import Index, ParsedLabels, Photo
from augviz.data.scanning.tree import FileTree
from augviz.data.storage.files import File

_DEFECT_FREE = ("good", "normal", "ok")
"""Anomaly datasets have no masks for the images in folders with these names."""


def read(tree: FileTree) -> Index | None:
    if not tree.masks.of:
        return None
    index = Index([])
    splits = stated_splits(tree, read_names(tree).settings, index)
    for file in tree.pictures:
        photo = Photo(file.name, file, "", splits.get(file.name) or split_of(file))
        if file.name in tree.masks.of:
            index.photos.append(photo)
        elif file.folder.lower().rpartition("/")[2] in _DEFECT_FREE:
            index.photos.append(photo._replace(parse_labels=partial(_blank, file)))
        else:
            tree.log.skipped[file.name] = "it has no mask"
    add_masks(tree, index)
    return index


def add_masks(
    tree: FileTree,
    index: Index,
    masks: Mapping[str, File] | None = None,
    names: Names | None = None,
) -> None:
    """Attach masks to the index's photos.

    `masks` maps a photo's name to its mask file. It defaults to the masks found in the tree.
    """
    masks = tree.masks.of if masks is None else masks
    if not (used := [masks[photo.name] for photo in index.photos if photo.name in masks]):
        return
    names = names or read_names(tree)
    code = encoding_for(tree, index, used, names)
    if index.class_names:
        index.mask_names = [] if names.classes == index.class_names else names.classes
    else:
        index.class_names = names.classes
    is_sole = not index.has_boxes
    if bare := sum(p.name not in masks and not (is_sole and p.parse_labels) for p in index.photos):
        index.notices.append(f"Images without a mask get one that is all {IGNORED}: {bare:,}.")
    index.photos = [
        p._replace(parse_labels=partial(_parse_labels, p.parse_labels, masks[p.name], code))
        if p.name in masks
        else p
        for p in index.photos
    ]


def encoding_for(tree: FileTree, index: Index, masks: list[File], names: Names) -> MaskEncoding:
    """Log these masks as used, and return their encoding."""
    index.has_masks = True
    tree.log.take(*masks)
    tree.log.masks += [mask.name for mask in masks]
    if mapping := label_mapping(names.settings):
        return MaskEncoding(mapping=mapping)
    code, notice = infer_encoding(masks, names.colours, len(names.classes), tree.log)
    index.notices += [notice] if notice else []
    return code


def _parse_labels(
    others: Callable[[], ParsedLabels] | None, mask: File, code: MaskEncoding
) -> ParsedLabels:
    return (others() if others else ParsedLabels())._replace(mask=code.read(mask))


def _blank(picture: File) -> ParsedLabels:
    return ParsedLabels(mask=np.zeros(read_header(picture).size, np.uint8))
