"""`Audit`: stream a dataset through a pipeline, a few images at a time, in all their epochs."""

import threading
from collections.abc import Collection as Set
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from augviz.data.collection import Collection
from augviz.data.loading.previews import load_samples
from augviz.data.metadata.index import Photo
from augviz.data.samples import Sample
from augviz.debugging import flags
from augviz.debugging.audit.flag_counts import FlagCounts
from augviz.debugging.audit.worst import Flagged, WorstOutputs
from augviz.debugging.case import Pick
from augviz.debugging.checks.report import Report
from augviz.debugging.checks.run import checking
from augviz.debugging.class_confidence import ClassConfidence
from augviz.debugging.measures import Measurer
from augviz.errors import DataError
from augviz.pipeline.protocol import Pipeline, largest_area, most_photos

USUAL_OUTPUTS = 2000
"""With this many outputs, a fault that hits 1% of them shows about 20 times."""
_BATCH_PIXELS, _BATCH_ROWS = 192 * 224 * 224, 4096
_READ_AT_ONCE = 64


@dataclass(frozen=True)
class Scope:
    """What an audit covers: which images, how many epochs of each, and the flags' thresholds."""

    seed: int = 0
    images: int | None = None
    """How many images to take from the shuffled dataset. None means all."""
    draws: int | None = None
    """How many epochs each image goes through. None means enough for `USUAL_OUTPUTS`."""
    thresholds: flags.Thresholds = field(default_factory=flags.thresholds)
    step: int = 0


class Audit:
    """An audit in progress. `run` adds to the results, and other threads read them under `lock`."""

    def __init__(
        self,
        pipeline: Pipeline,
        collection: Collection,
        scope: Scope,
        shown: Set[str] = (),
        class_confidence: ClassConfidence | None = None,
    ) -> None:
        """The user's labels are always measured. Those of built-in samples are only if `shown`."""
        self.pipeline, self.collection, self.scope = pipeline, collection, scope
        rows = _BATCH_PIXELS // largest_area(pipeline, collection)
        self._rows = int(np.clip(rows, 2, _BATCH_ROWS))
        self._held = min(self._rows, most_photos(collection, pipeline.fitting))
        self._photos = collection.shuffled(scope.seed)[: scope.images]
        self.images = len(self._photos)
        self.draws = scope.draws or -(-USUAL_OUTPUTS // self.images)
        self.layers = collection.first_layers or collection.usual_layers.intersection(shown)
        self.refusals: list[str] = []
        self.unmeasured = ["object_lost", "class_lost"]
        self.class_confidence, self.checked = class_confidence, Report()
        self.flag_counts = FlagCounts(pipeline.steps)
        self.worst = WorstOutputs(
            pipeline,
            collection,
            scope.seed,
            scope.step,
            scope.thresholds,
            self.layers,
            class_confidence,
        )
        self.lock = threading.Lock()
        self.is_complete = self.is_checked = False

    @property
    def planned(self) -> int:
        """The number of outputs that the whole audit makes."""
        return self.images * self.draws

    def run(self) -> Generator[None, None, None]:
        """Do the audit, and yield after each small piece so that the caller can pause or stop."""
        checks = self._checks()
        for _ in self._outputs():
            yield
            if self.flag_counts.whole.samples:  # The first figures should not wait for the checks.
                next(checks, None)
        yield from checks
        self.is_complete = True

    def _checks(self) -> Iterator[None]:
        pipeline, seed = self.pipeline, self.scope.seed
        for report in checking(pipeline, self.collection, "", seed, kinds=self.layers):
            self.checked = report
            yield
        self.is_checked = True

    def _outputs(self) -> Iterator[None]:
        for first in range(0, len(self._photos), self._held):
            wanted, sources = self._photos[first : first + self._held], []
            for start in range(0, len(wanted), _READ_AT_ONCE):
                sources += self._read(wanted[start : start + _READ_AT_ONCE])
                yield
            if sources:
                yield from self._run_chunk(sources, first)
        if not self.images:
            causes = (f" {name}: {why}." for name, why in self.collection.skipped.items())
            raise DataError(f"None of the images to audit can be read.{next(causes, '')}")

    def _read(self, wanted: Sequence[Photo]) -> list[tuple[Photo, Sample]]:
        """Load these photos, and leave out any that turn out to be unreadable."""
        collection, photos, pipeline = self.collection, list(wanted), self.pipeline
        how = pipeline.fitting, self.layers | pipeline.needs, False, pipeline.least_side
        while not (loaded := load_samples(collection, photos, *how)):
            photos = [photo for photo in photos if photo.name not in collection.skipped]
        self.images -= len(wanted) - len(photos)
        return list(zip(photos, loaded.samples, strict=True))

    def _run_chunk(self, chunk: list[tuple[Photo, Sample]], first: int) -> Iterator[None]:
        """Run some loaded photos through all their epochs, and count the flags."""
        (photos, sources), pipeline, scope = zip(*chunk, strict=True), self.pipeline, self.scope
        self.refusals = pipeline.refusals(sources[0].labels)
        measurer = Measurer(pipeline, sources, self.class_confidence)
        classes, count = self._classes_of(photos), len(photos)
        shuffler = np.random.default_rng([scope.seed % 2**64, first])
        # Each epoch is a batch in a new order. Extra rows go in front, so that its first rows have
        # partners to be mixed with.
        places = np.arange(-pipeline.partners, count)
        at_once = max(1, self._rows // len(places))
        for start in range(0, self.draws, at_once):
            block = np.arange(start, min(start + at_once, self.draws))
            origins = np.concatenate([shuffler.permutation(count)[places % count] for _ in block])
            epochs = block.repeat(len(places)).tolist()
            real = np.flatnonzero(np.tile(places, len(block)) >= 0)
            batch = [sources[n]._replace(epoch=e) for n, e in zip(origins, epochs, strict=True)]
            result = pipeline.run(batch, scope.seed, training_step=scope.step)
            for failure in result.failures():
                raise DataError(failure)
            measured, draws = measurer.measure(result, origins), result.draws()
            measures = measured.measures[real]
            raised = flags.raised(measures, scope.thresholds)
            with self.lock:
                self.unmeasured = measured.unmeasured
                self.flag_counts.add(draws, real, raised, origins[real], classes)
                for number in self.worst.candidates(measures, raised):
                    row = real[number]
                    rows = (photos[origins[row - back]] for back in range(pipeline.partners + 1))
                    picks = tuple(Pick(photo, epochs[row], photo.id) for photo in rows)
                    self.worst.add(Flagged(picks, measures[number].copy(), raised[number].copy()))
            yield

    def _classes_of(self, photos: Sequence[Photo]) -> list[set[str]]:
        known, classes_in = self.collection.class_names, self.collection.classes_in
        return [
            {photo.class_name} if photo.class_name else {known[n] for n in classes_in(photo)}
            for photo in photos
        ]
