"""Read batches of an `open_dataset` result in Python, with the same decoders as the app."""

from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from augviz.data.dataset import Dataset, contents_of, sample_of
from augviz.data.decoding.jpegs import Undecoded
from augviz.data.samples import Fitting, Instances, Labels, Sample, as_example, stacked_objects
from augviz.data.selection import selected
from augviz.data.storage.files import UnreadableError
from augviz.engine.apply import Augmenter
from augviz.engine.labels.pasting import foreground
from augviz.errors import DataError
from augviz.runtime.lazy import tf
from augviz.sizes import Size
from augviz.training.damaged_files import DamagedFiles
from augviz.training.feed.examples import Example
from augviz.training.feed.rejection import HAD_FOREGROUND

_HELD_PIXELS = 2**23
"""Once this many decoded pixels are waiting, they are resized before more photos are read."""
_MARGIN = 8
"""Extra columns to decode, since a pixel's colour is interpolated from its neighbours."""


class _Read(NamedTuple):
    sample: Sample
    keys: dict[str, Any]
    """The example's other keys, such as its id and its label."""


class _Part(NamedTuple):
    """Some rows of a batch, already brought to the policy's size."""

    keys: Example
    objects: list[Instances]


class Reader:
    """Decodes the photos of a batch and brings them to size. Damaged files are skipped."""

    def __init__(self, dataset: Dataset, augmenter: Augmenter, file_names: bool) -> None:
        """`augmenter` is used to bring the photos to the policy's size."""
        self._dataset, self._augmenter, policy = dataset, augmenter, augmenter.policy
        collection, photos, _ = contents = contents_of(dataset)
        self._numbers, labels = selected(contents, augmenter.training), dataset.labels
        photos = [photos[number] for number in self._numbers]
        labels = [labels[number] for number in self._numbers if labels[number] >= 0]
        # The recordings of a flow dataset differ by a few pixels, so they are fitted to the
        # smallest.
        self._fits = bool(policy.start_size) or collection.index.has_flow
        own = collection.smallest_size if collection.index.has_flow else collection.shared_size
        if not (size := policy.start_size or own):
            raise DataError(
                f"The images of {collection.title} differ in size. {policy.sizing_advice}"
            )
        classes = policy.num_classes
        if labels and classes and max(labels) >= classes:
            raise DataError(
                f"{collection.title} has {max(labels) + 1} classes, and the policy's "
                f"'num_classes' is {classes}."
            )
        self._gives_names = file_names
        self._fitting = Fitting(size, policy.fit, round(policy.fill), policy.mask_fill)
        self.count, self.class_names = len(photos), collection.class_names
        self.index = {"ids": np.array([photo.id for photo in photos], np.int64)}
        self.index |= {"labels": np.array(labels, np.int32)} if labels else {}
        self._kinds, self._damaged_files = (
            set(collection.kinds),
            DamagedFiles(dataset, self._numbers),
        )

    def first(self) -> Example:
        """Read a batch of one, which shows the keys, types and shapes of all batches."""
        return self._joined([self._at_size([self._readable_from(0)], 0, 0)])

    def __call__(self, numbers: np.ndarray, seed: int, epoch: int) -> Example:
        with suppress(UnreadableError):
            return self._joined(self._all_of(numbers, seed, epoch))
        found = list[_Part]()
        for number in numbers:
            try:
                found.append(self._at_size([self._decoded(number)], seed, epoch))
            except UnreadableError as error:
                self._damaged_files.note(int(epoch), self._numbers[number], error)
        return self._joined(
            found or [self._at_size([self._readable_from(numbers[-1])], seed, epoch)]
        )

    def _all_of(self, numbers: np.ndarray, seed: int, epoch: int) -> list[_Part]:
        found, waiting, held = list[_Part](), list[_Read](), 0
        for number in numbers:
            waiting.append(read := self._decoded(number, bool(self._augmenter.policy.start_size)))
            image, labels = read.sample[:2]
            # A read-only image is held by the cache anyway.
            is_light = isinstance(image, Undecoded) or not image.flags.writeable
            held += 0 if is_light and labels.mask is None else read.sample.size.area
            if held > _HELD_PIXELS:
                found, waiting, held = [*found, self._at_size(waiting, seed, epoch)], [], 0
        return found + ([self._at_size(waiting, seed, epoch)] if waiting else [])

    def _readable_from(self, first: int) -> _Read:
        for step in range(self.count):
            with suppress(UnreadableError):
                return self._decoded((first + step) % self.count)
        raise DataError(f"None of the {self._dataset!r} can be read.")

    def _decoded(self, number: int, is_lazy: bool = False) -> _Read:
        sample, label = sample_of(self._dataset, self._numbers[number], is_lazy)
        if isinstance(later := sample.image, Undecoded):
            sample = sample._replace(image=replace(later, window_decoder=_decoded_window))
        policy = self._augmenter.policy
        if sample.size != self._fitting.size and not self._fits:
            raise DataError(
                f"The images differ in size: {self._fitting.size} and {sample.size}. "
                f"{policy.sizing_advice}"
            )
        labels, keys = sample.labels.only(self._kinds), dict[str, Any](ids=np.int64(sample.id))
        if "labels" in self.index:
            keys["labels"] = np.int32(label)
        if self._gives_names:
            keys["file_names"] = np.array(sample.name.encode(errors="replace"), object)
        if labels.mask is not None:
            keys[HAD_FOREGROUND] = foreground(labels.mask, policy.mask_fill).any()
        sample = sample._replace(labels=labels)
        return _Read(sample if policy.start_size else sample.fitted(self._fitting), keys)

    def _at_size(self, read: list[_Read], seed: int, epoch: int) -> _Part:
        samples, policy = [each.sample for each in read], self._augmenter.policy
        examples = list(map(as_example, samples))
        pixels: Example = {key: [each[key] for each in examples] for key in examples[0]}
        keys = {key: np.stack([each.keys[key] for each in read]) for key in read[0].keys}
        objects = [sample.labels.objects for sample in samples if sample.labels.objects]
        if not policy.start_size:
            return _Part({key: np.stack(rows) for key, rows in pixels.items()} | keys, objects)
        if objects and policy.needs:
            pixels |= Labels(stacked_objects(samples)).as_keys({"boxes"})
        return _Part(
            self._augmenter.resize_photos(pixels, seed, epoch, keys["ids"]) | keys, objects
        )

    def _joined(self, parts: list[_Part]) -> Example:
        keys = [part.keys for part in parts]
        batch = (
            tf.nest.map_structure(lambda *rows: np.concatenate(rows), *keys)
            if keys[1:]
            else keys[0]
        )
        objects = [each for part in parts for each in part.objects]
        return batch | Labels(Instances.stacked(objects) if objects else None).as_keys(self._kinds)


def _decoded_window(content: bytes, y: slice, x: slice, size: Size) -> np.ndarray | None:
    """Decode part of a JPEG with TensorFlow, which also skips what lies above and beside it."""
    first, stop = max(x.start - _MARGIN, 0), min(x.stop + _MARGIN, size.width)
    wider = np.array([y.start, first, y.stop - y.start, stop - first], np.int32)
    with suppress(tf.errors.InvalidArgumentError):
        pixels = tf.io.decode_and_crop_jpeg(content, wider, 3, dct_method="INTEGER_ACCURATE")
        return np.asarray(pixels)[:, x.start - first : x.stop - first]
    return None
