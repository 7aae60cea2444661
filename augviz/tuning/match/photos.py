"""Read and measure the training photos and the target's, at the size that a model sees."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from augviz.data.collection import Collection, Ranges, decoding_pool
from augviz.data.decoding.images import opened
from augviz.data.loading.previews import load_samples
from augviz.data.metadata.index import Photo
from augviz.data.options import Options
from augviz.data.progress import track
from augviz.data.samples import Fitting
from augviz.data.storage.files import File, UnreadableError
from augviz.errors import DataError, PolicyError
from augviz.pipeline.from_policy.defaults import for_dataset, working_size
from augviz.policy import Policy
from augviz.policy.scaling import require_previewable
from augviz.sizes import Size, fit_layout
from augviz.text import counted, folded
from augviz.tuning.match import jpeg_quality
from augviz.tuning.match.measurements import SMALLEST_SIDE, measure
from augviz.tuning.splits.near_duplicates import groups_of

FEWEST_PHOTOS = 5
_MOST_MEASURED, _MOST_FOR_QUALITY = 1000, 48
_MOST_READ_PIXELS, _MOST_KEPT_PIXELS, _MOST_WHOLE_PIXELS = 10**9, 200 * 224**2, 4 * 10**7
_OF_PIXELS = ("value_range", "bands", "shown_bands", "fourth_band")


class Sizes(NamedTuple):
    frame: Size
    """Where the policy's steps start."""
    filled: Size
    """A part of the frame that a typical training photo fills, with no padding."""
    photo: Size
    """That photo's own."""
    measured: Size
    """It is `filled`, unless the photos of both sides are smaller than that."""

    @property
    def is_enlarged(self) -> bool:
        return min(self.measured) < min(self.filled)

    @classmethod
    def of(cls, policy: Policy, training: Collection, target: Collection) -> "Sizes":
        if policy.paired_steps:
            raise PolicyError("This policy is for pairs of frames, and matching takes single ones.")
        require_previewable(policy, frame := working_size(policy, training))
        photo, filled = _typical_size(training), frame
        if for_dataset(policy, training).fit == "pad":
            side = min(fit_layout(photo, frame, "pad")[1])
            filled = Size(side, side)  # the same for upright photos and wide ones
        share = min(1, max(min(photo), min(_typical_size(target))) / min(filled))
        measured = Size(*(max(SMALLEST_SIDE, round(side * share)) for side in filled))
        return cls(frame, filled, photo, measured)


class Photos(NamedTuple):
    """A random sample of one dataset."""

    title: str
    measurements: np.ndarray
    """A row for each photo."""
    names: np.ndarray
    classes: np.ndarray
    images: np.ndarray
    """Those of the first rows, as many as fit in memory."""
    groups: np.ndarray
    """For each of the images, a number that its near-duplicates share."""
    qualities: np.ndarray
    """For the first rows: each one's JPEG quality, and what that is worth at the measured size."""

    @property
    def distinct(self) -> int:
        """How many independent photos they are worth. Frames of one scene count once."""
        return round(len(self.names) * len(np.unique(self.groups)) / len(self.groups))

    @property
    def halves(self) -> tuple[np.ndarray, np.ndarray]:
        """The rows of its images, with near-duplicates on the same side."""
        is_odd = np.unique(self.groups, return_inverse=True)[1] % 2 == 1
        return np.flatnonzero(is_odd), np.flatnonzero(~is_odd)

    def taking(self, rows: np.ndarray) -> "Photos":
        """`rows` ascend."""
        return Photos(self.title, *(part[rows[rows < len(part)]] for part in self[1:]))


def opened_like(training: Collection, open: Callable[[Options, Ranges], Collection]) -> Collection:
    """Open a target with the same bands, black and white, or a darker one would look the same."""
    given = training.options.given
    options = Options.of({key: given[key] for key in _OF_PIXELS if key in given})
    return open(options, training.pixel_format.ranges)


def require_enough(collection: Collection, count: int) -> None:
    if count < FEWEST_PHOTOS:
        raise DataError(
            f"Matching needs {FEWEST_PHOTOS} photos or more on each side, and {collection.title} "
            f"has {counted(count, 'readable photo')}. A few dozen give good results."
        )


def training_photos(photos: Sequence[Photo], target: Collection) -> list[Photo]:
    """Without those of a target that lies within the dataset's folder."""
    shared = _files_of(target.photos)
    return [photo for photo in photos if not _files_of([photo]) & shared] or list(photos)


