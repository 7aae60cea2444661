"""Images beside masks: in folders such as images/ and masks/, or as a.jpg and a_mask.png."""

import re
from functools import partial

from augviz.data.files import File
from augviz.data.index import Index, Marks, Photo
from augviz.data.layouts.conventions import MASK_WORDS, holds_masks, split_of, without_roles
from augviz.data.layouts.names import read_names
from augviz.data.masks import MaskCode, work_out_code
from augviz.data.tree import Tree

_MASK_AFFIX = re.compile(rf"[ _.-](?:{MASK_WORDS}|gtfine_labelids)$|^(?:{MASK_WORDS})[ _.-](?=\d)")
_IMAGE_AFFIX = re.compile(r"[ _.-](?:image|img|rgb|sat|leftimg8bit)$|^(?:image|img)[ _.-]")
_ANY_FOLDER = "*"


def read(tree: Tree) -> Index | None:
    masks = {
        (without_roles(file.folder), _MASK_AFFIX.sub("", file.stem.lower())): file
        for file in tree.other_pictures
    }
    pictures = []
    for file in tree.pictures:
        stem, affixes = _MASK_AFFIX.subn("", file.stem.lower())
        if affixes or holds_masks(file.folder):
            masks[without_roles(file.folder), stem] = file
            if affixes and holds_masks(file.folder):
                masks[_ANY_FOLDER, stem] = file
        else:
            pictures.append(file)
    if not masks:
        return None
    pairs = [(file, _mask_of(file, masks)) for file in pictures]
    found = [mask for _, mask in pairs if mask]
    if 5 * len(found) < len({mask.name for mask in masks.values()}):  # a class called "mask"
        return None
    names = read_names(tree)
    code, notice = work_out_code(found, names.colours)
    photos = []
    for file, mask in pairs:
        if mask:
            photos.append(
                Photo(file.name, file, "", split_of(file), (), partial(_marks, mask, code))
            )
        else:
            tree.skipped[file.name] = "it has no mask"
    return Index(photos, names.classes, has_masks=True, notices=[notice] if notice else [])


def _mask_of(picture: File, masks: dict[tuple[str, str], File]) -> File | None:
    stem, folder = picture.stem.lower(), without_roles(picture.folder)
    stems = stem, _IMAGE_AFFIX.sub("", stem), picture.base.lower(), f"{stem}_l"
    keys = [(folder, each) for each in stems]
    # A name that is more than a number is not likely to stand for another image elsewhere.
    keys += [] if stem.isdecimal() else [(_ANY_FOLDER, stem)]
    return next((masks[key] for key in keys if key in masks), None)


def _marks(mask: File, code: MaskCode) -> Marks:
    return Marks(mask=code.read(mask))
