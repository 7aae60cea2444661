"""Record which images a dataset reads, and substitute another picture for one of them."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache, wraps
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import ExifTags, Image
from wrapt import ObjectProxy

from augviz.data.decoding.images import SUFFIXES
from augviz.data.metadata.conventions import says_mask
from augviz.data.storage.files import suffix_of
from augviz.interop.introspection.patching import Patch, patched
from augviz.interop.introspection.pictures import NoPicture, as_rgb, is_picture, like, values_of
from augviz.interop.introspection.reachable import Reached
from augviz.runtime.users_code import is_users

_TF_DECODERS = ("decode_image", "decode_jpeg", "decode_png", "decode_bmp", "decode_webp")
_DECODERS = {
    "PIL.Image": ("open",),
    "cv2": ("imread", "imdecode"),
    "tifffile": ("imread",),
    "numpy": ("load",),
    "torchvision.io": ("read_image", "decode_image", "decode_jpeg", "decode_png"),
    "tensorflow.io": (*_TF_DECODERS, "read_file"),
    "tensorflow.image": _TF_DECODERS,
}
_ANNOTATIONS = (".json", ".jsonl", ".xml", ".csv", ".tsv", ".txt", ".yaml", ".yml")
_OPENCV_RGB = 256
_MOST_NOTED = 2000

opened: dict[str, None] = {}
"""The annotation files that the user's code has opened, as an ordered set."""
_last_image = [""]


class Read(NamedTuple):
    """One image that a dataset read."""

    path: str
    """The file's path. It is empty for an image that was in memory."""
    channels: int
    is_rgb: bool
    """True if the image came from a decoder, so that its channel order is known."""
    values: np.ndarray | None = None
    """The decoded [H, W, C] array. This and `picture` are only kept on request."""
    picture: np.ndarray | None = None
    is_as_stored: bool = False
    """True if augviz would decode the file to the same picture."""

    @property
    def kind(self) -> tuple[bool, bool]:
        """A sort key that puts photos before masks."""
        return says_mask(" ".join(Path(self.path).parts[-2:])), self.channels == 1


