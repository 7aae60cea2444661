"""Load samples for previews in parallel, and keep them in a least-recently-used cache."""

import threading
from collections.abc import Callable, Hashable, Sequence
from collections.abc import Collection as Set
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar
from weakref import WeakKeyDictionary

import numpy as np
from cachetools import LRUCache

from augviz.data.collection import Collection, decoding_pool, stamp_of_photo
from augviz.data.decoding import images
from augviz.data.metadata.index import Photo
from augviz.data.samples import Fitting, Labels, Sample, stacked
from augviz.data.storage.files import File, UnreadableError
from augviz.sizes import Size

T = TypeVar("T", bound=tuple[Any, ...])
_CACHE_BYTES = 128 * 2**20, 512 * 2**20
"""The sizes of two caches: one for small items, and one that fits a page of large photos."""
_KEPT: WeakKeyDictionary[Collection, list[LRUCache[Hashable, Any]]] = WeakKeyDictionary()
_LOCK = threading.Lock()


class Loaded(NamedTuple):
    """Loaded samples, and whether all were decoded in full and not at a reduced size."""

    samples: list[Sample]
    is_exact: bool


class _Decoded(NamedTuple):
    image: np.ndarray
    is_exact: bool


def load_samples(
    collection: Collection,
    photos: Sequence[Photo],
    fitting: Fitting | None,
    kinds: Set[str] = (),
    quick: bool = False,
    least_side: int | None = None,
) -> Loaded | None:
    """Load photos with the given `kinds` of label.

    Returns None if a photo was unreadable, so that the caller can pick others.

    With `quick`, a large JPEG that is not cached in full is decoded at a reduced size, which
    changes its pixels by a few levels. Without a `fitting`, photos keep their own size, except that
    a large one is halved for as long as both sides stay at least `least_side`.
    """
    # only padding uses the fill, so others omit it from the key
    if fitting and fitting.fit != "pad":
        fitting = Fitting(fitting.size, fitting.fit)
    kinds, key = frozenset(kinds).intersection(collection.kinds), fitting or least_side
    paint = "masks" in kinds

    def fitting_of(photo: Photo) -> Fitting | None:
        return (
            fitting or (least_side and _halved(collection.header(photo).size, least_side)) or None
        )

    def decode(photo: Photo) -> _Decoded:
        own = fitting_of(photo)
        image, is_exact = _decoded(collection, own, quick or not fitting, photo)
        return _Decoded(image, is_exact and own is fitting)

    def read(photo: Photo) -> Labels:
        return _labels(collection, fitting_of(photo), paint, photo)

    is_rough = quick or not fitting
    decoded = _through_cache(collection, photos, key, decode, lambda d: is_rough or d.is_exact)
    labels: list[Labels] | None = [Labels()] * len(photos)
    if kinds:
        labels = _through_cache(collection, photos, (key, paint), read, lambda _: True)
    if decoded is None or labels is None:
        return None
    samples = [
        Sample(each.image, own.only(kinds), photo.id, 0, photo.name, photo.label)
        for photo, each, own in zip(photos, decoded, labels, strict=True)
    ]
    return Loaded(samples, all(each.is_exact for each in decoded))


def load_images(
    collection: Collection, photos: Sequence[Photo], fitting: Fitting
) -> np.ndarray | None:
    """Load photos as one batch without labels, or return None if one was unreadable."""
    loaded = load_samples(collection, photos, fitting)
    return None if loaded is None else stacked(loaded.samples)[0]


def _halved(size: Size, least_side: int) -> Fitting | None:
    """Return a fit that shrinks a large photo by 2, 4 or 8, which a JPEG decoder does cheaply."""
    factor = next((n for n in (8, 4, 2) if min(size) >= n * least_side), 1)
    if factor == 1 or size.area <= images.LARGE_PIXELS:
        return None
    return Fitting(Size(*(side // factor for side in size)), "stretch")


def _decoded(
    collection: Collection, fitting: Fitting | None, quick: bool, photo: Photo
) -> _Decoded:
    source = photo.source
    if quick and fitting and isinstance(source, File) and collection.is_as_decoded(photo):
        image, is_exact = images.decode_reduced(source, fitting.size, fitting.fit)
        return _Decoded(images.fit_image(image, *fitting[:3]), is_exact)
    sample = Sample(collection.picture(photo))
    return _Decoded((sample.fitted(fitting) if fitting else sample).image, True)


def _labels(collection: Collection, fitting: Fitting | None, paint: bool, photo: Photo) -> Labels:
    labels = collection.labels(photo, paint)
    labels = labels if paint else labels._replace(mask=None)
    return labels.fitted(collection.header(photo).size, fitting) if fitting else labels


def _through_cache(
    collection: Collection,
    photos: Sequence[Photo],
    key: Hashable,
    read: Callable[[Photo], T],
    will_do: Callable[[T], bool],
) -> list[T] | None:
    # The key includes the file's stamp, so a replaced or deleted file is never served from here.
    keys = {photo.name: (photo.name, stamp_of_photo(photo), key) for photo in photos}
    with _LOCK:
        small, large = _KEPT.setdefault(collection, [LRUCache(n, _bytes_of) for n in _CACHE_BYTES])
        kept = {name: small.get(own) or large.get(own) for name, own in keys.items()}
    found: dict[str, T] = {name: each for name, each in kept.items() if each and will_do(each)}

    def read_one(photo: Photo) -> None:
        with suppress(UnreadableError), collection.noting(photo):
            found[photo.name] = own = read(photo)
            with _LOCK:
                cache = large if _bytes_of(own) > _CACHE_BYTES[0] // 16 else small
                cache[keys[photo.name]] = own

    list(decoding_pool().map(read_one, {p.name: p for p in photos if p.name not in found}.values()))
    return [found[photo.name] for photo in photos] if len(found) == len(kept) else None


def _bytes_of(parts: tuple[Any, ...]) -> int:
    sizes = (_bytes_of(p) if isinstance(p, tuple) else getattr(p, "nbytes", 0) + 200 for p in parts)
    return min(_CACHE_BYTES[1], sum(sizes))
