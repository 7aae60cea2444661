"""A target beside the training photos: how it differs, and what a policy covers of it."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from augviz.data.collection import Collection
from augviz.pipeline.from_policy.defaults import for_dataset
from augviz.policy import Policy
from augviz.policy.policy import changed
from augviz.policy.words import amount
from augviz.runtime.caching import cached_property
from augviz.text import counted, listed
from augviz.tuning.match import coverage
from augviz.tuning.match.causes import CAUSES
from augviz.tuning.match.coverage import COMPRESSION, Outputs
from augviz.tuning.match.fit import Fit, fit
from augviz.tuning.match.photos import Photos, Sizes, read_target, read_training, read_whole
from augviz.tuning.match.proposal import Proposal, Verdicts, propose

_ENOUGH_PHOTOS = 25
_VARIED = {"warmth": "colour cast", "tint": "tint"}


class Shift(NamedTuple):
    property: str
    measurement: str
    op: str | None
    """None if no op can make the training photos like that."""
    strength: float
    """For a typical target photo, as the value of the op's main parameter."""
    word: str
    """Such as "darker"."""
    message: str


@dataclass(frozen=True)
class Match:
    sizes: Sizes
    fit_mode: str
    """How the policy brings a photo to its size."""
    training: Photos
    whole: list[np.ndarray]
    """Some of the training photos at their own size, for policies to run on."""
    target: Photos
    fit: Fit
    is_rgb: bool

    @classmethod
    def of(cls, policy: Policy, dataset: Collection, other: Collection) -> "Match":
        """Of the policy, only its size and its fit matter."""
        sizes, mode = Sizes.of(policy, dataset, other), for_dataset(policy, dataset).fit
        training = read_training(dataset, other, sizes.measured)
        target = read_target(other, training, sizes.measured)
        whole, found = read_whole(dataset, training, sizes.frame), fit(training, target)
        return cls(sizes, mode, training, whole, target, found, dataset.pixel_format.is_rgb)

    def on_part(self, rows: np.ndarray) -> "Match":
        """Fitted again, on only these photos of the target."""
        target = self.target.taking(rows)
        return replace(self, target=target, fit=fit(self.training, target))

    @cached_property
    def shifts(self) -> list[Shift]:
        found = [self._shift(name) for name in CAUSES if name in self.fit.amounts]
        if jpeg := self.fit.compression:
            word, quality = "more compressed", jpeg.quality
            words = f"The target photos are {word}, at a JPEG quality of {quality:.0f}."
            if jpeg.typical > quality + 2:
                words += f" Once they are shrunk, that is like a quality of {jpeg.typical:.0f}."
            found.append(Shift(COMPRESSION, COMPRESSION, "jpeg_compression", quality, word, words))
        return found

    @property
    def conclusion(self) -> str:
        if self.shifts:
            return f"The target photos are {listed([shift.word for shift in self.shifts])}."
        if self.notes:
            return "No difference was found, but there are too few photos to rule out a mild one."
        return "No difference in light, colour or detail was found."

    @property
    def notes(self) -> list[str]:
        notes = []
        for photos in (self.target, self.training):
            if photos.distinct < _ENOUGH_PHOTOS:
                alike = ", leaving out near-duplicates" * (photos.distinct < len(photos.names))
                notes.append(
                    f"There {'are' if photos.distinct > 1 else 'is'} only "
                    f"{counted(photos.distinct, 'photo')} in {photos.title}{alike}. With a few "
                    "dozen, smaller differences can be told from chance."
                )
        return notes

    @cached_property
    def unchanged(self) -> tuple[Outputs, Outputs]:
        """The training photos and the target's."""
        measured = partial(coverage.unchanged, self.sizes, self.fit.weights)
        return measured(self.training), measured(self.target)

    def outputs(self, policy: Policy) -> Outputs:
        policy = changed(policy, fit=self.fit_mode)
        return coverage.augmented(policy, self.sizes, self.fit.weights, self.training, self.whole)

    def covered_by(self, outputs: Outputs) -> dict[str, float]:
        """For each measurement that is shifted, and under "all" for those together."""
        names, target = [shift.measurement for shift in self.shifts], self.unchanged[1]
        groups = {"all": names} | {name: [name] for name in names}
        shares = {key: coverage.covered(outputs, target, own) for key, own in groups.items()}
        return shares | {"all": min(shares.values())}

    def proposal(self, outputs: Outputs, verdicts: Verdicts) -> Proposal:
        """The steps that a policy with these outputs still lacks."""
        covered = self.covered_by(outputs)

        def is_lacking(name: str) -> bool:
            own, ours = (coverage.reach(o, *self.unchanged, name) for o in (outputs, self._ideal))
            return covered[name] < 0.9 or own < max(0.8 * ours, 0.05)

        amounts = {n: a for n, a in self.fit.amounts.items() if is_lacking(CAUSES[n].measurement)}
        lacking = self.fit._replace(amounts=amounts)
        return propose(lacking, self.sizes, verdicts, self._far & amounts.keys(), self.is_rgb)

    def findings(self, policy: Policy, verdicts: Verdicts) -> dict[str, Any]:
        """As JSON data."""
        proposal = self.proposal(outputs := self.outputs(policy), verdicts)
        proposed = proposal.adopted_into(policy)
        before, after = self.covered_by(outputs), self.covered_by(self.outputs(proposed))
        shifts = [
            {key: value for key, value in shift._asdict().items() if key != "word"}
            | {"covered": round(before[shift.measurement], 3)}
            for shift in self.shifts
        ]
        return {
            "conclusion": self.conclusion,
            "shifts": shifts,
            "coverage": {"current": round(before["all"], 3), "proposed": round(after["all"], 3)},
            "steps": self.changes(policy, proposed),
            "left_out": proposal.left_out,
            "policy": proposed.to_dict(),
            "training_photos": len(self.training.names),
            "target_photos": len(self.target.names),
            "size": list(self.sizes.measured),
            "notes": self.notes,
            "remainder": None,  # these two take a `ModelCheck`
            "accuracy": None,
        }

    def changes(self, policy: Policy, proposed: Policy) -> list[str]:
        """The steps that are new or wider, in words."""
        known = [(step.op.name, step.settings) for step in policy.steps if step.can_act]
        return [
            f"{step.op.title}: {amount(step, self.sizes.frame)}"
            + f", on {step.p:.0%} of the photos" * (step.p < 1)
            for step in proposed.steps
            if step.can_act and (step.op.name, step.settings) not in known
        ]

    @cached_property
    def _ideal(self) -> Outputs:
        """Of the whole proposal, with no other steps."""
        plain = Policy.preset("none", size=self.sizes.frame)
        return self.outputs(propose(self.fit, self.sizes, {}).adopted_into(plain))

    @cached_property
    def _far(self) -> set[str]:
        """The causes that a range from no change leaves uncovered."""
        covered = self.covered_by(self._ideal)
        steady = self.fit.amounts.keys() - self.fit.extremes.keys()
        return {name for name in steady if covered[CAUSES[name].measurement] < 0.45}

    def _shift(self, name: str) -> Shift:
        cause, amount = CAUSES[name], self.fit.amounts[name]
        varies = f"more varied in {_VARIED.get(cause.measurement, cause.measurement)}"
        word, words = cause.words(amount) if amount else (varies, varies)
        words += ", and some much more than others" * bool(amount and name in self.fit.extremes)
        op, strength = None if cause.acts_on_target else cause.op, round(cause.strength(amount), 3)
        message = f"The target photos are {words}." + " No op can imitate that." * (not op)
        return Shift(cause.property, cause.measurement, op, strength, word, message)


