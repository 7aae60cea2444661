"""Find the step that spoilt an output, by running the sample again without each step in turn.

If two steps would each do the harm alone, removing one of them repairs nothing. The step at which
the flag's measure rose is then blamed.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from augviz.data.samples import Fitting, Sample
from augviz.debugging.class_confidence import ClassConfidence
from augviz.debugging.filmstrip import Filmstrip
from augviz.debugging.flags import FAULTS, FLAGS, Thresholds, raised
from augviz.debugging.measures import Measurements, Measurer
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
    """A step that ran, with what happens to the output when it is switched off."""

    step: StepTrace
    partner: int
    """How many rows before the sample the step ran. It is 0 if it ran on the sample itself."""
    without: np.ndarray
    """Each flag's measure when this step is switched off."""
    rise: np.ndarray
    """How much each flag's measure rose at this step."""
    effect: float
    """How much the output changes without this step, as the mean difference from 0 to 255."""
    guilt_cap: np.ndarray
    """For each flag, a cap on the step's guilt. Merely changing which pixels mix is no harm."""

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
    """The flags that one output raises, and how much each step contributed to them."""

    def __init__(
        self,
        filmstrip: Filmstrip,
        limits: Thresholds,
        class_confidence: ClassConfidence | None = None,
    ) -> None:
        last, keys = len(filmstrip.rows) - 1, [step.key for step in filmstrip.steps]

        def without(row: int, off: list[str]) -> list[Changes]:
            changes = filmstrip.row_changes
            changes[row] = switched_off(off, changes[row])
            return changes

        tried = [
            (row, step)
            for row, trace in enumerate(filmstrip.traces)
            for step in trace
            if step.fired and step.can_switch
        ]
        prefixes = [without(last, keys[count:]) for count in range(len(keys), -1, -1)]
        removals = [without(row, [step.key]) for row, step in tried]
        measured, outputs = _measure_variants(filmstrip, prefixes + removals, class_confidence)
        effects = [_distance(each, filmstrip.result.samples[-1]) for each in outputs]
        stages = [_levels(each) for each in outputs[: len(prefixes)][::-1]]
        rearranges = dict(
            zip(keys, np.abs(np.diff(stages, axis=0)).sum(axis=1) < 0.02, strict=True)
        )
        measures = measured.measures
        self._losses, self.unmeasured = measured.losses[0], measured.unmeasured
        output = filmstrip.result.samples[-1]
        motion = output.labels.motion if measured.is_b_worse[0] else None
        self.output = Sample(motion.image) if motion else output
        """The output, or for an optical flow pair, the worse of its two frames."""
        self.failures = list(filmstrip.result.failures())
        rises = np.diff(measures[: len(prefixes)][::-1], axis=0)
        rise_of = dict(zip(keys, rises, strict=True))
        self.measures, self._limits = measures[0], limits
        self._at_first = measures[len(prefixes) - 1]
        is_raised = raised(self.measures, limits)
        self.flags = [name for name in FLAGS if is_raised[_COLUMNS[name]]]
        rest = slice(len(prefixes), None)
        self.suspects = []
        found = (
            tried,
            measures[rest],
            effects[rest],
            _repairs_unmixed(filmstrip, tried, class_confidence),
        )
        for (row, step), left, effect, most in zip(*found, strict=True):
            rise = rise_of[step.key] if row == last else 0 * left
            # The step only moves pixels about, as a flip does.
            if row == last and rearranges[step.key]:
                most = np.minimum(most, rise)
            if row == last or effect > 0:
                self.suspects.append(Suspect(step, last - row, left, rise, effect, most))

    @property
    def leading(self) -> str:
        """The first fault that is raised, or else the fault that is nearest to its threshold."""
        nearest = max(FAULTS, key=lambda name: self.measure(name) / self._limits[name])
        return next((name for name in self.flags if name in FAULTS), nearest)

    def measure(self, flag: str) -> float:
        return float(self.measures[_COLUMNS[flag]])

    def without(self, suspect: Suspect, flag: str) -> float:
        return float(suspect.without[_COLUMNS[flag]])

    def ranked(self, flag: str) -> list[Suspect]:
        """All suspects, starting with the one that is most to blame for this flag."""
        return sorted(self.suspects, key=lambda s: (-round(self.guilt(s, flag), 3), -s.effect))

    def culprits(self, flag: str) -> list[Suspect]:
        """The step that is most to blame, and a second one if the harm needed both."""
        ranked = [each for each in self.ranked(flag) if self.guilt(each, flag) > 0.002]
        repairs = [self.measure(flag) - self.without(each, flag) for each in ranked]
        others = [
            each
            for each, repair in zip(ranked[1:], repairs[1:], strict=True)
            if repair > max(0.4 * repairs[0], 0.05) and not each.step.mixes
        ]
        return ranked[:1] + others[:1]

    def sentence(self, flag: str) -> str:
        """Say how large this flag's measure is, and which step caused it."""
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
        """How much removing the step repairs, plus a little for the measure's rise at that step."""
        repair = self.measure(flag) - self.without(suspect, flag)
        repair = max(min(repair, float(suspect.guilt_cap[_COLUMNS[flag]])), 0)
        guilt = repair + 0.1 * max(float(suspect.rise[_COLUMNS[flag]]), 0)
        # A mix that brings in a spoilt partner did not spoil it, but a mix can cover labels.
        only_passes_it_on = suspect.step.mixes and flag != "object_lost"
        return guilt / 3 if only_passes_it_on else guilt


