"""Read batches of an `open_dataset` result in Python, as the app reads them.

A graph names its reader by a description, so a worker of the tf.data service can make its own.
"""

from __future__ import annotations

import json
import logging
import secrets
import threading
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

import numpy as np
from cachetools import LRUCache, cached

from augviz.data.dataset import Dataset, Origin, contents_of, opened, origin_of, sample_of
from augviz.data.files import File, UnreadableError
from augviz.data.samples import Fitting, Sample, as_example, stacked, stacked_objects, with_pixels
from augviz.engine.framing.framer import PHOTO_SIZES
from augviz.engine.framing.on_host import HostFramer
from augviz.engine.labels.pasting import foreground
from augviz.engine.labels.spatial import BOXES, KEYPOINTS, OUTLINES
from augviz.engine.plan import plan_for
from augviz.engine.table import steering_boxes
from augviz.engine.views import LATER_VIEWS, view_epochs
from augviz.errors import DataError
from augviz.kernels.pixels import Format
from augviz.lazy import tf
from augviz.policy import Policy
from augviz.training.feed.examples import Example
from augviz.training.feed.jpegs import Undecoded
from augviz.training.feed.rejection import HAD_FOREGROUND
from augviz.training.feed.selection import selected
from augviz.training.losses import Losses

_HELD_PIXELS = 2**23
"""Of decoded photos, beyond which they are brought to size before the next is read."""
_OPEN: WeakValueDictionary[str, Reader] = WeakValueDictionary()


class _Read(NamedTuple):
    sample: Sample
    keys: dict[str, Any]
    """The example's others."""


