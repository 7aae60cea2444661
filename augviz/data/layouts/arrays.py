"""Read NumPy files. An array holds one image or a batch, and others may hold labels or masks."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from numpy.lib import format as npy

from augviz.data.decoding.images import MAX_PIXELS
from augviz.data.layouts.names import distinct, numbered, read_names
from augviz.data.metadata.conventions import split_named, split_within, without_roles
from augviz.data.metadata.index import MAX_CLASSES, ArrayRow, Index, ParsedLabels, Photo
from augviz.data.metadata.numbering import MaskValues, Numbering
from augviz.data.progress import track
from augviz.data.scanning import archives
from augviz.data.scanning.tree import FileTree
from augviz.data.storage.files import File, UnreadableError, describe
from augviz.text import composed

MAX_LOADED_BYTES = 4 * 10**9
"""The limit for all arrays together. A .npy file on disk is memory-mapped and does not count."""
_MOST_MAPPED = 100  # each mapping holds a file open
_CHANNELS, _MOST_BANDS = (1, 3, 4), 16
_READINGS = ("tones", "indices")
_TARGETS = re.compile(r"(?<![a-z])(y|labels?|targets?|masks?)(?![a-z])", re.IGNORECASE)
_ROLES = re.compile(r"(?<![a-z])(x|images?|imgs?|data|inputs?|arr_\d)(?![a-z])", re.IGNORECASE)
_IDS = re.compile(
    r"(?<![a-z])(ids?|index|indices|idx|names|filenames|paths)(\.npy)?$", re.IGNORECASE
)


def read(tree: FileTree) -> Index | None:
    arrays = dict(_arrays(tree))
    targets = {
        name: array
        for name, array in arrays.items()
        if _TARGETS.search(name) or (array.ndim < 3 and (":" in name or array.ndim < 2))
    }
    batches = {name: array for name, array in arrays.items() if name not in targets}
    batches = batches or {name: array for name, array in targets.items() if array.ndim > 1}
    index, masks = Index([]), list[np.ndarray]()
    by_rest = defaultdict(list)
    for name, array in sorted(targets.items(), key=lambda item: not _TARGETS.search(item[0])):
        if name not in batches and not _IDS.search(name):
            by_rest[_without_role(name)].append(array)
    for name, array in batches.items():
        with tree.log.skipping():
            only = (
                [each for group in by_rest.values() for each in group] if len(batches) == 1 else []
            )
            batch = _as_batch(name, array, len(batches) > 1 and ":" not in name)
            masks += _add(index, name, batch, by_rest.get(_without_role(name), only))
    if (
        _are_black_and_white(masks, tree.log.numbering)
        and tree.log.choose("mask_values", _READINGS, True) == "tones"
    ):
        index.notices.append("The masks are black and white: white is class 1.")
        index.photos = [
            p._replace(parse_labels=p.parse_labels and partial(_binary, p.parse_labels))
            for p in index.photos
        ]
    labels = {photo.class_name for photo in index.photos} - {""}
    if all(label.isdecimal() for label in labels):
        count = 1 + max(map(int, labels), default=-1)
        names = distinct(numbered(read_names(tree).classes if labels else [], count))
        index.class_names = names
        index.photos = [
            p._replace(class_name=p.class_name and names[int(p.class_name)]) for p in index.photos
        ]
    else:
        index.class_names = tree.log.numbering.of("classes", sorted(labels))
    return index if index.photos else None


def _without_role(name: str) -> str:
    """Return what x_train and y_train, or images/7.npy and masks/7.npy, have in common."""
    return re.sub(r"[\W_]+", " ", _ROLES.sub("", _TARGETS.sub("", composed(name)))).strip().lower()


def _arrays(tree: FileTree) -> Iterator[tuple[str, np.ndarray]]:
    files = [tree.chosen] if tree.chosen else tree.files_of_kind(".npy", ".npz")
    room = MAX_LOADED_BYTES
    for number, file in enumerate(track(files, "Reading arrays", len(files))):
        with tree.log.skipping():
            for member in archives.entries(file)[0] if file.suffix == ".npz" else [file]:
                name = file.name if member is file else f"{file.name}:{member.stem}"
                with tree.log.skipping():
                    is_mapped = isinstance(member.place, str) and number < _MOST_MAPPED
                    array = _load(name, member, is_mapped, room)
                    room -= 0 if is_mapped else array.nbytes
                    tree.log.take(file)
                    yield name, array


def _load(name: str, file: File, is_mapped: bool, room: int) -> np.ndarray:
    try:
        with file.open() as stream:
            is_first_version = npy.read_magic(stream) == (1, 0)
            read_header = (
                npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
            )
            shape, _, dtype = read_header(stream)
            if dtype.hasobject:
                raise UnreadableError(name, "it holds pickled objects, which are never loaded")
            if is_mapped:
                return np.asarray(np.load(str(file.place), mmap_mode="r"))
            if math.prod(shape) * dtype.itemsize > room:
                limit = f"{MAX_LOADED_BYTES // 10**9} GB"
                raise UnreadableError(
                    name, f"at most {limit} of arrays can be loaded. Save it as one .npy file"
                )
            stream.seek(0)
            return npy.read_array(stream)
    except Exception as error:
        raise UnreadableError(name, describe(error)) from None


def _as_batch(name: str, array: np.ndarray, is_of_many: bool) -> np.ndarray:
    """Return an array as [N, H, W, C]. Its channels may be first, last or absent.

    A shape such as [5, H, W] is ambiguous. It is one image of five bands if the dataset has many
    such files (`is_of_many`), and otherwise five grey images.
    """
    shape = array.shape
    is_one = array.ndim == 3 and (_are_bands(shape[2], shape[:2]) or shape[0] == 3)
    if (
        array.ndim == 2
        or is_one
        or (array.ndim == 3 and is_of_many and _are_bands(shape[0], shape[1:]))
    ):
        array = array[None]
    array = array[..., None] if array.ndim == 3 else array
    if array.ndim == 4 and array.shape[3] not in _CHANNELS and array.shape[1] < array.shape[3]:
        is_first = _are_bands(array.shape[1], array.shape[2:])
        array = array.transpose(0, 2, 3, 1) if is_first else array
    if array.ndim != 4 or array.dtype.kind not in "buif" or not array.size:
        raise UnreadableError(
            name, f"{array.dtype} of shape {shape} is not an image or a batch of images"
        )
    if array.shape[1] * array.shape[2] > MAX_PIXELS:
        raise UnreadableError(name, f"its images have more than {MAX_PIXELS // 10**6} megapixels")
    return array


def _are_bands(count: int, sides: tuple[int, ...]) -> bool:
    return count in _CHANNELS or (count <= _MOST_BANDS and 2 * count <= min(sides))


def _add(
    index: Index, name: str, images: np.ndarray, targets: list[np.ndarray]
) -> list[np.ndarray]:
    """Add a batch of images to the index. Return a list that holds their array of masks, if any."""
    split, pixels = split_within(name), images.shape[:3]
    fitting = [
        array[None] if array.shape[:2] == pixels[1:] and len(images) == 1 else array
        for array in targets
    ]
    masks = next((array for array in fitting if array.shape[:3] == pixels and array.ndim < 5), None)
    by_row = (_labels(array) for array in fitting if array.shape[:1] == pixels[:1])
    folder = name.rpartition("/")[0].rpartition("/")[2]
    is_class = without_roles(folder) and not split_named(folder) and masks is None
    labels = next(filter(None, by_row), [folder if is_class else ""] * len(images))
    index.has_masks |= masks is not None
    for number, label in enumerate(labels):
        parse_labels = None if masks is None else partial(_parse_labels, masks, number)
        own_name = name if len(images) == 1 else f"{name}[{number}]"
        index.photos.append(
            Photo(own_name, ArrayRow(images, number), composed(label), split, (), parse_labels)
        )
    return [] if masks is None else [masks]


def _are_black_and_white(arrays: list[np.ndarray], numbering: Numbering) -> bool:
    """Whether all masks hold only 0 and 255. Read as a class index, 255 would mean "no label"."""
    has_white = False
    for mask in (mask for array in arrays for mask in array):
        is_white = mask == 255
        if np.atleast_3d(mask).shape[2] > 1 or not (is_white | (mask == 0)).all():
            numbering.masks = MaskValues(Counter(np.unique(mask).tolist()))
            return False
        has_white |= bool(is_white.any())
    return has_white and numbering.masks_of_all().greys.keys() <= {0, 255}


def _binary(parse_labels: Callable[[], ParsedLabels]) -> ParsedLabels:
    return ParsedLabels(mask=(np.asarray(parse_labels().mask) > 0).astype(np.uint8))


def _labels(array: np.ndarray) -> list[str]:
    """Return each image's label from class ids, names or one-hot rows, or [] for other arrays."""
    if array.ndim == 2 and array.dtype.kind in "buif":
        is_one_hot = array.shape[1] > 1 and np.allclose(array.sum(axis=1), 1)
        array = array.argmax(axis=1) if is_one_hot else array.squeeze()
    if array.ndim == 1 and array.dtype.kind == "U":
        return array.tolist()
    if array.ndim != 1 or array.dtype.kind not in "buif":
        return []
    is_id = (array >= -1) & (array < MAX_CLASSES) & (array % 1 == 0)
    return [str(n) * (n >= 0) for n in array.astype(int).tolist()] if is_id.all() else []


def _parse_labels(masks: np.ndarray, number: int) -> ParsedLabels:
    mask = np.atleast_3d(masks[number])
    mask = mask.argmax(axis=2) if mask.shape[2] > 1 else mask[..., 0]
    mask = np.rint(mask) if mask.dtype.kind == "f" else mask
    return ParsedLabels(mask=mask if mask.dtype == np.uint8 else mask.astype(np.int32))
