"""Find what made an output odd, by running it again without each step in turn.

Where two steps would each do the harm alone, no removal repairs it, and the one at which the
measure rose is named.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from augviz.data.samples import Fitting, Sample
from augviz.debugging.filmstrip import Filmstrip
from augviz.debugging.flags import FAULTS, FLAGS, Thresholds, raised
from augviz.debugging.measures import Judge, Judged
from augviz.debugging.recogniser import Recogniser
from augviz.pipeline import Changes, StepTrace
from augviz.pipeline.steps import switched_off

_RUN_PIXELS = 2**23
_COLUMNS = {name: number for number, name in enumerate(FLAGS)}
_LOSSES = (
    "of the boxes are lost",
    "of the keypoints are lost",
    "of the mask's foreground is lost",
    "of the valid flow is lost",
)


class Suspect(NamedTuple):
    step: StepTrace
    partner: int
    """How many rows before the sample it acted. It is 0 for the sample itself."""
    without: np.ndarray
    """Each flag's measure, had this not happened."""
    rise: np.ndarray
    """How much each rose when it did."""
    effect: float
    """The mean number of levels by which the output would differ."""
    most_guilt: np.ndarray
    """For each flag, what it can have done beyond changing which pixels meet."""

    @property
    def is_partners(self) -> bool:
        return self.partner > 0

    @property
    def where(self) -> str:
        return self.step.where + (" of the partner" if self.is_partners else "")

    @property
    def words(self) -> str:
        name = self.step.name.replace("_", " ")
        return ("the partner's " if self.is_partners else "") + f"{name} at {self.step.where}"


class Blame:
    def __init__(
        self, film: Filmstrip, limits: Thresholds, recogniser: Recogniser | None = None
    ) -> None:
        last, keys = len(film.rows) - 1, [step.key for step in film.steps]

        def without(row: int, off: list[str]) -> list[Changes]:
            changes = film.row_changes
            changes[row] = switched_off(off, changes[row])
            return changes

        tried = [
            (row, step)
            for row, trace in enumerate(film.traces)
            for step in trace
            if step.fired and step.can_switch
        ]
        beginnings = [without(last, keys[count:]) for count in range(len(keys), -1, -1)]
        removals = [without(row, [step.key]) for row, step in tried]
        judged, outputs = _judged(film, beginnings + removals, recogniser)
        effects = [_distance(each, film.result.samples[-1]) for each in outputs]
        stages = [_levels(each) for each in outputs[: len(beginnings)][::-1]]
        rearranges = dict(
            zip(keys, np.abs(np.diff(stages, axis=0)).sum(axis=1) < 0.02, strict=True)
        )
        measures, self._losses, self.unmeasured = (
            judged.measures,
            judged.losses[0],
            judged.unmeasured,
        )
        output = film.result.samples[-1]
        motion = output.labels.motion if judged.is_b_worse[0] else None
        self.output = Sample(motion.image) if motion else output
        """Of a pair, the worse frame."""
        self.failures = list(film.result.failures())
        rises = np.diff(measures[: len(beginnings)][::-1], axis=0)
        rise_of = dict(zip(keys, rises, strict=True))
        self.measures, self._limits = measures[0], limits
        self._at_first = measures[len(beginnings) - 1]
        is_raised = raised(self.measures, limits)
        self.flags = [name for name in FLAGS if is_raised[_COLUMNS[name]]]
        rest = slice(len(beginnings), None)
        self.suspects = []
        found = tried, measures[rest], effects[rest], _repairs_unmixed(film, tried, recogniser)
        for (row, step), left, effect, most in zip(*found, strict=True):
            rise = rise_of[step.key] if row == last else 0 * left
            if row == last and rearranges[step.key]:  # as a mirror does
                most = np.minimum(most, rise)
            if row == last or effect > 0:
                self.suspects.append(Suspect(step, last - row, left, rise, effect, most))

    @property
    def leading(self) -> str:
        """The first fault that is raised, or else the one that is nearest to it."""
        nearest = max(FAULTS, key=lambda name: self.measure(name) / self._limits[name])
        return next((name for name in self.flags if name in FAULTS), nearest)

    def measure(self, flag: str) -> float:
        return float(self.measures[_COLUMNS[flag]])

    def without(self, suspect: Suspect, flag: str) -> float:
        return float(suspect.without[_COLUMNS[flag]])

    def ranked(self, flag: str) -> list[Suspect]:
        return sorted(self.suspects, key=lambda s: (-round(self.guilt(s, flag), 3), -s.effect))

    def culprits(self, flag: str) -> list[Suspect]:
        """The step that is most to blame, and a second if it took both."""
        ranked = [each for each in self.ranked(flag) if self.guilt(each, flag) > 0.002]
        repairs = [self.measure(flag) - self.without(each, flag) for each in ranked]
        others = [
            each
            for each, repair in zip(ranked[1:], repairs[1:], strict=True)
            if repair > max(0.4 * repairs[0], 0.05) and not each.step.mixes
        ]
        return ranked[:1] + others[:1]

    def sentence(self, flag: str) -> str:
        has_lost = flag == "object_lost" and self._losses.max() > 0
        words = _LOSSES[self._losses.argmax()] if has_lost else FLAGS[flag].measure
        fact = f"{self.measure(flag):.0%} {words}"
        if flag not in FAULTS:
            return f"{fact}."
        if not (culprits := self.culprits(flag)):
            is_cut = has_lost and self._at_first[_COLUMNS[flag]] > 0
            return (
                f"{fact}, as the photo is cut to size. A fit of pad keeps it whole."
                if is_cut
                else f"{fact}."
            )
        main, *helper = culprits
        left = self.without(main, flag)
        if self.measure(flag) - left < 0.02:
            is_stuck = all(self.measure(flag) - self.without(s, flag) < 0.02 for s in self.suspects)
            stuck = " No one step's removal repairs it." if is_stuck else ""
            return f"{fact}, first from {main.words}.{stuck}"
        if not helper:
            return f"{fact}, from {main.words}. Without it, {left:.0%}."
        other = helper[0]
        if other.is_partners != main.is_partners:
            link = f"and {other.words}"
        else:
            order = "after" if other.step.place < main.step.place else "before"
            link = f"{order} {other._replace(partner=0).words}"
        return f"{fact}, from {main.words} {link}. Without {main.where}, {left:.0%}."

    def guilt(self, suspect: Suspect, flag: str) -> float:
        """What its removal repairs. Where two steps would each do the harm, the rise decides."""
        repair = self.measure(flag) - self.without(suspect, flag)
        repair = max(min(repair, float(suspect.most_guilt[_COLUMNS[flag]])), 0)
        guilt = repair + 0.1 * max(float(suspect.rise[_COLUMNS[flag]]), 0)
        # A mix that brings in a spoilt partner is only the messenger, unless it covers labels.
        is_messenger = suspect.step.mixes and flag != "object_lost"
        return guilt / 3 if is_messenger else guilt