class Reader:
    def __init__(self, dataset: Dataset, policy: Policy, training: bool) -> None:
        self._dataset, self._policy, self._framer = dataset, policy, None
        self._views = policy.views if training else 1
        collection, photos, _ = contents_of(dataset)
        if policy.lead:
            bands, dtype = (
                len(collection.form.kept),
                tf.float32 if collection.form.is_deep else tf.uint8,
            )
            plan = plan_for(policy, None, bands, training)
            self._framer = HostFramer(plan, Format(bands, dtype, (0.0, 255.0)))
        self._numbers, labels = selected(dataset, training), dataset.labels
        photos = [photos[number] for number in self._numbers]
        labels = [labels[number] for number in self._numbers if labels[number] >= 0]
        # A flow dataset's recordings differ by a few pixels, and keep about their size.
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
        self._fitting = Fitting(size, policy.fit, round(policy.fill), policy.mask_fill)
        self.count, self.class_names = len(photos), collection.class_names
        self.index = {"ids": np.array([photo.id for photo in photos], np.int64)}
        self.index |= {"labels": np.array(labels, np.int32)} if labels else {}
        self._kinds, self._losses = set(collection.kinds), Losses(dataset, self._numbers)
        first = self._at_size([self._readable_from(0)], 0, 0)
        self.specs = {
            key: tf.nest.map_structure(partial(_spec, key), part)
            for key, part in self._stacked(first).items()
        }

        about = origin_of(dataset), collection.fingerprint, collection.label_fingerprint
        self.description = json.dumps([secrets.token_hex(8), *about, policy.to_dict(), training])
        """All that another process needs to make the same."""
        _OPEN[self.description] = self

    def __call__(self, numbers: np.ndarray, seed: int, epoch: int) -> list[Any]:
        """Why it had to stop, if it did, and then the batch as `specs` lists it."""
        try:
            return ["", *tf.nest.flatten(self._stacked(self._batch(numbers, seed, epoch)))]
        except DataError as error:
            # Keras, or a later stage, would bury it under the names of TensorFlow's nodes.
            logging.getLogger("augviz").error("%s", error)
            specs = tf.nest.flatten(self.specs)
            return [str(error), *(np.zeros(0, each.dtype.as_numpy_dtype) for each in specs)]

    def _batch(self, numbers: np.ndarray, seed: int, epoch: int) -> list[_Read]:
        with suppress(UnreadableError):
            return self._all_of(numbers, seed, epoch)
        found = list[_Read]()
        for number in numbers:
            try:
                found += self._at_size([self._decoded(number)], seed, epoch)
            except UnreadableError as error:
                self._losses.note(int(epoch), self._numbers[number], error)
        return found or self._at_size([self._readable_from(numbers[-1])], seed, epoch)

    def _all_of(self, numbers: np.ndarray, seed: int, epoch: int) -> list[_Read]:
        found, waiting, held = list[_Read](), list[_Read](), 0
        for number in numbers:
            waiting.append(read := self._decoded(number, later := self._undecoded(number)))
            held += 0 if later and read.sample.labels.mask is None else read.sample.size.area
            if held > _HELD_PIXELS:
                found, waiting, held = found + self._at_size(waiting, seed, epoch), [], 0
        return found + (self._at_size(waiting, seed, epoch) if waiting else [])

    def _readable_from(self, first: int) -> _Read:
        for step in range(self.count):
            with suppress(UnreadableError):
                return self._decoded((first + step) % self.count)
        raise DataError(f"None of the {self._dataset!r} can be read.")

    def _undecoded(self, number: int) -> Undecoded | None:
        collection, photos, _ = contents_of(self._dataset)
        source, form = (photo := photos[self._numbers[number]]).source, collection.form
        if not (self._framer and isinstance(source, File)):
            return None
        with collection.noting(photo):
            header = collection.header(photo)
        is_rgb = form.bands == 3 and list(form.kept) == [0, 1, 2] and not form.is_deep
        return Undecoded(source, header) if header.is_plain_jpeg and is_rgb else None

    def _decoded(self, number: int, later: Undecoded | None = None) -> _Read:
        sample, label = sample_of(self._dataset, self._numbers[number], later)
        if sample.size != self._fitting.size and not self._fits:
            raise DataError(
                f"The images differ in size: {self._fitting.size} and {sample.size}. "
                f"{self._policy.sizing_advice}"
            )
        labels, keys = sample.labels.only(self._kinds), dict[str, Any](ids=np.int64(sample.id))
        if "labels" in self.index:
            keys["labels"] = np.int32(label)
        if labels.mask is not None:
            keys[HAD_FOREGROUND] = foreground(labels.mask, self._policy.mask_fill).any()
        if self._framer:
            keys[PHOTO_SIZES] = np.array(sample.size, np.float64)
        return _Read(sample._replace(labels=labels), keys)

    def _at_size(self, read: list[_Read], seed: int, epoch: int) -> list[_Read]:
        samples = [each.sample for each in read]
        if framer := self._framer:
            examples = [as_example(sample) for sample in samples]
            ids, boxes = [sample.id for sample in samples], None
            if framer.plan.reads_boxes and samples[0].labels.objects:
                boxes = steering_boxes(*stacked_objects(samples)[:2])
            first, *later = (
                framer.drawn(examples, seed, own, ids, boxes)
                for own in view_epochs(epoch, self._views)
            )
            samples = list(map(with_pixels, samples, first))
            for each, *own in zip(read, *later, strict=True):
                each.keys.update({LATER_VIEWS: tuple(own)} if own else {})
        else:
            samples = [sample.fitted(self._fitting) for sample in samples]
        return [_Read(sample, each.keys) for sample, each in zip(samples, read, strict=True)]

    def _stacked(self, found: list[_Read]) -> Example:
        images, labels = stacked([each.sample for each in found])
        others = tf.nest.map_structure(lambda *rows: np.stack(rows), *(each.keys for each in found))
        return {"images": images} | labels.as_keys(self._kinds) | others


def read(description: bytes, *wanted: Any) -> list[Any]:
    text = description.decode()
    return (_OPEN.get(text) or _as_described(text))(*wanted)


@cached(LRUCache(4), condition=threading.Condition())
def _as_described(description: str) -> Reader:
    _, origin, images, labels, policy, training = json.loads(description)
    collection = contents_of(dataset := opened(Origin(*origin))).collection
    if (collection.fingerprint, collection.label_fingerprint) != (images, labels):
        what = "labels" if collection.fingerprint == images else "images"
        raise DataError(f"This worker has other {what} in {origin[0]} than the trainer has.")
    return Reader(dataset, Policy.from_dict(policy), training)


def _spec(key: str, batch: np.ndarray) -> tf.TensorSpec:
    open_axes = 2 if key in (BOXES, OUTLINES, KEYPOINTS) else 1  # objects differ in number
    return tf.TensorSpec([None] * open_axes + list(batch.shape[open_axes:]), batch.dtype)
