"""A pipeline with a few of its samples and outputs, which all checks share."""

import time
import zlib
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import count
from typing import NamedTuple

import numpy as np

from augviz.data.collection import Collection
from augviz.data.loading.previews import load_samples
from augviz.data.samples import Sample
from augviz.debugging.checks.report import Finding
from augviz.errors import DataError
from augviz.pictures.thumbnails import thumbnail
from augviz.pipeline import Changes, Pipeline
from augviz.pipeline.received import Received, Stage

_PHOTOS, _FIRST_DRAWS, _FEWEST_DRAWS, _SECONDS = 8, 48, 16, 4

Verdicts = Iterator[Finding | str]
"""Findings, and sentences on what could not be checked."""
Pictures = tuple[tuple[str, np.ndarray], ...]


class Draw(NamedTuple):
    source: Sample
    received: Received

    @property
    def output(self) -> Sample:
        return self.received.sample

    @property
    def digest(self) -> tuple[int, int]:
        return self.source.id, zlib.crc32(self.received.values.tobytes())


class Trial:
    def __init__(
        self,
        pipeline: Pipeline,
        collection: Collection,
        seed: int,
        is_training: bool | None,
        kinds: Iterable[str],
    ) -> None:
        self.pipeline, self.seed, self.is_training = pipeline, seed, is_training
        self.naming = collection.naming
        self.kinds = set(kinds) - pipeline.dropped - {"flow", "outlines"}
        self.sources = self._load(collection)
        self.origin = pipeline.origin(self.sources[0])
        self.draws = list(self.more_draws(0, _FIRST_DRAWS))
        """Each photo in the first epoch, then each in the next."""

    @cached_property
    def sound(self) -> list[Draw]:
        """The draws in which no step failed."""
        return [each for each in self.draws if not each.received.failure]

    @cached_property
    def distinct(self) -> list[Draw]:
        """The sound draws, without those that repeat an earlier output."""
        return list({each.digest: each for each in self.sound}.values())

    def more_draws(self, first_epoch: int, most: int) -> Iterator[Draw]:
        """A slow pipeline gives fewer."""
        deadline, done = time.monotonic() + _SECONDS, 0
        for epoch in count(first_epoch):
            if done >= most or (done >= _FEWEST_DRAWS and time.monotonic() > deadline):
                return
            batch = [each._replace(epoch=epoch) for each in self.sources]
            yield from map(Draw, batch, self.pipeline.receive(batch, self.seed))
            done += len(batch)

    def in_place_of(
        self, source: Sample, pictures: Sequence[np.ndarray], changes: Changes | None = None
    ) -> list[Received]:
        """With the same draws, on other pictures of the same size."""
        samples = [source._replace(image=each) for each in pictures]
        return self.pipeline.receive(samples, self.seed, changes)

    def trail(self, source: Sample) -> list[Stage]:
        return self.pipeline.trail(source, self.seed)

    def switchable(self, source: Sample) -> dict[str, str]:
        """The names of the steps that act on it and can be switched off, by their keys."""
        steps = self.pipeline.run([source], self.seed).trace(0)
        return {
            e.key: f"{e.name} ({e.where})"
            for e in steps
            if e.fired and e.can_switch and not e.mixes
        }

    def own_code(self, source: Sample) -> str | None:
        """The last line of the user's own that changes the image, for when no step is to blame."""
        return next((each.name for each in reversed(self.trail(source)) if each.code), None)

    def picture(self, sample: Sample, kind: str = "") -> np.ndarray:
        return thumbnail(sample, self.naming, {kind})

    def before_and_after(self, draw: Draw, kind: str = "") -> Pictures:
        after = ("What the model gets", self.picture(draw.output, kind))
        before = (draw.source.name, self.picture(draw.source, kind))
        return (before, after) if self.origin.is_known else (after,)

    def _load(self, collection: Collection) -> list[Sample]:
        """Those with objects, if any has them."""
        kinds, loaded = self.kinds | self.pipeline.needs, None
        while not loaded:
            photos = collection.shuffled(self.seed)[:200]
            if {"boxes", "keypoints"} & self.kinds or "outlines" in collection.kinds:
                photos = [each for each in photos if each.objects] or photos
            if not photos:
                raise DataError(f"None of the images of {collection.title} can be read.")
            loaded = load_samples(collection, photos[:_PHOTOS], self.pipeline.fitting, kinds)
        return loaded.samples
