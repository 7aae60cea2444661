"""Run a probe: test every op, and the user's policy, on a model trained on clean images."""

import re
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from augviz.errors import DataError, and_more, unknown
from augviz.ops import OPS, Kind, Op
from augviz.pipeline.from_policy.defaults import working_size
from augviz.policy import Policy, Step
from augviz.policy.editing import with_only, without_mixes
from augviz.policy.examples import SIDE, alone, amplified
from augviz.policy.labels import objection
from augviz.policy.policy import changed
from augviz.policy.scaling import rescaled
from augviz.policy.steps import acting
from augviz.policy.strength import at_strength
from augviz.policy.words import amount
from augviz.sizes import Size
from augviz.tuning.models.judges import Judge
from augviz.tuning.probe.affinity import for_model
from augviz.tuning.probe.class_swaps import in_words
from augviz.tuning.probe.judge_setup import PREPARING_SHARE, JudgeSetup
from augviz.tuning.probe.verdicts import HARMLESS, UNCLEAR, WORST_FIRST, Baseline, ProbeScores
from augviz.tuning.progress import Progress, ProgressCallback
from augviz.tuning.splits.splits import Load, Partition

STRENGTHS = 0.25, 0.5, 0.75, 1
OWN = "policy"
"""The name of the result row that holds the user's own policy."""
_TIMES_THE_USUAL, _ENOUGH_IMAGES = 3, 120


class Measurement(NamedTuple):
    """The scores of one op at one strength, or of the user's policy."""

    meant: Policy
    """The policy as written, for full-size images. `run` is the same rescaled for the judge."""
    run: Policy
    scores: ProbeScores


class ProbeResult(NamedTuple):
    """The result of a probe. `rows` holds each op's measurements, the weakest first."""

    judge_name: str
    model: str
    judge: Judge | None
    ids: np.ndarray
    clean: Baseline
    rows: dict[str, list[Measurement]]
    notes: list[str]
    steps: Mapping[str, Measurement] = {}
    """Each step of the user's policy measured alone, by key. Empty if the policy is harmless."""

    @property
    def is_of_classes(self) -> bool:
        return self.clean.metric == "accuracy"

    def verdict(self, measurement: Measurement) -> str:
        return measurement.scores.verdict if self.clean.has_learnt else UNCLEAR

    def worst(self, name: str) -> Measurement:
        """Return the measurement in a row that has the worst verdict.

        That need not be the strongest one: a quarter turn can do harm where a half turn does not.
        """
        return min(reversed(self.rows[name]), key=lambda c: WORST_FIRST.index(self.verdict(c)))

    def finding(self, measurement: Measurement) -> str:
        """Describe a measurement, as in "keeps 60% of the judge's accuracy"."""
        scores = measurement.scores
        if scores.moves and self.clean.has_learnt:
            return in_words(scores.moves)
        words = f"keeps {scores.kept.overall.share:.0%} of the judge's {self.clean.metric}"
        if scores.relearnt:
            words += f", and {min(1, scores.relearnt.overall.share):.0%} after training on it"
        lost = [f"“{self.clean.classes[n]['name']}”" for n in sorted(scores.lost)]
        return f"{words}. It loses the class {and_more(lost[0], len(lost))}" if lost else words

    def alone(self, step: Step) -> Measurement | None:
        """Return the measurement of this step alone, or None if the step has been edited since."""
        measurement = self.steps.get(step.key)
        return measurement if measurement and step in measurement.meant.steps else None

    @property
    def framing(self) -> Measurement | None:
        """The measurement of only the steps that set the image size, such as a crop.

        Those steps also stay on while each other step is measured.
        """
        steps = self.rows[OWN][0].meant.steps if OWN in self.rows else ()
        return next((self.steps.get(s.key) for s in steps if s.can_act and s.resizes), None)


def title_of(name: str) -> str:
    return "Your policy" if name == OWN else OPS[name].title


def values_of(measurement: Measurement, size: Size) -> str:
    """Describe an op's measured values, as one would set them for images of `size`."""
    return briefly(rescaled(measurement.meant, Size(SIDE, SIDE), size).steps[0], size)


def briefly(step: Step, size: Size) -> str:
    """Describe a step's values, rounded. A range around zero is shortened, as in "±11 degrees"."""
    words = re.sub(r"\d+\.\d+", lambda number: _rounded(float(number[0])), amount(step, size))
    return re.sub(r"−([\d.]+%?) to \1(?![\d.])", r"±\1", words)


def _rounded(number: float) -> str:
    return f"{round(number, 0 if number >= 10 else 2):g}" if number >= 0.1 else f"{number:.2g}"


