"""Photos and their labels at the size of a preview, read in parallel and kept for a while."""

import threading
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar
from weakref import WeakKeyDictionary

import numpy as np
from cachetools import LRUCache

from augviz.data import images, masks
from augviz.data.collection import Collection, readers
from augviz.data.files import File, UnreadableError
from augviz.data.flow import Motion
from augviz.data.index import Photo
from augviz.data.labels import Labels
from augviz.sizes import Size, fit_mapping

T = TypeVar("T", bound=tuple[Any, ...])
_CACHE_BYTES = 128 * 2**20
_KEPT: WeakKeyDictionary[Collection, LRUCache[Hashable, Any]] = WeakKeyDictionary()
_LOCK = threading.Lock()


class Fitting(NamedTuple):
    size: Size
    fit: str = "crop"
    fill: int = 0


class Loaded(NamedTuple):
    images: np.ndarray
    is_exact: bool


def load_images(
    collection: Collection,
    photos: Sequence[Photo],
    fitting: Fitting,
    quick: bool = False,
) -> Loaded | None:
    """One batch, or None if a photo was unreadable, so that the caller picks again.

    With `quick`, a large JPEG that is not at hand in full is decoded at a reduced size.
    """
    fitting = _plain(fitting)

    def read(photo: Photo) -> Loaded:
        if isinstance(photo.source, File):
            value_range = collection.options.value_range
            return Loaded(*images.decode_fitted(photo.source, *fitting, value_range, quick))
        pixels = photo.source.images[photo.source.number]
        if pixels.dtype == np.uint8 and pixels.shape == (*fitting.size, 3):
            return Loaded(pixels, True)
        return Loaded(images.fit_image(collection.image(photo), *fitting), True)

    each = _through_cache(collection, photos, fitting, read, lambda kept: quick or kept.is_exact)
    if each is None:
        return None
    return Loaded(np.stack([one.images for one in each]), all(one.is_exact for one in each))


def load_labels(
    collection: Collection, photos: Sequence[Photo], fitting: Fitting, mask_fill: int | None
) -> list[Labels] | None:
    """Masks come only with a `mask_fill`. Coordinates may lie beyond a cropped frame."""
    fitting, with_masks = _plain(fitting), mask_fill is not None
    for_masks = _plain(fitting._replace(fill=mask_fill or 0))

    def read(photo: Photo) -> Labels:
        labels = collection.labels(photo, paint=with_masks)
        scale, shift = fit_mapping(collection.header(photo).size, fitting.size, fitting.fit)
        joints = labels.keypoints * np.append(scale, 1) + np.append(shift, 0)
        mask = labels.mask if with_masks else None
        return labels._replace(
            boxes=labels.boxes * np.tile(scale, 2) + np.tile(shift, 2),
            outlines=labels.outlines * scale + shift,
            keypoints=np.where(joints[..., 2:] > 0, joints, 0),
            mask=None if mask is None else masks.fit_mask(mask, *for_masks),
            motion=labels.motion and labels.motion.fitted(*fitting),
        )

    return _through_cache(
        collection, photos, (fitting, for_masks, with_masks), read, lambda kept: True
    )


def _plain(fitting: Fitting) -> Fitting:
    return fitting if fitting.fit == "pad" else fitting._replace(fill=0)


def _through_cache(
    collection: Collection,
    photos: Sequence[Photo],
    key: Hashable,
    read: Callable[[Photo], T],
    will_do: Callable[[T], bool],
) -> list[T] | None:
    with _LOCK:
        cache = _KEPT.setdefault(collection, LRUCache(_CACHE_BYTES, _bytes_of))
        kept = {photo.name: cache.get((photo.name, key)) for photo in photos}
    found: dict[str, T] = {name: each for name, each in kept.items() if each and will_do(each)}

    def read_one(photo: Photo) -> None:
        with suppress(UnreadableError), collection.noting(photo):
            found[photo.name] = read(photo)
            with _LOCK:
                cache[photo.name, key] = found[photo.name]

    list(readers().map(read_one, {p.name: p for p in photos if p.name not in found}.values()))
    return [found[photo.name] for photo in photos] if len(found) == len(kept) else None


def _bytes_of(parts: tuple[Any, ...]) -> int:
    sizes = (
        _bytes_of(p) if isinstance(p, Motion) else getattr(p, "nbytes", 0) + 200 for p in parts
    )
    return min(_CACHE_BYTES, sum(sizes))
