"""Keep an audit's worst outputs for each flag. Their pixels are made again when needed."""

import threading
from collections.abc import Collection as Set
from dataclasses import dataclass
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from augviz.data.collection import Collection
from augviz.debugging.blame import Blame
from augviz.debugging.case import Pick, load_case
from augviz.debugging.class_confidence import ClassConfidence
from augviz.debugging.filmstrip import Filmstrip
from augviz.debugging.flags import FAULTS, FLAGS, Thresholds
from augviz.pictures.thumbnails import thumbnail
from augviz.pipeline import Pipeline

KEPT = 24


@dataclass(frozen=True, eq=False)
class Flagged:
    """An output that raised a flag, with its measures and what is needed to make it again."""

    picks: tuple[Pick, ...]
    """The sample, and then the earlier rows of its batch that it may be mixed with."""
    measures: np.ndarray
    raised: np.ndarray

    @property
    def flags(self) -> list[str]:
        return [name for name, is_raised in zip(FLAGS, self.raised, strict=True) if is_raised]


class Explanation(NamedTuple):
    """Why an output raised one flag."""

    op: str | None
    """The op that caused the flag, or None if no step is to blame."""
    where: str
    sentence: str


class Examination(NamedTuple):
    """A flagged output that has been made again, with its explanations and thumbnails."""

    verdicts: dict[str, Explanation]
    """The explanation of each flag that the output raised."""
    source: np.ndarray
    output: np.ndarray
    """A thumbnail, as `source` is."""


class WorstOutputs:
    """The `KEPT` worst outputs for each flag."""

    def __init__(
        self,
        pipeline: Pipeline,
        collection: Collection,
        seed: int,
        step: int,
        limits: Thresholds,
        layers: Set[str],
        class_confidence: ClassConfidence | None,
    ) -> None:
        self._class_confidence = class_confidence
        self._pipeline, self._collection, self._seed = pipeline, collection, seed
        self._step, self._limits, self._layers = step, limits, layers
        self._most_each = max(2, -(-2 * KEPT // len(collection.photos)))
        self._kept: list[list[Flagged]] = [[] for _ in FLAGS]
        self._examined: WeakKeyDictionary[Flagged, Examination] = WeakKeyDictionary()
        self._lock = threading.Lock()

    def candidates(self, measures: np.ndarray, raised: np.ndarray) -> list[int]:
        """The rows of a batch that are bad enough to be passed to `add`."""
        rows: set[int] = set()
        for column, kept in enumerate(self._kept):
            least = kept[-1].measures[column] if len(kept) == KEPT else -1
            worse = np.flatnonzero(raised[:, column] & (measures[:, column] > least))
            rows.update(worse[np.argsort(-measures[worse, column], kind="stable")[:KEPT]].tolist())
        return sorted(rows)

    def add(self, finding: Flagged) -> None:
        for column in np.flatnonzero(finding.raised):
            both = sorted([*self._kept[column], finding], key=lambda each: -each.measures[column])
            # One fragile image should not fill the gallery.
            same = [each for each in both if each.picks[0].id == finding.picks[0].id]
            self._kept[column] = [e for e in both if e not in same[self._most_each :]][:KEPT]

    def of(self, flag: str | None = None) -> list[Flagged]:
        """The worst outputs for a flag, or for all faults together, with the worst first."""
        if flag in FLAGS:
            return self._kept[list(FLAGS).index(flag)]
        return sorted(list(self.in_turns())[:KEPT], key=lambda each: -_severity(each))

    def in_turns(self) -> dict[Flagged, str]:
        """Map each output to one of its faults. Faults take turns, so a common one hides none."""
        faults = list(zip(FAULTS, self._kept, strict=False))
        return {kept[n]: flag for n in range(KEPT) for flag, kept in faults if kept[n:]}

    def examine(self, finding: Flagged) -> Examination:
        """Make the output again and find the steps to blame. The result is cached."""
        with self._lock:
            if finding not in self._examined:
                self._examined[finding] = self._examine(finding)
            return self._examined[finding]

    def _examine(self, finding: Flagged) -> Examination:
        pipeline, layers = self._pipeline, self._layers
        case = load_case(pipeline, self._collection, self._seed, finding.picks, layers, self._step)
        blame = Blame(Filmstrip(pipeline, case, layers, {}), self._limits, self._class_confidence)
        verdicts = {}
        for flag in finding.flags:
            culprits = blame.culprits(flag) if flag in FAULTS else []
            op, where = (culprits[0].step.name, culprits[0].where) if culprits else (None, "")
            verdicts[flag] = Explanation(op, where, blame.sentence(flag))
        drawn = layers if "object_lost" in finding.flags else ()
        pair = (thumbnail(each, case.naming, drawn) for each in (case.samples[0], blame.output))
        return Examination(verdicts, *pair)


def _severity(finding: Flagged) -> float:
    faults = (finding.measures * finding.raised)[: len(FAULTS)]
    return float(faults.max() + 0.01 * faults.sum())