class ReadLog:
    """The images that were read for one sample. A file that is opened twice counts once."""

    def __init__(self, keeps_pixels: bool, place: int = -1, picture: Any = None) -> None:
        """If `picture` is given, it replaces the image of read number `place`."""
        self.reads: list[Read] = []
        self.after_first: Callable[[], object] = lambda: None
        self._keeps_pixels, self._place, self._picture = keeps_pixels, place, picture
        self._is_paused, self._lent = False, list[tuple[Any, Any]]()

    @contextmanager
    def watching(self, reached: Iterable[Reached]) -> Iterator[None]:
        """Record reads in this block. `reached` is the result of `worth_watching`."""
        note_opened_files()
        patches: list[Patch] = [
            (holder, name, self._watched(getattr(holder, name), home, name))
            for home, holder, name in _decoders()
        ]
        by_original = {id(getattr(holder, name)): new for holder, name, new in patches}
        for _, value, holder, key in reached:
            if id(value) in by_original:
                patches.append((holder, key, by_original[id(value)]))
            elif holder.get(key) is value:
                patches.append((holder, key, self._as_watched_images(value)))
        with patched(*patches):
            yield

    @contextmanager
    def paused(self) -> Iterator[None]:
        was_paused, self._is_paused = self._is_paused, True
        try:
            yield
        finally:
            self._is_paused = was_paused

    def stored(self, image: Any, is_rgb: bool = False) -> Any:
        """Record the read of an image in memory, and return a copy that is safe to change."""
        if self._is_paused or not is_picture(image):
            return image
        lent = self._passed(image, "", is_rgb or isinstance(image, Image.Image))
        if lent is image and (isinstance(image, np.ndarray) or hasattr(image, "clone")):
            lent = np.array(image) if isinstance(image, np.ndarray) else image.clone()
            self._lent.append((image, lent))
        return lent

    @property
    def has_altered_memory(self) -> bool:
        """Whether the user's code changed, in place, an image that its dataset keeps in memory."""
        return any(not np.array_equal(own, lent, equal_nan=True) for own, lent in self._lent)

    def _watched(self, decode: Callable[..., Any], home: str, name: str) -> Callable[..., Any]:
        @wraps(decode)
        def watched(*arguments: Any, **keywords: Any) -> Any:
            given = [*arguments, *keywords.values(), None]
            if path := _path_in(given[0], name):
                _last_image[0] = path
            with self.paused():
                image = decode(*arguments, **keywords)
            if self._is_paused or not is_picture(image):
                return image
            flags = given[1] if isinstance(given[1], int) else 0
            is_bgr = home == "cv2" and not (flags > 0 and flags & _OPENCV_RGB)
            path, _last_image[0] = _last_image[0], ""
            return self._passed(image, path, home != "numpy", is_bgr)

        return watched

    def _passed(self, image: Any, path: str, is_rgb: bool, is_bgr: bool = False) -> Any:
        is_pil = isinstance(image, Image.Image)
        try:
            channels = len(image.getbands()) if is_pil else values_of(image).shape[2]
        except NoPicture:
            return image
        read = Read(path, channels, is_rgb)
        if self._keeps_pixels:
            values = np.atleast_3d(np.asarray(image)) if is_pil else values_of(image).copy()
            values = values[..., ::-1] if is_bgr else values
            picture = as_rgb(values_of(image) if is_pil else values)
            is_upright = not is_pil or image.getexif().get(ExifTags.Base.Orientation, 1) == 1
            is_plain = values.dtype == np.uint8 and channels in (1, 3) and is_upright
            read = read._replace(values=values, picture=picture, is_as_stored=is_plain and is_rgb)
        if not (path and any(each.path == path for each in self.reads)):
            self.reads.append(read)
            if len(self.reads) == 1:
                self.after_first()
        own = self.reads[self._place] if 0 <= self._place < len(self.reads) else None
        if self._picture is None or not (own is read or (own and path and own.path == path)):
            return image
        return like(image, self._picture[..., ::-1] if is_bgr else self._picture)

    def _as_watched_images(self, images: Any) -> Any:
        if type(images) is tuple:  # as in TensorDataset
            return tuple(
                self._as_watched_images(each) if _holds_images(each) else each for each in images
            )
        reading = self

        class WatchedImages(ObjectProxy):  # type: ignore[type-arg]
            def __getitem__(self, index: Any) -> Any:
                found = self.__wrapped__[index]
                if isinstance(index, int | np.integer) or getattr(index, "ndim", 1) == 0:
                    return reading.stored(found)
                if np.ndim(found[:1]) < 3 or not len(found):
                    return found
                first = reading.stored(found[0])
                found = found.clone() if hasattr(found, "clone") else found.copy()
                found[0] = first
                return found

            def __array__(self, *_: Any, **__: Any) -> np.ndarray:
                return np.asarray(self.__wrapped__)

        return WatchedImages(images)


def worth_watching(reached: Iterable[Reached]) -> list[Reached]:
    """Keep the objects that must be patched: arrays of images, and decoders imported by name."""
    decoders = {id(getattr(holder, name)) for _, holder, name in _decoders()}

    def is_wanted(value: Any) -> bool:
        parts = value if type(value) is tuple else [value]
        return id(value) in decoders or any(map(_holds_images, parts))

    return [each for each in reached if each.holder is not None and is_wanted(each.value)]


@cache
def note_opened_files() -> None:
    """Start recording opened files. An audit hook cannot be removed, so this one does little."""

    def on_event(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and isinstance(arguments[0], str | os.PathLike):
            suffix = suffix_of(path := os.path.abspath(os.fsdecode(arguments[0])))  # noqa: PTH100
            if suffix in SUFFIXES:
                _last_image[0] = path
            elif suffix in _ANNOTATIONS and len(opened) < _MOST_NOTED and is_users(path):
                opened[path] = None

    sys.addaudithook(on_event)


def _decoders() -> Iterator[tuple[str, Any, str]]:
    for home, names in _DECODERS.items():
        library, _, part = home.partition(".")
        holder = sys.modules.get(library)
        holder = getattr(holder, part, None) if part else holder
        yield from ((home, holder, name) for name in names if hasattr(holder, name))


def _path_in(argument: Any, decoder: str) -> str:
    if decoder == "read_file":
        argument = os.fsdecode(argument.numpy() if hasattr(argument, "numpy") else argument)
    return os.path.abspath(argument) if isinstance(argument, str | os.PathLike) else ""  # noqa: PTH100


def _holds_images(value: Any) -> bool:
    """Whether a value is an array or a list with an image in each row."""
    kind = type(value)
    is_array = issubclass(kind, np.ndarray) or kind.__name__ == "Tensor"
    if is_array and (value.ndim not in (3, 4) or (value.ndim == 3 and len(value) == 3)):
        return False
    return (is_array or kind is list) and len(value) > 1 and is_picture(value[0])