def stands_alone(op: Op) -> bool:
    """Whether a probe can measure this op by itself.

    Ops that resize or that contain other steps have no meaning apart from a policy. Ops that read
    boxes or paste objects need annotations that a classification dataset lacks.
    """
    return not (op.resizes or "steps" in op.params or op.reads_boxes or op.kind is Kind.PASTE)


def at_each_strength(op: Op) -> list[Policy]:
    """Return one-step policies of the op at each strength, or just one if it has no strength."""
    full = alone(amplified(op, _TIMES_THE_USUAL))
    is_graded = full.steps[0].neutral_values
    return [at_strength(full, share) for share in STRENGTHS] if is_graded else [full]


@dataclass(frozen=True)
class Probe:
    """A probe that is ready to run. Calling it prepares the judge and measures every op."""

    policy: Policy
    source: Size
    """The size of the images before the policy's first step."""
    setup: JudgeSetup
    ops: tuple[Op, ...]

    @classmethod
    def of(
        cls, policy: Policy, partition: Partition, setup: JudgeSetup, ops: Sequence[str] = ()
    ) -> "Probe":
        known = [name for name, op in OPS.items() if stands_alone(op)]
        if not partition.class_names:
            if reason := objection(policy, "objects"):
                raise DataError(reason)
            known = [
                name for name in known if not objection(at_each_strength(OPS[name])[0], "objects")
            ]
        for name in set(ops).difference(known):
            if name in OPS:
                raise DataError(f"A probe measures {name} only as part of --policy.")
            raise DataError(f"--op has an {unknown('op', name, known)}")
        source = working_size(policy, partition.collection)
        for_model(policy, source, setup.size, 2)  # refuse an unsuitable policy before training
        steps = list(acting(policy.steps))
        offered = {step.menu[name].op for step in steps for name in step.offered}
        # Findings are shown as they arrive, so the ops that the policy uses are measured first.
        chosen = sorted(
            ops or known, key=lambda n: (all(s.op.name != n for s in steps), n not in offered)
        )
        return cls(policy, source, setup, tuple(OPS[name] for name in chosen))

    def __call__(self, load: Load, on_progress: ProgressCallback) -> ProbeResult:
        measure, splits, judge, judge_name, description, notes = self.setup(load, on_progress)
        ids, notes, classes = splits.validation.ids, splits.notes + notes, len(splits.class_names)
        if classes and len(ids) < _ENOUGH_IMAGES:
            notes.append(
                f"With only {len(ids)} held-out images, many verdicts stay unclear. About "
                f"{_ENOUGH_IMAGES} are needed to settle most of them."
            )
        if self.policy.partners:
            notes.append("Your policy is measured without its mixes, which have their own rows.")
        probed = ProbeResult(judge_name, description, judge, ids, measure.baseline, {}, notes)
        # In a mix either class is a right answer, which would hide what the other steps do.
        wanted = {OWN: [without_mixes(self.policy)]} | {
            op.name: at_each_strength(op) for op in self.ops
        }
        fill, started = splits.fill_settings, time.monotonic()
        unlabelled = {"mask_fill": -1} if not classes else {}

        def measured(meant: Policy, is_own: bool = True) -> Measurement:
            given = changed(meant, **({} if is_own else fill), **unlabelled)
            source = self.source if is_own else Size(SIDE, SIDE)
            run = for_model(given, source, splits.size, classes)
            return Measurement(meant, run, measure(run))

        for done, (name, policies) in enumerate(wanted.items()):
            share = done / len(wanted)
            left = (time.monotonic() - started) * (1 / share - 1) if done > 4 else None
            share = PREPARING_SHARE + (1 - PREPARING_SHARE) * share
            on_progress(
                Progress(f"Measuring: {title_of(name)}", share, left, probed if done else None)
            )
            measurements = [measured(meant, name == OWN) for meant in policies]
            probed = probed._replace(rows=probed.rows | {name: measurements})
            if name == OWN and probed.verdict(whole := measurements[0]) != HARMLESS:
                # The user's values may exceed the strengths we try, so measure each step as it is
                # set.
                parts = _each_step_of(whole.meant)
                each = {p: whole if p == whole.meant else measured(p) for p in {*parts.values()}}
                steps = {key: each[part] for key, part in parts.items()}
                probed = probed._replace(steps=steps)
        return probed


def _each_step_of(policy: Policy) -> dict[str, Policy]:
    """Return a policy for each step, in which only that step and any resizing steps are on."""
    return {step.key: with_only(policy, [step.key]) for step in policy.steps if step.can_act}
