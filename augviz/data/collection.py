"""A set of images to preview, from a folder or an upload, decoded only when shown."""

import os
import threading
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, cached_property
from hashlib import sha256
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import numpy as np
from cachetools import LRUCache, cached

from augviz.bundled import SAMPLES
from augviz.data.images import SUFFIXES, UnreadableImageError, check_header, decode, fit_image
from augviz.errors import DataError
from augviz.sizes import Size

_CACHE_BYTES = 128 * 2**20
_DECODERS = ThreadPoolExecutor(min(4, os.cpu_count() or 1), "augviz-decode")


class Photo(NamedTuple):
    name: str
    """Its path within the collection."""
    source: Path | bytes

    @property
    def id(self) -> int:
        """48 bits of its name's hash, so that adding files changes no other file's draws."""
        return int.from_bytes(sha256(self.name.encode()).digest()[:6], "big")

    @property
    def class_name(self) -> str:
        return PurePosixPath(self.name).parent.name

    @property
    def label(self) -> str:
        """What a caption calls it."""
        return self.class_name or PurePosixPath(self.name).stem


class Collection:
    """Photos in order of name. One that proves unreadable moves to `skipped`, with its reason."""

    def __init__(self, title: str, photos: Iterable[Photo]) -> None:
        self.title = title
        self.photos = sorted(photos, key=lambda photo: photo.name)
        self.skipped: dict[str, str] = {}
        self._lock = threading.Lock()
        self._shuffled = cached(LRUCache(4), lock=threading.Lock())(self._shuffle)
        self._kept: LRUCache[object, np.ndarray] = LRUCache(
            _CACHE_BYTES, lambda image: image.nbytes
        )
        self._fitted = cached(self._kept, lock=threading.Lock())(_read_fitted)

    @property
    def class_names(self) -> list[str]:
        return sorted({photo.class_name for photo in self.photos} - {""})

    @cached_property
    def shared_size(self) -> Size | None:
        """The size of the images, if a few spread over the collection agree on one."""
        sizes = set()
        for photo in self.photos[:: len(self.photos) // 8 + 1]:
            try:
                sizes.add(Size(*decode(photo.source, photo.name).size[::-1]))
            except UnreadableImageError:
                continue
            if len(sizes) > 1:
                return None
        return sizes.pop() if sizes else None

    def shuffled(self, seed: int) -> list[Photo]:
        """The photos in an order that depends on the seed and their names alone."""
        if not self.photos:
            name, reason = next(iter(self.skipped.items()))
            raise DataError(f"No image in {self.title} can be read. {name}: {reason}.")
        return self._shuffled(seed, len(self.photos))

    def load(self, photos: Sequence[Photo], size: Size, fit: str, fill: int) -> np.ndarray | None:
        """The photos as one batch. None if one was unreadable, so that the caller picks again."""
        fitting = size, fit, fill if fit == "pad" else 0

        def load_one(photo: Photo) -> np.ndarray | None:
            try:
                return self._fitted(photo, *fitting)
            except UnreadableImageError as error:
                with self._lock:
                    self.skipped[photo.name] = error.reason
                    self.photos = [other for other in self.photos if other.name != photo.name]
                return None

        at_hand = all(self._fitted.cache_key(p, *fitting) in self._kept for p in photos)
        loaded = (map if at_hand else _DECODERS.map)(load_one, photos)
        images = [image for image in loaded if image is not None]
        return np.stack(images) if len(images) == len(photos) else None

    def _shuffle(self, seed: int, _count: int) -> list[Photo]:
        return sorted(self.photos, key=lambda p: sha256(f"{seed}/{p.name}".encode()).digest())


def _read_fitted(photo: Photo, size: Size, fit: str, fill: int) -> np.ndarray:
    return fit_image(decode(photo.source, photo.name), size, fit, fill)


def is_hidden(name: str) -> bool:
    """Whether a path is, or lies in, what a system or tool keeps beside people's files."""
    return any(part.startswith(".") or part == "__MACOSX" for part in PurePosixPath(name).parts)


@cache
def samples() -> Collection:
    return Collection("the built-in samples", open_path(SAMPLES).photos)


def open_path(path: Path | None) -> Collection:
    """An image or a folder of them, whose sub-folders are classes. None gives the samples."""
    if path is None:
        return samples()
    title = _printable(path.resolve().name)
    if not path.is_dir():
        check_header(path, str(path))
        return Collection(title, [Photo(title, path)])
    photos = []
    for folder, subfolders, files in os.walk(path, followlinks=True):
        here, inside = Path(folder), Path(folder).relative_to(path)
        leads_back = any(here.samefile(path / parent) for parent in inside.parents)
        subfolders[:] = [] if leads_back else [name for name in subfolders if not is_hidden(name)]
        for file in [] if leads_back else files:
            if Path(file).suffix.lower() in SUFFIXES and not is_hidden(file):
                photos.append(Photo(_printable((inside / file).as_posix()), here / file))
    if not photos:
        raise DataError(f"There are no images in {path}.")
    return Collection(title, photos)


def _printable(name: str) -> str:
    return os.fsencode(name).decode(errors="replace")
