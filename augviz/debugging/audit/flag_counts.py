"""Count an audit's flags in total, by op, by pair of ops and by class, in constant memory."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
import scipy

from augviz.debugging.flags import FAULTS, FLAGS
from augviz.maths.confidence import Z
from augviz.pipeline import Draws, StepInfo

COLUMNS = [*FLAGS, "faulty"]
"""What is counted: each flag, and "faulty" for an output with any fault."""
BINS = 20
_FALSE_ALARMS = 0.05  # The accepted chance of wrongly singling out any pair of ops.


class Group(NamedTuple):
    """The flag counts of a group of outputs, such as those of one op or one class."""

    name: str
    samples: int
    counts: np.ndarray
    """The number of outputs that count under each of `COLUMNS`."""

    @property
    def shares(self) -> np.ndarray:
        return self.counts / max(self.samples, 1)

    @property
    def intervals(self) -> np.ndarray:
        """[columns, 2]: Wilson's confidence interval of each share, which holds for 0 too."""
        total = self.samples + Z**2
        middle = (self.counts + Z**2 / 2) / total
        reach = Z * np.sqrt(self.counts * (1 - self.shares) + Z**2 / 4) / total
        return np.stack([middle - reach, middle + reach], axis=1).clip(0, 1)


class OpPair(NamedTuple):
    """The outputs on which two ops both ran, compared with those on which only one did."""

    together: Group
    apart: np.ndarray
    """For each column, the higher of the shares that the two ops have without each other."""
    significant: list[str]
    """The columns in which the pair is significantly worse than either op alone."""

    @property
    def excess(self) -> float:
        """How far the lower bound of the pair's fault rate is above that of either op alone."""
        return float(self.together.intervals[-1, 0] - self.apart[-1])


class Histogram(NamedTuple):
    """A histogram of a value that an op draws, scaled to run from 0 to 1."""

    name: str
    counts: list[int]
    expected: list[float] | None
    """For an op that mixes images, the counts that Beta(alpha, alpha) predicts."""


class FlagCounts:
    """The running counts of an audit."""

    def __init__(self, steps: Sequence[StepInfo]) -> None:
        self._ops = dict(_named(steps))
        # Each row holds the number of outputs, and then a count for each of `COLUMNS`.
        width, ops = 1 + len(COLUMNS), len(self._ops)
        self._all = np.zeros(width, np.int64)
        self._by_op = np.zeros((ops, width), np.int64)
        self._by_pair = np.zeros((ops, ops, width), np.int64)
        self._by_class: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(width, np.int64))
        self.fallbacks: Counter[str] = Counter()
        """How often an op found no suitable draw and fell back, by the name of the fallback."""
        self.fallback_words = {k: v for op in self._ops.values() for k, v in op.fallbacks.items()}
        self._drawn: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(BINS, np.int64))

    def add(
        self,
        draws: Mapping[str, Draws],
        rows: np.ndarray,
        flags: np.ndarray,
        origins: np.ndarray,
        classes: Sequence[Iterable[str]],
    ) -> None:
        """Count the `flags` of these `rows` of a batch.

        `origins` gives the index of each row's source image, and `classes` each source's classes.
        """
        marks = np.column_stack([np.ones(len(flags), bool), flags, flags[:, : len(FAULTS)].any(1)])
        self._all += marks.sum(axis=0)
        times = np.zeros((len(rows), len(self._ops)), np.float32)
        for number, (name, step) in enumerate(self._ops.items()):
            if not (own := draws.get(step.key)):
                continue
            times[:, number] = own.times[rows]
            fired = rows[times[:, number] > 0]
            if own.shares is not None:
                self._drawn[name] += np.histogram(own.shares[fired].clip(0, 1), BINS, (0, 1))[0]
            for fallback, happened in own.fallbacks.items():
                self.fallbacks[fallback] += int(happened[fired].sum())
        for column, marked in enumerate(marks.T):
            acted = times[marked].clip(max=1)
            together = acted.T @ acted
            self._by_op[:, column] += together.diagonal().astype(np.int64)
            np.fill_diagonal(together, (times[marked] > 1).sum(axis=0))
            self._by_pair[..., column] += together.astype(np.int64)
        by_source = np.stack([np.bincount(origins, mark, len(classes)) for mark in marks.T], axis=1)
        for names, counts in zip(classes, by_source.astype(np.int64), strict=True):
            for name in names:
                self._by_class[name] += counts

    @property
    def whole(self) -> Group:
        return _group("all", self._all)

    @property
    def by_op(self) -> list[Group]:
        """The counts for each op that has run, in the pipeline's order."""
        groups = map(_group, self._ops, self._by_op)
        return [group for group in groups if group.samples]

    @property
    def by_class(self) -> list[Group]:
        groups = (_group(*item) for item in self._by_class.items())
        return sorted(groups, key=lambda group: (-group.intervals[-1, 0], group.name))

    @property
    def by_pair(self) -> list[OpPair]:
        """The pairs of ops with any fault, starting with those that do most harm together."""
        names, pairs = list(self._ops), []
        tried = np.count_nonzero(np.triu(self._by_pair[..., 0]))
        for one, other in np.argwhere(np.triu(self._by_pair[..., -1])):
            both = self._by_pair[one, other]
            name = f"{names[one]} twice" if one == other else f"{names[one]} + {names[other]}"
            # An op that never runs without the other says nothing about the pair.
            alone = (self._by_op[op] - both for op in (one, other))
            apart = [_group("", counts if counts[0] else both) for counts in alone]
            together = _group(name, both)
            p_values = np.maximum(*(_p_value(together, each) for each in apart))
            significant = list(compress(COLUMNS, p_values < _FALSE_ALARMS / tried))
            pairs.append(
                OpPair(together, np.maximum(*(each.shares for each in apart)), significant)
            )
        return sorted(pairs, key=lambda pair: (not pair.significant, -pair.excess))

    @property
    def histograms(self) -> list[Histogram]:
        found = []
        for name, counts in self._drawn.items():
            expected, alpha = None, self._ops[name].concentration
            if alpha:
                edges = np.linspace(0, 1, BINS + 1).clip(self._ops[name].least_share)
                chances = np.diff(scipy.special.betainc(alpha, alpha, edges))
                expected = (chances / chances.sum() * counts.sum()).round(2).tolist()
            if counts.any():
                found.append(Histogram(name, counts.tolist(), expected))
        return found


def _p_value(group: Group, other: Group) -> np.ndarray:
    """The p-value of `group` having so many flags, if both groups had the same rate."""
    part = group.samples / (group.samples + other.samples)
    return np.where(
        group.counts, scipy.special.betainc(group.counts.clip(1), other.counts + 1, part), 1
    )


def _group(name: str, counts: np.ndarray) -> Group:
    return Group(name, int(counts[0]), counts[1:].copy())


def _named(steps: Sequence[StepInfo]) -> Iterator[tuple[str, StepInfo]]:
    """The steps that change pixels themselves, each with a unique name. Containers are left out."""
    every = [inner for step in steps for inner in step.walk()]
    uses = Counter(step.name for step in every)
    for step in every:
        name = f"{step.name} (step {step.key})" if uses[step.name] > 1 else step.name
        if not (step.branches or step.entries):
            yield name, step
        for entry in step.entries:
            yield f"{name}/{entry.name}", entry
