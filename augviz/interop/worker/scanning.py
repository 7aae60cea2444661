"""Fetch some of a dataset's samples, to learn which photo and labels each one is made from."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain, islice

import numpy as np

from augviz.data.annotations import boxes
from augviz.errors import DataError
from augviz.interop.introspection import outputs, reading, seeding
from augviz.interop.introspection.callers import Caller, called_by
from augviz.interop.introspection.loaders.base import Fetch, Filtered
from augviz.interop.introspection.outputs import Returned
from augviz.interop.introspection.pictures import NoPicture, NotFinite, as_rgb, values_of
from augviz.interop.introspection.reachable import Reached
from augviz.interop.introspection.reading import Read, ReadLog
from augviz.interop.introspection.seeding import Generators
from augviz.interop.libraries.generic.datasets import DatasetAdapter
from augviz.interop.messages import DatasetScan, ScannedSample, Source, thumbnail_of
from augviz.pipeline.received import Origin
from augviz.runtime.users_code import described

_MOST_SAMPLES, _FEWEST_SAMPLES, _SECONDS = 200, 8, 3
_MOST_BYTES, _TRIALS = 300 * 10**6, 12


def scan_dataset(
    adapter: DatasetAdapter,
    generators: Generators,
    candidates: list[Reached],
    most: int | None,
    on_progress: Callable[[], object],
) -> DatasetScan:
    """Scan up to `most` samples, spread over the dataset, stopping early after a few seconds."""
    if not (total := len(adapter.loader)):
        raise DataError("It has no samples.")

    def fetch(caller: Caller, index: int, epoch: int, keeps_pixels: bool) -> Returned:
        on_progress()
        own, seed = ReadLog(keeps_pixels), seeding.seed_of(index, epoch)
        generators.reseed(seed)
        with adapter.watching(own), seeding.seeding_new_generators():
            return outputs.returned(caller(Fetch(index, epoch, seed, generators, own)))

    def trial() -> None:
        plain = Caller(adapter.loader.fetch, "", ())
        for epoch in range(_TRIALS):
            with suppress(Exception):  # the scan below reports the failure
                fetch(plain, epoch % min(total, 4), epoch, False)

    called = called_by(trial, candidates)
    caller = Caller(adapter.loader.fetch, "", [candidates[place] for place in called])
    caller.transforms[:-1] = [_entered(adapter, each) for each in caller.transforms[:-1]]

    found, returned, failures = list[ScannedSample](), list[Returned](), list[str]()
    deadline, held = time.monotonic() + _SECONDS, 0
    for index in islice(_spread(total), most or _MOST_SAMPLES):
        if len(found) >= _FEWEST_SAMPLES and (time.monotonic() > deadline or held > _MOST_BYTES):
            break
        try:
            # A first fetch fills any cache, so the second reads as later ones will.
            with suppress(NotFinite):
                fetch(caller, index, 0, False)
            done = fetch(caller, index, 1, True)
        except Filtered:
            continue
        except NotFinite:  # the checks report this later, and name the step
            done = None
        except NoPicture as error:
            failures.append(f"Its sample {index} has no image, but {error}.")
            continue
        except (Exception, SystemExit) as error:
            failures.append(f"Its sample {index} failed: {described(error)}")
            continue
        if own := _scanned(index, adapter.reading.reads, done, adapter.loader.is_batched):
            found.append(own)
            held += own.picture.nbytes * (not own.path)
            returned += [done._replace(image=values_of(done.image).shape[:2])] if done else []
    if not found:
        raise DataError(next(iter(failures), "It has no samples."))

    if adapter.loader.stacks_samples:
        failures += _unstackable(returned)
    rows = [(each.raw.boxes, each.image) for each in returned if each.raw.boxes is not None]
    objects = [each.labels.objects for each in returned if each.labels.objects]
    masks = [each.labels.mask for each in returned if each.labels.mask is not None]
    return DatasetScan(
        [each._replace(picture=each.picture[:0]) if each.path else each for each in found],
        total,
        tuple(called),
        boxes.likeliest(rows) if rows else "",
        has_boxes=any(each.boxes.any() for each in objects),
        joints=max((each.keypoints.shape[1] for each in objects), default=0),
        mask_classes=max((int(np.where(m == 255, 0, m).max()) + 1 for m in masks), default=0),
        annotations=list(reading.opened),
        failures=failures,
        unread=max((each.unread for each in returned), default=0),
    )


def _unstackable(returned: list[Returned]) -> list[str]:
    """Return a message if the samples' shapes differ, so that the default collate would fail."""
    pairs = (zip(returned[0].shapes, each.shapes, strict=False) for each in returned)
    return [
        f"Its loader cannot stack samples into a batch: one has an array of {list(one)}, and "
        f"another of {list(other)}. Give them one size, or give the loader a collate_fn."
        for one, other in chain.from_iterable(pairs)
        if one != other
    ][:1]


def _entered(adapter: DatasetAdapter, transform: Callable[..., object]) -> Callable[..., object]:
    def call(*arguments: object, **keywords: object) -> object:
        arguments, keywords = adapter.step_inputs(arguments, keywords)
        return transform(*arguments, **keywords)

    return call


def _spread(total: int) -> Iterator[int]:
    """Yield indices in a fixed random order, so that a short scan is still spread out."""
    return iter(np.random.default_rng(0).choice(total, min(total, _MOST_SAMPLES), False).tolist())


def _scanned(
    index: int, reads: list[Read], done: Returned | None, is_batch: bool
) -> ScannedSample | None:
    """Decide which of the images that were read is the photo, and which is its mask."""
    if not reads:
        if not done:
            return None
        picture = as_rgb(values_of(done.image))
        source = Source(index, -1, 0, thumbnail_of(picture), Origin(False, False, False))
        return ScannedSample(source, "", "", picture, None)
    ranks = [(*each.kind, _has_few_values(each)) for each in reads]
    photo = reads[place := ranks.index(min(ranks))]
    assert photo.picture is not None
    masks = [
        each
        for each, rank in zip(reads, ranks, strict=True)
        if rank > ranks[place] and (rank[0] or rank[2])
    ]
    mask = None
    if masks and (is_batch or len(masks) == 1) and masks[0].values is not None:
        mask = outputs.as_one_layer(masks[0].values)
    alike = 1 + sum(each.kind == photo.kind for each in masks)
    source = Source(index, place, alike, thumbnail_of(photo.picture), Origin(is_rgb=photo.is_rgb))
    return ScannedSample(source, photo.path, photo.path * photo.is_as_stored, photo.picture, mask)


def _has_few_values(read: Read) -> bool:
    assert read.values is not None
    return len(np.unique(outputs.as_one_layer(read.values[::3, ::3]))) <= outputs.MOST_MASK_VALUES
