"""Images beside masks: in folders such as images/ and masks/, or as a.jpg and a_mask.png."""

import re
from functools import partial

from augviz.data.files import File
from augviz.data.index import Index, Marks, Photo
from augviz.data.layouts.conventions import split_of, without_roles
from augviz.data.layouts.names import read_names
from augviz.data.masks import MaskCode, work_out_code
from augviz.data.tree import Tree

_MASK_WORDS = r"masks?|labels?|annotations?|anns?|gt|gtfine|ground.?truths?|segs?|segmentations?"
_MASK_FOLDER = re.compile(rf"(?<![a-z])(?:{_MASK_WORDS}|trimaps?|targets?)(?![a-z])")
_MASK_ENDING = re.compile(rf"[ _.-](?:{_MASK_WORDS}|gtfine_labelids)$")
_IMAGE_ENDING = re.compile(r"[ _.-](?:image|img|rgb|sat|leftimg8bit)$")


def read(tree: Tree) -> Index | None:
    folders = {folder for folder in tree.folders if _MASK_FOLDER.search(folder.lower())}
    is_mask = {f.name for f in tree.pictures if f.folder in folders or _ending(f, _MASK_ENDING)}
    files = [file for file in tree.pictures if file.name in is_mask] + tree.other_pictures
    if not files:
        return None
    masks = {_key(file, _MASK_ENDING): file for file in files}
    pictures = [file for file in tree.pictures if file.name not in is_mask]
    pairs = [(file, _mask_of(file, masks)) for file in pictures]
    found = [mask for _, mask in pairs if mask]
    if 5 * len(found) < len(masks):  # a class may well be called "mask"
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


def _ending(file: File, pattern: re.Pattern[str]) -> str:
    found = pattern.search(file.name.rpartition(".")[0][-20:].lower())
    return found[0] if found else ""


def _key(file: File, ending: re.Pattern[str]) -> tuple[str, str]:
    return without_roles(file.folder), file.stem.lower().removesuffix(_ending(file, ending))


def _mask_of(picture: File, masks: dict[tuple[str, str], File]) -> File | None:
    folder, stem = _key(picture, _IMAGE_ENDING)
    stems = picture.stem.lower(), stem, picture.base.lower(), f"{stem}_l"
    return next((masks[folder, each] for each in stems if (folder, each) in masks), None)


def _marks(mask: File, code: MaskCode) -> Marks:
    return Marks(mask=code.read(mask))
