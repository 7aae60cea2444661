"""Samples for a preview, read in parallel and kept for a while."""

import threading
from collections.abc import Callable, Hashable, Sequence
from collections.abc import Collection as Set
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple, TypeVar
from weakref import WeakKeyDictionary

import numpy as np
from cachetools import LRUCache

from augviz.data import images
from augviz.data.collection import Collection, readers
from augviz.data.files import File, UnreadableError
from augviz.data.index import Photo, Row
from augviz.data.samples import Fitting, Labels, Sample, stacked

T = TypeVar("T", bound=tuple[Any, ...])
_CACHE_BYTES = 128 * 2**20
_KEPT: WeakKeyDictionary[Collection, LRUCache[Hashable, Any]] = WeakKeyDictionary()
_LOCK = threading.Lock()


class Loaded(NamedTuple):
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
) -> Loaded | None:
    """None if a photo was unreadable, so that the caller picks again.

    With no `fitting` they keep their own size. With `quick`, a large JPEG that is not at hand in
    full is decoded at a reduced size, which is a few levels off.
    """
    if fitting and fitting.fit != "pad":  # so that a change of fill reads nothing again
        fitting = Fitting(fitting.size, fitting.fit)
    kinds = frozenset(kinds).intersection(collection.kinds)
    decode = partial(_decoded, collection, fitting, quick)
    decoded = _through_cache(collection, photos, fitting, decode, lambda d: quick or d.is_exact)
    labels: list[Labels] | None = [Labels()] * len(photos)
    if kinds:
        paint = "masks" in kinds
        read = partial(_labels, collection, fitting, paint)
        labels = _through_cache(collection, photos, (fitting, paint), read, lambda _: True)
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
    """`load_samples` as one batch, with no labels."""
    loaded = load_samples(collection, photos, fitting)
    return None if loaded is None else stacked(loaded.samples)[0]


def _decoded(
    collection: Collection, fitting: Fitting | None, quick: bool, photo: Photo
) -> _Decoded:
    if fitting and isinstance(photo.source, File):
        value_range = collection.options.value_range
        return _Decoded(*images.decode_fitted(photo.source, *fitting[:3], value_range, quick))
    if isinstance(row := photo.source, Row) and row.is_rgb:
        sample = Sample(row.images[row.number])
    else:
        sample = Sample(np.asarray(collection.image(photo)))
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
    sizes = (_bytes_of(p) if isinstance(p, tuple) else getattr(p, "nbytes", 0) + 200 for p in parts)
    return min(_CACHE_BYTES, sum(sizes))
