"""Find the groups of near-duplicates among a dataset's photos, and cache them between runs."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from hashlib import sha256
from pathlib import Path
from weakref import WeakKeyDictionary

import numpy as np
import platformdirs
from PIL import Image

from augviz.data.collection import Collection, decoding_pool, stamp_of_photo
from augviz.data.decoding.images import decode_reduced
from augviz.data.metadata.index import Photo
from augviz.data.progress import track
from augviz.data.storage.files import File, UnreadableError
from augviz.sizes import Size
from augviz.tuning.splits import near_duplicates
from augviz.tuning.splits.near_duplicates import SIDE, groups_of

_KNOWN: WeakKeyDictionary[Collection, dict[int, dict[str, int]]] = WeakKeyDictionary()
_WORTH_KEEPING = 20 * 10**6
"""Groups are cached on disk only above this many bytes of images. Fewer take a second or two."""
_BATCH = 64


def near_duplicate_groups(collection: Collection, photos: Sequence[Photo]) -> dict[str, int]:
    """Return a group number for each photo's name. An unreadable photo has a group of its own."""
    photos = sorted(photos, key=lambda photo: photo.name)
    names, known = tuple(photo.name for photo in photos), _KNOWN.setdefault(collection, {})
    if hash(names) not in known:
        known[hash(names)] = dict(zip(names, _remembered(collection, photos).tolist(), strict=True))
    return known[hash(names)]


def _remembered(collection: Collection, photos: list[Photo]) -> np.ndarray:
    """Return the groups through a disk cache, which holds no pixels and no file names."""
    if not collection.place or sum(getattr(p.source, "size", 0) for p in photos) < _WORTH_KEEPING:
        return _found(collection, photos)
    facts = [(photo.name, stamp_of_photo(photo)) for photo in photos], collection.options.given
    digest = sha256(repr(facts).encode() + Path(near_duplicates.__file__).read_bytes())
    path = platformdirs.user_cache_path("augviz") / "scenes" / f"{digest.hexdigest()[:24]}.npy"
    with suppress(OSError, ValueError, EOFError):
        if (groups := np.load(path)).shape == (len(photos),):
            return groups
    groups = _found(collection, photos)
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        np.save(path, groups)
    return groups


def _found(collection: Collection, photos: list[Photo]) -> np.ndarray:
    # Read in batches, so that the app's previews do not queue behind a whole dataset.
    batches = (photos[start : start + _BATCH] for start in range(0, len(photos), _BATCH))
    read = (
        each for b in batches for each in decoding_pool().map(partial(_thumbnail, collection), b)
    )
    thumbnails = dict(enumerate(track(read, "Looking for near-duplicates", len(photos))))
    readable = {row: each for row, each in thumbnails.items() if each is not None}
    groups = -1 - np.arange(len(photos))
    # The rows of an array are always numbered consecutively, so only file names suggest a video.
    names = [photos[row].name * isinstance(photos[row].source, File) for row in readable]
    groups[list(readable)] = groups_of(np.array(list(readable.values())), names)
    return groups


def _thumbnail(collection: Collection, photo: Photo) -> np.ndarray | None:
    try:
        if isinstance(photo.source, File) and collection.is_as_decoded(photo):
            image, _ = decode_reduced(photo.source, Size(4 * SIDE, 4 * SIDE), "stretch")
        else:
            image = Image.fromarray(collection.picture(photo))
    except UnreadableError:  # it is reported when the splits are read
        return None
    return np.asarray(image.resize((SIDE, SIDE), Image.Resampling.BICUBIC))
