"""Stream a dataset through a policy, a few images at a time and each in all its epochs."""

import threading
from collections.abc import Collection as Set
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from augviz.analysis import flags
from augviz.analysis.audit.tally import Tally
from augviz.analysis.audit.worst import Finding, Worst
from augviz.analysis.inspection.case import Pick
from augviz.analysis.judge import Judge
from augviz.analysis.lint import lint
from augviz.analysis.sources import (
    Sources,
    as_spatial,
    carried,
    in_levels,
    largest_canvas,
    load_sources,
    working_size,
)
from augviz.data.collection import Collection
from augviz.data.index import Photo
from augviz.engine.runner import Runner
from augviz.errors import DataError
from augviz.ops import OPS, Kind
from augviz.policy import Policy
from augviz.policy.policy import changed, partners_of, setting, steps_of

USUAL_OUTPUTS = 2000
"""A fault that hits 1% of outputs then shows about 20 times."""
_BATCH_PIXELS, _BATCH_ROWS = 192 * 224 * 224, 4096
_READ_AT_ONCE = 64


@dataclass(frozen=True)
class Scope:
    seed: int = 0
    images: int | None = None
    """The first so many of the seed's shuffle. None is all."""
    draws: int | None = None
    """Epochs of each image. None is enough for `USUAL_OUTPUTS`."""
    thresholds: flags.Thresholds = field(default_factory=flags.thresholds)
    unmixed: bool = False
    """Switch the mixes off, since a blend dilutes what is wrong with either image."""
    step: int = 0


class _Chunk(NamedTuple):
    photos: list[Photo]
    sources: Sources


class Audit:
    """`run` adds to the results, which may be read at any time under `lock`."""

    def __init__(
        self, policy: Policy, collection: Collection, scope: Scope, shown: Set[str] = ()
    ) -> None:
        """A user's own labels are judged, and the samples' if they are among those `shown`."""
        self.asked, self.collection, self.scope = policy, collection, scope
        self.policy = _without_mixes(policy) if scope.unmixed else policy
        size = working_size(policy, collection)
        self._rows = int(
            np.clip(_BATCH_PIXELS // largest_canvas(policy, size).area, 2, _BATCH_ROWS)
        )
        self._photos = collection.shuffled(scope.seed)[: scope.images]
        self.images = len(self._photos)
        self.draws = scope.draws or -(-USUAL_OUTPUTS // self.images)
        self.layers = collection.first_layers or collection.usual_layers.intersection(shown)
        self.hints = lint(policy, size, "keypoints" in self.layers)
        self.refusals: list[str] = []
        self.judges_labels = False
        self.tally = Tally((), ())
        self.worst = Worst(
            self.policy, collection, scope.seed, scope.step, scope.thresholds, self.layers
        )
        self.lock = threading.Lock()
        self.is_complete = False

    @property
    def planned(self) -> int:
        return self.images * self.draws

    def run(self) -> Generator[None, None, None]:
        """Yields after each small piece of work, where the caller may wait or stop."""
        for first in range(0, len(self._photos), self._rows):
            photos, loaded = [], []
            for start in range(first, min(first + self._rows, len(self._photos)), _READ_AT_ONCE):
                stop = min(start + _READ_AT_ONCE, first + self._rows)
                if chunk := self._read(self._photos[start:stop]):
                    photos += chunk.photos
                    loaded.append(chunk.sources)
                yield
            if photos:
                images = np.concatenate([each.images for each in loaded])
                labels = [own for each in loaded for own in each.labels]
                yield from self._run_chunk(_Chunk(photos, Sources(images, True, labels)), first)
        if not self.images:
            causes = (f" {name}: {why}." for name, why in self.collection.skipped.items())
            raise DataError(f"None of the images to audit can be read.{next(causes, '')}")
        self.is_complete = True

    def _read(self, wanted: Sequence[Photo]) -> _Chunk | None:
        photos, loaded = list(wanted), None
        while photos and not (
            loaded := load_sources(self.policy, self.collection, photos, self.layers)
        ):
            photos = [photo for photo in photos if photo.name not in self.collection.skipped]
        self.images -= len(wanted) - len(photos)
        return loaded and _Chunk(photos, loaded)

    def _run_chunk(self, chunk: _Chunk, first: int) -> Iterator[None]:
        policy, photos, count = self.policy, chunk.photos, len(chunk.photos)
        given, self.refusals = carried(policy, as_spatial(chunk.sources.labels, self.layers))
        self.judges_labels = bool(given.maps) or (given.objects, given.pair) != (None, None)
        images, ids = chunk.sources.images, np.array([photo.id for photo in photos])
        runner = Runner(in_levels(policy), images, given, is_fitted=True)
        judge = Judge(chunk.sources.images, given, setting(policy, "mask_fill"))
        classes = self._classes_of(photos)
        if not self.tally.whole.samples:
            self.tally = Tally(steps_of(policy), runner.parts)
        lead_in, shuffler = (
            partners_of(policy),
            np.random.default_rng([self.scope.seed % 2**64, first]),
        )
        # Each epoch is a batch in a new order, after the rows that its first ones are mixed with.
        places = np.arange(-lead_in, count)
        at_once = max(1, self._rows // len(places))
        for start in range(0, self.draws, at_once):
            block = np.arange(start, min(start + at_once, self.draws))
            origins = np.concatenate([shuffler.permutation(count)[places % count] for _ in block])
            epochs, real = (
                block.repeat(len(places)),
                np.flatnonzero(np.tile(places, len(block)) >= 0),
            )
            drawn_by = self.scope.seed, epochs, ids[origins]
            output = runner.run(
                images[origins], *drawn_by, given.gathered(origins), self.scope.step
            )
            measures = judge.measure(runner, output, origins).measures[real]
            raised = flags.raised(measures, self.scope.thresholds)
            with self.lock:
                self.tally.add(output.table[real], raised, origins[real], classes)
                for number in self.worst.candidates(measures, raised):
                    row = real[number]
                    rows = (photos[origins[row - back]] for back in range(lead_in + 1))
                    picks = tuple(Pick(photo, int(epochs[row]), photo.id) for photo in rows)
                    self.worst.add(Finding(picks, measures[number].copy(), raised[number].copy()))
            yield

    def _classes_of(self, photos: Sequence[Photo]) -> list[set[str]]:
        known, classes_in = self.collection.class_names, self.collection.classes_in
        return [
            {photo.class_name} if photo.class_name else {known[n] for n in classes_in(photo)}
            for photo in photos
        ]


def _without_mixes(policy: Policy) -> Policy:
    def switched_off(step: dict[str, Any]) -> dict[str, Any]:
        if "steps" in step:
            return step | {"steps": [switched_off(branch) for branch in step["steps"]]}
        return step | {"enabled": False} if OPS[step["op"]].kind is Kind.MIX else step

    return changed(policy, steps=[switched_off(step) for step in policy.to_dict()["steps"]])