def benefit(current: float, proposed: float) -> str:
    """The sentence that introduces the proposed steps."""
    if current > 0.85 and proposed < current + 0.05:
        return "Photos like the target's are still rare in training. This makes them more common:"
    return f"With these steps, your policy would cover {proposed:.0%} of the target:"


def to_text(found: dict[str, Any], has_policy: bool) -> str:
    compared = (
        f"Compared {counted(found['target_photos'], 'target photo')} with "
        f"{counted(found['training_photos'], 'training photo')}, at {{}}×{{}} pixels."
    ).format(*found["size"])
    lines = [found["conclusion"], compared]
    if found["shifts"]:
        lines += ["", *(f"- {shift['message']}" for shift in found["shifts"]), ""]
        subject = "Your policy covers" if has_policy else "Your training photos alone cover"
        lines.append(f"{subject} {found['coverage']['current']:.0%} of the target.")
    if found["steps"]:
        lines.append(benefit(**found["coverage"]))
        lines += [f"- {step}" for step in found["steps"]]
    elif found["shifts"] and not found["left_out"]:
        lines.append("There is no step to add.")
    lines += found["left_out"]
    for key in ("remainder", "accuracy"):
        lines += ["", found[key]["message"]] if found.get(key) else []
    return "\n".join(lines)
