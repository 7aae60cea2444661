"""`CheckContext`: a pipeline with a few of its samples and outputs, which all checks share."""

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

CheckResults = Iterator[Finding | str]
"""What a check yields: findings, and sentences that say what could not be checked."""
Pictures = tuple[tuple[str, np.ndarray], ...]


class Outcome(NamedTuple):
    """One source image, and what the model received for it in one epoch."""

    source: Sample
    received: Received

    @property
    def output(self) -> Sample:
        return self.received.sample

    @property
    def digest(self) -> tuple[int, int]:
        return self.source.id, zlib.crc32(self.received.values.tobytes())


class CheckContext:
    """The pipeline under test, a few photos and their outputs, and helpers for more runs."""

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
        """The outputs of every photo in the first epoch, then in the second, and so on."""

    @cached_property
    def successful(self) -> list[Outcome]:
        """The draws in which no step failed."""
        return [each for each in self.draws if not each.received.failure]

    @cached_property
    def distinct(self) -> list[Outcome]:
        """The successful draws, without those that repeat an earlier output."""
        return list({each.digest: each for each in self.successful}.values())

    def more_draws(self, first_epoch: int, most: int) -> Iterator[Outcome]:
        """Run more epochs, to make about `most` draws. A slow pipeline gets fewer."""
        deadline, done = time.monotonic() + _SECONDS, 0
        for epoch in count(first_epoch):
            if done >= most or (done >= _FEWEST_DRAWS and time.monotonic() > deadline):
                return
            batch = [each._replace(epoch=epoch) for each in self.sources]
            yield from map(Outcome, batch, self.pipeline.receive(batch, self.seed))
            done += len(batch)

    def in_place_of(
        self, source: Sample, pictures: Sequence[np.ndarray], changes: Changes | None = None
    ) -> list[Received]:
        """Run other pictures of the same size through the random draws that `source` gets."""
        samples = [source._replace(image=each) for each in pictures]
        return self.pipeline.receive(samples, self.seed, changes)

    def stage_statistics(self, source: Sample) -> list[Stage]:
        """The values after each stage of the pipeline, for this sample."""
        return self.pipeline.stage_statistics(source, self.seed)

    def switchable(self, source: Sample) -> dict[str, str]:
        """The steps that run on this sample and can be switched off, as names by step key."""
        steps = self.pipeline.run([source], self.seed).trace(0)
        return {
            e.key: f"{e.name} ({e.where})"
            for e in steps
            if e.fired and e.can_switch and not e.mixes
        }

    def own_code(self, source: Sample) -> str | None:
        """The last line of user code that changes the image, to name when no step is to blame."""
        return next(
            (each.name for each in reversed(self.stage_statistics(source)) if each.code), None
        )

    def picture(self, sample: Sample, kind: str = "") -> np.ndarray:
        return thumbnail(sample, self.naming, {kind})

    def before_and_after(self, draw: Outcome, kind: str = "") -> Pictures:
        """The captioned pictures for a finding. `kind` is the kind of label to draw."""
        after = ("What the model gets", self.picture(draw.output, kind))
        before = (draw.source.name, self.picture(draw.source, kind))
        return (before, after) if self.origin.is_known else (after,)

    def _load(self, collection: Collection) -> list[Sample]:
        """Load a few photos, preferring those that have annotated objects."""
        kinds, loaded = self.kinds | self.pipeline.needs, None
        while not loaded:
            photos = collection.shuffled(self.seed)[:200]
            if {"boxes", "keypoints"} & self.kinds or "outlines" in collection.kinds:
                photos = [each for each in photos if each.objects] or photos
            if not photos:
                raise DataError(f"None of the images of {collection.title} can be read.")
            loaded = load_samples(collection, photos[:_PHOTOS], self.pipeline.fitting, kinds)
        return loaded.samples