def _repairs_unmixed(
    filmstrip: Filmstrip,
    tried: Sequence[tuple[int, StepTrace]],
    class_confidence: ClassConfidence | None,
) -> np.ndarray:
    """How much removing each step repairs in its own row, when all mixes are switched off.

    The result caps that step's guilt. If nothing is mixed it is 1, which caps nothing.
    """
    bounds = np.ones((len(tried), len(FLAGS)))
    mixes = [step.key for _, step in tried if step.mixes]
    for row in {row for row, step in tried if mixes and not step.mixes}:
        places = [n for n, (own, step) in enumerate(tried) if own == row and not step.mixes]
        removed = [[], *([tried[n][1].key] for n in places)]
        variants = [
            [switched_off(mixes + keys, own) for own in filmstrip.row_changes] for keys in removed
        ]
        whole, *others = _measure_variants(filmstrip, variants, class_confidence, row)[0].measures
        bounds[places] = whole - np.array(others)
    return bounds


def _measure_variants(
    filmstrip: Filmstrip,
    variants: Sequence[Sequence[Changes]],
    class_confidence: ClassConfidence | None,
    row: int = -1,
) -> tuple[Measurements, list[Sample]]:
    """Run the case under each variant, and return one row's measurements and outputs."""
    count, measurer = (
        len(filmstrip.rows),
        Measurer(filmstrip.pipeline, filmstrip.rows, class_confidence),
    )
    own, most = (
        slice(row % count, None, count),
        max(1, _RUN_PIXELS // (count * filmstrip.canvas.area)),
    )
    parts, outputs = [], list[Sample]()
    for first in range(0, len(variants), most):
        result = filmstrip.run(variants[first : first + most])
        measured = measurer.measure(result, np.arange(len(result.samples)) % count)
        parts.append([column[own] for column in measured[:3]])
        outputs += (Sample(each.image.copy()) for each in result.samples[own])
    measures, losses, is_b_worse = map(np.concatenate, zip(*parts, strict=True))
    return Measurements(measures, losses, is_b_worse, measured.unmeasured), outputs


def _levels(sample: Sample) -> np.ndarray:
    """The histogram of an image's 256 levels, as shares."""
    return np.histogram(sample.image, 256, (0, 256))[0] / sample.image.size


def _distance(one: Sample, other: Sample) -> float:
    image = Sample(one.image).fitted(Fitting(other.size, "stretch")).image
    return float(np.mean(np.maximum(image, other.image) - np.minimum(image, other.image)))
