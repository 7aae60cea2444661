"""Counts of flags: in all, by op, by pair of ops and by class. No more outputs take more memory."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
from scipy import special

from augviz.analysis.confidence import Z
from augviz.analysis.flags import FAULTS, FLAGS
from augviz.engine.table import Part
from augviz.ops import Kind
from augviz.policy import Step
from augviz.policy.steps import numbered

COLUMNS = [*FLAGS, "faulty"]
"""The last is any of the faults."""
BINS = 20
_FALSE_ALARMS = 0.05  # the chance of any, among all pairs


class Group(NamedTuple):
    name: str
    samples: int
    counts: np.ndarray
    """For each of `COLUMNS`."""

    @property
    def shares(self) -> np.ndarray:
        return self.counts / max(self.samples, 1)

    @property
    def intervals(self) -> np.ndarray:
        """[columns, 2], by Wilson's score, which stays honest for a count of 0."""
        total = self.samples + Z**2
        middle = (self.counts + Z**2 / 2) / total
        reach = Z * np.sqrt(self.counts * (1 - self.shares) + Z**2 / 4) / total
        return np.stack([middle - reach, middle + reach], axis=1).clip(0, 1)


class Pair(NamedTuple):
    together: Group
    apart: np.ndarray
    """The higher of the two ops' shares where the other did not act."""
    telling: list[str]
    """The columns in which it is worse than either op, beyond chance."""

    @property
    def excess(self) -> float:
        return float(self.together.intervals[-1, 0] - self.apart[-1])


class Histogram(NamedTuple):
    """Of a value from 0 to 1."""

    name: str
    counts: list[int]
    expected: list[float] | None
    """For a mix, what Beta(alpha, alpha) would give."""


class Tally:
    def __init__(self, steps: Sequence[Step], parts: Sequence[Part]) -> None:
        self._ops: dict[str, list[Part]] = defaultdict(list)
        self._alphas: dict[str, float] = {}
        for name, step, part in _named(steps, parts):
            self._ops[name].append(part)
            if step.op.kind is Kind.MIX:
                self._alphas[name] = step.settings["alpha"]
        # The first count of each is that of the outputs.
        width, ops = 1 + len(COLUMNS), len(self._ops)
        self._all = np.zeros(width, np.int64)
        self._by_op = np.zeros((ops, width), np.int64)
        self._by_pair = np.zeros((ops, ops, width), np.int64)
        self._by_class: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(width, np.int64))
        self.fallbacks: Counter[str] = Counter()
        """For each frame of a pair, the outputs for which no draw fitted."""
        self._drawn: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(BINS, np.int64))

    def add(
        self,
        table: np.ndarray,
        flags: np.ndarray,
        origins: np.ndarray,
        classes: Sequence[Iterable[str]],
    ) -> None:
        """`origins` numbers each row's source, and `classes` has those of each source."""
        marks = np.column_stack([np.ones(len(flags), bool), flags, flags[:, : len(FAULTS)].any(1)])
        self._all += marks.sum(axis=0)
        times = np.zeros((len(table), len(self._ops)), np.float32)
        for number, (name, parts) in enumerate(self._ops.items()):
            times[:, number] = sum(part.acts(table) for part in parts)
            if (op := parts[0].op) and op.kind in (Kind.WINDOW, Kind.MIX):
                values = parts[0].values(table[times[:, number] > 0])
                shares = values["share" if op.kind is Kind.MIX else "cover"].clip(0, 1)
                self._drawn[name] += np.histogram(shares, BINS, (0, 1))[0]
            for frame in "ab" if op and op.is_paired else "":
                values = parts[0].values(table[times[:, number] > 0])
                self.fallbacks[frame] += int(values[f"fallback_{frame}"].sum())
        for column, rows in enumerate(marks.T):
            acted = times[rows].clip(max=1)
            together = acted.T @ acted
            self._by_op[:, column] += together.diagonal().astype(np.int64)
            np.fill_diagonal(together, (times[rows] > 1).sum(axis=0))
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
        """In the policy's order."""
        groups = map(_group, self._ops, self._by_op)
        return [group for group in groups if group.samples]

    @property
    def by_class(self) -> list[Group]:
        groups = (_group(*item) for item in self._by_class.items())
        return sorted(groups, key=lambda group: (-group.intervals[-1, 0], group.name))

    @property
    def by_pair(self) -> list[Pair]:
        """Those with any fault, first the ones that do worst beside their ops' shares apart."""
        names, pairs = list(self._ops), []
        tried = np.count_nonzero(np.triu(self._by_pair[..., 0]))
        for one, other in np.argwhere(np.triu(self._by_pair[..., -1])):
            both = self._by_pair[one, other]
            name = f"{names[one]} twice" if one == other else f"{names[one]} + {names[other]}"
            # An op that never acts without the other tells nothing about the pair.
            alone = (self._by_op[op] - both for op in (one, other))
            apart = [_group("", counts if counts[0] else both) for counts in alone]
            together = _group(name, both)
            luck = np.maximum(*(_luck(together, each) for each in apart))
            telling = list(compress(COLUMNS, luck < _FALSE_ALARMS / tried))
            pairs.append(Pair(together, np.maximum(*(each.shares for each in apart)), telling))
        return sorted(pairs, key=lambda pair: (not pair.telling, -pair.excess))

    @property
    def histograms(self) -> list[Histogram]:
        found = []
        for name, counts in self._drawn.items():
            expected, alpha = None, self._alphas.get(name)
            if alpha:
                below = special.betainc(alpha, alpha, np.linspace(0, 1, BINS + 1))
                expected = (np.diff(below) * counts.sum()).round(2).tolist()
            found += [Histogram(name, counts.tolist(), expected)] * bool(counts.any())
        return found


def _luck(group: Group, other: Group) -> np.ndarray:
    """The chance that so many of both groups' flags fall in the first, at one rate for both."""
    part = group.samples / (group.samples + other.samples)
    return np.where(group.counts, special.betainc(group.counts.clip(1), other.counts + 1, part), 1)


def _group(name: str, counts: np.ndarray) -> Group:
    return Group(name, int(counts[0]), counts[1:].copy())


def _named(steps: Sequence[Step], parts: Sequence[Part]) -> Iterable[tuple[str, Step, Part]]:
    """The parts that touch pixels. One op of a table has the same name in every slot."""
    uses = Counter(step.op for _, step in numbered(steps))
    by_place = {part.step.path: part for top in parts for part in top.walk() if not part.entry}
    places: dict[str, tuple[str, ...]] = {"": ()}
    for number, step in numbered(steps):
        place = places[number] = (*places[number.rpartition(".")[0]], step.id)
        name = step.op.name + f" (step {number})" * (uses[step.op] > 1)
        part = by_place.get(place)
        if part is None or step.branches or (step.op.kind is Kind.MIX and not step.mixes):
            continue
        if not step.menu:
            yield name, step, part
        for entry in part.inner:
            if entry.op and entry.entry in step.offered:
                yield f"{name}/{entry.entry}", step, entry