def read_training(dataset: Collection, target: Collection, size: Size) -> Photos:
    photos = dataset.shuffled(0)
    if not dataset.options.split:
        photos = [photo for photo in photos if photo.split == "train"] or photos
    # If the target has only some of the classes, their look must not pass for its camera's.
    classes = {folded(photo.class_name) for photo in target.photos}
    if classes <= {folded(name) for name in dataset.class_names}:
        alike = [photo for photo in photos if folded(photo.class_name) in classes]
        photos = alike if len(alike) >= FEWEST_PHOTOS else photos
    count = int(np.clip(_MOST_READ_PIXELS / np.mean(dataset.areas), 200, _MOST_MEASURED))
    return _read(dataset, training_photos(photos[: 10 * count], target)[:count], size)


def read_target(target: Collection, training: Photos, size: Size) -> Photos:
    photos = _read(target, target.shuffled(0)[: _most_kept(size)], size)
    # That all its frames show one scene is plain only beside other photos.
    images = np.concatenate([photos.images, training.images])
    return photos._replace(groups=groups_of(images, photos.names.tolist())[: len(photos.images)])


def read_whole(dataset: Collection, training: Photos, frame: Size) -> list[np.ndarray]:
    """Some of those photos, uncut. A crop of one is sharper than a crop of its small copy."""
    by_name, images = {photo.name: photo for photo in dataset.photos}, list[np.ndarray]()
    names, pixels = iter(training.names[: outputs_for(frame)]), 0
    while pixels < _MOST_WHOLE_PIXELS and (photos := [by_name[n] for n in islice(names, 8)]):
        if loaded := load_samples(dataset, photos, None, least_side=2 * max(frame)):
            images += [sample.image for sample in loaded.samples]
            pixels += sum(sample.size.area for sample in loaded.samples)
    return images


def outputs_for(frame: Size) -> int:
    """How many can be made and measured while a slider moves."""
    return int(np.clip(128 * 224**2 // frame.area, 32, 400))


def _read(collection: Collection, photos: Sequence[Photo], size: Size) -> Photos:
    read, measurements, images = list[Photo](), [], list[np.ndarray]()
    for batch, pixels in _batches(collection, photos, size):
        read += batch
        measurements.append(measure(pixels))
        images += list(pixels[: _most_kept(size) - len(images)])
    require_enough(collection, len(read))
    names = [photo.name for photo in read]
    return Photos(
        collection.title,
        np.concatenate(measurements),
        np.array(names, object),
        np.array([photo.class_name for photo in read], object),
        kept := np.stack(images),
        groups_of(kept, names[: len(kept)]),
        _qualities(collection, read[:_MOST_FOR_QUALITY], size),
    )


def _batches(
    collection: Collection, photos: Sequence[Photo], size: Size
) -> Iterator[tuple[list[Photo], np.ndarray]]:
    tracked = iter(track(photos, f"Measuring {collection.title}", len(photos)))
    while wanted := list(islice(tracked, 32)):
        # An unreadable photo moves to `skipped`, and the others are then asked for again.
        while batch := [p for p in wanted if p.name not in collection.skipped]:
            if loaded := load_samples(collection, batch, Fitting(size), quick=True):
                yield batch, np.stack([sample.image for sample in loaded.samples])
                break


def _qualities(collection: Collection, photos: Sequence[Photo], size: Size) -> np.ndarray:
    def quality_and_shrink(photo: Photo) -> tuple[float, float]:
        with suppress(UnreadableError):
            header = collection.header(photo)
            quality = jpeg_quality.shown_by(collection.picture(photo), header.orientation > 4)
            if isinstance(photo.source, File) and photo.source.suffix in (".jpg", ".jpeg"):
                with opened(photo.source) as image:
                    quality = min(quality, jpeg_quality.stated_by(image))
            return quality, min(np.divide(header.size, size))
        return jpeg_quality.UNCOMPRESSED, 1

    quality, shrink = np.transpose(list(decoding_pool().map(quality_and_shrink, photos)))
    return np.column_stack([quality, jpeg_quality.after_shrinking(quality, shrink)])


def _most_kept(size: Size) -> int:
    return int(np.clip(_MOST_KEPT_PIXELS // size.area, 64, _MOST_MEASURED))


def _typical_size(collection: Collection) -> Size:
    sizes = sorted((header.size for header in list(collection.headers.values())), key=min)
    return sizes[len(sizes) // 2]


def _files_of(photos: Sequence[Photo]) -> set[Path]:
    places = (photo.source.place for photo in photos if isinstance(photo.source, File))
    return {Path(place).absolute() for place in places if isinstance(place, str)}