def _repairs_unmixed(
    film: Filmstrip, tried: Sequence[tuple[int, StepTrace]], recogniser: Recogniser | None
) -> np.ndarray:
    """What each removal repairs of its own row, with no mix. Without a mix, there is no bound."""
    bounds = np.ones((len(tried), len(FLAGS)))
    mixes = [step.key for _, step in tried if step.mixes]
    for row in {row for row, step in tried if mixes and not step.mixes}:
        places = [n for n, (own, step) in enumerate(tried) if own == row and not step.mixes]
        removed = [[], *([tried[n][1].key] for n in places)]
        variants = [
            [switched_off(mixes + keys, own) for own in film.row_changes] for keys in removed
        ]
        whole, *others = _judged(film, variants, recogniser, row)[0].measures
        bounds[places] = whole - np.array(others)
    return bounds


def _judged(
    film: Filmstrip,
    variants: Sequence[Sequence[Changes]],
    recogniser: Recogniser | None,
    row: int = -1,
) -> tuple[Judged, list[Sample]]:
    """A row under each variant."""
    count, judge = len(film.rows), Judge(film.pipeline, film.rows, recogniser)
    own, most = slice(row % count, None, count), max(1, _RUN_PIXELS // (count * film.canvas.area))
    parts, outputs = [], list[Sample]()
    for first in range(0, len(variants), most):
        result = film.run(variants[first : first + most])
        judged = judge.measure(result, np.arange(len(result.samples)) % count)
        parts.append([column[own] for column in judged[:3]])
        outputs += (Sample(each.image.copy()) for each in result.samples[own])
    measures, losses, is_b_worse = map(np.concatenate, zip(*parts, strict=True))
    return Judged(measures, losses, is_b_worse, judged.unmeasured), outputs


def _levels(sample: Sample) -> np.ndarray:
    """The share of its values at each."""
    return np.histogram(sample.image, 256, (0, 256))[0] / sample.image.size


def _distance(one: Sample, other: Sample) -> float:
    image = Sample(one.image).fitted(Fitting(other.size, "stretch")).image
    return float(np.mean(np.maximum(image, other.image) - np.minimum(image, other.image)))
